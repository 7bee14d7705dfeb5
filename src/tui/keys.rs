//! Tables that give keys their meaning. The hints and the help are made from the same tables.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::text::{Line, Span};

use super::theme;
use super::widgets::fitting;

/// The keys' names with spaces between, the action, its word in the hints (if any), and its help.
pub type Binding<A> = (&'static str, A, &'static str, &'static str);

/// A key and what it does, in a word.
pub type Hint = (&'static str, &'static str);

/// Windows reports AltGr as Ctrl and Alt, along with the character that it made. Ctrl and Alt
/// themselves come with the key's own letter or digit.
pub fn without_alt_gr(mut key: KeyEvent) -> KeyEvent {
    let alt_gr = KeyModifiers::CONTROL | KeyModifiers::ALT;
    let is_made = matches!(key.code, KeyCode::Char(c) if !c.is_ascii_alphanumeric() && c != ' ');
    if is_made && key.modifiers.contains(alt_gr) {
        key.modifiers.remove(alt_gr);
    }
    key
}

/// The name that tables know a key by: `r`, `R`, `Ctrl-R`, `Shift-Up`, `PgDn`.
pub fn name(key: KeyEvent) -> String {
    let has = |modifier| key.modifiers.contains(modifier);
    let bare = match key.code {
        // What a line feed arrives as, when text is pasted as keys.
        KeyCode::Char('j') if has(KeyModifiers::CONTROL) => return "Enter".to_owned(),
        KeyCode::Char(c) if has(KeyModifiers::CONTROL) => {
            return format!("Ctrl-{}", c.to_ascii_uppercase());
        }
        KeyCode::Char(c) if has(KeyModifiers::ALT) => return format!("Alt-{c}"),
        KeyCode::Char(' ') => return "space".to_owned(),
        KeyCode::Char(c) => return c.to_string(),
        KeyCode::F(number) => format!("F{number}"),
        KeyCode::Up => "↑".to_owned(),
        KeyCode::Down => "↓".to_owned(),
        KeyCode::Left => "←".to_owned(),
        KeyCode::Right => "→".to_owned(),
        KeyCode::PageUp => "PgUp".to_owned(),
        KeyCode::PageDown => "PgDn".to_owned(),
        code => format!("{code:?}"),
    };
    if has(KeyModifiers::SHIFT) { format!("Shift-{bare}") } else { bare }
}

pub fn action<A: Copy>(table: &[Binding<A>], key: KeyEvent) -> Option<A> {
    let name = name(key);
    table.iter().find(|(keys, ..)| keys.split(' ').any(|key| key == name)).map(|bound| bound.1)
}

pub fn hints<A>(table: &[Binding<A>]) -> Vec<Hint> {
    let hinted = table.iter().filter(|(_, _, hint, _)| !hint.is_empty());
    hinted.map(|&(keys, _, hint, _)| (keys.split(' ').next().unwrap_or(keys), hint)).collect()
}

/// As many of `hints` as fit, and then all of `always`.
pub fn hint_line(hints: &[Hint], always: &[Hint], width: u16) -> Line<'static> {
    let spans = |&(key, word): &Hint| {
        let key = Span::styled(format!(" {key}"), theme::ACCENT.patch(theme::STRONG));
        Line::from(vec![key, Span::raw(format!(" {word} "))])
    };
    let last: Line = always.iter().flat_map(spans).collect();
    let first = fitting(hints.iter().map(spans), usize::from(width).saturating_sub(last.width()));
    first.into_iter().chain(last).collect()
}

pub fn help<A>(title: &'static str, table: &[Binding<A>]) -> Vec<Line<'static>> {
    let rows = table.iter().map(|(keys, _, _, help)| {
        Line::from(vec![Span::styled(format!("  {keys:<15}"), theme::ACCENT), Span::raw(*help)])
    });
    [Line::styled(title, theme::STRONG)].into_iter().chain(rows).chain([Line::default()]).collect()
}

/// A step through a list or a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step(pub isize);

pub const STEPS: &[Binding<Step>] = &[
    ("↑ k", Step(-1), "", "up; the mouse wheel works too"),
    ("↓ j", Step(1), "", "down"),
    ("PgUp", Step(-10), "", "ten up"),
    ("PgDn", Step(10), "", "ten down"),
    ("Home", Step(isize::MIN), "", "to the first"),
    ("End", Step(isize::MAX), "", "to the last"),
];

impl Step {
    /// Where this leads from `index`, among `count` places.
    pub fn from(self, index: usize, count: usize) -> usize {
        let last = count.saturating_sub(1);
        index.min(last).saturating_add_signed(self.0).min(last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::widgets::Field;

    #[test]
    fn what_alt_gr_makes_is_text_and_a_shortcut_stays_one() {
        let held = KeyModifiers::CONTROL | KeyModifiers::ALT;
        let key = |c| without_alt_gr(KeyEvent::new(KeyCode::Char(c), held));
        let mut field = Field::default();
        let typed = r"\|@~{[]}#€ł";
        typed.chars().for_each(|c| field.press(key(c)));
        assert_eq!(field.text(), typed);
        assert_eq!(name(key('c')), "Ctrl-C");
    }
}

//! Draws the nsh pane.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect, Size};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Padding, Paragraph};

use super::terminal::{REMARK, after_prompt};
use super::{Mode, Shell, Vocabulary, scroll};
use crate::tui::{theme, widgets};

/// `top` is 77 columns wide, which leaves one to spare in a terminal of 80.
const PADDING: Padding = Padding::left(1);
const MAX_CHOICE_ROWS: usize = 6;

/// What the pane shows of the rest of the console.
#[derive(Clone, Copy, Debug)]
pub struct Surroundings<'a> {
    pub has_focus: bool,
    /// A question is open, so the line that raised it has not been sent.
    pub is_asking: bool,
    /// The running test.
    pub holder: Option<&'a str>,
    /// Why there is no board.
    pub trouble: Option<&'a str>,
    pub now: f64,
}

/// The room for text in a pane of this size.
pub fn room(area: Rect, has_focus: bool) -> Size {
    text_room(widgets::pane("", false).padding(PADDING).inner(area), has_focus)
}

/// Long lines wrap in a pane that is being worked in. At a glance, they read better cut off.
fn text_room(area: Rect, has_focus: bool) -> Size {
    Size::new(if has_focus { area.width } else { u16::MAX }, area.height)
}

pub fn render(frame: &mut Frame, area: Rect, shell: &Shell, around: Surroundings) {
    let mut block = widgets::pane("nsh", around.has_focus).padding(PADDING);
    if let Some((state, style)) = state(shell, around) {
        block = block.title(widgets::aside(&state, style));
    }
    let hidden = shell
        .scroll
        .first_line(&shell.terminal, room(area, around.has_focus))
        .saturating_sub(shell.terminal.page_start().max(shell.scroll.floor));
    if shell.scroll.top.is_some() {
        block = block.title_bottom(widgets::aside("more below: PgDn", theme::CAUTION));
    } else if hidden > 0 && around.has_focus {
        block = block
            .title_bottom(widgets::aside(&format!("{hidden} more above: PgUp"), theme::ACCENT));
    }
    let inner = widgets::framed(frame, area, block);

    let mut below = choices(&shell.choices, inner.width);
    below.extend(
        around
            .trouble
            .into_iter()
            .flat_map(|why| widgets::wrapped(why, inner.width, theme::CAUTION)),
    );
    let is_typing = matches!(shell.mode, Mode::Typing);
    let is_at_prompt = shell.terminal.prompt().is_some() && shell.running.is_none();
    let is_inline = is_typing && is_at_prompt && shell.scroll.top.is_none();
    // What the board prints unasked can bury its prompt.
    let is_wanted =
        !is_typing || !shell.field.text().is_empty() || (shell.is_idle() && !is_at_prompt);
    let has_own_row = around.has_focus && !is_inline && is_wanted;
    let heights = [
        Constraint::Fill(1),
        Constraint::Length(has_own_row.into()),
        Constraint::Length(below.len() as u16),
    ];
    let [text, own_row, rest] = Layout::vertical(heights).areas(inner);
    frame.render_widget(Paragraph::new(below), rest);

    let numbers = shell.terminal.numbers();
    let room = text_room(text, around.has_focus);
    let first = shell.scroll.first_line(&shell.terminal, room);
    let rows = (first..numbers.end).flat_map(|number| styled_rows(shell, number, room.width));
    let rows: Vec<_> = rows.take(text.height.into()).collect();
    let last_row = text.rows().nth(rows.len().saturating_sub(1)).unwrap_or_default();
    frame.render_widget(Paragraph::new(rows), text);
    if shell.scroll.top.is_some() {
        widgets::scrollbar(
            frame,
            text.outer(Margin::new(1, 0)),
            first - numbers.start,
            numbers.len(),
        );
    }
    if has_own_row || (around.has_focus && is_inline && !shell.is_held) {
        render_input(frame, if is_inline { last_row } else { own_row }, shell, is_at_prompt);
    }
}

fn render_input(frame: &mut Frame, row: Rect, shell: &Shell, is_at_prompt: bool) {
    let label = |text: String| Span::styled(text, theme::ACCENT.patch(theme::STRONG));
    match &shell.mode {
        Mode::Typing => {
            let ours = if shell.is_idle() { ">" } else { "next>" };
            let prompt = shell.terminal.prompt().filter(|_| is_at_prompt).unwrap_or(ours);
            shell.field.render(frame, row, label(format!("{prompt} ")));
        }
        Mode::Recalling { query, skipped } => {
            let found = shell.history.matches(query.text()).nth(*skipped).unwrap_or("no match");
            let widths =
                [Constraint::Length(query.text().len().min(40) as u16 + 11), Constraint::Fill(1)];
            let [left, right] = Layout::horizontal(widths).areas(row);
            query.render(frame, left, label("history: ".to_owned()));
            frame.render_widget(Line::raw(format!("→ {found}")), right);
        }
        Mode::Finding { query, found } => {
            let is_missing = found.is_none() && !query.text().is_empty();
            query.render(
                frame,
                row,
                label(if is_missing { "not found: " } else { "find (↑↓): " }.to_owned()),
            );
        }
    }
}

fn state(shell: &Shell, around: Surroundings) -> Option<(String, Style)> {
    if shell.is_held {
        return Some((format!("held by {}", around.holder.unwrap_or("the run")), theme::CAUTION));
    }
    if shell.reboot_due.is_some() {
        return Some(("waiting for the restart".to_owned(), theme::CAUTION));
    }
    if let Some(running) = &shell.running {
        let name = running.line.split(' ').next().unwrap_or_default();
        if around.is_asking {
            return Some((format!("{name:.20} waits for your answer"), theme::CAUTION));
        }
        let advice = match shell.waiting.len() {
            _ if shell.is_stuck(around.now) => "Ctrl-C again gives up".to_owned(),
            0 if running.ends_at_any_key() => "any key stops it".to_owned(),
            0 => "Ctrl-C stops it".to_owned(),
            count => format!("{count} more waiting"),
        };

        return Some((format!("{name:.20} is running; {advice}"), theme::CAUTION));
    }
    if let Some(line) = shell.waiting.front() {
        return Some((format!("{line:.20} waits for the board; Ctrl-C drops it"), theme::CAUTION));
    }
    let names = match shell.learning?.0 {
        Vocabulary::Commands => "commands",
        Vocabulary::Parameters => "parameters",
        Vocabulary::Topics => "topics",
    };
    Some((format!("asking the board for its {names}"), theme::ACCENT))
}

fn styled_rows(shell: &Shell, number: usize, width: u16) -> Vec<Line<'static>> {
    let line = shell.terminal.line(number);
    let style = match line {
        _ if after_prompt(line).is_some() => theme::STRONG,
        _ if line.starts_with(REMARK) => theme::ACCENT,
        _ if line.starts_with("ERROR") => theme::BAD,
        _ if line.starts_with("WARN") => theme::CAUTION,
        _ => theme::PLAIN,
    };
    let (wanted, mark) = match &shell.mode {
        Mode::Finding { query, found } if *found == Some(number) => {
            (query.text(), theme::CAUTION.patch(theme::CHOSEN))
        }
        Mode::Finding { query, .. } => (query.text(), theme::CAUTION.underlined()),
        _ => ("", theme::PLAIN),
    };
    scroll::rows(line, width).iter().map(|row| marked(row, wanted, mark).style(style)).collect()
}

fn marked(mut row: &str, wanted: &str, mark: Style) -> Line<'static> {
    let mut line = Line::default();
    let wanted = wanted.to_ascii_lowercase();
    while let Some(start) = row.to_ascii_lowercase().find(&wanted).filter(|_| !wanted.is_empty()) {
        let (before, rest) = row.split_at(start);
        let (found, after) = rest.split_at(wanted.len());
        line.extend([Span::raw(before.to_owned()), Span::styled(found.to_owned(), mark)]);
        row = after;
    }
    line + Span::raw(row.to_owned())
}

/// The names in columns, as many as there is room for.
fn choices(names: &[String], width: u16) -> Vec<Line<'static>> {
    let column = names.iter().map(String::len).max().unwrap_or(0) + 2;
    let across = (usize::from(width) / column).max(1);
    let row = |names: &[String]| {
        let cells = names.iter().map(|name| Span::styled(format!("{name:column$}"), theme::ACCENT));
        cells.collect::<Line>()
    };
    let more = names.len().checked_sub(across * MAX_CHOICE_ROWS).filter(|&more| more > 0);
    let more = more.map(|more| Line::styled(format!("and {more} more"), theme::FAINT));
    names.chunks(across).take(MAX_CHOICE_ROWS).map(row).chain(more).collect()
}

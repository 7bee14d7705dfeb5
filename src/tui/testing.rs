//! Keys in and text out, for the screens' tests.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::backend::TestBackend;
use ratatui::{Frame, Terminal};

/// The keys in `typed`, where `<Enter>`, `<C-r>` and their like stand for one each.
pub fn keys(typed: &str) -> Vec<KeyEvent> {
    let mut keys = Vec::new();
    let mut rest = typed.chars();
    while let Some(c) = rest.next() {
        if c != '<' {
            keys.push(KeyCode::Char(c).into());
            continue;
        }
        let name: String = rest.by_ref().take_while(|&c| c != '>').collect();
        let with =
            |modifiers| KeyEvent::new(KeyCode::Char(name.chars().last().unwrap()), modifiers);
        keys.push(match name.as_str() {
            "Enter" => KeyCode::Enter.into(),
            "Esc" => KeyCode::Esc.into(),
            "Tab" => KeyCode::Tab.into(),
            "Up" => KeyCode::Up.into(),
            "Down" => KeyCode::Down.into(),
            "PgUp" => KeyCode::PageUp.into(),
            "End" => KeyCode::End.into(),
            _ if name.starts_with("C-") => with(KeyModifiers::CONTROL),
            _ if name.starts_with("M-") => with(KeyModifiers::ALT),
            _ => panic!("no key is called {name}"),
        });
    }
    keys
}

/// What a terminal of this size would show.
pub fn drawn(width: u16, height: u16, render: impl FnOnce(&mut Frame)) -> String {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    let buffer = terminal.draw(render).unwrap().buffer;
    let rows = buffer.content.chunks(usize::from(width).max(1));
    let text = rows.map(|row| row.iter().map(ratatui::buffer::Cell::symbol).collect::<String>());
    text.map(|row| row.trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

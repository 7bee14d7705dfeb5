//! Which of the shell's lines are in sight.

use ratatui::layout::Size;

use super::terminal::Terminal;

#[derive(Clone, Copy, Debug, Default)]
pub struct Scroll {
    /// The line at the top, while the view is not following the end.
    pub top: Option<usize>,
    /// The first line after the screen was last cleared.
    pub floor: usize,
}

/// A line, cut into rows of this width.
pub fn rows(line: &str, width: u16) -> Vec<String> {
    let characters: Vec<_> = line.chars().collect();
    let rows = characters.chunks(width.max(1).into()).map(String::from_iter);
    rows.chain(line.is_empty().then(String::new)).collect()
}

impl Scroll {
    pub fn first_line(self, terminal: &Terminal, room: Size) -> usize {
        let kept = self.top.map(|top| top.max(terminal.numbers().start));
        kept.unwrap_or_else(|| self.following(terminal, room))
    }

    pub fn step(&mut self, lines: isize, terminal: &Terminal, room: Size) {
        let top = self.first_line(terminal, room).saturating_add_signed(lines);
        self.go_to(top, terminal, room);
    }

    pub fn go_to(&mut self, top: usize, terminal: &Terminal, room: Size) {
        let top = top.max(terminal.numbers().start);
        self.top = (top < self.following(terminal, room)).then_some(top);
    }

    /// The first line from which all the rest fit.
    fn following(self, terminal: &Terminal, room: Size) -> usize {
        let mut height = 0;
        let fits = |&number: &usize| {
            height += rows(terminal.line(number), room.width).len();
            number >= self.floor && height <= room.height.into()
        };
        let last = terminal.numbers().end.saturating_sub(1);
        terminal.numbers().rev().take_while(fits).last().unwrap_or(last)
    }
}

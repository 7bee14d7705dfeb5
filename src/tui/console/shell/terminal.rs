//! What the board's shell has printed, as lines of plain text.
//!
//! The board cannot be told the pane's size, and `top` is taller than most panes. So each command
//! gets a page of its own in an emulator large enough for any of them, where it may move the cursor
//! as it likes. When the next command begins, the page joins the scrollback.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::num::NonZeroU16;
use std::ops::Range;

use crate::text;

/// `uorb top -a` lists some 250 topics.
const ROWS: NonZeroU16 = NonZeroU16::new(320).unwrap();
const COLUMNS: NonZeroU16 = NonZeroU16::new(160).unwrap();
pub const SCROLLBACK_LINES: usize = 10_000;
const PROMPTS: [&str; 2] = ["nsh>", "pxh>"];
/// Starts a line that is ours and not the board's.
pub const REMARK: &str = "── ";

pub struct Terminal {
    page: vt100::Parser,
    /// The lowest row of the page that the cursor has been on.
    depth: u16,
    page_lines: OnceCell<Vec<String>>,
    scrollback: VecDeque<String>,
    /// Lines keep their numbers when older ones are dropped.
    dropped: usize,
}

impl Default for Terminal {
    fn default() -> Self {
        Self {
            page: vt100::Parser::new(ROWS, COLUMNS, 0),
            depth: 0,
            page_lines: OnceCell::new(),
            scrollback: VecDeque::new(),
            dropped: 0,
        }
    }
}

/// What follows the prompt, on a line that starts with one.
pub fn after_prompt(line: &str) -> Option<&str> {
    PROMPTS.iter().find_map(|prompt| line.strip_prefix(prompt))
}

impl Terminal {
    pub fn feed(&mut self, text: &str) {
        for (index, piece) in text.split('\n').enumerate() {
            if index > 0 {
                self.end_line();
            }
            self.page.process(piece.as_bytes());
            self.depth = self.depth.max(self.row());
        }
        self.page_lines.take();
    }

    /// Adds a line of our own, above the prompt if one is waiting.
    pub fn remark(&mut self, remark: &str) {
        let prompt = self.prompt().map(|prompt| format!("{prompt} "));
        self.break_off(remark);
        self.feed(&prompt.unwrap_or_default());
    }

    /// Adds a line of our own in place of a waiting prompt, whose shell has gone.
    pub fn break_off(&mut self, remark: &str) {
        if self.prompt().is_some() {
            self.feed("\r\x1b[K");
        }
        self.turn_page();
        self.keep(format!("{REMARK}{}", text::one_line(remark)));
    }

    /// The numbers of the lines that are kept.
    pub fn numbers(&self) -> Range<usize> {
        self.dropped..self.page_start() + self.page_lines().len()
    }

    /// The number of the first line that the last command printed.
    pub fn page_start(&self) -> usize {
        self.dropped + self.scrollback.len()
    }

    pub fn line(&self, number: usize) -> &str {
        let index = number.saturating_sub(self.dropped);
        let on_page = || self.page_lines().get(index.checked_sub(self.scrollback.len())?);
        self.scrollback.get(index).or_else(on_page).map_or("", String::as_str)
    }

    /// The prompt, if it is all that the last line holds. `dmesg` can end in one of its own.
    pub fn prompt(&self) -> Option<&'static str> {
        let last = self.page_lines().last()?;
        PROMPTS.into_iter().find(|prompt| last.split(' ').all(|word| word == *prompt))
    }

    pub fn transcript(&self) -> String {
        self.numbers().flat_map(|number| [self.line(number), "\n"]).collect()
    }

    fn row(&self) -> u16 {
        self.page.screen().cursor_position().0
    }

    fn end_line(&mut self) {
        let row = self.row();
        let start = self.page.screen().contents_between(row, 0, row, 4);
        if after_prompt(&start).is_some() || row + 2 >= ROWS.get() {
            self.turn_page();
        } else {
            // The shell's pipe is no terminal, so nothing on the board adds the carriage return.
            self.page.process(b"\r\n");
        }
    }

    fn turn_page(&mut self) {
        for line in self.read_page() {
            self.keep(line);
        }
        // A reset also undoes whatever modes a garbled sequence has set.
        self.page.process(b"\x1bc");
        self.depth = 0;
        self.page_lines.take();
    }

    fn keep(&mut self, line: String) {
        self.scrollback.push_back(line);
        if self.scrollback.len() > SCROLLBACK_LINES {
            self.scrollback.pop_front();
            self.dropped += 1;
        }
    }

    fn page_lines(&self) -> &[String] {
        self.page_lines.get_or_init(|| self.read_page())
    }

    fn read_page(&self) -> Vec<String> {
        let rows = self.page.screen().rows(0, COLUMNS.get()).take(usize::from(self.depth) + 1);
        let mut lines: Vec<_> = rows.map(|row| row.trim_end().to_owned()).collect();
        lines.truncate(lines.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1));
        lines
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn after(pieces: &[&str]) -> Terminal {
        let mut terminal = Terminal::default();
        for piece in pieces {
            terminal.feed(piece);
        }
        terminal
    }

    #[test]
    fn top_redraws_in_place_and_leaves_earlier_output_alone() {
        let frames =
            ["\x1b[2J\n\x1b[H\x1b[Kidle 70\n\x1b[Kwq 3\n", "\x1b[H\x1b[Kidle 9\n\x1b[Kwq 4\n"];
        let terminal = after(&["nsh> free\n1\nnsh> \x1b[Ktop\n", frames[0], frames[1], "nsh> "]);
        assert_eq!(terminal.transcript(), "nsh> free\n1\nnsh> top\nidle 9\nwq 4\nnsh>\n");
        assert_eq!(terminal.prompt(), Some("nsh>"));
    }

    #[test]
    fn a_remark_goes_above_a_waiting_prompt() {
        let mut terminal = after(&["pxh> ver\nv1\npxh> "]);
        terminal.remark("rebooted");
        assert_eq!(terminal.transcript(), "pxh> ver\nv1\n── rebooted\npxh>\n");
    }

    #[test]
    fn a_flood_keeps_its_last_lines_under_their_numbers() {
        let flood: Vec<_> = (0..SCROLLBACK_LINES + 1000).map(|number| number.to_string()).collect();
        let terminal = after(&[&flood.join("\n")]);
        assert!(terminal.numbers().start > 0 && terminal.numbers().end == flood.len());
        assert!(terminal.numbers().all(|number| terminal.line(number) == flood[number]));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_control_character_gets_through(text in "(\x1b\\[[0-9;?]{0,4}[A-Za-z]|\x1b\\]0;|[\\x00-\\x9f]|nsh> ){0,60}") {
            let transcript = after(&[&text]).transcript();
            prop_assert!(!transcript.contains(|c: char| c.is_control() && c != '\n'));
        }
    }
}

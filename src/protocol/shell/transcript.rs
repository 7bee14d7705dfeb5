//! A stretch of the shell's stream, with the places where frames were lost.

/// Stands where a frame may have been lost.
pub(super) const HOLE: char = '\u{FFFF}';
const ERASE_LINE: &str = "\x1b[K";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Nsh,
    /// SITL's own shell, which has neither `echo` nor `$?`.
    Pxh,
}

impl Dialect {
    pub fn prompt(self) -> &'static str {
        match self {
            Self::Nsh => "nsh> ",
            Self::Pxh => "pxh> ",
        }
    }

    /// Whether the line holds prompts and nothing else.
    pub fn is_bare_prompt(self, line: &str) -> bool {
        let rest = line.replace(ERASE_LINE, "").replace(self.prompt(), "");
        line.contains(self.prompt()) && rest.trim().is_empty()
    }
}

#[derive(Debug, Default)]
pub(super) struct Transcript {
    text: String,
}

impl Transcript {
    /// Some shells end their lines with CRLF, and a frame can end between the two.
    pub fn push(&mut self, text: &str, after_loss: bool) {
        if after_loss {
            self.text.push(HOLE);
        }
        self.text.extend(text.split('\r'));
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    /// Keeps only the end of a command that goes on printing.
    pub fn forget_all_but(&mut self, bytes: usize) {
        let cut = self.text.floor_char_boundary(self.text.len().saturating_sub(bytes));
        if cut > 0 {
            self.text.replace_range(..cut, &HOLE.to_string());
        }
    }

    /// The shell whose prompt is on the last line. Only a hint: `dmesg` prints one too.
    pub fn prompting(&self) -> Option<Dialect> {
        let last_line = self.text.rsplit('\n').next()?;
        [Dialect::Nsh, Dialect::Pxh].into_iter().find(|shell| last_line.contains(shell.prompt()))
    }

    /// What came before `position`, and what has come since.
    pub fn split_at(&self, position: usize) -> (&str, &str) {
        self.text.split_at_checked(position).unwrap_or((&self.text, ""))
    }
}

//! The last step of every HTML and XML file.

use std::io::{self, Write};

use crate::text;

/// Makes a document [`printable`] as it is written. Each write must hold whole characters.
pub struct Printable<W>(pub W);

impl<W: Write> Write for Printable<W> {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        self.0.write_all(printable(&String::from_utf8_lossy(piece)).as_bytes())?;
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Escaping leaves in the characters that XML forbids, that a terminal obeys, or that turn the text
/// after them around. Each becomes U+FFFD.
pub fn printable(document: &str) -> String {
    let is_control = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    // A template that was checked out on Windows has these line ends.
    document.replace("\r\n", "\n").replace(|c| is_control(c) || text::is_invisible(c), "\u{fffd}")
}

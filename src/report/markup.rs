//! The last step of every HTML and XML file.

use crate::text;

/// Escaping leaves in the characters that XML forbids, that a terminal obeys, or that turn the text
/// after them around. Each becomes U+FFFD.
pub fn printable(document: &str) -> String {
    let is_control = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    // A template that was checked out on Windows has these line ends.
    document.replace("\r\n", "\n").replace(|c| is_control(c) || text::is_invisible(c), "\u{fffd}")
}

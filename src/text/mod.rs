//! Text from boards, files and users.

mod document;
mod error;
mod saved;

pub use self::document::{Document, RonFormat};
pub(crate) use self::error::bail;
pub use self::error::{InputError, Locate, Message, Source, excerpt};
pub use self::saved::{Lines, NOT_TEXT, is_garbled, open, read, read_lossy};

/// `text` without escape codes, controls or invisible characters, apart from line feeds and tabs.
pub fn plain(text: &str) -> String {
    // The stripper would drop tabs, which PX4 uses between columns.
    let stripped: Vec<_> = text.split('\t').map(strip_ansi_escapes::strip_str).collect();
    let is_control = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    stripped.join("\t").replace(|c| is_control(c) || is_invisible(c), "")
}

/// These reverse what follows them, or make two names that look the same differ.
pub fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{ad}'
            | '\u{61c}'
            | '\u{180e}'
            | '\u{200b}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}'
            | '\u{feff}'
            | '\u{fff9}'..='\u{fffb}'
            | '\u{fffe}'..='\u{ffff}'
            | '\u{e0000}'..='\u{e007f}'
    )
}

/// `text` as one plain line, so that it cannot pass for a result line of its own.
pub fn one_line(text: &str) -> String {
    plain(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `text` as a cell that a spreadsheet cannot take for a formula.
pub fn inert(text: &str) -> String {
    let cell = plain(text);
    if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
}

/// The last part of a board's path, as a name that is harmless on this computer.
pub fn file_name(path: &str) -> String {
    let is_harmless = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let name = path.rsplit('/').next().unwrap_or(path).replace(|c| !is_harmless(c), "_");
    Some(name.trim_start_matches(['.', '-']))
        .filter(|name| !name.is_empty())
        .unwrap_or("_")
        .to_owned()
}

/// The text in a fixed-size field of a message, which has no terminator when it is full.
pub fn until_nul(field: &[u8]) -> String {
    String::from_utf8_lossy(field.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

/// The candidate that `typed` most resembles.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&typed, &candidate.to_lowercase());
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_controls_are_dropped() {
        assert_eq!(plain("\x1b[2Ja\x07\tb\r\n\x1b]0;title\x07c\u{9b}"), "a\tb\nc");
    }

    #[test]
    fn a_second_line_is_folded_into_the_first() {
        assert_eq!(one_line("bad\n[PASS] forged\t"), "bad [PASS] forged");
    }

    #[test]
    fn a_name_from_the_board_leads_nowhere_else() {
        assert_eq!(file_name("/log/..\\..\\a b\x1b.ulg"), "_.._a_b_.ulg");
        assert_eq!(file_name("/.bashrc"), "bashrc");
        assert_eq!(file_name("/log/日志\u{202e}.ulg"), "日志_.ulg");
        assert_eq!(file_name(".."), "_");
    }

    #[test]
    fn a_cell_cannot_become_a_formula() {
        assert_eq!(["=1+1", " @x", "\x1b[2Jfine"].map(inert), ["'=1+1", "' @x", "fine"]);
    }

    #[test]
    fn a_typo_finds_its_name() {
        assert_eq!(nearest("Reboot-lop", ["boot_health", "reboot_loop"]), Some("reboot_loop"));
    }

    #[test]
    fn what_cannot_be_seen_is_dropped() {
        assert_eq!(plain("\u{feff}A\u{200b}17\u{202e}\u{2066}\u{ffff} 电压"), "A17 电压");
    }
}

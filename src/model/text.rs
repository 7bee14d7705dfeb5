//! Text from boards, files and users.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// `text` without escape codes or control characters, apart from line feeds and tabs.
pub fn plain(text: &str) -> String {
    // The stripper would drop tabs, which PX4 uses between columns.
    let stripped: Vec<_> = text.split('\t').map(strip_ansi_escapes::strip_str).collect();
    stripped.join("\t").replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "")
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
    let is_harmless = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let name = path.rsplit('/').next().unwrap_or(path).replace(|c| !is_harmless(c), "_");
    name.trim_start_matches(['.', '-']).to_owned()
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

/// Reads a text file that a user saved: UTF-8, or whatever its byte order mark says.
pub fn read(path: &Path, max_bytes: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes {
        return Err(io::Error::other(format!("it is larger than the limit of {max_bytes} bytes")));
    }
    let text = DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(&*bytes);
    io::read_to_string(text)
        .map_err(|error| io::Error::new(error.kind(), "it is not UTF-8 text; save it as UTF-8"))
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
    fn marked_files_read_like_clean_ones_and_large_ones_are_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for saved in [&b"ab"[..], b"\xef\xbb\xbfab", b"\xff\xfea\0b\0"] {
            std::fs::write(&file, saved).unwrap();
            assert_eq!(read(file.path(), 10).unwrap(), "ab");
        }
        assert!(read(file.path(), 3).unwrap_err().to_string().contains("limit of 3 bytes"));
        std::fs::write(&file, b"m/s\xb2").unwrap();
        assert!(read(file.path(), 10).unwrap_err().to_string().ends_with("save it as UTF-8"));
    }
}

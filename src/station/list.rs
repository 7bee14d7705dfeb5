//! A list of serial numbers, as an editor or a spreadsheet saves it.

use super::Serial;
use crate::profile::SerialPattern;
use crate::text;

/// What one line of a list holds.
#[derive(Debug, PartialEq, Eq)]
pub enum Listed {
    Serial(Serial),
    Heading(String),
    Nothing,
}

/// Takes a list's lines in their order.
#[derive(Debug)]
pub struct SerialList {
    pattern: Option<SerialPattern>,
    lines: usize,
    has_begun: bool,
}

impl SerialList {
    pub fn new(pattern: Option<SerialPattern>) -> Self {
        Self { pattern, lines: 0, has_begun: false }
    }

    /// After an error nobody can tell which board the next line is for.
    pub fn read(&mut self, line: &str) -> Result<Listed, String> {
        self.lines += 1;
        self.judge(line)
            .map_err(|cause| format!("line {} of the serial numbers: {cause}", self.lines))
    }

    fn judge(&mut self, line: &str) -> Result<Listed, String> {
        let cells = cells(line)?;
        let Some((first, others)) = cells.split_first() else { return Ok(Listed::Nothing) };
        if !std::mem::replace(&mut self.has_begun, true) && self.is_heading(first) {
            return Ok(Listed::Heading(text::one_line(line)));
        }
        if !others.is_empty() {
            return Err(format!(
                "`{:.60}` has {} cells; give one number a line, in quotes if it holds `,` or `;`",
                text::one_line(line),
                cells.len()
            ));
        }
        let serial: Serial = first.parse()?;
        self.pattern.as_ref().map_or(Ok(()), |pattern| pattern.admit(&serial.to_string()))?;
        Ok(Listed::Serial(serial))
    }

    /// A line with a digit is never passed over: it may be a board's number, mistyped.
    fn is_heading(&self, cell: &str) -> bool {
        let words = text::one_line(cell);
        let letters = words.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
        let is_title = match &self.pattern {
            Some(pattern) => pattern.admit(&words).is_err(),
            None => letters.contains("serial") || letters == "sn",
        };
        is_title && !words.contains(|c: char| c.is_ascii_digit())
    }
}

/// The cells that are not empty, without their quotes, up to a `#` that starts a word.
fn cells(line: &str) -> Result<Vec<String>, String> {
    let mut cells = Vec::new();
    let mut cell = String::new();
    let mut open_quote = None;
    for c in line.chars().filter(|&c| !text::is_invisible(c)) {
        let is_blank = cell.trim().is_empty();
        match (open_quote, c) {
            // A spreadsheet quotes a comment that has a comma in it.
            (_, '#') if is_blank && cells.is_empty() => return Ok(cells),
            (Some(closing), _) if c == closing => open_quote = None,
            (None, '"' | '\'') if is_blank => open_quote = Some(c),
            (None, '“') if is_blank => open_quote = Some('”'),
            (None, '#') if is_blank || cell.ends_with(char::is_whitespace) => break,
            (None, ',' | ';' | '\t') => cells.push(std::mem::take(&mut cell)),
            _ => cell.push(c),
        }
    }
    if let Some(closing) = open_quote {
        return Err(format!("it lacks a closing {closing}"));
    }
    cells.push(cell);
    cells.retain(|cell| !text::one_line(cell).is_empty());
    Ok(cells)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{damaged, seeded};

    fn read(saved: &str, pattern: Option<&str>) -> Result<Vec<String>, String> {
        let mut list = SerialList::new(pattern.map(|it| SerialPattern::new(it).unwrap()));
        let listed = saved.lines().filter_map(|line| match list.read(line) {
            Ok(Listed::Serial(serial)) => Some(Ok(serial.to_string())),
            Ok(_) => None,
            Err(cause) => Some(Err(cause)),
        });
        listed.collect()
    }

    #[test]
    fn comments_quotes_padding_and_a_heading_are_no_serial_numbers() {
        for saved in [
            "# tray 4, H\u{fffd}he\nA17 # scratched\n\nA18",
            "\"# tray 4, left\",,\n\"A17\",,\n,,\n'A18';\t",
            "Serial No.;\n;A17\n A\u{200b}18 ",
        ] {
            assert_eq!(read(saved, None).unwrap(), ["A17", "A18"], "{saved}");
        }
        assert_eq!(read("A#1\n\"B, #2\"", None).unwrap(), ["A#1", "B, #2"]);
        assert_eq!(read("Nummer\nA17", Some(r"A\d+")).unwrap(), ["A17"]);
    }

    #[test]
    fn a_line_in_doubt_is_refused_by_its_number() {
        for (line, cause) in [
            ("A18,A19", "has 2 cells"),
            ("\"A18", "closing \""),
            ("N\u{fffd}18", "not UTF-8"),
            ("Serial", "does not match"),
        ] {
            let refusal = read(&format!("A17\n{line}"), Some(r"A\d+")).unwrap_err();
            assert!(refusal.starts_with("line 2 ") && refusal.contains(cause), "{refusal}");
        }
        assert!(read("B17", Some(r"A\d+")).is_err());
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_line_gives_at_most_one_plain_serial_number(
            saved in damaged("Serial No.;\n\"A17\",,\n'B, #2' # scratched\n“A19”"),
        ) {
            match read(&saved, None) {
                Ok(serials) => {
                    prop_assert!(serials.len() <= saved.lines().count());
                    prop_assert!(serials.iter().all(|it| !it.is_empty() && !it.contains(char::is_control)));
                }
                Err(refusal) => prop_assert!(refusal.starts_with("line "), "{refusal}"),
            }
        }
    }
}

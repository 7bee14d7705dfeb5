//! Files that people write, most of them RON. Every mistake is reported with its file and line.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use ron::error::{Error, SpannedError};
use ron::extensions::Extensions;
use ron::{Options, Value};
use serde::Deserialize;

use crate::text::{self, InputError};

const LARGEST_FILE: u64 = 1 << 20;

/// A kind of RON file. It has a `version` field.
pub trait RonFormat {
    const VERSION: u32;
    /// `Some(..)` may be left out around an optional value.
    const EXTENSIONS: Extensions = Extensions::IMPLICIT_SOME;
}

#[derive(Clone, Debug)]
pub struct Document {
    name: String,
    text: String,
}

impl Document {
    pub fn new(name: impl Display, text: impl Into<String>) -> Self {
        Self { name: name.to_string(), text: text.into() }
    }

    pub fn read(path: &Path) -> Result<Self, InputError> {
        let unread = Self::new(path.display(), "");
        match text::read_lossy(path, LARGEST_FILE) {
            Ok(text) if text.trim().is_empty() => Err(unread.error("it is empty")),
            // RON ends a comment only at a line feed.
            Ok(text) => Ok(Self { text: text.replace("\r\n", "\n").replace('\r', "\n"), ..unread }),
            Err(error) => Err(unread.error(format_args!("cannot read it: {error}"))),
        }
    }

    pub fn parse<'a, T: RonFormat + Deserialize<'a>>(&'a self) -> Result<T, InputError> {
        let version = T::VERSION;
        let tree: Option<Value> = ron::from_str(&self.text).ok();
        // A newer file is told so, rather than that its new fields are unknown.
        if let Some(found) = tree.as_ref().and_then(version_of).filter(|found| *found != version) {
            let cause =
                format_args!("it is version {found}; this fmubench reads version {version}");
            return Err(self.error(cause));
        }
        let options = Options::default().with_default_extension(T::EXTENSIONS);
        let parsed = options.from_str(&self.text).map_err(|error| self.explain(&error));
        match tree.as_ref().and_then(garbled_word) {
            Some(word) => Err(self.garbled(word)),
            None => parsed,
        }
    }

    fn explain(&self, SpannedError { code, span }: &SpannedError) -> InputError {
        let line = self.lines().nth(span.end.line.saturating_sub(1)).unwrap_or_default();
        let cause = stray_character(line, span.end.col)
            .or_else(|| decimal_comma(line, span.end.col))
            .unwrap_or_else(|| describe(code));
        self.error_on(span.end.line, cause)
    }

    fn garbled(&self, word: &str) -> InputError {
        let cause = format!("`{word:.40}` {}", text::NOT_TEXT);
        let holds_it = |line: &str| line.contains(word) && !line.trim_start().starts_with("//");
        match self.lines().position(holds_it) {
            Some(index) => self.error_on(index + 1, cause),
            None => self.error(cause),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.name)
    }

    /// Where the paths that it names start from.
    pub fn folder(&self) -> PathBuf {
        let file = std::path::absolute(&self.name).unwrap_or_default();
        file.parent().unwrap_or(&file).to_owned()
    }

    /// However they end: in LF, CRLF or CR.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines().flat_map(|line| line.split('\r'))
    }

    /// A mistake of the file as a whole.
    pub fn error(&self, cause: impl Display) -> InputError {
        InputError::new(format_args!("{}: {cause}", self.name))
    }

    /// `part` is a string that [`Self::parse`] lent out of this document.
    pub fn error_at(&self, part: &str, cause: impl Display) -> InputError {
        let offset = part.as_ptr().addr().checked_sub(self.text.as_ptr().addr());
        match offset.and_then(|offset| self.text.get(..offset)) {
            Some(before) => self.error_on(before.matches('\n').count() + 1, cause),
            None => self.error(cause),
        }
    }

    /// `line` counts from 1.
    pub fn error_on(&self, line: usize, cause: impl Display) -> InputError {
        InputError::new(format_args!("{}:{line}: {cause}", self.name))
    }
}

fn version_of(tree: &Value) -> Option<u32> {
    let Value::Map(fields) = tree else { return None };
    fields.get(&Value::from("version"))?.clone().into_rust().ok()
}

/// A word with a bad byte in it. Those in comments are not in the tree.
fn garbled_word(tree: &Value) -> Option<&str> {
    match tree {
        Value::String(text) => {
            text.split_whitespace().find(|word| word.contains(char::REPLACEMENT_CHARACTER))
        }
        Value::Option(inner) => garbled_word(inner.as_deref()?),
        Value::Seq(items) => items.iter().find_map(garbled_word),
        Value::Map(map) => map.iter().flat_map(|(key, value)| [key, value]).find_map(garbled_word),
        _ => None,
    }
}

/// What a word processor or a web page left where the parser stopped. `column` counts from 1.
fn stray_character(line: &str, column: usize) -> Option<String> {
    line.chars().skip(column.saturating_sub(2)).take(3).find_map(|c| {
        let code = u32::from(c);
        match c {
            _ if text::is_garbled(&c.to_string()) => Some(format!("it {}", text::NOT_TEXT)),
            '\x1b' => Some("it holds a terminal's colour codes; remove them".to_owned()),
            _ if c.is_ascii() || c.is_alphanumeric() => None,
            _ if c.is_whitespace() => {
                Some(format!("U+{code:04X} is a non-breaking or wide space; type a plain one"))
            }
            _ if text::is_invisible(c) => Some(format!("delete the invisible U+{code:04X}")),
            _ => Some(format!("`{c}` (U+{code:04X}) is typographic; type a plain ASCII one")),
        }
    })
}

/// In `mass: 1,5` the parser stops at the 5, which it takes for the next field's name.
fn decimal_comma(line: &str, column: usize) -> Option<String> {
    let mut earlier = line.char_indices().take(column).filter(|&(_, c)| c == ',');
    earlier.find_map(|(comma, _)| {
        let before = line.get(..comma)?;
        let after = line.get(comma + 1..)?;
        let whole = before.rsplit_once(':')?.1.trim_start();
        let fraction = after.split(|c: char| !c.is_ascii_digit()).next()?;
        let is_at_stop = before.chars().count() + fraction.len() + 2 >= column;
        (whole.parse::<i64>().is_ok() && !fraction.is_empty() && is_at_stop).then(|| {
            format!("`{whole},{fraction}` has a comma; a number takes only a decimal point")
        })
    })
}

fn describe(error: &Error) -> String {
    let (Error::NoSuchStructField { expected, found, .. }
    | Error::NoSuchEnumVariant { expected, found, .. }) = error
    else {
        return error.to_string();
    };
    let nearest = text::nearest(found, expected.iter().copied()).unwrap_or_default();
    format!("there is no `{found}` here; the nearest is `{nearest}`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Deserialize, PartialEq)]
    #[serde(deny_unknown_fields)]
    struct Sample {
        version: u32,
        name: String,
        mass: f64,
    }

    impl RonFormat for Sample {
        const VERSION: u32 = 1;
    }

    fn read(saved: &[u8]) -> Result<Sample, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, saved).unwrap();
        Document::read(file.path()).and_then(|it| it.parse()).map_err(|it| it.to_string())
    }

    #[test]
    fn a_bad_byte_is_harmless_in_a_comment_and_refused_in_a_value() {
        let sample = read(b"// H\xf6he\r(version: 1, /* \xb0 */ name: \"a\", mass: 2)").unwrap();
        assert_eq!(sample, Sample { version: 1, name: "a".to_owned(), mass: 2.0 });
        let error = read(b"// H\xf6he\n(version: 1, name: r\"H\xf6he\", mass: 2)").unwrap_err();
        assert!(error.ends_with(&format!(":2: `H\u{fffd}he` {}", text::NOT_TEXT)), "{error}");
    }

    #[test]
    fn a_slip_of_the_keyboard_is_named() {
        for (fields, cause) in [
            ("name: \"a\", mass: 1,85", "`1,85` has a comma"),
            ("name: \"a\",\u{a0}mass: 1", "U+00A0 is a non-breaking"),
            ("name: \"a\", mass:\u{a0}1", "U+00A0 is a non-breaking"),
            ("name: “a”, mass: 1", "`“` (U+201C) is typographic"),
            ("name: \"a\", \u{200b}mass: 1", "invisible U+200B"),
            ("name: \"a: 1,5\", mas: 1", "the nearest is `mass`"),
        ] {
            let error = read(format!("(version: 1,\n{fields})").as_bytes()).unwrap_err();
            assert!(error.contains(":2: ") && error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_files_name_cannot_start_a_line() {
        assert_eq!(
            Document::new("a\n[PASS] b", "").error_on(2, "c").to_string(),
            "a [PASS] b:2: c"
        );
    }
}

//! What the parsers share: clean lines, numbers and PX4's log format.

use std::str::FromStr;

use crate::text::plain;

/// A failing card or port can print an error for every byte; this many say enough.
const KEPT_ERRORS: usize = 10;

/// The lines of `text`, without escapes, leading prompts or trailing blanks.
pub fn lines(text: &str) -> impl Iterator<Item = String> {
    // Line by line, so that an escape which lost its end cannot swallow the rest.
    text.lines().map(|line| {
        plain(line).trim_start_matches("nsh> ").trim_start_matches("pxh> ").trim_end().to_owned()
    })
}

pub fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// `word` as a number, unless it is `nan` or `inf`, which would slip past any limit.
pub fn finite(word: &str) -> Option<f64> {
    word.parse().ok().filter(|number: &f64| number.is_finite())
}

/// The whole number that follows `label` in `line`.
pub fn number_after<T: FromStr>(line: &str, label: &str) -> Option<T> {
    let (_, rest) = line.split_once(label)?;
    rest.trim_start().split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// Adds `line` to a short list of distinct error lines.
pub fn keep_error(errors: &mut Vec<String>, line: &str) {
    if errors.len() < KEPT_ERRORS && !errors.iter().any(|kept| kept == line) {
        errors.push(line.to_owned());
    }
}

/// A line of the form `WARN  [module] text` (`platforms/common/px4_log.cpp`).
pub struct Logged<'a> {
    pub level: &'a str,
    pub module: &'a str,
    pub text: &'a str,
}

pub fn logged(line: &str) -> Option<Logged<'_>> {
    let (level, rest) = line.split_once('[')?;
    let (module, text) = rest.split_once(']')?;
    let level = level.trim();
    matches!(level, "INFO" | "WARN" | "ERROR" | "PANIC").then(|| Logged {
        level,
        module,
        text: text.trim(),
    })
}

/// What `module` said on this line: the text of its log line, or a line with no tag at all.
pub fn said_by<'a>(module: &str, line: &'a str) -> Option<&'a str> {
    match logged(line) {
        Some(entry) => (entry.module == module).then_some(entry.text),
        None => Some(line.trim()),
    }
}

//! Why a file is not JSON, in the words of whoever edited it.

use serde::de::IgnoredAny;

use crate::text::{InputError, bail, excerpt};

pub fn check(document: &str) -> Result<(), InputError> {
    let Err(error) = serde_json::from_str::<IgnoredAny>(document) else { return Ok(()) };
    if document.trim().is_empty() {
        bail!("it is empty");
    }
    let number = error.line();
    let above: usize =
        document.split_inclusive('\n').take(number.saturating_sub(1)).map(str::len).sum();
    let stop = document.floor_char_boundary(above + error.column().saturating_sub(1));
    let (before, rest) = document.split_at_checked(stop).unwrap_or_default();
    if rest.starts_with(['/', '#']) {
        bail!("line {number} has a comment, which JSON does not allow");
    }
    if rest.starts_with(['}', ']']) && before.trim_end().ends_with(',') {
        bail!("a comma comes before the closing bracket on line {number}; remove it");
    }
    match rest.lines().next().filter(|_| !error.is_eof()) {
        Some(found) => bail!("{error}, at `{}`", excerpt(found)),
        None => bail!("{error}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_an_editor_leaves_is_named() {
        for (document, cause) in [
            (" \n", "it is empty"),
            ("{\n// mine\n}", "line 2 has a comment"),
            ("{\"a\": 1,\n}", "before the closing bracket on line 2"),
            ("{\"é\": “b”}", "at `“b”}`"),
        ] {
            let refusal = check(document).unwrap_err().to_string();
            assert!(refusal.contains(cause), "{refusal}");
        }
    }
}

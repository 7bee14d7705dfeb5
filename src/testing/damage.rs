//! Text that is almost right, which gets further into a parser than noise does.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use regex::Regex;

const AWKWARD: &[&str] = &[
    "",
    " ",
    "\n",
    "\"",
    "\\",
    ",",
    ":",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "#",
    "..",
    "é",
    "\u{feff}",
    "\x1b[2J",
    "\\u001b",
    "null",
    "NaN",
    "inf",
    "0",
    "-1",
    "0.5",
    "255",
    "1e300",
    "1e-300",
    "4294967296",
    "18446744073709551615",
];

/// `sound` with a few of its words, numbers and signs replaced: by an awkward one, or by another of
/// its own.
pub fn damaged(sound: &str) -> impl Strategy<Value = String> + use<> {
    let token = Regex::new(r"(?s)-?[0-9][0-9.]*|\w+|\s+|.").unwrap();
    let tokens: Vec<String> = token.find_iter(sound).map(|it| it.as_str().to_owned()).collect();
    let replacement = prop_oneof![select(AWKWARD).prop_map(str::to_owned), select(tokens.clone())];
    prop::collection::vec((any::<Index>(), replacement), 1..4).prop_map(move |changes| {
        let mut tokens = tokens.clone();
        for (at, replacement) in changes {
            *at.get_mut(&mut tokens) = replacement;
        }
        tokens.concat()
    })
}

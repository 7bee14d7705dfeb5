//! Git hashes, whole or abbreviated.

use serde_with::{DeserializeFromStr, SerializeDisplay};

use std::fmt::{self, Display};
use std::str::FromStr;

/// Git's own shortest abbreviation. One digit would match one build in sixteen.
const MIN_DIGITS: usize = 7;
const MAX_DIGITS: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct GitHash(String);

impl GitHash {
    /// Whether `other` names the same commit. Either may be the shorter.
    pub fn matches(&self, other: &str) -> bool {
        other
            .parse()
            .is_ok_and(|Self(other)| other.starts_with(&self.0) || self.0.starts_with(&other))
    }
}

impl FromStr for GitHash {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let digits = text.trim().to_ascii_lowercase();
        let is_hex = digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_hex && (MIN_DIGITS..=MAX_DIGITS).contains(&digits.len()) {
            Ok(Self(digits))
        } else {
            Err(format!("a git hash is {MIN_DIGITS} to {MAX_DIGITS} hex digits"))
        }
    }
}

impl Display for GitHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_hash_may_be_abbreviated_but_not_to_nothing() {
        let hash: GitHash = " BB59C637cd ".parse().unwrap();
        assert!(hash.matches("bb59c63") && hash.matches("bb59c637cd74e04c"));
        assert!(!hash.matches("bb59c637ce") && !hash.matches("bb") && !hash.matches(""));
    }

    #[test]
    fn short_hashes_and_tags_are_refused() {
        for text in ["a", "bb59c6", "v1.17.0", &"a".repeat(41)] {
            assert!(text.parse::<GitHash>().is_err(), "{text}");
        }
    }
}

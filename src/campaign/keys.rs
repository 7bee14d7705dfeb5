//! The keys of a JSON file that mean nothing to us. RflySim ignores them, so real files have some.

use crate::text::{InputError, bail, excerpt};

/// `key` without its letter case, spaces and underscores.
pub fn letters(key: &str) -> String {
    key.replace(['_', '-', ' '], "").to_lowercase()
}

/// The one of `names` from which `key` differs only by a slip of the fingers.
fn meant<'a>(key: &str, names: &[&'a str]) -> Option<&'a str> {
    let key = letters(&excerpt(key));
    names.iter().copied().find(|name| {
        let name = letters(name);
        strsim::osa_distance(&key, &name) <= if name.len() < 8 { 1 } else { 2 }
    })
}

/// A warning about an unknown key.
pub fn ignored(key: &str, known: &[&str]) -> String {
    let hint = meant(key, known).map(|name| format!("; it may be meant for {name}"));
    format!("the key `{}` is unknown, and is ignored{}", excerpt(key), hint.unwrap_or_default())
}

/// Refuses an unknown key that was surely meant for one of `settings`, which decide what is flown.
pub fn refuse_misspelt(key: &str, settings: &[&str]) -> Result<(), InputError> {
    match meant(key, settings) {
        Some(name) => bail!("there is no key `{}`; it is spelt {name}", excerpt(key)),
        None => Ok(()),
    }
}

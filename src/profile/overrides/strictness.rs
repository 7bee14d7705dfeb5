//! Which way each option makes its test harder to pass.

use crate::harness::options::Band;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stricter {
    Higher,
    Lower,
    /// For a switch.
    On,
    Off,
    /// For `MIN..MAX`.
    Narrower,
    /// For a list.
    Longer,
    /// It has no bearing on what passes.
    Neither,
}

/// A `*` stands for any start or end, and the first match holds. Any change to an option that is
/// not here counts as looser.
const OPTIONS: &[(Stricter, &str)] = &[
    (Stricter::Neither, "warn-* no-prompt settle param expect-hash keep-config zero-outputs"),
    (Stricter::Higher, "min-* *duration *duration-ms *seconds *-runs iterations cycles items"),
    (Stricter::Higher, "stress-bytes copy-kb"),
    (Stricter::Lower, "max-* *-timeout *-tolerance"),
    (Stricter::On, "require-prearm"),
    (Stricter::Off, "allow-* skip-* no-*"),
    (Stricter::Narrower, "rail-* servo-rail gravity rotation field pressure"),
    (Stricter::Longer, "require-* device devices pair buses nodes channels read-back"),
];

/// Whether a board could pass with the value `used`, and fail with the one `wanted`. `None` is an
/// option that is unset and has no default.
pub(super) fn is_looser(option: &str, wanted: Option<&str>, used: Option<&str>) -> bool {
    let matches = |pattern: &str| match pattern.split_once('*') {
        Some((start, end)) => option.starts_with(start) && option.ends_with(end),
        None => option == pattern,
    };
    let known = OPTIONS.iter().find(|(_, patterns)| patterns.split(' ').any(matches));
    let Some((stricter, _)) = known else { return true };
    let numbers = || Some((wanted?.parse::<f64>().ok()?, used?.parse::<f64>().ok()?));
    let bands = || Some((wanted?.parse::<Band>().ok()?, used?.parse::<Band>().ok()?));
    match stricter {
        Stricter::Neither => false,
        Stricter::Higher => {
            wanted.is_some() && numbers().is_none_or(|(wanted, used)| used < wanted)
        }
        Stricter::Lower => wanted.is_some() && numbers().is_none_or(|(wanted, used)| used > wanted),
        Stricter::On => used != Some("true"),
        Stricter::Off => used == Some("true"),
        Stricter::Narrower => {
            bands().is_none_or(|(wanted, used)| !wanted.holds(used.min) || !wanted.holds(used.max))
        }
        Stricter::Longer => !items(wanted).all(|item| items(used).any(|other| other == item)),
    }
}

fn items(list: Option<&str>) -> impl Iterator<Item = &str> {
    list.unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty())
}

//! Build targets: `px4_fmu-v6x`, or with a variant, `px4_fmu-v6x_rover`.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::boards::{self, Model};

pub const DEFAULT_VARIANT: &str = "default";

/// A name that is safe as an argument of `make` and as part of a path.
#[derive(Clone, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct BuildTarget(String);

impl BuildTarget {
    /// The longest of `boards` that this target starts with, and the variant that remains.
    pub(super) fn split<B>(
        &self,
        boards: impl IntoIterator<Item = B>,
        name: impl Fn(&B) -> &str,
    ) -> Option<(B, &str)> {
        let variant = |board: B| match self.0.strip_prefix(name(&board))? {
            "" => Some((board, DEFAULT_VARIANT)),
            rest => Some((board, rest.strip_prefix('_')?)),
        };
        boards.into_iter().filter_map(variant).max_by_key(|(board, _)| name(board).len())
    }

    pub fn model(&self) -> Option<&'static Model> {
        self.split(boards::all(), |model| &model.target).map(|(model, _)| model)
    }

    /// What a release calls this target's image. The variant is always spelled out.
    pub fn file_name(&self) -> String {
        let has_variant = match self.model() {
            Some(model) => model.target != self.0,
            None => self.0.matches('_').count() > 1,
        };
        if has_variant { format!("{self}.px4") } else { format!("{self}_{DEFAULT_VARIANT}.px4") }
    }
}

impl FromStr for BuildTarget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim();
        let is_safe = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'));
        // People copy the name from `ver all`.
        match boards::by_hw_arch(&name.replace('-', "_")) {
            Some(model) => Ok(Self(model.target.clone())),
            None if is_safe && name.contains('_') => Ok(Self(name.to_owned())),
            None => Err("a target is VENDOR_MODEL[_VARIANT], such as px4_fmu-v6x".to_owned()),
        }
    }
}

impl Display for BuildTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_has_exactly_one_variant() {
        for (target, file, board_id) in [
            ("px4_fmu-v6x", "px4_fmu-v6x_default.px4", Some(53)),
            ("PX4_FMU_V6X", "px4_fmu-v6x_default.px4", Some(53)),
            ("px4_fmu-v6x_default", "px4_fmu-v6x_default.px4", Some(53)),
            ("px4_fmu-v6xrt_bench", "px4_fmu-v6xrt_bench.px4", Some(35)),
            ("saam_saampixv1_1", "saam_saampixv1_1_default.px4", Some(200)),
            ("acme_fc-1", "acme_fc-1_default.px4", None),
            ("acme_fc-1_rover", "acme_fc-1_rover.px4", None),
        ] {
            let target: BuildTarget = target.parse().unwrap();
            assert_eq!(
                (&*target.file_name(), target.model().map(|m| m.board_id)),
                (file, board_id)
            );
        }
    }

    #[test]
    fn what_make_or_a_path_would_read_as_something_else_is_refused() {
        for text in ["", "clean", "-f_x", "CC_X=sh", "../a_b", "a_b upload", "a_$(b)"] {
            assert!(text.parse::<BuildTarget>().is_err(), "{text}");
        }
    }
}

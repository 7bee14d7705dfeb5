//! `param show` (`src/systemcmds/param/param.cpp`).

use std::collections::BTreeMap;

use super::{Unreadable, scan};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ParamShow {
    /// By name. Empty if no parameter matched.
    pub params: BTreeMap<String, Shown>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shown {
    pub used: bool,
    /// Differs from the default and has been saved. A default value is neither saved nor unsaved.
    pub saved: bool,
    pub unsaved: bool,
    /// A float has four decimals.
    pub value: String,
}

impl ParamShow {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let lines: Vec<_> = scan::lines(text).collect();
        let params: BTreeMap<_, _> = lines.iter().filter_map(|line| row(line)).collect();
        if params.is_empty() && !lines.iter().any(|line| line.ends_with(" parameters used.")) {
            return Err(Unreadable { command: "param show", missing: "parameter or total" });
        }
        Ok(Self { params })
    }
}

/// Up to v1.17 a row has two flag columns. Main adds `l`, for read-only.
fn row(line: &str) -> Option<(String, Shown)> {
    let (head, value) = line.split_once("] : ")?;
    let (flags_and_name, _indices) = head.split_once(" [")?;
    let [flags @ .., name] = &scan::words(flags_and_name)[..] else { return None };
    let shown = Shown {
        used: flags.contains(&"x"),
        saved: flags.contains(&"+"),
        unsaved: flags.contains(&"*"),
        value: value.to_owned(),
    };
    let is_row = flags.iter().all(|flag| matches!(*flag, "x" | "+" | "*" | "l"));
    is_row.then(|| ((*name).to_owned(), shown))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_are_read_from_two_columns_or_three() {
        let show = ParamShow::parse(
            "Symbols: x = used, + = saved, * = unsaved\n\
             x + A [712,1304] : 777\nx *   B [1,2] : -0.5000\n    l C [-1,3] : 0\n",
        )
        .unwrap();
        let read: Vec<_> =
            show.params.values().map(|p| (p.used, p.saved, p.unsaved, &*p.value)).collect();
        assert_eq!(
            read,
            [
                (true, true, false, "777"),
                (true, false, true, "-0.5000"),
                (false, false, false, "0")
            ]
        );
    }

    #[test]
    fn no_match_is_an_empty_list() {
        assert_eq!(ParamShow::parse("\n 888/1900 parameters used.\n"), Ok(ParamShow::default()));
    }
}

//! A file laid beside a board.

use std::fmt::{self, Display};

use super::file::{Entry, ParamFile};
use super::role::{Extras, Role};
use crate::harness::{Bench, OrFail, Stop};
use crate::protocol::params::{self, Params, Value};

#[derive(Debug, Default)]
pub(super) struct FileDiff<'a> {
    /// All that the board lists, and whatever else the file names.
    pub held: Params,
    /// The file's values that are meant for the board.
    pub wanted: Params,
    /// The file's values that are not.
    pub withheld: Params,
    pub unknown: Vec<&'a Entry>,
    foreign: usize,
}

impl<'a> FileDiff<'a> {
    /// Stops looking after `most_unknown` names that the board lacks: up to v1.17 each of them
    /// takes seconds to rule out.
    pub async fn of(
        bench: &Bench,
        file: &'a ParamFile,
        extras: Extras,
        most_unknown: usize,
    ) -> Result<Self, Stop> {
        let held = super::download(bench).await?;
        let mut diff = Self { held, foreign: file.foreign, ..Self::default() };
        for entry in &file.entries {
            let is_wanted = Role::of(&entry.name).is_taken_with(extras);
            if is_wanted {
                read_unlisted(bench, &entry.name, &mut diff.held).await?;
            }
            match diff.held.get(&entry.name) {
                Some(&held) => {
                    let value = entry.value_like(held);
                    let value = value.map_err(|cause| Stop::skip(file.error(entry, cause)))?;
                    let values = if is_wanted { &mut diff.wanted } else { &mut diff.withheld };
                    values.insert(entry.name.clone(), value);
                }
                None if is_wanted => diff.unknown.push(entry),
                None => {}
            }
            if diff.unknown.len() == most_unknown {
                break;
            }
        }
        Ok(diff)
    }

    /// Says what in the file differs from the board and is left so.
    pub fn mention_what_is_left(&self, bench: &Bench) {
        let mut calibrations = 0;
        for difference in differences(&self.withheld, &self.held) {
            match Role::of(difference.name) {
                Role::Calibration => calibrations += 1,
                Role::Address => bench.warn(format_args!(
                    "{} is {difference}, and is left out; --system-id includes it",
                    difference.name
                )),
                Role::Trigger => bench.warn(format_args!(
                    "{} is {difference}; it acts on the next boot, and is never loaded",
                    difference.name
                )),
                Role::Record | Role::Setting => {}
            }
        }
        if calibrations > 0 {
            bench.note(format_args!(
                "{calibrations} calibration value(s) differ and are left out; --calibration includes them"
            ));
        }
        if self.foreign > 0 {
            bench.note(format_args!("{} line(s) for other components are left out", self.foreign));
        }
    }
}

/// A parameter that no module has used on this boot is not listed, but can be read by name.
pub(super) async fn read_unlisted(
    bench: &Bench,
    name: &str,
    held: &mut Params,
) -> Result<(), Stop> {
    if !held.contains_key(name) {
        bench.doing(format_args!("reading {name}"));
        let value = params::read_if_present(bench.link(), name).await.or_fail("read")?;
        held.extend(value.map(|value| (name.to_owned(), value)));
    }
    Ok(())
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Difference<'a> {
    pub name: &'a str,
    pub wanted: Value,
    pub held: Value,
}

impl Display for Difference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on the board, {} in the file", self.held, self.wanted)
    }
}

/// Exact, except that text cannot tell one NaN from another, nor PX4 one zero from the other.
pub(super) fn differences<'a>(wanted: &'a Params, held: &Params) -> Vec<Difference<'a>> {
    let pairs = wanted
        .iter()
        .filter_map(|(name, &wanted)| Some(Difference { name, wanted, held: *held.get(name)? }));
    let differ = |Difference { wanted, held, .. }: &Difference| {
        let both = |is: fn(f64) -> bool| is(wanted.as_f64()) && is(held.as_f64());
        wanted != held && !both(f64::is_nan) && !both(|number| number == 0.0)
    };
    pairs.filter(differ).collect()
}

//! The ledger for spreadsheets: a row for each attempt, and a column for each figure.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use super::Attempt;
use crate::model::Measurement;
use crate::text::inert;

type Column = (&'static str, fn(&Attempt) -> Option<String>);

const COLUMNS: &[Column] = &[
    ("started", |it| Some(it.started.clone())),
    ("serial", |it| it.serial.clone()),
    ("guid", |it| it.guid().map(str::to_owned)),
    ("verdict", |it| Some(it.verdict.to_string())),
    ("reason", |it| Some(it.reason.clone())),
    ("profile", |it| Some(it.profile.clone())),
    ("slot", |it| Some(it.slot.clone())),
    ("seconds", |it| Some(it.seconds.to_string())),
    ("hardware", |it| it.hardware.clone()),
    ("git_hash", |it| it.git_hash.clone()),
    ("image_sha256", |it| it.image_sha256.clone()),
    ("virtual", |it| Some(it.is_virtual.to_string())),
    ("unplugged", |it| Some(it.unplugged.to_string())),
    ("failures", |it| Some(it.failures.join("; "))),
    ("skipped", |it| Some(it.skipped.join("; "))),
    ("unrestored", |it| Some(it.unrestored.join("; "))),
    ("report", |it| it.report.as_ref().map(|folder| folder.display().to_string())),
    ("overrides", |it| Some(it.overrides.join("; "))),
    ("untested", |it| Some(it.untested.join("; "))),
    ("warnings", |it| Some(it.warnings.join("; "))),
    ("station", |it| it.production.station.clone()),
    ("operator", |it| it.production.operator.clone()),
    ("lot", |it| it.production.lot.clone()),
    ("profile_sha256", |it| it.profile_sha256.clone()),
];

/// Of a figure that an attempt measured more than once, the last value is given.
pub fn csv(attempts: &[Attempt], out: impl Write) -> csv::Result<()> {
    let figures: BTreeSet<_> = attempts.iter().flat_map(|it| &it.measurements).map(label).collect();
    let mut table = csv::Writer::from_writer(out);
    let names = COLUMNS.iter().map(|(name, _)| *name).chain(figures.iter().map(String::as_str));
    table.write_record(names.map(inert))?;
    for attempt in attempts {
        let values: BTreeMap<_, _> =
            attempt.measurements.iter().map(|it| (label(it), it.value)).collect();
        let texts = COLUMNS.iter().map(|(_, cell)| cell(attempt).as_deref().map(inert));
        let numbers = figures.iter().map(|figure| values.get(figure).map(f64::to_string));
        table.write_record(texts.chain(numbers).map(Option::unwrap_or_default))?;
    }
    Ok(table.flush()?)
}

pub(super) fn label(Measurement { name, unit, .. }: &Measurement) -> String {
    if unit.is_empty() { name.clone() } else { format!("{name} ({unit})") }
}

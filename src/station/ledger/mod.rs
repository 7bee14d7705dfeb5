//! The record of every attempt on a line, across boards and across days.

mod attempt;
mod figure;
mod file;
mod pages;
mod table;
#[cfg(test)]
mod tests;
mod text;

use std::collections::{HashMap, HashSet};

pub use self::attempt::{Attempt, Verdict};
pub use self::file::{Contents, Ledger, LedgerError};
pub use self::pages::{line_page, save_unit_page, unit_page};
pub use self::table::csv;
pub use self::text::{history, statistics, summary};
use crate::text::one_line;

/// The ledger's usual name, in the folder of reports.
pub const FILE_NAME: &str = "ledger.jsonl";

/// Tells which attempts were made on one board: those with its GUID, and those that have only
/// a serial number because the board never spoke.
struct Boards<'a>(HashMap<&'a str, &'a str>);

impl<'a> Boards<'a> {
    fn of(attempts: &'a [Attempt]) -> Self {
        Self(attempts.iter().filter_map(|it| it.serial.as_deref().zip(it.guid())).collect())
    }

    fn behind(&self, attempt: &'a Attempt) -> &'a str {
        let by_serial =
            || attempt.serial.as_deref().map(|it| self.0.get(it).copied().unwrap_or(it));
        attempt.guid().or_else(by_serial).unwrap_or(&attempt.id)
    }
}

/// The attempts on the board with this serial number or GUID, in any case.
pub fn of_board(attempts: &[Attempt], name: &str) -> Vec<Attempt> {
    let boards = Boards::of(attempts);
    let name = one_line(name);
    let is_named = |attempt: &&Attempt| {
        attempt
            .serial
            .as_deref()
            .into_iter()
            .chain(attempt.guid())
            .any(|it| one_line(it).eq_ignore_ascii_case(&name))
    };
    let named: HashSet<_> = attempts.iter().filter(is_named).map(|it| boards.behind(it)).collect();
    attempts.iter().filter(|it| named.contains(&boards.behind(it))).cloned().collect()
}

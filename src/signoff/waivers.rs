//! The file in which someone accepts a known failure, for a time.

use serde::Deserialize;

use crate::host::clock;
use crate::model::Identity;
use crate::text::{self, Document, InputError, RonFormat};

#[derive(Debug, Deserialize)]
#[serde(rename = "Waivers", deny_unknown_fields)]
struct File<'a> {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(borrow)]
    waivers: Vec<Entry<'a>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename = "Waiver", deny_unknown_fields)]
struct Entry<'a> {
    board: String,
    check: String,
    reason: String,
    expires: &'a str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiver {
    /// One board's GUID, or the HW arch of all of a model.
    pub board: String,
    /// `TEST/CHECK`, or `TEST` for all of a test.
    pub check: String,
    pub reason: String,
    /// Its last day, as `YYYY-MM-DD` in UTC.
    pub expires: String,
}

impl RonFormat for File<'_> {
    const VERSION: u32 = 1;
}

impl Waiver {
    pub fn all_in(document: &Document) -> Result<Vec<Self>, InputError> {
        let waiver = |entry: &Entry| {
            let error = |cause: &str| document.error_at(entry.expires, cause);
            let expires = clock::date(entry.expires)
                .ok_or_else(|| error("`expires` is a day, written as YYYY-MM-DD"))?;
            let [board, check, reason] =
                [&entry.board, &entry.check, &entry.reason].map(|field| text::one_line(field));
            if [&board, &check, &reason].iter().any(|field| field.is_empty()) {
                return Err(error("a waiver needs a board, a check and a reason"));
            }
            Ok(Self { board, check, reason, expires })
        };
        document.parse::<File>()?.waivers.iter().map(waiver).collect()
    }

    /// `check` is `None` for a finding about the test as a whole, such as a skip.
    pub(super) fn covers(&self, board: &Identity, test: &str, check: Option<&str>) -> bool {
        let same = |a: &str, b: &str| a.trim().eq_ignore_ascii_case(b);
        let is_board = board
            .hw_arch
            .as_deref()
            .into_iter()
            .chain([board.guid.as_str()])
            .any(|id| same(&self.board, id));
        is_board
            && match self.check.split_once('/') {
                Some((its_test, its_check)) => {
                    same(its_test, test) && check.is_some_and(|check| same(its_check, check))
                }
                None => same(&self.check, test),
            }
    }
}

//! Wall time. chrono is deprecated (RUSTSEC-2026-0543), so no other module names it.

use chrono::{NaiveDate, SecondsFormat, Utc};

/// Now, as in `2026-08-06T10:11:12Z`.
pub fn timestamp() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// Now, as in `20260806T101112Z`, for folder names.
pub fn folder_stamp() -> String {
    Utc::now().format("%Y%m%dT%H%M%SZ").to_string()
}

/// Today in UTC, as in `2026-08-06`.
pub fn today() -> String {
    Utc::now().date_naive().to_string()
}

/// A typed day in the form of [`today`], in which days sort as text.
pub fn date(typed: &str) -> Option<String> {
    let has_full_year = typed.trim().find('-') == Some(4);
    Some(typed.trim().parse::<NaiveDate>().ok().filter(|_| has_full_year)?.to_string())
}

pub fn unix_micros() -> i64 {
    Utc::now().timestamp_micros()
}

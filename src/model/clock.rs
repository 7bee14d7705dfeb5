//! Wall time. chrono is deprecated (RUSTSEC-2026-0543), so no other module names it.

use chrono::{SecondsFormat, Utc};

/// Now, as in `2026-08-06T10:11:12Z`.
pub fn timestamp() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// Now, as in `20260806T101112Z`, for folder names.
pub fn folder_stamp() -> String {
    Utc::now().format("%Y%m%dT%H%M%SZ").to_string()
}

pub fn unix_micros() -> i64 {
    Utc::now().timestamp_micros()
}

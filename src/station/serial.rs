//! Serial numbers, as scanners and people give them.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::text;

const LONGEST: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Serial(String);

impl FromStr for Serial {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let serial = text::one_line(typed);
        if text::is_garbled(typed.trim_matches('\0')) {
            return Err(format!("`{serial:.40}` {}", text::NOT_TEXT));
        }
        match serial.chars().count() {
            0 => Err("the serial number is empty".to_owned()),
            1..=LONGEST => Ok(Self(serial)),
            _ => Err(format!("a serial number has at most {LONGEST} characters")),
        }
    }
}

impl Display for Serial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_scanner_or_an_editor_adds_is_dropped() {
        assert_eq!("\u{feff}\x02 SN\u{200b}-7\x1b[2J\r".parse(), Ok(Serial("SN-7".to_owned())));
        assert!("\r".parse::<Serial>().is_err() && "7".repeat(129).parse::<Serial>().is_err());
    }
}

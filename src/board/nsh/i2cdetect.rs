//! `i2cdetect -b BUS` (`src/systemcmds/i2cdetect/i2cdetect.cpp`). Its exit status is that of its
//! last probe, and so says nothing.

use std::collections::BTreeSet;

use super::{Unreadable, scan};

const ROWS: usize = 8;
const COLUMNS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum I2cScan {
    NoSuchBus,
    /// The addresses that answered.
    Found(BTreeSet<u8>),
}

impl I2cScan {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let mut rows = BTreeSet::new();
        let mut found = BTreeSet::new();
        for line in scan::lines(text) {
            let Some(said) = scan::said_by("i2cdetect", &line) else { continue };
            if said.starts_with("invalid bus") {
                return Ok(Self::NoSuchBus);
            }
            if let Some((first, cells)) = row(said) {
                rows.insert(first);
                found.extend(cells);
            }
        }
        if rows.len() == ROWS {
            Ok(Self::Found(found))
        } else {
            Err(Unreadable { command: "i2cdetect", missing: "whole table" })
        }
    }
}

fn row(line: &str) -> Option<(u8, Vec<u8>)> {
    let hex = |word| u8::from_str_radix(word, 16).ok();
    let (first, cells) = line.split_once(": ")?;
    let cells = scan::words(cells);
    let first = hex(first).filter(|_| cells.len() == COLUMNS)?;
    Some((first, cells.into_iter().filter_map(hex).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(tag: &str) -> String {
        let cell = |address| match address {
            0x0e | 0x76 => format!("{address:02x} "),
            _ => "-- ".to_owned(),
        };
        let row = |first: u8| {
            format!("{tag}{first:02x}: {}\n", (first..first + 16).map(cell).collect::<String>())
        };
        let head = format!("{tag}     0  1  2  3  4  5  6  7  8  9  a  b  c  d  e  f\n");
        head + &(0..128).step_by(16).map(row).collect::<String>()
    }

    #[test]
    fn the_table_is_read_with_mains_tag_and_without() {
        for tag in ["", "INFO  [i2cdetect] "] {
            assert_eq!(I2cScan::parse(&table(tag)), Ok(I2cScan::Found([0x0e, 0x76].into())));
        }
    }

    #[test]
    fn a_missing_bus_is_a_result_and_a_lost_row_is_not() {
        assert_eq!(I2cScan::parse("ERROR [i2cdetect] invalid bus 5\n"), Ok(I2cScan::NoSuchBus));
        assert!(I2cScan::parse(&table("").replace("70: ", "")).is_err());
    }
}

//! `serial_test` (`src/systemcmds/serial_test/serial_test.c`).

use super::{Unreadable, scan};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SerialTest {
    pub rx: u64,
    /// Bytes queued, which is more than were sent if the test ended early.
    pub tx: u64,
    pub rx_errors: u64,
    /// The first few `Error, count: ...` lines, which only `-e` prints.
    pub mismatches: Vec<String>,
    /// Why the port did not open. The counts are then 0.
    pub open_error: Option<String>,
}

impl SerialTest {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let mut found = Self::default();
        let mut counts = None;
        for line in scan::lines(text) {
            if let Some(cause) = line.strip_prefix("Error opening serial port") {
                found.open_error = Some(cause.trim_start_matches([':', ' ']).to_owned());
            } else if line.starts_with("Error, count:") {
                scan::keep_error(&mut found.mismatches, &line);
            }
            counts = summary(&line).or(counts);
        }
        match counts {
            Some([rx, tx, rx_errors]) => Ok(Self { rx, tx, rx_errors, ..found }),
            None if found.open_error.is_some() => Ok(found),
            None => Err(Unreadable { command: "serial_test", missing: "summary line" }),
        }
    }
}

fn summary(line: &str) -> Option<[u64; 3]> {
    let (_, counts) = line.split_once("count for this session:")?;
    let count = |label| scan::number_after(counts, label);
    Some([count("rx=")?, count("tx=")?, count("rx err=")?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_and_mismatches_are_read() {
        let test = SerialTest::parse(
            "Error, count: 812, expected 2c, got 2d\n\
             /dev/ttyS2: count for this session: rx=58100, tx=58112, rx err=1\n",
        )
        .unwrap();
        assert_eq!((test.rx, test.tx, test.rx_errors, test.mismatches.len()), (58100, 58112, 1, 1));
    }

    #[test]
    fn a_port_that_does_not_open_is_a_result() {
        let test = SerialTest::parse("Error opening serial port: No such file\n").unwrap();
        assert_eq!(test.open_error.as_deref(), Some("No such file"));
    }
}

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

    /// Of two that ran at once: what `sender` sent, and what `receiver` made of it.
    pub fn parse_pair(text: &str, sender: &str, receiver: &str) -> Result<Self, Unreadable> {
        let without = |port: &str| {
            let summary = format!("{port}: count");
            let lines = text.lines().filter(|line| !line.contains(&summary));
            Self::parse(&lines.collect::<Vec<_>>().join("\n"))
        };
        Ok(Self { tx: without(receiver)?.tx, ..without(sender)? })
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
    fn a_pair_has_the_senders_bytes_and_the_receivers() {
        let output = "/dev/ttyS10: count for this session: rx=90, tx=0, rx err=2\n\
                    /dev/ttyS1: count for this session: rx=0, tx=100, rx err=0\n";
        let test = SerialTest::parse_pair(output, "/dev/ttyS1", "/dev/ttyS10").unwrap();
        assert_eq!((test.rx, test.tx, test.rx_errors), (90, 100, 2));
    }

    #[test]
    fn a_port_that_does_not_open_is_a_result() {
        let test = SerialTest::parse("Error opening serial port: No such file\n").unwrap();
        assert_eq!(test.open_error.as_deref(), Some("No such file"));
    }
}

//! `uorb top -1` (`platforms/common/uORB/uORBDeviceMaster.cpp`).

use std::collections::BTreeMap;

use super::{Unreadable, scan};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Topics {
    /// Whole hertz by `name#instance`. Topics that are idle or have no subscriber are not listed.
    pub rates: BTreeMap<String, u32>,
}

/// Where the numbers of a row stand. The columns have changed several times.
struct Layout {
    columns: usize,
    instance: usize,
    rate: usize,
}

impl Topics {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let lines: Vec<_> = scan::lines(text).collect();
        let unreadable = |missing| Unreadable { command: "uorb top", missing };
        // Any attempt's header serves the rows of all.
        let layout =
            lines.iter().find_map(|line| Layout::parse(line)).ok_or(unreadable("header"))?;
        let rates: BTreeMap<_, _> = lines.iter().filter_map(|line| layout.row(line)).collect();
        if rates.is_empty() {
            return Err(unreadable("topic row"));
        }
        Ok(Self { rates })
    }
}

impl Layout {
    fn parse(line: &str) -> Option<Self> {
        let titles = scan::words(line.strip_prefix("TOPIC NAME")?);
        let column = |wanted| titles.iter().position(|title| *title == wanted);
        Some(Self {
            columns: titles.len(),
            instance: column("INST")?,
            rate: column("RATE").or(column("#MSG"))?,
        })
    }

    fn row(&self, line: &str) -> Option<(String, u32)> {
        let mut words = line.split_whitespace();
        let name = words.next()?;
        let cells: Vec<u32> = words.map(|word| word.parse().ok()).collect::<Option<_>>()?;
        let row = (format!("{name}#{}", cells.get(self.instance)?), *cells.get(self.rate)?);
        (cells.len() == self.columns).then_some(row)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_is_found_in_every_layout() {
        for text in [
            "\x1b[KTOPIC NAME INST #SUB RATE #Q SIZE\n\x1b[Ksensor_gyro 1 3 803 8 48 \n",
            "TOPIC NAME INST #SUB #MSG #LOST #QSIZE\nsensor_gyro 1 3 803 0 1\n",
            "sensor_gyro 1 3 803 9 8 48\nTOPIC NAME INST #SUB RATE #LOST #Q SIZE\ncut 0 1 5\n",
        ] {
            let rates = Topics::parse(text).unwrap().rates;
            assert_eq!(rates, BTreeMap::from([("sensor_gyro#1".into(), 803)]), "{text}");
        }
    }
}

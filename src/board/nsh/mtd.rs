//! `mtd status` (`src/systemcmds/mtd/mtd.cpp`).

use std::collections::{BTreeMap, BTreeSet};

use super::{Unreadable, scan};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MtdStatus {
    /// The paths of each chip's partitions, by its instance. Empty if the driver found no chip.
    pub partitions: BTreeMap<u8, BTreeSet<String>>,
}

impl MtdStatus {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let mut status = Self::default();
        let mut instance = None;
        for line in scan::lines(text) {
            instance = scan::number_after(&line, "Flash Geometry of instance").or(instance);
            if let (Some(instance), ["name:", path]) = (instance, &scan::words(&line)[..]) {
                status.partitions.entry(instance).or_default().insert((*path).to_owned());
            }
        }
        let has_none =
            ["MTD driver not started", "Driver not running"].iter().any(|it| text.contains(it));
        if status.partitions.is_empty() && !has_none {
            return Err(Unreadable { command: "mtd status", missing: "partition" });
        }
        Ok(status)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn partitions_belong_to_the_instance_above_them() {
        let status = MtdStatus::parse(
            "INFO  [mtd] Flash Geometry of instance 0:\n  blocksize:      512\n\
             \x20   partition: 0:\n     name:   /fs/mtd_params\n     blocks: 64 (32768 bytes)\n\
             INFO  [mtd] Flash Geometry of instance 2:\n     name:   /fs/mtd_caldata\n",
        )
        .unwrap();
        let paths = |path: &str| BTreeSet::from([path.to_owned()]);
        let expected = [(0, paths("/fs/mtd_params")), (2, paths("/fs/mtd_caldata"))];
        assert_eq!(status.partitions, expected.into());
        assert_eq!(
            MtdStatus::parse("INFO  [mtd] MTD driver not started\n"),
            Ok(MtdStatus::default())
        );
    }
}

//! `mavlink status` (`src/modules/mavlink/mavlink_main.cpp`).

use std::collections::BTreeMap;

use super::{Unreadable, scan};

const GCS_VALID: &str = "GCS heartbeat valid";
/// The labels that are read, in the order in which an instance prints them.
const LABELS: [&str; 6] =
    [GCS_VALID, "mavlink chan", "tx", "txerr", "Forwarding", "transport protocol"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MavlinkStatus {
    pub instances: Vec<Instance>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instance {
    /// Only a position in the list; the transport says which link this is.
    pub number: u32,
    /// Such as `serial (/dev/ttyACM0 @2000000)` or `UDP (14550, remote port: 14550)`.
    pub transport: Option<String>,
    pub tx_bytes_per_s: Option<f64>,
    pub tx_error_bytes_per_s: Option<f64>,
    /// Old firmware does not say.
    pub forwarding: Option<bool>,
    /// Within the last 2.5 s. Old firmware does not say.
    pub hears_ground_station: bool,
}

impl MavlinkStatus {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let mut instances = BTreeMap::new();
        // The instance being listed, and the position in `LABELS` of its latest line.
        let mut current = None;
        for line in scan::lines(text) {
            let line = line.trim_start();
            let (label, value) = line.split_once(':').unwrap_or((line, ""));
            if let Some(Ok(number)) = label.strip_prefix("instance #").map(str::parse) {
                instances.entry(number).or_insert(Instance { number, ..Instance::default() });
                current = Some((number, None));
            } else if let position @ Some(_) = LABELS.iter().position(|known| *known == label) {
                // Labels that start over belong to an instance whose own line was lost.
                current.take_if(|(_, latest)| position <= *latest);
                if let Some((number, latest)) = &mut current {
                    *latest = position;
                    instances.entry(*number).and_modify(|found| found.set(label, value.trim()));
                }
            }
        }
        if instances.is_empty() {
            return Err(Unreadable { command: "mavlink status", missing: "instance" });
        }
        Ok(Self { instances: instances.into_values().collect() })
    }
}

impl Instance {
    fn set(&mut self, label: &str, value: &str) {
        match label {
            GCS_VALID => self.hears_ground_station = true,
            "tx" => self.tx_bytes_per_s = bytes_per_s(value),
            "txerr" => self.tx_error_bytes_per_s = bytes_per_s(value),
            "Forwarding" => self.forwarding = Some(value == "On"),
            "transport protocol" => self.transport = Some(value.to_owned()),
            _ => {}
        }
    }

    /// The board's name for the port of a serial instance, such as `/dev/ttyACM0`.
    pub fn device(&self) -> Option<&str> {
        self.transport.as_deref()?.strip_prefix("serial (")?.split_whitespace().next()
    }
}

fn bytes_per_s(value: &str) -> Option<f64> {
    match scan::words(value)[..] {
        [rate, "B/s"] => scan::finite(rate),
        [rate, "kB/s"] => scan::finite(rate).map(|rate| rate * 1000.),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_whose_instance_line_was_lost_are_not_given_to_the_instance_before() {
        let status = MavlinkStatus::parse(
            "instance #0:\n\t  tx: 1.5 kB/s\n\tForwarding: Off\n\
             \ttransport protocol: serial (/dev/ttyS1 @57600)\n\
             \t  tx: 9.0 B/s\n\tForwarding: On\n\
             \ttransport protocol: serial (/dev/ttyACM0 @2000000)\n",
        )
        .unwrap();
        let [only] = &status.instances[..] else { panic!("{status:?}") };
        assert_eq!(
            (only.device(), only.tx_bytes_per_s, only.forwarding),
            (Some("/dev/ttyS1"), Some(1500.), Some(false))
        );
    }
}

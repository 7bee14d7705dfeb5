//! Follows `vehicle_status` (`msg/versioned/VehicleStatus.msg`).

use super::layout::{Field, Layout};
use crate::model::{Release, Severity};

const ARMED: u64 = 2;

#[derive(Debug)]
pub struct Modes {
    /// The mode, the arming state and the failsafe flag, each with its last value.
    watched: [(Option<Field>, Option<u64>); 3],
}

impl Modes {
    pub fn new(layout: &Layout) -> Self {
        let names = ["nav_state", "arming_state", "failsafe"];
        Self { watched: names.map(|name| (layout.field(name).cloned(), None)) }
    }

    /// What has changed with this record, in words.
    pub fn changes(&mut self, data: &[u8], release: Option<Release>) -> Vec<(Severity, String)> {
        let [mode, arming, failsafe] = self.watched.each_mut().map(|(field, last)| {
            let now = field.as_ref()?.bits(data);
            let before = last.replace(now);
            (before != Some(now)).then_some((before, now))
        });
        let mode = mode.map(|(_, now)| (Severity::INFO, mode_name(now, release)));
        let arming = arming.and_then(|change| match change {
            (_, ARMED) => Some("armed"),
            (Some(ARMED), _) => Some("disarmed"),
            _ => None,
        });
        let failsafe = failsafe.and_then(|change| match change {
            (_, 1..) => Some((Severity::WARNING, "failsafe")),
            (Some(_), 0) => Some((Severity::INFO, "the failsafe is over")),
            (None, 0) => None,
        });
        let others = arming.map(|word| (Severity::INFO, word)).into_iter().chain(failsafe);
        mode.into_iter().chain(others.map(|(severity, word)| (severity, word.to_owned()))).collect()
    }
}

/// The numbers 6 to 9 have been given to other modes over the years.
fn mode_name(nav_state: u64, release: Option<Release>) -> String {
    let is_since = |minor| release.is_some_and(|it| (it.major, it.minor) >= (1, minor));
    let name = match nav_state {
        0 => "Manual",
        1 => "Altitude",
        2 => "Position",
        3 => "Mission",
        4 => "Hold",
        5 => "Return",
        6 if is_since(15) => "Position Slow",
        7 if is_since(18) => "Guided Course",
        8 if is_since(17) => "Altitude Cruise",
        10 => "Acro",
        12 => "Descend",
        13 => "Termination",
        14 => "Offboard",
        15 => "Stabilized",
        17 => "Takeoff",
        18 => "Land",
        19 => "Follow Target",
        20 => "Precision Land",
        21 => "Orbit",
        22 => "VTOL Takeoff",
        23..=30 => return format!("external mode {}", nav_state - 22),
        _ => return format!("mode {nav_state}"),
    };
    format!("{name} mode")
}

//! What a board's firmware has and does.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// It is probed once for each firmware. `None` is what could not be found out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Capabilities {
    pub release: Option<Release>,
    /// As `help` lists them.
    pub commands: Option<BTreeSet<String>>,
    /// Where PX4 keeps its files. SITL uses its working folder, which is the empty path.
    pub card_root: Option<String>,
    /// Any other file systems that hold files, such as a flash chip.
    pub other_storage: Vec<String>,
    pub has_io_processor: Option<bool>,
    pub uarts: Uarts,
    pub quirks: Vec<Quirk>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Release {
    pub major: u8,
    pub minor: u8,
    pub patch: u8,
}

/// Each UART is named by its path, such as `/dev/ttyS2`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Uarts {
    pub all: BTreeSet<String>,
    /// We know this board's design, so `None` in the next two means that it has none.
    pub is_known: bool,
    pub console: Option<String>,
    pub io_processor: Option<String>,
    /// Those of which one may be the console or the I/O processor's, on a board that we do not know.
    pub unlisted: BTreeSet<String>,
}

/// A habit of some releases that would mislead a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quirk {
    /// `src/modules/mavlink/streams/HEARTBEAT.hpp`
    TerminationInSimulation,
    /// `src/modules/commander/HealthAndArmingChecks/checks/accelerometerCheck.cpp`
    AccelerometerNeverPresent,
    /// `src/lib/parameters/parameters.cpp`
    BlankStorageIsAnError,
    /// `src/modules/simulation/simulator_sih/sih.cpp`
    NoisySimulator,
}

impl Capabilities {
    /// Whether the build is known not to have this command.
    pub fn lacks(&self, command: &str) -> bool {
        self.commands.as_ref().is_some_and(|commands| !commands.contains(command))
    }

    /// As labels and values, for people.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let listed =
            |items: &BTreeSet<String>| items.iter().cloned().collect::<Vec<_>>().join(", ");
        let Uarts { all, is_known, console, io_processor, unlisted } = &self.uarts;
        let console = match console {
            Some(console) => Some(console.clone()),
            None if *is_known && !all.is_empty() => Some("none".to_owned()),
            None if unlisted.is_empty() => None,
            None if unlisted.len() == 1 => Some(format!("probably {}", listed(unlisted))),
            None => Some(format!("may be any of {}", listed(unlisted))),
        };
        let io = self.has_io_processor.map(|has_one| match io_processor {
            _ if !has_one => "none".to_owned(),
            Some(uart) => format!("fitted, on {uart}"),
            None => "fitted".to_owned(),
        });
        let root = self.card_root.as_deref().map(|root| if root.is_empty() { "." } else { root });
        let quirks: Vec<_> = self.quirks.iter().map(Quirk::to_string).collect();
        let facts = [
            ("Release", self.release.map(|release| release.to_string())),
            ("Commands", self.commands.as_ref().map(listed)),
            ("Card root", root.map(str::to_owned)),
            ("Console UART", console),
            ("I/O processor", io),
            (
                "Known quirks",
                Some(if quirks.is_empty() { "none".into() } else { quirks.join("; ") }),
            ),
        ];
        facts.map(|(label, value)| (label, value.unwrap_or_else(|| "unknown".to_owned()))).into()
    }
}

impl Quirk {
    /// Firmware of an unknown release may have any of them.
    pub fn all_of(release: Option<Release>) -> Vec<Self> {
        let mended_in = [
            (Self::TerminationInSimulation, (1, 15)),
            (Self::AccelerometerNeverPresent, (1, 16)),
            (Self::BlankStorageIsAnError, (1, 18)),
            (Self::NoisySimulator, (1, 18)),
        ];
        let has = |mended| release.is_none_or(|it| (it.major, it.minor) < mended);
        mended_in.into_iter().filter_map(|(quirk, mended)| has(mended).then_some(quirk)).collect()
    }
}

impl Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}.{}.{}", self.major, self.minor, self.patch)
    }
}

impl Display for Quirk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TerminationInSimulation => "reports flight termination while in simulation",
            Self::AccelerometerNeverPresent => "never reports its accelerometer as present",
            Self::BlankStorageIsAnError => "reports blank parameter storage as a failed import",
            Self::NoisySimulator => "simulates an IMU that shakes even at rest",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_release_has_its_quirks_and_an_unknown_one_has_all() {
        let read = |version| {
            let release = crate::model::FirmwareVersion::new(version).release();
            (release.map(|release| release.to_string()), Quirk::all_of(release).len())
        };
        assert_eq!(read("Release 1.14.3 (17695743)"), (Some("v1.14.3".into()), 4));
        assert_eq!(read("1.15.4"), (Some("v1.15.4".into()), 3));
        assert_eq!(read("1.18.0 40 (17956928)"), (Some("v1.18.0".into()), 0));
        assert_eq!(read("Release 0.0.0 (255)"), (None, 4));
    }
}

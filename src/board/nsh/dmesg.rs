//! `dmesg`: the last few kilobytes of the console.

use std::fmt::{self, Display};

use super::{Unreadable, scan};

/// Lines that only a broken board prints: the module, a part of the text, and what is broken.
///
/// Healthy boards print errors too: for a sensor that is not fitted, a parameter that a script
/// sets and the build lacks, or factory calibration that was never written. So what is not known
/// to be fatal is harmless. That includes the import errors of `parameters` and `tinybson`, which
/// do not name their file; `param` and `init` follow up on the ones that matter.
const FATAL: [(&str, &str, Breakage); 24] = [
    ("init", "format failed", Breakage::Card),
    ("init", "card mount failed", Breakage::Card),
    ("health_and_arming_checks", "Missing FMU SD Card", Breakage::Card),
    ("logger", "Can't open log file", Breakage::Card),
    ("logger", "write failed (", Breakage::Card),
    ("dataman", "failed", Breakage::Dataman),
    ("dataman", "Failed writing", Breakage::Dataman),
    ("dataman", "Could not", Breakage::Dataman),
    ("dataman_client", "writeSync failed", Breakage::Dataman),
    ("init", "param import failed", Breakage::ParameterImport),
    ("init", "param load-or-init failed", Breakage::ParameterImport),
    ("param", "importing failed", Breakage::ParameterImport),
    ("param", "storage is corrupt", Breakage::ParameterImport),
    ("param", "backup import failed", Breakage::ParameterImport),
    ("param", "failed to persist", Breakage::Parameters),
    ("parameters", "param export failed", Breakage::Parameters),
    ("parameters", "backup parameter export", Breakage::Parameters),
    ("parameters", "auto save failed", Breakage::Parameters),
    ("sensors", " fail: ", Breakage::Startup),
    ("px4_work_queue", "failed to create thread", Breakage::Startup),
    ("init", IO_FAILED, Breakage::Startup),
    ("hardfault_log", "Fault Logged on", Breakage::HardFault),
    ("hardfault_log", "Saving Fault Log", Breakage::HardFault),
    ("health_and_arming_checks", "dumps present on SD", Breakage::HardFault),
];

/// The start script echoes this without a tag (`ROMFS/px4fmu_common/init.d/rcS`).
const IO_FAILED: &str = "PX4IO start failed";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BootLog {
    /// Each distinct error and warning, in order of first appearance.
    pub lines: Vec<Complaint>,
    /// It starts with `ver all`, as each boot does: the buffer has not yet wrapped.
    pub is_whole: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Complaint {
    /// An error, as opposed to a warning.
    pub is_error: bool,
    pub module: String,
    pub text: String,
    /// What this line shows to be broken, if anything.
    pub breakage: Option<Breakage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breakage {
    /// The card is missing or does not work.
    Card,
    /// Missions cannot be stored.
    Dataman,
    /// Parameters could not be loaded. Up to v1.17, blank storage gives the same lines.
    ParameterImport,
    /// Parameters could not be saved or backed up.
    Parameters,
    /// An IMU, a work queue or the I/O processor is out of action.
    Startup,
    HardFault,
}

impl BootLog {
    /// The buffer wraps, so no line is sure to be there: any log line makes a boot log.
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let mut log = Self::default();
        let mut is_log = false;
        for line in scan::lines(text) {
            log.is_whole |= line.starts_with("HW arch:");
            // `hardfault_log` writes to the system log, which prints no level.
            let crash = line.split_once("[hardfault_log]").map(|(_, text)| scan::Logged {
                level: "",
                module: "hardfault_log",
                text: text.trim(),
            });
            let echoed = line.contains(IO_FAILED).then_some(scan::Logged {
                level: "ERROR",
                module: "init",
                text: IO_FAILED,
            });
            let Some(entry) = echoed.or(scan::logged(&line)).or(crash) else { continue };
            is_log = true;
            log.lines.extend(Complaint::of(&entry).filter(|new| !log.lines.contains(new)));
        }
        is_log.then_some(log).ok_or(Unreadable { command: "dmesg", missing: "log line" })
    }

    /// Adds the log of another boot.
    pub fn absorb(&mut self, other: &Self) {
        let new: Vec<_> = other.lines.iter().filter(|it| !self.lines.contains(it)).collect();
        self.lines.extend(new.into_iter().cloned());
        self.is_whole |= other.is_whole;
    }

    pub fn has(&self, breakage: Breakage) -> bool {
        self.lines.iter().any(|line| line.breakage == Some(breakage))
    }

    /// The drivers that found no chip (`platforms/common/i2c_spi_buses.cpp`).
    pub fn unstarted_drivers(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter_map(|line| Some(line.text.split_once(": no instance started")?.0))
    }

    /// The lines that mean a broken board.
    pub fn fatal(&self) -> impl Iterator<Item = &Complaint> {
        self.lines.iter().filter(|line| line.breakage.is_some())
    }
}

impl Complaint {
    /// A failed import, or one of the errors that lead up to it.
    pub fn is_about_parameter_import(&self) -> bool {
        self.breakage == Some(Breakage::ParameterImport)
            || self.breakage.is_none()
                && matches!(&*self.module, "param" | "parameters" | "tinybson")
    }

    fn of(entry: &scan::Logged) -> Option<Self> {
        let breakage = FATAL
            .iter()
            .find(|(module, part, _)| entry.module == *module && entry.text.contains(part))
            .map(|&(.., breakage)| breakage);
        (breakage.is_some() || matches!(entry.level, "WARN" | "ERROR" | "PANIC")).then(|| Self {
            is_error: entry.level != "WARN",
            module: entry.module.to_owned(),
            text: entry.text.to_owned(),
            breakage,
        })
    }
}

impl Display for Complaint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = if self.is_error { "ERROR" } else { "WARN" };
        write!(f, "{level} [{}] {}", self.module, self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn breakages(text: &str) -> Vec<Breakage> {
        BootLog::parse(text).unwrap().fatal().filter_map(|line| line.breakage).collect()
    }

    #[test]
    fn blank_factory_calibration_is_harmless_and_lost_parameters_are_not() {
        let blank = "ERROR [parameters] param import failed (-1) attempt 1\n\
                     ERROR [param] importing from '/fs/mtd_caldata' failed (-1)\n";
        assert_eq!(breakages(blank), []);
        let lost = format!("{blank}ERROR [init] param import failed\n");
        assert_eq!(breakages(&lost.repeat(2)), [Breakage::ParameterImport]);
    }

    #[test]
    fn a_stored_hard_fault_is_fatal_although_it_has_no_level() {
        assert_eq!(breakages("[hardfault_log] Fault Log is Armed\n"), []);
        let stored = "nsh> \x1b[K[hardfault_log] Fault Logged on 1970-01-01-00:31:07 - Valid\n";
        assert_eq!(breakages(stored), [Breakage::HardFault]);
    }
}

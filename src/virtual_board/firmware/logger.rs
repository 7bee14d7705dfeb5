//! When a log starts and ends, and where it goes (`src/modules/logger/logger.cpp`).

use std::time::Duration;

use super::params::Params;
use super::{System, ulog};
use crate::virtual_board::Defect;
use crate::virtual_board::card::{Errno, LOG_ROOT};

const CLOSING_TIME: Duration = Duration::from_secs(1);
/// For this long before it closes, `logger status` sees a log start and not end.
const HALF_CLOSED_TIME: Duration = Duration::from_millis(150);
/// The end of a log reaches the card this long after the status has stopped showing it.
const FLUSH_TIME: Duration = Duration::from_millis(300);
/// Between syncs, an open log looks like a closed one (`log_writer_file.cpp`).
const SYNC_INTERVAL: Duration = Duration::from_secs(1);
const WRITE_INTERVAL: Duration = Duration::from_millis(100);
/// The card lives in memory, so a log stops growing here.
const LARGEST_LOG_BYTES: usize = 64 << 20;

/// `SDLOG_MODE`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Mode {
    #[default]
    NotRunning,
    WhileArmed,
    BootUntilDisarm,
    Always,
    ByRcSwitch,
    ArmUntilShutdown,
}

#[derive(Default)]
pub struct Logger {
    mode: Mode,
    wanted: bool,
    /// Set by `logger on`, cleared by `logger off`.
    overridden: bool,
    /// This boot's folder, once it has one.
    folder: Option<String>,
    pub log: Option<Log>,
    /// The path and the last records of a log that has closed, and when they are written.
    tail: Option<(String, Vec<u8>, Duration)>,
}

pub struct Log {
    pub path: String,
    pub started_at: Duration,
    written_to: Duration,
    close_at: Option<Duration>,
}

impl Log {
    pub fn is_half_closed(&self, uptime: Duration) -> bool {
        self.close_at.is_some_and(|at| uptime + HALF_CLOSED_TIME >= at)
    }
}

impl Logger {
    pub fn start(params: &Params) -> Self {
        let mode = match params.int("SDLOG_MODE") {
            _ if params.int("SDLOG_BACKEND") == 0 => Mode::NotRunning,
            -1 => Mode::NotRunning,
            1 => Mode::BootUntilDisarm,
            2 => Mode::Always,
            3 => Mode::ByRcSwitch,
            4 => Mode::ArmUntilShutdown,
            _ => Mode::WhileArmed,
        };
        Self {
            mode,
            wanted: matches!(mode, Mode::BootUntilDisarm | Mode::Always),
            ..Self::default()
        }
    }

    pub fn is_running(&self) -> bool {
        self.mode != Mode::NotRunning
    }

    /// `logger on` and `logger off`.
    pub fn set_override(&mut self, on: bool, armed: bool) {
        if std::mem::replace(&mut self.overridden, on) != on {
            self.follow(on || armed);
        }
    }

    pub fn on_arming(&mut self, armed: bool) {
        self.follow(armed || self.overridden);
    }

    fn follow(&mut self, wanted: bool) {
        match self.mode {
            Mode::WhileArmed | Mode::BootUntilDisarm => self.wanted = wanted,
            Mode::ArmUntilShutdown => self.wanted |= wanted,
            Mode::NotRunning | Mode::Always | Mode::ByRcSwitch => {}
        }
    }
}

impl System {
    pub(super) fn run_logger(&mut self) {
        if let Some((path, records, _)) = self.logger.tail.take_if(|(.., at)| self.uptime >= *at) {
            self.write_log(&path, records, if self.has(Defect::LogTruncated) { 5 } else { 0 });
        }
        let Some(mut log) = self.logger.log.take() else {
            let to_card = self.params.int("SDLOG_BACKEND") != 2;
            if self.logger.wanted && to_card && !self.has(Defect::LoggerWontStart) {
                self.logger.log = self.open_log().ok();
            }
            return;
        };
        let close_at = log.close_at.unwrap_or(self.uptime + CLOSING_TIME);
        log.close_at = (!self.logger.wanted).then_some(close_at);
        let closes = !self.logger.wanted && self.uptime >= close_at;
        let syncs = closes || log.written_to + SYNC_INTERVAL <= self.uptime;
        let mut records = Vec::new();
        while syncs && log.written_to + WRITE_INTERVAL <= self.uptime {
            ulog::record(&mut records, self, log.written_to..log.written_to + WRITE_INTERVAL);
            log.written_to += WRITE_INTERVAL;
        }
        if closes {
            self.logger.tail = Some((log.path, records, self.uptime + FLUSH_TIME));
        } else {
            self.write_log(&log.path, records, 0);
            self.logger.log = Some(log);
        }
    }

    fn write_log(&mut self, path: &str, mut records: Vec<u8>, lost_bytes: usize) {
        if let Some(file) = self.card.edit(path).filter(|file| file.len() < LARGEST_LOG_BYTES) {
            file.append(&mut records);
            file.truncate(file.len().saturating_sub(lost_bytes));
        }
    }

    fn open_log(&mut self) -> Result<Log, Errno> {
        self.card.works()?;
        self.make_room();
        let is_free = |path: &String| self.card.node(path).is_err();
        let folder = self.logger.folder.clone().or_else(|| {
            (1..1000).map(|number| format!("{LOG_ROOT}/sess{number:03}")).find(is_free)
        });
        let folder = folder.ok_or(Errno::Exists)?;
        let mut names = (100..1000).map(|number| format!("{folder}/log{number}.ulg"));
        let path = names.find(is_free).ok_or(Errno::Exists)?;
        self.card.put(&path, ulog::header(self));
        self.logger.folder = Some(folder);
        self.perf_reset_at = Some(self.uptime);
        self.inform("logger", format!("[logger] {path}\t"));
        Ok(Log { path, started_at: self.uptime, written_to: self.uptime, close_at: None })
    }

    /// Releases do this as they boot, and main as it starts a log (`src/modules/logger/util.cpp`).
    pub(super) fn drop_excess_log_folders(&mut self) {
        let Ok(most @ 1..) = usize::try_from(self.params.int("SDLOG_DIRS_MAX")) else { return };
        let is_folder =
            |path: &&String| path.rsplit_once('/').is_some_and(|(parent, _)| parent == LOG_ROOT);
        let mut folders: Vec<_> = self.card.nodes.keys().filter(is_folder).cloned().collect();
        folders.truncate(folders.len().saturating_sub(most));
        self.card.nodes.retain(|path, _| !folders.iter().any(|old| path.starts_with(old)));
    }

    /// Deletes the logs of earlier boots from a full card (`src/modules/logger/util.cpp`).
    fn make_room(&mut self) {
        if self.is_main() {
            self.drop_excess_log_folders();
        }
        let rotates = self.is_main() && self.params.int("SDLOG_ROTATE") != 0;
        if rotates && self.has(Defect::CardNearlyFull) && self.logger.folder.is_none() {
            let below = format!("{LOG_ROOT}/");
            self.card.nodes.retain(|path, _| !path.starts_with(&below));
        }
    }
}

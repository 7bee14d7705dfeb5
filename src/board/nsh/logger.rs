//! `logger status` (`src/modules/logger/logger.cpp`).

use super::{Unreadable, scan};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LoggerStatus {
    /// Whether the module runs, with or without an open log.
    pub running: bool,
    /// The full log that is being written. The small mission log does not count.
    pub log_path: Option<String>,
    /// Of that log, since the previous `logger status`.
    pub dropouts: Option<u32>,
}

impl LoggerStatus {
    const IDLE: Self = Self { running: true, log_path: None, dropouts: None };

    /// Needs a line that tells the state, so that a lost line cannot pass for a closed log.
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let mut status = None;
        let mut in_full_log = false;
        for line in scan::lines(text) {
            // The tag is not looked at: on main, `not running` does not carry the module's name.
            let said = scan::logged(&line).map_or(line.as_str(), |entry| entry.text);
            match said {
                "not running" => status = Some(Self::default()),
                "Not logging" => status = Some(Self::IDLE),
                "Full File Logging Running:" => in_full_log = true,
                // These follow the full log's section, or stand in place of `Not logging`.
                "Mission File Logging Running:" | "Mavlink Logging Running (Full log)" => {
                    if !std::mem::take(&mut in_full_log) {
                        status.get_or_insert(Self::IDLE);
                    }
                }
                _ if !in_full_log => {}
                _ => {
                    if let Some(path) = said.strip_prefix("Log file: ") {
                        status = Some(Self { log_path: Some(path.to_owned()), ..Self::IDLE });
                    } else if let Some(status) = &mut status {
                        status.dropouts = scan::number_after(said, "dropouts:").or(status.dropouts);
                    }
                }
            }
        }
        status.ok_or(Unreadable { command: "logger status", missing: "line that tells its state" })
    }

    /// Every log that the text shows to be open, whatever its kind.
    pub fn paths(text: &str) -> Vec<String> {
        let path = |line: String| Some(line.split_once("Log file: ")?.1.to_owned());
        scan::lines(text).filter_map(path).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(lines: &[&str]) -> Result<LoggerStatus, Unreadable> {
        let lines: Vec<_> = lines.iter().map(|line| format!("INFO  [logger] {line}")).collect();
        LoggerStatus::parse(&lines.join("\n"))
    }

    #[test]
    fn the_mission_log_is_not_the_full_log() {
        let lines = [
            "Full File Logging Running:",
            "Log file: /fs/microsd/log/sess001/log100.ulg",
            "Since last status: dropouts: 2 (max len: 0.1 s), max used buffer: 9 / 99 B",
            "Mission File Logging Running:",
            "Log file: /fs/microsd/mission_log/sess001/log100.ulg",
            "Since last status: dropouts: 0 (max len: 0.0 s), max used buffer: 9 / 99 B",
        ];
        let status = parse(&lines).unwrap();
        assert_eq!(status.log_path.as_deref(), Some("/fs/microsd/log/sess001/log100.ulg"));
        assert_eq!(status.dropouts, Some(2));
        assert_eq!(parse(&lines[3..]), Ok(LoggerStatus::IDLE));
    }

    #[test]
    fn the_mission_log_is_open_all_the_same() {
        let text = "INFO  [logger] Log file: /a/log/1.ulg\nINFO  [logger] Log file: /a/b/2.ulg\n";
        assert_eq!(LoggerStatus::paths(text), ["/a/log/1.ulg", "/a/b/2.ulg"]);
    }

    #[test]
    fn a_lost_path_does_not_read_as_a_closed_log() {
        assert!(parse(&["Running in mode: all", "Full File Logging Running:"]).is_err());
    }

    #[test]
    fn a_stopped_logger_is_read_under_any_tag() {
        assert!(!LoggerStatus::parse("INFO  [module] not running\n").unwrap().running);
    }
}

//! Follows a calibration to its end. `commander calibrate` only starts one, and exits with 0 even
//! if commander refuses (`src/modules/commander/Commander.cpp`).

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{HEARTBEAT_DATA, STATUSTEXT_DATA};

use super::Bench;
use crate::link::{Heartbeat, Inbox, Link};
use crate::model::{BenchError, Deadline, Progress};
use crate::text;

/// `src/modules/commander/calibration_messages.h`, and `mag_calibration.cpp` for the quick one.
const SUCCESSES: [&str; 2] = ["[cal] calibration done", "Mag quick calibration finished"];
const FAILURES: [&str; 2] = ["[cal] calibration failed", "[cal] calibration cancelled"];
const TAG: &str = "[cal] ";
/// Commander repeats these for as long as a sensor is not calibrated.
const UNRELATED: &str = "Preflight Fail";
/// The first heartbeat may be older than the command, and a status text may lag behind the next.
const IDLE_BEATS: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calibration {
    AtRest,
    /// Someone has to turn the board, or blow into the pitot tube.
    ByHand,
    /// `accel quick` reports no success, and only some failures (`accelerometer_calibration.cpp`).
    Unreported,
}

impl Calibration {
    /// The one that a command starts, if any.
    pub fn of(words: &[&str]) -> Option<Self> {
        match words {
            ["commander", "calibrate", "accel", "quick", ..] => Some(Self::Unreported),
            ["commander", "calibrate", "mag", "quick", ..] => Some(Self::AtRest),
            ["commander", "calibrate", "accel" | "mag" | "airspeed", ..] => Some(Self::ByHand),
            ["commander", "calibrate", ..] => Some(Self::AtRest),
            _ => None,
        }
    }

    /// Call this before the command is typed.
    pub fn listen(link: &Link) -> Inbox {
        link.subscribe(&[HEARTBEAT_DATA::ID, STATUSTEXT_DATA::ID])
    }

    /// Shows PX4's words and passes each to `hear`, without its tag. Gives what the board said at
    /// the end. One that outlasts `limit` is cancelled.
    pub async fn follow(
        self,
        bench: &Bench,
        mut inbox: Inbox,
        limit: Duration,
        mut hear: impl FnMut(&str),
    ) -> Result<String, BenchError> {
        let mut state = CalibrationState::default();
        let mut progress = Progress::default();
        let deadline = Deadline::after(limit);
        while !state.is_over() {
            let Some(received) = deadline.wait(inbox.next()).await else {
                let stall = deadline.stall("the calibration").reached(state.last_words());
                if let Err(error) = bench.board.end_calibration().await {
                    bench.warn(format_args!("{error}; restart the board"));
                }
                return Err(if self == Self::ByHand {
                    BenchError::host(stall)
                } else {
                    stall.into()
                });
            };
            state.has_gaps |= received.after_loss;
            if received.frame.id == HEARTBEAT_DATA::ID {
                state.beat(Heartbeat::read(&received.frame).is_calibrating());
            } else {
                let [_severity, piece @ ..] = received.frame.payload::<51>();
                let said = text::one_line(&text::until_nul(&piece));
                // PX4 says the most important things twice.
                let is_new = state.last_said.as_ref() != Some(&said);
                if let Some(words) = said.strip_prefix(TAG).filter(|_| is_new) {
                    if let Some(fraction) = fraction_done(words) {
                        progress.fraction = Some(fraction);
                    } else {
                        words.clone_into(&mut progress.label);
                    }
                    bench.show_progress(progress.clone());
                    bench.note(&said);
                    hear(words);
                }
                state.receive(said);
            }
        }
        if self == Self::Unreported && state.result.is_none() {
            bench.untested("whether `accel quick` succeeded", "PX4 does not say");
        }
        state.verdict(self)
    }
}

#[derive(Debug, Default)]
struct CalibrationState {
    /// The first word of success or failure.
    result: Option<Result<String, String>>,
    last_said: Option<String>,
    /// PX4 gives the cause of a failure just before it, and without the tag.
    complaint: Option<String>,
    /// In a row.
    idle_beats: u32,
    has_gaps: bool,
}

impl CalibrationState {
    fn receive(&mut self, said: String) {
        let is_among = |starts: [&str; 2]| starts.iter().any(|start| said.starts_with(start));
        let result = if is_among(SUCCESSES) {
            Some(Ok(said.clone()))
        } else {
            is_among(FAILURES).then(|| Err(said.clone()))
        };
        if self.result.is_none() && result.is_some() {
            (self.result, self.idle_beats) = (result, 0);
        }
        if !said.starts_with(UNRELATED) && self.result.is_none() && !said.starts_with(TAG) {
            self.complaint = Some(said.clone());
        }
        if !said.starts_with(UNRELATED) {
            self.last_said = Some(said);
        }
    }

    fn beat(&mut self, is_calibrating: bool) {
        self.idle_beats = if is_calibrating { 0 } else { self.idle_beats + 1 };
    }

    /// Commander refuses the next calibration until a moment after it has given its result.
    fn is_over(&self) -> bool {
        self.idle_beats >= if self.result.is_some() { 1 } else { IDLE_BEATS }
    }

    fn last_words(&self) -> String {
        match &self.last_said {
            Some(said) => format!("the board last said: {said}"),
            None => "the board said nothing".to_owned(),
        }
    }

    fn verdict(self, calibration: Calibration) -> Result<String, BenchError> {
        match self.result {
            Some(Ok(done)) => Ok(done),
            Some(Err(failed)) => Err(BenchError::Board(match self.complaint {
                Some(complaint) => format!("{failed}, after: {complaint}"),
                None => failed,
            })),
            None if calibration == Calibration::Unreported => Ok("it has ended".to_owned()),
            None if self.has_gaps => {
                Err(BenchError::host("the link lost the calibration's result"))
            }
            None => Err(BenchError::board(format_args!(
                "the calibration was refused, or ended without a result; {}",
                self.last_words()
            ))),
        }
    }
}

fn fraction_done(words: &str) -> Option<f64> {
    let percent: u8 = words.split_once("progress <")?.1.strip_suffix('>')?.parse().ok()?;
    Some(f64::from(percent.min(100)) / 100.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `+` is a heartbeat that says calibrating and `-` one that does not. The rest are texts.
    fn verdict(command: &str, heard: &[&str]) -> Option<Result<String, BenchError>> {
        let mut state = CalibrationState::default();
        for item in heard {
            assert!(!state.is_over(), "over before `{item}` in {heard:?}");
            match *item {
                "+" | "-" => state.beat(*item == "+"),
                said => state.receive(said.to_owned()),
            }
        }
        let calibration = Calibration::of(&command.split(' ').collect::<Vec<_>>()).unwrap();
        state.is_over().then(|| state.verdict(calibration))
    }

    #[test]
    fn only_a_calibration_that_says_so_and_has_ended_passes() {
        let gyro = |heard| verdict("commander calibrate gyro", heard);
        let done = "[cal] calibration done: gyro";
        let failed = "[cal] calibration failed: gyro";
        let passing = ["-", "+", done, "+", "-"];
        assert_eq!(gyro(&passing), Some(Ok(done.to_owned())));
        assert_eq!(gyro(&passing[..4]), None);
        let failing = ["+", failed, "-"];
        assert_eq!(gyro(&failing), Some(Err(BenchError::board(failed))));
        assert!(matches!(gyro(&["-", "-", "-"]), Some(Err(BenchError::Board(_)))));
    }

    #[test]
    fn progress_is_read_alone_and_behind_a_sides_name() {
        assert_eq!(fraction_done("progress <50>"), Some(0.5));
        assert_eq!(fraction_done("left side calibration: progress <25>"), Some(0.25));
        assert_eq!(fraction_done("left side done"), None);
    }

    #[test]
    fn the_quick_calibrations_end_in_their_own_ways() {
        let heard = ["GPS required for mag quick cal", "-", "-", "-"];
        let error = verdict("commander calibrate mag quick", &heard).unwrap().unwrap_err();
        assert!(error.to_string().ends_with(heard[0]));
        assert!(verdict("commander calibrate accel quick", &heard[1..]).unwrap().is_ok());
    }
}

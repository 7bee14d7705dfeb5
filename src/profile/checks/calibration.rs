//! Follows a calibration to its end. `commander calibrate` only starts one, and exits with 0 even
//! if commander refuses (`src/modules/commander/Commander.cpp`).

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{HEARTBEAT_DATA, MavState, STATUSTEXT_DATA};

use crate::harness::Bench;
use crate::link::{Inbox, Link};
use crate::model::{BenchError, Deadline};
use crate::protocol::command;
use crate::text;

/// `src/modules/commander/calibration_messages.h`, and `mag_calibration.cpp` for the quick one.
const SUCCESSES: [&str; 2] = ["[cal] calibration done", "Mag quick calibration finished"];
const FAILURES: [&str; 2] = ["[cal] calibration failed", "[cal] calibration cancelled"];
const PROGRESS: &str = "[cal] progress";
/// Commander repeats these for as long as a sensor is not calibrated.
const UNRELATED: &str = "Preflight Fail";
/// The first heartbeat may be older than the command, and a status text may lag behind the next.
const IDLE_BEATS: u32 = 3;
const CANCEL_LIMIT: Duration = Duration::from_secs(15);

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

    /// Gives what the board said at its end. One that outlasts `limit` is cancelled.
    pub async fn follow(
        self,
        bench: &Bench,
        mut inbox: Inbox,
        limit: Duration,
    ) -> Result<String, BenchError> {
        let mut state = CalibrationState::default();
        let deadline = Deadline::after(limit);
        while !state.is_over() {
            let Some(received) = deadline.wait(inbox.next()).await else {
                let stall = deadline.stall("the calibration").reached(state.last_words());
                cancel(bench, &mut inbox).await;
                return Err(if self == Self::ByHand {
                    BenchError::host(stall)
                } else {
                    stall.into()
                });
            };
            state.has_gaps |= received.after_loss;
            if let Some(heartbeat) = received.frame.decode::<HEARTBEAT_DATA>() {
                state.beat(is_calibrating(&heartbeat));
            } else if received.frame.id == STATUSTEXT_DATA::ID {
                let [_severity, piece @ ..] = received.frame.payload::<51>();
                let said = text::one_line(&text::until_nul(&piece));
                if said.starts_with("[cal]") && !said.starts_with(PROGRESS) {
                    bench.note(&said);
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
            Some(result) => result.map_err(BenchError::Board),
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

fn is_calibrating(heartbeat: &HEARTBEAT_DATA) -> bool {
    heartbeat.system_status == MavState::MAV_STATE_CALIBRATING
}

/// A calibration looks for the request only between its steps (`calibration_routines.cpp`).
async fn cancel(bench: &Bench, inbox: &mut Inbox) {
    let deadline = Deadline::after(CANCEL_LIMIT);
    loop {
        command::cancel_calibration(bench.link());
        match deadline.wait(inbox.message()).await {
            Some(heartbeat) if is_calibrating(&heartbeat) => {}
            Some(_) => return,
            None => return bench.warn("the board may still be calibrating; restart it"),
        }
    }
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
    fn the_quick_calibrations_end_in_their_own_ways() {
        let heard = ["GPS required for mag quick cal", "-", "-", "-"];
        let error = verdict("commander calibrate mag quick", &heard).unwrap().unwrap_err();
        assert!(error.to_string().ends_with(heard[0]));
        assert!(verdict("commander calibrate accel quick", &heard[1..]).unwrap().is_ok());
    }
}

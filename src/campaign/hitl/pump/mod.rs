//! Streams the plant to a board in HITL, and its outputs back.

mod metronome;

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{
    ATTITUDE_DATA, COMMAND_ACK_DATA, EXTENDED_SYS_STATE_DATA, HEARTBEAT_DATA,
    HIL_ACTUATOR_CONTROLS_DATA, LOCAL_POSITION_NED_DATA, MISSION_ACK_DATA, MISSION_CURRENT_DATA,
    MISSION_ITEM_INT_DATA, MISSION_REQUEST_INT_DATA, PARAM_VALUE_DATA,
    POSITION_TARGET_GLOBAL_INT_DATA, STATUSTEXT_DATA, SYS_STATUS_DATA,
};
use tokio::sync::watch;
use tokio::time::timeout;

use self::metronome::Metronome;
use crate::campaign::flight::{CaseRun, Request, wire};
use crate::campaign::runner::feed::FlightFeed;
use crate::link::{CommandId, Inbox, Link, SafeCommand};
use crate::model::BenchError;
use crate::plant::STEPS_PER_SECOND;

const STEP: Duration = Duration::from_millis(1000 / STEPS_PER_SECOND);
/// The heartbeat tells the mode, and PX4 refuses to stream it faster than once a second
/// (`set_message_interval` in `mavlink_receiver.cpp`).
const MODE_PERIOD: u64 = STEPS_PER_SECOND / 5;
const ANSWER_PATIENCE: Duration = Duration::from_millis(250);
/// A board flies on by its own clock, so a longer gap in its sensors is a fault of our making.
const LONGEST_GAP: Duration = Duration::from_millis(250);

pub struct Pump<'a> {
    pub case_run: &'a mut CaseRun,
    feed: &'a mut FlightFeed,
    link: &'a Link,
    inbox: Inbox,
    steps: Metronome,
    /// Whether the case wants the board armed. Only the holder of the consent can act on it.
    wants_armed: watch::Sender<bool>,
}

impl<'a> Pump<'a> {
    pub fn new(
        case_run: &'a mut CaseRun,
        feed: &'a mut FlightFeed,
        link: &'a Link,
    ) -> (Self, watch::Receiver<bool>) {
        let inbox = link.subscribe(&[
            ATTITUDE_DATA::ID,
            COMMAND_ACK_DATA::ID,
            EXTENDED_SYS_STATE_DATA::ID,
            HEARTBEAT_DATA::ID,
            HIL_ACTUATOR_CONTROLS_DATA::ID,
            LOCAL_POSITION_NED_DATA::ID,
            MISSION_ACK_DATA::ID,
            MISSION_CURRENT_DATA::ID,
            MISSION_REQUEST_INT_DATA::ID,
            PARAM_VALUE_DATA::ID,
            POSITION_TARGET_GLOBAL_INT_DATA::ID,
            STATUSTEXT_DATA::ID,
            SYS_STATUS_DATA::ID,
        ]);
        let (wants_armed, arm_requests) = watch::channel(false);
        (
            Self { case_run, feed, link, inbox, steps: Metronome::new(STEP), wants_armed },
            arm_requests,
        )
    }

    pub async fn step(&mut self) {
        self.pace().await;
        while let Some(received) = self.inbox.waiting() {
            self.case_run.receive(&received.frame);
        }
        self.case_run.go();
        let link = self.link;
        let target = self.link.target();
        for request in self.case_run.advance() {
            match request {
                Request::Gps(gps) => link.send(&gps),
                Request::Sensors(sensors) => link.send(&sensors),
                Request::Setpoint(setpoint) => link.send(&setpoint.message(target)),
                Request::Command(command) => link.send_command(&command.command()),
                Request::ReadParameter(name) => link.send(&wire::read_parameter(&name, target)),
                Request::SetParameter(name, value) => {
                    link.send(&wire::set_parameter(&name, value, target));
                }
                Request::MissionCount(kind, count) => {
                    link.send(&wire::mission_count(kind, count, target));
                }
                Request::MissionItem(kind, seq, item) => {
                    link.send_encoded::<MISSION_ITEM_INT_DATA>(item.encode(kind, seq, target));
                }
                Request::Arm => drop(self.wants_armed.send_replace(true)),
                Request::Disarm => drop(self.wants_armed.send_replace(false)),
                // A board would take the truth for its estimate, and makes up a battery of its own
                // with every sample (`mavlink_receiver.cpp`). The link has its own heartbeat, and a
                // case with sticks is not admitted.
                Request::Truth(_) | Request::Battery(_) | Request::Heartbeat | Request::Sticks => {}
            }
        }
        if self.case_run.plant().steps().is_multiple_of(MODE_PERIOD) {
            let heartbeat = [HEARTBEAT_DATA::ID as f32, 0.0, 0.0];
            link.send_command(&SafeCommand::new(CommandId::RequestMessage, heartbeat, 0));
        }
        self.feed.follow(self.case_run.recording());
    }

    /// Real time, unless the board is in lockstep and armed: on the ground its boot and the proof
    /// of simulation take wall time, which must not use up simulated deadlines.
    async fn pace(&mut self) {
        let lockstep = self.case_run.is_in_lockstep();
        let armed = self.case_run.is_armed();
        if lockstep && armed {
            let answer = async {
                while !self.case_run.is_answered() {
                    self.case_run.receive(&self.inbox.next().await.frame);
                }
            };
            timeout(ANSWER_PATIENCE, answer).await.ok();
            return self.steps.reset();
        }
        let gap = self.steps.tick().await.elapsed();
        if gap > LONGEST_GAP {
            self.steps.reset();
            if armed {
                let cause = format!("this host stood still for {:.1}s", gap.as_secs_f64());
                self.case_run.abort(BenchError::cannot("simulate in real time", cause));
            }
        }
    }
}

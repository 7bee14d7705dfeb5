//! Streams the plant to a board in HITL, and its outputs back.

mod metronome;

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{
    COMMAND_ACK_DATA, HEARTBEAT_DATA, HIL_ACTUATOR_CONTROLS_DATA, LOCAL_POSITION_NED_DATA,
    STATUSTEXT_DATA, SYS_STATUS_DATA,
};
use tokio::sync::watch;
use tokio::time::timeout;

use self::metronome::Metronome;
use crate::campaign::flight::{CaseRun, Request};
use crate::campaign::runner::feed::FlightFeed;
use crate::link::{Inbox, Link};
use crate::model::BenchError;
use crate::plant::STEPS_PER_SECOND;

const STEP: Duration = Duration::from_millis(1000 / STEPS_PER_SECOND);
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
            COMMAND_ACK_DATA::ID,
            HEARTBEAT_DATA::ID,
            HIL_ACTUATOR_CONTROLS_DATA::ID,
            LOCAL_POSITION_NED_DATA::ID,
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
                Request::Arm => drop(self.wants_armed.send_replace(true)),
                Request::Disarm => drop(self.wants_armed.send_replace(false)),
                // A board would take the truth for its estimate, and makes up a battery of its own
                // with every sample (`mavlink_receiver.cpp`).
                Request::Truth(_) | Request::Battery(_) => {}
            }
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

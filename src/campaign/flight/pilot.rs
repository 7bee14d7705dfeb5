//! Turns steps into orders and setpoints, and holds each to its deadline.
//!
//! As in RflySim, a step that gives an order is done at once. The order is followed up in the
//! background, so that a fault falls at the same time in every run however slow the answers are.

use std::collections::VecDeque;
use std::fmt::Display;
use std::time::Duration;

use glam::DVec3;
use mavlink::dialects::common::{COMMAND_ACK_DATA, MavResult};

use super::Request;
use super::command::{PilotCommand, Setpoint};
use super::goal::{Goal, LANDED_HEIGHT, Situation};
use crate::campaign::script::Step;
use crate::model::Stall;
use crate::plant::{STEP_SECONDS, STEPS_PER_SECOND};

const SETPOINT_PERIOD: u64 = STEPS_PER_SECOND / 25;
const REPEAT_PERIOD: u64 = STEPS_PER_SECOND / 2;
const ORDER_LIMIT: u64 = 15 * STEPS_PER_SECOND;
const STAND_STILL: Setpoint = Setpoint::Velocity(DVec3::ZERO);

#[derive(Clone, Copy, Debug)]
enum Action {
    Give(PilotCommand),
    /// Streams this setpoint, and enters Offboard to follow it.
    Follow(Setpoint),
    Await(Goal),
}

#[derive(Debug)]
struct Pending {
    command: PilotCommand,
    /// The step of the sequence that gave it.
    origin: String,
    waited: u64,
    refusal: Option<MavResult>,
}

#[derive(Debug)]
pub struct Pilot {
    /// The step in hand, in words.
    doing: String,
    actions: VecDeque<Action>,
    /// When the wait at the front began, and its limit.
    waiting: Option<(u64, u64)>,
    orders: VecDeque<Pending>,
    setpoint: Setpoint,
    offboard: bool,
    /// A step has landed or disarmed the vehicle since one armed it.
    is_put_down: bool,
    has_wings: bool,
    pub last_position: Option<DVec3>,
    pub last_velocity: Option<DVec3>,
}

impl Pilot {
    /// Starts by waiting for the vehicle to be ready.
    pub fn new(has_wings: bool) -> Self {
        let mut actions = VecDeque::from([Action::Await(Goal::ReadyToArm)]);
        // A fixed-wing that boots in Hold starts its height reference at sea level, before it knows
        // its altitude, and then flies into the ground. A pause of over a second resets the
        // reference (`lib/tecs/TECS.cpp`).
        if has_wings {
            actions.extend([
                Action::Give(PilotCommand::Manual),
                Action::Await(Goal::Accepted),
                Action::Await(Goal::Time(2 * STEPS_PER_SECOND)),
            ]);
        }
        Self {
            doing: "before step 1".to_owned(),
            actions,
            waiting: None,
            orders: VecDeque::new(),
            setpoint: STAND_STILL,
            offboard: false,
            is_put_down: false,
            has_wings,
            last_position: None,
            last_velocity: None,
        }
    }

    pub fn begin(&mut self, name: impl Display, step: &Step, now: Situation<'_>) {
        use Action::{Await, Follow, Give};

        self.doing = name.to_string();
        // PX4 accepts Offboard while disarmed, and the step would pass without a flight.
        if step.moves() && self.is_put_down {
            self.begin(self.doing.clone(), &Step::Arm, now);
        }
        let actions = match *step {
            Step::Inject(_) => vec![],
            Step::Wait { seconds } => {
                vec![Await(Goal::Time((seconds / STEP_SECONDS).round() as u64))]
            }
            Step::Arrive(Some(point)) => vec![Await(Goal::Over(point))],
            Step::Arrive(None) => vec![Await(Goal::At(self.last_position.unwrap_or_default()))],
            Step::Arm if now.telemetry.controls.armed => vec![],
            // PX4 will not arm in the mode that a landing leaves it in.
            Step::Arm => {
                let goals = [Goal::Accepted, Goal::ReadyToArm, Goal::Armed, Goal::InPhase];
                [Give(PilotCommand::Hold)].into_iter().chain(goals.map(Await)).collect()
            }
            Step::Disarm => vec![Await(Goal::Disarmed)],
            Step::Position(point) => vec![self.fly_to(point)],
            Step::Velocity(velocity) => vec![Follow(Setpoint::Velocity(velocity))],
            Step::TakeOff(point) => vec![Give(PilotCommand::TakeOff(point))],
            Step::Land(None) => vec![Give(PilotCommand::Land), Await(Goal::Landed)],
            // PX4 lands where it is, whatever the command says (`navigator/land.cpp`).
            Step::Land(Some(point)) => {
                let down = if -point.z > LANDED_HEIGHT { point.z } else { now.truth.position.z };
                let approach = self.fly_to(point.with_z(down));
                vec![
                    approach,
                    Await(Goal::Over(point)),
                    Give(PilotCommand::Land),
                    Await(Goal::Landed),
                ]
            }
        };
        self.actions.extend(actions);
        match step {
            Step::Arm => self.is_put_down = false,
            Step::Disarm | Step::Land(_) => self.is_put_down = true,
            _ => {}
        }
        match *step {
            Step::Position(point) | Step::TakeOff(point) => self.last_position = Some(point),
            Step::Land(Some(point)) => self.last_position = Some(point.with_z(0.0)),
            Step::Velocity(velocity) => self.last_velocity = Some(velocity),
            _ => {}
        }
    }

    /// Whether an order still awaits its answer.
    pub fn has_orders(&self) -> bool {
        !self.orders.is_empty()
    }

    /// Takes the step in hand as far as it will go, and says whether it is done.
    pub fn work(&mut self, now: Situation<'_>, out: &mut Vec<Request>) -> Result<bool, Stall> {
        while let Some(&action) = self.actions.front() {
            match action {
                Action::Give(command) => self.give(command),
                Action::Follow(setpoint) => {
                    self.setpoint = setpoint;
                    out.push(Request::Setpoint(setpoint));
                    // Asking again would override a failsafe, which is a result to be seen.
                    if !self.offboard {
                        self.give(PilotCommand::Offboard);
                    }
                }
                Action::Await(goal) if self.reached(goal, now, out)? => self.waiting = None,
                Action::Await(_) => return Ok(false),
            }
            self.actions.pop_front();
        }
        Ok(true)
    }

    /// Keeps the setpoints flowing, which Offboard needs beforehand too, and repeats an order.
    pub fn keep_up(&mut self, step: u64, out: &mut Vec<Request>) -> Result<(), Stall> {
        if step.is_multiple_of(SETPOINT_PERIOD) {
            out.push(Request::Setpoint(self.setpoint));
        }
        let Some(pending) = self.orders.front_mut() else { return Ok(()) };
        if pending.waited >= ORDER_LIMIT {
            let answer = pending.refusal.map_or("no answer".to_owned(), |no| format!("{no:?}"));
            let stall = stall(&pending.origin, pending.command, pending.waited).reached(answer);
            self.orders.clear();
            return Err(stall);
        }
        if pending.waited.is_multiple_of(REPEAT_PERIOD) {
            out.push(Request::Command(pending.command));
        }
        pending.waited += 1;
        Ok(())
    }

    pub fn acknowledge(&mut self, ack: &COMMAND_ACK_DATA) {
        match self.orders.front_mut() {
            Some(pending) if ack.command != pending.command.id().into() || pending.waited == 0 => {}
            Some(_) if ack.result == MavResult::MAV_RESULT_ACCEPTED => {
                self.orders.pop_front();
            }
            Some(pending) => pending.refusal = Some(ack.result),
            None => {}
        }
    }

    /// After a take-off, a fixed-wing in Offboard follows a line from a stale waypoint and misses
    /// the point (`_position_setpoint_previous_valid` in `FixedWingModeManager.cpp`).
    fn fly_to(&self, point: DVec3) -> Action {
        if self.has_wings {
            Action::Give(PilotCommand::Circle(point))
        } else {
            Action::Follow(Setpoint::Position(point))
        }
    }

    fn give(&mut self, command: PilotCommand) {
        self.offboard = command == PilotCommand::Offboard;
        self.orders.push_back(Pending {
            command,
            origin: self.doing.clone(),
            waited: 0,
            refusal: None,
        });
    }

    fn reached(
        &mut self,
        goal: Goal,
        now: Situation<'_>,
        out: &mut Vec<Request>,
    ) -> Result<bool, Stall> {
        let (since, limit) = *self.waiting.get_or_insert_with(|| (now.step, goal.limit(now)));
        let waited = now.step - since;
        if goal.is_met(now, waited, self.has_orders()) {
            return Ok(true);
        }
        if waited >= limit {
            let stall = stall(&self.doing, goal, waited);
            return Err(goal.progress(now).into_iter().fold(stall, Stall::reached));
        }
        if waited.is_multiple_of(REPEAT_PERIOD) {
            match goal {
                Goal::Armed => out.push(Request::Arm),
                Goal::Disarmed => out.push(Request::Disarm),
                _ => {}
            }
        }
        Ok(false)
    }
}

fn stall(place: &str, what: impl Display, steps: u64) -> Stall {
    let waited = Duration::from_millis(steps * 1000 / STEPS_PER_SECOND);
    Stall::new(format_args!("{place}: {what}"), waited).on("the simulated clock")
}

//! Turns steps into orders and setpoints, and holds each to its deadline.
//!
//! As in RflySim, a step that only gives an order is done at once. The order is followed up in the
//! background, so that a fault falls at the same time in every run however slow the answers are.

use std::collections::VecDeque;
use std::fmt::Display;

use glam::DVec3;

use super::command::{PilotCommand, Setpoint};
use super::goal::{Goal, LANDED_HEIGHT, Situation, stall};
use super::orders::{Order, Orders, REPEAT_PERIOD};
use super::{FlightMode, Request};
use crate::campaign::safety::Intent;
use crate::campaign::script::{Pace, Step};
use crate::model::Stall;
use crate::plant::{Lift, STEP_SECONDS, STEPS_PER_SECOND, VehicleKind};

/// For PX4's navigator to check a new mission, or to start the return that ends one.
const NAVIGATOR: Goal = Goal::Time(STEPS_PER_SECOND);

#[derive(Clone, Debug)]
enum Action {
    Give(PilotCommand),
    Ask(Order),
    /// Streams this setpoint, and enters Offboard to follow it.
    Follow(Setpoint),
    Await(Goal),
}

#[derive(Debug)]
pub struct Pilot {
    /// The step in hand, in words.
    doing: String,
    actions: VecDeque<Action>,
    /// When the wait at the front began, and its limit.
    waiting: Option<(u64, u64)>,
    pub orders: Orders,
    pub setpoint: Setpoint,
    offboard: bool,
    /// A step has landed or disarmed the vehicle since one armed it.
    is_put_down: bool,
    pub intent: Intent,
    /// Where a step said that the landing should end.
    pub landing_point: Option<DVec3>,
    pub last_position: Option<DVec3>,
    pub last_velocity: Option<DVec3>,
}

impl Pilot {
    /// Starts by waiting for the vehicle to be ready.
    pub fn new(kind: VehicleKind) -> Self {
        let mut actions = VecDeque::from([Action::Await(Goal::ReadyToArm)]);
        // A fixed-wing that boots in Hold starts its height reference at sea level, before it knows
        // its altitude, and then flies into the ground. A pause of over a second resets the
        // reference (`lib/tecs/TECS.cpp`).
        if kind == VehicleKind::FixedWing {
            actions.extend([
                Action::Give(PilotCommand::Mode(FlightMode::Manual)),
                Action::Await(Goal::Obeyed),
                Action::Await(Goal::Time(2 * STEPS_PER_SECOND)),
            ]);
        }
        Self {
            doing: "before step 1".to_owned(),
            actions,
            waiting: None,
            orders: Orders::default(),
            setpoint: Setpoint::Velocity(DVec3::ZERO),
            offboard: false,
            is_put_down: false,
            intent: Intent::Autopilots,
            landing_point: None,
            last_position: None,
            last_velocity: None,
        }
    }

    /// Has these parameters read once the step in hand is done.
    pub fn read_back(&mut self, names: Vec<String>) {
        self.actions.extend([Action::Ask(Order::Read(names)), Action::Await(Goal::Obeyed)]);
    }

    pub fn begin(&mut self, name: impl Display, step: &Step, now: Situation<'_>) {
        self.doing = name.to_string();
        // PX4 accepts Offboard while disarmed, and the step would pass without a flight.
        if step.moves() && self.is_put_down || matches!(step, Step::Climb(_)) {
            self.begin(self.doing.clone(), &Step::Arm, now);
        }
        let actions = self.actions_for(step, now);
        self.actions.extend(actions);
        match step {
            Step::Arm => self.is_put_down = false,
            Step::Disarm | Step::Land(_) | Step::LandAndStop | Step::Return => {
                self.is_put_down = true;
            }
            _ => {}
        }
        if step.moves() {
            self.landing_point = None;
        }
        match *step {
            Step::Position(point)
            | Step::TakeOff(point)
            | Step::Climb(point)
            | Step::Goto(point, _) => self.last_position = Some(point),
            Step::Land(Some(point)) => {
                self.landing_point = Some(point.with_z(0.0));
                self.last_position = self.landing_point;
            }
            Step::Velocity(velocity) => self.last_velocity = Some(velocity),
            _ => {}
        }
    }

    fn actions_for(&self, step: &Step, now: Situation<'_>) -> Vec<Action> {
        use Action::{Ask, Await, Follow, Give};
        use Goal::{Landed, NearlyLanded, Obeyed, Rested, Settled};

        let enter = |mode| Give(PilotCommand::Mode(mode));
        let then = |first, goals: &[Goal]| {
            [first].into_iter().chain(goals.iter().copied().map(Await)).collect::<Vec<_>>()
        };
        match *step {
            Step::Inject(_) | Step::Fault(_) | Step::Link(..) => vec![],
            Step::Wait { seconds } => {
                vec![Await(Goal::Time((seconds / STEP_SECONDS).round() as u64))]
            }
            Step::Arrive(Some(point)) => vec![Await(Goal::Over(point))],
            Step::Arrive(None) => vec![Await(Goal::At(self.last_position.unwrap_or_default()))],
            Step::Arm if now.telemetry.controls.armed => vec![],
            // PX4 will not arm in the mode that a landing leaves it in.
            Step::Arm => then(
                enter(FlightMode::Hold),
                &[Obeyed, Goal::ReadyToArm, Goal::Armed, Goal::InPhase],
            ),
            Step::Disarm => vec![Await(Goal::Disarmed)],
            Step::Position(point) => vec![fly_to(point, now)],
            Step::Velocity(velocity) => vec![Follow(Setpoint::Velocity(velocity))],
            Step::TakeOff(point) => vec![take_off(point, now)],
            Step::Climb(point) => {
                then(take_off(point, now), &[Obeyed, Goal::Climbed(-point.z), Settled])
            }
            Step::Goto(point, Pace::GoOn) => vec![Give(PilotCommand::Reposition(point))],
            Step::Goto(point, Pace::Wait) => {
                then(Give(PilotCommand::Reposition(point)), &[Obeyed, Goal::At(point), Settled])
            }
            Step::Land(None) => then(Give(PilotCommand::Land), &[NearlyLanded]),
            // PX4 lands where it is, whatever the command says (`navigator/land.cpp`).
            Step::Land(Some(point)) => {
                let down = if -point.z > LANDED_HEIGHT { point.z } else { now.truth.position.z };
                let approach = then(
                    fly_to(point.with_z(down), now),
                    &[Goal::Over(point), Goal::SettledOver(point)],
                );
                [approach, then(Give(PilotCommand::Land), &[NearlyLanded])].concat()
            }
            Step::LandAndStop => then(Give(PilotCommand::Land), &[Obeyed, Landed, Rested]),
            Step::Return if now.is_down() => vec![],
            Step::Return => then(enter(FlightMode::Return), &[Obeyed, Landed, Rested]),
            Step::Mode(mode) => then(enter(mode), &[Obeyed]),
            Step::Transition(to) => {
                then(Give(PilotCommand::Transition(to)), &[Obeyed, Goal::Transitioned(to), Settled])
            }
            Step::Parameter(ref name, value) => {
                then(Ask(Order::Set(name.clone(), value)), &[Obeyed])
            }
            Step::AwaitMode { mode, seconds } => vec![Await(Goal::Mode { mode, seconds })],
            Step::AwaitHeight { side, metres, seconds } => {
                vec![Await(Goal::Height { side, metres, seconds })]
            }
            Step::Fence(ref plan) | Step::Mission(ref plan, _) => {
                let uploads = plan.lists().map(|(kind, items)| Order::Upload(kind, items.to_vec()));
                let mut actions: Vec<_> = uploads.flat_map(|it| then(Ask(it), &[Obeyed])).collect();
                if let Step::Mission(_, pace) = *step {
                    actions.push(Await(NAVIGATOR));
                    actions.extend(then(enter(FlightMode::Mission), &[Obeyed]));
                    let over = Goal::MissionOver { seconds: plan.longest_seconds() };
                    if pace == Pace::Wait {
                        actions.extend([over, NAVIGATOR, Goal::MissionLanded].map(Await));
                    }
                }
                actions
            }
        }
    }

    /// Takes the step in hand as far as it will go, and says whether it is done.
    pub fn work(&mut self, now: Situation<'_>, out: &mut Vec<Request>) -> Result<bool, Stall> {
        while let Some(action) = self.actions.pop_front() {
            match action {
                Action::Give(command) => self.give(command, now),
                Action::Ask(order) => self.orders.give(order, &self.doing, now.telemetry),
                Action::Follow(setpoint) => self.follow(setpoint, now),
                Action::Await(goal) if self.reached(goal, now, out)? => self.waiting = None,
                Action::Await(_) => {
                    self.actions.push_front(action);
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn follow(&mut self, setpoint: Setpoint, now: Situation<'_>) {
        // Asking again would override a failsafe, which is a result to be seen.
        if self.offboard {
            self.orders.give(Order::Setpoint, &self.doing, now.telemetry);
        } else {
            self.give(PilotCommand::Mode(FlightMode::Offboard), now);
        }
        self.setpoint = setpoint;
        self.intent = match setpoint {
            Setpoint::Position(point) => Intent::Point(point),
            Setpoint::Velocity(velocity) => Intent::Velocity(velocity),
        };
    }

    fn give(&mut self, command: PilotCommand, now: Situation<'_>) {
        self.offboard = command == PilotCommand::Mode(FlightMode::Offboard);
        self.intent = match command {
            PilotCommand::LiftOff(height) => Intent::Point(now.truth.position.with_z(-height)),
            PilotCommand::TakeOff(point) | PilotCommand::Reposition(point) => Intent::Point(point),
            PilotCommand::Land => Intent::Land,
            PilotCommand::Mode(_) | PilotCommand::Transition(_) => Intent::Autopilots,
        };
        self.orders.give(Order::Command(command), &self.doing, now.telemetry);
    }

    fn reached(
        &mut self,
        goal: Goal,
        now: Situation<'_>,
        out: &mut Vec<Request>,
    ) -> Result<bool, Stall> {
        let (since, limit) = *self.waiting.get_or_insert_with(|| (now.step, goal.limit(now)));
        let waited = now.step - since;
        if goal.is_met(now, waited, !self.orders.is_empty()) {
            return Ok(true);
        }
        // Each order has a deadline of its own, which an upload restarts as it goes.
        if waited >= limit && goal != Goal::Obeyed {
            let stall = stall(&self.doing, goal, waited);
            return Err(goal.progress(now).into_iter().fold(stall, Stall::reached));
        }
        if waited.is_multiple_of(REPEAT_PERIOD) {
            match goal {
                Goal::Armed => out.push(Request::Arm),
                Goal::Disarmed => {
                    self.intent = Intent::Land;
                    out.push(Request::Disarm);
                }
                _ => {}
            }
        }
        Ok(false)
    }
}

fn take_off(point: DVec3, now: Situation<'_>) -> Action {
    Action::Give(match now.lift() {
        Lift::Rotors => PilotCommand::LiftOff(-point.z),
        Lift::Wing => PilotCommand::TakeOff(point),
    })
}

/// After a take-off, a fixed-wing in Offboard follows a line from a stale waypoint and misses the
/// point (`_position_setpoint_previous_valid` in `FixedWingModeManager.cpp`).
fn fly_to(point: DVec3, now: Situation<'_>) -> Action {
    match now.lift() {
        Lift::Rotors => Action::Follow(Setpoint::Position(point)),
        Lift::Wing => Action::Give(PilotCommand::Reposition(point)),
    }
}

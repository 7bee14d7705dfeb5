//! What has been asked of the autopilot, and is followed up until it is seen to be done.

use std::collections::VecDeque;
use std::fmt::{self, Display};

use mavlink::dialects::common::{
    COMMAND_ACK_DATA, MISSION_ACK_DATA, MISSION_REQUEST_INT_DATA, MavMissionResult, MavMissionType,
    MavResult,
};

use super::goal::stall;
use super::{FlightMode, PilotCommand, Request, Telemetry};
use crate::jobs::params::value_like;
use crate::link::Frame;
use crate::model::BenchError;
use crate::plant::STEPS_PER_SECOND;
use crate::protocol::mission::Item;

pub const REPEAT_PERIOD: u64 = STEPS_PER_SECOND / 2;
const ORDER_LIMIT: u64 = 15 * STEPS_PER_SECOND;

#[derive(Clone, Debug)]
pub enum Order {
    Command(PilotCommand),
    /// A setpoint gets no answer. It counts while PX4 is in Offboard.
    Setpoint,
    Read(Vec<String>),
    /// The parameter has been read, so its type is known.
    Set(String, f64),
    Upload(MavMissionType, Vec<Item>),
}

#[derive(Debug)]
struct Pending {
    order: Order,
    /// The step that gave it.
    origin: String,
    was_armed: bool,
    was_in_failsafe: bool,
    /// Steps since it was first sent, or last made progress.
    waited: u64,
    items_sent: u16,
    answer: Answer,
}

#[derive(Debug, PartialEq)]
enum Answer {
    None,
    /// The autopilot wants this item of an upload, or has been sent it.
    Wants(Option<u16>),
    Accepted,
    Refused(String),
}

/// One at a time, in the order in which they were given.
#[derive(Debug, Default)]
pub struct Orders(VecDeque<Pending>);

impl Orders {
    pub fn give(&mut self, order: Order, origin: &str, now: &Telemetry) {
        self.0.push_back(Pending {
            answer: if matches!(order, Order::Setpoint) { Answer::Accepted } else { Answer::None },
            order,
            origin: origin.to_owned(),
            was_armed: now.controls.armed,
            was_in_failsafe: now.is_in_failsafe,
            waited: 0,
            items_sent: 0,
        });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn receive(&mut self, frame: &Frame) {
        if let Some(pending) = self.0.front_mut().filter(|pending| pending.waited > 0) {
            pending.receive(frame);
        }
    }

    /// Moves on by one step.
    pub fn keep_up(&mut self, now: &Telemetry, out: &mut Vec<Request>) -> Result<(), BenchError> {
        while self.0.front().is_some_and(|pending| pending.is_done(now)) {
            self.0.pop_front();
        }
        let followed = self.0.front_mut().map_or(Ok(()), |pending| pending.follow_up(now, out));
        followed.inspect_err(|_| self.0.clear())
    }
}

impl Pending {
    fn receive(&mut self, frame: &Frame) {
        let answer = |is_accepted, result: &dyn fmt::Debug| {
            if is_accepted { Answer::Accepted } else { Answer::Refused(format!("{result:?}")) }
        };
        match &self.order {
            _ if self.answer == Answer::Accepted => {}
            Order::Command(command) => {
                let ack = frame.decode::<COMMAND_ACK_DATA>();
                if let Some(ack) = ack.filter(|ack| ack.command == command.id().into()) {
                    self.answer = answer(ack.result == MavResult::MAV_RESULT_ACCEPTED, &ack.result);
                }
            }
            Order::Upload(kind, _) => {
                let request = frame.decode::<MISSION_REQUEST_INT_DATA>();
                if let Some(request) = request.filter(|it| it.mission_type == *kind) {
                    self.answer = Answer::Wants(Some(request.seq));
                }
                let ack = frame.decode::<MISSION_ACK_DATA>();
                if let Some(ack) = ack.filter(|it| it.mission_type == *kind) {
                    let is_accepted = ack.mavtype == MavMissionResult::MAV_MISSION_ACCEPTED;
                    self.answer = answer(is_accepted, &ack.mavtype);
                }
            }
            Order::Setpoint | Order::Read(_) | Order::Set(..) => {}
        }
    }

    fn is_done(&self, now: &Telemetry) -> bool {
        let is_obeyed = |command: PilotCommand| {
            let was_overtaken = now.is_in_failsafe && !self.was_in_failsafe;
            let is_down = command == PilotCommand::Land && !now.controls.armed;
            self.answer == Answer::Accepted
                && (self.was_armed || !command.needs_arming())
                && (was_overtaken || is_down || now.mode.is_some_and(|it| command.is_obeyed_in(it)))
        };
        match &self.order {
            Order::Command(command) => is_obeyed(*command),
            Order::Setpoint => is_obeyed(PilotCommand::Mode(FlightMode::Offboard)),
            Order::Read(names) => names.iter().all(|name| now.parameters.contains_key(name)),
            Order::Set(name, value) => super::parameters::holds(now, name, *value),
            Order::Upload(..) => self.answer == Answer::Accepted,
        }
    }

    fn follow_up(&mut self, now: &Telemetry, out: &mut Vec<Request>) -> Result<(), BenchError> {
        let is_due = self.waited.is_multiple_of(REPEAT_PERIOD);
        match (&self.order, &self.answer) {
            _ if self.waited >= ORDER_LIMIT => return Err(self.failure(now)),
            (Order::Upload(..), Answer::Refused(_)) => return Err(self.failure(now)),
            (Order::Upload(kind, items), &Answer::Wants(Some(seq))) => {
                let item = items.get(usize::from(seq));
                out.extend(item.map(|&item| Request::MissionItem(*kind, seq, item)));
                if item.is_some() && seq >= self.items_sent {
                    (self.items_sent, self.waited) = (seq + 1, 0);
                }
                self.answer = Answer::Wants(None);
            }
            (_, Answer::Accepted | Answer::Wants(_)) | (Order::Setpoint, _) => {}
            _ if !is_due => {}
            (Order::Command(command), _) => out.push(Request::Command(*command)),
            (Order::Read(names), _) => {
                out.extend(unread(names, now).cloned().map(Request::ReadParameter));
            }
            (Order::Set(name, value), _) => {
                if let Some(&held) = now.parameters.get(name) {
                    let typed = value_like(held, name, &value.to_string());
                    let typed = typed.map_err(|it| BenchError::cannot("set a parameter", it))?;
                    out.push(Request::SetParameter(name.clone(), typed));
                }
            }
            (Order::Upload(kind, items), _) => {
                out.push(Request::MissionCount(*kind, items.len() as u16));
            }
        }
        self.waited += 1;
        Ok(())
    }

    fn failure(&self, now: &Telemetry) -> BenchError {
        let Self { order, origin, .. } = self;
        let progress = match (order, &self.answer) {
            (Order::Read(names), _) => {
                let names = unread(names, now).cloned().collect::<Vec<_>>().join(", ");
                return BenchError::host(format!("PX4 has no parameter {names}"));
            }
            (Order::Upload(..), Answer::Refused(why)) => {
                return BenchError::board(format_args!("{origin}: PX4 refused {order} ({why})"));
            }
            (Order::Set(name, _), _) if let Some(held) = now.parameters.get(name) => {
                format!("PX4 holds {held}")
            }
            (_, Answer::Refused(why)) => why.clone(),
            (_, Answer::Accepted) => match now.mode {
                _ if !now.controls.armed => "PX4 ignored it, and is disarmed".to_owned(),
                Some(mode) => format!("PX4 ignored it, and is in {mode}"),
                None => "PX4 has not told its mode".to_owned(),
            },
            (_, Answer::None | Answer::Wants(_)) => "no answer".to_owned(),
        };
        stall(origin, order, self.waited).reached(progress).into()
    }
}

fn unread<'a>(names: &'a [String], now: &'a Telemetry) -> impl Iterator<Item = &'a String> {
    names.iter().filter(|name| !now.parameters.contains_key(*name))
}

impl Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command(command) => command.fmt(f),
            Self::Setpoint => f.write_str("the Offboard setpoint"),
            Self::Read(_) => f.write_str("reading the parameters"),
            Self::Set(name, _) => write!(f, "setting {name}"),
            Self::Upload(MavMissionType::MAV_MISSION_TYPE_FENCE, _) => f.write_str("the fence"),
            Self::Upload(MavMissionType::MAV_MISSION_TYPE_RALLY, _) => {
                f.write_str("the rally points")
            }
            Self::Upload(..) => f.write_str("the mission"),
        }
    }
}

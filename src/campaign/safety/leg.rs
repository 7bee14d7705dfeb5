//! Where a vehicle is meant to be, and how far it is from there.
//!
//! On its way to a point it may be anywhere along the line, as long as it does not fall back. Once
//! PX4 believes that it has arrived, or it is overdue, it is meant to be at the point.

use glam::{DVec2, DVec3};

use crate::campaign::flight::FlightMode;
use crate::campaign::flight::goal::{SLOWEST, Situation};
use crate::plant::Lift;

/// A vehicle is given room to brake this gently, in m/s², after so many seconds.
const BRAKING: f64 = 2.0;
const REACTION_SECONDS: f64 = 1.0;
/// For the motors to start, and for the nose to turn.
const GRACE_SECONDS: f64 = 10.0;
/// A hovering vehicle's estimate has arrived this near to its point, in m.
const ARRIVED: f64 = 0.3;
/// A wing's room to turn in, in arrival radii. To land it circles, and then glides out.
const TURNING_RADII: f64 = 2.0;
const LANDING_RADII: f64 = 6.0;
/// A wing trades height for speed, by so many metres.
const WING_HEIGHT_ROOM: f64 = 5.0;
/// A velocity is a leg to where it would lead in this time.
const VELOCITY_SECONDS: f64 = 1e4;
/// A point that is lower than this, in m, is on the ground.
const LOW: f64 = 0.5;

/// What the last step asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intent {
    /// Whatever the autopilot's mode does.
    Autopilots,
    Point(DVec3),
    Velocity(DVec3),
    Land,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    /// Wherever it was when the leg began.
    Here,
    Point(DVec3),
    Along(DVec3),
}

/// What the step and the mode ask for together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Aim {
    place: Place,
    is_landing: bool,
    lift: Lift,
}

impl Aim {
    pub fn of(intent: Intent, now: Situation<'_>) -> Self {
        use FlightMode::{Hold, Mission, Offboard, Return, Takeoff};

        let telemetry = now.telemetry;
        let obeys = !telemetry.is_in_failsafe
            && telemetry.mode.is_none_or(|mode| matches!(mode, Offboard | Takeoff | Hold));
        let place = match (intent, telemetry.mode, telemetry.target) {
            (Intent::Point(point), ..) if obeys => Place::Point(point),
            (Intent::Velocity(velocity), ..) if obeys => Place::Along(velocity),
            (Intent::Land, ..) if obeys => Place::Here,
            (_, Some(Mission | Return | Hold | Takeoff), Some(target)) => Place::Point(target),
            (_, Some(Return), None) => Place::Point(DVec3::ZERO),
            _ => Place::Here,
        };
        let is_landing = telemetry.is_landing
            || telemetry.mode.is_some_and(FlightMode::is_landing)
            || (intent == Intent::Land && obeys);
        Self { place, is_landing, lift: now.lift() }
    }

    /// Whether it leads to the ground.
    pub fn is_down(self) -> bool {
        self.is_landing
            || match self.place {
                Place::Here => false,
                Place::Point(point) => -point.z < LOW,
                Place::Along(velocity) => velocity.z > 0.0,
            }
    }
}

#[derive(Clone, Debug)]
pub struct Leg {
    pub aim: Aim,
    from: DVec3,
    to: DVec3,
    began_seconds: f64,
    due_seconds: f64,
    /// How far from the line it may be.
    corridor: f64,
    /// How far from its point it may be, level and upright. This never grows.
    room: DVec2,
}

impl Leg {
    pub fn new(aim: Aim, seconds: f64, now: Situation<'_>) -> Self {
        let from = now.truth.position;
        let to = match aim.place {
            Place::Here => from,
            Place::Point(point) => point,
            Place::Along(velocity) => from + velocity * VELOCITY_SECONDS,
        };
        let to = to.with_z(if aim.is_landing { 0.0 } else { to.z.min(0.0) });
        let travel = apart(from / SLOWEST, to / SLOWEST).element_sum();
        let has_no_end = aim.is_landing || matches!(aim.place, Place::Along(_));
        let due_seconds = if has_no_end { f64::INFINITY } else { seconds + GRACE_SECONDS + travel };
        let corridor = slack(aim, now).x + now.arrival_radius();
        Self { aim, from, to, began_seconds: seconds, due_seconds, corridor, room: DVec2::INFINITY }
    }

    /// `None` for a velocity.
    pub fn setpoint(&self) -> Option<DVec3> {
        (!matches!(self.aim.place, Place::Along(_))).then_some(self.to)
    }

    /// Whether the vehicle is meant to be losing height.
    pub fn descends(&self, position: DVec3) -> bool {
        self.to.z > position.z + LOW
    }

    /// In metres.
    pub fn deviation(&mut self, seconds: f64, now: Situation<'_>) -> f64 {
        let position = now.truth.position;
        let left = apart(position, self.to);
        let near = match self.aim.lift {
            Lift::Rotors => DVec2::splat(ARRIVED),
            Lift::Wing => DVec2::new(now.arrival_radius(), ARRIVED),
        };
        let believed = now.telemetry.estimate.position.map(|it| apart(it, self.to));
        let has_arrived = believed.is_some_and(|it| it.cmplt(near).all());
        let allowed = if has_arrived || seconds > self.due_seconds { DVec2::ZERO } else { left };
        self.room = self.room.min(allowed + slack(self.aim, now));

        let behind = (left - self.room).max(DVec2::ZERO);
        let aside = self.off_the_line(position.truncate()) - self.corridor;
        behind.x.max(aside).hypot(behind.y).max(self.lag(seconds, position))
    }

    /// A velocity has no end at which to be overdue, so it is held to half of a slow pace.
    fn lag(&self, seconds: f64, position: DVec3) -> f64 {
        let Place::Along(velocity) = self.aim.place else { return 0.0 };
        if self.aim.is_down() {
            return 0.0;
        }
        let pace = velocity.clamp(-SLOWEST, SLOWEST).length().min(SLOWEST.x) / 2.0;
        let due = pace * (seconds - self.began_seconds - GRACE_SECONDS).max(0.0);
        due - (position - self.from).dot(velocity.normalize_or_zero()).max(0.0)
    }

    fn off_the_line(&self, position: DVec2) -> f64 {
        let line = (self.to - self.from).truncate();
        let offset = position - self.from.truncate();
        let along = offset.dot(line.normalize_or_zero()).clamp(0.0, line.length());
        offset.distance(line.normalize_or_zero() * along)
    }
}

/// Level and upright.
fn apart(a: DVec3, b: DVec3) -> DVec2 {
    DVec2::new((a - b).truncate().length(), (a.z - b.z).abs())
}

/// The room that a healthy vehicle needs to stop or to turn, level and upright.
fn slack(aim: Aim, now: Situation<'_>) -> DVec2 {
    let speeds = apart(now.truth.velocity, DVec3::ZERO);
    let stopping = speeds * REACTION_SECONDS + speeds * speeds / (2.0 * BRAKING);
    let radii = if aim.is_landing { LANDING_RADII } else { TURNING_RADII };
    match aim.lift {
        Lift::Rotors => stopping,
        Lift::Wing => DVec2::new(radii * now.arrival_radius(), stopping.y + WING_HEIGHT_ROOM),
    }
}

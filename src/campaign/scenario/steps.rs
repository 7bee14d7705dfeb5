//! From a case as it is written to the script of one flight.

use std::ops::RangeInclusive;

use glam::DVec3;

use super::Scenario;
use super::faults::Faults;
use super::format::{ExpectEntry, Number, StepEntry};
use super::numbers::{Numbers, Variables};
use crate::campaign::flight::{FlightMode, parameters};
use crate::campaign::safety::{Event, Expectation};
use crate::campaign::script::{
    LinkKind, LinkState, MAX_DISTANCE_M, MAX_SPEED_M_S, MAX_STEPS, MAX_WAITING_SECONDS, Pace,
    Script, Side, Step,
};
use crate::plant::{SensorCounts, Vehicle, VehicleKind};
use crate::text::{InputError, Locate, bail};

const SECONDS: RangeInclusive<f64> = 0.0..=MAX_WAITING_SECONDS;
const METRES: RangeInclusive<f64> = 0.0..=MAX_DISTANCE_M;
const AIRBORNE: RangeInclusive<f64> = 1.0..=MAX_DISTANCE_M;
const USUAL_WAIT_SECONDS: f64 = 120.0;
/// Where a fixed-wing heads as it takes off, in metres north, unless the step says.
const RUNWAY_END: f64 = 300.0;
const MAX_EXPECTATIONS: usize = 100;

struct Reader<'a> {
    case: &'a Scenario,
    vehicle: &'a Vehicle,
    numbers: &'a Numbers<'a>,
}

impl Scenario {
    pub fn script(&self, vehicle: &Vehicle, variables: &Variables) -> Result<Script, InputError> {
        let entry = &self.entry;
        if !(1..=MAX_STEPS).contains(&entry.steps.len()) || entry.expect.len() > MAX_EXPECTATIONS {
            bail!(
                "it must have from 1 to {MAX_STEPS} steps, and at most {MAX_EXPECTATIONS} expectations"
            );
        }
        let numbers = &Numbers::new(variables);
        let reader = Reader { case: self, vehicle, numbers };
        let mut script = Script { sensors: entry.sensors.unwrap_or_default(), ..Script::default() };
        check_sensors(script.sensors).at("sensors")?;
        for (name, value) in &entry.parameters {
            let (name, value) = reader.parameter(name, value).at("parameters")?;
            if script.parameters.insert(name.clone(), value).is_some() {
                bail!("parameters: {name} is given twice");
            }
        }
        let mut faults = Faults::new(numbers, vehicle, script.sensors);
        for (written, number) in entry.steps.iter().zip(1..) {
            let step = faults.read(written).and_then(|fault| match fault {
                Some(fault) => Ok(Step::Fault(fault)),
                None => reader.step(written),
            });
            let step = step.and_then(|step| reader.admit(step, &script.steps));
            script.steps.push(step.at(format_args!("step {number}"))?);
        }
        for (written, number) in entry.expect.iter().zip(1..) {
            let expectation = reader.expectation(written, &script.steps);
            script.expectations.push(expectation.at(format_args!("expectation {number}"))?);
        }
        if script.steps.iter().map(Step::waiting_seconds).sum::<f64>() > MAX_WAITING_SECONDS {
            bail!("its waits pass the limit of {MAX_WAITING_SECONDS} s");
        }
        check_time_to_judge(&script)?;
        numbers.refuse_unused().map(|()| script)
    }
}

/// A case that ends as its fault begins would meet any expectation of what must not happen.
fn check_time_to_judge(script: &Script) -> Result<(), InputError> {
    let Some(index) = script.last_fault() else { return Ok(()) };
    let ends_at_once = script.steps.iter().skip(index).all(Step::is_injection);
    let flies_on =
        script.expectations.iter().any(|it| matches!(it, Expectation::Happens(_, Some(_))));
    if ends_at_once && !flies_on && !script.expectations.is_empty() {
        bail!(
            "it ends as its last fault begins, so nothing could break its expectations; add a Wait"
        );
    }
    Ok(())
}

fn check_sensors(counts: SensorCounts) -> Result<(), InputError> {
    let listed = |it: SensorCounts| {
        [
            ("imu", it.imu),
            ("magnetometer", it.magnetometer),
            ("barometer", it.barometer),
            ("gps", it.gps),
        ]
    };
    for ((name, count), (_, most)) in listed(counts).into_iter().zip(listed(SensorCounts::MOST)) {
        if !(1..=most).contains(&count) {
            bail!("{name} must be from 1 to {most}, not {count}");
        }
    }
    Ok(())
}

impl Reader<'_> {
    fn step(&self, entry: &StepEntry) -> Result<Step, InputError> {
        let numbers = self.numbers;
        let pace = |wait: &Option<bool>| if *wait == Some(false) { Pace::GoOn } else { Pace::Wait };
        let limit = |within: &Option<Number>| {
            numbers
                .maybe(within.as_ref(), SECONDS, "within")
                .map(|it| it.unwrap_or(USUAL_WAIT_SECONDS))
        };
        let is_wing = self.vehicle.kind() == VehicleKind::FixedWing;
        Ok(match entry {
            StepEntry::Arm => Step::Arm,
            StepEntry::Disarm => Step::Disarm,
            StepEntry::Takeoff { height, north, east, wait } => {
                let mut to = self.point(north.as_ref(), east.as_ref(), Some(height), AIRBORNE)?;
                match (is_wing, north.is_some() || east.is_some()) {
                    (false, true) => {
                        bail!("this vehicle takes off straight up; leave out `north` and `east`")
                    }
                    (true, false) => to.x = RUNWAY_END,
                    _ => {}
                }
                if pace(wait) == Pace::Wait { Step::Climb(to) } else { Step::TakeOff(to) }
            }
            StepEntry::Goto { north, east, height, wait } => {
                Step::Goto(self.point(Some(north), Some(east), Some(height), AIRBORNE)?, pace(wait))
            }
            StepEntry::Hold => Step::Mode(FlightMode::Hold),
            StepEntry::Return => Step::Return,
            StepEntry::Land => Step::LandAndStop,
            StepEntry::LandAt { north, east, height } => {
                Step::Land(Some(self.point(Some(north), Some(east), height.as_ref(), METRES)?))
            }
            StepEntry::Mode {
                mode: mode @ (FlightMode::Descend | FlightMode::Termination | FlightMode::Other),
            } => {
                bail!("PX4 cannot be told to enter {mode}")
            }
            StepEntry::Mode { mode } => Step::Mode(*mode),
            StepEntry::Offboard { .. } | StepEntry::OffboardVelocity { .. } if is_wing => {
                bail!("a fixed-wing is not flown in Offboard; use Goto")
            }
            StepEntry::Offboard { north, east, height } => {
                let any = -MAX_DISTANCE_M..=MAX_DISTANCE_M;
                Step::Position(self.point(Some(north), Some(east), Some(height), any)?)
            }
            StepEntry::OffboardVelocity { north, east, up } => {
                let speed =
                    |it: &Option<Number>, field| numbers.signed(it.as_ref(), MAX_SPEED_M_S, field);
                Step::Velocity(DVec3::new(
                    speed(north, "north")?,
                    speed(east, "east")?,
                    0.0 - speed(up, "up")?,
                ))
            }
            StepEntry::Mission { plan, wait } => {
                Step::Mission(self.case.plan(plan)?.with_route()?, pace(wait))
            }
            StepEntry::Fence { plan } => Step::Fence(self.case.plan(plan)?.fence_only()?),
            StepEntry::Transition { .. } if self.vehicle.kind() != VehicleKind::Vtol => {
                bail!("only a VTOL can make a transition; add `vehicle: \"vtol\"`")
            }
            StepEntry::Transition { to } => Step::Transition(*to),
            StepEntry::Parameter { name, value } => {
                self.parameter(name, value).map(|(name, value)| Step::Parameter(name, value))?
            }
            StepEntry::Wait(seconds) => {
                Step::Wait { seconds: numbers.get(seconds, SECONDS, "the wait")? }
            }
            StepEntry::WaitForMode { mode, within } => {
                Step::AwaitMode { mode: *mode, seconds: limit(within)? }
            }
            StepEntry::WaitForHeight { above, below, within } => {
                let (side, metres) = match (above, below) {
                    (Some(above), None) => (Side::Above, numbers.get(above, METRES, "above")?),
                    (None, Some(below)) => (Side::Below, numbers.get(below, METRES, "below")?),
                    _ => bail!("give either `above` or `below`"),
                };
                Step::AwaitHeight { side, metres, seconds: limit(within)? }
            }
            StepEntry::WaitForPoint { north, east } => {
                Step::Arrive(Some(self.point(Some(north), Some(east), None, METRES)?))
            }
            StepEntry::WaitForArrival => Step::Arrive(None),
            StepEntry::LinkOff { link } => Step::Link(*link, LinkState::Off),
            StepEntry::LinkOn { link } => Step::Link(*link, LinkState::On),
            fault => bail!("{fault:?} cannot be injected"),
        })
    }

    /// Checks a step against those before it.
    fn admit(&self, step: Step, before: &[Step]) -> Result<Step, InputError> {
        use Step::{
            Arrive, Climb, Goto, Land, LandAndStop, Link, Position, Return, TakeOff, Transition,
            Velocity,
        };

        let follows = |is_it: fn(&Step) -> bool| before.iter().any(is_it);
        match step {
            Goto(..) | Land(_) | LandAndStop | Return | Transition(_)
                if !follows(Step::leads_up) =>
            {
                bail!("the vehicle is still on the ground; put a Takeoff before this step")
            }
            Arrive(None)
                if !follows(|it| matches!(it, Position(_) | TakeOff(_) | Climb(_) | Goto(..))) =>
            {
                bail!("no step before it gives a point to arrive at")
            }
            Link(LinkKind::Offboard, _)
                if !follows(|it| matches!(it, Position(_) | Velocity(_))) =>
            {
                bail!("there is no Offboard stream yet; put an Offboard step before this one")
            }
            _ if step.needs_camera() && self.case.cameras.is_empty() => {
                bail!("a camera fault would show nowhere, since the file has no `cameras`")
            }
            _ => Ok(step),
        }
    }

    fn expectation(&self, entry: &ExpectEntry, steps: &[Step]) -> Result<Expectation, InputError> {
        use Expectation::{Happens, Never};

        let seconds = |within| self.numbers.maybe(within, SECONDS, "within");
        let distance = |metres| self.numbers.get(metres, METRES, "metres");
        Ok(match entry {
            ExpectEntry::NoCrash => Never(Event::Crash),
            ExpectEntry::NoFailsafe => Never(Event::Failsafe),
            ExpectEntry::NeverEnters { mode } => Never(Event::Enters(*mode)),
            ExpectEntry::Failsafe { within } => Happens(Event::Failsafe, seconds(Some(within))?),
            ExpectEntry::Enters { mode, within } => {
                Happens(Event::Enters(*mode), seconds(within.as_ref())?)
            }
            ExpectEntry::Landed { within } => Happens(Event::Landed, seconds(Some(within))?),
            ExpectEntry::Disarmed { within } => Happens(Event::Disarmed, seconds(Some(within))?),
            ExpectEntry::StaysWithin { metres } => Expectation::StaysWithin(distance(metres)?),
            ExpectEntry::HoldsHeight { metres } => Expectation::HoldsHeight(distance(metres)?),
            ExpectEntry::EndsNearHome { metres } => Expectation::EndsNearHome(distance(metres)?),
            ExpectEntry::TiltBelow { degrees } => {
                Expectation::TiltBelow(self.numbers.get(degrees, 0.0..=179.0, "degrees")?)
            }
            ExpectEntry::MissionComplete
                if !steps.iter().any(|it| matches!(it, Step::Mission(..))) =>
            {
                bail!("MissionComplete needs a Mission step")
            }
            ExpectEntry::MissionComplete => Expectation::MissionComplete,
            ExpectEntry::Outcome(outcome) => Expectation::Outcome(*outcome),
        })
    }

    fn point(
        &self,
        north: Option<&Number>,
        east: Option<&Number>,
        height: Option<&Number>,
        heights: RangeInclusive<f64>,
    ) -> Result<DVec3, InputError> {
        Ok(DVec3::new(
            self.numbers.signed(north, MAX_DISTANCE_M, "north")?,
            self.numbers.signed(east, MAX_DISTANCE_M, "east")?,
            0.0 - self.numbers.maybe(height, heights, "height")?.unwrap_or_default(),
        ))
    }

    fn parameter(&self, name: &str, value: &Number) -> Result<(String, f64), InputError> {
        let (name, value) = (name.trim().to_uppercase(), self.numbers.value(value)?);
        parameters::check(&name, value).map(|()| (name, value))
    }
}

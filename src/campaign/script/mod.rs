//! The steps that a vehicle flies, and how RflySim's control sequences turn into them.

mod catalogue;
mod labels;
mod packet;
mod sequence;
mod step;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

pub use self::sequence::{MAX_DISTANCE_M, MAX_SPEED_M_S, whole};
pub use self::step::{Injection, LinkKind, LinkState, Pace, Side, Step};
pub use self::values::{GAIN, MOST_MASS_LOST, SHARE, SIGNED, WIND_M_S, within};
use super::cases::Case;
use super::flight::FlightMode;
use super::flight::parameters::Parameters;
use super::safety::Expectation;
use crate::plant::{Fault, SensorCounts, VehicleKind};
use crate::text::{InputError, Locate, bail, excerpt};

pub const MAX_STEPS: usize = 1000;
/// The recording is held in memory, at about 150 MB an hour.
pub const MAX_WAITING_SECONDS: f64 = 7200.0;

/// What a case file cannot say about itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct ParseOptions {
    pub frame: VehicleType,
    pub numbering: Numbering,
    /// Without one, each fault's count of parameters decides.
    pub layout: Option<Layout>,
    pub units: Units,
    /// Of a multirotor. Without a count it has four.
    pub rotors: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Units {
    /// Wind in m/s, and GPS errors in metres north, east and down.
    #[default]
    Fmubench,
    /// Turbulence and shear as gains on 3 m/s, and GPS errors in degrees and metres up.
    Rflysim,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum VehicleType {
    #[default]
    Quadcopter,
    #[value(alias = "fixed-wing")]
    Fixedwing,
    /// Only a scenario flies these two.
    #[value(skip)]
    Multirotor,
    #[value(skip)]
    Vtol,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum Numbering {
    /// RflySim's flyable models.
    #[default]
    A,
    /// RflySim's case generator and tutorial labels.
    B,
    /// The RflyMAD data set.
    C,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Layout {
    /// A fault's parameters are its factors or gains.
    Plain,
    /// The first parameter is a mode: 1 replace, 2 add, 3 noise, 4 multiply.
    Mode,
}

/// A case that can be flown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script {
    pub steps: Vec<Step>,
    pub expectations: Vec<Expectation>,
    /// The case's own, set before the flight.
    pub parameters: Parameters,
    pub sensors: SensorCounts,
    /// Where the text could be read another way, or its labels disagree with it.
    pub warnings: Vec<String>,
}

impl Script {
    pub fn read(case: &Case, parsing: ParseOptions, vision: bool) -> Result<Self, InputError> {
        let mut script = Self::default();
        let texts = case.sequence.split([';', '；']).filter(|text| !text.trim().is_empty());
        for (text, number) in texts.zip(1..) {
            if number > MAX_STEPS {
                bail!("it has more than the limit of {MAX_STEPS} steps");
            }
            let mut warnings = Vec::new();
            let step = sequence::parse(text, parsing, &mut warnings)
                .and_then(|step| script.admit(step, parsing.frame, vision, &mut warnings))
                .at(format_args!("step {number} (`{}`)", excerpt(text)))?;
            script.steps.push(step);
            script.warnings.extend(warnings.iter().map(|said| format!("step {number}: {said}")));
        }
        if script.steps.is_empty() {
            bail!("its ControlSequence is empty");
        }
        let disagreements = labels::disagreements(&case.labels, &script.injections(), parsing);
        script.warnings.extend(disagreements);
        Ok(script)
    }

    pub fn injections(&self) -> Vec<&Injection> {
        self.steps.iter().flat_map(Step::injections).collect()
    }

    pub fn needs_camera(&self) -> bool {
        self.steps.iter().any(Step::needs_camera)
    }

    pub fn is_told_to_fly(&self) -> bool {
        self.steps.iter().any(Step::leads_up)
    }

    pub fn needs_rc(&self) -> bool {
        self.steps.iter().any(|step| match step {
            Step::Mode(mode) => mode.needs_rc(),
            step => matches!(step, Step::Link(LinkKind::Rc, _)),
        })
    }

    /// Those that are live when the flight begins.
    pub fn links(&self) -> BTreeSet<LinkKind> {
        use Step::{Land, Mode, Position, Velocity};

        let is_offboard = |step: &Step| {
            matches!(step, Position(_) | Velocity(_) | Land(Some(_)) | Mode(FlightMode::Offboard))
        };
        let offboard = self.steps.iter().any(is_offboard).then_some(LinkKind::Offboard);
        let rc = self.needs_rc().then_some(LinkKind::Rc);
        [LinkKind::GroundStation].into_iter().chain(offboard).chain(rc).collect()
    }

    /// Its index. A step that only puts an earlier fault back to neutral is none.
    pub fn last_fault(&self) -> Option<usize> {
        let is_fault = |&(index, step): &(usize, &Step)| {
            let earlier = || self.steps.iter().take(index).flat_map(Step::faults);
            let undoes = |fault: &Fault| {
                fault.is_neutral() && earlier().any(|it| fault.replaces(it) && !it.is_neutral())
            };
            let is_undoing = matches!(step, Step::Fault(fault) if undoes(fault));
            step.is_injection() && !step.is_repair() && !is_undoing
        };
        self.steps.iter().enumerate().rfind(is_fault).map(|(index, _)| index)
    }

    /// The number of the step from whose beginning expectations count, and that moment in words.
    pub fn origin(&self) -> (usize, &'static str) {
        let fault = self.last_fault();
        let climb = self.steps.iter().position(|step| matches!(step, Step::Climb(_)));
        match (fault, climb) {
            (Some(index), _) => (index + 1, "the last fault"),
            (None, Some(index)) => (index + 2, "the take-off"),
            (None, None) => (1, "the start"),
        }
    }

    /// Whether the vehicle is armed before step 1, as RflySim's runner arms every vehicle.
    pub fn arms_first(&self) -> bool {
        self.steps.iter().find(|step| **step == Step::Arm || step.moves()).is_some_and(Step::moves)
    }

    /// Checks a step against those before it.
    fn admit(
        &self,
        step: Step,
        frame: VehicleType,
        vision: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Step, InputError> {
        let before = &self.steps;
        if step.moves() && !before.iter().any(|step| *step == Step::Arm || step.moves()) {
            warnings.push("no `2,1` comes before it, so the vehicle is armed at the start".into());
        }
        let waits = before.iter().chain([&step]).map(Step::waiting_seconds);
        if waits.sum::<f64>() > MAX_WAITING_SECONDS {
            bail!("the case's waits pass the limit of {MAX_WAITING_SECONDS} s");
        }
        if !vision && step.needs_camera() {
            bail!("a camera fault would show nowhere, since VISION is off");
        }
        let slots = |step: &Step| step.injections().iter().map(|fault| fault.slots).sum::<usize>();
        if slots(&step) > 0 && before.iter().any(|earlier| slots(earlier) > slots(&step)) {
            warnings.push(
                "RflySim's runner would resend the tail of an earlier, longer injection with it; \
                 here each injection stands alone"
                    .into(),
            );
        }
        let takes_off = before.iter().any(|step| matches!(step, Step::TakeOff(_)));
        if frame == VehicleType::Fixedwing
            && !takes_off
            && matches!(step, Step::Position(_) | Step::Land(Some(_)))
        {
            bail!("a fixed-wing has to take off with `2,3` before it can fly to a point");
        }
        let commanded = |step: &Step| matches!(step, Step::Position(_) | Step::TakeOff(_));
        if step == Step::Arrive(None) && !before.iter().any(commanded) {
            bail!("it waits for the last commanded position, but none comes before it");
        }
        Ok(step)
    }
}

impl VehicleType {
    pub fn kind(self) -> VehicleKind {
        match self {
            Self::Quadcopter | Self::Multirotor => VehicleKind::Multirotor,
            Self::Fixedwing => VehicleKind::FixedWing,
            Self::Vtol => VehicleKind::Vtol,
        }
    }
}

impl Display for VehicleType {
    /// The spelling of RflySim's folders.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Quadcopter => "Quadcopter",
            Self::Fixedwing => "Fixedwing",
            Self::Multirotor => "Multirotor",
            Self::Vtol => "Vtol",
        })
    }
}

impl Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plain => "plain",
            Self::Mode => "mode",
        })
    }
}

impl Display for ParseOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let frame = self.frame.to_string().to_lowercase();
        let units = if self.units == Units::Rflysim { "RflySim's units, " } else { "" };
        write!(f, "frame {frame}, numbering {:?}, {units}layout ", self.numbering)?;
        match self.layout {
            Some(layout) => layout.fmt(f),
            None => f.write_str("by each fault's count of parameters"),
        }
    }
}

//! Control sequences: from text to the steps that a vehicle flies.

mod catalogue;
mod labels;
mod packet;
mod step;
#[cfg(test)]
mod tests;
mod values;

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

pub use self::step::{Injection, Step};
use super::cases::Case;
use crate::text::{InputError, Locate, bail, excerpt};

const MAX_STEPS: usize = 1000;
/// The recording is held in memory, at about 60 MB an hour.
const MAX_WAITING_SECONDS: f64 = 7200.0;

/// What a case file cannot say about itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct ParseOptions {
    pub frame: VehicleType,
    pub numbering: Numbering,
    /// Without one, each fault's count of parameters decides.
    pub layout: Option<Layout>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum VehicleType {
    #[default]
    Quadcopter,
    #[value(alias = "fixed-wing")]
    Fixedwing,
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
#[derive(Clone, Debug, PartialEq)]
pub struct Script {
    pub steps: Vec<Step>,
    /// Where the text could be read another way, or its labels disagree with it.
    pub warnings: Vec<String>,
}

impl Script {
    pub fn read(case: &Case, parsing: ParseOptions, vision: bool) -> Result<Self, InputError> {
        let mut script = Self { steps: Vec::new(), warnings: Vec::new() };
        let texts = case.sequence.split([';', '；']).filter(|text| !text.trim().is_empty());
        for (text, number) in texts.zip(1..) {
            if number > MAX_STEPS {
                bail!("it has more than the limit of {MAX_STEPS} steps");
            }
            let mut warnings = Vec::new();
            let step = step::parse(text, parsing, &mut warnings)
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
        let waits = before.iter().chain([&step]).map(|step| match step {
            Step::Wait { seconds } => *seconds,
            _ => 0.0,
        });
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

impl Display for VehicleType {
    /// The spelling of RflySim's folders.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Quadcopter => "Quadcopter",
            Self::Fixedwing => "Fixedwing",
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
        write!(f, "frame {frame}, numbering {:?}, layout ", self.numbering)?;
        match self.layout {
            Some(layout) => layout.fmt(f),
            None => f.write_str("by each fault's count of parameters"),
        }
    }
}

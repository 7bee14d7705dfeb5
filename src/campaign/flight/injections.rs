//! Which of a case's faults acted, and when.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::campaign::script::{LinkKind, LinkState, Script, Step};
use crate::plant::{Fault, Plant, Vehicle};

/// One fault of a case, and what became of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Injected {
    /// From 1.
    pub step: usize,
    /// RflySim's.
    pub id: Option<u32>,
    pub text: String,
    pub seconds: Option<f64>,
    #[serde(flatten)]
    pub effect: Effect,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "effect", content = "by")]
pub enum Effect {
    Acted,
    /// It is neutral, and ended an earlier fault.
    Repaired,
    Neutral,
    Masked(String),
    AfterTouchdown,
    NeutralAfterTouchdown,
    AtTheEnd,
    NeverReached,
}

#[derive(Clone, Debug)]
enum Cause {
    Plant(Fault),
    Link(LinkKind, LinkState),
}

#[derive(Debug)]
struct Entry {
    injected: Injected,
    causes: Vec<Cause>,
    /// The causes that no later step has replaced.
    in_force: Vec<Cause>,
    is_acting: bool,
}

/// What a fault's effect depends on, besides the plant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Circumstances {
    pub has_landed: bool,
    pub is_in_offboard: bool,
}

#[derive(Debug)]
pub struct Injections {
    entries: Vec<Entry>,
    /// `None` if a step has begun since the effects were last worked out.
    judged_in: Option<Circumstances>,
}

impl Injections {
    pub fn new(script: &Script) -> Self {
        let mut entries = Vec::new();
        for (step, number) in script.steps.iter().zip(1..) {
            let mut add = |id, text: String, causes| {
                let effect = Effect::NeverReached;
                let injected = Injected { step: number, id, text, seconds: None, effect };
                entries.push(Entry { injected, causes, in_force: Vec::new(), is_acting: false });
            };
            for it in step.injections() {
                add(
                    Some(it.id),
                    it.to_string(),
                    it.effects.iter().cloned().map(Cause::Plant).collect(),
                );
            }
            match step {
                Step::Fault(fault) => {
                    add(None, fault.to_string(), vec![Cause::Plant(fault.clone())]);
                }
                &Step::Link(link, state) => {
                    add(None, step.to_string(), vec![Cause::Link(link, state)]);
                }
                _ => {}
            }
        }
        Self { entries, judged_in: None }
    }

    /// Warnings about the faults that cannot act, however the case flies.
    pub fn foresee(script: &Script, vehicle: &Vehicle) -> Vec<String> {
        let mut plant = Plant::new(vehicle.clone(), 0).with_sensors(script.sensors);
        let mut injections = Self::new(script);
        let in_flight = Circumstances { has_landed: false, is_in_offboard: true };
        for (step, number) in script.steps.iter().zip(1..) {
            step.faults().for_each(|fault| plant.inject(fault));
            injections.begin(number, 0.0, false);
            if !step.is_injection() {
                injections.pass_time(&plant, in_flight);
            }
        }
        injections.pass_time(&plant, in_flight);
        injections.results().iter().filter_map(|it| it.idleness("will not act")).collect()
    }

    /// Step `number` has begun.
    pub fn begin(&mut self, number: usize, seconds: f64, has_landed: bool) {
        let is_own = |entry: &&mut Entry| entry.injected.step == number;
        let new: Vec<_> =
            self.entries.iter_mut().filter(is_own).flat_map(|it| it.causes.clone()).collect();
        let mut has_ended_one = false;
        for entry in &mut self.entries {
            if entry.injected.step == number {
                let is_neutral = entry.causes.iter().all(Cause::is_neutral);
                entry.injected.seconds = Some(seconds);
                entry.injected.effect = match (is_neutral, has_ended_one) {
                    (true, true) => Effect::Repaired,
                    (true, false) if has_landed => Effect::NeutralAfterTouchdown,
                    (true, false) => Effect::Neutral,
                    (false, _) => Effect::AtTheEnd,
                };
                entry.in_force =
                    entry.causes.iter().filter(|it| !it.is_neutral()).cloned().collect();
                self.judged_in = None;
                continue;
            }
            let is_replaced = |old: &mut Cause| new.iter().any(|cause| cause.replaces(old));
            for old in entry.in_force.extract_if(.., is_replaced) {
                has_ended_one = true;
                if entry.injected.effect == Effect::AtTheEnd {
                    entry.injected.effect = if new.iter().any(|cause| cause.extends(&old)) {
                        Effect::Acted
                    } else {
                        Effect::Masked(format!("step {number}"))
                    };
                }
            }
        }
    }

    /// The plant is about to move on.
    pub fn pass_time(&mut self, plant: &Plant, now: Circumstances) {
        if self.judged_in.replace(now) == Some(now) {
            return;
        }
        for Entry { injected, in_force, is_acting, .. } in &mut self.entries {
            let masks: Option<Vec<_>> = in_force.iter().map(|it| it.mask(plant, now)).collect();
            let is_spent = now.has_landed && !*is_acting;
            let effect = match masks.as_deref() {
                Some([]) => None,
                _ if is_spent => Some(Effect::AfterTouchdown),
                Some([mask, ..]) => Some(Effect::Masked((*mask).to_owned())),
                None => Some(Effect::Acted),
            };
            // A lost stream goes on acting after PX4 has left Offboard because of it.
            let is_lost_link = *is_acting && matches!(in_force.as_slice(), [Cause::Link(..)]);
            *is_acting = effect == Some(Effect::Acted) || is_lost_link;
            if let Some(effect) = effect.filter(|_| injected.effect != Effect::Acted) {
                injected.effect = effect;
            }
        }
    }

    /// The classes of the faults that are acting, such as `gps_off+wind`.
    pub fn label(&self) -> String {
        let acting = self.entries.iter().filter(|entry| entry.is_acting);
        let mut labels: Vec<_> = acting.flat_map(|it| &it.in_force).map(Cause::label).collect();
        labels.sort();
        labels.dedup();
        labels.join("+")
    }

    pub fn results(&self) -> Vec<Injected> {
        self.entries.iter().map(|entry| entry.injected.clone()).collect()
    }
}

impl Cause {
    fn is_neutral(&self) -> bool {
        match self {
            Self::Plant(fault) => fault.is_neutral(),
            Self::Link(_, state) => *state == LinkState::On,
        }
    }

    fn replaces(&self, earlier: &Self) -> bool {
        match (self, earlier) {
            (Self::Plant(fault), Self::Plant(earlier)) => fault.replaces(earlier),
            (Self::Link(link, _), Self::Link(earlier, _)) => link == earlier,
            _ => false,
        }
    }

    fn extends(&self, earlier: &Self) -> bool {
        matches!((self, earlier), (Self::Plant(fault), Self::Plant(it)) if fault.includes(it))
    }

    fn mask(&self, plant: &Plant, now: Circumstances) -> Option<&'static str> {
        match self {
            Self::Plant(fault) => plant.masks(fault),
            Self::Link(LinkKind::Offboard, _) if !now.is_in_offboard => {
                Some("a mode other than Offboard")
            }
            Self::Link(..) => None,
        }
    }

    fn label(&self) -> String {
        match self {
            Self::Plant(fault) => fault.label(),
            Self::Link(LinkKind::GroundStation, _) => "ground_station_off".to_owned(),
            Self::Link(LinkKind::Rc, _) => "rc_off".to_owned(),
            Self::Link(LinkKind::Offboard, _) => "offboard_off".to_owned(),
        }
    }
}

impl Injected {
    pub fn warning(&self) -> Option<String> {
        self.idleness("did not act")
    }

    fn idleness(&self, verb: &str) -> Option<String> {
        let Self { step, text, effect, .. } = self;
        let did_its_work = matches!(effect, Effect::Acted | Effect::Repaired);
        (!did_its_work).then(|| format!("step {step} {verb} ({effect}): {text}"))
    }
}

impl Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Acted => "acted",
            Self::Repaired => "ended a fault",
            Self::Neutral => "neutral",
            Self::Masked(by) => return write!(f, "masked by {by}"),
            Self::AfterTouchdown => "after touchdown",
            Self::NeutralAfterTouchdown => "neutral, and after touchdown",
            Self::AtTheEnd => "injected as the case ended",
            Self::NeverReached => "never reached",
        })
    }
}

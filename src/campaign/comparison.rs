//! What changed between two campaigns, flight by flight.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::runner::Record;
use super::safety::FlightOutcome;
use super::{CaseResult, counted};
use crate::model::Outcome;
use crate::text::{InputError, bail};

/// A deviation has changed when it has moved by so many metres, and by this share.
const NOTICED_METRES: f64 = 1.0;
const NOTICED_SHARE: f64 = 0.25;

#[derive(Debug, Default)]
pub struct Comparison {
    pub lines: Vec<String>,
    worse: usize,
    better: usize,
}

/// A flight's case, variables and seed, and how many such flights came before it.
type Key = (String, usize);

impl Comparison {
    /// `None` if neither path leads to a campaign.
    pub fn of_folders(old: &Path, new: &Path) -> Option<Result<Self, InputError>> {
        let read = || Self::of(&Record::read(old)?.1, &Record::read(new)?.1);
        Record::find(old).or_else(|| Record::find(new)).map(|_| read())
    }

    fn of(old: &Record, new: &Record) -> Result<Self, InputError> {
        // Two runs with one seed each are taken for the same flights, whatever the seeds.
        let seeds =
            |run: &Record| run.results.iter().map(|it| it.seed).collect::<BTreeSet<_>>().len();
        let by_seed = seeds(old).max(seeds(new)) > 1;
        let before = keyed(old, by_seed);
        let mut after: BTreeMap<_, _> = keyed(new, by_seed).into_iter().collect();
        let pairs: Vec<_> =
            before.into_iter().map(|(key, old)| (old, after.remove(&key))).collect();
        let shared: Vec<_> = pairs.iter().filter_map(|&(old, new)| Some((old, new?))).collect();
        if shared.is_empty() {
            bail!("the two campaigns have no flight in common");
        }
        let mut comparison = Self { lines: settings(old, new, &shared), ..Self::default() };
        for (old, new) in pairs {
            comparison.add(old, new);
        }
        comparison
            .lines
            .extend(after.values().map(|it| format!("[NEW] {}: {}", it.name, standing(it))));
        let Self { worse, better, .. } = comparison;
        let flights = counted(shared.len(), "flight");
        comparison.lines.push(format!("{flights} compared: {worse} worse, {better} better"));
        Ok(comparison)
    }

    pub fn is_worse(&self) -> bool {
        self.worse > 0
    }

    fn add(&mut self, old: &CaseResult, new: Option<&CaseResult>) {
        let Some(new) = new else {
            self.worse += 1;
            return self.lines.push(format!(
                "[WORSE] {}: {} -> not flown",
                old.name,
                standing(old)
            ));
        };
        let outcomes = old.outcome().zip(new.outcome());
        let rank = |it: &CaseResult| {
            [Outcome::Pass, Outcome::Fail].iter().take_while(|&&v| v != it.verdict).count()
        };
        let has_crashed_anew =
            old.outcome().is_none() && new.outcome().is_some_and(FlightOutcome::is_unsafe);
        let moved = old.safety.as_ref().zip(new.safety.as_ref()).is_some_and(|(old, new)| {
            (new.deviation - old.deviation).abs()
                > NOTICED_METRES.max(NOTICED_SHARE * old.deviation)
                || old.mode_names() != new.mode_names()
        });
        // A flight that now meets its expectations may have done so by entering a failsafe.
        let is_mended =
            rank(new) < rank(old) && !new.outcome().is_some_and(FlightOutcome::is_unsafe);
        let word = if rank(new) > rank(old)
            || !is_mended && (has_crashed_anew || outcomes.is_some_and(|(old, new)| new > old))
        {
            self.worse += 1;
            "WORSE"
        } else if rank(new) < rank(old) || outcomes.is_some_and(|(old, new)| new < old) {
            self.better += 1;
            "BETTER"
        } else if moved {
            "CHANGED"
        } else {
            return;
        };
        self.lines.push(format!("[{word}] {}: {} -> {}", old.name, standing(old), standing(new)));
    }
}

fn keyed(run: &Record, by_seed: bool) -> Vec<(Key, &CaseResult)> {
    let mut counts = BTreeMap::<String, usize>::new();
    let mut key = |it: &CaseResult| {
        let what = format!("{:?}", (&it.key, &it.variables, by_seed.then_some(it.seed)));
        (what.clone(), *counts.entry(what).and_modify(|count| *count += 1).or_default())
    };
    run.results.iter().map(|result| (key(result), result)).collect()
}

fn standing(result: &CaseResult) -> String {
    match &result.safety {
        Some(safety) => format!("{} {safety}", result.verdict),
        None => format!("{} {}", result.verdict, result.summary()),
    }
}

/// What flew, where that differs.
fn settings(old: &Record, new: &Record, shared: &[(&CaseResult, &CaseResult)]) -> Vec<String> {
    let mut lines = BTreeSet::new();
    let mut note = |what: &str, old: Option<String>, new: Option<String>| {
        if old != new {
            let [old, new] = [old, new].map(|it| it.unwrap_or_else(|| "not recorded".to_owned()));
            lines.insert(format!("{what}: {old} -> {new}"));
        }
    };
    let target = |run: &Record| Some(format!("{} on {}", run.header.sim_mode, run.header.target));
    note("Autopilot", target(old), target(new));
    note("Build", old.header.build_digest.clone(), new.header.build_digest.clone());
    note("Seed", Some(old.header.seed.to_string()), Some(new.header.seed.to_string()));
    for (before, after) in
        shared.iter().filter(|(old, new)| old.safety.is_some() && new.safety.is_some())
    {
        note("Firmware", before.firmware.clone(), after.firmware.clone());
        let [was, is] = [(old, before), (new, after)]
            .map(|(run, it)| run.header.vehicles.get(&it.vehicle_name));
        let edited =
            if was != is && before.vehicle_name == after.vehicle_name { ", edited" } else { "" };
        note(
            "Vehicle",
            Some(before.vehicle_name.clone()),
            Some(format!("{}{edited}", after.vehicle_name)),
        );
        for name in before.parameters.keys().chain(after.parameters.keys()) {
            let value = |it: &CaseResult| it.parameters.get(name).map(f64::to_string);
            note(&format!("Parameter {name}"), value(before), value(after));
        }
    }
    lines.into_iter().collect()
}

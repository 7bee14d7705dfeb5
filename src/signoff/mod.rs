//! A matrix of boards by tests for one firmware, and what stands in the way of releasing it.

mod limits;
mod render;
#[cfg(test)]
mod tests;
mod waivers;

use std::collections::{BTreeMap, BTreeSet};

use self::limits::Review;
pub use self::waivers::Waiver;
use crate::firmware::{GitHash, boards};
use crate::model::{GATE, Identity, Outcome};
use crate::profile::Profile;
use crate::report::caveats::Caveat;
use crate::report::results::{Results, TestRecord};
use crate::text;

/// What the runs are held to.
#[derive(Debug, Default)]
pub struct Terms {
    /// Without one, the firmware is that of the newest run.
    pub firmware: Option<GitHash>,
    /// For the limits. Without one, each run is held to its own.
    pub profile: Option<Profile>,
    /// Besides those that the runs required. If nothing is required, everything is.
    pub required: Vec<String>,
    /// Types of board that must have been run, by `HW arch` or by build target.
    pub boards: Vec<String>,
    pub waivers: Vec<Waiver>,
    /// As `YYYY-MM-DD`.
    pub today: String,
}

#[derive(Debug, Default)]
pub struct Signoff {
    git_hash: String,
    today: String,
    columns: Vec<Column>,
    rows: Vec<Row>,
    blockers: Vec<String>,
    waived: Vec<String>,
    overrides: Vec<String>,
    /// What was not tested, and what only warned.
    caveats: Vec<String>,
    notes: Vec<String>,
    /// Each one's folder, and what is said of it.
    runs: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
struct Column {
    test: String,
    required: bool,
}

#[derive(Debug)]
struct Row {
    board: String,
    cells: Vec<String>,
}

/// A run that reached a board, with the name by which the user knows it.
struct AdmittedRun<'a> {
    name: &'a str,
    board: &'a Identity,
    results: &'a Results,
    /// Its profile, if that is one of ours.
    built_in: Option<Profile>,
}

impl Signoff {
    pub fn of(reports: &[(String, Results)], terms: &Terms) -> Self {
        let mut signoff = Self { today: terms.today.clone(), ..Self::default() };
        let runs = signoff.admit(reports, terms);
        signoff.columns = columns(&runs, terms);
        if signoff.columns.is_empty() || runs.is_empty() {
            signoff.blockers.push("no test was run on this firmware".to_owned());
        }
        for wanted in terms.boards.iter().filter(|it| !runs.iter().any(|run| run.is_of_type(it))) {
            signoff
                .blockers
                .push(format!("no board of the type {wanted} was run on this firmware"));
        }
        let mut boards = BTreeMap::<_, Vec<_>>::new();
        for run in &runs {
            signoff.add_caveats(run);
            boards.entry((&run.board.hw_arch, &run.board.guid)).or_default().push(run);
        }
        let (expired, mut unused): (Vec<_>, Vec<_>) =
            terms.waivers.iter().partition(|waiver| waiver.expires < terms.today);
        let valid = unused.clone();
        for runs in boards.values() {
            let used = signoff.add_row(runs, terms.profile.as_ref(), &valid);
            unused.retain(|waiver| !used.contains(waiver));
        }
        let notes = expired.iter().map(|waiver| (waiver, format!("expired on {}", waiver.expires)));
        let notes = notes.chain(unused.iter().map(|waiver| (waiver, "matches no fault".into())));
        signoff.notes.extend(notes.map(|(Waiver { board, check, .. }, why)| {
            format!("the waiver for {check} on {board} {why}")
        }));
        signoff
    }

    pub fn is_granted(&self) -> bool {
        self.blockers.is_empty()
    }

    /// The runs on the firmware that is being signed off, newest first.
    fn admit<'a>(
        &mut self,
        reports: &'a [(String, Results)],
        terms: &Terms,
    ) -> Vec<AdmittedRun<'a>> {
        let mut runs = Vec::new();
        for (name, results) in reports {
            self.runs.push((
                name.clone(),
                format!("{name}: {}, {}", results.started, results.verdict().0),
            ));
            let built_in = results.profile.as_ref().and_then(|it| Profile::built_in(it)?.ok());
            match &results.identity {
                Some(board) => runs.push(AdmittedRun { name, board, results, built_in }),
                None => self.blockers.push(format!("{name} never reached a board")),
            }
        }
        runs.sort_by_key(|run| std::cmp::Reverse(&run.results.started));
        let hashes = runs.iter().map(|run| &run.board.git_hash);
        let is_wanted = |hash: &&String| terms.firmware.as_ref().is_none_or(|it| it.matches(hash));
        let hash = hashes.clone().find(is_wanted).cloned();
        self.git_hash =
            hash.or(terms.firmware.as_ref().map(GitHash::to_string)).unwrap_or_default();
        let mut admitted: Vec<AdmittedRun> = Vec::new();
        for run in runs {
            let name = run.name;
            let hash = &run.board.git_hash;
            if run.board.is_virtual {
                self.blockers.push(format!("{name} ran on the VIRTUAL board"));
            }
            if !run.results.unrestored.is_empty() {
                self.notes.push(format!("{name} did not leave its board as it was found"));
            }
            if hash.is_empty() || *hash != self.git_hash {
                self.blockers.push(format!("{name} ran on other firmware: {hash}"));
            } else if let Some(other) = admitted.iter().find(|other| other.is_other_build(&run)) {
                self.blockers.push(format!("{name} ran on another build than {}", other.name));
            } else {
                admitted.push(run);
            }
        }
        admitted
    }

    fn add_caveats(&mut self, run: &AdmittedRun) {
        let caveats = run.results.caveats();
        for (caveat, lines) in caveats.sections().filter(|(it, _)| *it != Caveat::Override) {
            let tag = caveat.tag().to_lowercase();
            self.caveats.extend(lines.iter().map(|line| format!("{}: {tag}: {line}", run.name)));
        }
    }

    /// Judges one board's runs, and gives the waivers that it took.
    fn add_row<'w>(
        &mut self,
        runs: &[&AdmittedRun],
        profile: Option<&Profile>,
        waivers: &[&'w Waiver],
    ) -> Vec<&'w Waiver> {
        let mut cells = Vec::new();
        let mut used = Vec::new();
        let Some(AdmittedRun { board, .. }) = runs.first() else { return used };
        let model = board.hw_arch.as_deref().unwrap_or("board");
        let label = if board.is_virtual { " (VIRTUAL)" } else { "" };
        let label = text::one_line(&format!("{model} {}{label}", board.guid));
        for Column { test, required } in &self.columns {
            let records = runs.iter().flat_map(|run| &run.results.tests);
            let records: Vec<_> = records.filter(|record| record.test == *test).collect();
            let (mut status, mut objections) = findings(&records, *required);
            let Review { listed, shortfalls } = Review::of(test, runs, profile);
            self.overrides.extend(listed);
            if objections.is_empty() && !shortfalls.is_empty() {
                "PARTIAL".clone_into(&mut status);
            }
            for shortfall in &shortfalls {
                let error = format!("passed only with an override: {}", shortfall.detail);
                objections.entry(shortfall.subject.as_deref()).or_insert(error);
            }
            let blockers_before = self.blockers.len();
            for (check, what) in &objections {
                let place = check.map_or_else(|| test.clone(), |check| format!("{test}/{check}"));
                let error = format!("{label}: {place}: {what}");
                match waivers.iter().find(|waiver| waiver.covers(board, test, *check)) {
                    Some(waiver @ Waiver { reason, expires, .. }) => {
                        self.waived.push(format!("{error}; waived until {expires}: {reason}"));
                        used.push(*waiver);
                    }
                    None => self.blockers.push(error),
                }
            }
            let is_waived = !objections.is_empty() && self.blockers.len() == blockers_before;
            cells.push(if is_waived { "WAIVED".to_owned() } else { status });
        }
        self.rows.push(Row { board: label, cells });
        used
    }
}

impl AdmittedRun<'_> {
    fn is_of_type(&self, wanted: &str) -> bool {
        let Some(hw_arch) = &self.board.hw_arch else { return false };
        let is = |name: &str| {
            name.replace('-', "_").eq_ignore_ascii_case(&wanted.trim().replace('-', "_"))
        };
        is(hw_arch) || boards::by_hw_arch(hw_arch).is_some_and(|model| is(&model.target))
    }

    /// One commit can be built in many ways, and from a tree with changes in it.
    fn is_other_build(&self, other: &Self) -> bool {
        let marks = |run: &Self| {
            let image = run.results.firmware.as_ref().and_then(|it| it.image_sha256.clone());
            [run.board.variant.clone(), run.board.build_time.clone(), image]
        };
        let differ = |pair| matches!(pair, (Some(a), Some(b)) if a != b);
        self.board.hw_arch == other.board.hw_arch
            && marks(self).into_iter().zip(marks(other)).any(differ)
    }
}

fn columns(runs: &[AdmittedRun], terms: &Terms) -> Vec<Column> {
    let queued = || runs.iter().flat_map(|run| &run.results.queue);
    let required = queued().filter(|planned| planned.required).map(|planned| &planned.test);
    let prescribed = runs.iter().flat_map(|run| &run.results.required);
    let required: BTreeSet<_> = required.chain(prescribed).chain(&terms.required).collect();
    let ran = runs.iter().flat_map(|run| &run.results.tests);
    let ran = ran.filter(|record| record.test != GATE || record.has_failed());
    let tests = queued().map(|planned| &planned.test).chain(ran.map(|record| &record.test));
    let mut seen = BTreeSet::new();
    let column = |test: &String| Column {
        test: test.clone(),
        required: test != GATE && (required.is_empty() || required.contains(test)),
    };
    let left_out = runs.iter().flat_map(|run| &run.results.overrides).map(|it| &it.test);
    tests
        .chain(&terms.required)
        .chain(left_out)
        .filter(|test| seen.insert(*test))
        .map(column)
        .collect()
}

/// What is wrong, by check, or under `None` if with the test as a whole.
type Objections<'a> = BTreeMap<Option<&'a str>, String>;

/// One board's status in one test. A later pass does not undo a failure.
fn findings<'a>(records: &[&'a TestRecord], required: bool) -> (String, Objections<'a>) {
    let mut objections = Objections::new();
    for record in records.iter().filter(|record| record.has_failed()) {
        objections
            .extend(record.failures().map(|check| (Some(&*check.name), check.detail.clone())));
        if record.failures().next().is_none() {
            objections.insert(None, record.reason.clone());
        }
    }
    let has_failed = !objections.is_empty();
    let ended = records.iter().find(|it| matches!(it.outcome, Some(Outcome::Pass | Outcome::Fail)));
    let status = ended.or(records.first()).map_or("MISSING".to_owned(), |record| record.status());
    if required && ended.is_none() {
        let reason = records.first().map(|record| &record.reason).filter(|r| !r.is_empty());
        let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
        objections.insert(None, format!("required, but {status}{reason}"));
    }
    (if has_failed { "FAIL".to_owned() } else { status }, objections)
}

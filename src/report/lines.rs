//! px4bench's text output. Scripts parse the shape of these lines, so it is stable.

use super::caveats::{Caveat, Caveats};
use crate::harness::Test;
use crate::model::{
    Check, EventKind, Exit, FirmwareVersion, GATE, Identity, Instruction, Outcome, RunInfo,
    TestResult,
};
use crate::suite::BootHealth;
use crate::text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// As `run_bench_suite.py` prints.
    #[default]
    Suite,
    /// As one test's script prints.
    Single,
}

#[derive(Debug, Default)]
pub struct Lines {
    layout: Layout,
    run: Option<RunInfo>,
    identity: Option<Identity>,
    /// Of the running test; `None` between tests.
    checks: Option<Vec<Check>>,
    /// The test that started last.
    test: String,
    results: Vec<TestResult>,
    caveats: Caveats,
    has_passed_gate: bool,
}

impl Lines {
    pub fn new(layout: Layout) -> Self {
        Self { layout, ..Self::default() }
    }

    /// What to print for an event, which may have been read from a file.
    pub fn of(&mut self, event: &EventKind) -> Vec<String> {
        self.compose(event).iter().map(|line| text::plain(line)).collect()
    }

    fn compose(&mut self, event: &EventKind) -> Vec<String> {
        let is_suite = self.layout == Layout::Suite;
        if let Some((caveat, what)) = Caveat::in_event(event) {
            let test = self.checks.as_ref().map(|_| self.test.as_str());
            self.caveats.add(caveat, test, what);
        }
        match event {
            EventKind::RunStarted(run) => {
                self.run = Some(run.clone());
                self.caveats = Caveats::of_overrides(&run.overrides);
                let label = if is_suite { "suite report dir" } else { "[INFO] report dir" };
                vec![format!("{label}: {}", run.folder.display())]
            }
            EventKind::Identified(identity) => self.identified(identity),
            EventKind::TestStarted { test, arguments } => {
                self.checks = Some(Vec::new());
                self.test.clone_from(test);
                if !is_suite || test == GATE {
                    return Vec::new();
                }
                let connections = self.run.iter().flat_map(|run| &run.connections);
                let words: Vec<_> = connections.chain(arguments).map(String::as_str).collect();
                let mut queue = self.run.iter().flat_map(|run| &run.queue);
                let how = if queue.any(|it| it.test == *test && it.is_profiles_own) {
                    "from the profile".to_owned()
                } else {
                    format!("fmubench test {test} {}", words.join(" "))
                };
                vec![rule('='), format!("RUN {test}: {how}"), rule('=')]
            }
            EventKind::Check(check) => self.checked(check),
            EventKind::Note { text } | EventKind::Detected { text } => {
                vec![format!("[INFO] {text}")]
            }
            EventKind::Warning { text } => vec![format!("[INFO] WARNING: {text}")],
            EventKind::Tolerated(check) => {
                vec![format!("[INFO] WARNING: {check}")]
            }
            EventKind::Untested { text } => {
                vec![format!("[INFO] WARNING: not tested: {text}")]
            }
            EventKind::Output { text } => text::plain(text).lines().map(str::to_owned).collect(),
            EventKind::Instructed(Instruction { text, pose, .. }) => {
                let drawing = pose.iter().flat_map(|pose| pose.drawing()).map(str::trim_end);
                [text.as_str()].into_iter().chain(drawing).map(str::to_owned).collect()
            }
            EventKind::Unrestored { remaining } => {
                let head =
                    [rule('!'), "THE BOARD IS NOT AS IT WAS FOUND. Still to put back:".to_owned()];
                let tail = [
                    "Reconnect it and run `fmubench restore CONNECTION` before it flies."
                        .to_owned(),
                    rule('!'),
                ];
                let items = remaining.iter().map(|item| format!("  {}", text::one_line(item)));
                head.into_iter().chain(items).chain(tail).collect()
            }
            EventKind::TestFinished(result) => self.finished(result),
            EventKind::RunFinished { exit } => {
                if let Some(run) = &self.run {
                    run.restore_order(&mut self.results, |result| &result.test);
                }
                self.summary(*exit)
            }
            _ => Vec::new(),
        }
    }

    /// Advice that the test has given already is not repeated.
    fn checked(&mut self, check: &Check) -> Vec<String> {
        let tag = if check.passed { "PASS" } else { "FAIL" };
        let mut lines = vec![joined(&format!("[{tag}] {}", check.name), ": ", &check.detail)];
        if let Some(explanation) = &check.explanation {
            let mut earlier = self.checks.iter().flatten().filter_map(|it| it.explanation.as_ref());
            let is_repeat = earlier.any(|it| it.causes == explanation.causes);
            let shown = explanation.labelled().take(if is_repeat {
                explanation.evidence.len()
            } else {
                usize::MAX
            });
            lines.extend(shown.map(|(label, text)| format!("[INFO]   {label}: {text}")));
        }
        self.checks.iter_mut().for_each(|checks| checks.push(check.clone()));
        lines
    }

    fn identified(&mut self, identity: &Identity) -> Vec<String> {
        if self.identity.replace(identity.clone()).as_ref() == Some(identity) {
            return Vec::new();
        }
        let label = identity.is_virtual.then(|| {
            "[INFO] VIRTUAL BOARD: these results say nothing about any hardware".to_owned()
        });
        let Some(connection) = self
            .run
            .as_ref()
            .and_then(|run| run.connections.first())
            .filter(|_| self.layout == Layout::Suite)
        else {
            return Vec::from_iter(label);
        };
        let rows = [
            ("PX4 git-hash:", Some(identity.git_hash.as_str())),
            ("PX4 version:", identity.version.as_ref().map(FirmwareVersion::as_str)),
            ("HW arch:", identity.hw_arch.as_deref()),
            ("OS version:", identity.os_version.as_deref()),
            ("PX4GUID:", Some(identity.guid.as_str())),
        ];
        let rows =
            rows.into_iter().filter_map(|(label, value)| Some(format!("  {label:<14} {}", value?)));
        let head = [rule('='), format!("FIRMWARE ON BOARD ({connection})")];
        head.into_iter().chain(rows).chain([rule('=')]).chain(label).collect()
    }

    fn finished(&mut self, result: &TestResult) -> Vec<String> {
        let TestResult { test, outcome, reason, seconds } = result;
        let checks = self.checks.take();
        let mut lines =
            checks.as_deref().map(|checks| test_summary(result, checks)).unwrap_or_default();
        if test == GATE {
            self.has_passed_gate = *outcome == Outcome::Pass;
            lines.extend(self.run.iter().filter(|_| self.has_passed_gate).flat_map(announcement));
            return lines;
        }
        if self.layout == Layout::Suite {
            match (checks, outcome) {
                (Some(_), _) => lines.push(joined(
                    &format!("--> {test} {outcome} ({seconds:.1}s)"),
                    " - ",
                    reason,
                )),
                (None, Outcome::Skip) => lines.push(format!("SKIP {test}")),
                (None, _) => {}
            }
        }
        self.results.push(result.clone());
        lines
    }

    fn summary(&self, exit: Exit) -> Vec<String> {
        let Some(run) = &self.run else { return Vec::new() };
        if self.layout == Layout::Single {
            // The other scripts end on their summary.
            let is_boot_health = run.queue.iter().any(|planned| planned.test == BootHealth::NAME);
            let folder = run.folder.display();
            let hint = format!(
                "baseline later with: fmubench test boot_health --baseline {folder} <NEWDIR>"
            );
            return if is_boot_health {
                vec![format!("report dir: {folder}"), hint]
            } else {
                Vec::new()
            };
        }
        if !self.has_passed_gate {
            let cause =
                if exit == Exit::Interrupted { "interrupted" } else { "firmware gate failed" };
            return vec![format!("{cause}; no test was run.")];
        }
        let width =
            self.results.iter().map(|result| result.test.len()).fold("TEST".len(), usize::max);
        let row = |TestResult { test, outcome, reason, seconds }: &TestResult| {
            format!("{test:<width$}  {outcome:<6}  {seconds:>8.1}  {reason}")
        };
        let count =
            |outcome| self.results.iter().filter(|result| result.outcome == outcome).count();
        let mut lines = vec![String::new(), rule('='), "BENCH SUITE SUMMARY".to_owned(), rule('=')];
        lines.extend([
            format!("{:<width$}  {:<6}  {:>8}  DETAIL", "TEST", "STATUS", "TIME(s)"),
            rule('-'),
        ]);
        lines.extend(self.results.iter().map(row).chain([rule('-')]));
        for (kind, caveats) in self.caveats.sections() {
            lines.push(format!("{}:", kind.heading()));
            lines.extend(caveats.iter().map(|caveat| format!("  {caveat}")));
        }
        if self.identity.as_ref().is_some_and(|identity| identity.is_virtual) {
            lines.push("on the VIRTUAL board".to_owned());
        }
        if let counts @ ((1.., _) | (_, 1..)) = (count(Outcome::Cancelled), count(Outcome::Error)) {
            lines.push(format!(
                "without a verdict: {} cancelled, {} tool errors",
                counts.0, counts.1
            ));
        }
        let [passed, failed, skipped] = [Outcome::Pass, Outcome::Fail, Outcome::Skip].map(count);
        lines.push(format!("{passed} passed, {failed} failed, {skipped} skipped"));
        lines
    }
}

/// The closing lines of one test.
pub fn test_summary(result: &TestResult, checks: &[Check]) -> Vec<String> {
    let TestResult { test, outcome, reason, seconds } = result;
    let (failed, total): (Vec<_>, _) =
        (checks.iter().filter(|check| !check.passed).collect(), checks.len());
    let verdict = match outcome {
        Outcome::Skip => return vec![format!("[INFO] SKIP: {reason}")],
        Outcome::Pass => format!("{total} checks"),
        Outcome::Fail => format!("{}/{total} checks failed", failed.len()),
        Outcome::Cancelled | Outcome::Error => reason.clone(),
    };
    let head = ["-".repeat(60), format!("{test}: {outcome} ({verdict}, {seconds:.1}s)")];
    let failures = failed
        .iter()
        .map(|check| joined(&format!("  FAILED: {}", check.name), " - ", &check.detail));
    head.into_iter().chain(failures).collect()
}

fn announcement(run: &RunInfo) -> Vec<String> {
    let names = |skipped_only: bool| {
        let tests = run.queue.iter().filter(|planned| planned.skipped || !skipped_only);
        tests.map(|planned| planned.test.as_str()).collect::<Vec<_>>().join(", ")
    };
    let connection = |index: usize| run.connections.get(index).map_or("(none)", String::as_str);
    let mut lines = vec![
        String::new(),
        "PX4 bench-test suite".to_owned(),
        format!("  connection : {}", connection(0)),
        format!("  connection2: {}", connection(1)),
        format!("  sequence   : {}", names(false)),
    ];
    lines.extend(
        Some(names(true))
            .filter(|names| !names.is_empty())
            .map(|names| format!("  skipping   : {names}")),
    );
    let profile = run.profile.as_deref().map(text::one_line);
    lines.extend(profile.map(|profile| format!("  profile    : {profile}")));
    lines.push(String::new());
    lines
}

fn rule(of: char) -> String {
    of.to_string().repeat(70)
}

fn joined(head: &str, separator: &str, detail: &str) -> String {
    if detail.is_empty() { head.to_owned() } else { format!("{head}{separator}{detail}") }
}

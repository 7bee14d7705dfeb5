//! `fmubench test boot_health --baseline OLD NEW`.

use std::path::PathBuf;

use crate::compare::baseline;
use crate::harness::options;
use crate::model::{EventKind, Exit, Outcome, TestResult};
use crate::report::{Layout, Lines};
use crate::terminal;

const NAME: &str = "boot_health_baseline";

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Baseline")]
pub struct Flags {
    /// Compare two boot_health folders, ours or px4bench's, instead of testing a board
    #[arg(long, num_args = 2, value_names = ["OLDDIR", "NEWDIR"])]
    baseline: Vec<PathBuf>,
    /// How far a topic's rate may move, in percent
    #[arg(long, default_value_t = 30.0, value_parser = options::amount)]
    tolerance: f64,
}

pub fn run(flags: &Flags) -> Exit {
    let [old, new] = &flags.baseline[..] else {
        return terminal::setup_error("--baseline takes two folders, once");
    };
    let findings = baseline::compare(old, new, flags.tolerance);
    let failed =
        findings.iter().any(|event| matches!(event, EventKind::Check(check) if !check.passed));
    let (outcome, exit) =
        if failed { (Outcome::Fail, Exit::Failed) } else { (Outcome::Pass, Exit::Passed) };
    let started = EventKind::TestStarted { test: NAME.to_owned(), arguments: Vec::new() };
    let finished = EventKind::TestFinished(TestResult {
        test: NAME.to_owned(),
        outcome,
        reason: String::new(),
        seconds: 0.0,
    });
    let mut lines = Lines::new(Layout::Single);
    terminal::print(
        [started].into_iter().chain(findings).chain([finished]).flat_map(|event| lines.of(&event)),
    );
    exit
}

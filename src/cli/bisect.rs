//! `run --bisect`: the exit codes that `git bisect run` understands.

use std::process::ExitCode;

use super::job::{self, Printer};
use crate::engine::{Command, Setup};
use crate::jobs::flash::install::BOOT_AFTER_FLASHING;
use crate::jobs::flash::source::BUILD;
use crate::model::{Check, EventKind, Exit};
use crate::report::{Layout, Lines};

const SKIP: u8 = 125;
const STOP: u8 = 128;

/// Follows the gate, where most failures are not the commit's.
struct Gate {
    lines: Lines,
    is_passed: bool,
    failure: Option<Check>,
}

/// Gives `Failed` only for a commit that is to blame, and `Skipped` for one that cannot be tested.
pub async fn run(setup: Setup, job: Command) -> Exit {
    let mut gate = Gate { lines: Lines::new(Layout::Suite), is_passed: false, failure: None };
    let exit = job::run_with(setup, job, &mut gate).await;
    match gate.failure.filter(|_| exit == Exit::Failed) {
        Some(check) if check.name == BUILD => Exit::Skipped,
        Some(check) if !check.detail.contains(BOOT_AFTER_FLASHING) => Exit::Setup,
        _ => exit,
    }
}

impl Printer for &mut Gate {
    fn event(&mut self, event: EventKind) {
        match &event {
            EventKind::FirmwareSettled(_) => self.is_passed = true,
            EventKind::Check(check) if !check.passed && !self.is_passed => {
                self.failure.get_or_insert_with(|| check.clone());
            }
            _ => {}
        }
        self.lines.event(event);
    }
}

/// The flag is looked for by hand: a mistake in the other flags must stop the search too.
pub fn code(exit: Exit) -> ExitCode {
    if !std::env::args_os().any(|word| word == "--bisect") {
        return exit.into();
    }
    match exit {
        Exit::Passed | Exit::Failed | Exit::Interrupted => exit.into(),
        Exit::Skipped => SKIP.into(),
        Exit::Setup | Exit::Error | Exit::Unrestored => STOP.into(),
    }
}

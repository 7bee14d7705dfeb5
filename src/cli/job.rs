//! Sees one job through an engine, and prints its events.

use std::time::Duration;

use super::plain::{self, Ending, Work};
use crate::engine::{Command, Engine, OneJob, Setup};
use crate::link::GroundStation;
use crate::model::{Check, Deadline, EventKind, Exit, Progress, Prompt};
use crate::report::{Layout, Lines};
use crate::terminal;

const REDRAW: Duration = Duration::from_millis(200);

/// How a subcommand prints its job.
pub trait Printer {
    fn event(&mut self, event: EventKind);

    fn progress(&mut self, _progress: &Progress) {}
}

impl Printer for Lines {
    fn event(&mut self, event: EventKind) {
        terminal::print(self.of(&event));
    }
}

/// Prints the job in px4bench's lines.
pub async fn run(setup: Setup, job: Command, layout: Layout) -> Exit {
    run_with(setup, job, Lines::new(layout)).await
}

pub async fn run_with(setup: Setup, job: Command, printer: impl Printer) -> Exit {
    // What a ground station sent between the verdict and our exit would be in no report.
    let setup = Setup { forward: setup.forward.map(GroundStation::read_only), ..setup };
    let mut work = match Engine::start(setup) {
        Ok(engine) => PrintedJob { job: OneJob::start(engine, job), printer },
        Err(error) => return terminal::setup_error(error),
    };
    if plain::drive(&mut work).await == Ending::Abandoned {
        terminal::complain(format_args!("\n{}", plain::RESTORE_BY_HAND));
        return Exit::Interrupted;
    }
    work.job.exit()
}

struct PrintedJob<P> {
    job: OneJob,
    printer: P,
}

impl<P: Printer> Work for PrintedJob<P> {
    async fn advance(&mut self) -> bool {
        let mut progress = self.job.engine.progress.clone();
        progress.mark_unchanged();
        let event = tokio::select! {
            biased;
            event = self.job.next_event() => event,
            Ok(()) = progress.changed() => {
                self.printer.progress(&progress.borrow());
                return true;
            }
        };
        match event {
            None => return false,
            Some(EventKind::Error { text }) => terminal::error(text),
            Some(event) => {
                let rings = matches!(event, EventKind::Instructed(_)) && terminal::is_attended();
                self.printer.event(event);
                if rings {
                    terminal::print_open('\x07');
                }
            }
        }
        true
    }

    fn question(&self) -> Option<&Prompt> {
        self.job.question()
    }

    fn answer(&mut self, typed: Option<String>) {
        self.job.answer(typed);
    }

    fn stop(&mut self) {
        self.job.stop();
    }
}

/// For a job whose result is its output.
pub async fn run_quietly(setup: Setup, job: Command) -> Exit {
    run_with(setup, job, ResultPrinter { next_redraw: Deadline::after(REDRAW) }).await
}

/// Only the result goes to standard output.
struct ResultPrinter {
    next_redraw: Deadline,
}

impl Printer for ResultPrinter {
    fn event(&mut self, event: EventKind) {
        terminal::status("");
        match event {
            EventKind::Output { text }
            | EventKind::Check(Check { passed: true, detail: text, .. }) => {
                terminal::print([text]);
            }
            EventKind::Check(failed) => terminal::error(failed.detail),
            EventKind::Note { text } | EventKind::Warning { text } => terminal::complain(text),
            _ => {}
        }
    }

    fn progress(&mut self, Progress { label, fraction }: &Progress) {
        if let Some(done) = fraction.filter(|_| self.next_redraw.has_passed()) {
            self.next_redraw = Deadline::after(REDRAW);
            terminal::status(&format!("{:3.0}%  {label}", done * 100.0));
        }
    }
}

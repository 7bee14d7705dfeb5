//! The command line: arguments in, lines and an exit code out.

mod baseline;
mod bench_file;
mod bisect;
mod calibrate;
mod campaign;
mod compare;
mod connection;
mod console;
mod crash;
mod demo;
mod doctor;
mod flash;
mod gate;
mod get;
mod install;
mod job;
mod learn;
mod ledger;
mod line;
mod log;
mod params;
mod plain;
mod put;
#[cfg(test)]
mod reference;
mod replay;
mod restore;
mod run;
mod script;
mod shell;
mod signoff;
mod sim;
mod test;

use std::process::ExitCode;
use std::{panic, thread};

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tokio::runtime::Runtime;

use crate::host::debug_log;
use crate::model::Exit;
use crate::suite;
use crate::terminal::{self, output};
use crate::tui::Screen;

const EXIT_CODES: &str = "Exit codes: 0 passed, 1 a check failed, 2 usage or set-up, 3 a tool or host error, \
    4 the board could not be restored, 75 nothing but skips, 130 interrupted.";

/// Qualifies PX4 flight controllers on a desk.
///
/// Without a command it opens the console, and finds the board if none is named.
#[derive(Debug, Parser)]
#[command(version, after_help = EXIT_CODES, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    console: console::Args,
    /// Show the debug log on standard error; in the console, redirect that to a file
    #[arg(short, long, global = true, help_heading = "Diagnosis")]
    verbose: bool,
}

#[derive(Debug, Subcommand)]
enum Action {
    Run(Box<run::Args>),
    Test(test::Args),
    Calibrate(calibrate::Args),
    Shell(shell::Args),
    Script(script::Args),
    Get(get::Args),
    Put(put::Args),
    Log(log::Args),
    Crash(crash::Args),
    Replay(replay::Args),
    Flash(flash::Args),
    Restore(restore::Args),
    Doctor(doctor::Args),
    Learn(learn::Args),
    Params(params::Args),
    Campaign(campaign::Args),
    Line(Box<line::Args>),
    Ledger(ledger::Args),
    Compare(compare::Args),
    Signoff(signoff::Args),
    Sim(sim::Args),
    #[command(flatten)]
    Install(install::Action),
}

/// Runs the program with this process's arguments.
pub fn main(registered: Result<(), suite::BadRegistration>) -> ExitCode {
    // The runtime outlives the job, so that a signal still ends a wait for stalled output.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let exit = match (&runtime, registered, parse()) {
        (Err(error), ..) => terminal::setup_error(format_args!("cannot start: {error}")),
        (_, Err(error), _) => terminal::setup_error(error),
        (.., Err(unparsed)) => explain(&unparsed),
        (Ok(runtime), Ok(()), Ok(cli)) => runtime.block_on(run(cli)),
    };
    let exit = terminal::finish(exit);
    // A thread may still be waiting for a line from the terminal.
    runtime.map(Runtime::shutdown_background).ok();
    bisect::code(exit)
}

fn parse() -> Result<Cli, clap::Error> {
    let mut command = Cli::command();
    let matches = command.try_get_matches_from_mut(std::env::args_os())?;
    connection::check_board_names(&matches)
        .map_err(|unknown| clap::Error::raw(ErrorKind::InvalidValue, unknown + "\n"))?;
    Cli::from_arg_matches(&matches).map_err(|error| error.format(&mut command))
}

/// Prints the help, the version, or what is wrong with the arguments.
fn explain(unparsed: &clap::Error) -> Exit {
    // In `fmubench push PORT FILE`, clap takes `push` for a port and blames a later word.
    let first = std::env::args_os().nth(1).unwrap_or_default();
    let typo = console::mistyped_command(&first.to_string_lossy(), &Cli::command());
    if let Some(typo) = typo.filter(|_| unparsed.use_stderr()) {
        return terminal::setup_error(typo);
    }
    output::note_loss(unparsed.print());
    if unparsed.use_stderr() { Exit::Setup } else { Exit::Passed }
}

async fn run(cli: Cli) -> Exit {
    debug_log::install(if cli.verbose { complain_off_screen } else { |_| {} });
    log_panics();
    match cli.action {
        Some(action) => action.run().await,
        None => console::run(cli.console, Cli::command()).await,
    }
}

/// A panic on any thread but this one is caught, and reported as an error.
fn log_panics() {
    let front_end = thread::current().id();
    panic::set_hook(Box::new(move |panic| {
        tracing::error!("{panic}");
        if thread::current().id() == front_end {
            Screen::close();
            terminal::error(panic);
            output::flush();
        } else {
            complain_off_screen(&panic.to_string());
        }
    }));
}

fn complain_off_screen(line: &str) {
    if !Screen::shows_stderr() {
        terminal::complain(line);
    }
}

impl Action {
    async fn run(self) -> Exit {
        match self {
            Self::Run(args) => run::run(*args).await,
            Self::Test(args) => test::run(args).await,
            Self::Calibrate(args) => calibrate::run(args).await,
            Self::Shell(args) => shell::run(args).await,
            Self::Script(args) => script::run(args).await,
            Self::Get(args) => get::run(args).await,
            Self::Put(args) => put::run(args).await,
            Self::Log(args) => log::run(&args),
            Self::Crash(args) => crash::run(&args),
            Self::Replay(args) => replay::run(args).await,
            Self::Flash(args) => flash::run(args).await,
            Self::Restore(args) => restore::run(args).await,
            Self::Learn(args) => learn::run(args).await,
            Self::Params(args) => params::run(args).await,
            Self::Campaign(args) => campaign::run(args).await,
            Self::Line(args) => line::run(*args).await,
            Self::Ledger(args) => ledger::run(args),
            Self::Compare(args) => compare::run(&args),
            Self::Signoff(args) => signoff::run(&args),
            Self::Doctor(args) => doctor::run(args).await,
            Self::Install(action) => install::run(action, Cli::command()),
            Self::Sim(args) => sim::run(args).await,
        }
    }
}

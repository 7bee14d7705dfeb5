//! The command line: arguments in, lines and an exit code out.

mod baseline;
mod campaign;
mod compare;
mod connection;
mod console;
mod doctor;
mod flash;
mod gate;
mod get;
mod headless;
mod install;
mod learn;
mod ledger;
mod line;
mod params;
mod restore;
mod run;
mod shell;
mod signoff;
mod sim;
mod test;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::model::Exit;
use crate::suite;
use crate::terminal;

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
}

#[derive(Debug, Subcommand)]
enum Action {
    Run(Box<run::Args>),
    Test(test::Args),
    Shell(shell::Args),
    Get(get::Args),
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
    if let Err(error) = registered {
        return terminal::setup_error(error).into();
    }
    let exit = match Cli::try_parse() {
        Ok(cli) => run(cli),
        Err(unparsed) => explain(&unparsed),
    };
    terminal::settle(exit).into()
}

/// Prints the help, the version, or what is wrong with the arguments.
fn explain(unparsed: &clap::Error) -> Exit {
    // In `fmubench put PORT FILE`, clap takes `put` for a port and blames a later word.
    let first = std::env::args_os().nth(1).unwrap_or_default();
    let typo = console::mistyped_command(&first.to_string_lossy(), &Cli::command());
    if let Some(typo) = typo.filter(|_| unparsed.use_stderr()) {
        return terminal::setup_error(typo);
    }
    terminal::remember_loss(unparsed.print());
    if unparsed.use_stderr() { Exit::Setup } else { Exit::Passed }
}

fn run(cli: Cli) -> Exit {
    // With a second thread, a test that waits for the disk does not keep a link from being read.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let runtime = match runtime {
        Ok(runtime) => runtime,
        Err(error) => return terminal::setup_error(format_args!("cannot start: {error}")),
    };
    let exit = match cli.action {
        Some(action) => runtime.block_on(action.run()),
        None => runtime.block_on(console::run(cli.console, Cli::command())),
    };
    // A thread may still be waiting for a line from the terminal.
    runtime.shutdown_background();
    exit
}

impl Action {
    async fn run(self) -> Exit {
        match self {
            Self::Run(args) => run::run(*args).await,
            Self::Test(args) => test::run(args).await,
            Self::Shell(args) => shell::run(args).await,
            Self::Get(args) => get::run(args).await,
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

//! `fmubench shell`: the nsh pane on a terminal, and plain lines for scripts and pipes.

use std::time::Duration;

use super::connection::{CONNECTION_HELP, LinkFlags};
use super::console;
use super::headless::Dialog;
use crate::engine::{Command, Engine, ShellMode};
use crate::harness::options;
use crate::link::Endpoint;
use crate::model::{BenchError, EventKind, Exit};
use crate::protocol::shell::{Output, Risk, without_comment};
use crate::terminal;
use crate::text;
use crate::tui::Screen;

/// Open the board's shell, or run commands in it
#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(help = CONNECTION_HELP)]
    connection: Endpoint,
    /// Run this command and exit with its status; without it, commands are typed or piped in
    #[arg(short, long)]
    command: Vec<String>,
    /// Seconds allowed for each command
    #[arg(long, default_value = "60", value_parser = options::seconds, value_name = "SECONDS")]
    timeout: Duration,
    /// Send commands that arm or drive outputs without asking
    #[arg(long)]
    allow_arming: bool,
    /// Send commands that drive outputs, but cannot arm, without asking
    #[arg(long)]
    allow_outputs: bool,
    #[command(flatten)]
    link: LinkFlags,
}

pub async fn run(args: Args) -> Exit {
    if args.command.is_empty() && Screen::is_available() {
        return console::shell(args.link.setup(args.connection, None)).await;
    }
    let mut interruptions = terminal::interruptions();
    let mut engine = match Engine::start(args.link.setup(args.connection, None)) {
        Ok(engine) => engine,
        Err(error) => return terminal::setup_error(error),
    };
    let outputs = args.allow_outputs.then_some(Risk::Outputs);
    let allowed = args.allow_arming.then_some(Risk::Arming).or(outputs);
    let mode = ShellMode::Script { limit: args.timeout, allowed };
    let exit = tokio::select! {
        exit = run_lines(&mut engine, args.command, mode) => exit,
        Some(_) = interruptions.recv() => Exit::Interrupted,
    };
    engine.commands.send(Command::Shutdown);
    while engine.events.recv().await.is_some() {}
    exit
}

/// Gives the status of the last command, or stops at one that could not be run.
async fn run_lines(engine: &mut Engine, commands: Vec<String>, mode: ShellMode) -> Exit {
    let is_piped = commands.is_empty();
    let mut commands = commands.into_iter();
    let mut dialog = Dialog::default();
    let mut exit = Exit::Passed;
    for number in 1_u64.. {
        let line = match if is_piped { dialog.input.try_line().await } else { Ok(commands.next()) }
        {
            Ok(Some(line)) => line.trim_start_matches('\u{feff}').replace('\t', " "),
            Ok(None) => break,
            Err(unreadable) => return terminal::setup_error(unreadable),
        };
        let command = without_comment(&line).trim();
        if text::is_garbled(command) {
            return terminal::setup_error(format_args!(
                "line {number} of the script {}",
                text::NOT_TEXT
            ));
        }
        if command.is_empty() {
            continue;
        }
        match run_line(engine, &mut dialog, command, mode).await {
            Ok(output) => exit = show(&output),
            Err(error) => {
                let refused = terminal::setup_error(&error);
                return if matches!(error, BenchError::Host(_)) { refused } else { Exit::Failed };
            }
        }
    }
    exit
}

async fn run_line(
    engine: &mut Engine,
    dialog: &mut Dialog,
    line: &str,
    mode: ShellMode,
) -> Result<Output, BenchError> {
    let mut reply = engine.commands.shell(line, mode);
    loop {
        tokio::select! {
            biased;
            Some(event) = engine.events.recv() => {
                dialog.follow(&event.kind);
                if let EventKind::Warning { text } = event.kind {
                    terminal::complain(format_args!("warning: {text}"));
                }
            }
            output = &mut reply => return output.map_err(|ended| BenchError::cannot("run the command", ended))?,
            () = dialog.answer(&engine.commands) => {}
        }
    }
}

fn show(output: &Output) -> Exit {
    terminal::print(output.text().lines());
    if !output.is_whole() {
        terminal::complain("warning: the link lost frames, so lines may be missing");
    }
    match output.succeeded {
        Some(true) => Exit::Passed,
        Some(false) => Exit::Failed,
        None => Exit::Error,
    }
}

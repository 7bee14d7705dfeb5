//! `fmubench shell`: the nsh pane on a terminal, and plain lines for scripts and pipes.

use std::time::Duration;

use futures_util::future::OptionFuture;

use super::connection::{CONNECTION_HELP, ConsentFlags, LinkFlags};
use super::console;
use super::plain::{self, Work};
use crate::engine::{Engine, OneJob, PendingReply, ShellMode};
use crate::harness::options;
use crate::link::Endpoint;
use crate::model::{BenchError, EventKind, Exit, Prompt};
use crate::protocol::shell::{Output, without_comment};
use crate::terminal::{self, input};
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
    #[command(flatten)]
    consent: ConsentFlags,
    #[command(flatten)]
    link: LinkFlags,
}

pub async fn run(args: Args) -> Exit {
    if args.command.is_empty() && Screen::is_available() {
        return console::shell(args.link.setup(args.connection, None)).await;
    }
    let engine = match Engine::start(args.link.setup(args.connection, None)) {
        Ok(engine) => engine,
        Err(error) => return terminal::setup_error(error),
    };
    let allowed = args.consent.allowed();
    let mut script = Script {
        job: OneJob::follow(engine),
        mode: ShellMode::Script { limit: args.timeout, allowed },
        given: (!args.command.is_empty()).then(|| args.command.into_iter()),
        line_number: 0,
        running: None,
        exit: Exit::Passed,
        is_over: false,
    };
    plain::drive(&mut script).await;
    script.exit
}

/// Ends with the status of its last command, or at one that could not be run.
struct Script {
    job: OneJob,
    mode: ShellMode,
    /// Without these, the lines are those of standard input.
    given: Option<std::vec::IntoIter<String>>,
    line_number: u64,
    running: Option<PendingReply>,
    exit: Exit,
    is_over: bool,
}

impl Script {
    fn start(&mut self, line: &str) {
        self.line_number += 1;
        let line = line.trim_start_matches('\u{feff}').replace('\t', " ");
        let command = without_comment(&line).trim();
        if text::is_garbled(command) {
            let cause = format!("line {} of the script {}", self.line_number, text::NOT_TEXT);
            self.end(terminal::setup_error(cause));
        } else if !command.is_empty() {
            self.running = Some(self.job.engine.commands.shell(command, self.mode));
        }
    }

    fn end(&mut self, exit: Exit) {
        self.exit = exit;
        self.is_over = true;
        self.running = None;
        self.job.stop();
    }
}

impl Work for Script {
    async fn advance(&mut self) -> bool {
        let wants_line = self.running.is_none() && !self.is_over;
        let next_line = async {
            match &mut self.given {
                Some(given) => Ok(given.next()),
                None => input::try_line().await,
            }
        };
        tokio::select! {
            biased;
            event = self.job.next_event() => match event {
                Some(EventKind::Warning { text }) => terminal::complain(format_args!("warning: {text}")),
                Some(EventKind::Error { text }) => {
                    terminal::error(text);
                    self.end(Exit::Error);
                }
                Some(_) => {}
                None => return false,
            },
            Some(reply) = OptionFuture::from(self.running.as_mut()) => {
                self.running = None;
                match reply.into_output() {
                    Ok(output) => self.exit = show(&output),
                    Err(error) => {
                        terminal::error(&error);
                        self.end(if matches!(error, BenchError::Host(_)) { Exit::Setup } else { Exit::Failed });
                    }
                }
            }
            line = next_line, if wants_line => match line {
                Ok(Some(line)) => self.start(&line),
                Ok(None) => self.end(self.exit),
                Err(unreadable) => self.end(terminal::setup_error(unreadable)),
            },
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
        self.end(Exit::Interrupted);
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

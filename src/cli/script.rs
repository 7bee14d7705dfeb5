//! `fmubench script`: a test that the caller conducts, in lines of JSON on standard input and output.

use std::sync::Arc;

use futures_util::future::OptionFuture;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::connection::{CONNECTION_HELP, LinkFlags};
use super::plain::{self, Ending, Work};
use super::run::RunFlags;
use crate::engine::{Command, Engine, OneJob, Plan, RunKind, Setup};
use crate::harness::{Needs, PlannedTest, TestKind, options};
use crate::jobs::script::{Conducted, request};
use crate::link::Endpoint;
use crate::model::{EventKind, Exit, Outcome, Prompt};
use crate::report::{Layout, Lines};
use crate::station::Serial;
use crate::terminal::{self, input};

/// Let another program run a test, in lines of JSON on standard input and output
#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(help = CONNECTION_HELP)]
    connection: Endpoint,
    /// The test's name in the reports
    #[arg(long, default_value = "script", value_parser = test_name)]
    name: String,
    /// The board's serial number, for the script and the reports
    #[arg(long)]
    serial: Option<Serial>,
    /// The script passes questions on to an operator
    #[arg(long)]
    attended: bool,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    link: LinkFlags,
}

fn test_name(typed: &str) -> Result<String, String> {
    let name = options::identifier_or_empty(typed)?;
    if name.is_empty() { Err("it is empty".to_owned()) } else { Ok(name) }
}

pub async fn run(Args { connection, name, serial, attended, run, link }: Args) -> Exit {
    let (job, requests, replies) = Conducted::new();
    let kind = TestKind::of_job(&name, "A script's own checks", Needs::empty(), Arc::new(job));
    let plan = Plan {
        serial: serial.map(|it| it.to_string()),
        slot: Some(connection.to_string()),
        ..run.plan(RunKind::Single, vec![PlannedTest::new(&kind)])
    };
    let engine = match Engine::start(Setup { attended, ..link.setup(connection, None) }) {
        Ok(engine) => engine,
        Err(error) => return terminal::setup_error(error),
    };
    let mut relay = Relay {
        job: OneJob::start(engine, Command::Run(plan)),
        lines: Lines::new(Layout::Single),
        requests: Some(requests),
        waiting: None,
        replies,
        reason: String::new(),
        unrestored: Vec::new(),
    };
    if plain::drive(&mut relay).await == Ending::Abandoned {
        terminal::complain(plain::RESTORE_BY_HAND);
        return Exit::Interrupted;
    }
    let exit = relay.job.exit();
    let ending =
        json!({"exit": exit as u8, "reason": relay.reason, "unrestored": relay.unrestored});
    send(&request::notification("finished", &ending));
    exit
}

/// Standard output has only JSON, so the usual lines go to standard error.
struct Relay {
    job: OneJob,
    lines: Lines,
    /// `None` once the input has ended.
    requests: Option<mpsc::Sender<String>>,
    /// A line that the test has no room for yet.
    waiting: Option<String>,
    replies: mpsc::UnboundedReceiver<String>,
    /// The first thing to go wrong.
    reason: String,
    unrestored: Vec<String>,
}

impl Relay {
    fn show(&mut self, event: &EventKind) {
        self.lines.of(event).into_iter().for_each(terminal::complain);
        let reason = match event {
            EventKind::Asked { prompt, .. } => {
                let text = plain::question(prompt);
                return send(&request::notification("prompt", &json!({"text": text})));
            }
            EventKind::Error { text } => {
                terminal::error(text);
                text.clone()
            }
            EventKind::Unrestored { remaining } => return self.unrestored.clone_from(remaining),
            EventKind::TestFinished(result) if result.outcome != Outcome::Pass => {
                result.reason.clone()
            }
            _ => return,
        };
        if self.reason.is_empty() {
            self.reason = reason;
        }
    }

    fn take(&mut self, line: Option<String>) {
        let Some(line) = line else {
            self.requests = None;
            return;
        };
        let message: Value = serde_json::from_str(&line).unwrap_or_default();
        if message.get("method").is_some_and(|method| method == "answer") {
            let typed = message.pointer("/params/text").and_then(Value::as_str);
            self.job.answer(typed.map(str::to_owned));
        } else {
            self.waiting = Some(line);
        }
    }
}

impl Work for Relay {
    async fn advance(&mut self) -> bool {
        let room = self.requests.clone().filter(|_| self.waiting.is_some());
        let room = OptionFuture::from(room.map(mpsc::Sender::reserve_owned));
        tokio::select! {
            biased;
            Some(reply) = self.replies.recv() => send(&reply),
            event = self.job.next_event() => match event {
                Some(event) => self.show(&event),
                None => return false,
            },
            Some(Ok(room)) = room => drop(self.waiting.take().map(|line| room.send(line))),
            line = input::line(), if self.requests.is_some() && self.waiting.is_none() => self.take(line),
        }
        if self.requests.is_none() {
            self.job.answer(None);
        }
        true
    }

    /// The script shows it, since standard input is the script's.
    fn question(&self) -> Option<&Prompt> {
        None
    }

    fn answer(&mut self, typed: Option<String>) {
        self.job.answer(typed);
    }

    fn stop(&mut self) {
        self.job.stop();
    }
}

fn send(line: &str) {
    terminal::print_open(format_args!("{line}\n"));
}

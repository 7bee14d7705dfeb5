//! `fmubench line`: its flags, and the line on a plain terminal or on none.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;

use super::connection::LinkFlags;
use super::headless;
use super::run::SuiteFlags;
use crate::engine::{Plan, RunKind};
use crate::firmware::Image;
use crate::harness::options;
use crate::jobs::flash::FirmwareSource;
use crate::jobs::preflight::Gate;
use crate::link::{Endpoint, Transport};
use crate::model::{Deadline, Exit};
use crate::profile::SerialPattern;
use crate::station::ledger::{FILE_NAME, Ledger, Verdict};
use crate::station::{Hub, Listed, Question, Serial, SerialList, Station, StationPlan};
use crate::terminal::{self, Input, Interruption};
use crate::text;
use crate::tui::{self, Screen};

/// Flash and test board after board, several at once, and keep a ledger
#[derive(Debug, clap::Args)]
#[command(mut_arg("profile", |arg| arg.required(true)))]
#[command(mut_arg("forward", |arg| arg.hide(true)), mut_arg("baudrate2", |arg| arg.hide(true)))]
pub struct Args {
    /// One for each slot [default: every USB socket that a flight controller is plugged into]
    #[arg(value_name = "CONNECTION")]
    connections: Vec<Endpoint>,
    /// End after this many boards
    #[arg(long, value_name = "N")]
    boards: Option<NonZeroUsize>,
    /// Serial numbers, separated by commas, for the boards in the order in which they come
    #[arg(long, value_delimiter = ',', value_name = "SERIALS")]
    serial: Vec<Serial>,
    /// Seconds to wait for a serial number from a pipe, before GUIDs stand in
    #[arg(long, default_value = "10", value_parser = options::seconds, value_name = "SECONDS")]
    serial_timeout: Duration,
    /// The ledger to add to [default: ledger.jsonl under --report-dir]
    #[arg(long, value_name = "FILE")]
    ledger: Option<PathBuf>,
    #[command(flatten)]
    suite: SuiteFlags,
    #[command(flatten)]
    link: LinkFlags,
}

pub async fn run(args: Args) -> Exit {
    let mut interruptions = terminal::interruptions();
    let patience = args.serial_timeout;
    let (mut station, ledger) = match open(args) {
        Ok(opened) => opened,
        Err(cause) => return terminal::setup_error(cause),
    };
    if Screen::is_available() {
        match Screen::open() {
            Ok(mut screen) => {
                tui::station::run(&mut screen, &mut station, interruptions.recv()).await
            }
            Err(error) => {
                return terminal::setup_error(format_args!("cannot use the terminal: {error}"));
            }
        }
        terminal::print(station.judged().iter().map(|it| format!("{}: {it}", it.slot)));
    } else {
        let answers = Answers::new(patience, station.station_plan().plan.serial_pattern.clone());
        follow(&mut station, &mut interruptions, answers).await;
    }
    let count = |verdict| station.judged().iter().filter(|it| it.verdict == verdict).count();
    let passed = count(Verdict::Pass);
    let failed = count(Verdict::Fail);
    let others = station.judged().len() - passed - failed;
    terminal::print([
        format!("{passed} passed, {failed} failed, {others} without a verdict"),
        format!("Ledger: {}", ledger.display()),
    ]);
    for board in station.under_test() {
        terminal::complain(format_args!(
            "{board}: run `fmubench restore CONNECTION` before it flies"
        ));
    }
    station.exit()
}

fn open(args: Args) -> Result<(Station, PathBuf), Box<dyn std::error::Error>> {
    let Args { connections, boards, serial, ledger, suite, link, .. } = args;
    if link.forward.is_some() {
        return Err("--forward is for one board: use it with the console or `fmubench run`".into());
    }
    let plan = suite.plan(false)?;
    validate(&plan, &connections)?;
    if let Some(pattern) = &plan.serial_pattern {
        serial.iter().try_for_each(|serial| pattern.admit(&serial.to_string()))?;
    }
    let path = ledger.unwrap_or_else(|| plan.report_dir.join(FILE_NAME));
    let station_plan =
        StationPlan { plan, serials: serial.into(), boards: boards.map(NonZeroUsize::get) };
    let setup = move |endpoint| link.setup(endpoint, None);
    let hub = connections.is_empty().then(|| Hub::watch(setup.clone()));
    let mut station = Station::open(station_plan, Ledger::at(&path), hub)?;
    for endpoint in connections {
        station.add_slot(&endpoint.to_string(), setup(endpoint))?;
    }
    Ok((station, path))
}

/// Refuses now what would otherwise go wrong for every board.
fn validate(plan: &Plan, connections: &[Endpoint]) -> Result<(), String> {
    for (index, endpoint) in connections.iter().enumerate() {
        let is_repeat = connections.iter().take(index).any(|it| it.transport == endpoint.transport);
        if is_repeat && !matches!(endpoint.transport, Transport::Sim { .. }) {
            return Err(format!(
                "{endpoint} is named twice; each slot needs a connection of its own"
            ));
        }
    }
    for test in plan.tests.iter().filter(|test| !test.skipped) {
        test.job().map_err(|unset| unset.to_string())?;
    }
    match &plan.kind {
        RunKind::Suite(Gate::Ask(_)) => Err("say which firmware the boards are to run: pass \
            --firmware FILE, --release TAG, --expect-hash PREFIX or --any-firmware"
            .to_owned()),
        RunKind::Suite(Gate::Flash(FirmwareSource::Build, _)) if connections.len() != 1 => {
            Err("several slots cannot build in one checkout; build once, and pass --firmware FILE"
                .to_owned())
        }
        RunKind::Suite(Gate::Flash(FirmwareSource::File(path), _)) => {
            Image::load(path).map(drop).map_err(|error| format!("{} {error}", path.display()))
        }
        _ => Ok(()),
    }
}

async fn follow(
    station: &mut Station,
    interruptions: &mut UnboundedReceiver<Interruption>,
    mut answers: Answers,
) {
    terminal::print(["Waiting for boards; Ctrl-C ends the line"]);
    loop {
        terminal::print(station.messages());
        answers.follow(station.question());
        tokio::select! {
            is_open = station.advance() => if !is_open {
                return;
            },
            typed = answers.next() => answer(station, typed),
            Some(interruption) = interruptions.recv() => {
                if station.is_closing() && interruption == Interruption::Key {
                    return;
                }
                terminal::complain("\nstopping, and restoring the boards; Ctrl-C again leaves them as they are");
                station.stop();
            }
        }
    }
}

fn answer(station: &mut Station, typed: Result<Option<String>, String>) {
    match typed.map(|typed| station.answer(typed)) {
        Ok(Ok(())) => {}
        Ok(Err(objection)) => {
            terminal::complain(format_args!("warning: {objection}"));
            // The next line of a list is the next board's.
            if !terminal::is_attended() {
                station.answer(None).ok();
            }
        }
        Err(bad_list) => {
            terminal::setup_error(format_args!("{bad_list}; no further board is tested"));
            station.wind_down();
        }
    }
}

/// Standard input: an operator at a terminal, or else a list of serial numbers.
struct Answers {
    input: Input,
    list: Option<List>,
    open: Option<(Question, Deadline)>,
}

struct List {
    serials: SerialList,
    patience: Duration,
    /// It is not read again: a line that came late would be taken for the next board's.
    is_dry: bool,
}

impl Answers {
    fn new(patience: Duration, pattern: Option<SerialPattern>) -> Self {
        let list = (!terminal::is_attended()).then_some(List {
            serials: SerialList::new(pattern),
            patience,
            is_dry: false,
        });
        Self { input: Input::default(), list, open: None }
    }

    fn follow(&mut self, question: Option<&Question>) {
        if self.open.as_ref().map(|(open, _)| open) == question {
            return;
        }
        let patience = self.list.as_ref().map_or(Duration::MAX, |list| list.patience);
        self.open = question.map(|question| (question.clone(), Deadline::after(patience)));
        if let (Some(question), None) = (question, &self.list) {
            terminal::print_open(text::plain(&headless::question(&question.prompt)));
        }
    }

    async fn next(&mut self) -> Result<Option<String>, String> {
        let Some((_, deadline)) = self.open else { return std::future::pending().await };
        let typed = match &mut self.list {
            Some(list) => list.next(&mut self.input, deadline).await,
            None => Ok(self.input.line().await),
        };
        self.open = None;
        typed
    }
}

impl List {
    async fn next(
        &mut self,
        input: &mut Input,
        deadline: Deadline,
    ) -> Result<Option<String>, String> {
        while !self.is_dry {
            let line = deadline.wait(input.try_line()).await.unwrap_or(Ok(None));
            if let Some(line) = line.map_err(|error| error.to_string())? {
                match self.serials.read(&line)? {
                    Listed::Serial(serial) => return Ok(Some(serial.to_string())),
                    Listed::Heading(words) => {
                        terminal::print([format!("Passed over the list's heading `{words:.60}`")]);
                    }
                    Listed::Nothing => {}
                }
            } else {
                terminal::print([
                    "No serial number on standard input: GUIDs stand in from here on",
                ]);
                self.is_dry = true;
            }
        }
        Ok(None)
    }
}

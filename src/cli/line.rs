//! `fmubench line`: its flags, and the line on a plain terminal or on none.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::OptionFuture;

use super::connection::LinkFlags;
use super::plain::{self, Work};
use super::run::SuiteFlags;
use crate::engine::{Plan, RunKind};
use crate::firmware::Image;
use crate::harness::options;
use crate::host;
use crate::jobs::flash::FirmwareSource;
use crate::jobs::preflight::Gate;
use crate::link::{Endpoint, Transport};
use crate::model::{Deadline, Exit, Production, Prompt};
use crate::station::ledger::{FILE_NAME, Ledger, Verdict};
use crate::station::{Hub, Listed, Serial, SerialList, Station, StationSettings};
use crate::terminal::{self, input};
use crate::text;
use crate::tui::{self, Screen};

/// Flash and test board after board, several at once, and keep a ledger
#[derive(Debug, clap::Args)]
#[command(mut_arg("profile", |arg| arg.required(true)))]
#[command(mut_arg("forward", |arg| arg.hide(true)), mut_arg("baudrate2", |arg| arg.hide(true)))]
pub struct Args {
    /// One for each slot [default: the boards of --bench, or else every USB socket that a flight controller is plugged into]
    #[arg(value_name = "CONNECTION")]
    connections: Vec<Endpoint>,
    /// End after this many boards
    #[arg(long, value_name = "N")]
    boards: Option<NonZeroUsize>,
    /// Serial numbers, separated by commas, for the boards in the order in which they come
    #[arg(long, value_delimiter = ',', value_name = "SERIALS")]
    serial: Vec<Serial>,
    /// Seconds to wait for a serial number from a pipe, before the GUID is used instead
    #[arg(long, default_value = "10", value_parser = options::seconds, value_name = "SECONDS")]
    serial_timeout: Duration,
    /// This station's name, for the records [default: this computer's name]
    #[arg(long, env = "FMUBENCH_STATION", value_name = "NAME")]
    station: Option<String>,
    /// Who is at the station, for the records
    #[arg(long, env = "FMUBENCH_OPERATOR", value_name = "NAME")]
    operator: Option<String>,
    /// The production lot of these boards, for the records
    #[arg(long, env = "FMUBENCH_LOT", value_name = "NAME")]
    lot: Option<String>,
    /// The ledger to add to [default: ledger.jsonl under --report-dir]
    #[arg(long, value_name = "FILE")]
    ledger: Option<PathBuf>,
    #[command(flatten)]
    suite: SuiteFlags,
    #[command(flatten)]
    link: LinkFlags,
}

pub async fn run(args: Args) -> Exit {
    let patience = args.serial_timeout;
    let (mut station, ledger) = match open(args) {
        Ok(opened) => opened,
        Err(cause) => return terminal::setup_error(cause),
    };
    if Screen::is_available() {
        match Screen::open() {
            Ok(mut screen) => {
                tui::station::run(&mut screen, &mut station, terminal::interruptions().recv())
                    .await;
            }
            Err(error) => {
                return terminal::setup_error(format_args!("cannot use the terminal: {error}"));
            }
        }
        terminal::print(station.judged().iter().map(|it| format!("{}: {it}", it.slot)));
    } else {
        let serials = SerialList::new(station.settings().plan.serial_pattern().cloned());
        let list = List { serials, patience, deadline: None, is_dry: false };
        let list = (!terminal::is_attended()).then_some(list);
        terminal::print(["Waiting for boards; Ctrl-C ends the line"]);
        plain::drive(&mut PlainStation { station: &mut station, list }).await;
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
    let Args {
        mut connections, boards, serial, ledger, station, operator, lot, suite, link, ..
    } = args;
    if link.console.is_some() {
        return Err("--console is for one board: use it with the console or `fmubench run`".into());
    }
    if link.forward.is_some() {
        return Err("--forward is for one board: use it with the console or `fmubench run`".into());
    }
    if let Some(file) = link.bench.as_ref().filter(|_| connections.is_empty()) {
        connections = file.boards.iter().map(|board| board.name.clone()).collect();
    }
    let tidy = |name: Option<String>| Some(text::one_line(&name?)).filter(|name| !name.is_empty());
    let production = Production {
        station: tidy(station).or_else(|| Some(host::name())),
        operator: tidy(operator),
        lot: tidy(lot),
    };
    let plan = Plan { production, ..suite.plan(false)? };
    validate(&plan, &connections)?;
    if let Some(pattern) = plan.serial_pattern() {
        serial.iter().try_for_each(|serial| pattern.admit(&serial.to_string()))?;
    }
    let path = ledger.unwrap_or_else(|| plan.report_dir.join(FILE_NAME));
    let settings =
        StationSettings { plan, serials: serial.into(), boards: boards.map(NonZeroUsize::get) };
    let setup = move |endpoint| link.setup(endpoint, None);
    let hub = connections.is_empty().then(|| Hub::watch(setup.clone()));
    let mut station = Station::open(settings, Ledger::at(&path), hub)?;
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

struct PlainStation<'a> {
    station: &'a mut Station,
    /// Takes the operator's place when standard input is not a terminal.
    list: Option<List>,
}

impl Work for PlainStation<'_> {
    async fn advance(&mut self) -> bool {
        let asking = self.station.question().map(|question| question.slot);
        if let (Some(list), None) = (&mut self.list, asking) {
            list.deadline = None;
        }
        let listed = self.list.as_mut().zip(asking).map(|(list, slot)| list.next(slot));
        let mut goes_on = true;
        tokio::select! {
            is_open = self.station.advance() => goes_on = is_open,
            Some(listed) = OptionFuture::from(listed) => match listed {
                Ok(serial) => self.answer(serial),
                Err(bad_list) => {
                    terminal::error(format_args!("{bad_list}; no further board is tested"));
                    self.station.wind_down();
                }
            },
        }
        terminal::print(self.station.messages());
        goes_on
    }

    fn question(&self) -> Option<&Prompt> {
        self.station.question().filter(|_| self.list.is_none()).map(|question| &question.prompt)
    }

    fn answer(&mut self, typed: Option<String>) {
        if let Err(objection) = self.station.answer(typed) {
            terminal::complain(format_args!("warning: {objection}"));
            // The next line of a list is the next board's.
            if self.list.is_some() {
                self.station.answer(None).ok();
            }
        }
    }

    fn stop(&mut self) {
        self.station.stop();
    }
}

struct List {
    serials: SerialList,
    patience: Duration,
    /// Of the slot that is waiting for its line.
    deadline: Option<(usize, Deadline)>,
    /// It is not read again: a line that came late would be taken for the next board's.
    is_dry: bool,
}

impl List {
    /// Nothing is lost if this is cancelled, and the deadline stays.
    async fn next(&mut self, slot: usize) -> Result<Option<String>, String> {
        self.deadline.take_if(|(waiting, _)| *waiting != slot);
        let (_, deadline) = *self.deadline.get_or_insert((slot, Deadline::after(self.patience)));
        while !self.is_dry {
            let line = deadline.wait(input::try_line()).await.unwrap_or(Ok(None));
            if let Some(line) = line.map_err(|error| error.to_string())? {
                match self.serials.read(&line)? {
                    Listed::Serial(serial) => {
                        self.deadline = None;
                        return Ok(Some(serial.to_string()));
                    }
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

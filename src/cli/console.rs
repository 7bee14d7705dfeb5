//! Bare `fmubench`: the console.

use std::path::Path;
use std::sync::Arc;

use tokio::sync::mpsc::UnboundedReceiver;

use super::connection::{CONNECTION_HELP, CONNECTION2_HELP, LinkFlags};
use super::demo::Demo;
use super::plain::RESTORE_BY_HAND;
use super::run::SuiteFlags;
use crate::board::StateDir;
use crate::engine::{Engine, Plan, Setup};
use crate::link::{Endpoint, Transport};
use crate::model::{Check, Event, EventKind, Exit, GATE};
use crate::report::{Layout, Lines};
use crate::terminal::{self, Interruption};
use crate::text;
use crate::tui::console::Planner;
use crate::tui::start::{self, Choice};
use crate::tui::{Screen, console};

const NO_TERMINAL: &str =
    "the console needs a terminal; without one, use `fmubench run CONNECTION` (see --help)";

#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(help = CONNECTION_HELP)]
    connection: Option<Endpoint>,
    #[arg(help = CONNECTION2_HELP)]
    connection2: Option<Endpoint>,
    /// Open the console on a virtual board: a healthy one, or a broken one to diagnose
    #[arg(long, conflicts_with = "connection", value_name = "BOARD", ignore_case = true)]
    #[arg(num_args = 0..=1, default_missing_value = "healthy")]
    demo: Option<Demo>,
    #[command(flatten)]
    suite: SuiteFlags,
    #[command(flatten)]
    link: LinkFlags,
}

/// What is printed once the screen has closed, so that it stays in the terminal.
#[derive(Debug, Default)]
struct Summary {
    lines: Lines,
    is_mid_run: bool,
    is_at_gate: bool,
    kept: Vec<String>,
    unrestored: Vec<String>,
}

pub async fn run(args: Args, program: clap::Command) -> Exit {
    let first = args.connection.as_ref().map(ToString::to_string);
    let first = first.filter(|_| args.link.bench.is_none());
    if let Some(typo) = first.and_then(|word| mistyped_command(&word, &program)) {
        return terminal::setup_error(typo);
    }
    // Bad flags are refused before anyone is asked to choose a board.
    if let Err(cause) = args.suite.plan(true) {
        return terminal::setup_error(cause);
    }
    if !Screen::is_available() {
        return terminal::setup_error(NO_TERMINAL);
    }
    on_screen(async |screen, interruptions, summary| {
        let choice = match (&args.connection, args.demo) {
            (Some(first), _) => Choice::Board(first.clone(), args.connection2.clone()),
            (None, Some(Demo::Healthy)) => Choice::Demo,
            (None, Some(Demo::Broken)) => Choice::BrokenDemo,
            (None, None) => tokio::select! {
                choice = start::choose(screen) => choice,
                _ = interruptions.recv() => return Ok(Exit::Interrupted),
            },
        };
        let of_demo = |demo: Demo| demo.board().map(|sim| (sim.clone(), Some(sim), Some(demo)));
        let (first, second, demo) = match choice {
            Choice::Board(first, second) => (first, second, None),
            Choice::Demo => of_demo(Demo::Healthy)?,
            Choice::BrokenDemo => of_demo(Demo::Broken)?,
            Choice::Quit => return Ok(Exit::Passed),
        };
        let mut setup = args.link.setup(first, second);
        let has_second_link = setup.second_connection.is_some();
        let flags = args.suite.clone();
        let adapted = move |mut plan| demo.map_or(Ok(()), |it| it.adapt(&mut plan)).map(|()| plan);
        let plan = adapted(flags.plan(has_second_link)?)?;
        let planner = Planner(Arc::new(move |profile| {
            adapted(flags.with_profile(profile).plan(has_second_link)?)
        }));
        if demo.is_some() {
            setup.equipment.debug_uart = Some(setup.connection.clone());
        }
        let welcome = demo.map(Demo::welcome);
        show(screen, interruptions, summary, setup, Some((plan, planner)), welcome).await
    })
    .await
}

/// The nsh pane alone.
pub async fn shell(setup: Setup) -> Exit {
    on_screen(async |screen, interruptions, summary| {
        show(screen, interruptions, summary, setup, None, None).await
    })
    .await
}

/// Gives the terminal back before anything is printed.
async fn on_screen(
    work: impl AsyncFnOnce(
        &mut Screen,
        &mut UnboundedReceiver<Interruption>,
        &mut Summary,
    ) -> Result<Exit, String>,
) -> Exit {
    let mut interruptions = terminal::interruptions();
    let mut summary = Summary::default();
    let ended = match Screen::open() {
        Ok(mut screen) => work(&mut screen, &mut interruptions, &mut summary).await,
        Err(error) => Err(format!("cannot use the terminal: {error}")),
    };
    summary.print();
    ended.unwrap_or_else(terminal::setup_error)
}

async fn show(
    screen: &mut Screen,
    interruptions: &mut UnboundedReceiver<Interruption>,
    summary: &mut Summary,
    setup: Setup,
    plans: Option<(Plan, Planner)>,
    welcome: Option<&'static str>,
) -> Result<Exit, String> {
    let connections = std::iter::once(&setup.connection).chain(&setup.second_connection);
    let named =
        connections.zip(["usb", "radio"]).map(|(it, virtually)| link_name(&it.endpoint, virtually));
    let state_dir = StateDir::of_user().ok().map(|state| state.path().to_owned());
    let (plan, planner) = plans.unzip();
    let options =
        console::Options { plan, planner, link_names: named.collect(), state_dir, welcome };
    let engine = Engine::start(Setup { attended: true, interactive: true, ..setup });
    let engine = engine.map_err(|error| error.to_string())?;
    Ok(console::run(screen, engine, options, interruptions.recv(), |event| summary.take(event))
        .await)
}

impl Summary {
    fn take(&mut self, event: &Event) {
        if matches!(event.kind, EventKind::RunStarted(_)) {
            self.lines = Lines::new(Layout::Suite);
        }
        let lines = self.lines.of(&event.kind);
        match &event.kind {
            EventKind::RunStarted(_) => (self.kept, self.is_mid_run) = (lines, true),
            EventKind::Unrestored { .. } => self.unrestored = lines,
            EventKind::TestStarted { test, .. } => self.is_at_gate = test == GATE,
            // These say what state a flash has left the board in.
            EventKind::Warning { .. } | EventKind::Check(Check { passed: false, .. })
                if self.is_at_gate =>
            {
                self.kept.extend(lines);
            }
            EventKind::Error { text } => self.kept.push(format!("error: {}", text::one_line(text))),
            EventKind::RunFinished { .. } => {
                self.is_mid_run = false;
                self.kept.extend(lines);
            }
            _ => {}
        }
    }

    fn print(&self) {
        terminal::print(self.kept.iter().chain(&self.unrestored));
        if self.is_mid_run {
            terminal::complain(RESTORE_BY_HAND);
        }
    }
}

fn link_name(endpoint: &Endpoint, virtually: &str) -> String {
    match &endpoint.transport {
        Transport::Serial { path, .. } => {
            path.rsplit(['/', '\\']).next().unwrap_or(path).to_owned()
        }
        Transport::Network { port, .. } => format!(":{port}"),
        Transport::Rfc2217(server) => format!(":{}", server.port),
        Transport::Labgrid(place) => place.port.clone().unwrap_or_else(|| place.name.clone()),
        Transport::Sim { .. } => virtually.to_owned(),
    }
}

/// A bare word that names no file was meant as a command, and must not be waited for as a port.
pub fn mistyped_command(word: &str, program: &clap::Command) -> Option<String> {
    let is_word = word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.chars().all(|c| c.is_ascii_alphabetic() || c == '-');
    let is_known = word == "help" || program.find_subcommand(word).is_some();
    let nearest = text::nearest(word, program.get_subcommands().map(clap::Command::get_name))?;
    (is_word && !is_known && !Path::new(word).exists()).then(|| {
        format!("`{word}` is neither a command nor a port; the nearest command is `{nearest}`")
    })
}

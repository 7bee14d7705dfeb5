//! Runs the gate on a virtual board, and keeps what it printed.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::Value;
use tempfile::TempDir;
use tokio::time::Instant;

use super::*;
use crate::board::StateDir;
use crate::engine::dialers::Wiring;
use crate::engine::{Command, Connection, Engine, Plan, RunKind, Setup};
use crate::link::{Dial, Purpose, Wire, names_bootloader};
use crate::model::{BoardId, EventKind, PromptKind};
use crate::report::{Layout, Lines};

/// A board that waits in its bootloader on each boot, and a folder for files and reports.
pub struct Fixture {
    pub board: VirtualBoard,
    pub port: Port,
    pub folder: TempDir,
    /// What the operator will type. Without any, nobody is there.
    pub answers: Vec<String>,
    pub host: Host,
}

/// What the system does with a bootloader's port.
#[derive(Clone, Default)]
pub struct Host {
    /// It will not open, until this long into the run.
    pub obstacle: Option<(DialError, Duration)>,
    pub new_name: Option<&'static str>,
}

struct HostDialer {
    host: Host,
    board: VirtualBoard,
    dialer: Box<dyn Dial>,
    started: Instant,
}

impl Dial for HostDialer {
    fn new_address(&self) -> Option<String> {
        self.host.new_name.map(String::from)
    }

    fn dial(&self, purpose: Purpose) -> BoxFuture<'_, Result<Box<dyn Wire>, DialError>> {
        let opens_bootloader =
            purpose == Purpose::Flashing && self.board.usb_product().is_some_and(names_bootloader);
        match &self.host.obstacle {
            Some((error, until)) if opens_bootloader && self.started.elapsed() < *until => {
                Box::pin(std::future::ready(Err(error.clone())))
            }
            _ => self.dialer.dial(purpose),
        }
    }
}

#[derive(Debug)]
pub struct GateResult {
    pub exit: Exit,
    pub printed: String,
    pub firmware: Option<Firmware>,
}

impl Fixture {
    pub fn new(defects: &[Defect]) -> Self {
        Self::of(Config { defects: defects.to_vec(), ..Config::default() })
    }

    pub fn with_quirks(quirks: &[Quirk]) -> Self {
        Self::of(Config { quirks: quirks.to_vec(), ..Config::default() })
    }

    pub fn of(config: Config) -> Self {
        let config = Config { bootloader_wait: Duration::from_secs(5), ..config };
        let board = VirtualBoard::start(config);
        let folder = TempDir::new().unwrap();
        Self { board, port: Port::Usb, folder, answers: Vec::new(), host: Host::default() }
    }

    pub fn file(&self, changes: &Value) -> PathBuf {
        let path = self.folder.path().join("firmware.px4");
        fs::write(&path, sample::file_with(changes)).unwrap();
        path
    }

    pub fn flashing(&self, changes: &Value) -> Gate {
        Gate::Flash(FirmwareSource::File(self.file(changes)), FlashOptions::default())
    }

    pub async fn run(&self, gate: Gate) -> GateResult {
        self.run_watching(gate, |_, _| {}).await
    }

    /// `watch` sees each line as it is printed.
    pub async fn run_watching(
        &self,
        gate: Gate,
        mut watch: impl FnMut(&str, &Engine),
    ) -> GateResult {
        let setup = Setup {
            board: BoardId::default(),
            connection: Connection { endpoint: "sim:".parse().unwrap(), baud: 57_600 },
            second_connection: None,
            connect_timeout: Duration::from_secs(20),
            forward: None,
            attended: !self.answers.is_empty(),
            interactive: false,
            equipment: crate::engine::Equipment::default(),
        };
        let mut wiring = Wiring::of_virtual(&self.board, self.port, None);
        let host = self.host.clone();
        let board = self.board.clone();
        wiring.first =
            Box::new(HostDialer { host, board, dialer: wiring.first, started: Instant::now() });
        let mut engine = Engine::wired(setup, wiring, StateDir::temporary().unwrap()).unwrap();
        engine.commands.send(Command::Run(Plan::new(
            RunKind::Suite(gate),
            Vec::new(),
            self.folder.path().to_owned(),
        )));
        let mut ending = GateResult { exit: Exit::Error, printed: String::new(), firmware: None };
        let mut lines = Lines::new(Layout::Suite);
        let mut answers = self.answers.iter();
        while let Some(event) = engine.events.recv().await {
            for line in lines.of(&event.kind) {
                watch(&line, &engine);
                ending.printed.extend([&line, "\n"]);
            }
            match event.kind {
                EventKind::Asked { id, prompt } => {
                    ending.printed.extend([&prompt.body, "\n"]);
                    if let PromptKind::Menu(entries) = &prompt.kind {
                        ending.printed.extend([&entries.join("\n"), "\n"]);
                    }
                    engine.commands.send(Command::Answer { id, typed: answers.next().cloned() });
                }
                EventKind::FirmwareSettled(firmware) => ending.firmware = Some(firmware),
                EventKind::RunFinished { exit } => {
                    ending.exit = exit;
                    engine.commands.send(Command::Shutdown);
                }
                _ => {}
            }
        }
        ending
    }
}

impl GateResult {
    #[track_caller]
    pub fn has(self, text: &str) -> Self {
        assert!(self.printed.contains(text), "no {text:?} in:\n{}", self.printed);
        self
    }

    #[track_caller]
    pub fn lacks(self, text: &str) -> Self {
        assert!(!self.printed.contains(text), "{text:?} in:\n{}", self.printed);
        self
    }

    #[track_caller]
    pub fn stopped(self, exit: Exit, text: &str) -> Self {
        assert_eq!((self.exit, &self.firmware), (exit, &None), "{}", self.printed);
        self.has(text)
    }

    #[track_caller]
    pub fn settled(self) -> Firmware {
        self.firmware.unwrap_or_else(|| panic!("{}", self.printed))
    }

    #[track_caller]
    pub fn flashed(self) -> Firmware {
        self.has(&format!("[PASS] firmware_identity: board reports {HASH} , expected {HASH}"))
            .settled()
    }
}

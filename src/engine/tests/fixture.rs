//! A virtual board, and runs against it.

use std::collections::BTreeMap;
use std::time::Duration;

use mavlink::dialects::common::{MISSION_ITEM_INT_DATA, MavCmd, MavFrame};
use tempfile::TempDir;

use crate::board::StateDir;
use crate::engine::dialers::Wiring;
use crate::engine::{
    Command, Commands, Connection, Engine, Equipment, OneJob, Plan, RunKind, Setup,
};
use crate::harness::{Permissions, PlannedTest};
use crate::jobs::preflight::Gate;
use crate::link::GroundStation;
use crate::model::{BoardId, EventKind, Exit, within};
use crate::report::{Layout, Lines};
use crate::suite;
use crate::virtual_board::{Config, Defect, Port, State, VirtualBoard};

/// Every test of the default suite, each a little shorter.
pub const WHOLE_SUITE: &str = "boot_health; param_stress iterations=5; mission_stress iterations=2 items=30; \
    storage_stress; log_transfer log-duration=2; reboot_loop iterations=2; flight_mission";

pub struct Fixture {
    pub board: VirtualBoard,
    pub ports: (Port, Option<Port>),
    pub permissions: Permissions,
    /// What the operator types at every prompt; without it there is no operator.
    pub answer: Option<&'static str>,
    pub forward: Option<GroundStation>,
    /// No host can keep within the shell's pipe over a link that repeats what it sends.
    pub repeats_frames: bool,
    pub has_debug_uart: bool,
    pub equipment: Equipment,
    pub state_dir: StateDir,
    pub reports: TempDir,
}

pub struct Ran {
    pub exit: Exit,
    /// As `fmubench run` prints it.
    pub text: String,
    pub events: Vec<EventKind>,
}

impl Fixture {
    pub fn new(config: Config) -> Self {
        Self {
            repeats_frames: config.usb.duplication + config.radio.duplication > 0.0,
            board: VirtualBoard::start(config),
            ports: (Port::Usb, None),
            permissions: Permissions { arming: true, ..Permissions::default() },
            answer: None,
            forward: None,
            has_debug_uart: false,
            equipment: Equipment::default(),
            state_dir: StateDir::temporary().unwrap(),
            reports: tempfile::tempdir().unwrap(),
        }
    }

    pub fn with(defects: &[Defect]) -> Self {
        Self::new(Config { defects: defects.to_vec(), ..Config::default() })
    }

    /// Gives the board what an owner would miss: a mission, a setting that a SIH boot overwrites,
    /// and one that equals a SIH default.
    pub fn with_user_data(self) -> Self {
        let waypoint = |seq: u16| MISSION_ITEM_INT_DATA {
            seq,
            command: MavCmd::MAV_CMD_NAV_WAYPOINT,
            frame: MavFrame::MAV_FRAME_GLOBAL_RELATIVE_ALT,
            autocontinue: 1,
            x: 100_000_000 + i32::from(seq),
            y: -200_000_000,
            z: 35.5,
            ..Default::default()
        };
        self.board.set_mission((0..4).map(waypoint).collect());
        for (name, bits) in [
            ("GPS_1_CONFIG", 202),
            ("CBRK_SUPPLY_CHK", 894_281),
            ("SDLOG_UTC_OFFSET", (-60i32).cast_unsigned()),
        ] {
            self.board.set_param(name, bits);
        }
        self
    }

    /// `tests` reads `name option=value ...; name ...`.
    pub fn plan(&self, tests: &str) -> Plan {
        let planned = |spec: &str| {
            let mut words = spec.split_whitespace();
            let mut test = PlannedTest::new(suite::find(words.next().unwrap()).unwrap());
            for (option, value) in words.map(|word| word.split_once('=').unwrap()) {
                test.set(option, value).unwrap();
            }
            test
        };
        Plan {
            permissions: self.permissions,
            ..Plan::new(
                RunKind::Suite(Gate::Any),
                tests.split(';').map(planned).collect(),
                self.reports.path().to_owned(),
            )
        }
    }

    pub async fn run(&self, tests: &str) -> Ran {
        self.drive(Command::Run(self.plan(tests)), |_, _| {}).await
    }

    /// Runs, and calls `act` once, as soon as the check of that name has been made.
    pub async fn run_and_after(
        &self,
        tests: &str,
        check: &str,
        act: impl FnOnce(&Commands),
    ) -> Ran {
        let mut act = Some(act);
        let ran = self.drive(Command::Run(self.plan(tests)), |event, commands| {
            if matches!(event, EventKind::Check(made) if made.name == check)
                && let Some(act) = act.take()
            {
                act(commands);
            }
        });
        ran.await
    }

    pub fn setup(&self) -> Setup {
        let connection = || Connection { endpoint: "sim:".parse().unwrap(), baud: 1 };
        Setup {
            board: BoardId(0),
            connection: connection(),
            second_connection: self.ports.1.map(|_| connection()),
            connect_timeout: Duration::from_secs(20),
            forward: self.forward,
            attended: self.answer.is_some(),
            interactive: false,
            equipment: self.equipment.clone(),
        }
    }

    pub fn engine(&self) -> Engine {
        let wiring = Wiring::of_virtual(&self.board, self.ports.0, self.ports.1);
        let wiring = if self.has_debug_uart { wiring.with_virtual_uart() } else { wiring };
        Engine::wired(self.setup(), wiring, self.state_dir.clone()).unwrap()
    }

    /// Sees one job through an engine of its own, as one invocation of the program would.
    pub async fn drive(
        &self,
        job: Command,
        mut on_event: impl FnMut(&EventKind, &Commands),
    ) -> Ran {
        let mut job = OneJob::start(self.engine(), job);
        let mut lines = Lines::new(Layout::Suite);
        let mut ran = Ran { exit: Exit::Error, text: String::new(), events: Vec::new() };
        let following = async {
            while let Some(event) = job.next_event().await {
                ran.text.extend(lines.of(&event).into_iter().map(|line| line + "\n"));
                on_event(&event, &job.engine.commands);
                job.answer(self.answer.map(str::to_owned));
                ran.events.push(event);
            }
            ran.exit = job.exit();
        };
        let ended = within(Duration::from_hours(2), "the run", following).await;
        assert!(ended.is_ok(), "it hangs after:\n{}", ran.text);
        assert!(
            self.repeats_frames || !self.board.state().shell_overfilled,
            "the shell was overfilled:\n{}",
            ran.text
        );
        assert_eq!(self.board.state().stray_tasks, 0, "a busy shell was closed:\n{}", ran.text);
        ran
    }

    pub fn has_journal(&self) -> bool {
        self.state_dir
            .path()
            .join("journals")
            .read_dir()
            .is_ok_and(|mut files| files.next().is_some())
    }

    /// Now, and after the next boot. Only the flight counters and new logs may differ.
    #[track_caller]
    pub fn assert_as_found(&self, found: &State, ran: &Ran) {
        let now = self.board.state();
        let differing = |found: &BTreeMap<String, u32>, now: &BTreeMap<String, u32>| {
            let names = found.keys().chain(now.keys()).filter(|name| !name.contains("FLIGHT_"));
            names.filter(|name| found.get(*name) != now.get(*name)).cloned().collect::<Vec<_>>()
        };
        assert_eq!(differing(&found.params, &now.params), [""; 0], "{}", ran.text);
        assert_eq!(
            differing(&found.saved_params, &now.saved_params),
            [""; 0],
            "saved: {}",
            ran.text
        );
        assert_eq!((&now.mission, now.fence), (&found.mission, found.fence), "{}", ran.text);
        assert_eq!(
            (now.armed, now.hil, now.logging),
            (false, false, found.logging),
            "{}",
            ran.text
        );
        assert!(found.files.iter().all(|file| now.files.contains(file)), "{}", ran.text);
        assert!(
            !now.files.iter().any(|file| file.contains("fmubench")) && !self.has_journal(),
            "{}",
            ran.text
        );
    }
}

impl Ran {
    /// One of the files in the run's folder.
    pub fn read(&self, name: &str) -> String {
        let folder = self.events.iter().find_map(|event| match event {
            EventKind::RunStarted(run) => Some(&run.folder),
            _ => None,
        });
        std::fs::read_to_string(folder.unwrap().join(name)).unwrap()
    }

    #[track_caller]
    pub fn assert(&self, exit: Exit, printed: &str) {
        assert!(
            self.exit == exit && self.text.contains(printed),
            "expected {exit:?} and `{printed}`, got {:?}:\n{}",
            self.exit,
            self.text
        );
    }

    /// The run failed, and this check's line has these words.
    #[track_caller]
    pub fn assert_failed(&self, check: &str, words: &str) {
        let names_it =
            |line: &str| line.starts_with(&format!("[FAIL] {check}: ")) && line.contains(words);
        assert!(
            self.exit == Exit::Failed && self.text.lines().any(names_it),
            "expected `{check}` to fail with `{words}`, got {:?}:\n{}",
            self.exit,
            self.text
        );
    }
}

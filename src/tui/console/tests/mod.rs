//! The console, fed with keys and events and drawn, with no terminal and no engine.

mod debugging;
mod queue;
mod screens;
mod shell;

use std::time::Duration;

use crossterm::event::Event as Input;
use ratatui::layout::Rect;

use super::effect::{Effect, Message};
use super::health::{LinkSample, Radio, Sample};
use super::shell::History;
use super::{App, view};
use crate::engine::{Command, Plan, RunKind};
use crate::harness::PlannedTest;
use crate::jobs::flash::FlashOptions;
use crate::jobs::preflight::Gate;
use crate::link::{Rates, Stage};
use crate::model::{
    BoardId, Check, Event, EventKind, FirmwareVersion, Identity, LinkId, Outcome, Progress, Prompt,
    PromptId, PromptKind, TestResult,
};
use crate::suite;
use crate::tui::testing::{drawn, keys};

const PLANNED: [&str; 4] = ["boot_health", "log_transfer", "reboot_loop", "flight_mission"];
const SPARE: [&str; 2] = ["usb_replug", "serial_loopback"];

struct TestConsole {
    app: App,
    sample: Sample,
}

fn identity() -> Identity {
    Identity {
        guid: "000600000000333638373333510f003c0025".into(),
        git_hash: "bb59c637aa".to_owned(),
        version: Some(FirmwareVersion::new("1.18.0 40 (17956928)")),
        hw_arch: Some("PX4_FMU_V6X".to_owned()),
        ..Identity::default()
    }
}

fn plan() -> Plan {
    Plan::new(
        RunKind::Suite(Gate::Ask(FlashOptions::default())),
        PLANNED.map(|name| PlannedTest::new(suite::find(name).unwrap())).into(),
        "reports".into(),
    )
}

fn link(bytes_per_s: f64, loss: f64, round_trip_ms: u64) -> LinkSample {
    let messages = [(0, 1.0), (1, 1.0), (30, bytes_per_s / 400.0)].into();
    LinkSample {
        stage: Stage::Live,
        heartbeat: Some(0.0),
        round_trip: Some(Duration::from_millis(round_trip_ms)),
        rates: Rates { bytes_per_s, frames_per_s: bytes_per_s / 50.0, loss, messages },
        ..LinkSample::default()
    }
}

impl TestConsole {
    fn unplugged(plan: Option<Plan>) -> Self {
        let names = ["ttyACM0", "ttyUSB0"].map(String::from).into();
        let spare = SPARE.map(|name| suite::find(name).unwrap());
        let mut app = App::new(plan, &spare, names, History::default());
        app.screen = Rect::new(0, 0, 80, 24);
        Self { app, sample: Sample::default() }
    }

    /// With a board on two links, at its prompt.
    fn of(plan: Option<Plan>) -> Self {
        let mut console = Self::unplugged(plan);
        let radio = Some(Radio { signal: 190, remote_signal: 185, noise: 40 });
        console.sample.links =
            vec![link(41_200.0, 0.0, 2), LinkSample { radio, ..link(1100.0, 0.024, 61) }];
        console.sample.cpu_load = Some(30.0);
        console.event(EventKind::Identified(identity())).prints("nsh> \x1b[K").wait(12);
        console.app.update(Message::FreeMemory(Ok(646_000)));
        console.effects();
        console
    }

    fn new() -> Self {
        Self::of(Some(plan()))
    }

    fn event(&mut self, kind: EventKind) -> &mut Self {
        self.app.update(Message::Event(Event { t: self.sample.now, board: BoardId(0), kind }));
        self
    }

    fn prints(&mut self, text: &str) -> &mut Self {
        self.event(EventKind::Shell { text: text.to_owned() })
    }

    fn types(&mut self, typed: &str) -> &mut Self {
        for key in keys(typed) {
            self.app.update(Message::Input(Input::Key(key)));
        }
        self
    }

    /// Lets time pass, with a heartbeat each second on the links that are live.
    fn wait(&mut self, seconds: u32) -> &mut Self {
        for _ in 0..seconds {
            self.sample.now += 1.0;
            let now = self.sample.now;
            for link in [LinkId::Link1, LinkId::Link2] {
                let live =
                    self.sample.links.get_mut(link as usize).filter(|it| it.stage == Stage::Live);
                let Some(sample) = live else { continue };
                sample.uptime = Some(Duration::from_secs_f64(now));
                let seconds = now - sample.heartbeat.replace(now).unwrap();
                self.event(EventKind::HeartbeatGap { link, seconds, host_stalled: false });
            }
            self.app.update(Message::Sampled(self.sample.clone()));
        }
        self
    }

    fn doing(&mut self, label: &str, fraction: f64) -> &mut Self {
        self.sample.progress = Progress { label: label.to_owned(), fraction: Some(fraction) };
        self.wait(1)
    }

    fn starts(&mut self, test: &str) -> &mut Self {
        self.event(EventKind::TestStarted { test: test.to_owned(), arguments: Vec::new() })
    }

    fn checks(&mut self, name: &str, passed: bool, detail: &str) -> &mut Self {
        let evidence = (!passed).then(|| "reports/top.txt".into());
        self.event(EventKind::Check(Check {
            name: name.to_owned(),
            passed,
            detail: detail.to_owned(),
            evidence,
            explanation: None,
        }))
    }

    fn ends(&mut self, test: &str, outcome: Outcome, reason: &str) -> &mut Self {
        let result =
            TestResult { test: test.to_owned(), outcome, reason: reason.to_owned(), seconds: 3.4 };
        self.event(EventKind::TestFinished(result))
    }

    fn passes(&mut self, test: &str) -> &mut Self {
        self.starts(test).checks("heartbeat", true, "from system 1").ends(test, Outcome::Pass, "")
    }

    fn asks(&mut self, title: &str, body: &str, kind: PromptKind) -> &mut Self {
        let prompt = Prompt { title: title.to_owned(), body: body.to_owned(), kind };
        self.event(EventKind::Asked { id: PromptId(7), prompt })
    }

    fn effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.app.outbox.effects)
    }

    fn commands(&mut self) -> Vec<Command> {
        let command =
            |effect| if let Effect::Engine(command) = effect { Some(*command) } else { None };
        self.effects().into_iter().filter_map(command).collect()
    }

    fn shows_at(&mut self, width: u16, height: u16) -> String {
        self.app.screen = Rect::new(0, 0, width, height);
        drawn(width, height, |frame| view::render(frame, &self.app))
    }

    fn shows(&mut self) -> String {
        self.shows_at(80, 24)
    }
}

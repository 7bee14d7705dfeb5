use std::fs;
use std::path::{Path, PathBuf};

use super::Recorder;
use super::results::Results;
use crate::model::{
    BoardId, Capabilities, Check, Event, EventKind, Exit, Identity, LinkId, Measurement, Outcome,
    Planned, RunInfo, TestResult, Tolerated,
};

const HOSTILE: &str = "\x1b[2J<script>alert(1)</script>]]>\0\u{fffe}\u{ffff}=SUM(A1)";

/// A run made of events, one a second.
struct SampleRun {
    base: tempfile::TempDir,
    recorder: Recorder,
    t: f64,
}

impl SampleRun {
    fn of(queue: &[&str]) -> Self {
        let base = tempfile::tempdir().unwrap();
        let mut run = Self { base, recorder: Recorder::default(), t: 100.0 };
        fs::create_dir(run.folder()).unwrap();
        let planned = |test: &&str| Planned { test: (*test).to_owned(), ..Planned::default() };
        run.feed(EventKind::RunStarted(RunInfo {
            started: "2026-08-06T10:11:12Z".to_owned(),
            tool_version: "1.2.3".to_owned(),
            folder: run.folder(),
            connections: vec!["/dev/ttyACM0".to_owned()],
            profile: None,
            queue: queue.iter().map(planned).collect(),
            required: Vec::new(),
            serial: None,
            overrides: Vec::new(),
            ..RunInfo::default()
        }));
        run
    }

    fn folder(&self) -> PathBuf {
        self.base.path().join("x_suite")
    }

    fn event(&mut self, kind: EventKind) -> Event {
        self.t += 1.0;
        Event { t: self.t, board: BoardId::default(), kind }
    }

    fn feed(&mut self, kind: EventKind) {
        let event = self.event(kind);
        self.recorder.record(&event).unwrap();
    }

    fn start(&mut self, test: &str) {
        self.feed(EventKind::TestStarted { test: test.to_owned(), arguments: Vec::new() });
    }

    fn check(&mut self, passed: bool, detail: &str) {
        let evidence = Some(self.base.path().join("x_test/top.txt"));
        let name = "ram".to_owned();
        let detail = detail.to_owned();
        self.feed(EventKind::Check(Check { name, passed, detail, evidence, explanation: None }));
    }

    fn finish(&mut self, test: &str, outcome: Outcome, reason: &str) {
        let test = test.to_owned();
        let reason = reason.to_owned();
        self.feed(EventKind::TestFinished(TestResult { test, outcome, reason, seconds: 2.0 }));
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder().join(file)).unwrap()
    }

    fn results(&self) -> Results {
        Results::load(&self.folder()).unwrap()
    }
}

fn failed_run() -> SampleRun {
    let mut run = SampleRun::of(&["boot_health", "usb_replug", "soak"]);
    let guid = "0006".into();
    let git_hash = "bb59c637".to_owned();
    run.feed(EventKind::Identified(Identity { guid, git_hash, ..Identity::default() }));
    run.finish("usb_replug", Outcome::Skip, "nobody is there");
    run.start("boot_health");
    run.check(false, "9 B free");
    run.feed(EventKind::Measured(Measurement::new("ram free", 9.0, "B").at_least(10.0)));
    run.feed(EventKind::Point { series: "reboot time".to_owned(), x: 1.0, y: 2.5 });
    run.feed(EventKind::HeartbeatGap { link: LinkId::Link1, seconds: 1.0, host_stalled: false });
    run.feed(EventKind::HeartbeatGap { link: LinkId::Link1, seconds: 9.0, host_stalled: true });
    run.feed(EventKind::Rebooted { link: LinkId::Link1 });
    run.finish("boot_health", Outcome::Fail, "ram: 9 B free");
    run.feed(EventKind::RunFinished { exit: Exit::Failed });
    run
}

#[test]
fn the_stored_formats_do_not_drift() {
    let run = failed_run();
    insta::assert_snapshot!("results", run.read("results.json").replace("\\\\", "/"));
    insta::assert_snapshot!("junit", run.read("junit.xml"));
}

#[test]
fn junit_keeps_boards_and_repeats_apart_and_gives_each_reason_as_text() {
    let mut run = SampleRun::of(&["soak"]);
    run.finish("soak", Outcome::Pass, "");
    run.finish("soak", Outcome::Error, "the disk is full");
    let junit = run.read("junit.xml");
    for wanted in ["\"fmubench /dev/ttyACM0\"", "\"fmubench /dev/ttyACM0 #2\"", "full</error>"] {
        assert!(junit.contains(wanted), "no {wanted} in {junit}");
    }
}

#[test]
fn the_page_shows_verdict_limits_plots_and_evidence() {
    let page = failed_run().read("report.html");
    let wanted = ["<h1>FAIL</h1>", "at least 10", "Reboot times", "╎ reboot", "NOT RUN"];
    for wanted in wanted.into_iter().chain(["href=\"../x_test/top.txt\"", "bb59c637"]) {
        assert!(page.contains(wanted), "{wanted}");
    }
    assert!(!page.contains("VIRTUAL"));
}

#[test]
fn a_killed_run_is_readable_and_says_so() {
    let mut run = SampleRun::of(&["soak"]);
    run.start("soak");
    (0..20).for_each(|_| run.check(true, ""));
    let results = run.results();
    assert_eq!((results.exit, results.tests[0].outcome), (None, None));
    assert!(!results.tests[0].checks.items.is_empty());
    assert!(run.read("report.html").contains("<h1>UNFINISHED</h1>"));
    assert!(run.read("junit.xml").contains("errors=\"2\""));
}

#[test]
fn what_a_board_says_stays_text() {
    let mut run = SampleRun::of(&["soak"]);
    let hostile = || HOSTILE.to_owned();
    let identity = Identity { hw_arch: Some(hostile()), is_virtual: true, ..Identity::default() };
    run.feed(EventKind::Identified(identity));
    run.start("soak");
    run.check(false, &crate::text::one_line(HOSTILE));
    run.feed(EventKind::Measured(Measurement::new(HOSTILE, 1.0, HOSTILE)));
    run.feed(EventKind::Point { series: hostile(), x: 0.0, y: 0.0 });
    run.feed(EventKind::StatusText { link: LinkId::Link1, severity: 0, text: hostile() });
    run.feed(EventKind::Unrestored { remaining: vec![hostile()] });
    run.finish("soak", Outcome::Fail, HOSTILE);
    for report in [run.read("report.html"), run.read("junit.xml")] {
        assert!(report.contains("alert(1)") && report.contains("VIRTUAL"));
        assert!(
            !report.contains("<script") && !report.contains(['\x1b', '\0', '\u{fffe}', '\u{ffff}'])
        );
    }
}

#[test]
fn a_long_repeat_keeps_its_last_passes_and_its_failure() {
    let mut run = SampleRun::of(&["soak"]);
    run.finish("soak", Outcome::Fail, "early");
    (0..25).for_each(|_| run.finish("soak", Outcome::Pass, ""));
    let results = run.results();
    assert_eq!((results.tests.len(), results.omitted_tests), (11, 15));
    assert_eq!(results.tests[0].reason, "early");
}

#[test]
fn results_of_another_version_or_kind_are_refused_by_name() {
    let run = failed_run();
    let refusal = |path: &Path| Results::load(path).unwrap_err().to_string();
    let newer = run.read("results.json").replace("\"version\": 1", "\"version\": 2");
    fs::write(run.folder().join("results.json"), newer).unwrap();
    assert!(refusal(&run.folder()).contains("version 2"));
    assert!(refusal(run.base.path()).contains("`_suite` folder"));
    assert!(refusal(&run.folder().join("junit.xml")).contains("not a run's results.json"));
}

#[test]
fn what_was_not_tested_or_only_warns_is_in_each_report_as_text() {
    let mut run = SampleRun::of(&["boot_health"]);
    run.feed(EventKind::Probed(Capabilities {
        card_root: Some("/fs/flash".to_owned()),
        ..Capabilities::default()
    }));
    run.start("boot_health");
    run.feed(EventKind::Untested { text: "tasks, since there is no top".to_owned() });
    run.feed(EventKind::Tolerated(Tolerated {
        name: "stack margin".to_owned(),
        detail: "60 B".to_owned(),
        reason: "<script>known on rev A".to_owned(),
    }));
    run.finish("boot_health", Outcome::Pass, "");
    for file in ["report.html", "results.json", "junit.xml"] {
        let text = run.read(file);
        for words in ["/fs/flash", "there is no top", "known on rev A"] {
            assert!(text.contains(words), "{file} lacks `{words}`");
        }
    }
    assert!(!run.read("report.html").contains("<script>"));
}

#[test]
fn warnings_stand_beside_the_verdict_and_failed_checks_come_first() {
    let mut run = SampleRun::of(&["soak"]);
    run.feed(EventKind::Warning { text: "between tests".to_owned() });
    run.start("soak");
    run.check(true, "passed early");
    run.feed(EventKind::Warning { text: "marginal".to_owned() });
    for (severity, text) in [(2, "dataman read failed"), (2, "dataman read failed"), (6, "chat")] {
        run.feed(EventKind::StatusText { link: LinkId::Link1, severity, text: text.to_owned() });
    }
    run.check(false, "failed late");
    run.finish("soak", Outcome::Fail, "");
    assert_eq!(run.results().tests[0].warnings.board.items, ["dataman read failed"]);

    let page = run.read("report.html");
    let junit = run.read("junit.xml");
    let (header, _) = page.split_once("</header>").unwrap();
    for words in ["between tests", "soak: marginal", "soak: dataman read failed", "failed late"] {
        assert!(header.contains(words) && junit.contains(words), "{words}");
    }
    assert!(!header.contains("chat"));
    for report in [&page, &junit] {
        assert!(report.rfind("failed late").unwrap() < report.find("passed early").unwrap());
    }
}

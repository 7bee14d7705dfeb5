//! Lines of virtual boards, on paused time.

use std::time::Duration;

use tempfile::TempDir;
use tokio::time::Instant;

use super::ledger::Verdict;
use super::*;
use crate::engine::Shape;
use crate::engine::tests::desk::Desk;
use crate::firmware::sample;
use crate::harness::Grants;
use crate::jobs::flash::{Source, Supply};
use crate::jobs::preflight::Gate;
use crate::model::within;
use crate::virtual_board::{Config, Defect};

const SHORT: &str = "boot_health; param_stress iterations=2; reboot_loop iterations=1";

struct Floor {
    desks: Vec<Desk>,
    line: Line,
    ledger: Ledger,
    _folder: TempDir,
}

impl Floor {
    /// A slot for each list of defects. The slots share a state folder, as real ones do.
    fn new(boards: &[&[Defect]], tests: &str, serials: &str, most: Option<usize>) -> Self {
        let state_dir = crate::board::StateDir::temporary().unwrap();
        let desk = |(instance, defects): (u8, &&[Defect])| Desk {
            answer: Some(""),
            grants: Grants::default(),
            state_dir: state_dir.clone(),
            ..Desk::new(Config { instance, defects: defects.to_vec(), ..Config::default() })
        };
        let (desks, folder) =
            ((0..).zip(boards).map(desk).collect::<Vec<_>>(), TempDir::new().unwrap());
        let serials = serials.split_whitespace().map(|it| it.parse().unwrap()).collect();
        let order = Order { plan: desks[0].plan(tests), serials, boards: most };
        let ledger = Ledger::at(folder.path().join("ledger"));
        let mut line = Line::open(order, ledger.clone(), None).unwrap();
        for desk in &desks {
            line.wire("usb", Socket::Serial, desk.engine());
        }
        Self { desks, line, ledger, _folder: folder }
    }

    async fn until(&mut self, is_reached: impl Fn(&Line) -> bool) {
        let line = &mut self.line;
        let running = async { while !is_reached(line) && line.advance().await {} };
        let ended = within(Duration::from_mins(10), "the line", running).await;
        assert!(ended.is_ok(), "it hangs after {:#?}", self.line.news());
    }

    async fn finish(&mut self) {
        self.until(|_| false).await;
    }

    async fn wait(&mut self, seconds: u64) {
        let deadline = Deadline::after(Duration::from_secs(seconds));
        self.until(|_| deadline.has_passed()).await;
    }

    async fn answer(&mut self, title: &str, typed: &str) -> Result<(), String> {
        self.until(|line| line.question().is_some()).await;
        assert_eq!(self.line.question().unwrap().prompt.title, title);
        self.line.answer(Some(typed.to_owned()))
    }

    fn verdicts(&self) -> String {
        let attempts = self.ledger.read().unwrap().attempts;
        attempts
            .iter()
            .map(|it| format!("{} {}", it.board(), it.verdict))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

fn is_running(line: &Line, slot: usize, test: &str) -> bool {
    matches!(line.tiles()[slot].view, View::Testing(_, testing, _) if testing.test == test)
}

#[tokio::test(start_paused = true)]
async fn a_broken_board_and_an_unplugged_one_cost_the_others_nothing() {
    let mut alone = Floor::new(&[&[]], SHORT, "A", Some(1));
    alone.finish().await;
    assert_eq!(alone.line.exit(), Exit::Passed);

    let mut floor = Floor::new(&[&[], &[Defect::ShellHangs], &[], &[]], SHORT, "A B C D", Some(4));
    let pulled = floor.desks[2].board.clone();
    floor.until(|_| pulled.state().params["SDLOG_UTC_OFFSET"] != 0).await;
    pulled.power_off();
    floor.finish().await;
    assert_eq!(floor.verdicts(), "A PASS, B FAIL, C FAIL, D PASS");
    assert_eq!(floor.line.exit(), Exit::Failed);
    let attempts = floor.ledger.read().unwrap().attempts;
    assert_eq!(
        attempts.iter().map(|it| it.unplugged).collect::<Vec<_>>(),
        [false, false, true, false]
    );
    assert!(attempts[2].seconds < 25.0 && !attempts[2].unrestored.is_empty());
    for passed in [&attempts[0], &attempts[3]] {
        assert!(passed.seconds < alone.line.judged()[0].seconds * 1.1);
        assert!(passed.is_virtual && passed.guid.is_some() && !passed.measurements.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_verdict_stays_until_the_unplug_and_never_passes_to_the_next_board() {
    let mut floor = Floor::new(&[&[]], "boot_health", "A", None);
    floor.until(|line| line.judged().len() == 1).await;
    floor.wait(20).await;
    assert!(matches!(floor.line.tiles()[0].view, View::Judged(_)));

    // Faster than the line looks.
    let board = floor.desks[0].board.clone();
    board.unplug();
    board.swap_guid(9);
    board.replug();
    let swapped = Instant::now();
    floor.answer("Serial number (#1 usb)", "A").await.unwrap();
    assert!(swapped.elapsed() < Duration::from_secs(3));
    floor.until(|line| line.judged().len() == 2).await;
    assert_ne!(floor.line.judged()[0].guid, floor.line.judged()[1].guid);
    assert!(floor.line.tiles()[0].warning.as_ref().unwrap().contains("the ledger has A for GUID"));
    floor.line.stop();
    assert_eq!(floor.line.exit(), Exit::Passed);
}

#[tokio::test(start_paused = true)]
async fn a_board_can_be_tried_again_in_another_slot() {
    let mut floor = Floor::new(&[&[], &[]], "boot_health", "A A", Some(2));
    floor.desks[1].board.unplug();
    floor.until(|line| line.judged().len() == 1).await;
    floor.desks[0].board.unplug();
    floor.desks[1].board.swap_guid(0);
    floor.desks[1].board.replug();
    floor.finish().await;
    assert_eq!(floor.verdicts(), "A PASS, A PASS");
}

#[tokio::test(start_paused = true)]
async fn a_label_that_is_scanned_twice_is_refused_and_an_unplug_withdraws_the_question() {
    let mut floor = Floor::new(&[&[], &[]], "boot_health", "", None);
    floor.answer("Serial number (#1 usb)", "A").await.unwrap();
    let again = floor.answer("Serial number (#2 usb)", "A").await;
    assert_eq!(again.unwrap_err(), "A is the board in #1 usb");
    floor.desks[1].board.unplug();
    floor.until(|line| line.question().is_none() && line.judged().len() == 1).await;
    assert_eq!(floor.verdicts(), "A PASS");
}

#[tokio::test(start_paused = true)]
async fn consent_to_arm_is_for_one_board() {
    let mut floor = Floor::new(&[&[], &[]], "flight_mission", "A B", Some(2));
    floor.until(|line| line.question().is_some()).await;
    floor.wait(5).await;
    if floor.line.question().unwrap().slot == 0 {
        floor.line.put_question_off();
    }
    floor.answer("Arm the board? (#2 usb, B)", "arm").await.unwrap();
    floor.answer("Arm the board? (#1 usb, A)", "C").await.unwrap();
    floor.finish().await;
    assert_eq!(floor.verdicts(), "A SKIP, B PASS");
    assert_eq!(
        floor.desks.iter().map(|it| it.board.state().times_armed).collect::<Vec<_>>(),
        [0, 1]
    );
    assert_eq!(floor.line.exit(), Exit::Skipped);
}

#[tokio::test(start_paused = true)]
async fn an_attempt_is_on_record_from_its_start_and_a_stop_restores_every_board() {
    let mut floor = Floor::new(&[&[], &[]], "param_stress iterations=500", "A B", None);
    let found = floor.desks[0].board.state().params;
    let boards: Vec<_> = floor.desks.iter().map(|desk| desk.board.clone()).collect();
    floor.until(|_| boards.iter().all(|board| board.state().params["SDLOG_UTC_OFFSET"] != 0)).await;
    assert_eq!(floor.verdicts(), "A UNFINISHED, B UNFINISHED");
    assert!(floor.ledger.read().unwrap().attempts.iter().all(|attempt| attempt.guid.is_some()));
    floor.line.stop();
    floor.finish().await;
    assert_eq!(
        (floor.verdicts().as_str(), floor.line.exit()),
        ("A STOPPED, B STOPPED", Exit::Interrupted)
    );
    assert_eq!(boards[0].state().params, found);
    assert!(!floor.desks[0].has_journal());
}

#[tokio::test(start_paused = true)]
async fn a_pass_that_cannot_be_recorded_is_an_error() {
    let mut floor = Floor::new(&[&[]], "boot_health", "A", Some(1));
    floor.until(|line| is_running(line, 0, "boot_health")).await;
    std::fs::remove_file(&floor.ledger.path).unwrap();
    std::fs::create_dir(&floor.ledger.path).unwrap();
    floor.finish().await;
    assert_eq!((floor.line.judged()[0].verdict, floor.line.exit()), (Verdict::Error, Exit::Error));
}

#[tokio::test(start_paused = true)]
async fn a_board_with_ardupilot_is_seen_without_a_port_of_its_own_and_is_flashed() {
    let mut floor = Floor::new(&[&[Defect::RunsArdupilot]], SHORT, "A", Some(1));
    let file = floor.desks[0].reports.path().join("firmware.px4");
    std::fs::write(&file, sample::file().to_string()).unwrap();
    floor.line.order.plan.shape = Shape::Suite(Gate::Flash(Source::File(file), Supply::default()));
    floor.line.slots.clear();
    floor.line.wire("sim:", Socket::Virtual, floor.desks[0].engine());
    floor.finish().await;
    assert_eq!(floor.verdicts(), "A PASS");
}

#[tokio::test(start_paused = true)]
async fn an_attempt_at_less_than_its_profile_is_partial_and_a_stricter_one_is_not() {
    for (profile, verdict, overridden) in [
        ("reboot_loop iterations=2; boot_health", "A PARTIAL", "boot_health: left out"),
        ("reboot_loop iterations=3", "A PARTIAL", "reboot_loop/iterations: `2` instead of `3`"),
        ("reboot_loop iterations=1", "A PASS", "reboot_loop/iterations: `2` instead of `1`"),
    ] {
        let mut floor = Floor::new(&[&[]], "reboot_loop iterations=2", "A", Some(1));
        floor.line.order.plan.prescribed = floor.desks[0].plan(profile).tests;
        floor.finish().await;
        assert_eq!(floor.verdicts(), verdict);
        assert_eq!(floor.line.judged()[0].overrides, [overridden]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_serial_number_is_in_every_report_and_in_the_folders_name() {
    let mut floor = Floor::new(&[&[]], "reboot_loop iterations=1", "ACME-0001", Some(1));
    floor.finish().await;
    let folder = floor.line.judged()[0].report.clone().unwrap();
    assert!(folder.to_string_lossy().ends_with("Z_ACME-0001_suite"), "{}", folder.display());
    for report in ["report.html", "results.json", "junit.xml"] {
        assert!(std::fs::read_to_string(folder.join(report)).unwrap().contains("ACME-0001"));
    }
}

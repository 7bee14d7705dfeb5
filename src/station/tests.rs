//! Lines of virtual boards, on paused time.

use std::time::Duration;

use tempfile::TempDir;
use tokio::time::Instant;

use super::ledger::Verdict;
use super::*;
use crate::engine::RunKind;
use crate::engine::tests::fixture::Fixture;
use crate::firmware::sample;
use crate::harness::Permissions;
use crate::jobs::flash::{FirmwareSource, FlashOptions};
use crate::jobs::preflight::Gate;
use crate::model::within;
use crate::profile::Profile;
use crate::virtual_board::{Config, Defect};

const SHORT: &str = "boot_health; param_stress iterations=2; reboot_loop iterations=1";

struct TestStation {
    fixtures: Vec<Fixture>,
    station: Station,
    ledger: Ledger,
    _folder: TempDir,
}

impl TestStation {
    /// A slot for each list of defects. The slots share a state folder, as real ones do.
    fn new(boards: &[&[Defect]], tests: &str, serials: &str, most: Option<usize>) -> Self {
        let state_dir = crate::board::StateDir::temporary().unwrap();
        let fixture = |(instance, defects): (u8, &&[Defect])| Fixture {
            answer: Some(""),
            permissions: Permissions::default(),
            state_dir: state_dir.clone(),
            ..Fixture::new(Config { instance, defects: defects.to_vec(), ..Config::default() })
        };
        let fixtures = (0..).zip(boards).map(fixture).collect::<Vec<_>>();
        let folder = TempDir::new().unwrap();
        let serials = serials.split_whitespace().map(|it| it.parse().unwrap()).collect();
        let settings = StationSettings { plan: fixtures[0].plan(tests), serials, boards: most };
        let ledger = Ledger::at(folder.path().join("ledger"));
        let mut station = Station::open(settings, ledger.clone(), None).unwrap();
        for fixture in &fixtures {
            station.wire("usb", Socket::Serial, fixture.engine());
        }
        Self { fixtures, station, ledger, _folder: folder }
    }

    async fn until(&mut self, is_reached: impl Fn(&Station) -> bool) {
        let station = &mut self.station;
        let running = async { while !is_reached(station) && station.advance().await {} };
        let ended = within(Duration::from_mins(10), "the line", running).await;
        assert!(ended.is_ok(), "it hangs after {:#?}", self.station.messages());
    }

    async fn finish(&mut self) {
        self.until(|_| false).await;
    }

    async fn wait(&mut self, seconds: u64) {
        let deadline = Deadline::after(Duration::from_secs(seconds));
        self.until(|_| deadline.has_passed()).await;
    }

    async fn answer(&mut self, title: &str, typed: &str) -> Result<(), String> {
        self.until(|station| station.question().is_some()).await;
        assert_eq!(self.station.question().unwrap().prompt.title, title);
        self.station.answer(Some(typed.to_owned()))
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

fn is_running(station: &Station, slot: usize, test: &str) -> bool {
    matches!(station.tiles()[slot].view, View::Testing(_, testing, _) if testing.test == test)
}

#[tokio::test(start_paused = true)]
async fn a_broken_board_and_an_unplugged_one_cost_the_others_nothing() {
    let mut alone = TestStation::new(&[&[]], SHORT, "A", Some(1));
    alone.finish().await;
    assert_eq!(alone.station.exit(), Exit::Passed);

    let mut station =
        TestStation::new(&[&[], &[Defect::ShellHangs], &[], &[]], SHORT, "A B C D", Some(4));
    let pulled = station.fixtures[2].board.clone();
    station.until(|_| pulled.state().params["SDLOG_UTC_OFFSET"] != 0).await;
    pulled.power_off();
    station.finish().await;
    assert_eq!(station.verdicts(), "A PASS, B FAIL, C FAIL, D PASS");
    assert_eq!(station.station.exit(), Exit::Failed);
    let attempts = station.ledger.read().unwrap().attempts;
    assert_eq!(
        attempts.iter().map(|it| it.unplugged).collect::<Vec<_>>(),
        [false, false, true, false]
    );
    assert!(attempts[2].seconds < 25.0 && !attempts[2].unrestored.is_empty());
    for passed in [&attempts[0], &attempts[3]] {
        assert!(passed.seconds < alone.station.judged()[0].seconds * 1.1);
        assert!(passed.is_virtual && passed.guid.is_some() && !passed.measurements.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_verdict_stays_until_the_unplug_and_never_passes_to_the_next_board() {
    let mut station = TestStation::new(&[&[]], "boot_health", "A", None);
    station.until(|station| station.judged().len() == 1).await;
    station.wait(20).await;
    assert!(matches!(station.station.tiles()[0].view, View::Judged(_)));

    // Faster than the line looks.
    let board = station.fixtures[0].board.clone();
    board.unplug();
    board.swap_guid(9);
    board.replug();
    let swapped = Instant::now();
    station.answer("Serial number (#1 usb)", "A").await.unwrap();
    assert!(swapped.elapsed() < Duration::from_secs(3));
    station.until(|station| station.judged().len() == 2).await;
    assert_ne!(station.station.judged()[0].guid, station.station.judged()[1].guid);
    assert!(
        station.station.tiles()[0].warning.as_ref().unwrap().contains("the ledger has A for GUID")
    );
    station.station.stop();
    assert_eq!(station.station.exit(), Exit::Passed);
}

#[tokio::test(start_paused = true)]
async fn a_board_can_be_tried_again_in_another_slot() {
    let mut station = TestStation::new(&[&[], &[]], "boot_health", "A A", Some(2));
    station.fixtures[1].board.unplug();
    station.until(|station| station.judged().len() == 1).await;
    station.fixtures[0].board.unplug();
    station.fixtures[1].board.swap_guid(0);
    station.fixtures[1].board.replug();
    station.finish().await;
    assert_eq!(station.verdicts(), "A PASS, A PASS");
}

#[tokio::test(start_paused = true)]
async fn a_label_that_is_scanned_twice_is_refused_and_an_unplug_withdraws_the_question() {
    let mut station = TestStation::new(&[&[], &[]], "boot_health", "", None);
    station.answer("Serial number (#1 usb)", "A").await.unwrap();
    let again = station.answer("Serial number (#2 usb)", "A").await;
    assert_eq!(again.unwrap_err(), "A is the board in #1 usb");
    station.fixtures[1].board.unplug();
    station.until(|station| station.question().is_none() && station.judged().len() == 1).await;
    assert_eq!(station.verdicts(), "A PASS");
}

#[tokio::test(start_paused = true)]
async fn consent_to_arm_is_for_one_board() {
    let mut station = TestStation::new(&[&[], &[]], "flight_mission", "A B", Some(2));
    station.until(|station| station.question().is_some()).await;
    station.wait(5).await;
    if station.station.question().unwrap().slot == 0 {
        station.station.put_question_off();
    }
    station.answer("Arm the board? (#2 usb, B)", "arm").await.unwrap();
    station.answer("Arm the board? (#1 usb, A)", "C").await.unwrap();
    station.finish().await;
    assert_eq!(station.verdicts(), "A SKIP, B PASS");
    assert_eq!(
        station.fixtures.iter().map(|it| it.board.state().times_armed).collect::<Vec<_>>(),
        [0, 1]
    );
    assert_eq!(station.station.exit(), Exit::Skipped);
}

#[tokio::test(start_paused = true)]
async fn an_attempt_is_on_record_from_its_start_and_a_stop_restores_every_board() {
    let mut station = TestStation::new(&[&[], &[]], "param_stress iterations=500", "A B", None);
    let found = station.fixtures[0].board.state().params;
    let boards: Vec<_> = station.fixtures.iter().map(|fixture| fixture.board.clone()).collect();
    station
        .until(|_| boards.iter().all(|board| board.state().params["SDLOG_UTC_OFFSET"] != 0))
        .await;
    assert_eq!(station.verdicts(), "A UNFINISHED, B UNFINISHED");
    assert!(station.ledger.read().unwrap().attempts.iter().all(|attempt| attempt.guid.is_some()));
    station.station.stop();
    station.finish().await;
    assert_eq!(
        (station.verdicts().as_str(), station.station.exit()),
        ("A STOPPED, B STOPPED", Exit::Interrupted)
    );
    assert_eq!(boards[0].state().params, found);
    assert!(!station.fixtures[0].has_journal());
}

#[tokio::test(start_paused = true)]
async fn a_pass_that_cannot_be_recorded_is_an_error() {
    let mut station = TestStation::new(&[&[]], "boot_health", "A", Some(1));
    station.until(|station| is_running(station, 0, "boot_health")).await;
    std::fs::remove_file(&station.ledger.path).unwrap();
    std::fs::create_dir(&station.ledger.path).unwrap();
    station.finish().await;
    assert_eq!(
        (station.station.judged()[0].verdict, station.station.exit()),
        (Verdict::Error, Exit::Error)
    );
}

#[tokio::test(start_paused = true)]
async fn a_board_with_ardupilot_is_seen_without_a_port_of_its_own_and_is_flashed() {
    let mut station = TestStation::new(&[&[Defect::RunsArdupilot]], SHORT, "A", Some(1));
    let file = station.fixtures[0].reports.path().join("firmware.px4");
    std::fs::write(&file, sample::file().to_string()).unwrap();
    station.station.settings.plan.kind =
        RunKind::Suite(Gate::Flash(FirmwareSource::File(file), FlashOptions::default()));
    station.station.slots.clear();
    station.station.wire("sim:", Socket::Virtual, station.fixtures[0].engine());
    station.finish().await;
    assert_eq!(station.verdicts(), "A PASS");
}

#[tokio::test(start_paused = true)]
async fn an_attempt_at_less_than_its_profile_is_partial_and_a_stricter_one_is_not() {
    for (profile, verdict, overridden) in [
        ("reboot_loop iterations=2; boot_health", "A PARTIAL", "boot_health: left out"),
        ("reboot_loop iterations=3", "A PARTIAL", "reboot_loop/iterations: `2` instead of `3`"),
        ("reboot_loop iterations=1", "A PASS", "reboot_loop/iterations: `2` instead of `1`"),
    ] {
        let mut station = TestStation::new(&[&[]], "reboot_loop iterations=2", "A", Some(1));
        let tests = station.fixtures[0].plan(profile).tests;
        let profile = Profile {
            name: "ours".to_owned(),
            sha256: String::new(),
            tests,
            stop_on_fail: false,
            serial_pattern: None,
        };
        station.station.settings.plan.profile = Some(profile);
        station.finish().await;
        assert_eq!(station.verdicts(), verdict);
        assert_eq!(station.station.judged()[0].overrides, [overridden]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_serial_number_is_in_every_report_and_in_the_folders_name() {
    let mut station = TestStation::new(&[&[]], "reboot_loop iterations=1", "ACME-0001", Some(1));
    station.finish().await;
    let folder = station.station.judged()[0].report.clone().unwrap();
    assert!(folder.to_string_lossy().ends_with("Z_ACME-0001_suite"), "{}", folder.display());
    for report in ["report.html", "results.json", "junit.xml"] {
        assert!(std::fs::read_to_string(folder.join(report)).unwrap().contains("ACME-0001"));
    }
}

//! A board whose power has a switch, and the mark that an open journal leaves on it.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::time::sleep;

use super::fixture::Fixture;
use crate::board::StateDir;
use crate::engine::{Command, RunKind};
use crate::host::switch::{DEFAULT_PAUSE, Position, Relay, Switch};
use crate::jobs::preflight::Gate;
use crate::jobs::restore::RestoreMode;
use crate::model::{BenchError, Exit};
use crate::virtual_board::{Config, Defect, Quirk, VirtualBoard};

const CYCLED: &str = "the board's power was switched off and on";

pub fn switched(defects: &[Defect]) -> Fixture {
    Fixture::new(Config {
        defects: defects.to_vec(),
        quirks: vec![Quirk::Switched],
        ..Config::default()
    })
}

#[derive(Debug)]
enum BadRelay {
    Fails,
    DoesNothing,
    CutsOnlyUsb(VirtualBoard),
}

impl Relay for BadRelay {
    fn set(&self, position: Position) -> BoxFuture<'_, Result<(), BenchError>> {
        if let Self::CutsOnlyUsb(board) = self {
            board.set_usb(position == Position::On);
        }
        let fails = matches!(self, Self::Fails);
        std::future::ready(if fails { Err(BenchError::host("no relay")) } else { Ok(()) }).boxed()
    }
}

fn with_relay(mut fixture: Fixture, relay: BadRelay) -> Fixture {
    fixture.equipment.switches.power = Some(Switch::new(relay, DEFAULT_PAUSE));
    fixture
}

#[tokio::test(start_paused = true)]
async fn a_board_that_is_silent_or_off_is_switched_on_and_the_report_says_so() {
    let (wedged, off) = (switched(&[Defect::Wedged]), switched(&[]));
    off.board.set_power(false);
    for fixture in [wedged, off] {
        let ran = fixture.run("boot_health").await;
        ran.assert(Exit::Passed, CYCLED);
        assert!(ran.read("results.json").contains(CYCLED));
        assert!(!fixture.run("boot_health").await.text.contains(CYCLED));
    }
}

#[tokio::test(start_paused = true)]
async fn after_a_hang_the_test_fails_and_power_brings_the_board_back_for_the_next() {
    let fixture = switched(&[Defect::WarmBootHangs]).with_user_data();
    let found = fixture.board.state();
    let ran = fixture.run("reboot_loop; flight_mission; boot_health").await;
    let place = |words| ran.text.find(words).unwrap_or_else(|| panic!("{words}: {}", ran.text));
    assert!(place("[FAIL] cycle 1") < place("stall.txt") && place("stall.txt") < place(CYCLED));
    ran.assert(Exit::Failed, "--> flight_mission FAIL");
    ran.assert(Exit::Failed, "--> boot_health PASS");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn a_switch_that_does_not_work_never_fails_the_board() {
    let healthy = || Fixture::with(&[]);
    let usb_only = healthy();
    let cuts_usb = BadRelay::CutsOnlyUsb(usb_only.board.clone());
    for (fixture, exit, words) in [
        (with_relay(Fixture::with(&[Defect::Wedged]), BadRelay::Fails), Exit::Setup, "no relay"),
        (with_relay(healthy(), BadRelay::Fails), Exit::Error, "no relay"),
        (with_relay(healthy(), BadRelay::DoesNothing), Exit::Error, "still heard"),
        (with_relay(usb_only, cuts_usb), Exit::Error, "kept running"),
    ] {
        let ran = fixture.run("cold_boot").await;
        ran.assert(exit, words);
        assert!(!ran.text.contains("[FAIL]"), "{}", ran.text);
    }
}

#[tokio::test(start_paused = true)]
async fn cold_boots_find_what_only_some_boots_lack() {
    let test = "cold_boot iterations=3";
    switched(&[]).run(test).await.assert(Exit::Passed, "[PASS] cycle 3 parameters");
    Fixture::with(&[]).run(test).await.assert(Exit::Skipped, "needs a switch");
    let flaky = switched(&[Defect::BaroMissesBoots]);
    flaky.run(test).await.assert_failed("cycle 2 sensors", "missing: barometer");
    flaky.run("cold_boot iterations=2").await;
    flaky.run(test).await.assert_failed("cycle 1 sensors", "missing at the start");
    let forgetful = switched(&[Defect::ParamsForgotten]).with_user_data();
    forgetful.run(test).await.assert_failed("cycle 1 parameters", "GPS_1_CONFIG was 202");
}

#[tokio::test(start_paused = true)]
async fn a_run_that_is_stopped_while_the_power_is_off_leaves_it_on() {
    let fixture = switched(&[]);
    let ran = fixture.run_and_after("cold_boot", "baseline", |commands| {
        let commands = commands.clone();
        tokio::spawn(
            sleep(Duration::from_secs(1)).map(move |()| commands.send(Command::CancelRun)),
        );
    });
    assert_eq!(ran.await.exit, Exit::Interrupted);
    assert!(fixture.board.usb_product().is_some());
}

#[tokio::test(start_paused = true)]
async fn a_usb_switch_takes_the_place_of_the_hand() {
    let fixture = switched(&[Defect::ReplugGhost]);
    fixture.board.set_usb(false);
    let ran = fixture.run("usb_replug cycles=2").await;
    ran.assert_failed("cycle 1 instances", "");
    assert!(!ran.text.contains("UNPLUG") && !ran.text.contains(CYCLED), "{}", ran.text);
}

#[tokio::test(start_paused = true)]
async fn another_computer_does_not_take_a_changed_board_for_clean() {
    let mut fixture = Fixture::with(&[]);
    let unplug = |_: &_| fixture.board.unplug();
    fixture.run_and_after("flight_mission", "sih_active", unplug).await;
    fixture.board.replug();
    let ours = std::mem::replace(&mut fixture.state_dir, StateDir::temporary().unwrap());
    fixture.run("boot_health").await.assert(Exit::Setup, "its journal is not here");
    let restore = || Command::Restore(RestoreMode::Restore { regardless: true });
    assert_eq!(fixture.job(restore()).await.exit, Exit::Unrestored);
    let theirs = std::mem::replace(&mut fixture.state_dir, ours);
    assert_eq!(fixture.job(restore()).await.exit, Exit::Passed);
    fixture.state_dir = theirs;
    assert_eq!(fixture.run("boot_health").await.exit, Exit::Passed);
}

#[tokio::test(start_paused = true)]
async fn a_mark_whose_journal_is_lost_can_be_discarded() {
    let mut fixture = Fixture::with(&[]);
    fixture.run_and_after("flight_mission", "sih_active", |_| fixture.board.unplug()).await;
    fixture.board.replug();
    fixture.state_dir = StateDir::temporary().unwrap();
    fixture.job(Command::Restore(RestoreMode::Discard)).await.assert(Exit::Passed, "is removed");
    assert_eq!(fixture.run("param_stress iterations=1").await.exit, Exit::Passed);
}

#[tokio::test(start_paused = true)]
async fn a_regression_fails_a_run_whose_tests_all_pass() {
    let old = Fixture::with(&[]);
    old.run("boot_health").await;
    let against_old = async |fixture: Fixture, tests| {
        let mut plan = fixture.plan(tests);
        plan.baseline = Some(old.reports.path().to_owned());
        let ran = fixture.job(Command::Run(plan)).await;
        let junit = ran.read("junit.xml");
        (ran, junit)
    };
    against_old(Fixture::with(&[]), "boot_health")
        .await
        .0
        .assert(Exit::Passed, "[PASS] regression");
    let (ran, _) = against_old(Fixture::with(&[]), "param_stress iterations=1").await;
    ran.assert(Exit::Error, "nothing to compare");
    let fresh = Fixture::with(&[]);
    let mut plan = fresh.plan("boot_health");
    plan.baseline = Some(old.reports.path().to_owned());
    plan.kind = RunKind::Suite(Gate::Expect("fffffff".parse().unwrap()));
    assert!(!fresh.job(Command::Run(plan)).await.text.contains("regression"));
    let leaky = Fixture::with(&[Defect::ReplugLeak]);
    leaky.board.unplug();
    leaky.board.replug();
    let (ran, junit) = against_old(leaky, "boot_health").await;
    ran.assert(Exit::Failed, "--> boot_health PASS");
    ran.assert_failed("regression", "ram free");
    assert!(junit.contains("<failure"), "{junit}");
}

//! The board ends as it was found, or its journal says why not.

use std::time::Duration;

use super::fixture::{Fixture, Ran};
use crate::engine::{Command, ShellMode};
use crate::jobs::restore::RestoreMode;
use crate::model::{EventKind, Exit, Outcome};
use crate::virtual_board::{Config, Defect, Quirk};

/// Cuts a flight off so that it cannot be undone, as a kill would.
pub async fn strand_in_flight(fixture: &Fixture) -> Ran {
    let ran = fixture.run_and_after("flight_mission", "armed", |_| fixture.board.unplug()).await;
    fixture.board.replug();
    ran
}

pub async fn recover(fixture: &Fixture, how: RestoreMode) -> Ran {
    fixture.drive(Command::Restore(how), |_, _| {}).await
}

#[tokio::test(start_paused = true)]
async fn a_run_that_is_stopped_at_any_step_restores_first() {
    for (test, step) in [
        ("param_stress", "param_set_readback_loop"),
        ("mission_stress", "iter1_upload"),
        ("log_transfer", "logger_on"),
        ("flight_mission", "sih_enter_set"),
        ("flight_mission", "mission_upload"),
        ("flight_mission", "takeoff"),
    ] {
        let fixture = Fixture::with(&[]).with_user_data();
        let found = fixture.board.state();
        let ran = fixture
            .run_and_after(test, step, |commands| drop(commands.send(Command::Shutdown)))
            .await;
        ran.assert(Exit::Interrupted, &format!("--> {test} CANCEL"));
        fixture.assert_as_found(&found, &ran);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_flight_is_disarmed_and_undone_and_its_log_fetched() {
    let fixture = Fixture::with(&[Defect::FlightSkipsWaypoint]).with_user_data();
    let found = fixture.board.state();
    let ran = fixture.run("flight_mission").await;
    ran.assert(Exit::Failed, "[PASS] flight_log");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn a_stranded_flight_is_loud_blocks_tests_and_is_finished_by_restore() {
    let fixture = Fixture::with(&[]).with_user_data();
    let found = fixture.board.state();
    strand_in_flight(&fixture).await.assert(Exit::Failed, "  GPS_1_CONFIG = 202\n");
    fixture.run("boot_health").await.assert(Exit::Setup, "fmubench restore");
    let ran = recover(&fixture, RestoreMode::Restore { regardless: false }).await;
    ran.assert(Exit::Passed, "to restore: SYS_AUTOSTART: 1100 -> 4001");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn the_next_run_offers_the_restore_to_an_operator() {
    let fixture = Fixture { answer: Some("y"), ..Fixture::with(&[]).with_user_data() };
    let found = fixture.board.state();
    strand_in_flight(&fixture).await;
    let ran = fixture.run("storage_stress").await;
    ran.assert(Exit::Passed, "restored, and read back after a reboot");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn restore_asks_first_if_someone_else_has_changed_the_board() {
    let fixture = Fixture::with(&[]);
    strand_in_flight(&fixture).await;
    fixture.board.set_param("SDLOG_PROFILE", 3);
    recover(&fixture, RestoreMode::Restore { regardless: false })
        .await
        .assert(Exit::Unrestored, "SDLOG_PROFILE has since been set to 3");
    assert!(fixture.board.state().hil);
    recover(&fixture, RestoreMode::Restore { regardless: true })
        .await
        .assert(Exit::Passed, "restored");
}

#[tokio::test(start_paused = true)]
async fn discarding_and_keeping_the_configuration_both_close_the_journal() {
    let fixture = Fixture::with(&[]);
    strand_in_flight(&fixture).await;
    recover(&fixture, RestoreMode::Discard).await.assert(Exit::Passed, "the journal is dropped");
    assert!(fixture.board.state().hil && !fixture.has_journal());

    let fixture = Fixture::with(&[]);
    fixture
        .run("flight_mission keep-config=true")
        .await
        .assert(Exit::Passed, "stays in simulation");
    assert!(fixture.board.state().hil && !fixture.has_journal());
}

#[tokio::test(start_paused = true)]
async fn a_real_flight_is_never_stopped() {
    let fixture = Fixture::with(&[]);
    strand_in_flight(&fixture).await;
    fixture.board.set_param("SYS_AUTOSTART", 4001);
    fixture.board.set_param("SYS_HITL", 0);
    fixture.board.reset();
    tokio::time::sleep(Duration::from_secs(30)).await;
    fixture.board.arm_by_rc();
    recover(&fixture, RestoreMode::Restore { regardless: true })
        .await
        .assert(Exit::Unrestored, "is not simulating");
    assert!(fixture.board.state().armed);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_test_that_cannot_be_undone_has_its_own_exit_code_and_ends_the_run() {
    let fixture = Fixture::with(&[]).with_user_data();
    let ran = fixture.run_and_after("mission_stress; boot_health", "iter0_clear", |commands| {
        commands.send(Command::CancelTest);
        fixture.board.unplug();
    });
    let ran = ran.await;
    ran.assert(Exit::Unrestored, "the stored mission, 4 items");
    ran.assert(Exit::Unrestored, "not run: the board is not restored");
}

#[tokio::test(start_paused = true)]
async fn a_log_that_the_user_had_running_is_running_again_after_reboots() {
    let fixture = Fixture::with(&[]);
    let mode = ShellMode::Script { limit: Duration::from_secs(5), allowed: None };
    let engine = fixture.engine();
    engine.commands.shell("logger on", mode).await.into_output().unwrap();
    drop(engine);
    tokio::time::sleep(Duration::from_secs(3)).await;
    fixture.run("reboot_loop iterations=1").await.assert(Exit::Passed, "the logger on");
    assert!(fixture.board.state().logging);
}

#[tokio::test(start_paused = true)]
async fn old_logs_are_not_deleted_unasked() {
    let config = Config {
        defects: vec![Defect::CardNearlyFull],
        quirks: vec![Quirk::OldLogs],
        ..Config::default()
    };
    let mut fixture = Fixture::new(config);
    let found = fixture.board.state();
    let ran = fixture.run("log_transfer; flight_mission").await;
    ran.assert(Exit::Skipped, "--allow-log-deletion");
    fixture.assert_as_found(&found, &ran);
    fixture.answer = Some("y");
    fixture.run("log_transfer log-duration=1").await.assert(Exit::Passed, "1 passed");
}

#[tokio::test(start_paused = true)]
async fn the_leftovers_of_sd_stress_are_removed_but_a_users_folder_is_not() {
    for (file, stays) in
        [("/fs/microsd/stress/tmp007", false), ("/fs/microsd/moved/thesis.pdf", true)]
    {
        let fixture = Fixture::with(&[]);
        fixture.board.put_file(file, b"x");
        fixture
            .run("storage_stress")
            .await
            .assert(Exit::Passed, if stays { "not its own" } else { "[PASS] sd_stress" });
        assert_eq!(fixture.board.file(file).is_some(), stays);
    }
}

#[tokio::test(start_paused = true)]
async fn a_board_that_will_not_reboot_is_restored_all_the_same() {
    let fixture = Fixture::with(&[Defect::RebootIgnored]).with_user_data();
    let found = fixture.board.state();
    let ran = fixture.run("param_stress iterations=1; mission_stress iterations=1").await;
    ran.assert(Exit::Failed, "1 passed, 1 failed");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn a_journal_with_nothing_left_to_undo_stops_no_run() {
    let fixture = Fixture::with(&[]);
    fixture.run_and_after("log_transfer", "logger_on", |_| fixture.board.power_off()).await;
    fixture.board.power_on();
    assert!(fixture.has_journal());
    fixture.run("storage_stress").await.assert(Exit::Passed, "the board is as it was found");
}

#[tokio::test(start_paused = true)]
async fn a_journal_deleted_in_flight_does_not_leave_the_board_armed() {
    let fixture = Fixture::with(&[]).with_user_data();
    let found = fixture.board.state();
    let ran = fixture.run_and_after("flight_mission", "takeoff", |commands| {
        std::fs::remove_dir_all(fixture.state_dir.path().join("journals")).unwrap();
        commands.send(Command::Shutdown);
    });
    fixture.assert_as_found(&found, &ran.await);
}

#[tokio::test(start_paused = true)]
async fn restore_asks_before_replacing_a_newer_mission() {
    let fixture = Fixture::with(&[]);
    fixture.run_and_after("mission_stress", "iter0_upload", |_| fixture.board.unplug()).await;
    let fixture = fixture.with_user_data();
    fixture.board.replug();
    let ran = recover(&fixture, RestoreMode::Restore { regardless: false }).await;
    ran.assert(Exit::Unrestored, "a mission of 4 items has since been uploaded");
}

#[tokio::test(start_paused = true)]
async fn a_test_whose_restore_fails_is_no_pass() {
    let fixture = Fixture::with(&[]).with_user_data();
    let mut engine = fixture.engine();
    engine.commands.send(Command::Run(fixture.plan("mission_stress iterations=1 items=5")));
    engine.progress.wait_for(|progress| progress.label == "restoring the board").await.unwrap();
    fixture.board.unplug();
    let mut outcome = None;
    let exit = loop {
        match engine.events.recv().await.unwrap().kind {
            EventKind::TestFinished(result) => outcome = Some(result.outcome),
            EventKind::RunFinished { exit } => break exit,
            _ => {}
        }
    };
    assert_eq!((outcome, exit), (Some(Outcome::Error), Exit::Unrestored));
}

//! The board ends as it was found, or its journal says why not.

use std::time::Duration;

use super::desk::{Desk, Ran};
use crate::engine::{Command, ShellMode};
use crate::jobs::restore::Recovery;
use crate::model::{EventKind, Exit, Outcome};
use crate::virtual_board::{Config, Defect, Quirk};

/// Cuts a flight off so that it cannot be undone, as a kill would.
pub async fn strand_in_flight(desk: &Desk) -> Ran {
    let ran = desk.run_and_after("flight_mission", "armed", |_| desk.board.unplug()).await;
    desk.board.replug();
    ran
}

pub async fn recover(desk: &Desk, how: Recovery) -> Ran {
    desk.drive(Command::Restore(how), |_, _| {}).await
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
        let desk = Desk::with(&[]).furnished();
        let found = desk.board.state();
        let ran = desk.run_and_after(test, step, |commands| commands.send(Command::Shutdown)).await;
        ran.assert(Exit::Interrupted, &format!("--> {test} CANCEL"));
        desk.assert_as_found(&found, &ran);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_flight_is_disarmed_and_undone_and_its_log_fetched() {
    let desk = Desk::with(&[Defect::FlightSkipsWaypoint]).furnished();
    let found = desk.board.state();
    let ran = desk.run("flight_mission").await;
    ran.assert(Exit::Failed, "[PASS] flight_log");
    desk.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn a_stranded_flight_is_loud_blocks_tests_and_is_finished_by_restore() {
    let desk = Desk::with(&[]).furnished();
    let found = desk.board.state();
    strand_in_flight(&desk).await.assert(Exit::Failed, "  GPS_1_CONFIG = 202\n");
    desk.run("boot_health").await.assert(Exit::Setup, "fmubench restore");
    let ran = recover(&desk, Recovery::Restore { regardless: false }).await;
    ran.assert(Exit::Passed, "to restore: SYS_AUTOSTART: 1100 -> 4001");
    desk.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn the_next_run_offers_the_restore_to_an_operator() {
    let desk = Desk { answer: Some("y"), ..Desk::with(&[]).furnished() };
    let found = desk.board.state();
    strand_in_flight(&desk).await;
    let ran = desk.run("storage_stress").await;
    ran.assert(Exit::Passed, "restored, and read back after a reboot");
    desk.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn restore_asks_first_if_someone_else_has_changed_the_board() {
    let desk = Desk::with(&[]);
    strand_in_flight(&desk).await;
    desk.board.set_param("SDLOG_PROFILE", 3);
    recover(&desk, Recovery::Restore { regardless: false })
        .await
        .assert(Exit::Unrestored, "SDLOG_PROFILE has since been set to 3");
    assert!(desk.board.state().hil);
    recover(&desk, Recovery::Restore { regardless: true }).await.assert(Exit::Passed, "restored");
}

#[tokio::test(start_paused = true)]
async fn discarding_and_keeping_the_configuration_both_close_the_journal() {
    let desk = Desk::with(&[]);
    strand_in_flight(&desk).await;
    recover(&desk, Recovery::Discard).await.assert(Exit::Passed, "the journal is dropped");
    assert!(desk.board.state().hil && !desk.has_journal());

    let desk = Desk::with(&[]);
    desk.run("flight_mission keep-config=true").await.assert(Exit::Passed, "stays in simulation");
    assert!(desk.board.state().hil && !desk.has_journal());
}

#[tokio::test(start_paused = true)]
async fn a_real_flight_is_never_stopped() {
    let desk = Desk::with(&[]);
    strand_in_flight(&desk).await;
    desk.board.set_param("SYS_AUTOSTART", 4001);
    desk.board.set_param("SYS_HITL", 0);
    desk.board.reset();
    tokio::time::sleep(Duration::from_secs(30)).await;
    desk.board.arm_by_rc();
    recover(&desk, Recovery::Restore { regardless: true })
        .await
        .assert(Exit::Unrestored, "is not simulating");
    assert!(desk.board.state().armed);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_test_that_cannot_be_undone_has_its_own_exit_code_and_ends_the_run() {
    let desk = Desk::with(&[]).furnished();
    let ran = desk.run_and_after("mission_stress; boot_health", "iter0_clear", |commands| {
        commands.send(Command::CancelTest);
        desk.board.unplug();
    });
    let ran = ran.await;
    ran.assert(Exit::Unrestored, "the stored mission, 4 items");
    ran.assert(Exit::Unrestored, "not run: the board is not restored");
}

#[tokio::test(start_paused = true)]
async fn a_log_that_the_user_had_running_is_running_again_after_reboots() {
    let desk = Desk::with(&[]);
    let mode = ShellMode::Script { limit: Duration::from_secs(5), allowed: None };
    let engine = desk.engine();
    engine.commands.shell("logger on", mode).await.unwrap().unwrap();
    drop(engine);
    tokio::time::sleep(Duration::from_secs(3)).await;
    desk.run("reboot_loop iterations=1").await.assert(Exit::Passed, "the logger on");
    assert!(desk.board.state().logging);
}

#[tokio::test(start_paused = true)]
async fn old_logs_are_not_deleted_unasked() {
    let config = Config {
        defects: vec![Defect::CardNearlyFull],
        quirks: vec![Quirk::OldLogs],
        ..Config::default()
    };
    let mut desk = Desk::new(config);
    let found = desk.board.state();
    let ran = desk.run("log_transfer; flight_mission").await;
    ran.assert(Exit::Skipped, "--allow-log-deletion");
    desk.assert_as_found(&found, &ran);
    desk.answer = Some("y");
    desk.run("log_transfer log-duration=1").await.assert(Exit::Passed, "1 passed");
}

#[tokio::test(start_paused = true)]
async fn the_leftovers_of_sd_stress_are_removed_but_a_users_folder_is_not() {
    for (file, stays) in
        [("/fs/microsd/stress/tmp007", false), ("/fs/microsd/moved/thesis.pdf", true)]
    {
        let desk = Desk::with(&[]);
        desk.board.put_file(file, b"x");
        desk.run("storage_stress")
            .await
            .assert(Exit::Passed, if stays { "not its own" } else { "[PASS] sd_stress" });
        assert_eq!(desk.board.file(file).is_some(), stays);
    }
}

#[tokio::test(start_paused = true)]
async fn a_board_that_will_not_reboot_is_restored_all_the_same() {
    let desk = Desk::with(&[Defect::RebootIgnored]).furnished();
    let found = desk.board.state();
    let ran = desk.run("param_stress iterations=1; mission_stress iterations=1").await;
    ran.assert(Exit::Failed, "1 passed, 1 failed");
    desk.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn a_journal_with_nothing_left_to_undo_stops_no_run() {
    let desk = Desk::with(&[]);
    desk.run_and_after("log_transfer", "logger_on", |_| desk.board.power_off()).await;
    desk.board.power_on();
    assert!(desk.has_journal());
    desk.run("storage_stress").await.assert(Exit::Passed, "the board is as it was found");
}

#[tokio::test(start_paused = true)]
async fn a_journal_deleted_in_flight_does_not_leave_the_board_armed() {
    let desk = Desk::with(&[]).furnished();
    let found = desk.board.state();
    let ran = desk.run_and_after("flight_mission", "takeoff", |commands| {
        std::fs::remove_dir_all(desk.state_dir.path().join("journals")).unwrap();
        commands.send(Command::Shutdown);
    });
    desk.assert_as_found(&found, &ran.await);
}

#[tokio::test(start_paused = true)]
async fn restore_asks_before_replacing_a_newer_mission() {
    let desk = Desk::with(&[]);
    desk.run_and_after("mission_stress", "iter0_upload", |_| desk.board.unplug()).await;
    let desk = desk.furnished();
    desk.board.replug();
    let ran = recover(&desk, Recovery::Restore { regardless: false }).await;
    ran.assert(Exit::Unrestored, "a mission of 4 items has since been uploaded");
}

#[tokio::test(start_paused = true)]
async fn a_test_whose_restore_fails_is_no_pass() {
    let desk = Desk::with(&[]).furnished();
    let mut engine = desk.engine();
    engine.commands.send(Command::Run(desk.plan("mission_stress iterations=1 items=5")));
    engine.progress.wait_for(|progress| progress.label == "restoring the board").await.unwrap();
    desk.board.unplug();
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

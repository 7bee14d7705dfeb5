//! Nothing arms without consent and a live proof of simulation.

use std::time::Duration;

use super::fixture::Fixture;
use crate::engine::ShellMode;
use crate::harness::Permissions;
use crate::model::Exit;
use crate::protocol::shell::Risk;
use crate::virtual_board::{Config, Defect, Release};

#[tokio::test(start_paused = true)]
async fn only_the_word_arm_is_consent() {
    for (answer, exit, printed) in [
        (None, Exit::Skipped, "pass --allow-arming"),
        (Some("yes"), Exit::Skipped, "declined"),
        (Some("arm"), Exit::Passed, "[PASS] auto_disarm"),
    ] {
        let fixture = Fixture { answer, permissions: Permissions::default(), ..Fixture::with(&[]) };
        fixture.run("flight_mission").await.assert(exit, printed);
        let state = fixture.board.state();
        assert_eq!(
            (state.times_armed > 0, state.boots > 1),
            (exit == Exit::Passed, exit == Exit::Passed)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn live_outputs_fail_the_flight_before_it_arms() {
    for (defect, check, words) in [
        (Defect::OutputsLive, "sih_active", "no HIL flag"),
        (Defect::PwmOutLive, "simulation_proof", "pwm_out is running"),
        (Defect::VendorDriverLive, "simulation_proof", "acme_esc is running"),
        (Defect::HiddenDriverLive, "simulation_proof", "2 drivers of outputs are running"),
        (Defect::Px4ioLive, "simulation_proof", "PWM_MAIN_FUNC1 = 101"),
    ] {
        let fixture = Fixture::with(&[defect]).with_user_data();
        let found = fixture.board.state();
        let ran = fixture.run("flight_mission").await;
        ran.assert_failed(check, words);
        assert_eq!(fixture.board.state().times_armed, 0);
        fixture.assert_as_found(&found, &ran);
    }
}

#[tokio::test(start_paused = true)]
async fn output_functions_can_be_taken_off_for_the_flight() {
    let fixture = Fixture::with(&[Defect::Px4ioLive]);
    let found = fixture.board.state();
    let ran = fixture.run("flight_mission zero-outputs=true").await;
    ran.assert(Exit::Passed, "PWM_MAIN_FUNC1 = 0");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn another_board_on_the_port_is_neither_armed_nor_written_to() {
    let fixture = Fixture::with(&[]);
    let ran = fixture
        .run_and_after("flight_mission", "mission_upload", |_| fixture.board.swap_guid(7))
        .await;
    ran.assert_failed("simulation_proof", "another board");
    ran.assert(Exit::Failed, "NOT AS IT WAS FOUND");
    assert_eq!((fixture.board.state().times_armed, fixture.board.state().boots), (0, 2));
}

#[tokio::test(start_paused = true)]
async fn a_boot_that_would_wipe_the_parameters_is_not_made() {
    let fixture = Fixture::with(&[]);
    fixture.board.set_param("SYS_PARAM_VER", 7);
    fixture.run("flight_mission").await.assert(Exit::Skipped, "SYS_PARAM_VER is 7");
}

#[tokio::test(start_paused = true)]
async fn the_shell_does_not_arm_unasked() {
    let fixture = Fixture::with(&[]);
    let engine = fixture.engine();
    let send = async |line, allowed| {
        let mode = ShellMode::Script { limit: Duration::from_secs(5), allowed };
        engine.commands.shell(line, mode).await.into_output().is_ok()
    };
    assert!(!send("param set COM_PREARM_MODE 2", None).await);
    assert!(send("param set COM_PREARM_MODE 2", Some(Risk::Outputs)).await);
    assert!(!send("commander arm -f", Some(Risk::Outputs)).await);
    assert!(send("commander arm#go -f", None).await && !fixture.board.state().armed);
    assert!(send("commander arm -f", Some(Risk::Arming)).await && fixture.board.state().armed);
}

#[tokio::test(start_paused = true)]
async fn lockdown_holds_px4io_only_on_a_release_and_with_no_throw_awaited() {
    for (release, throw, is_held) in
        [(Release::V1_15, 0, true), (Release::V1_15, 1, false), (Release::V1_18, 1, false)]
    {
        let fixture =
            Fixture::new(Config { release, defects: vec![Defect::Px4ioLive], ..Config::default() });
        let set = |_: &_| fixture.board.set_param("COM_THROW_EN", throw);
        let ran = fixture.run_and_after("flight_mission", "mission_upload", set).await;
        assert_eq!(fixture.board.state().times_armed > 0, is_held, "{}", ran.text);
        assert_eq!(ran.text.contains("px4io is running with PWM_MAIN_FUNC1"), !is_held);
    }
}

#[tokio::test(start_paused = true)]
async fn a_board_that_the_last_check_arms_is_no_pass() {
    let fixture = Fixture::with(&[Defect::VendorDriverLive]);
    fixture
        .run_checks(r#"Nsh(name: "go", command: "acme_esc go")"#)
        .await
        .assert_failed("disarmed", "armed");
}

#[tokio::test(start_paused = true)]
async fn a_profile_drives_an_output_only_with_the_grant_and_does_not_leave_it_driven() {
    let checks = r#"Nsh(name: "prearm", command: "param set COM_PREARM_MODE 2"),
        Nsh(name: "to max", command: "param set PWM_MAIN_FUNC5 2"),
        Param(name: "PWM_MAIN_FUNC5", equals: 2)"#;
    let mut fixture = Fixture::with(&[]);
    let found = fixture.board.state();
    fixture.run_checks(checks).await.assert_failed("required", "--allow-outputs");
    fixture.permissions.outputs = true;
    let ran = fixture.run_checks(checks).await;
    ran.assert(Exit::Passed, "[PASS] PWM_MAIN_FUNC5");
    fixture.assert_as_found(&found, &ran);
}

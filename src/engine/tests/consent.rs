//! Nothing arms without consent and a live proof of simulation.

use std::time::Duration;

use super::desk::Desk;
use crate::engine::ShellMode;
use crate::harness::Grants;
use crate::model::Exit;
use crate::sim::Defect;

#[tokio::test(start_paused = true)]
async fn only_the_word_arm_is_consent() {
    for (answer, exit, printed) in [
        (None, Exit::Skipped, "pass --allow-arming"),
        (Some("yes"), Exit::Skipped, "declined"),
        (Some("arm"), Exit::Passed, "[PASS] auto_disarm"),
    ] {
        let desk = Desk { answer, grants: Grants::default(), ..Desk::with(&[]) };
        desk.run("flight_mission").await.assert(exit, printed);
        let state = desk.board.state();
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
        (Defect::Px4ioLive, "simulation_proof", "PWM_MAIN_FUNC1 = 101"),
    ] {
        let desk = Desk::with(&[defect]).furnished();
        let found = desk.board.state();
        let ran = desk.run("flight_mission").await;
        ran.assert_failed(check, words);
        assert_eq!(desk.board.state().times_armed, 0);
        desk.assert_as_found(&found, &ran);
    }
}

#[tokio::test(start_paused = true)]
async fn output_functions_can_be_taken_off_for_the_flight() {
    let desk = Desk::with(&[Defect::Px4ioLive]);
    let found = desk.board.state();
    let ran = desk.run("flight_mission zero-outputs=true").await;
    ran.assert(Exit::Passed, "PWM_MAIN_FUNC1 = 0");
    desk.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn another_board_on_the_port_is_neither_armed_nor_written_to() {
    let desk = Desk::with(&[]);
    let ran =
        desk.run_and_after("flight_mission", "mission_upload", |_| desk.board.swap_guid(7)).await;
    ran.assert_failed("simulation_proof", "another board");
    ran.assert(Exit::Failed, "NOT AS IT WAS FOUND");
    assert_eq!((desk.board.state().times_armed, desk.board.state().boots), (0, 2));
}

#[tokio::test(start_paused = true)]
async fn a_boot_that_would_wipe_the_parameters_is_not_made() {
    let desk = Desk::with(&[]);
    desk.board.set_param("SYS_PARAM_VER", 7);
    desk.run("flight_mission").await.assert(Exit::Skipped, "SYS_PARAM_VER is 7");
}

#[tokio::test(start_paused = true)]
async fn the_shell_does_not_arm_unasked() {
    let desk = Desk::with(&[]);
    let engine = desk.engine();
    for allow_arming in [false, true] {
        let mode = ShellMode::Script { limit: Duration::from_secs(5), allow_arming };
        let sent = engine.commands.shell("commander arm -f", mode).await.unwrap();
        assert_eq!((sent.is_ok(), desk.board.state().armed), (allow_arming, allow_arming));
    }
}

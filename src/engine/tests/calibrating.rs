//! Only a calibration that PX4 has finished changes the board.

use super::fixture::Fixture;
use crate::engine::Command;
use crate::model::{EventKind, Exit, Instruction, Pose};
use crate::virtual_board::Defect;

fn attended() -> Fixture {
    Fixture { answer: Some("1"), ..Fixture::with(&[]) }
}

#[tokio::test(start_paused = true)]
async fn each_calibration_saves_its_own_values_and_no_others() {
    for (options, param) in [
        ("", "CAL_GYRO0_XOFF"),
        ("sensor=accel factory=true", "CAL_ACC0_XOFF"),
        ("sensor=mag", "CAL_MAG0_XOFF"),
        ("sensor=level", "SENS_BOARD_X_OFF"),
        ("sensor=baro", "CAL_BARO0_OFF"),
    ] {
        let fixture = attended();
        let before = fixture.board.state().saved_params;
        let ran = fixture.run(&format!("calibrate {options}")).await;
        ran.assert(Exit::Passed, "[PASS] calibration: [cal] calibration done");
        let mut after = fixture.board.state().saved_params;
        after.retain(|name, bits| before.get(name) != Some(bits));
        assert_eq!(after.keys().collect::<Vec<_>>(), [param]);
        assert!(!fixture.has_journal());
    }
}

#[tokio::test(start_paused = true)]
async fn offsets_that_px4_keeps_are_said_to_be_kept() {
    let fixture = Fixture::with(&[]);
    assert!(!fixture.run("calibrate sensor=gyro").await.text.contains("kept the stored"));
    fixture.run("calibrate sensor=gyro").await.assert(Exit::Passed, "kept the stored offsets");
}

#[tokio::test(start_paused = true)]
async fn a_failed_calibration_leaves_the_old_values() {
    let fixture = Fixture::with(&[Defect::CalibrationFails]);
    let found = fixture.board.state();
    let ran = fixture.run("calibrate sensor=gyro factory=true").await;
    ran.assert_failed("calibration", "calibration failed: gyro");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_calibration_is_stopped_on_the_board_too() {
    let fixture = attended();
    let found = fixture.board.state();
    let plan = fixture.plan("calibrate sensor=accel");
    let ran = fixture.drive(Command::Run(plan), |event, commands| {
        if matches!(event, EventKind::Instructed(Instruction { pose: Some(Pose::LeftDown), .. })) {
            commands.send(Command::CancelTest);
        }
    });
    let ran = ran.await;
    assert!(!fixture.board.state().is_calibrating && ran.text.contains("calibration cancelled"));
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn without_a_hand_one_that_needs_it_is_a_skip() {
    let ran = Fixture::with(&[]).run("calibrate sensor=accel; calibrate sensor=mag").await;
    ran.assert(Exit::Skipped, "someone has to turn the board");
}

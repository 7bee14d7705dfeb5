//! The flight does not depend on the vehicle that the board came out of, and gives it all back.

use std::time::Duration;

use super::fixture::Fixture;
use crate::engine::Command;
use crate::jobs::restore::RestoreMode;
use crate::model::Exit;
use crate::virtual_board::{Config, Defect, Quirk, Release};

fn fixture_with(quirks: &[Quirk]) -> Fixture {
    Fixture::new(Config { quirks: quirks.to_vec(), ..Config::default() }).with_user_data()
}

#[tokio::test(start_paused = true)]
async fn a_board_out_of_another_vehicle_flies_and_is_as_it_was() {
    for quirk in [Quirk::OtherVehicle, Quirk::NoMagnetometer] {
        let fixture = fixture_with(&[quirk]);
        let found = fixture.board.state();
        let ran = fixture.run("flight_mission").await;
        ran.assert(Exit::Passed, "set aside for the flight");
        fixture.assert_as_found(&found, &ran);
    }
}

#[tokio::test(start_paused = true)]
async fn what_the_old_airframe_gave_by_default_is_set_again() {
    let fixture = fixture_with(&[Quirk::NoMagnetometer]);
    fixture.board.set_param("SYS_AUTOSTART", 4999);
    fixture.board.reset();
    tokio::time::sleep(Duration::from_secs(5)).await;
    let found = fixture.board.state();
    let ran = fixture.run("flight_mission").await;
    ran.assert(Exit::Passed, "[PASS] auto_disarm");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn the_vehicle_comes_back_after_a_kill_even_without_the_export() {
    for step in ["sih_enter_set", "mission_upload", "takeoff"] {
        let fixture = fixture_with(&[Quirk::OtherVehicle, Quirk::NoMagnetometer]);
        let found = fixture.board.state();
        fixture.run_and_after("flight_mission", step, |_| fixture.board.unplug()).await;
        fixture.board.put_file("/fs/microsd/fmubench_params.bson", b"spoilt");
        if step == "takeoff" {
            // As PX4 does when it first learns the offset of a simulated sensor.
            fixture.board.set_param("CAL_MAG0_ID", 197_388);
        }
        fixture.board.replug();
        let restore = Command::Restore(RestoreMode::Restore { regardless: false });
        let ran = fixture.drive(restore, |_, _| {}).await;
        ran.assert(Exit::Passed, "the geofence of 1 items");
        fixture.assert_as_found(&found, &ran);
    }
}

#[tokio::test(start_paused = true)]
async fn a_board_that_stays_in_simulation_has_its_vehicle_back() {
    let fixture = fixture_with(&[Quirk::OtherVehicle]);
    let found = fixture.board.state();
    fixture
        .run("flight_mission keep-config=true")
        .await
        .assert(Exit::Passed, "stays in simulation");
    let now = fixture.board.state();
    assert_eq!((now.hil, now.fence), (true, found.fence));
    for name in ["SENS_BOARD_ROT", "CA_ROTOR_COUNT", "CAL_ACC0_XOFF", "MC_ROLLRATE_P"] {
        assert_eq!(now.saved_params[name], found.saved_params[name], "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_export_that_meets_an_autosave_is_tried_again() {
    let fixture = fixture_with(&[Quirk::BusyAutosave]);
    let mut files = Vec::new();
    let ran =
        fixture.run_and_after("flight_mission", "armed", |_| files = fixture.board.state().files);
    ran.await.assert(Exit::Passed, "1 passed");
    assert!(files.iter().any(|file| file.ends_with("fmubench_params.bson")), "{files:?}");
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_not_blamed_on_what_the_vehicle_said_before_the_reboot() {
    let fixture = fixture_with(&[Quirk::OtherVehicle]);
    let refuse = |_: &_| fixture.board.inject(Defect::ArmingRefused);
    let ran =
        fixture.run_and_after("hardware_inventory; flight_mission", "sih_active", refuse).await;
    ran.assert_failed("armed", "High Accelerometer Bias");
    let (inventory, flight) = ran.text.split_once("RUN flight_mission").unwrap();
    let (flight, _) = flight.split_once("SUMMARY").unwrap();
    assert!(inventory.contains("with USB") && !flight.contains("with USB"), "{}", ran.text);
}

#[tokio::test(start_paused = true)]
async fn the_lockdown_of_v1_14_is_no_failsafe_and_hides_none() {
    let fixture = Fixture::new(Config { release: Release::V1_14, ..Config::default() });
    fixture.run("flight_mission").await.assert(Exit::Passed, "[PASS] auto_disarm");
    fixture.board.inject(Defect::FlightFailsafe);
    fixture.run("flight_mission").await.assert(Exit::Failed, "[FAIL] waypoints");
}

#[tokio::test(start_paused = true)]
async fn a_logger_that_is_set_to_write_no_file_fails_nothing() {
    for (name, value) in [("SDLOG_MODE", 3), ("SDLOG_BACKEND", 2)] {
        let fixture = Fixture::with(&[]);
        fixture.board.set_param(name, value);
        let ran = fixture.run("log_transfer; flight_mission").await;
        ran.assert(Exit::Passed, "1 passed, 0 failed, 1 skipped");
        ran.assert(Exit::Passed, "the flight has no log");
    }
    let ran = Fixture::with(&[Defect::LoggerWontStart]).run("flight_mission").await;
    ran.assert_failed("flight_log", "no log was open");
}

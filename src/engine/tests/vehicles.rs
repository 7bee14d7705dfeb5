//! The flight does not depend on the vehicle that the board came out of, and gives it all back.

use super::desk::Desk;
use crate::engine::{Command, Recovery};
use crate::model::Exit;
use crate::sim::{Config, Quirk};

fn desk_with(quirks: &[Quirk]) -> Desk {
    Desk::new(Config { quirks: quirks.to_vec(), ..Config::default() }).furnished()
}

#[tokio::test(start_paused = true)]
async fn a_board_out_of_another_vehicle_flies_and_is_as_it_was() {
    for quirk in [Quirk::OtherVehicle, Quirk::NoMagnetometer] {
        let desk = desk_with(&[quirk]);
        let found = desk.board.state();
        let ran = desk.run("flight_mission").await;
        ran.assert(Exit::Passed, "set aside for the flight");
        desk.assert_as_found(&found, &ran);
    }
}

#[tokio::test(start_paused = true)]
async fn what_the_old_airframe_gave_by_default_is_set_again() {
    let desk = desk_with(&[Quirk::NoMagnetometer]);
    desk.board.set_param("SYS_AUTOSTART", 4999);
    desk.board.reset();
    let found = desk.board.state();
    let ran = desk.run("flight_mission").await;
    ran.assert(Exit::Passed, "[PASS] auto_disarm");
    desk.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn the_vehicle_comes_back_after_a_kill_even_without_the_export() {
    for step in ["sih_enter_set", "mission_upload", "takeoff"] {
        let desk = desk_with(&[Quirk::OtherVehicle, Quirk::NoMagnetometer]);
        let found = desk.board.state();
        desk.run_and_after("flight_mission", step, |_| desk.board.unplug()).await;
        desk.board.put_file("/fs/microsd/fmubench_params.bson", b"spoilt");
        desk.board.replug();
        let restore = Command::Restore(Recovery::Restore { regardless: false });
        let ran = desk.drive(restore, |_, _| {}).await;
        ran.assert(Exit::Passed, "the geofence of 1 items");
        desk.assert_as_found(&found, &ran);
    }
}

#[tokio::test(start_paused = true)]
async fn a_board_that_stays_in_simulation_has_its_vehicle_back() {
    let desk = desk_with(&[Quirk::OtherVehicle]);
    let found = desk.board.state();
    desk.run("flight_mission keep-config=true").await.assert(Exit::Passed, "stays in simulation");
    let now = desk.board.state();
    assert_eq!((now.hil, now.fence), (true, found.fence));
    for name in ["SENS_BOARD_ROT", "CA_ROTOR_COUNT", "CAL_ACC0_XOFF", "MC_ROLLRATE_P"] {
        assert_eq!(now.saved_params[name], found.saved_params[name], "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_export_that_meets_an_autosave_is_tried_again() {
    let desk = desk_with(&[Quirk::BusyAutosave]);
    let mut files = Vec::new();
    let ran = desk.run_and_after("flight_mission", "armed", |_| files = desk.board.state().files);
    ran.await.assert(Exit::Passed, "1 passed");
    assert!(files.iter().any(|file| file.ends_with("fmubench_params.bson")), "{files:?}");
}

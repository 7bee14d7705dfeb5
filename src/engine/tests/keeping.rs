//! Nothing of the user's is lost: no mission, no later change and no old log.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mavlink::dialects::common::{MISSION_ITEM_INT_DATA, MavCmd, MavFrame};

use super::fixture::{Fixture, Ran};
use super::restoring::{recover, strand_in_flight};
use crate::engine::Command;
use crate::jobs::restore::RestoreMode;
use crate::model::{EventKind, Exit};
use crate::virtual_board::{Config, Quirk, Release};

const ASKING: RestoreMode = RestoreMode::Restore { regardless: false };
const OVERWRITERS: [&str; 2] = ["mission_stress iterations=1 items=20", "flight_mission"];

fn item(command: MavCmd, frame: MavFrame, param1: f32) -> MISSION_ITEM_INT_DATA {
    MISSION_ITEM_INT_DATA { command, frame, param1, autocontinue: 1, ..Default::default() }
}

#[expect(deprecated, reason = "missions still have this command")]
fn region_of_interest() -> MISSION_ITEM_INT_DATA {
    let roi = item(MavCmd::MAV_CMD_NAV_ROI, MavFrame::MAV_FRAME_GLOBAL_RELATIVE_ALT, 3.0);
    MISSION_ITEM_INT_DATA { x: 473_980_000, y: 85_460_000, z: 5.0, ..roi }
}

fn saved_plan(ran: &Ran) -> Option<&PathBuf> {
    ran.events.iter().find_map(|event| match event {
        EventKind::Artifact { path } if path.ends_with("stored_mission.plan") => Some(path),
        _ => None,
    })
}

fn commands_in(plan: &Path) -> Vec<u64> {
    let plan: serde_json::Value = serde_json::from_slice(&fs::read(plan).unwrap()).unwrap();
    let items = plan["mission"]["items"].as_array().unwrap();
    items.iter().map(|item| item["command"].as_u64().unwrap()).collect()
}

/// Lets the board go through this many reboots of the job's, and cuts the job off in the last.
async fn cut_off(fixture: &Fixture, job: Command, reboots: u32) {
    let mut left = reboots;
    let cut = |event: &EventKind, _: &_| {
        if matches!(event, EventKind::LinkDown { .. }) && left > 0 {
            left -= 1;
            if left == 0 {
                fixture.board.unplug();
            }
        }
    };
    fixture.drive(job, cut).await;
    fixture.board.replug();
    tokio::time::sleep(Duration::from_secs(10)).await;
    assert!(fixture.has_journal());
}

#[tokio::test(start_paused = true)]
async fn a_region_of_interest_comes_back_with_its_mode_and_is_saved_as_a_plan() {
    for release in [Release::V1_15, Release::V1_18] {
        for test in OVERWRITERS {
            let fixture = Fixture::new(Config { release, ..Config::default() });
            fixture.board.set_mission(vec![region_of_interest()]);
            let found = fixture.board.state();
            let ran = fixture.run(test).await;
            ran.assert(Exit::Passed, "the mission of 1 items");
            fixture.assert_as_found(&found, &ran);
            assert_eq!(commands_in(saved_plan(&ran).unwrap()), [80]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_mission_that_could_not_be_put_back_is_saved_and_left_alone() {
    let refused = item(MavCmd::MAV_CMD_NAV_RETURN_TO_LAUNCH, MavFrame::MAV_FRAME_MISSION, 1.0);
    let unreadable = item(MavCmd::MAV_CMD_COMPONENT_ARM_DISARM, MavFrame::MAV_FRAME_GLOBAL, 1.0);
    for (item, cause) in [(refused, "refused item 0"), (unreadable, "parameters of item 0")] {
        for test in OVERWRITERS {
            let fixture = Fixture::with(&[]);
            fixture.board.set_mission(vec![item.clone()]);
            let found = fixture.board.state();
            let ran = fixture.run(test).await;
            ran.assert(Exit::Skipped, cause);
            fixture.assert_as_found(&found, &ran);
            assert!(saved_plan(&ran).is_some() && fixture.board.state().boots == found.boots);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_discarded_journal_is_kept_with_its_mission_and_parameters() {
    let fixture = Fixture::with(&[]).with_user_data();
    strand_in_flight(&fixture).await;
    let ran = recover(&fixture, RestoreMode::Discard).await;
    let mut kept = fixture.state_dir.path().join("discarded").read_dir().unwrap();
    let folder = kept.next().unwrap().unwrap().path();
    ran.assert(Exit::Passed, &folder.display().to_string());
    assert_eq!(commands_in(&folder.join("stored_mission.plan")), [16; 4]);
    let params = fs::read_to_string(folder.join("parameters.params")).unwrap();
    assert!(params.contains("GPS_1_CONFIG\t202") && folder.join("journal.json").exists());
}

#[tokio::test(start_paused = true)]
async fn a_restore_that_was_cut_off_knows_its_own_work_but_not_anothers() {
    for reboots in [1, 2] {
        let fixture = Fixture::with(&[]).with_user_data();
        let found = fixture.board.state();
        strand_in_flight(&fixture).await;
        cut_off(&fixture, Command::Restore(ASKING), reboots).await;
        fixture.board.set_param("CAL_ACC0_XOFF", 0.5f32.to_bits());
        let ran = recover(&fixture, ASKING).await;
        ran.assert(Exit::Unrestored, "CAL_ACC0_XOFF has since been set to 0.5");
        fixture.board.set_param("CAL_ACC0_XOFF", found.params["CAL_ACC0_XOFF"]);
        fixture.assert_as_found(&found, &recover(&fixture, ASKING).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_of_airframe_that_was_cut_off_is_told_from_a_later_change() {
    let jobs: [fn(&Fixture) -> Command; 3] = [
        |fixture| Command::Run(fixture.plan("flight_mission")),
        |fixture| Command::LoadParams(fixture.load("SYS_AUTOSTART,1100")),
        |fixture| Command::LoadParams(fixture.load("SYS_AUTOSTART,0\nMC_YAW_P,3")),
    ];
    for job in jobs {
        let fixture = Fixture::with(&[]).with_user_data();
        let found = fixture.board.state();
        cut_off(&fixture, job(&fixture), 1).await;
        // One is listed and one is not.
        for (name, value) in [("MC_ROLL_P", 5f32), ("FW_THR_MAX", 0.5)] {
            fixture.board.set_param(name, value.to_bits());
            recover(&fixture, ASKING).await.assert(Exit::Unrestored, &format!("{name} has since"));
            fixture.board.set_param(name, found.params[name]);
        }
        fixture.assert_as_found(&found, &recover(&fixture, ASKING).await);
    }
}

#[tokio::test(start_paused = true)]
async fn an_undone_load_brings_back_an_unlisted_parameter() {
    let fixture = Fixture::with(&[]);
    fixture.board.set_param("SIH_VEHICLE_TYPE", 1);
    fixture.board.reset();
    let found = fixture.board.state();
    cut_off(&fixture, Command::LoadParams(fixture.load("SYS_AUTOSTART,1100")), 1).await;
    assert_eq!(fixture.board.state().params["SIH_VEHICLE_TYPE"], 0);
    fixture.assert_as_found(&found, &recover(&fixture, ASKING).await);
}

/// A release, with three folders of old logs.
fn with_room_for(folders: u32) -> Fixture {
    let quirks = vec![Quirk::OldLogs];
    let fixture = Fixture::new(Config { release: Release::V1_15, quirks, ..Config::default() });
    fixture.board.set_param("SDLOG_DIRS_MAX", folders);
    fixture.with_user_data()
}

#[tokio::test(start_paused = true)]
async fn a_release_is_not_made_to_delete_old_logs_by_a_new_one_or_by_a_reboot() {
    for (folders, tests) in [
        (3, "log_transfer; flight_mission"),
        (2, "reboot_loop; param_stress; mission_stress; flight_mission"),
    ] {
        let fixture = with_room_for(folders);
        let found = fixture.board.state();
        let ran = fixture.run(tests).await;
        ran.assert(Exit::Skipped, &format!("SDLOG_DIRS_MAX is {folders}"));
        fixture.assert_as_found(&found, &ran);
    }

    let fixture = with_room_for(4);
    let found = fixture.board.state();
    let ran = fixture.run("log_transfer log-duration=1; reboot_loop iterations=1").await;
    ran.assert(Exit::Passed, "2 passed");
    assert_eq!(
        fixture.job(Command::LoadParams(fixture.load("SDLOG_DIRS_MAX,1"))).await.exit,
        Exit::Setup
    );
    fixture.assert_as_found(&found, &ran);

    let fixture = Fixture { answer: Some("y"), ..with_room_for(2) };
    let logs = fixture.board.state().files.len();
    fixture.run("reboot_loop iterations=1").await.assert(Exit::Passed, "1 passed");
    assert_eq!(fixture.board.state().files.len(), logs - 1);
}

//! Parameter files, saved from one board and loaded on another.

use std::path::PathBuf;
use std::time::Duration;

use super::fixture::{Fixture, Ran};
use crate::engine::Command;
use crate::jobs::params::{Diff, Extras, Load, ParamFile, Save};
use crate::model::{BenchError, Deadline, EventKind, Exit};
use crate::protocol::params::{self, Params, Value};
use crate::virtual_board::{Channel, Config, Defect, Port, Release};

const EVERYTHING: Extras = Extras { calibration: true, system_id: true };

impl Fixture {
    pub async fn job(&self, job: Command) -> Ran {
        self.drive(job, |_, _| {}).await
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.reports.path().join(name);
        std::fs::write(&path, text).unwrap();
        path
    }

    pub fn load(&self, text: &str) -> Load {
        let file = ParamFile::read(&self.write("p.params", text)).unwrap();
        Load {
            file,
            extras: Extras::default(),
            skip_unknown: false,
            allow_outputs: false,
            allow_log_deletion: false,
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_fresh_board_takes_on_every_setting_but_keeps_its_calibration_and_address() {
    let golden = Fixture::with(&[]).with_user_data();
    let fresh = Fixture::with(&[]);
    for (name, bits) in [("MC_ROLL_P", 0x4083_3334), ("CAL_ACC0_XOFF", 7), ("MAV_SYS_ID", 9)] {
        golden.board.set_param(name, bits);
    }
    let path = golden.write("golden.params", "");
    golden.job(Command::SaveParams(Save(path.clone()))).await.assert(Exit::Passed, "[PASS] save");
    let file = ParamFile::read(&path).unwrap();
    let own = fresh.board.state().params["CAL_ACC0_XOFF"];
    let diff = |extras| fresh.job(Command::DiffParams(Diff { file: file.clone(), extras }));
    diff(Extras::default())
        .await
        .assert_failed("SDLOG_UTC_OFFSET", "0 on the board, -60 in the file");

    let load = Load {
        file: file.clone(),
        extras: Extras::default(),
        skip_unknown: false,
        allow_outputs: false,
        allow_log_deletion: false,
    };
    fresh.job(Command::LoadParams(load)).await.assert(Exit::Passed, "3 changed");
    let mut expected = golden.board.state().saved_params;
    expected.insert("CAL_ACC0_XOFF".to_owned(), own);
    expected.remove("MAV_SYS_ID");
    assert_eq!(fresh.board.state().saved_params, expected);
    assert!(!fresh.has_journal());
    diff(Extras::default()).await.assert(Exit::Passed, "1 calibration value(s) differ");
    diff(EVERYTHING).await.assert_failed("diff", "2 of");

    fresh
        .job(Command::LoadParams(Load {
            file: file.clone(),
            extras: EVERYTHING,
            skip_unknown: false,
            allow_outputs: false,
            allow_log_deletion: false,
        }))
        .await;
    assert_eq!(fresh.board.state().params, golden.board.state().params);
}

#[tokio::test(start_paused = true)]
async fn a_value_that_equals_the_old_airframes_default_survives_the_change() {
    let fixture = Fixture::with(&[]);
    let load = fixture.load("RTL_RETURN_ALT,30\nSYS_AUTOSTART,0\nFW_AIRSPD_MAX,25");
    fixture.job(Command::LoadParams(load)).await.assert(Exit::Passed, "3 read back");
    let state = fixture.board.state();
    assert_eq!(state.saved_params["RTL_RETURN_ALT"], 30f32.to_bits());
    assert_eq!((state.saved_params["FW_AIRSPD_MAX"], state.boots), (25f32.to_bits(), 3));
}

#[tokio::test(start_paused = true)]
async fn a_file_with_one_bad_line_changes_nothing() {
    let fixture = Fixture::with(&[]);
    let found = fixture.board.state();
    for (line, cause) in [
        ("MC_ROL_P,1", "p.params:2: the board has no MC_ROL_P; the nearest is MC_ROLL_P"),
        ("BAT1_N_CELLS,3.5", "p.params:2: BAT1_N_CELLS is a 32-bit integer"),
        ("MC_ROLL_P,1e39", "p.params:2: MC_ROLL_P would be inf"),
        ("SYS_AUTOSTART,4002\nSYS_PARAM_VER,2", "would reset the parameters"),
    ] {
        let ran =
            fixture.job(Command::LoadParams(fixture.load(&format!("MC_YAW_P,3\n{line}")))).await;
        let says = |event: &_| matches!(event, EventKind::Error { text } if text.contains(cause));
        assert!(ran.exit == Exit::Setup && ran.events.iter().any(says), "{:?}", ran.events);
        fixture.assert_as_found(&found, &ran);
    }
    let load = Load { skip_unknown: true, ..fixture.load("MC_YAW_P,3\nMC_ROL_P,1") };
    fixture.job(Command::LoadParams(load)).await.assert(Exit::Passed, "1 changed");
}

#[tokio::test(start_paused = true)]
async fn the_board_is_never_wiped_by_the_file_or_by_the_reboot() {
    let fixture = Fixture::with(&[]);
    let found = fixture.board.state();
    let ran = fixture.job(Command::LoadParams(fixture.load("SYS_AUTOCONFIG,1"))).await;
    ran.assert(Exit::Passed, "never loaded");
    fixture.assert_as_found(&found, &ran);

    fixture.board.set_param("SYS_AUTOCONFIG", 1);
    assert_eq!(
        fixture.job(Command::LoadParams(fixture.load("MC_YAW_P,3"))).await.exit,
        Exit::Setup
    );
    assert_eq!(fixture.board.state().boots, 2);
}

#[tokio::test(start_paused = true)]
async fn the_board_is_followed_to_its_new_system_id_on_a_radio_too() {
    let fixture = Fixture { ports: (Port::Radio, None), ..Fixture::with(&[]) };
    let load = Load { extras: EVERYTHING, ..fixture.load("MAV_SYS_ID,9") };
    fixture.job(Command::LoadParams(load)).await.assert(Exit::Passed, "MAV_SYS_ID: 1 -> 9");
}

#[tokio::test(start_paused = true)]
async fn an_armed_board_is_left_alone() {
    let fixture = Fixture::with(&[]);
    fixture.board.arm_by_rc();
    let found = fixture.board.state().params;
    fixture
        .job(Command::LoadParams(fixture.load("MC_YAW_P,3")))
        .await
        .assert_failed("disarmed", "is armed");
    assert_eq!(fixture.board.state().params, found);
}

#[tokio::test(start_paused = true)]
async fn a_load_that_does_not_last_fails_and_is_undone() {
    let forgetful = Fixture::with(&[Defect::ParamsForgotten]);
    forgetful
        .job(Command::LoadParams(forgetful.load("MC_YAW_P,3")))
        .await
        .assert_failed("load", "MC_YAW_P is 2.8");

    let fixture = Fixture::with(&[Defect::NoSih]);
    let found = fixture.board.state();
    let ran =
        fixture.job(Command::LoadParams(fixture.load("MC_YAW_P,3\nSYS_AUTOSTART,1100"))).await;
    ran.assert_failed("airframe", "SYS_AUTOSTART is 0");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_load_is_undone() {
    let fixture = Fixture::with(&[]);
    let found = fixture.board.state();
    let load = fixture.load("MC_YAW_P,3");
    let ran = fixture.drive(Command::LoadParams(load), |event, commands| {
        if matches!(event, EventKind::LinkDown { .. }) {
            commands.send(Command::CancelRun);
        }
    });
    let ran = ran.await;
    ran.assert(Exit::Interrupted, "restored");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn a_load_names_each_output_that_it_makes_live_and_asks_whoever_is_there() {
    for (answer, exit) in
        [(None, Exit::Passed), (Some("n"), Exit::Setup), (Some("y"), Exit::Passed)]
    {
        let fixture = Fixture { answer, ..Fixture::with(&[]) };
        let ran = fixture
            .job(Command::LoadParams(fixture.load("COM_PREARM_MODE,2\nPWM_MAIN_FUNC5,2")))
            .await;
        ran.assert(exit, "WARNING: with this file, even while disarmed, PWM_MAIN output 5 follows");
        assert_eq!(fixture.board.state().params["PWM_MAIN_FUNC5"] == 2, exit == Exit::Passed);
    }
}

#[tokio::test(start_paused = true)]
async fn a_fast_link_reads_every_name_again_despite_loss_and_fails_on_one_that_is_gone() {
    for release in [Release::V1_14, Release::V1_18] {
        let usb = Channel { loss: 0.2, ..Config::default().usb };
        let fixture = Fixture::new(Config { release, usb, ..Config::default() });
        fixture.board.set_param("VT_TYPE", 2);
        let engine = fixture.engine();
        let link = &engine.links[0];
        link.round_trip(&Deadline::after(Duration::from_secs(20))).await.unwrap();
        let mut expected = params::download(link, &|_, _| ()).await.unwrap();
        // The list leaves it out, as it does those of a module that has not started yet.
        assert_eq!(expected.insert("VT_TYPE".to_owned(), Value::Int(2)), None);
        assert_eq!(params::download_again(link, &expected, &|_, _| ()).await.unwrap(), expected);

        expected.insert("NO_SUCH_NAME".to_owned(), Value::Int(0));
        let gone = params::download_again(link, &expected, &|_, _| ()).await.unwrap_err();
        assert_eq!(gone.to_string(), "the board has no parameter NO_SUCH_NAME");

        fixture.board.power_off();
        let silent = params::download_again(link, &expected, &|_, _| ()).await;
        assert!(matches!(silent, Err(BenchError::Stall(_))), "{silent:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_radio_is_sent_the_list_again_instead_of_a_request_for_each_name() {
    let mut fixture = Fixture::with(&[]);
    fixture.ports.0 = Port::Radio;
    let engine = fixture.engine();
    let link = &engine.links[0];
    link.round_trip(&Deadline::after(Duration::from_secs(20))).await.unwrap();
    let unlisted = Params::from([("VT_TYPE".to_owned(), Value::Int(0))]);
    let now = params::download_again(link, &unlisted, &|_, _| ()).await.unwrap();
    assert!(now.contains_key("SYS_AUTOSTART") && !now.contains_key("VT_TYPE"));
}

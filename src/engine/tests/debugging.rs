//! Explanations, metadata, events, live topics and the debug UART.

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::ATTITUDE_DATA;
use tokio::time::sleep;

use super::fixture::{Fixture, Ran};
use crate::engine::Command;
use crate::jobs::params::{Find, Get, Set};
use crate::jobs::watch::{Signal, Watched};
use crate::model::{EventKind, Exit};
use crate::protocol::command;
use crate::protocol::ftp::Ftp;
use crate::virtual_board::{Config, Defect, Model, Quirk};

async fn set(fixture: &Fixture, name: &str, value: &str, force: bool) -> Ran {
    fixture
        .job(Command::SetParam(Set {
            name: name.into(),
            value: value.into(),
            force,
            allowed: None,
        }))
        .await
}

#[track_caller]
fn assert_refused(ran: &Ran, words: &str) {
    let says =
        |event: &EventKind| matches!(event, EventKind::Error { text } if text.contains(words));
    assert!(ran.exit == Exit::Setup && ran.events.iter().any(says), "{:?}", ran.events);
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_explained_in_the_same_words_everywhere() {
    let fixture = Fixture::with(&[Defect::BaroDead]);
    let ran = fixture.run("boot_health").await;
    for text in
        [ran.text.clone(), ran.read("report.html"), ran.read("junit.xml"), ran.read("results.json")]
    {
        for words in ["never published", "did not find its chip", "listener sensor_baro"] {
            assert!(text.contains(words), "`{words}` is not in:\n{text}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_report_is_decoded() {
    let ran = Fixture::with(&[Defect::FaultFile]).run("boot_health").await;
    ran.assert_failed(
        "fault files",
        "in the task navigator: a hard fault, from a division by zero",
    );
    ran.assert(Exit::Failed, "evidence: Registers: pc 0x08033668");
}

#[tokio::test(start_paused = true)]
async fn a_flight_names_its_failsafe_and_its_report_has_its_log_and_route() {
    let fixture = Fixture::with(&[Defect::FlightFailsafe]);
    let ran = fixture.run("flight_mission").await;
    ran.assert(Exit::Failed, "evidence: the board said: Failsafe: switching to Return");
    let page = ran.read("report.html");
    assert!(page.contains("Mission mode") && page.contains(" route</span>"), "{page}");
}

#[tokio::test(start_paused = true)]
async fn a_parameter_is_found_read_and_set_within_its_range() {
    let fixture = Fixture::with(&[]);
    let saved = || fixture.board.state().saved_params.get("MC_ROLL_P").copied().map(f32::from_bits);
    let find = |words: &str, changed| {
        fixture.job(Command::FindParams(Find { words: words.into(), changed }))
    };
    find("ROLL angle", false).await.assert(Exit::Passed, "MC_ROLL_P");
    assert_eq!(find("roll angle", true).await.exit, Exit::Failed);
    assert_refused(&set(&fixture, "mc_roll_p", "600", false).await, "0 to 12");
    assert_refused(&set(&fixture, "MC_ROL_P", "1", false).await, "the nearest is MC_ROLL_P");
    assert_refused(&set(&fixture, "MC_ROLL_P", "nan", true).await, "not a number");
    assert_refused(&set(&fixture, "NAV_DLL_ACT", "1.5", true).await, "integer");
    assert_refused(&set(&fixture, "PWM_MAIN_FUNC1", "101", true).await, "without consent");
    assert_eq!(saved(), None);
    set(&fixture, "MC_ROLL_P", "600", true).await.assert(Exit::Passed, "4 -> 600");
    assert_eq!(saved(), Some(600.0));
    find("roll angle", true).await.assert(Exit::Passed, "MC_ROLL_P");
    fixture
        .job(Command::GetParam(Get("MC_ROLL_P".into())))
        .await
        .assert(Exit::Passed, "Default: 4.");
}

#[tokio::test(start_paused = true)]
async fn without_metadata_a_parameter_is_still_set_and_the_lack_is_said() {
    let fixture = Fixture::new(Config { model: Model::FmuV2, ..Config::default() });
    set(&fixture, "MC_ROLL_P", "600", false)
        .await
        .assert(Exit::Passed, "ranges are not known, since");
}

#[tokio::test(start_paused = true)]
async fn a_file_with_a_value_out_of_range_loads_with_a_warning() {
    let fixture = Fixture::with(&[]);
    let load =
        serde_json::json!({"load_params": {"file": fixture.write("a.params", "MC_ROLL_P,600")}});
    let ran = fixture.job(serde_json::from_value(load).unwrap()).await;
    ran.assert(Exit::Passed, "WARNING: MC_ROLL_P: 600 is outside the documented range");
}

#[tokio::test(start_paused = true)]
async fn a_stream_is_sped_up_for_a_plot_and_put_back() {
    let fixture = Fixture::with(&[]);
    let mut engine = fixture.engine();
    let signal =
        |topic: &str, field: &str| Signal { topic: topic.into(), instance: 0, field: field.into() };
    let plotted = vec![signal("vehicle_angular_velocity", "xyz[0]"), signal("sensor_accel", "z")];
    engine.commands.send(Command::Watch(Watched::default())).await;
    engine.commands.send(Command::Watch(Watched { plotted, ..Watched::default() })).await;
    sleep(Duration::from_secs(10)).await;
    let link = engine.links[0].clone();
    assert_eq!(command::interval(&link, ATTITUDE_DATA::ID).await, Ok(20_000));
    assert!(fixture.has_journal());
    assert!(
        !Ftp::new(&link)
            .list("/fs/microsd")
            .await
            .unwrap()
            .unwrap()
            .iter()
            .any(|it| it.name.contains("fmubench"))
    );
    engine.commands.send(Command::CancelRun).await;
    let (mut streamed, mut listened) = (0, 0);
    while let Some(event) = engine.events.recv().await.filter(|event| event.kind.exit().is_none()) {
        match event.kind {
            EventKind::Point { series, y, .. } if series == "sensor_accel#0.z" && y < -9.0 => {
                listened += 1;
            }
            EventKind::Point { .. } => streamed += 1,
            _ => {}
        }
    }
    assert!(listened > 30 && streamed > listened, "{listened} and {streamed}");
    assert_eq!(command::interval(&link, ATTITUDE_DATA::ID).await, Ok(100_000));
    assert!(!fixture.has_journal());
}

#[tokio::test(start_paused = true)]
async fn the_debug_uart_says_where_a_boot_stops() {
    let fixture = Fixture { has_debug_uart: true, ..Fixture::with(&[Defect::StartScriptHangs]) };
    let ran = fixture.run("reboot_loop").await;
    ran.assert(Exit::Failed, "stopped in its start script; it ran /fs/microsd/etc/config.txt");
    assert!(ran.read("console.log").ends_with("Custom: /fs/microsd/etc/config.txt\n"));
}

#[tokio::test(start_paused = true)]
async fn the_debug_uart_gives_a_whole_boot_log_where_dmesg_cannot() {
    for config in [
        Config { quirks: vec![Quirk::OnForDays], ..Config::default() },
        Config { model: Model::FmuV2, ..Config::default() },
    ] {
        let ran = Fixture { has_debug_uart: true, ..Fixture::new(config) }.run("boot_health").await;
        assert!(ran.text.contains("[PASS] boot log: no sign of a fault; "), "{}", ran.text);
    }
}

#[tokio::test(start_paused = true)]
async fn without_a_shell_load_and_ram_come_from_telemetry() {
    let fixture = Fixture::with(&[Defect::NoShell, Defect::RamLow]);
    let ran = fixture.run("boot_health").await;
    ran.assert(Exit::Failed, "[PASS] cpu load: 69.0% idle");
    ran.assert(Exit::Failed, "99.0% of the RAM is in use");
    assert!(!fixture.has_journal());
}

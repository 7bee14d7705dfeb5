//! Healthy boards differ, and their links are poor. None of that fails them.

use std::time::Duration;

use clap::ValueEnum;

use super::fixture::{Fixture, WHOLE_SUITE};
use crate::engine::Command;
use crate::model::Exit;
use crate::virtual_board::{Channel, Config, Port, Quirk};

fn radio(loss: f64, delay_ms: u64) -> Config {
    let radio = Channel { loss, delay: Duration::from_millis(delay_ms), ..Config::default().radio };
    Config { radio, ..Config::default() }
}

#[tokio::test(start_paused = true)]
async fn the_suite_prints_px4benchs_lines() {
    let fixture = Fixture::with(&[]);
    let mut plan =
        fixture.plan("reboot_loop iterations=1; boot_health; serial_loopback device=ttyS3");
    plan.tests[1].skipped = true;
    let ran = fixture.drive(Command::Run(plan), |_, _| {}).await;
    let (_, after_the_folder) = ran.text.split_once('\n').unwrap();
    insta::assert_snapshot!(after_the_folder);
}

#[tokio::test(start_paused = true)]
async fn a_board_with_every_quirk_passes_over_both_links() {
    let quirks = Quirk::value_variants().to_vec();
    let mut fixture = Fixture::new(Config {
        quirks,
        bootloader_wait: Duration::from_secs(5),
        ..Config::default()
    })
    .with_user_data();
    fixture.ports.1 = Some(Port::Radio);
    let found = fixture.board.state();
    let ran = fixture.run(&format!("link_forwarding duration=5; {WHOLE_SUITE}")).await;
    ran.assert(Exit::Passed, "8 passed, 0 failed, 0 skipped");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn the_whole_suite_passes_over_a_lossy_radio_and_reports_its_retries() {
    let mut fixture = Fixture::new(radio(0.05, 20)).with_user_data();
    fixture.ports.0 = Port::Radio;
    let found = fixture.board.state();
    let ran = fixture.run(WHOLE_SUITE).await;
    ran.assert(Exit::Passed, "requests had to be sent again");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn a_delay_beyond_the_boards_own_retry_timer_multiplies_nothing() {
    let mut fixture = Fixture::new(radio(0.02, 400));
    fixture.ports.0 = Port::Radio;
    fixture
        .run("mission_stress iterations=1 items=40; param_stress iterations=3")
        .await
        .assert(Exit::Passed, "2 passed");
}

#[tokio::test(start_paused = true)]
async fn a_small_mission_limit_is_a_limit_and_not_a_fault() {
    let fixture = Fixture::new(Config { mission_limit: 50, ..Config::default() });
    fixture.run("mission_stress iterations=1").await.assert(Exit::Passed, "no room for 220 items");
}

#[tokio::test(start_paused = true)]
async fn a_float_can_be_the_scratch_parameter() {
    let ran = Fixture::with(&[]).run("param_stress iterations=3 param=rtl_return_alt").await;
    ran.assert(Exit::Passed, "RTL_RETURN_ALT was saved as 777");
}

#[tokio::test(start_paused = true)]
async fn a_slow_boot_is_waited_for() {
    let config =
        Config { uptime: Duration::ZERO, boot_time: Duration::from_secs(15), ..Config::default() };
    Fixture::new(config)
        .run("param_stress iterations=1; boot_health")
        .await
        .assert(Exit::Passed, "2 passed");
}

#[tokio::test(start_paused = true)]
async fn a_download_outlasts_the_boards_session_timer() {
    Fixture::with(&[])
        .run("log_transfer spread-seconds=30")
        .await
        .assert(Exit::Passed, "[PASS] log_crc");
}

#[tokio::test(start_paused = true)]
async fn a_log_that_stays_open_is_no_fault() {
    for mode in [1, 2, 4] {
        let fixture = Fixture::with(&[]);
        fixture.board.set_param("SDLOG_MODE", mode);
        fixture.run("reboot_loop iterations=1").await.assert(Exit::Passed, "1 passed");
        let found = fixture.board.state();
        let ran = fixture.run("log_transfer log-duration=2").await;
        ran.assert(Exit::Passed, "[PASS] pyulog_parse");
        fixture.assert_as_found(&found, &ran);
    }
}

#[tokio::test(start_paused = true)]
async fn a_soak_states_its_exposure() {
    let fixture = Fixture::with(&[]);
    let found = fixture.board.state();
    let ran = fixture.run("soak duration=72").await;
    ran.assert(Exit::Passed, "[PASS] uptime: no reboot in 0.02 h");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn each_test_leaves_px4benchs_files() {
    let fixture = Fixture::with(&[]);
    fixture.run(WHOLE_SUITE).await.assert(Exit::Passed, "7 passed");
    let mut files = Vec::new();
    for folder in fixture.reports.path().read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let test =
            folder.file_name().unwrap().to_str().unwrap().split_once('_').unwrap().1.to_owned();
        files.extend(
            folder
                .read_dir()
                .unwrap()
                .map(|file| format!("{test}/{}", file.unwrap().file_name().display())),
        );
    }
    files.sort();
    insta::assert_snapshot!(files.join("\n"));
}

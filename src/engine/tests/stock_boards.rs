//! Released firmware, stock builds, and boards that are new or have been on for days.

use super::fixture::{Fixture, WHOLE_SUITE};
use crate::engine::Command;
use crate::model::{EventKind, Exit};
use crate::virtual_board::Config;

/// `words` are those of a `sim:` connection.
fn fixture(words: &str) -> Fixture {
    let mut config = Config::default();
    words.split(',').for_each(|word| config.set(word).unwrap());
    Fixture::new(config)
}

#[tokio::test(start_paused = true)]
async fn a_new_bare_board_passes_on_each_release() {
    for release in ["1.14", "1.15", "1.16", "1.18"] {
        let fixture = fixture(&format!("bare,release={release}"));
        let found = fixture.board.state();
        let ran = fixture.run(WHOLE_SUITE).await;
        ran.assert(Exit::Passed, "7 passed, 0 failed, 0 skipped");
        ran.assert(Exit::Passed, "data from: gyro, accelerometer");
        ran.assert(Exit::Passed, "errors have been counted: dshot: bdshot error");
        fixture.assert_as_found(&found, &ran);
    }
}

#[tokio::test(start_paused = true)]
async fn parameter_storage_that_stays_unreadable_fails_even_once_the_boot_log_has_wrapped() {
    let ran = fixture("release=1.15,param-storage-unreadable").run("boot_health").await;
    ran.assert_failed("boot log", "param import failed");
    let fixture = fixture("param-storage-unreadable,on-for-days");
    let ran = fixture.run("boot_health; param_stress iterations=1").await;
    ran.assert_failed("persistence_storage", "cannot be read");
}

#[tokio::test(start_paused = true)]
async fn a_dead_accelerometer_fails_on_a_release_that_never_reports_it() {
    fixture("release=1.15,imu-dead").run("boot_health").await.assert_failed("sensors", "accel");
}

#[tokio::test(start_paused = true)]
async fn a_wrapped_boot_log_is_named_and_hides_nothing_that_can_be_asked() {
    let ran = fixture("on-for-days,px4io").run("boot_health").await;
    ran.assert(Exit::Passed, "boot_health: the start of the boot log, since");
    ran.assert(Exit::Passed, "[PASS] io processor");
    for (defect, check, words) in [
        ("io-dead", "io processor", "px4io status"),
        ("dataman-dead", "dataman", "dataman status"),
        ("no-card", "card", "none is mounted"),
        ("card-dead", "card", "/fs/microsd/dataman"),
        ("second-imu-dead", "calibrated imus", "bmi088 found no chip"),
    ] {
        fixture(&format!("on-for-days,{defect}"))
            .run("boot_health")
            .await
            .assert_failed(check, words);
    }
}

#[tokio::test(start_paused = true)]
async fn a_board_that_is_built_without_a_card_passes_without_one() {
    let fixture = fixture("no-card");
    fixture.board.set_param("COM_ARM_SDCARD", 0);
    fixture.board.set_param("SYS_DM_BACKEND", 1);
    fixture.run("boot_health").await.assert(Exit::Passed, "[PASS] dataman");
}

#[tokio::test(start_paused = true)]
async fn a_stale_calibration_slot_only_warns() {
    for words in ["release=1.18", "on-for-days"] {
        let fixture = fixture(words);
        fixture.board.set_param("CAL_GYRO3_ID", 2_949_130);
        fixture.run("boot_health").await.assert(Exit::Passed, "not fitted: CAL_GYRO3_ID 2949130");
    }
}

#[tokio::test(start_paused = true)]
async fn one_odd_reading_is_no_verdict() {
    fixture("load-spike")
        .run("boot_health")
        .await
        .assert(Exit::Passed, "one `top once` was outside");
}

#[tokio::test(start_paused = true)]
async fn crash_reports_are_found_wherever_the_board_keeps_them() {
    for path in [
        "/fs/flash/fault_1970_01_01_00_00_09.log",
        "/fs/microsd/task_watchdog/wdg_1970_01_01_00_00_09.log",
        "/fs/flash/task_watchdog/load_1970_01_01_00_00_09.log",
    ] {
        let fixture = fixture("flash-chip");
        fixture.board.put_file(path, b"dump");
        fixture.run("boot_health").await.assert_failed("fault files", path);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stock_pixhawks_card_is_tested_and_the_summary_says_what_is_not() {
    let fixture = fixture("model=pixhawk-6x,release=1.15").with_user_data();
    let found = fixture.board.state();
    let ran = fixture.run(WHOLE_SUITE).await;
    ran.assert(Exit::Passed, "[PASS] card copy (nsh cp): 293 KB/s");
    ran.assert(Exit::Passed, "131072 B written, copied and read back unchanged");
    let (_, summary) = ran.text.split_once("Not tested on this board:\n").unwrap();
    assert!(summary.ends_with("on the VIRTUAL board\n6 passed, 0 failed, 1 skipped\n"));
    assert_eq!(
        summary.split_once("Warnings:").unwrap().0,
        "  storage_stress: the card's longest write and fsync, since this firmware has no `sd_bench`\n  \
         storage_stress: making and renaming many files, since this firmware has no `sd_stress`\n  \
         flight_mission: all of it, since this firmware has no `simulator_sih`\n"
    );
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn a_stock_pixhawks_bad_card_fails() {
    for (defect, check, words) in [
        ("card-corrupts", "card compare", "came back changed"),
        ("card-slow-write", "card copy (nsh cp)", "limit 20"),
        ("card-dead", "card write (MAVFTP)", "Create"),
    ] {
        let fixture = fixture(&format!("model=pixhawk-6x,{defect}"));
        fixture.run("storage_stress").await.assert_failed(check, words);
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_fails_on_an_fmu_v2_unless_it_is_broken() {
    let tests = format!("{WHOLE_SUITE}; hardware_inventory; soak duration=10; usb_replug cycles=1");
    let ran = fixture("model=fmu-v2,release=1.15").run(&tests).await;
    ran.assert(Exit::Passed, "7 passed, 0 failed, 3 skipped");
    for (defect, check, words) in [
        ("baro-dead", "sensors", "barometer"),
        ("imu-dead", "required topics", "sensor_gyro"),
        ("topic-missing", "estimator", "vehicle_attitude"),
        ("cpu-overloaded", "cpu load", "1.0% idle"),
    ] {
        let fixture = fixture(&format!("model=fmu-v2,{defect}"));
        fixture.run("boot_health").await.assert_failed(check, words);
    }
}

#[tokio::test(start_paused = true)]
async fn the_board_is_probed_once_and_the_run_records_what_it_has() {
    let ran = fixture("model=pixhawk-6x,release=1.14")
        .run("boot_health; reboot_loop iterations=1; storage_stress")
        .await;
    let shell = ran.events.iter().filter_map(|event| match event {
        EventKind::Shell { text } => Some(text.as_str()),
        _ => None,
    });
    assert_eq!(shell.collect::<String>().matches("Builtin Apps").count(), 1);
    let probed = ran.events.iter().find_map(|event| match event {
        EventKind::Probed(capabilities) => Some(capabilities.facts()),
        _ => None,
    });
    let values: Vec<_> = probed.unwrap().into_iter().map(|(_, value)| value).collect();
    assert_eq!([&values[0], &values[2], &values[4]], ["v1.14.3", "/fs/microsd", "fitted"]);
    assert_eq!(values[3], "probably /dev/ttyS0");
    assert!(values[1].contains("listener") && !values[1].contains("sd_bench"));
}

#[tokio::test(start_paused = true)]
async fn a_loopback_leaves_the_console_alone() {
    let fixture = Fixture::with(&[]);
    let ran = fixture.run("serial_loopback device=all seconds=1").await;
    ran.assert(Exit::Failed, "/dev/ttyS0 is not among PX4's serial ports");
    ran.assert(Exit::Failed, "[PASS] rx /dev/ttyS2");
    assert_eq!(fixture.board.state().boots, 1);
    let ran = fixture.run("serial_loopback device=ttyS0").await;
    ran.assert(Exit::Skipped, "may be the console");
    ran.assert(Exit::Skipped, "restarting the board");
}

#[tokio::test(start_paused = true)]
async fn a_check_or_a_counter_can_be_a_warning_but_a_stall_or_an_incident_cannot() {
    let run = async |defect, test, name| {
        let fixture = fixture(defect);
        let mut plan = fixture.plan(test);
        plan.tests[0].warn_only.add(name, "known on rev A").unwrap();
        fixture.drive(Command::Run(plan), |_, _| {}).await
    };
    let said = "(the profile makes this a warning: known on rev A)\nWarnings:\n";
    run("stack-low", "boot_health", "Stack Margin").await.assert(Exit::Passed, said);
    run("errors-growing", "boot_health", "icm42688p: bad transfer")
        .await
        .assert(Exit::Passed, said);
    run("errors-growing", "boot_health", "bmp388: comms errors")
        .await
        .assert_failed("error counters", "icm");
    run("shell-hangs", "boot_health", "cmd perf").await.assert_failed("cmd perf", "stalled");
    let ran = run("crashes-in-run", "soak duration=20", "unexpected_reboot").await;
    ran.assert_failed("unexpected_reboot", "restarted");
}

//! The guided tests of sensors and connectors.

use std::path::Path;

use super::fixture::{Fixture, Ran};
use crate::engine::{Command, Plan};
use crate::jobs::Learn;
use crate::model::{EventKind, Exit};
use crate::profile::Profile;
use crate::virtual_board::{Config, Defect, Model, Quirk};

fn board(quirks: &[Quirk]) -> Fixture {
    Fixture::new(Config { quirks: quirks.to_vec(), ..Config::default() })
}

fn attended(answer: &'static str, fixture: Fixture) -> Fixture {
    Fixture { answer: Some(answer), ..fixture }
}

async fn run_profile(fixture: &Fixture, profile: &Path) -> Ran {
    let tests = Profile::load(profile).unwrap().tests;
    fixture.drive(Command::Run(Plan { tests, ..fixture.plan("adc") }), |_, _| {}).await
}

#[tokio::test(start_paused = true)]
async fn with_an_operator_each_part_passes_and_the_board_is_as_it_was() {
    let quirks = [Quirk::Px4io, Quirk::ThreeImus, Quirk::TwoJumpers, Quirk::SetUp];
    let mut fixture = attended("y", board(&quirks));
    fixture.permissions.outputs = true;
    let found = fixture.board.state();
    let ran = run_profile(&fixture, Path::new("bring-up")).await;
    // `adc` has no limits here, and `y` is no entry of the menu of calibrations.
    ran.assert(Exit::Passed, "13 passed, 0 failed, 2 skipped");
    for check in ["gyro 2818074 orientation", "magnetometer 396825 orientation", "heater", "stick"]
    {
        ran.assert(Exit::Passed, &format!("[PASS] {check}: "));
    }
    assert_eq!(fixture.board.state().times_armed, 0);
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn unattended_and_with_nothing_plugged_in_no_board_fails() {
    for model in [Model::Bench, Model::Pixhawk6x, Model::FmuV2] {
        let quirks = vec![Quirk::EmptyConnectors, Quirk::Bare];
        let fixture = Fixture::new(Config { quirks, model, ..Config::default() });
        let ran = run_profile(&fixture, Path::new("bring-up")).await;
        for test in
            ["orientation", "can_nodes", "ethernet", "rc_input", "output_sweep", "calibrate"]
        {
            ran.assert(Exit::Passed, &format!("--> {test} SKIP"));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn what_the_operator_does_not_see_or_the_board_does_not_feel_fails() {
    for (defect, answer, test, check, words) in [
        (Defect::LedNoGreen, "n", "indicators parts=led", "led green", "No"),
        (Defect::BuzzerDead, "n", "indicators parts=buzzer", "buzzer", "No"),
        (Defect::SwitchDead, "y", "indicators parts=switch", "safety switch", "stalled"),
        (Defect::I2cDead, "y", "i2c_buses", "connector 1", "none"),
        (Defect::CanDead, "y", "can_nodes", "CAN2", "0 frames"),
    ] {
        attended(answer, Fixture::with(&[defect])).run(test).await.assert_failed(check, words);
    }
}

#[tokio::test(start_paused = true)]
async fn the_safety_switch_is_not_asked_for_where_it_would_enable_the_outputs() {
    let fixture = attended("y", board(&[Quirk::OtherVehicle]));
    fixture.run("indicators parts=switch").await.assert(Exit::Skipped, "would enable the outputs");
}

#[tokio::test(start_paused = true)]
async fn dronecan_is_switched_on_for_the_test_alone() {
    let fixture = board(&[]);
    fixture.board.set_param("UAVCAN_ENABLE", 0);
    fixture.board.reset();
    let found = fixture.board.state();
    let ran = fixture.run("can_nodes buses=1,2 nodes=124,125").await;
    ran.assert(Exit::Passed, "[PASS] driver");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn dronecan_stays_off_where_it_would_drive_a_servo_without_consent() {
    let mut fixture = board(&[]);
    fixture.board.set_param("UAVCAN_ENABLE", 0);
    fixture.board.set_param("UAVCAN_SV_FUNC1", 201);
    fixture.board.reset();
    fixture.run("can_nodes buses=1").await.assert(Exit::Skipped, "with UAVCAN_SV_FUNC1 set");
    fixture.permissions.outputs = true;
    fixture.run("can_nodes buses=1").await.assert(Exit::Passed, "[PASS] driver");
}

#[tokio::test(start_paused = true)]
async fn the_sticks_count_again_only_when_they_have_been_let_go() {
    let fixture = attended("y", board(&[]));
    let ran = fixture.run("rc_input").await;
    ran.assert(Exit::Passed, "Put the stick back");
    assert!(!ran.text.contains("still away"), "{}", ran.text);
    let ran = fixture.run("rc_input signal-timeout=1.9 min-travel=100").await;
    ran.assert(Exit::Passed, "a stick is still away");
}

#[tokio::test(start_paused = true)]
async fn a_pair_of_ports_is_tested_both_ways() {
    let test = "serial_loopback pair=ttyS2:ttyS3";
    let ran = board(&[Quirk::CrossedUarts]).run(test).await;
    ran.assert(Exit::Passed, "[PASS] rx/tx balance /dev/ttyS2 to /dev/ttyS3");
    ran.assert(Exit::Passed, "[PASS] rx/tx balance /dev/ttyS3 to /dev/ttyS2");
    board(&[]).run(test).await.assert_failed("rx /dev/ttyS2 to /dev/ttyS3", "0 bytes");
}

#[tokio::test(start_paused = true)]
async fn consent_to_arm_moves_no_output() {
    for answer in [None, Some("arm"), Some("y")] {
        let fixture = Fixture { answer, ..board(&[]) };
        assert_eq!(fixture.run("output_sweep").await.exit, Exit::Skipped);
        assert_eq!(fixture.board.state().actuator_tests, 0);
    }
    let ran = attended("outputs", board(&[])).run("output_sweep outputs=aux2").await;
    ran.assert(Exit::Passed, "output AUX2: commanded from 1200 to 1800; only the commanded value");
}

#[tokio::test(start_paused = true)]
async fn a_dead_output_is_found_by_a_jumper_or_an_operator() {
    let mut fixture = Fixture::with(&[Defect::OutputDead]);
    fixture.permissions.outputs = true;
    let found = fixture.board.state();
    let ran = fixture.run("output_sweep outputs=AUX1 read-back=AUX2,AUX3").await;
    ran.assert(Exit::Failed, "[PASS] output AUX2: the pulse is 1200 µs for 1200, and 1800 µs");
    ran.assert(Exit::Failed, "not tested: the pulses at AUX1, since only the commanded value");
    ran.assert_failed("output AUX3", "no pulse");
    fixture.assert_as_found(&found, &ran);
    let ran = attended("n", fixture).run("output_sweep outputs=AUX3").await;
    ran.assert_failed("output AUX3", "did not see it move");
}

#[tokio::test(start_paused = true)]
async fn a_sweep_that_is_cancelled_gives_the_motor_its_function_back() {
    let mut fixture = attended("y", board(&[]));
    fixture.permissions.outputs = true;
    let found = fixture.board.state();
    let ran = fixture.drive(Command::Run(fixture.plan("output_sweep")), |event, commands| {
        if matches!(event, EventKind::Asked { .. }) {
            assert_eq!(fixture.board.state().params["PWM_AUX_FUNC1"], 301);
            commands.send(Command::CancelRun);
        }
    });
    let ran = ran.await;
    assert_eq!(ran.exit, Exit::Interrupted);
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn a_learned_profile_knows_the_buses_the_nodes_and_the_noise() {
    let good = board(&[Quirk::ThreeImus]);
    let file = good.reports.path().join("learned.ron");
    good.drive(Command::Learn(Learn(file.clone())), |_, _| {}).await;
    let learned = std::fs::read_to_string(&file).unwrap();
    for line in [
        r#""devices": ["2:0x0c", "2:0x76"]"#,
        r#""nodes": ["124", "125"]"#,
        r#""max-accel-noise": 0.0900"#,
    ] {
        assert!(learned.contains(line), "{learned}");
    }
    run_profile(&good, &file).await.assert(Exit::Passed, "4 passed");
    good.board.inject(Defect::CanDead);
    run_profile(&good, &file).await.assert_failed("node 125", "not online");
}

async fn run_checks(fixture: &Fixture, checks: &str) -> Ran {
    // An earlier release's profile may have given its own test this name.
    let file = fixture.reports.path().join("own.ron");
    std::fs::write(&file, format!(r#"(version: 1, tests: [(test: "adc", checks: [{checks}])])"#))
        .unwrap();
    run_profile(fixture, &file).await
}

#[tokio::test(start_paused = true)]
async fn a_profile_can_wait_reboot_and_watch_a_topic() {
    let fixture = Fixture::with(&[Defect::ImuNoisy]);
    let watch = |name, more| {
        format!(r#"Topic(name: "{name}", topic: "sensor_accel", field: "z", seconds: 5, {more}),"#)
    };
    let checks = r#"Reboot(name: "restart"), Wait(seconds: 1000), Wait(seconds: 1),"#.to_owned()
        + &watch("mean", "min: -9.83, max: -9.79")
        + &watch("quiet", "statistic: Deviation, max: 0.05, better: Lower")
        + &watch("noisy", "statistic: Deviation, max: 0.05, instance: 2");
    let ran = run_checks(&fixture, &checks).await;
    for passed in ["restart", "mean", "quiet"] {
        ran.assert(Exit::Failed, &format!("[PASS] {passed}: "));
    }
    ran.assert_failed("noisy", "limit 0.05 or less");
    assert_eq!(fixture.board.state().boots, 2);
    assert!(ran.read("results.json").contains(r#""better": "lower""#));
}

#[tokio::test(start_paused = true)]
async fn a_typed_number_is_judged_and_a_slip_is_not_held_against_the_board() {
    let check = r#"Input(name: "meter", question: "Volts?", unit: "V", min: 4.9, max: 5.3)"#;
    run_checks(&attended("5.05", board(&[])), check).await.assert(Exit::Passed, "meter: 5.05 V");
    run_checks(&attended("4.2", board(&[])), check).await.assert_failed("meter", "4.2 V");
    // It is asked again until the time is up. A profile's own test may not skip.
    let ran = run_checks(&attended("5,05", board(&[])), check).await;
    ran.assert_failed("required", "nobody answered");
}

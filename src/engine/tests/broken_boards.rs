//! Each way of being broken fails the check that is there for it, and says what was seen.

use super::fixture::Fixture;
use crate::engine::Command;
use crate::model::{EventKind, Exit};
use crate::virtual_board::{Defect, Port};

const ADVICE_FOR_ANYTHING: &str = "does not meet what this check asks";

/// One test for each line: the defect, the run, and the check that fails with these words.
macro_rules! fails {
    ($($name:ident: $defect:ident, $tests:literal => $check:literal, $words:literal;)*) => {$(
        #[tokio::test(start_paused = true)]
        async fn $name() {
            let mut fixture = Fixture::with(&[Defect::$defect]);
            fixture.ports.1 = $tests.starts_with("link_forwarding").then_some(Port::Radio);
            let ran = fixture.run($tests).await;
            ran.assert_failed($check, $words);
            assert!(ran.text.contains("  evidence: ") && ran.text.contains("  try next: "), "{}", ran.text);
            assert!(!ran.text.contains(ADVICE_FOR_ANYTHING), "{}", ran.text);
        }
    )*};
}

fails! {
    a_reboot_that_never_happens: RebootIgnored, "reboot_loop" => "cycle 1", "kept running";
    persistence_without_a_reboot: RebootIgnored, "param_stress" => "persistence_reboot", "kept running";
    a_boot_that_hangs: ThirdBootHangs, "reboot_loop" => "cycle 2", "did not come back";
    a_heartbeat_without_a_shell: NoShell, "boot_health" => "shell open", "heartbeats, but no prompt";
    a_command_that_never_returns: ShellHangs, "boot_health" => "cmd perf", "`perf` stalled";
    a_listed_command_that_is_not_found: PerfNotFound, "boot_health" => "cmd perf", "`help` lists it";
    a_task_in_error: TaskInError, "boot_health" => "top no ERROR task", "navigator";
    a_stack_about_to_overflow: StackLow, "boot_health" => "stack margin", "navigator has 60 B";
    a_cpu_without_rest: CpuOverloaded, "boot_health" => "cpu load", "1.0% idle";
    ram_that_has_run_out: RamLow, "boot_health" => "free ram", "limit 5%";
    bus_errors_that_keep_coming: ErrorsGrowing, "boot_health" => "error counters", "bad transfer";
    a_silent_estimator: TopicMissing, "boot_health" => "estimator", "vehicle_attitude";
    a_dead_barometer: BaroDead, "boot_health" => "sensors", "barometer";
    a_barometer_that_is_not_there: BaroDead, "hardware_inventory" => "sensors", "missing: barometer";
    a_frozen_gyro: SensorFrozen, "hardware_inventory" => "gyro 2490378", "frozen";
    an_imu_upside_down: ImuUpsideDown, "hardware_inventory" => "accelerometer agreement", ": IIM42652 on SPI3 at 0x00 is 19.6";
    a_noisy_imu: ImuNoisy, "hardware_inventory" => "accelerometer noise", "on SPI3";
    an_imu_that_clips_at_rest: ImuClipping, "hardware_inventory" => "accelerometer clipping", "on SPI3";
    an_imu_past_its_rating: ImuHot, "hardware_inventory" => "gyro temperature", "112 °C, limit 105";
    an_imu_that_px4_distrusts: SensorFrozen, "hardware_inventory" => "imu health", "the gyro ICM42688P";
    barometers_that_disagree: BaroOffset, "hardware_inventory" => "barometer agreement", "BMP388 on I2C2 at 0x76";
    a_reversed_gyro: GyroReversed, "orientation no-prompt=true" => "gyro 2818074 orientation", "does not turn";
    a_gyro_that_follows_one_turn_of_two: GyroAxisDead, "orientation no-prompt=true" => "gyro 2818074 orientation", "to left side down";
    an_imu_a_quarter_turn_off: ImuTurned, "orientation no-prompt=true" => "accelerometer 2818074 orientation", "left side down when it is nose down";
    a_compass_upside_down: MagUpsideDown, "orientation no-prompt=true" => "magnetometer 396825 orientation", "check its rotation";
    an_io_processor_that_never_starts: IoDead, "io_processor" => "running", "should have one";
    an_io_processor_with_bad_checksums: IoErrors, "io_processor" => "error counters", "crcerrs";
    a_servo_rail_out_of_bounds: Px4ioLive, "io_processor servo-rail=7..8.4" => "servo rail", "5.02 V";
    a_missing_i2c_device: I2cDead, "i2c_buses devices=1:0x0e,2:0x76" => "I2C1", "no answer from 1:0x0e";
    a_stuck_i2c_bus: I2cStuck, "i2c_buses devices=1:0x0e" => "I2C1", "stuck low";
    a_deaf_can_bus: CanDead, "can_nodes buses=1,2" => "CAN2", "0 frames";
    a_missing_can_node: CanDead, "can_nodes nodes=125" => "node 125", "not online";
    an_unhealthy_can_node: CanNodeUnhealthy, "can_nodes nodes=124" => "node 124", "ERR";
    an_ethernet_link_that_stays_down: EthernetDown, "ethernet no-prompt=true" => "link", "it is down";
    an_ethernet_link_that_carries_nothing: EthernetDeaf, "ethernet" => "mavlink", "10.41.10.2:14550";
    a_silent_receiver: RcDead, "rc_input no-prompt=true" => "channels", "stalled";
    channels_that_stand_still: RcStuck, "rc_input no-prompt=true" => "stick", "by 0 µs";
    a_shorted_input: AdcShorted, "adc channels=battery=16:0.9..1.1" => "battery", "0 V";
    storage_that_cannot_be_read: MtdUnreadable, "parameter_storage" => "read 0", "Failed to read";
    storage_that_did_not_start: MtdDead, "parameter_storage" => "chips", "class 1";
    a_cold_heater: HeaterDead, "indicators parts=heater" => "heater", "added 0.0 °C";
    an_old_crash_report: FaultFile, "boot_health" => "fault files", "fault_";
    a_boot_log_of_card_errors: CardDead, "boot_health" => "boot log", "";
    parameters_that_do_not_last: ParamsForgotten, "param_stress" => "persistence", "is 0 after a reboot";
    an_echo_that_lies: ParamSetIgnored, "param_stress" => "param_readback", "reads 0";
    a_list_one_short: ParamListShort, "param_stress" => "param_download", "parameters)";
    a_moved_waypoint: MissionCorrupt, "mission_stress iterations=1" => "iter0_compare", "item 137: x";
    a_changed_item_parameter: MissionParamCorrupt, "mission_stress iterations=1" => "iter0_compare", "item 7: param2";
    an_upload_accepted_half_way: MissionEarlyAck, "mission_stress iterations=1" => "iter0_upload", "item 1";
    a_radio_that_drops_out: RadioGap, "link_forwarding" => "phase2_gap_link2", "no frame from the autopilot";
    links_that_do_not_forward: NoForwarding, "link_forwarding duration=5" => "phase2_forwarding", "0 of";
    a_card_that_mounts_but_is_dead: CardDead, "storage_stress" => "sd_bench", "mounted, but";
    a_card_with_slow_writes: CardSlowWrite, "storage_stress" => "sd_bench latency", "900 ms";
    a_logger_that_starts_no_log: LoggerWontStart, "log_transfer" => "logger_on", "no log was opened";
    a_log_with_a_cut_tail: LogTruncated, "log_transfer log-duration=1" => "pyulog_parse", "cut off";
    a_download_that_stalls: FtpStalls, "log_transfer" => "ftp_download", "stalled";
    a_download_with_a_wrong_bit: FtpCorrupt, "log_transfer" => "log_crc", "corrupt";
    a_leak_on_replug: ReplugLeak, "usb_replug cycles=1" => "cycle 1 ram", "16384 B";
    an_instance_left_on_replug: ReplugGhost, "usb_replug cycles=1" => "cycle 1 instances", "3 instance";
    a_uart_that_loses_a_few_bytes: UartLossy, "serial_loopback device=ttyS2" => "rx/tx balance", "lost";
    a_uart_at_the_wrong_rate: UartSlow, "serial_loopback device=ttyS2" => "byte rate", "carries 11520";
    a_refusal_to_arm: ArmingRefused, "flight_mission" => "armed", "(High Accelerometer Bias)";
    a_crash_is_no_landing: FlightCrashes, "flight_mission" => "waypoints", "crashed";
    a_waypoint_left_out: FlightSkipsWaypoint, "flight_mission" => "waypoints", "from its route after 1 waypoint";
    a_failsafe_in_flight: FlightFailsafe, "flight_mission" => "waypoints", "Return mode";
}

#[tokio::test(start_paused = true)]
async fn a_command_that_hangs_is_ended_by_a_restart_and_spares_the_next_test() {
    let ran = Fixture::with(&[Defect::ShellHangs]).run("boot_health; storage_stress").await;
    ran.assert(Exit::Failed, "restarting the board, since");
    ran.assert(Exit::Failed, "--> storage_stress PASS");
}

#[tokio::test(start_paused = true)]
async fn what_needs_no_shell_runs_without_one() {
    let ran = Fixture::with(&[Defect::NoShell]).run("mission_stress iterations=1").await;
    ran.assert(Exit::Passed, "the identity is from AUTOPILOT_VERSION");
}

#[tokio::test(start_paused = true)]
async fn a_missing_command_skips_and_names_its_option() {
    for (defects, test, option) in [
        (&[Defect::NoSih][..], "flight_mission", "CONFIG_MODULES_SIMULATION_SIMULATOR_SIH"),
        (&[Defect::NoSerialTest], "serial_loopback device=ttyS2", "CONFIG_SYSTEMCMDS_SERIAL_TEST"),
    ] {
        let fixture = Fixture::with(defects);
        fixture.run(test).await.assert(Exit::Skipped, option);
        assert_eq!(fixture.board.state().boots, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn no_card_is_a_skip_unless_the_test_is_required() {
    let fixture = Fixture::with(&[Defect::NoCard]);
    fixture
        .run("storage_stress; log_transfer")
        .await
        .assert(Exit::Skipped, "0 passed, 0 failed, 2 skipped");
    let mut plan = fixture.plan("storage_stress");
    plan.tests[0].required = true;
    fixture.drive(Command::Run(plan), |_, _| {}).await.assert_failed("required", "no SD card");
}

#[tokio::test(start_paused = true)]
async fn a_dead_second_imu_fails_unless_it_is_disabled() {
    let fixture = Fixture::with(&[Defect::SecondImuDead]);
    fixture.run("boot_health").await.assert_failed("calibrated imus", "CAL_GYRO1_ID 6684690");
    fixture.board.set_param("CAL_GYRO1_PRIO", 0);
    fixture.run("boot_health").await.assert(Exit::Passed, "1 passed");
}

#[tokio::test(start_paused = true)]
async fn another_parameter_lost_at_the_reboot_fails_and_is_put_back() {
    let fixture = Fixture::with(&[]).with_user_data();
    let found = fixture.board.state();
    let lose = |_: &_| fixture.board.set_param("GPS_1_CONFIG", 0);
    let ran =
        fixture.run_and_after("param_stress iterations=1", "param_set_readback_loop", lose).await;
    ran.assert_failed("persistence_others", "GPS_1_CONFIG");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn what_goes_wrong_at_the_restores_own_reboot_fails_too() {
    let fixture = Fixture::with(&[]).with_user_data();
    let found = fixture.board.state();
    let plan = fixture.plan("mission_stress iterations=1");
    let ran = fixture.drive(Command::Run(plan), |event, _| {
        if matches!(event, EventKind::Rebooted { .. }) {
            fixture.board.set_mission(Vec::new());
            fixture.board.put_file("/fs/microsd/fault_1970_01_01_00_00_09.log", b"hard fault");
        }
    });
    let ran = ran.await;
    ran.assert_failed("mission_persistence", "0 items came back");
    ran.assert_failed("fault_files", "fault_1970");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn sensors_that_do_not_start_on_one_boot_fail_the_loop() {
    let fixture = Fixture::with(&[]);
    let ran = fixture
        .run_and_after("reboot_loop", "cycle 2", |_| fixture.board.inject(Defect::ImuDead))
        .await;
    ran.assert_failed("cycle 3 sensors", "sensor_combined");
}

#[tokio::test(start_paused = true)]
async fn a_flood_in_the_shell_fails_its_test_and_spares_the_next() {
    let fixture = Fixture::with(&[Defect::ShellFloods]).with_user_data();
    let found = fixture.board.state();
    let ran = fixture.run("storage_stress; param_stress iterations=1").await;
    ran.assert_failed("sd_bench", "floods the shell");
    ran.assert(Exit::Failed, "--> param_stress PASS");
    fixture.assert_as_found(&found, &ran);
}

//! Profiles that are learned, that have checks of their own, and that have an ending.

use std::path::Path;

use super::fixture::{Fixture, Ran};
use crate::engine::{Command, Plan};
use crate::jobs::Learn;
use crate::model::{EventKind, Exit};
use crate::profile::Profile;
use crate::virtual_board::{Config, Defect, Port, Quirk};

impl Fixture {
    fn profile(&self, path: &Path) -> Command {
        Command::Run(Plan { tests: Profile::load(path).unwrap().tests, ..self.plan("soak") })
    }

    async fn run_profile(&self, path: impl AsRef<Path>) -> Ran {
        self.drive(self.profile(path.as_ref()), |_, _| {}).await
    }

    fn checks(&self, checks: &str) -> Command {
        let text = format!("(version: 1, tests: [(test: \"mine\", checks: [{checks}])])");
        self.profile(&self.write("p.ron", &text))
    }

    pub async fn run_checks(&self, checks: &str) -> Ran {
        self.drive(self.checks(checks), |_, _| {}).await
    }
}

#[tokio::test(start_paused = true)]
async fn a_learned_profile_passes_another_good_board_and_names_what_a_bad_one_lacks() {
    let golden = Fixture::with(&[]);
    let path = golden.write("learned.ron", "");
    golden.job(Command::Learn(Learn(path.clone()))).await.assert(Exit::Passed, "5 sensors");
    let other = Fixture::new(Config { instance: 3, seed: 9, ..Config::default() });
    other.run_profile(&path).await.assert(Exit::Passed, "4 passed");

    other.board.set_param("SYS_HAS_MAG", 0);
    other.run("hardware_inventory").await.assert(Exit::Passed, "[PASS] sensors");
    other.run_profile(&path).await.assert_failed("sensors", "missing: magnetometer 396825");
    Fixture::with(&[Defect::NoCard]).run_profile(&path).await.assert_failed("card", "no card");
}

#[tokio::test(start_paused = true)]
async fn nothing_is_learned_from_a_broken_board() {
    let fixture = Fixture::with(&[Defect::SensorFrozen]);
    let path = fixture.reports.path().join("learned.ron");
    fixture.job(Command::Learn(Learn(path.clone()))).await.assert_failed("gyro 2490378", "frozen");
    assert!(!path.exists());
}

#[tokio::test(start_paused = true)]
async fn another_chip_in_a_sensors_place_is_named() {
    let fixture = Fixture::with(&[]);
    let mut plan = fixture.plan("hardware_inventory");
    plan.tests[0].set("sensors", "accelerometer,gyro 5,magnetometer,barometer,gps").unwrap();
    let ran = fixture.drive(Command::Run(plan), |_, _| {}).await;
    ran.assert_failed("sensors", "missing: gyro 5 ");
    ran.assert_failed("sensors", "not expected: gyro 2490378 (ICM42688P on SPI1 at 0x00)");
}

#[tokio::test(start_paused = true)]
async fn reasons_not_to_arm_are_given_and_fail_only_on_request() {
    let fixture = Fixture::with(&[Defect::ArmingRefused]);
    fixture
        .run("hardware_inventory")
        .await
        .assert(Exit::Passed, "not arm: High Accelerometer Bias");
    fixture.run("hardware_inventory require-prearm=true").await.assert_failed("prearm", "Bias");
}

#[tokio::test(start_paused = true)]
async fn a_lossy_radio_loses_no_sensor() {
    let mut config = Config::default();
    config.radio.loss = 0.05;
    let fixture = Fixture { ports: (Port::Radio, None), ..Fixture::new(config) };
    fixture.run("hardware_inventory").await.assert(Exit::Passed, "[PASS] gps");
}

#[tokio::test(start_paused = true)]
async fn the_example_checks_pass_and_the_question_needs_a_yes() {
    const EXAMPLE: &str = "profiles/examples/own-checks.ron";
    let answering = |answer| Fixture { answer, ..Fixture::with(&[]) };
    let ran = answering(Some("Y")).run_profile(EXAMPLE).await;
    ran.assert(Exit::Passed, "2 passed");
    let is_recorded = |event: &_| matches!(event, EventKind::Measured(it) if it.name == "free heap" && it.unit == "B" && it.min == Some(1e5));
    assert!(ran.events.iter().any(is_recorded));
    answering(Some("n")).run_profile(EXAMPLE).await.assert_failed("status LED", "blue? No");
    answering(None).run_profile(EXAMPLE).await.assert(Exit::Passed, "SKIP: nobody answered");
    answering(None)
        .run_checks(r#"Ask(name: "a", question: "?")"#)
        .await
        .assert_failed("required", "nobody");
}

#[tokio::test(start_paused = true)]
async fn each_check_fails_by_itself_and_says_what_it_saw() {
    let checks = r#"
        Nsh(name: "low", command: "echo 4.5 V", pattern: r"(\S+) V", unit: "V", min: 4.75),
        Nsh(name: "nan", command: "echo nan V", pattern: r"(\S+) V", max: 5),
        Nsh(name: "echo", command: "ver all", pattern: "ver all"),
        Nsh(name: "status", command: "dshot status", pattern: "running"),
        Nsh(name: "off", command: "dshot status", pattern: "not running", may_fail: true),
        Nsh(name: "absent", command: "frob", pattern: "frob", may_fail: true),
        Topic(name: "rail", topic: "system_power", field: "sensors3v3[3]", max: 3),
        Topic(name: "typo", topic: "system_power", field: "voltage5v", max: 6),
        Topic(name: "second", topic: "sensor_mag", instance: 1, field: "x", max: 6),
        Nsh(name: "hang", command: "perf", timeout: 2),
        Param(name: "MC_ROLLRATE_P", equals: 0.135),
        Param(name: "BAT1_N_CELLS", equals: 6),
        Param(name: "NO_SUCH", min: 0),"#;
    let ran = Fixture::with(&[Defect::ShellHangs]).run_checks(checks).await;
    for (check, words) in [
        ("low", "4.5 V, limit 4.75 or more"),
        ("nan", "NaN"),
        ("echo", "nothing matches"),
        ("status", "failed: INFO [module] not running"),
        ("absent", "command not found"),
        ("hang", "`perf` stalled"),
        ("rail", "3.3"),
        ("typo", "the nearest is `voltage5v_v`"),
        ("second", "not published"),
        ("BAT1_N_CELLS", "4, must be 6"),
        ("NO_SUCH", "no parameter"),
    ] {
        ran.assert_failed(check, words);
    }
    assert!(
        ran.text.contains("[PASS] off") && ran.text.contains("[PASS] MC_ROLLRATE_P"),
        "{}",
        ran.text
    );
}

#[tokio::test(start_paused = true)]
async fn a_board_that_passes_gets_its_settings_and_keeps_only_its_own_logs() {
    let fixture = Fixture::new(Config { quirks: vec![Quirk::OldLogs], ..Config::default() });
    let found = fixture.board.state().files;
    fixture
        .run_profile("profiles/examples/ready-to-ship.ron")
        .await
        .assert(Exit::Passed, "1 log(s)");
    let now = fixture.board.state();
    assert_eq!((now.saved_params["BAT1_N_CELLS"], now.files), (6, found));
    assert!(!fixture.has_journal());
}

#[tokio::test(start_paused = true)]
async fn a_board_that_fails_gets_no_ending() {
    let fixture = Fixture::with(&[Defect::BaroDead]);
    let ran = fixture.run_profile("profiles/examples/ready-to-ship.ron").await;
    ran.assert(Exit::Failed, "1 passed, 1 failed, 2 skipped");
    assert_eq!(fixture.board.state().params["BAT1_N_CELLS"], 4);
}

/// Real programs need real time.
#[cfg(unix)]
#[tokio::test]
async fn host_commands_need_the_grant_take_no_shell_syntax_and_have_a_deadline() {
    let checks = r#"
        Host(name: "mark", command: ["touch", "a b;$HOME"]),
        Host(name: "meter", command: ["echo", "0.9 A"], pattern: r"(\S+) A", unit: "A", max: 0.5),
        Host(name: "status", command: ["false"]),
        Host(name: "hang", command: ["sleep", "60"], timeout: 0.1),"#;
    let mut fixture = Fixture::with(&[]);
    let mark = fixture.reports.path().join("a b;$HOME");
    fixture.run_checks(checks).await.assert_failed("required", "--allow-host-commands");
    assert!(!mark.exists());

    fixture.permissions.host_commands = true;
    let ran = fixture.run_checks(checks).await;
    assert!(mark.exists());
    ran.assert_failed("meter", "0.9 A");
    ran.assert_failed("status", "ended with");
    ran.assert(Exit::Failed, "tool error: the host's `sleep` stalled");
}

#[cfg(unix)]
#[tokio::test]
async fn a_broken_jig_is_an_error_and_so_is_what_fails_after_it() {
    let mut fixture = Fixture::with(&[]);
    fixture.permissions.host_commands = true;
    for (command, words) in [
        (r#"["sleep", "60"], timeout: 0.1"#, "`sleep` stalled"),
        (r#"["./absent"]"#, "cannot run"),
        (r#"["sh", "-c", "./absent"]"#, "127"),
        (r#"["sh", "-c", "kill $$"]"#, "signal"),
        (r#"["sh", "-c", "exit 3"], jig_errors: [2, 3]"#, "ended with"),
    ] {
        let checks = format!(
            r#"Host(name: "relay", command: {command}), Param(name: "BAT1_N_CELLS", equals: 6)"#
        );
        let ran = fixture.run_checks(&checks).await;
        ran.assert(Exit::Error, words);
        ran.assert(Exit::Error, "the jig broke, which may be why BAT1_N_CELLS went wrong");
    }
    let unlisted = r#"Host(name: "meter", command: ["false"], jig_errors: [2, 3])"#;
    fixture.run_checks(unlisted).await.assert_failed("meter", "ended with");
}

#[tokio::test(start_paused = true)]
async fn a_reboot_passes_once_the_board_is_back_and_not_if_it_stays_away() {
    let checks = r#"Nsh(name: "restart", command: "reboot"), Nsh(name: "back", command: "free")"#;
    let fixture = Fixture::with(&[]);
    let ran = fixture.run_checks(checks).await;
    ran.assert(Exit::Passed, "[PASS] restart: the board has booted afresh");
    ran.assert(Exit::Passed, "[PASS] back");

    let ran = fixture.drive(fixture.checks(checks), |event, _| {
        if matches!(event, EventKind::LinkDown { .. }) {
            fixture.board.power_off();
        }
    });
    ran.await.assert_failed("restart", "did not boot afresh");
}

#[cfg(unix)]
#[tokio::test]
async fn a_power_cycle_that_a_profile_announces_is_no_incident() {
    let mut fixture = Fixture::with(&[]);
    fixture.permissions.host_commands = true;
    let checks = r#"
        Host(name: "first", command: ["true"], power: Off),
        Host(name: "second", command: ["true"], power: On),
        Nsh(name: "back", command: "free"),"#;
    let ran = fixture.drive(fixture.checks(checks), |event, _| match event {
        EventKind::Artifact { path } if path.ends_with("first.txt") => fixture.board.power_off(),
        EventKind::Artifact { path } if path.ends_with("second.txt") => fixture.board.power_on(),
        _ => {}
    });
    ran.await.assert(Exit::Passed, "[PASS] back");
}

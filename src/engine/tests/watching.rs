//! What no test asked for fails the test that is running.

use std::time::Duration;

use super::fixture::Fixture;
use crate::engine::Command;
use crate::model::{EventKind, Exit, TestResult};
use crate::virtual_board::{Defect, Port};

#[tokio::test(start_paused = true)]
async fn a_crash_fails_the_test_on_either_link_and_its_report_is_fetched() {
    for port in [Port::Usb, Port::Radio] {
        let fixture = Fixture { ports: (port, None), ..Fixture::with(&[]) };
        let ran = fixture
            .run_and_after("log_transfer log-duration=20", "logger_on", |_| {
                fixture.board.inject(Defect::CrashesInRun);
            })
            .await;
        ran.assert_failed("unexpected_reboot", "restarted by itself");
        ran.assert_failed("fault_files", "fault_");
        let cited = ran.events.iter().find_map(|event| match event {
            EventKind::Check(check) if check.name == "fault_files" => check.evidence.as_ref(),
            _ => None,
        });
        assert!(cited.unwrap().metadata().unwrap().len() > 0);
    }
}

#[tokio::test(start_paused = true)]
async fn another_board_after_a_reboot_fails() {
    let fixture = Fixture::with(&[]);
    let ran = fixture.run_and_after("reboot_loop", "cycle 1", |_| fixture.board.swap_guid(3)).await;
    ran.assert_failed("cycle 2", "another board");
}

#[tokio::test(start_paused = true)]
async fn an_armed_board_is_neither_written_to_nor_rebooted() {
    let fixture = Fixture::with(&[]).with_user_data();
    fixture.board.arm_by_rc();
    let found = fixture.board.state();
    fixture
        .run("param_stress; mission_stress; reboot_loop")
        .await
        .assert(Exit::Failed, "0 passed, 3 failed");
    let now = fixture.board.state();
    assert_eq!(
        (now.params, now.mission, now.boots, now.armed),
        (found.params, found.mission, 1, true)
    );
}

#[tokio::test(start_paused = true)]
async fn arming_in_mid_test_fails_it() {
    let fixture = Fixture::with(&[]);
    let ran = fixture
        .run_and_after("soak duration=60 no-log=true", "connect", |_| fixture.board.arm_by_rc())
        .await;
    ran.assert_failed("disarmed", "no test armed it");
}

#[tokio::test(start_paused = true)]
async fn a_dead_radio_is_named_within_seconds() {
    let fixture = Fixture { ports: (Port::Radio, None), ..Fixture::with(&[]) };
    let ran = fixture
        .run_and_after("storage_stress bench-runs=100", "connect", |_| fixture.board.power_off())
        .await;
    ran.assert_failed("link_lost", "link1 does not answer");
    let seconds = ran.events.iter().rev().find_map(|event| match event {
        EventKind::TestFinished(TestResult { seconds, .. }) => Some(*seconds),
        _ => None,
    });
    assert!(seconds.unwrap() < 15.0, "{seconds:?}");
}

#[tokio::test(start_paused = true)]
async fn a_stall_leaves_evidence_from_both_links() {
    let fixture = Fixture { ports: (Port::Usb, Some(Port::Radio)), ..Fixture::with(&[]) };
    let ran = fixture.run_and_after("boot_health", "shell open", |_| fixture.board.unplug()).await;
    let path = ran.text.lines().find_map(|line| line.strip_prefix("[INFO] evidence: ")).unwrap();
    let evidence = std::fs::read_to_string(path).unwrap();
    for expected in
        ["link1: does not answer", "link2: answers", "HEARTBEAT", "mavlink status, through link2:"]
    {
        assert!(evidence.contains(expected), "{expected} is not in {evidence}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_test_past_its_time_fails_is_restored_and_can_stop_the_suite() {
    let fixture = Fixture::with(&[]).with_user_data();
    let found = fixture.board.state();
    let mut plan = fixture.plan("log_transfer log-duration=60; boot_health");
    (plan.per_test_timeout, plan.stop_on_fail) = (Some(Duration::from_secs(5)), true);
    let ran = fixture.drive(Command::Run(plan), |_, _| {}).await;
    ran.assert_failed("deadline", "log_transfer hung (killed after 5s), at: recording");
    ran.assert(Exit::Failed, "0 passed, 1 failed, 0 skipped");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn a_report_folder_that_goes_away_is_the_hosts_fault() {
    let fixture = Fixture::with(&[]).with_user_data();
    let found = fixture.board.state();
    let ran = fixture.run_and_after("log_transfer log-duration=1", "logger_on", |_| {
        std::fs::remove_dir_all(fixture.reports.path()).unwrap();
        std::fs::write(fixture.reports.path(), "in the way").unwrap();
    });
    let ran = ran.await;
    std::fs::remove_file(fixture.reports.path()).unwrap();
    ran.assert(Exit::Error, "--> log_transfer ERROR");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn a_board_has_one_engine_at_a_time() {
    let fixture = Fixture::with(&[]);
    let holder = fixture.engine();
    holder.commands.send(Command::Run(fixture.plan("soak")));
    tokio::time::sleep(Duration::from_secs(3)).await;
    let second = Fixture {
        board: fixture.board.clone(),
        state_dir: fixture.state_dir.clone(),
        ports: (Port::Radio, None),
        ..Fixture::with(&[])
    };
    second.run("boot_health").await.assert(Exit::Setup, "another fmubench");
}

#[tokio::test(start_paused = true)]
async fn a_host_that_stood_still_is_not_held_against_the_board() {
    let fixture = Fixture::with(&[Defect::MissionParamCorrupt]);
    let stand_still = |_: &_| _ = tokio::spawn(tokio::time::advance(Duration::from_secs(12)));
    let ran =
        fixture.run_and_after("mission_stress iterations=1", "iter0_upload", stand_still).await;
    ran.assert(Exit::Error, "this computer stood still for 12s");
}

#[tokio::test(start_paused = true)]
async fn an_unplug_or_a_reset_in_flight_is_reported_as_that() {
    let unplug: fn(&Fixture) = |fixture| fixture.board.unplug();
    let reset: fn(&Fixture) = |fixture| fixture.board.reset();
    for (disruption, reason) in
        [(unplug, "- link_lost: link1 was unplugged"), (reset, "- unexpected_reboot: ")]
    {
        let fixture = Fixture::with(&[]);
        let ran = fixture.run_and_after("flight_mission", "armed", |_| disruption(&fixture)).await;
        ran.assert(Exit::Failed, reason);
        assert!(!ran.text.contains("no test armed it"), "{}", ran.text);
    }
}

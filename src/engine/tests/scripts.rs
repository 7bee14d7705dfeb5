//! A test that another program conducts.

use std::sync::Arc;

use serde_json::{Value, json};

use super::fixture::{Fixture, Ran};
use super::power::switched;
use crate::engine::{Command, Plan, RunKind};
use crate::harness::{Needs, PlannedTest, TestKind};
use crate::jobs::script::Conducted;
use crate::model::Exit;
use crate::virtual_board::Defect;

/// Greets, and makes these requests. The input then ends, as it does when a script is killed.
async fn conduct(fixture: &Fixture, requests: &[(&str, Value)]) -> (Ran, Vec<Value>) {
    let (job, to_job, mut from_job) = Conducted::new();
    let kind = TestKind::of_job("script", "", Needs::empty(), Arc::new(job));
    let plan =
        Plan::new(RunKind::Single, vec![PlannedTest::new(&kind)], fixture.reports.path().into());
    let script = async move {
        let mut replies = Vec::new();
        for (method, params) in [("hello", json!({"version": 1}))].iter().chain(requests) {
            to_job
                .send(json!({"id": 1, "method": method, "params": params}).to_string())
                .await
                .unwrap();
            replies.push(serde_json::from_str(&from_job.recv().await.unwrap()).unwrap());
        }
        replies.split_off(1)
    };
    tokio::join!(fixture.job(Command::Run(plan)), script)
}

fn shell(line: &str) -> (&'static str, Value) {
    ("shell", json!({"line": line}))
}

fn set(name: &str, value: f64) -> (&'static str, Value) {
    ("set_param", json!({"name": name, "value": value}))
}

fn passing_end() -> [(&'static str, Value); 2] {
    [("check", json!({"name": "fine", "passed": true})), ("end", json!({}))]
}

#[tokio::test(start_paused = true)]
async fn all_that_a_killed_script_changed_is_put_back_and_it_has_not_passed() {
    let fixture = switched(&[]).with_user_data();
    let found = fixture.board.state();
    let put = json!({"file": fixture.write("a.txt", "a"), "path": "fmubench_new/a.txt"});
    let requests = [
        set("MC_ROLL_P", 1.25),
        set("MC_ROLL_P", 2.5),
        shell("param set SDLOG_UTC_OFFSET 120"),
        ("put", put),
        ("reboot", json!({})),
        ("param", json!({"name": "MC_ROLL_P"})),
        shell("logger on"),
        ("check", json!({"name": "fine", "passed": true})),
    ];
    let (ran, replies) = conduct(&fixture, &requests).await;
    assert!(replies.iter().all(|reply| reply.get("error").is_none()), "{replies:?}");
    assert_eq!(replies[5]["result"], 2.5);
    ran.assert(Exit::Error, "went away before its end");
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn what_could_arm_drive_or_not_be_undone_is_refused() {
    let fixture = Fixture::with(&[]);
    let found = fixture.board.state();
    let start_script =
        json!({"file": fixture.write("s", "commander arm -f"), "path": "etc/extras.txt"});
    let refused = [
        shell("commander arm -f"),
        shell("ver all; actuator_test set -m 1 -v 1"),
        shell("param reset MC_*"),
        shell("reboot"),
        shell("param set-default MC_ROLL_P 1"),
        set("PWM_MAIN_FUNC1", 101.0),
        set("SYS_HITL", 2.0),
        set("MC_ROLL_P", 1e300),
        ("put", start_script),
        ("listen", json!({"topic": "a; commander arm"})),
        ("power", json!({"action": "off"})),
    ];
    let (ran, replies) = conduct(&fixture, &[&refused[..], &passing_end()].concat()).await;
    for (request, reply) in refused.iter().zip(&replies) {
        assert_eq!(reply["error"]["data"]["kind"], "refused", "{request:?}: {reply}");
    }
    assert_eq!(ran.exit, Exit::Passed);
    fixture.assert_as_found(&found, &ran);
}

#[tokio::test(start_paused = true)]
async fn a_stall_or_a_malformed_check_cannot_be_swallowed() {
    let with_end = |request| [&[request][..], &passing_end()].concat();
    let hanging = Fixture::with(&[Defect::ShellHangs]);
    conduct(&hanging, &with_end(shell("perf"))).await.0.assert_failed("stall", "perf");
    let mistyped = ("measure", json!({"name": "a", "value": 9, "maximum": 1}));
    conduct(&Fixture::with(&[]), &with_end(mistyped)).await.0.assert(Exit::Error, "maximum");
}

#[tokio::test(start_paused = true)]
async fn a_kept_file_stays_in_a_folder_or_under_a_name_that_was_made_for_now() {
    let fixture = Fixture::with(&[]);
    let put =
        |path, keep| ("put", json!({"file": fixture.write("a", "a"), "path": path, "keep": keep}));
    let requests = [put("new/a", false), put("new/b", true), put("c", false), put("c", true)];
    conduct(&fixture, &[&requests[..], &passing_end()].concat()).await;
    assert_eq!(fixture.board.state().files, ["/fs/microsd/c", "/fs/microsd/new/b"]);
}

#[tokio::test(start_paused = true)]
async fn a_kept_value_stays_and_a_board_that_is_left_off_is_switched_on() {
    let fixture = switched(&[]);
    let keep = ("set_param", json!({"name": "MC_ROLL_P", "value": 3, "keep": true}));
    let requests = [keep, ("power", json!({"action": "off"})), shell("ver all")];
    let (ran, replies) = conduct(&fixture, &[&requests[..], &passing_end()].concat()).await;
    assert_eq!(replies[2]["error"]["message"], "the board is switched off");
    assert_eq!(ran.exit, Exit::Passed, "{}", ran.text);
    assert_eq!(fixture.board.state().params["MC_ROLL_P"], 3_f32.to_bits());
}

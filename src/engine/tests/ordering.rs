//! A board that has just booted is not left idle while it settles.

use std::time::Duration;

use super::fixture::{Fixture, Ran};
use crate::engine::{Command, Plan};
use crate::model::{EventKind, Exit};
use crate::virtual_board::{Config, Defect};

const TESTS: &str = "boot_health; param_stress iterations=1; storage_stress";

fn up_for(seconds: u64) -> Fixture {
    Fixture::new(Config { uptime: Duration::from_secs(seconds), ..Config::default() })
}

async fn run(fixture: &Fixture, change: impl FnOnce(&mut Plan)) -> Ran {
    let mut plan = Plan { may_reorder: true, ..fixture.plan(TESTS) };
    change(&mut plan);
    fixture.drive(Command::Run(plan), |_, _| {}).await
}

/// Less the gate.
fn finished(ran: &Ran) -> Vec<&str> {
    let names = ran.events.iter().filter_map(|event| match event {
        EventKind::TestFinished(result) => Some(result.test.as_str()),
        _ => None,
    });
    names.skip(1).collect()
}

#[tokio::test(start_paused = true)]
async fn the_card_is_tested_during_the_wait_and_reported_in_its_place() {
    let fixture = up_for(2);
    let ran = run(&fixture, |_| {}).await;
    ran.assert(Exit::Passed, "storage_stress runs first, while the board settles");
    assert_eq!(finished(&ran), ["storage_stress", "boot_health", "param_stress"]);

    let planned = ["boot_health", "param_stress", "storage_stress"];
    let (_, summary) = ran.text.split_once("BENCH SUITE SUMMARY").unwrap();
    assert!(planned.map(|test| summary.find(test).unwrap()).is_sorted(), "{summary}");
    let results: serde_json::Value = serde_json::from_str(&ran.read("results.json")).unwrap();
    let stored = results["tests"].as_array().unwrap().iter().map(|it| it["test"].as_str().unwrap());
    assert_eq!(stored.collect::<Vec<_>>(), [&["preflight"][..], &planned].concat());
}

#[tokio::test(start_paused = true)]
async fn the_order_stays_without_a_wait_or_without_leave_to_change_it() {
    type Change = fn(&mut Plan);
    let cases: [(u64, Change); 5] = [
        (40, |_| {}),
        (2, |plan| plan.may_reorder = false),
        (2, |plan| plan.tests[0].skipped = true),
        (2, |plan| plan.tests[0].set("settle", "0").unwrap()),
        (2, |plan| plan.tests[2].skipped = true),
    ];
    for (uptime, change) in cases {
        let ran = run(&up_for(uptime), change).await;
        assert_eq!(finished(&ran), ["boot_health", "param_stress", "storage_stress"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_card_that_is_tested_by_a_copy_waits_its_turn() {
    let fixture = up_for(2);
    fixture.board.inject(Defect::NoSdBench);
    let ran = run(&fixture, |_| {}).await;
    assert_eq!(finished(&ran), ["boot_health", "param_stress", "storage_stress"]);
}

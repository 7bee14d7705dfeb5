//! The tests that need a hand or a jumper.

use std::time::Duration;

use super::fixture::Fixture;
use crate::engine::Command;
use crate::model::{EventKind, Exit, OperatorAction};

#[tokio::test(start_paused = true)]
async fn replugging_is_seen_without_a_key_being_pressed() {
    let ran = Fixture::with(&[]).run("usb_replug").await;
    ran.assert(Exit::Passed, "Cycle 5/5: REPLUG the USB cable now.");
    ran.assert(Exit::Passed, "[PASS] ram slope");
}

#[tokio::test(start_paused = true)]
async fn a_board_that_merely_lost_power_is_not_passed() {
    let fixture = Fixture::with(&[]);
    let ran = fixture.drive(Command::Run(fixture.plan("usb_replug")), |event, _| match event {
        EventKind::Instructed(step) if step.action == OperatorAction::Unplug => {
            fixture.board.power_off();
        }
        EventKind::Instructed(_) => {
            let board = fixture.board.clone();
            tokio::spawn(async move {
                tokio::time::sleep(Duration::from_secs(2)).await;
                board.power_on();
            });
        }
        _ => {}
    });
    ran.await.assert(Exit::Skipped, "lost power");
}

#[tokio::test(start_paused = true)]
async fn an_open_port_fails_for_lost_bytes_and_not_for_a_stall() {
    let ran = Fixture::with(&[]).run("serial_loopback device=/dev/ttyS3").await;
    ran.assert_failed("rx/tx balance", "lost");
    assert!(!ran.text.contains("stalled"));
}

#[tokio::test(start_paused = true)]
async fn a_port_that_a_service_holds_is_refused() {
    Fixture::with(&[])
        .run("serial_loopback device=/dev/ttyS1")
        .await
        .assert(Exit::Skipped, "in use by mavlink");
}

#[tokio::test(start_paused = true)]
async fn each_free_uart_is_asked_for_in_turn() {
    let fixture = Fixture { answer: Some(""), ..Fixture::with(&[]) };
    let ran = fixture.run("serial_loopback device=all").await;
    ran.assert(Exit::Failed, "[PASS] rx/tx balance /dev/ttyS2");
    ran.assert_failed("rx /dev/ttyS3", "is the jumper on?");
    assert!(ran.events.iter().any(|event| matches!(event, EventKind::Asked { prompt, .. } if prompt.body.contains("/dev/ttyS3"))));
}

#[tokio::test(start_paused = true)]
async fn a_named_port_that_was_not_tested_is_not_passed() {
    let ran = Fixture::with(&[]).run("serial_loopback device=/dev/ttyS2,/dev/ttyS1").await;
    ran.assert(Exit::Skipped, "[PASS] rx/tx balance /dev/ttyS2");
    let ran = Fixture::with(&[]).run("serial_loopback device=/dev/ttyS3,/dev/ttyS1").await;
    ran.assert_failed("rx/tx balance /dev/ttyS3", "lost");
}

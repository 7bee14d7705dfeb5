//! The suite under seeded loss, delay, duplication, reboots and cancellation.
//!
//! `FMUBENCH_SEEDS=0..1000` runs more seeds than the quick share below.

use std::ops::Range;
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::desk::{Desk, WHOLE_SUITE};
use crate::engine::{Command, Commands};
use crate::jobs::restore::Recovery;
use crate::model::{EventKind, Exit};
use crate::virtual_board::{Channel, Config, Defect, VirtualBoard};

const QUICK_SHARE: Range<u64> = 0..8;
/// Each once failed a healthy board: lost markers, a cancelled mission transfer's late answer, a
/// lost exit status, and a result line after a long silence.
const FINDINGS: [u64; 5] = [178, 235, 335, 626, 706];
/// Each is caught by the shortened suite, and none keeps a restore from working.
const DEFECTS: [Defect; 8] = [
    Defect::StackLow,
    Defect::BaroDead,
    Defect::ShellHangs,
    Defect::MissionParamCorrupt,
    Defect::LogTruncated,
    Defect::OutputsLive,
    Defect::PwmOutLive,
    Defect::FlightSkipsWaypoint,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mishap {
    None,
    Reboot,
    Replug,
    Cancel,
}

#[test]
fn no_run_hangs_passes_a_broken_board_arms_unproved_or_loses_a_setting() {
    let asked = std::env::var("FMUBENCH_SEEDS").ok().map(|range| {
        let (from, to) = range.split_once("..").unwrap();
        from.parse().unwrap()..to.parse().unwrap()
    });
    let seeds: Vec<_> = asked.map_or_else(|| QUICK_SHARE.chain(FINDINGS).collect(), Range::collect);
    for seed in seeds {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        runtime.unwrap().block_on(abuse(seed));
    }
}

async fn abuse(seed: u64) {
    let mut random = SmallRng::seed_from_u64(seed);
    let usb = Channel {
        loss: random.random_range(0.0..0.06),
        duplication: random.random_range(-0.05..0.05_f64).max(0.0),
        delay: Duration::from_millis(random.random_range(0..150)),
        ..Config::default().usb
    };
    let defect = DEFECTS.choose(&mut random).copied().filter(|_| random.random_bool(0.4));
    let mishap = *[Mishap::None, Mishap::Reboot, Mishap::Replug, Mishap::Cancel]
        .choose(&mut random)
        .unwrap();
    let (mut checks_to_go, lag) =
        (random.random_range(2..75u32), Duration::from_millis(random.random_range(0..1500)));
    println!("seed {seed}: {usb:?}, {defect:?}, {mishap:?} {lag:?} after check {checks_to_go}");

    let desk =
        Desk::new(Config { seed, usb, defects: Vec::from_iter(defect), ..Config::default() })
            .furnished();
    let (found, mut proofs) = (desk.board.state(), 0);
    let mut ran = desk
        .drive(Command::Run(desk.plan(WHOLE_SUITE)), |event, commands| {
            let EventKind::Check(check) = event else { return };
            proofs += u32::from(check.passed && check.name == "simulation_proof");
            checks_to_go = checks_to_go.wrapping_sub(1);
            if checks_to_go == 0 {
                tokio::spawn(befall(mishap, lag, desk.board.clone(), commands.clone()));
            }
        })
        .await;

    if defect.is_some() {
        assert_ne!(ran.exit, Exit::Passed, "a broken board passed:\n{}", ran.text);
    } else if matches!(mishap, Mishap::None | Mishap::Cancel) {
        assert!(!ran.text.contains("[FAIL]"), "a healthy board failed:\n{}", ran.text);
    }
    assert!(desk.board.state().times_armed <= proofs, "armed without a proof:\n{}", ran.text);
    tokio::time::sleep(Duration::from_secs(10)).await;
    if desk.has_journal() {
        assert!(
            ran.text.contains("NOT AS IT WAS FOUND"),
            "an open journal went unsaid:\n{}",
            ran.text
        );
        ran.text += &desk
            .drive(Command::Restore(Recovery::Restore { regardless: true }), |_, _| {})
            .await
            .text;
    }
    desk.assert_as_found(&found, &ran);
}

async fn befall(mishap: Mishap, lag: Duration, board: VirtualBoard, commands: Commands) {
    tokio::time::sleep(lag).await;
    match mishap {
        Mishap::None => {}
        Mishap::Reboot => board.reset(),
        Mishap::Cancel => commands.send(Command::Shutdown),
        Mishap::Replug => {
            board.unplug();
            tokio::time::sleep(lag * 3).await;
            board.replug();
        }
    }
}

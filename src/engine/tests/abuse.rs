//! The suite under seeded loss, delay, duplication, reboots and cancellation.
//!
//! `FMUBENCH_SEEDS=0..1000` runs more seeds than the quick share below.

use std::ops::Range;
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::fixture::{Fixture, WHOLE_SUITE};
use crate::engine::{Command, Commands};
use crate::jobs::restore::RestoreMode;
use crate::model::{EventKind, Exit};
use crate::virtual_board::{Channel, Config, Defect, VirtualBoard};

const QUICK_SHARE: Range<u64> = 0..8;
/// Each once failed a healthy board: lost markers, a cancelled mission transfer's late answer, a
/// lost exit status, a result line after a long silence, a restart during the restore, and a row
/// that was lost five times.
const FINDINGS: [u64; 7] = [178, 235, 335, 626, 706, 556, 586];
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
enum Disruption {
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
    let disruption =
        *[Disruption::None, Disruption::Reboot, Disruption::Replug, Disruption::Cancel]
            .choose(&mut random)
            .unwrap();
    let mut checks_to_go = random.random_range(2..75u32);
    let lag = Duration::from_millis(random.random_range(0..1500));
    println!("seed {seed}: {usb:?}, {defect:?}, {disruption:?} {lag:?} after check {checks_to_go}");

    let fixture =
        Fixture::new(Config { seed, usb, defects: Vec::from_iter(defect), ..Config::default() })
            .with_user_data();
    let found = fixture.board.state();
    let mut proofs = 0;
    let mut ran = fixture
        .drive(Command::Run(fixture.plan(WHOLE_SUITE)), |event, commands| {
            let EventKind::Check(check) = event else { return };
            proofs += u32::from(check.passed && check.name == "simulation_proof");
            checks_to_go = checks_to_go.wrapping_sub(1);
            if checks_to_go == 0 {
                tokio::spawn(disrupt(disruption, lag, fixture.board.clone(), commands.clone()));
            }
        })
        .await;

    if defect.is_some() {
        let was_cancelled =
            matches!((disruption, ran.exit), (Disruption::Cancel, Exit::Interrupted));
        assert!(ran.exit == Exit::Failed || was_cancelled, "{:?}:\n{}", ran.exit, ran.text);
    } else if matches!(disruption, Disruption::None | Disruption::Cancel) {
        assert!(!ran.text.contains("[FAIL]"), "a healthy board failed:\n{}", ran.text);
    }
    assert!(fixture.board.state().times_armed <= proofs, "armed without a proof:\n{}", ran.text);
    tokio::time::sleep(Duration::from_secs(10)).await;
    if fixture.has_journal() {
        assert!(
            ran.text.contains("NOT AS IT WAS FOUND"),
            "an open journal went unsaid:\n{}",
            ran.text
        );
        ran.text += &fixture
            .drive(Command::Restore(RestoreMode::Restore { regardless: true }), |_, _| {})
            .await
            .text;
    }
    fixture.assert_as_found(&found, &ran);
    // A disruption keeps a board from passing by itself, so the defect has yet to be found.
    if defect.is_some() && !matches!(disruption, Disruption::None) {
        // A frame that the link has repeated into the shell's pipe can leave the board deaf.
        if fixture.board.state().shell_overfilled {
            fixture.board.reset();
        }
        fixture.run(WHOLE_SUITE).await.assert(Exit::Failed, "[FAIL]");
    }
}

async fn disrupt(disruption: Disruption, lag: Duration, board: VirtualBoard, commands: Commands) {
    tokio::time::sleep(lag).await;
    match disruption {
        Disruption::None => {}
        Disruption::Reboot => board.reset(),
        Disruption::Cancel => drop(commands.send(Command::Shutdown)),
        Disruption::Replug => {
            board.unplug();
            tokio::time::sleep(lag * 3).await;
            board.replug();
        }
    }
}

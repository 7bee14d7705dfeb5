use std::io::ErrorKind;
use std::time::Duration;

use mavlink::MavlinkVersion;
use mavlink::dialects::common::{self as mav, MavCmd, MavMessage, MavResult};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{Host, REBOOT, broken, command_long, healthy, only, pause, restart};
use crate::virtual_board::{Channel, Config, Defect, Port, Quirk, Release, VirtualBoard};

fn timesync() -> MavMessage {
    MavMessage::TIMESYNC(mav::TIMESYNC_DATA { ts1: 77, ..Default::default() })
}

#[test]
fn an_unknown_defect_is_refused_with_the_known_ones() {
    let mut config = Config::default();
    for word in ["Px4io-Live", "silent-usb", "release=v1.14.3"] {
        config.set(word).unwrap();
    }
    assert_eq!(
        (&config.defects[..], &config.quirks[..], config.release),
        (&[Defect::Px4ioLive][..], &[Quirk::SilentUsb][..], Release::V1_14)
    );
    let error = config.set("baro").unwrap_err();
    assert!(error.contains("\"baro\"") && error.contains(", baro-dead, "), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_reboot_takes_usb_away_and_uptime_back_while_the_radio_stays() {
    let board = healthy(&[]);
    let mut usb = Host::usb(&board);
    let mut radio = Host::on(&board, Port::Radio);
    let before = only!(TIMESYNC, radio.ask(timesync()).await).remove(0);
    assert_eq!(usb.command(REBOOT, [1.0, 0.0, 0.0]).await, Some(MavResult::MAV_RESULT_ACCEPTED));
    assert_eq!(usb.command(REBOOT, [1.0, 0.0, 0.0]).await, None);
    usb.stream.read_to_end(&mut Vec::new()).await.unwrap();
    assert_eq!(board.open(Port::Usb).unwrap_err().kind(), ErrorKind::NotFound);

    pause(1.0).await;
    let after = only!(TIMESYNC, radio.ask(timesync()).await).remove(0);
    assert!(after.ts1 == 77 && after.tc1 < before.tc1);
    assert!(board.usb_product().is_some_and(|product| !product.contains(" BL ")));
}

#[tokio::test(start_paused = true)]
async fn an_armed_board_refuses_to_reboot() {
    let board = healthy(&[]);
    board.arm_by_rc();
    pause(20.0).await;
    let result = Host::usb(&board).command(REBOOT, [1.0, 0.0, 0.0]).await;
    assert_eq!(result, Some(MavResult::MAV_RESULT_DENIED));
}

#[tokio::test(start_paused = true)]
async fn broken_boards_ignore_a_reboot_or_hang_in_their_third() {
    let board = broken(&[Defect::RebootIgnored, Defect::ThirdBootHangs]);
    Host::usb(&board).command(REBOOT, [1.0, 0.0, 0.0]).await.unwrap();
    pause(3.0).await;
    assert_eq!(board.state().boots, 1);
    assert_eq!(restart(&board).await.boots, 2);
    assert_eq!((restart(&board).await.boots, board.usb_product()), (2, None));
}

#[tokio::test(start_paused = true)]
async fn a_crash_reboots_once_and_leaves_a_fault_file() {
    let board = broken(&[Defect::CrashesInRun]);
    for _ in 0..2 {
        Host::usb(&board).heartbeat().await;
        pause(5.0).await;
    }
    let state = board.state();
    assert_eq!((state.boots, state.files.len()), (2, 1));
    assert!(state.files[0].starts_with("/fs/microsd/fault_"));
}

#[tokio::test(start_paused = true)]
async fn only_a_board_without_other_power_reboots_at_a_replug() {
    let board = broken(&[Defect::ReplugLeak, Defect::ReplugGhost]);
    board.unplug();
    assert_eq!(board.usb_product(), None);
    board.replug();
    let mut host = Host::usb(&board);
    assert!(host.nsh("free").await.contains(&(610_800 - 16_384).to_string()));
    assert!(host.nsh("mavlink status").await.contains("instance #2"));
    assert_eq!(board.state().boots, 1);

    board.power_off();
    board.power_on();
    pause(1.0).await;
    assert_eq!(board.state().boots, 2);
}

#[tokio::test(start_paused = true)]
async fn streams_end_when_replaced_and_when_the_board_is_dropped() {
    let board = healthy(&[]);
    let mut old = Host::usb(&board);
    let mut new = Host::usb(&board);
    assert!(old.listen(1.0).await.is_empty());
    assert!(!new.listen(1.0).await.is_empty());
    drop(board);
    new.stream.read_to_end(&mut Vec::new()).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn identity_is_the_same_in_the_shell_and_over_mavlink() {
    let board = healthy(&[]);
    board.swap_guid(9);
    let mut host = Host::usb(&board);
    let frames = host.ask(command_long(MavCmd::MAV_CMD_REQUEST_MESSAGE, [148.0, 0.0, 0.0])).await;
    let version = only!(AUTOPILOT_VERSION, frames).remove(0);
    let hash =
        hex::encode(version.flight_custom_version.into_iter().rev().take(5).collect::<Vec<_>>());
    let text = host.nsh("ver all").await;
    assert!(text.contains(&format!("PX4 git-hash: {hash}")), "{text}");
    assert!(text.contains(&format!("PX4GUID: {}\n", hex::encode(version.uid2))), "{text}");
    assert_eq!(version.uid2[17], 9);
}

#[tokio::test(start_paused = true)]
async fn a_release_speaks_mavlink_1_until_it_hears_2() {
    let board = healthy(&[Quirk::OldRelease]);
    let mut host = Host::usb(&board);
    assert_eq!(host.listen(1.0).await.last().unwrap().version, MavlinkVersion::V1);
    host.heartbeat().await;
    assert_eq!(host.listen(1.0).await.last().unwrap().version, MavlinkVersion::V2);
}

#[tokio::test(start_paused = true)]
async fn silent_usb_wakes_only_for_a_heartbeat() {
    let board = healthy(&[Quirk::SilentUsb]);
    let mut host = Host::usb(&board);
    host.send(timesync()).await;
    assert!(host.listen(3.0).await.is_empty());
    host.heartbeat().await;
    assert_eq!(only!(HEARTBEAT, host.listen(2.5).await).len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_broadcast_crosses_to_a_link_on_which_somebody_has_spoken() {
    let board = healthy(&[]);
    let mut usb = Host::usb(&board);
    let mut radio = Host::on(&board, Port::Radio);
    let mut crosses = async |radio: &mut Host| {
        usb.heartbeat().await;
        radio.listen(1.0).await.iter().any(|frame| frame.sender.component == 190)
    };
    assert!(!crosses(&mut radio).await);
    radio.ask(timesync()).await;
    assert!(crosses(&mut radio).await);
    board.inject(Defect::NoForwarding);
    assert!(!crosses(&mut radio).await);
}

#[tokio::test(start_paused = true)]
async fn strangers_speak_under_their_own_ids() {
    let board = healthy(&[Quirk::ForeignGcs, Quirk::SecondAutopilot]);
    let frames = Host::on(&board, Port::Radio).listen(2.0).await;
    let systems: std::collections::BTreeSet<_> = frames.iter().map(|it| it.sender.system).collect();
    assert_eq!(systems, [1, 42, 51, 255].into());
}

#[tokio::test(start_paused = true)]
async fn a_lossy_radio_loses_the_same_frames_for_the_same_seed() {
    let heard = async |loss, seed| {
        let radio = Channel { loss, ..Config::default().radio };
        let board = VirtualBoard::start(Config { seed, radio, ..Config::default() });
        Host::on(&board, Port::Radio).listen(10.0).await.len()
    };
    let all = heard(0.0, 1).await;
    let some = heard(0.3, 1).await;
    assert!((all / 2..all * 9 / 10).contains(&some), "{some} of {all}");
    assert_eq!(heard(0.3, 1).await, some);
}

#[tokio::test(start_paused = true)]
async fn a_radio_with_gaps_is_silent_for_seven_seconds_in_twenty() {
    let board = broken(&[Defect::RadioGap]);
    let beats = only!(HEARTBEAT, Host::on(&board, Port::Radio).listen(19.5).await);
    assert_eq!(beats.len(), 13);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_board_still_answers_after_noise(noise in prop::collection::vec(any::<u8>(), 0..2000)) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build()?;
        let answers = runtime.block_on(async {
            let board = VirtualBoard::start(Config { uptime: Duration::ZERO, ..Config::default() });
            let mut host = Host::usb(&board);
            // Zeros see out any frame that the noise has begun.
            host.stream.write_all(&[noise, vec![0; 280]].concat()).await.unwrap();
            only!(TIMESYNC, host.ask(timesync()).await).len()
        });
        prop_assert_eq!(answers, 1);
    }
}

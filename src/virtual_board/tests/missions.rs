use mavlink::dialects::common::{self as mav, MavMessage, MavMissionResult};

use super::{Host, broken, healthy, only, pause, waypoint};
use crate::virtual_board::wire::Frame;
use crate::virtual_board::{Defect, Port};

const ACCEPTED: MavMissionResult = MavMissionResult::MAV_MISSION_ACCEPTED;
const ERROR: MavMissionResult = MavMissionResult::MAV_MISSION_ERROR;

/// A message to the board about its mission.
macro_rules! to_board {
    ($kind:ident, $data:ident $(, $field:ident)?) => {
        MavMessage::$kind(mav::$data { target_system: 1, $($field,)? ..Default::default() })
    };
}

fn count(count: u16) -> MavMessage {
    to_board!(MISSION_COUNT, MISSION_COUNT_DATA, count)
}

fn request(seq: u16) -> MavMessage {
    to_board!(MISSION_REQUEST_INT, MISSION_REQUEST_INT_DATA, seq)
}

fn item(seq: u16) -> MavMessage {
    MavMessage::MISSION_ITEM_INT(waypoint(seq))
}

fn list() -> MavMessage {
    to_board!(MISSION_REQUEST_LIST, MISSION_REQUEST_LIST_DATA)
}

fn acks(frames: &[Frame]) -> Vec<MavMissionResult> {
    only!(MISSION_ACK, frames).iter().map(|ack| ack.mavtype).collect()
}

#[tokio::test(start_paused = true)]
async fn the_old_mission_stays_until_the_last_item_which_is_acknowledged_each_time() {
    let board = healthy(&[]);
    board.set_mission(vec![waypoint(0)]);
    let mut host = Host::usb(&board);
    host.ask(count(2)).await;
    host.ask(item(0)).await;
    assert_eq!(board.state().mission.len(), 1);
    for _ in 0..2 {
        assert_eq!(acks(&host.ask(item(1)).await), [ACCEPTED]);
    }
    assert_eq!(board.state().mission.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn an_abandoned_upload_is_asked_for_and_blocks_other_links_for_five_seconds() {
    let board = healthy(&[]);
    let mut usb = Host::usb(&board);
    let mut radio = Host::on(&board, Port::Radio);
    usb.send(count(2)).await;
    assert_eq!(acks(&radio.ask(count(2)).await), [ERROR]);
    let frames = usb.listen(8.0).await;
    assert!(
        (17..=21).contains(&only!(MISSION_REQUEST_INT, frames).len()) && acks(&frames).is_empty()
    );
    assert_eq!(acks(&usb.ask(count(1001)).await), [MavMissionResult::MAV_MISSION_NO_SPACE]);
}

#[tokio::test(start_paused = true)]
async fn a_download_must_be_in_order_and_be_closed() {
    let board = healthy(&[]);
    board.set_mission((0..3).map(waypoint).collect());
    let mut host = Host::usb(&board);
    host.ask(list()).await;
    assert_eq!(acks(&host.ask(request(1)).await), [ERROR]);

    host.ask(list()).await;
    for seq in [0, 0, 1, 2] {
        let item = only!(MISSION_ITEM_INT, host.ask(request(seq)).await).remove(0);
        assert_eq!((item.seq, item.x, item.frame as u8), (seq, waypoint(seq).x, 6));
    }
    let clear = || to_board!(MISSION_CLEAR_ALL, MISSION_CLEAR_ALL_DATA);
    assert_eq!(acks(&host.ask(clear()).await), []);
    pause(5.1).await;
    assert_eq!(acks(&host.ask(clear()).await), [ACCEPTED]);
}

#[tokio::test(start_paused = true)]
async fn an_item_with_a_stray_parameter_is_refused() {
    let board = healthy(&[]);
    let mut host = Host::usb(&board);
    host.ask(count(1)).await;
    let stray =
        MavMessage::MISSION_ITEM_INT(mav::MISSION_ITEM_INT_DATA { param3: 1.0, ..waypoint(0) });
    assert_eq!(acks(&host.ask(stray).await), [MavMissionResult::MAV_MISSION_INVALID_PARAM3]);
}

#[tokio::test(start_paused = true)]
async fn broken_boards_accept_half_a_mission_and_change_items() {
    let board =
        broken(&[Defect::MissionEarlyAck, Defect::MissionCorrupt, Defect::MissionParamCorrupt]);
    board.set_mission((0..140).map(waypoint).collect());
    let mut host = Host::usb(&board);
    host.ask(count(2)).await;
    assert_eq!(acks(&host.ask(item(0)).await), [ACCEPTED]);

    host.ask(list()).await;
    let mut wrong = Vec::new();
    for seq in 0..140 {
        let item = only!(MISSION_ITEM_INT, host.ask(request(seq)).await).remove(0);
        wrong.extend((item.x != waypoint(seq).x || item.param2 != 0.0).then_some(seq));
    }
    assert_eq!(wrong, [7, 137]);
}

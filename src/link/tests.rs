//! A link against a scripted far end.

use std::sync::Mutex;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use mavlink::dialects::common::{HEARTBEAT_DATA, MavAutopilot, SYSTEM_TIME_DATA};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::sleep;

use super::*;
use crate::model::{BoardId, Event, EventKind, Events, LinkId};

struct Once(Mutex<Option<DuplexStream>>);

impl Dial for Once {
    fn dial(&self, _: Purpose) -> BoxFuture<'_, Result<Box<dyn Wire>, DialError>> {
        let wire = self.0.lock().unwrap().take().ok_or(DialError::Missing);
        std::future::ready(wire.map(|wire| Box::new(wire) as _)).boxed()
    }
}

struct FarEnd {
    link: Link,
    wire: DuplexStream,
    events: UnboundedReceiver<Event>,
}

impl FarEnd {
    fn new() -> Self {
        let (near, wire) = duplex(1 << 16);
        let (sink, events) = Events::channel(BoardId(0));
        let link = Link::start(LinkId::Link1, Box::new(Once(Mutex::new(Some(near)))), sink);
        Self { link, wire, events }
    }

    async fn say(&mut self, bytes: &[u8]) -> Stage {
        self.wire.write_all(bytes).await.unwrap();
        sleep(Duration::from_millis(1)).await;
        self.link.status(|status| status.stage.clone())
    }

    async fn boot(&mut self) {
        self.say(&[time(1, 0), heartbeat(1, 1)].concat()).await;
    }
}

fn heartbeat(system: u32, sequence: u8) -> Vec<u8> {
    let px4 =
        HEARTBEAT_DATA { autopilot: MavAutopilot::MAV_AUTOPILOT_PX4, ..HEARTBEAT_DATA::DEFAULT };
    Frame::of(Address { system, component: 1 }, sequence, &px4).bytes().to_vec()
}

fn ardupilot(system: u32, sequence: u8) -> Vec<u8> {
    let autopilot = MavAutopilot::MAV_AUTOPILOT_ARDUPILOTMEGA;
    let heartbeat = HEARTBEAT_DATA { autopilot, ..HEARTBEAT_DATA::DEFAULT };
    Frame::of(Address { system, component: 1 }, sequence, &heartbeat).bytes().to_vec()
}

fn time(system: u32, sequence: u8) -> Vec<u8> {
    let sender = Address { system, component: 1 };
    Frame::of(sender, sequence, &SYSTEM_TIME_DATA::DEFAULT).bytes().to_vec()
}

#[tokio::test(start_paused = true)]
async fn each_stage_of_contact_has_its_name() {
    let mut far = FarEnd::new();
    assert_eq!(far.say(&[]).await, Stage::Silent);
    assert_eq!(far.say(b"garbage").await, Stage::Noise);
    let station = Frame::of(Address { system: 255, component: 190 }, 0, &HEARTBEAT_DATA::DEFAULT);
    assert_eq!(far.say(&station.bytes().repeat(3)).await, Stage::Strangers);
    far.boot().await;
    assert_eq!(far.say(&[]).await, Stage::Live);
    drop(far.wire);
    sleep(Duration::from_secs(1)).await;
    assert_eq!(far.link.status(|status| status.stage.clone()), Stage::Closed(DialError::Missing));
}

#[tokio::test(start_paused = true)]
async fn a_forwarded_vehicle_is_never_taken_for_the_board() {
    let mut far = FarEnd::new();
    let mut inbox = far.link.subscribe(&[]);
    far.say(&[heartbeat(9, 0), time(1, 0), time(1, 1), heartbeat(1, 2), heartbeat(9, 1)].concat())
        .await;
    assert_eq!(inbox.waiting().unwrap().frame.sender.system, 1);
    assert!(inbox.waiting().is_none());
    let mut events = std::iter::from_fn(|| far.events.try_recv().ok());
    assert!(
        events.any(|e| matches!(e.kind, EventKind::Warning { text } if text.contains("system 9")))
    );
}

#[tokio::test(start_paused = true)]
async fn loss_is_counted_and_duplicates_and_unknown_messages_are_not_loss() {
    let mut far = FarEnd::new();
    far.boot().await;
    let mut inbox = far.link.subscribe(&[2]);
    let unknown = Frame::encode(Address { system: 1, component: 1 }, 3, 514, &[1]);
    far.say(&[&time(1, 2), &time(1, 2), unknown.bytes(), &time(1, 4), &time(1, 7)].concat()).await;
    let after_loss: Vec<_> = std::iter::from_fn(|| inbox.waiting()).map(|r| r.after_loss).collect();
    assert_eq!(after_loss, [false, false, true]);
    assert_eq!(far.link.status(|status| (status.totals.lost, status.totals.unknown)), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn a_jump_after_a_silence_is_not_shown_as_loss_while_it_may_be_a_reboot() {
    let mut far = FarEnd::new();
    far.boot().await;
    let mut loss_after = async |frames: &[u8]| {
        far.say(frames).await;
        sleep(Duration::from_millis(1500)).await;
        far.link.status(|status| status.rates.loss)
    };
    loss_after(&[]).await;
    assert!(loss_after(&time(1, 200)).await < 0.01);
    assert!(loss_after(&time(1, 190)).await < 0.01, "a second reboot before the probe's answer");
    assert!(loss_after(&[time(1, 191), time(1, 194)].concat()).await > 0.3);
}

#[tokio::test(start_paused = true)]
async fn a_board_that_talks_but_does_not_answer_is_sent_zeros_to_end_a_false_frame() {
    let mut far = FarEnd::new();
    far.boot().await;
    let mut is_padded = async |beats: std::ops::Range<u8>, seconds| {
        for sequence in beats {
            sleep(Duration::from_secs(1)).await;
            far.say(&heartbeat(1, sequence)).await;
        }
        sleep(Duration::from_secs(seconds)).await;
        let mut sent = Vec::with_capacity(1 << 16);
        far.wire.read_buf(&mut sent).await.unwrap();
        (sent.windows(owner::PADDING.len()).any(|run| run == owner::PADDING), far.link.diagnosis())
    };
    let (padded, diagnosis) = is_padded(2..6, 0).await;
    assert!(padded && diagnosis.contains("heard but does not answer"), "{diagnosis}");
    is_padded(0..0, 3).await;
    let (padded, diagnosis) = is_padded(0..0, 10).await;
    assert!(!padded && diagnosis.contains("has stopped sending"), "{diagnosis}");
}

#[tokio::test(start_paused = true)]
async fn every_gap_between_heartbeats_is_an_event() {
    let mut far = FarEnd::new();
    far.boot().await;
    for (sequence, gap_ms) in [(2, 999), (3, 6999)] {
        sleep(Duration::from_millis(gap_ms)).await;
        far.say(&heartbeat(1, sequence)).await;
    }
    let gaps = std::iter::from_fn(|| far.events.try_recv().ok()).filter_map(|e| match e.kind {
        EventKind::HeartbeatGap { seconds, host_stalled: false, .. } => Some(seconds),
        _ => None,
    });
    assert_eq!(gaps.collect::<Vec<_>>(), [1.0, 7.0]);
}

#[tokio::test(start_paused = true)]
async fn a_silent_port_hears_whole_heartbeats_and_no_bootloader_command() {
    let mut far = FarEnd::new();
    sleep(Duration::from_millis(1)).await;
    far.link.send_payload(76, vec![0x23, 0x20]);
    sleep(Duration::from_secs(90)).await;
    let mut heard = Vec::with_capacity(1 << 16);
    far.wire.read_buf(&mut heard).await.unwrap();
    assert_eq!(heard[..2], [0xFD, 9]);
    assert!(!heard.iter().any(|byte| (0x20..=0x40).contains(byte)));
}

#[tokio::test(start_paused = true)]
async fn ardupilot_is_named_even_under_the_last_boards_id_but_only_when_it_is_alone() {
    let mut far = FarEnd::new();
    far.boot().await;
    assert_eq!(far.say(&[ardupilot(9, 0), ardupilot(9, 1)].concat()).await, Stage::Live);
    assert_eq!(far.say(&[ardupilot(1, 0), ardupilot(1, 1)].concat()).await, Stage::Strangers);

    let mut far = FarEnd::new();
    far.boot().await;
    let stage = far.say(&[ardupilot(1, 0), ardupilot(1, 1)].concat()).await;
    assert!(stage.diagnosis().starts_with("the board runs ArduPilot; flash PX4"), "{stage:?}");
    assert_eq!(far.say(&heartbeat(1, 0)).await, Stage::Live);
}

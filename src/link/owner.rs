//! The one task that reads and writes a link's port.

use std::collections::VecDeque;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{
    HEARTBEAT_DATA, MavAutopilot, MavModeFlag, MavState, MavType, TIMESYNC_DATA,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval, sleep};

use super::frame::payload_of;
use super::handle::Shared;
use super::monitor::{Monitor, Origin};
use super::tlog::Tlog;
use super::{DialError, Frame, Framed, Framer, Purpose, Stage, Wire};
use crate::host::task;
use crate::model::{BenchError, EventKind, Events};

const TICK: Duration = Duration::from_secs(1);
const REDIAL: Duration = Duration::from_millis(50);
/// A wedged board takes no data. Past this backlog, what is sent to it is dropped.
const MAX_BACKLOG: usize = 256;
/// As long as the longest frame, with its signature.
pub(super) const PADDING: [u8; 280] = [0; 280];
/// A bootloader's commands and their terminator (`platforms/nuttx/src/bootloader/common/bl.c`).
const BOOTLOADER_BYTES: std::ops::RangeInclusive<u8> = 0x20..=0x40;
pub const HOST_HEARTBEAT: HEARTBEAT_DATA = HEARTBEAT_DATA {
    custom_mode: 0,
    mavtype: MavType::MAV_TYPE_GCS,
    autopilot: MavAutopilot::MAV_AUTOPILOT_INVALID,
    base_mode: MavModeFlag::empty(),
    system_status: MavState::MAV_STATE_ACTIVE,
    // USB auto-detection wants all nine bytes, and a trailing zero would be trimmed
    // (`src/drivers/cdcacm_autostart/cdcacm_autostart.cpp`).
    mavlink_version: 3,
};

pub(super) enum Request {
    Send {
        id: u32,
        payload: Vec<u8>,
    },
    /// As `Send`, but only while the autopilot is not PX4.
    SendToForeign {
        id: u32,
        payload: Vec<u8>,
    },
    /// Another sender's frame, to be passed on as it is.
    Relay(Frame),
    Probe,
    Record(Option<File>),
    Recent(oneshot::Sender<Vec<(Instant, Arc<Frame>)>>),
    /// Close the port, say so, and leave it alone until the loan is dropped.
    Lend {
        closed: oneshot::Sender<()>,
        returned: oneshot::Receiver<()>,
    },
}

enum End {
    Lost(String),
    Panicked(BenchError),
    Lent { closed: oneshot::Sender<()>, returned: oneshot::Receiver<()> },
    Finished,
}

pub(super) struct Owner {
    shared: Arc<Shared>,
    requests: mpsc::UnboundedReceiver<Request>,
    events: Events,
    monitor: Monitor,
    tlog: Tlog,
    outgoing: VecDeque<Vec<u8>>,
    sequence: u8,
    ticks: Interval,
    /// The last probe that was answered, and since when the board has ignored the later ones.
    ignored: (u64, Instant),
}

impl Owner {
    pub fn new(
        shared: Arc<Shared>,
        requests: mpsc::UnboundedReceiver<Request>,
        events: Events,
    ) -> Self {
        let monitor = Monitor::new(shared.id, events.clone());
        let tlog = Tlog::new(events.clone());
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self {
            shared,
            requests,
            events,
            monitor,
            tlog,
            outgoing: VecDeque::new(),
            sequence: 0,
            ticks,
            ignored: (0, Instant::now()),
        }
    }

    pub async fn run(mut self) {
        let mut pause = Duration::ZERO;
        loop {
            let name = self.shared.id.to_string();
            let serving = task::catch_panic(&name, async {
                match self.open(pause).await {
                    Ok(wire) => self.serve(wire).await,
                    Err(end) => end,
                }
            });
            let end = serving.await.unwrap_or_else(End::Panicked);
            pause = REDIAL;
            match end {
                End::Lost(reason) => self.close(Stage::Closed(DialError::Missing), reason),
                // The port is opened again, since the board may have to be restored.
                End::Panicked(bug) => {
                    self.shared.status.send_modify(|status| status.panicked = Some(Instant::now()));
                    self.events.error(&bug);
                    self.close(Stage::Opening, bug.to_string());
                    pause = TICK;
                }
                End::Lent { closed, returned } => {
                    self.close(Stage::Lent, "flashing".to_owned());
                    closed.send(()).ok();
                    returned.await.ok();
                    self.shared.status.send_modify(|status| status.stage = Stage::Opening);
                }
                End::Finished => return self.tlog.flush(),
            }
        }
    }

    fn close(&mut self, stage: Stage, reason: String) {
        if self.is_live() {
            self.events.emit(EventKind::LinkDown { link: self.shared.id, reason });
        }
        self.outgoing.clear();
        self.shared.status.send_modify(|status| status.stage = stage);
    }

    async fn open(&mut self, pause: Duration) -> Result<Box<dyn Wire>, End> {
        let shared = self.shared.clone();
        let mut dialing = std::pin::pin!(async {
            sleep(pause).await;
            loop {
                match shared.dialer.dial(Purpose::Mavlink).await {
                    Ok(wire) => return wire,
                    Err(error) => shared.status.send_modify(|status| {
                        let stage = Stage::Closed(error);
                        if status.stage != stage {
                            tracing::debug!("{}: {stage:?}", shared.id);
                        }
                        status.stage = stage;
                    }),
                }
                sleep(REDIAL).await;
            }
        });
        loop {
            tokio::select! {
                biased;
                request = self.requests.recv() => self.handle(request)?,
                due = self.ticks.tick() => self.tick(due),
                wire = &mut dialing => return Ok(wire),
            }
        }
    }

    async fn serve(&mut self, wire: Box<dyn Wire>) -> End {
        tracing::debug!("{}: opened {:?}", self.shared.id, self.shared.dialer.address());
        self.shared.status.send_modify(|status| self.monitor.opened(status));
        self.greet();
        let (mut reader, mut writer) = tokio::io::split(wire);
        let mut framer = Framer::default();
        let mut incoming = Vec::with_capacity(1 << 16);
        loop {
            let unsent = self.outgoing.front().map(Vec::as_slice).unwrap_or_default();
            tokio::select! {
                biased;
                written = writer.write(unsent), if !unsent.is_empty() => match written {
                    Ok(0) => return End::Lost("the port closed".to_owned()),
                    Ok(count) => self.wrote(count),
                    Err(error) => return End::Lost(error.to_string()),
                },
                request = self.requests.recv() => if let Err(end) = self.handle(request) {
                    return end;
                },
                due = self.ticks.tick() => self.tick(due),
                read = reader.read_buf(&mut incoming) => match read {
                    Ok(0) => return End::Lost("the port closed".to_owned()),
                    Ok(_) => {
                        self.receive(&mut framer, &incoming);
                        incoming.clear();
                    }
                    Err(error) => return End::Lost(error.to_string()),
                },
            }
        }
    }

    fn handle(&mut self, request: Option<Request>) -> Result<(), End> {
        match request.ok_or(End::Finished)? {
            Request::Send { id, payload } => self.send(id, &payload),
            Request::SendToForeign { id, payload } => {
                if matches!(self.shared.status.borrow().stage, Stage::Foreign(_)) {
                    self.number_and_queue(id, &payload);
                }
            }
            Request::Relay(frame) if self.is_live() => self.queue(&frame),
            Request::Relay(_) => {}
            Request::Probe => self.probe(),
            Request::Record(file) => self.tlog.switch_to(file),
            Request::Recent(reply) => {
                drop(reply.send(self.monitor.recent.iter().cloned().collect()));
            }
            Request::Lend { closed, returned } => return Err(End::Lent { closed, returned }),
        }
        Ok(())
    }

    fn tick(&mut self, due: Instant) {
        self.shared.status.send_modify(|status| {
            if due.elapsed() > TICK / 2 {
                tracing::warn!("this computer stood still for {:.1?}", due.elapsed());
                self.monitor.host_stood_still(status, due.elapsed() + TICK);
            }
            self.monitor.sample_rates(status);
        });
        self.pad_if_ignored();
        self.greet();
        self.tlog.flush();
    }

    /// After a cut frame, PX4's parser takes a byte such as our system id, 0xFE, for a start. With
    /// requests that repeat, it can do so for ever (`mavlink_frame_char_buffer` in
    /// `mavlink_helpers.h`). Zeros end the false frame.
    fn pad_if_ignored(&mut self) {
        let status = self.shared.status.borrow();
        let (answered, since) = self.ignored;
        if status.probe_answered != answered || !status.is_heard() {
            self.ignored = (status.probe_answered, Instant::now());
        } else if since.elapsed() > TICK * 3 / 2 && self.outgoing.len() < MAX_BACKLOG {
            self.outgoing.push_back(PADDING.to_vec());
            self.ignored = (answered, Instant::now());
        }
    }

    fn is_live(&self) -> bool {
        self.shared.status.borrow().stage == Stage::Live
    }

    /// Some boards are silent until they hear a heartbeat. But a silent port may be a bootloader,
    /// so it gets only a heartbeat in which no byte is one of a bootloader's commands.
    fn greet(&mut self) {
        if self.is_live() {
            self.send(HEARTBEAT_DATA::ID, &payload_of(&HOST_HEARTBEAT));
            self.probe();
        } else if self.shared.status.borrow().stage.is_open() {
            let harmless =
                |frame: &Frame| !frame.bytes().iter().any(|b| BOOTLOADER_BYTES.contains(b));
            let numbered = |sequence| Frame::of(self.shared.host, sequence, &HOST_HEARTBEAT);
            if let Some(knock) = (0..=u8::MAX).map(numbered).find(harmless) {
                self.queue(&knock);
            }
        }
    }

    fn probe(&mut self) {
        let (system, component) = self.shared.target();
        let mut number = 0;
        self.shared.status.send_if_modified(|status| {
            status.probes_sent += 1;
            number = status.probes_sent;
            false
        });
        let request = self.monitor.probe.request(number, system, component);
        self.send(TIMESYNC_DATA::ID, &payload_of(&request));
    }

    fn send(&mut self, id: u32, payload: &[u8]) {
        if self.is_live() {
            self.number_and_queue(id, payload);
        }
    }

    fn number_and_queue(&mut self, id: u32, payload: &[u8]) {
        self.sequence = self.sequence.wrapping_add(1);
        self.queue(&Frame::encode(self.shared.host, self.sequence, id, payload));
    }

    fn queue(&mut self, frame: &Frame) {
        if self.outgoing.len() < MAX_BACKLOG {
            self.tlog.record(frame);
            self.outgoing.push_back(frame.bytes().to_vec());
        }
    }

    fn wrote(&mut self, count: usize) {
        if let Some(mut bytes) = self.outgoing.pop_front().filter(|bytes| count < bytes.len()) {
            self.outgoing.push_front(bytes.split_off(count));
        }
    }

    fn receive(&mut self, framer: &mut Framer, bytes: &[u8]) {
        framer.push(bytes);
        let was_live = self.is_live();
        self.shared.status.send_if_modified(|status| {
            let mut subscribers = self.shared.subscribers();
            let mut wake_watchers = false;
            status.totals.bytes += bytes.len() as u64;
            if status.stage == Stage::Silent {
                status.stage = Stage::Noise;
            }
            while let Some(found) = framer.next_frame() {
                status.totals.unknown += u64::from(matches!(found, Framed::Unknown(_)));
                let (Framed::Checked(frame) | Framed::Unknown(frame)) = found else {
                    status.totals.bad_checksums += 1;
                    continue;
                };
                let frame = Arc::new(frame);
                self.tlog.record(&frame);
                match self.monitor.frame(status, &frame) {
                    Origin::Duplicate => {}
                    Origin::Stranger => subscribers.deliver(&frame, false),
                    Origin::Autopilot { after_loss, notable } => {
                        if after_loss {
                            subscribers.note_loss();
                        }
                        subscribers.deliver(&frame, true);
                        wake_watchers |= notable;
                    }
                }
            }
            wake_watchers
        });
        self.tlog.flush_if_full();
        if !was_live && self.is_live() {
            self.greet();
        }
    }
}

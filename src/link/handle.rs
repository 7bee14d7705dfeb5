//! How the layers above use a link.

use std::fmt::{self, Display};
use std::fs::File;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::COMMAND_LONG_DATA;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::Instant;

use super::frame::payload_of;
use super::inbox::{Senders, Subscribers};
use super::monitor::AUTOPILOT_COMPONENT;
use super::owner::{Owner, Request};
use super::{
    Address, Dial, DialError, Frame, Inbox, Purpose, SafeCommand, SafeMessage, Status, Wire,
};
use crate::host::task;
use crate::model::{Deadline, Events, LinkId, Stall};

/// px4bench's, so that a board's routing sees no change.
const HOST_SYSTEM: u32 = 254;
/// PX4 serves requests every 10 ms, but a card or a busy host can hold it up for longer.
const MIN_PATIENCE: Duration = Duration::from_millis(200);
const MAX_PATIENCE: Duration = Duration::from_secs(4);
/// A probe and its answer take longer than this at 57600 baud.
const FAST_ROUND_TRIP: Duration = Duration::from_millis(10);
/// A radio can fade for a few seconds and be sound.
const MIN_SILENCE: Duration = Duration::from_secs(5);

pub(super) struct Shared {
    pub id: LinkId,
    pub host: Address,
    pub dialer: Box<dyn Dial>,
    pub status: watch::Sender<Status>,
    subscribers: Mutex<Subscribers>,
    reservation: Reservation,
}

impl Shared {
    pub fn subscribers(&self) -> MutexGuard<'_, Subscribers> {
        self.subscribers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn target(&self) -> (u8, u8) {
        let system = self.status.borrow().autopilot.map_or(0, |autopilot| autopilot.system);
        (system as u8, AUTOPILOT_COMPONENT)
    }
}

/// A connection to one board. The port closes when the last clone is dropped.
#[derive(Clone)]
pub struct Link {
    shared: Arc<Shared>,
    requests: mpsc::UnboundedSender<Request>,
}

impl Link {
    pub fn start(id: LinkId, dialer: Box<dyn Dial>, events: Events) -> Self {
        // PX4 sends an acknowledgement on every link that has seen the sender's ids
        // (`src/modules/mavlink/mavlink_main.cpp`), so each of ours has its own component.
        let component = match id {
            LinkId::Link1 => 190,
            LinkId::Link2 => 25,
        };
        let shared = Arc::new(Shared {
            id,
            host: Address { system: HOST_SYSTEM, component },
            dialer,
            status: watch::Sender::default(),
            subscribers: Mutex::default(),
            reservation: Reservation::default(),
        });
        let (requests, requested) = mpsc::unbounded_channel();
        task::spawn(Owner::new(shared.clone(), requested, events).run());
        Self { shared, requests }
    }

    pub fn id(&self) -> LinkId {
        self.shared.id
    }

    /// Its name with its port, for someone who has to go and look at it.
    pub fn full_name(&self) -> String {
        self.shared
            .dialer
            .address()
            .map_or_else(|| self.to_string(), |address| format!("{self} ({address})"))
    }

    /// Whether it runs over UDP.
    pub fn is_datagram(&self) -> bool {
        self.shared.dialer.is_datagram()
    }

    /// The port's present name, if the one that was given no longer leads to it.
    pub fn new_address(&self) -> Option<String> {
        self.shared.dialer.new_address()
    }

    /// The stage reached and the next step, for when no answer comes.
    pub fn diagnosis(&self) -> String {
        let (stage, diagnosis) = self.status(|status| (status.stage.clone(), status.diagnosis()));
        match self.shared.dialer.hint(&stage) {
            Some(hint) => format!("{diagnosis}; {hint}"),
            None => diagnosis,
        }
    }

    /// Our own address on this link.
    pub fn host(&self) -> Address {
        self.shared.host
    }

    /// The autopilot's system and component, for a message's target fields.
    pub fn target(&self) -> (u8, u8) {
        self.shared.target()
    }

    /// Whether a message with these target fields is ours to act on. 0 stands for everyone.
    pub fn is_for_us(&self, system: u8, component: u8) -> bool {
        let host = self.shared.host;
        [0, host.system].contains(&system.into()) && [0, host.component].contains(&component)
    }

    /// Reads the status, which stays locked meanwhile.
    pub fn status<T>(&self, read: impl FnOnce(&Status) -> T) -> T {
        read(&self.shared.status.borrow())
    }

    /// Changes with each heartbeat, round trip and stage, and at least once a second.
    pub fn watch(&self) -> watch::Receiver<Status> {
        self.shared.status.subscribe()
    }

    /// Waits until `find` finds something in the status. The caller sets the deadline.
    pub async fn until<T>(&self, mut find: impl FnMut(&Status) -> Option<T>) -> T {
        let mut status = self.watch();
        loop {
            if let Some(found) = find(&status.borrow_and_update()) {
                return found;
            }
            // Cannot fail: `self` holds the sender.
            status.changed().await.ok();
        }
    }

    /// The autopilot's frames with these ids, or with any id if there are none.
    pub fn subscribe(&self, ids: &[u32]) -> Inbox {
        self.shared.subscribers().add(Senders::Autopilot, ids)
    }

    /// As [`Self::subscribe`], from any sender.
    pub fn overhear(&self, ids: &[u32]) -> Inbox {
        self.shared.subscribers().add(Senders::Anyone, ids)
    }

    /// Like the link itself, this loses the message without a word when the board is away.
    pub fn send<M: SafeMessage>(&self, message: &M) {
        self.send_payload(M::ID, payload_of(message));
    }

    /// As [`Self::send`], for an `M` that the codec cannot hold.
    pub fn send_encoded<M: SafeMessage>(&self, payload: Vec<u8>) {
        self.send_payload(M::ID, payload);
    }

    pub fn send_command(&self, command: &SafeCommand) {
        tracing::debug!("{self}: sending {command:?}");
        self.send_payload(COMMAND_LONG_DATA::ID, payload_of(&command.message(self.target())));
    }

    /// Loses the command unless an autopilot other than PX4 is alone on the link.
    pub fn send_to_foreign(&self, command: &SafeCommand, to: Address) {
        let payload = payload_of(&command.message((to.system as u8, to.component)));
        self.request(Request::SendToForeign { id: COMMAND_LONG_DATA::ID, payload });
    }

    pub(super) fn send_payload(&self, id: u32, payload: Vec<u8>) {
        self.request(Request::Send { id, payload });
    }

    /// Passes on another sender's frame unchanged.
    pub(super) fn relay(&self, frame: Frame) {
        self.request(Request::Relay(frame));
    }

    /// Keeps a ground station that shares the link to watching, until this is dropped.
    pub fn reserve(&self) -> Reservation {
        self.shared.reservation.clone()
    }

    pub(super) fn is_reserved(&self) -> bool {
        Arc::strong_count(&self.shared.reservation.0) > 1
    }

    /// How long to wait for an answer before asking again.
    pub fn patience(&self) -> Duration {
        let round_trip = self.status(|status| status.round_trip).unwrap_or(MIN_PATIENCE);
        (round_trip * 2 + MIN_PATIENCE / 2).clamp(MIN_PATIENCE, MAX_PATIENCE)
    }

    /// Whether it is USB or as quick. The board's buffers then empty faster than requests fill them.
    pub fn is_fast(&self) -> bool {
        self.status(|status| status.round_trip).is_some_and(|it| it < FAST_ROUND_TRIP)
    }

    /// How long an exchange may go without progress before it has stalled.
    pub fn stall_limit(&self) -> Duration {
        MIN_SILENCE.max(self.patience() * 12)
    }

    /// The autopilot has been given this system id, which it takes on when it next boots.
    pub fn expect_system(&self, system: u32) {
        self.shared.status.send_modify(|status| status.alias = Some(system));
    }

    pub fn count_retry(&self) {
        self.shared.status.send_if_modified(|status| {
            status.totals.retries += 1;
            false
        });
    }

    /// Makes a round trip. Once it is back, the uptime is fresh and so is every later frame.
    pub async fn round_trip(&self, deadline: &Deadline) -> Result<(), Stall> {
        let begun = self.status(|status| status.probes_sent);
        while !deadline.has_passed() {
            self.request(Request::Probe);
            let answered = self.until(|status| (status.probe_answered > begun).then_some(()));
            let patience = Deadline::after(self.patience().min(deadline.remaining()));
            if patience.wait(answered).await.is_some() {
                return Ok(());
            }
        }
        Err(deadline.stall("a round trip").on(self))
    }

    /// Writes every frame, both ways, to this telemetry log from now on.
    pub fn record(&self, file: Option<File>) {
        self.request(Request::Record(file));
    }

    /// The autopilot's last frames, oldest first, with the time each arrived.
    pub async fn recent_frames(&self) -> Vec<(Instant, Arc<Frame>)> {
        let (reply, replied) = oneshot::channel();
        self.request(Request::Recent(reply));
        Deadline::after(MIN_PATIENCE).wait(replied).await.and_then(Result::ok).unwrap_or_default()
    }

    pub fn reaches_bootloader(&self) -> bool {
        self.shared.dialer.reaches_bootloader()
    }

    /// Closes the port and stops the heartbeats, until the loan is dropped.
    pub async fn lend(&self) -> Loan {
        let (closed, was_closed) = oneshot::channel();
        let (held, returned) = oneshot::channel();
        self.request(Request::Lend { closed, returned });
        was_closed.await.ok();
        Loan { shared: self.shared.clone(), _held: held }
    }

    fn request(&self, request: Request) {
        // The task ends only after the last handle has gone.
        self.requests.send(request).ok();
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id().fmt(f)
    }
}

#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Reservation(Arc<()>);

/// The use of a link's port for raw bytes.
pub struct Loan {
    shared: Arc<Shared>,
    _held: oneshot::Sender<()>,
}

impl Loan {
    /// Opens the port wherever it is now, even if a bootloader is behind it.
    pub async fn open(&self) -> Result<Box<dyn Wire>, DialError> {
        self.shared.dialer.dial(Purpose::Flashing).await
    }
}

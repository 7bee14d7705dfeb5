//! Decides which frames are the board's, and keeps the link's [`Status`] from them.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{
    HEARTBEAT_DATA, RADIO_STATUS_DATA, STATUSTEXT_DATA, TIMESYNC_DATA,
};
use tokio::time::Instant;

use super::status::{Rates, Totals};
use super::status_text::{Joiner, StatusText};
use super::uptime::UptimeProbe;
use super::{Address, Foreign, Frame, Heartbeat, Stage, Status};
use crate::model::{EventKind, Events, LinkId};

pub(super) const AUTOPILOT_COMPONENT: u8 = 1;
const RATE_WINDOW_TICKS: usize = 4;
const RECENT_FRAMES: usize = 40;
const RECENT_TEXTS: usize = 20;
/// No reboot is shorter, so a jump in the sequence after this much silence may be one.
const SILENCE: Duration = Duration::from_millis(300);
/// PX4 abandons a mission transfer after 5 s without us.
const LONG_HOST_STALL: Duration = Duration::from_secs(4);
const MAX_SYSTEMS: usize = 256;

/// What became of a frame.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Stranger,
    Duplicate,
    /// `notable` when those who wait on the status should look again.
    Autopilot {
        after_loss: bool,
        notable: bool,
    },
}

#[derive(Debug, Default)]
struct Candidate {
    frames: u64,
    heartbeats: u32,
    /// Its latest heartbeat, if that is not PX4's.
    foreign: Option<Foreign>,
}

#[derive(Debug)]
pub(super) struct Monitor {
    link: LinkId,
    events: Events,
    pub probe: UptimeProbe,
    /// Each system's autopilot component, since the port was opened.
    candidates: HashMap<u32, Candidate>,
    /// The autopilot's last frames, as evidence for a stall.
    pub recent: VecDeque<(Instant, Arc<Frame>)>,
    /// Counted as loss after a silence, and taken back if the probe then finds a reboot.
    lost_in_silence: u64,
    host_stalled: bool,
    texts: Joiner,
    counts: BTreeMap<u32, u64>,
    window: VecDeque<(Instant, Totals, BTreeMap<u32, u64>)>,
}

impl Monitor {
    pub fn new(link: LinkId, events: Events) -> Self {
        Self {
            link,
            events,
            probe: UptimeProbe::new(),
            candidates: HashMap::new(),
            recent: VecDeque::new(),
            lost_in_silence: 0,
            host_stalled: false,
            texts: Joiner::default(),
            counts: BTreeMap::new(),
            window: VecDeque::new(),
        }
    }

    pub fn opened(&mut self, status: &mut Status) {
        self.candidates.clear();
        status.stage = Stage::Silent;
        status.openings += 1;
        status.has_radio = false;
    }

    pub fn host_stood_still(&mut self, status: &mut Status, time: Duration) {
        self.host_stalled = true;
        if time > LONG_HOST_STALL {
            status.host_stall = Some((Instant::now(), time));
        }
        status.heard = status.heard.map(|heard| (heard + time).min(Instant::now()));
    }

    pub fn frame(&mut self, status: &mut Status, frame: &Arc<Frame>) -> Origin {
        self.consider(status, frame);
        status.has_radio |= frame.id == RADIO_STATUS_DATA::ID;
        let was_live = status.stage == Stage::Live;
        if status.autopilot != Some(frame.sender) {
            if !was_live {
                status.stage = self.lone_foreigner().map_or(Stage::Strangers, Stage::Foreign);
            }
            return Origin::Stranger;
        }
        let mut after_loss = !was_live;
        if !was_live {
            status.stage = Stage::Live;
            self.events.emit(EventKind::LinkUp { link: self.link });
        } else if let Some((at, last)) = self.recent.back() {
            if last == frame {
                return Origin::Duplicate;
            }
            let missing = frame.sequence.wrapping_sub(last.sequence).wrapping_sub(1);
            after_loss = missing != 0;
            // A step back is a frame that came late, not some 250 that never came.
            let lost = if missing < 240 { u64::from(missing) } else { 0 };
            status.totals.lost += lost;
            if at.elapsed() >= SILENCE && after_loss {
                self.lost_in_silence += lost;
            }
        }
        if self.recent.len() == RECENT_FRAMES {
            self.recent.pop_front();
        }
        self.recent.push_back((Instant::now(), frame.clone()));
        *self.counts.entry(frame.id).or_default() += 1;
        status.totals.frames += 1;
        status.heard = Some(Instant::now());
        status.signed = frame.signed;
        Origin::Autopilot { after_loss, notable: self.read(status, frame) || !was_live }
    }

    /// Settles on an autopilot. Forwarding brings other vehicles' heartbeats too, but the one at
    /// the end of this link says the most.
    fn consider(&mut self, status: &mut Status, frame: &Frame) {
        let Address { system, component } = frame.sender;
        if component != AUTOPILOT_COMPONENT || self.candidates.len() >= MAX_SYSTEMS {
            return;
        }
        let candidate = self.candidates.entry(system).or_default();
        candidate.frames += 1;
        let heartbeat = (frame.id == HEARTBEAT_DATA::ID).then(|| Heartbeat::read(frame));
        let Some(heartbeat) = heartbeat.filter(Heartbeat::is_from_an_autopilot) else { return };
        candidate.heartbeats = candidate.heartbeats.saturating_add(1);
        candidate.foreign =
            (!heartbeat.is_from_px4()).then_some(Foreign { address: frame.sender, heartbeat });
        let Candidate { frames, heartbeats, foreign } = *candidate;
        if foreign.is_some() {
            return self.forget_autopilot(status, frame.sender);
        }
        let busiest = frames > 1 && self.candidates.values().all(|other| other.frames <= frames);
        match status.autopilot {
            None if busiest => status.autopilot = Some(frame.sender),
            // A radio or a socket stays open through the reboot. The old id may yet be put back.
            Some(ours) if status.alias == Some(system) && status.silence() >= SILENCE => {
                (status.autopilot, status.alias) = (Some(frame.sender), Some(ours.system));
            }
            Some(ours)
                if ours != frame.sender && heartbeats == 2 && status.alias != Some(system) =>
            {
                if status.stage == Stage::Live {
                    self.events.warn(format_args!(
                        "a second autopilot (system {system}) is heard on {}, and is ignored",
                        self.link
                    ));
                } else {
                    // The port came back with another system id. The GUID will tell who it is.
                    status.autopilot = Some(frame.sender);
                }
            }
            _ => {}
        }
    }

    /// The next board on a port often has the last one's system id, whatever it runs.
    fn forget_autopilot(&self, status: &mut Status, foreigner: Address) {
        if status.autopilot.take_if(|ours| *ours == foreigner).is_none() {
            return;
        }
        status.heartbeat = None;
        if std::mem::replace(&mut status.stage, Stage::Strangers) == Stage::Live {
            let reason = "the board does not run PX4".to_owned();
            self.events.emit(EventKind::LinkDown { link: self.link, reason });
        }
    }

    /// By its second heartbeat, any other autopilot on the link has had its turn to speak.
    fn lone_foreigner(&self) -> Option<Foreign> {
        let mut autopilots = self.candidates.values().filter(|it| it.heartbeats > 0);
        match (autopilots.next(), autopilots.next()) {
            (Some(only), None) if only.heartbeats >= 2 => only.foreign,
            _ => None,
        }
    }

    /// Takes what the status needs from one of the autopilot's frames, and says if there was any.
    fn read(&mut self, status: &mut Status, frame: &Frame) -> bool {
        let link = self.link;
        match frame.id {
            HEARTBEAT_DATA::ID => {
                if let Some(text) = self.texts.flush() {
                    self.report(status, text);
                }
                let host_stalled = std::mem::take(&mut self.host_stalled);
                if let Some(last) = status.heartbeat.replace(Heartbeat::read(frame)) {
                    let seconds = last.at.elapsed().as_secs_f64();
                    self.events.emit(EventKind::HeartbeatGap { link, seconds, host_stalled });
                }
                true
            }
            TIMESYNC_DATA::ID => {
                let Some(reading) = frame.decode().and_then(|answer| self.probe.read(&answer))
                else {
                    return false;
                };
                let forgiven = std::mem::take(&mut self.lost_in_silence);
                if reading.rebooted {
                    status.reboots += 1;
                    status.texts.clear();
                    status.totals.lost = status.totals.lost.saturating_sub(forgiven);
                    self.events.emit(EventKind::Rebooted { link });
                }
                let smoothed = status.round_trip.unwrap_or(reading.round_trip);
                status.round_trip = Some((smoothed * 3 + reading.round_trip) / 4);
                status.uptime = Some(reading.uptime);
                status.probe_answered = reading.number;
                true
            }
            STATUSTEXT_DATA::ID => {
                for text in self.texts.take(frame) {
                    self.report(status, text);
                }
                false
            }
            _ => false,
        }
    }

    fn report(&self, status: &mut Status, StatusText { severity, text }: StatusText) {
        if status.texts.len() == RECENT_TEXTS {
            status.texts.pop_front();
        }
        status.texts.push_back((Instant::now(), text.clone()));
        self.events.emit(EventKind::StatusText { link: self.link, severity, text });
    }

    /// Called once a second.
    pub fn sample_rates(&mut self, status: &mut Status) {
        // A reboot restarts the sequence, so that jump is not shown before the probe has answered.
        let lost = status.totals.lost.saturating_sub(self.lost_in_silence);
        let totals = Totals { lost, ..status.totals };
        if let Some((at, before, counts)) = self.window.front() {
            let seconds = at.elapsed().as_secs_f64().max(f64::EPSILON);
            let rate = |now: u64, then: u64| now.saturating_sub(then) as f64 / seconds;
            let of_message = |(id, &n): (&u32, &u64)| (*id, rate(n, *counts.get(id).unwrap_or(&0)));
            status.rates = Rates {
                bytes_per_s: rate(totals.bytes, before.bytes),
                frames_per_s: rate(totals.frames, before.frames),
                loss: totals.loss_since(before),
                messages: self.counts.iter().map(of_message).collect(),
            };
        }
        if self.window.len() == RATE_WINDOW_TICKS {
            self.window.pop_front();
        }
        self.window.push_back((Instant::now(), totals, self.counts.clone()));
    }
}

//! Puts PX4's events into words, and gathers those of the pre-arm checks into one report
//! (`src/modules/commander/HealthAndArmingChecks/Common.cpp`).

use std::collections::VecDeque;
use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{EVENT_DATA, REQUEST_EVENT_DATA};
use tokio::sync::watch;
use tokio::time::Instant;

use super::Board;
use super::metadata::{EventTable, RawEvent, Served};
use crate::host::task;
use crate::link::{Frame, Inbox, Link};
use crate::model::{ArmingReport, BoardEvent, Deadline, EventKind, Events};
use crate::protocol::command;

/// PX4 keeps this many for sending again (`src/modules/mavlink/mavlink_events.h`).
const KEPT: usize = 20;
const REPORT_LIMIT: Duration = Duration::from_secs(3);
/// Of the summary's arguments, the modes that can arm.
const CAN_ARM: usize = 3;

#[derive(Clone, Debug)]
pub(super) struct Px4Events {
    table: watch::Sender<Option<Served<EventTable>>>,
    heard: watch::Receiver<Heard>,
}

#[derive(Debug, Default)]
struct Heard {
    report: Option<(Instant, ArmingReport)>,
    events: VecDeque<(Instant, BoardEvent)>,
}

struct Decoder {
    link: Link,
    events: Events,
    heard: watch::Sender<Heard>,
    /// The number and the time of each of the last events.
    seen: VecDeque<(u16, [u8; 4])>,
    /// Those that have been asked for again.
    missing: Vec<u16>,
    next: Option<u16>,
    /// The summary and the problems so far, of a report that is coming.
    report: Option<Vec<RawEvent>>,
}

impl Px4Events {
    pub fn start(link: &Link, events: Events) -> Self {
        let (table, tables) = watch::channel(None);
        let (sender, heard) = watch::channel(Heard::default());
        let decoder = Decoder {
            link: link.clone(),
            events: events.clone(),
            heard: sender,
            seen: VecDeque::new(),
            missing: Vec::new(),
            next: None,
            report: None,
        };
        let inbox = link.subscribe(&[EVENT_DATA::ID]);
        task::spawn_watched("the decoder of events", events, decoder.run(inbox, tables));
        Self { table, heard }
    }

    pub fn decode_with(&self, table: Served<EventTable>) {
        self.table.send_replace(Some(table));
    }
}

impl Board {
    /// Asks commander whether it would arm. `None` if its answer cannot be put into words.
    pub async fn arming_report(&self) -> Option<ArmingReport> {
        self.event_table().await.ok();
        let mut heard = self.px4_events.heard.clone();
        let asked = Instant::now();
        command::run_prearm_checks(&self.link).await.ok()?;
        // Without metadata, this is the time that the status texts get.
        let deadline = Deadline::after(REPORT_LIMIT);
        loop {
            let latest = heard.borrow_and_update().report.clone();
            if let Some((_, report)) = latest.filter(|(at, _)| *at >= asked) {
                return Some(report);
            }
            deadline.wait(heard.changed()).await?.ok()?;
        }
    }

    /// The events that have come since then, oldest first.
    pub fn events_since(&self, since: Instant) -> Vec<BoardEvent> {
        let heard = self.px4_events.heard.borrow();
        heard.events.iter().filter(|(at, _)| *at >= since).map(|(_, event)| event.clone()).collect()
    }
}

impl Decoder {
    /// Events wait in the inbox until there is a table, or known to be none.
    async fn run(
        mut self,
        mut inbox: Inbox,
        mut tables: watch::Receiver<Option<Served<EventTable>>>,
    ) {
        let mut served = None;
        loop {
            tokio::select! {
                biased;
                changed = tables.changed() => match changed {
                    Ok(()) => served.clone_from(&tables.borrow()),
                    Err(_) => return,
                },
                received = inbox.next(), if served.is_some() => {
                    let table = served.as_ref().and_then(|served| served.as_deref().ok());
                    self.receive(&received.frame, table);
                }
            }
        }
    }

    fn receive(&mut self, frame: &Frame, table: Option<&EventTable>) {
        let [a, b, c, d, t0, t1, t2, t3, low, high, _, _, levels, arguments @ ..] =
            frame.payload::<53>();
        let sequence = u16::from_le_bytes([low, high]);
        if self.seen.contains(&(sequence, [t0, t1, t2, t3])) {
            return;
        }
        self.seen.push_front((sequence, [t0, t1, t2, t3]));
        self.seen.truncate(2 * KEPT);
        let is_late = self.missing.extract_if(.., |it| *it == sequence).count() > 0;
        if !is_late {
            self.follow_sequence(sequence);
        }
        let event = RawEvent::sent(u32::from_le_bytes([a, b, c, d]), levels, &arguments);
        let decoded = table.and_then(|table| table.decode(&event));
        match &mut self.report {
            _ if is_late => self.show(&event, table),
            _ if event.id == RawEvent::id_of("commander_arming_check_summary") => {
                self.report = Some(vec![event]);
            }
            Some(_) if event.id == RawEvent::id_of("commander_health_summary") => {
                self.finish_report(table);
            }
            Some(report) if decoded.is_none_or(|it| it.is_of_a_check) && report.len() < KEPT => {
                report.push(event);
            }
            _ => self.show(&event, table),
        }
    }

    fn follow_sequence(&mut self, sequence: u16) {
        let expected = self.next.replace(sequence.wrapping_add(1));
        let Some(first_sequence) = expected.filter(|expected| *expected != sequence) else {
            return;
        };
        // Half a report would hide a reason.
        self.report = None;
        let lost = sequence.wrapping_sub(first_sequence);
        if usize::from(lost) <= KEPT {
            self.missing = (0..lost).map(|index| first_sequence.wrapping_add(index)).collect();
            let (target_system, target_component) = self.link.target();
            let last_sequence = sequence.wrapping_sub(1);
            self.link.send(&REQUEST_EVENT_DATA {
                first_sequence,
                last_sequence,
                target_system,
                target_component,
            });
        }
    }

    fn show(&self, event: &RawEvent, table: Option<&EventTable>) {
        let RawEvent { id, severity, .. } = *event;
        let (text, description) = match table.and_then(|table| table.decode(event)) {
            Some(decoded) if event.is_for_people() && !decoded.is_of_a_check => {
                (decoded.text, decoded.description)
            }
            None if severity.is_warning_or_worse() => {
                (format!("event {id:#010x}, for which there is no metadata"), String::new())
            }
            _ => return,
        };
        let event = BoardEvent { severity, text, description };
        self.heard.send_modify(|heard| {
            heard.events.push_back((Instant::now(), event.clone()));
            heard.events.drain(..heard.events.len().saturating_sub(KEPT));
        });
        self.events.emit(EventKind::BoardEvent(event));
    }

    fn finish_report(&mut self, table: Option<&EventTable>) {
        let events = self.report.take().unwrap_or_default();
        let mode = self.link.status(|status| status.heartbeat).map(|it| it.custom_mode);
        let Some(report) =
            table.zip(mode).and_then(|(table, mode)| report_of(&events, table, mode))
        else {
            return;
        };
        self.heard.send_modify(|heard| {
            let before = heard.report.replace((Instant::now(), report.clone()));
            if before.is_none_or(|(_, before)| before != report) {
                self.events.emit(EventKind::Arming(report));
            }
        });
    }
}

/// Each problem's first argument says which modes it concerns.
fn report_of(events: &[RawEvent], table: &EventTable, custom_mode: u32) -> Option<ArmingReport> {
    let (summary, problems) = events.split_first()?;
    let mode = table.mode_bit(custom_mode)?;
    let problems = problems.iter().filter(|event| event.word(0) & mode != 0).filter_map(|event| {
        let decoded = table.decode(event)?;
        Some(BoardEvent {
            severity: event.severity,
            text: decoded.text,
            description: decoded.description,
        })
    });
    let mut problems: Vec<_> = problems.collect();
    problems.sort_by_key(|problem| problem.severity);
    let can_arm = summary.word(table.offset(summary.id, CAN_ARM)?) & mode != 0;
    Some(ArmingReport { can_arm, problems })
}

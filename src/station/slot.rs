//! One place for a board: empty, naming, testing, judged, and empty again.

use std::task::{Context, Poll};
use std::time::Duration;

use super::board_run::BoardRun;
use super::ledger::{Attempt, Verdict};
use super::presence::{Presence, Socket};
use super::records::{AttemptStage, Entry, Records};
use super::{Serial, Tile, View};
use crate::engine::{Command, Engine, Plan};
use crate::link::{DialError, Stage};
use crate::model::{Deadline, Event, Exit};

/// A new board's port is away for a moment, between its bootloader and its firmware.
const BOOT_GAP: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(super) struct Slot {
    index: usize,
    pub name: String,
    socket: Socket,
    engine: Engine,
    phase: Phase,
    last: Option<Attempt>,
    warning: Option<String>,
    is_shut_down: bool,
    /// Its engine has ended.
    is_closed: bool,
}

#[derive(Debug)]
enum Phase {
    /// An adapter's port stays when its board has gone, and is then no sign of a new one.
    Empty {
        idle_port: Option<Presence>,
    },
    Naming {
        given_up: Deadline,
    },
    Testing(Box<BoardRun>, RunStage),
    /// The verdict stays up for as long as the slot looks as it did then.
    Judged {
        then: Option<Presence>,
    },
}

/// A run is begun and ended by a line in the ledger, which may take a while to write.
#[derive(Debug)]
enum RunStage {
    Starting(Box<Plan>),
    Running,
    Ended { then: Option<Presence> },
}

pub(super) enum Change {
    Arrived,
    Left,
}

impl Slot {
    pub fn new(index: usize, name: String, socket: Socket, engine: Engine) -> Self {
        let phase = Phase::Empty { idle_port: None };
        Self {
            index,
            name,
            socket,
            engine,
            phase,
            last: None,
            warning: None,
            is_shut_down: false,
            is_closed: false,
        }
    }

    pub fn send(&self, command: Command) {
        self.engine.commands.send(command);
    }

    pub fn poll_event(&mut self, context: &mut Context<'_>) -> Poll<Option<Event>> {
        if self.is_closed { Poll::Pending } else { self.engine.events.poll_recv(context) }
    }

    fn presence(&self) -> Option<Presence> {
        self.engine.links.first()?.status(|status| Presence::of(status, self.socket))
    }

    /// A board is taken on only if the line `has_room` for it.
    pub fn look(&mut self, has_room: bool) -> Option<Change> {
        let now = self.presence().filter(|_| !self.is_spent())?;
        let naming = || Phase::Naming { given_up: Deadline::after(BOOT_GAP) };
        let (phase, change) = match self.phase {
            Phase::Empty { idle_port: Some(idle) }
                if !now.is_unbroken_since(idle) || now.speaks =>
            {
                (Phase::Empty { idle_port: None }, None)
            }
            Phase::Empty { idle_port: None } if now.is_occupied() && has_room => {
                self.warning = None;
                (naming(), Some(Change::Arrived))
            }
            Phase::Naming { .. } if now.is_occupied() => (naming(), None),
            Phase::Naming { given_up } if given_up.has_passed() => {
                (Phase::Empty { idle_port: None }, Some(Change::Left))
            }
            Phase::Judged { then: None } => (Phase::Judged { then: Some(now) }, None),
            // The board was gone before its verdict, which stays until the next one comes.
            Phase::Judged { then: Some(then) } if !then.is_occupied() => {
                now.is_occupied().then_some((Phase::Empty { idle_port: None }, None))?
            }
            Phase::Judged { then: Some(then) } if !now.is_unbroken_since(then) => {
                (Phase::Empty { idle_port: None }, Some(Change::Left))
            }
            Phase::Judged { then: Some(then) } if then.speaks && !now.speaks => {
                (Phase::Empty { idle_port: Some(now) }, Some(Change::Left))
            }
            _ => return None,
        };
        self.phase = phase;
        change
    }

    /// No board is touched before its attempt is on record.
    pub fn begin(&mut self, serial: Option<Serial>, plan: &Plan, records: &mut Records) {
        let serial = serial.map(|it| it.to_string());
        let attempt = Attempt {
            profile_sha256: plan.profile.as_ref().map(|profile| profile.sha256.clone()),
            production: plan.production.clone(),
            ..Attempt::begin(&self.name, plan.profile_name().unwrap_or_default(), serial)
        };
        records.append(self.index, AttemptStage::Begun, attempt.clone());
        let plan =
            Plan { serial: attempt.serial.clone(), slot: Some(self.name.clone()), ..plan.clone() };
        let board_run = BoardRun::new(self.index, attempt, &plan);
        self.phase = Phase::Testing(Box::new(board_run), RunStage::Starting(Box::new(plan)));
    }

    /// Goes on from a line of the ledger, which has been `written` or not.
    pub fn handle_entry(
        &mut self,
        entry: Entry,
        written: Result<(), String>,
        records: &mut Records,
    ) {
        let now = self.presence();
        let Phase::Testing(_, stage) = &mut self.phase else { return };
        let Entry { attempt, .. } = entry;
        match (entry.stage, &*stage, written) {
            (AttemptStage::Begun, RunStage::Starting(plan), Ok(())) => {
                match &attempt.serial {
                    Some(serial) => records.say(&self.name, format_args!("testing {serial}")),
                    None => records.say(
                        &self.name,
                        "testing a board with no serial number; its GUID stands in",
                    ),
                }
                self.engine.commands.send(Command::Run(Plan::clone(plan)));
                *stage = RunStage::Running;
            }
            (AttemptStage::Begun, RunStage::Starting(_), Err(unwritable)) => {
                *stage = RunStage::Ended { then: now };
                let refused = Attempt { verdict: Verdict::Error, reason: unwritable, ..attempt };
                records.append(self.index, AttemptStage::Judged, refused);
            }
            (AttemptStage::Judged, &RunStage::Ended { then }, written) => {
                self.last = Some(records.conclude(attempt, written));
                self.phase = Phase::Judged { then };
            }
            (.., Err(unwritable)) => self.warn(unwritable, records),
            (.., Ok(())) => {}
        }
    }

    /// `None` is the end of the engine.
    pub fn handle_event(&mut self, event: Option<&Event>, records: &mut Records) {
        let then = self.presence();
        self.is_closed = event.is_none();
        let Phase::Testing(board_run, stage @ (RunStage::Starting(_) | RunStage::Running)) =
            &mut self.phase
        else {
            return;
        };
        let warning = event.and_then(|event| board_run.follow(event, records));
        let exit = match event {
            Some(event) => event.kind.exit(),
            None if self.is_shut_down => Some(Exit::Interrupted),
            None => Some(Exit::Error),
        };
        if let Some(exit) = exit {
            let mut attempt = board_run.end(exit, then.is_none_or(|then| !then.speaks));
            attempt.unplugged = !matches!(attempt.verdict, Verdict::Pass | Verdict::Partial)
                && self.socket == Socket::Serial
                && then.is_some_and(|then| !then.has_port);
            *stage = RunStage::Ended { then };
            records.append(self.index, AttemptStage::Judged, attempt);
            // The board may go on to another slot, or to `fmubench restore`.
            self.send(Command::Release);
        }
        if let Some(warning) = warning {
            self.warn(warning, records);
        }
    }

    pub fn shut_down(&mut self) {
        self.is_shut_down = true;
        self.send(Command::Shutdown);
    }

    fn warn(&mut self, warning: String, records: &mut Records) {
        records.say(&self.name, format_args!("warning: {warning}"));
        self.warning = Some(warning);
    }

    pub fn tile(&self) -> Tile<'_> {
        let (view, warning) = match (&self.phase, &self.last) {
            (Phase::Naming { .. }, _) => (View::Naming, None),
            (Phase::Testing(board_run, _), _) => {
                let progress = self.engine.progress.borrow().clone();
                (
                    View::Testing(&board_run.attempt, &board_run.testing, progress),
                    self.warning.clone(),
                )
            }
            (Phase::Judged { .. }, Some(attempt)) => (View::Judged(attempt), self.warning.clone()),
            (_, last) => (View::Empty { last: last.as_ref() }, self.obstacle()),
        };
        Tile { name: &self.name, view, warning }
    }

    /// Each obstacle is reported once.
    pub fn new_obstacle(&mut self) -> Option<String> {
        let obstacle = self.obstacle().filter(|_| matches!(self.phase, Phase::Empty { .. }))?;
        (self.warning.replace(obstacle.clone()).as_ref() != Some(&obstacle)).then_some(obstacle)
    }

    /// Why a port that is there cannot be used.
    fn obstacle(&self) -> Option<String> {
        self.engine.links.first()?.status(|status| match &status.stage {
            Stage::Closed(DialError::Missing | DialError::Bootloader) => None,
            Stage::Closed(error) => Some(error.to_string()),
            _ => None,
        })
    }

    /// The slot, and the board that is being tested in it.
    pub fn title(&self) -> String {
        match &self.phase {
            Phase::Testing(board_run, _) => format!("{}, {}", self.name, board_run.attempt.board()),
            _ => self.name.clone(),
        }
    }

    pub fn holds(&self, serial: &Serial) -> bool {
        let attempt = match &self.phase {
            Phase::Testing(board_run, _) => Some(&board_run.attempt),
            Phase::Judged { then: Some(then) } if then.is_occupied() => self.last.as_ref(),
            _ => None,
        };
        attempt.is_some_and(|attempt| attempt.serial == Some(serial.to_string()))
    }

    pub fn is_occupied(&self) -> bool {
        self.presence().is_some_and(Presence::is_occupied)
    }

    pub fn is_testing(&self) -> bool {
        matches!(self.phase, Phase::Testing(..))
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.phase, Phase::Naming { .. } | Phase::Testing(..))
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// No other board can come.
    pub fn is_spent(&self) -> bool {
        self.is_closed || (self.socket == Socket::Virtual && self.last.is_some())
    }
}

//! A test station that takes board after board, several at once, for either front end.
//!
//! Each place for a board is a slot with an engine of its own, so nothing that one board does can
//! hold up another. The line only listens to the engines, and never waits for one of them.

mod board_run;
pub mod ledger;
mod list;
mod presence;
mod questions;
mod records;
mod serial;
mod slot;
#[cfg(test)]
mod tests;
mod tile;
mod usb;

use std::collections::VecDeque;
use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::time::{Interval, MissedTickBehavior, interval};

use self::ledger::{Attempt, Ledger, LedgerError};
pub use self::list::{Listed, SerialList};
use self::presence::Socket;
pub use self::questions::Question;
use self::questions::{Asker, Questions};
use self::records::Records;
pub use self::serial::Serial;
use self::slot::{Change, Slot};
pub use self::tile::{Testing, Tile, View};
pub use self::usb::Hub;
use crate::engine::{Command, Engine, Plan, Setup, SetupError};
use crate::model::{BoardId, Deadline, Event, EventKind, Exit};
use crate::text;

const LOOK_PERIOD: Duration = Duration::from_millis(100);
/// Boards that are there from the start take their serial numbers in the order of their slots,
/// not in the order in which they happen to be heard.
const ROLL_CALL: Duration = Duration::from_secs(2);

/// What is to be done with every board.
#[derive(Debug)]
pub struct StationSettings {
    pub plan: Plan,
    /// Used up before any is asked for.
    pub serials: VecDeque<Serial>,
    /// The line ends after this many attempts.
    pub boards: Option<usize>,
}

#[derive(Debug)]
pub struct Station {
    settings: StationSettings,
    records: Records,
    slots: Vec<Slot>,
    hub: Option<Hub>,
    questions: Questions,
    looks: Interval,
    roll_call: Deadline,
    /// It takes no more boards, and closes when those under test are done.
    is_winding_down: bool,
    is_closing: bool,
    /// While a board was being tested.
    was_stopped: bool,
}

impl Station {
    /// With a `hub`, each USB socket becomes a slot when a board is first plugged into it.
    pub fn open(
        settings: StationSettings,
        ledger: Ledger,
        hub: Option<Hub>,
    ) -> Result<Self, LedgerError> {
        let mut looks = interval(LOOK_PERIOD);
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Ok(Self {
            settings,
            records: Records::open(ledger)?,
            slots: Vec::new(),
            hub,
            questions: Questions::default(),
            looks,
            roll_call: Deadline::after(ROLL_CALL),
            is_winding_down: false,
            is_closing: false,
            was_stopped: false,
        })
    }

    pub fn add_slot(&mut self, name: &str, setup: Setup) -> Result<(), SetupError> {
        let board = BoardId(self.slots.len() as u16);
        let socket = Socket::of(&setup.connection);
        self.wire(name, socket, Engine::start(Setup { board, ..setup })?);
        Ok(())
    }

    fn wire(&mut self, name: &str, socket: Socket, engine: Engine) {
        let name = format!("#{} {}", self.slots.len() + 1, text::one_line(name));
        self.slots.push(Slot::new(self.slots.len(), name, socket, engine));
    }

    /// Waits for one thing to happen, and deals with it. `false` once the line has ended and let
    /// go of every board. Nothing is lost if this is cancelled.
    pub async fn advance(&mut self) -> bool {
        if self.is_closing && self.slots.iter().all(Slot::is_closed) && self.records.is_written() {
            return false;
        }
        tokio::select! {
            biased;
            _ = self.looks.tick() => self.look(),
            Some((entry, written)) = self.records.write_next() => {
                if let Some(slot) = self.slots.get_mut(entry.slot) {
                    slot.handle_entry(entry, written, &mut self.records);
                }
            }
            (slot, event) = next_event(&mut self.slots) => self.handle_event(slot, event.as_ref()),
            Some((name, setup)) = OptionFuture::from(self.hub.as_mut().map(Hub::next_socket)) => {
                if let Err(error) = self.add_slot(&name, setup) {
                    self.records.say(&name, format_args!("error: {error}"));
                }
            }
        }
        let is_spent = self.hub.is_none() && self.slots.iter().all(Slot::is_spent);
        let is_wound_down = self.is_winding_down && !self.slots.iter().any(Slot::is_testing);
        if is_spent
            || is_wound_down
            || self.settings.boards.is_some_and(|most| self.judged().len() >= most)
        {
            self.close();
        }
        true
    }

    /// Cancels every run. The line ends once the boards are restored.
    pub fn stop(&mut self) {
        self.was_stopped |= self.slots.iter().any(Slot::is_testing);
        self.close();
    }

    /// Lets the boards under test finish, and begins on no other.
    pub fn wind_down(&mut self) {
        self.is_winding_down = true;
        self.questions.withdraw_serials();
    }

    fn close(&mut self) {
        if !std::mem::replace(&mut self.is_closing, true) {
            (self.hub, self.questions) = (None, Questions::default());
            self.slots.iter_mut().for_each(Slot::shut_down);
        }
    }

    fn look(&mut self) {
        if !self.roll_call.has_passed() && !self.slots.iter().all(Slot::is_occupied) {
            return;
        }
        for index in 0..self.slots.len() {
            let taken = self.judged().len() + self.slots.iter().filter(|it| it.is_busy()).count();
            let has_room = !self.is_closing
                && !self.is_winding_down
                && self.settings.boards.is_none_or(|most| taken < most);
            let Some(slot) = self.slots.get_mut(index) else { continue };
            if let Some(obstacle) = slot.new_obstacle() {
                self.records.say(&slot.name, format_args!("waiting: {obstacle}"));
            }
            match slot.look(has_room) {
                Some(Change::Arrived) => match self.settings.serials.pop_front() {
                    Some(serial) => self.begin_as_listed(index, &serial),
                    None => self.questions.ask_for_serial(index, &slot.name),
                },
                Some(Change::Left) => {
                    self.questions.withdraw(index);
                    self.records.say(&slot.name, "unplugged; waiting for the next board");
                }
                None => {}
            }
        }
    }

    fn begin_as_listed(&mut self, index: usize, serial: &Serial) {
        let serial = self.free_serial(&serial.to_string());
        if let (Err(objection), Some(slot)) = (&serial, self.slots.get(index)) {
            self.records.say(&slot.name, format_args!("warning: {objection}"));
        }
        self.begin(index, serial.ok());
    }

    fn begin(&mut self, index: usize, serial: Option<Serial>) {
        if let Some(slot) = self.slots.get_mut(index) {
            slot.begin(serial, &self.settings.plan, &mut self.records);
        }
    }

    fn handle_event(&mut self, index: usize, event: Option<&Event>) {
        let Some(slot) = self.slots.get_mut(index) else { return };
        match event.map(|event| &event.kind) {
            Some(EventKind::Asked { id, prompt }) => {
                self.questions.ask(index, Asker::Engine(*id), &slot.title(), prompt.clone());
            }
            Some(EventKind::PromptClosed { .. }) | None => self.questions.withdraw(index),
            Some(_) => {}
        }
        slot.handle_event(event, &mut self.records);
    }

    /// The question that has waited longest.
    pub fn question(&self) -> Option<&Question> {
        self.questions.first()
    }

    pub fn put_question_off(&mut self) {
        self.questions.rotate();
    }

    /// Answers [`Self::question`]; `None` dismisses it. After an error it stays open.
    pub fn answer(&mut self, typed: Option<String>) -> Result<(), String> {
        let Some(question) = self.questions.first() else { return Ok(()) };
        let index = question.slot;
        match question.asker {
            Asker::Station => {
                let serial = typed.map(|typed| self.free_serial(&typed)).transpose()?;
                self.begin(index, serial);
            }
            Asker::Engine(id) => {
                typed.as_deref().map_or(Ok(()), |typed| question.validate(typed))?;
                self.slots.get(index).inspect(|slot| slot.send(Command::Answer { id, typed }));
            }
        }
        self.questions.withdraw(index);
        Ok(())
    }

    /// A scanner that is held over a label reads it again.
    fn free_serial(&self, typed: &str) -> Result<Serial, String> {
        let serial: Serial = typed.parse()?;
        if let Some(pattern) = self.settings.plan.serial_pattern() {
            pattern.admit(&serial.to_string())?;
        }
        match self.slots.iter().find(|slot| slot.holds(&serial)) {
            Some(slot) => Err(format!("{serial} is the board in {}", slot.name)),
            None => Ok(serial),
        }
    }

    pub fn tiles(&self) -> Vec<Tile<'_>> {
        self.slots.iter().map(Slot::tile).collect()
    }

    /// What has happened since the last call, as lines for a log.
    pub fn messages(&mut self) -> Vec<String> {
        std::mem::take(&mut self.records.messages)
    }

    /// This line's finished attempts, in the order in which they ended.
    pub fn judged(&self) -> &[Attempt] {
        &self.records.judged
    }

    pub fn settings(&self) -> &StationSettings {
        &self.settings
    }

    pub fn is_closing(&self) -> bool {
        self.is_closing
    }

    /// The boards that would be left in mid-run if the program ended now.
    pub fn under_test(&self) -> Vec<String> {
        self.slots.iter().filter(|slot| slot.is_testing()).map(Slot::title).collect()
    }

    pub fn exit(&self) -> Exit {
        if self.is_winding_down && !self.was_stopped {
            let exit = self.records.exit(false);
            return if matches!(exit, Exit::Failed | Exit::Unrestored) {
                exit
            } else {
                Exit::Setup
            };
        }
        let is_short = self.settings.boards.is_some_and(|most| self.judged().len() < most);
        self.records.exit(self.was_stopped || is_short)
    }
}

/// `None` is the end of that slot's engine.
async fn next_event(slots: &mut [Slot]) -> (usize, Option<Event>) {
    poll_fn(|context| {
        let polled = slots.iter_mut().map(|slot| slot.poll_event(context)).enumerate();
        let mut polled = polled.map(|(index, poll)| poll.map(|event| (index, event)));
        polled.find(Poll::is_ready).unwrap_or(Poll::Pending)
    })
    .await
}

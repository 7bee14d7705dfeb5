//! Gives each key, click and paste to whatever is on top.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect, Size};

use super::bindings::{self, Action};
use super::card::Card;
use super::effect::Effect;
use super::layout::Panes;
use super::panel::{MessagesView, Panel, ParamsView, Pressed, TopicsView, UartView};
use super::profiles::ProfileMenu;
use super::queue::{Finding, Selection};
use super::shell::{self, Request};
use super::{App, Focus, Overlay};
use crate::engine::Command;
use crate::harness::Test;
use crate::model::{Exit, Prompt, PromptKind};
use crate::suite::Calibrate;
use crate::tui::keys::{self, Step};
use crate::tui::theme;
use crate::tui::widgets::{Dialog, Pager, Reply};

const WHEEL_LINES: isize = 3;
const REPLAY: &str = "This is a finished run, and has no board.";

impl App {
    pub(super) fn input(&mut self, input: Event) {
        match input {
            Event::Key(key) if self.is_escape_and_key(key) => {
                self.press(KeyCode::Esc.into());
                self.press(key.code.into());
            }
            Event::Key(key) => self.press(key),
            Event::Mouse(mouse) => self.mouse(mouse),
            Event::Paste(text) => self.paste(&text),
            Event::Resize(width, height) => self.screen = Rect::new(0, 0, width, height),
            Event::FocusGained | Event::FocusLost => {}
        }
    }

    /// A terminal sends Alt and a key just as it sends a quick Esc and that key.
    fn is_escape_and_key(&self, key: KeyEvent) -> bool {
        let is_word_motion =
            self.is_in_shell() && matches!(key.code, KeyCode::Char('b' | 'd' | 'f'));
        key.modifiers.contains(KeyModifiers::ALT)
            && matches!(key.code, KeyCode::Char(_) | KeyCode::Enter)
            && !is_word_motion
    }

    pub(super) fn is_in_shell(&self) -> bool {
        matches!(self.focus, Focus::Shell | Focus::ZoomedShell)
    }

    fn is_covered(&self) -> bool {
        self.question.is_some() || self.overlay.is_some() || self.leaving.is_some()
    }

    fn press(&mut self, key: KeyEvent) {
        self.outbox.notice = None;
        let was_interrupted = std::mem::take(&mut self.was_interrupted);
        if self.is_replay
            && self.is_in_shell()
            && !self.is_covered()
            && keys::name(key) == "Enter"
            && !self.shell.is_finding()
        {
            self.outbox.say(REPLAY);
        } else if self.is_in_shell() && !self.is_covered() {
            let request = self.shell.press(key, self.shell_room(), self.now, &mut self.outbox);
            if let Some(request) = request {
                self.grant(request, was_interrupted);
            }
        } else if keys::name(key) == "Ctrl-C" {
            if self.leaving.is_some() {
                self.outbox.push(Effect::Abort);
            }
            self.leave(Exit::Interrupted);
        } else if let Some((id, dialog)) = &mut self.question {
            if let Some(reply) = dialog.press(key) {
                self.outbox.command(Command::Answer { id: *id, typed: reply.typed() });
                self.question = None;
            }
        } else if let Some(overlay) = self.overlay.take() {
            self.overlay = self.press_in(overlay, key);
        } else if self.panel.is_some() {
            self.press_on_panel(key);
        } else if self.leaving.is_none() {
            if let Some(step) = keys::action(keys::STEPS, key) {
                self.step(self.focus, step);
            } else if let Some(action) = keys::action(bindings::QUEUE, key) {
                self.act(action);
            }
        }
    }

    fn press_on_panel(&mut self, key: KeyEvent) {
        match (self.press_in_panel(key), keys::action(bindings::QUEUE, key)) {
            (Pressed::Close, _) => self.panel = None,
            (Pressed::Read(title, text), _) => self.read(&title, &text),
            (Pressed::Passed, Some(action @ (Action::Help | Action::Quit))) => self.act(action),
            (Pressed::Passed | Pressed::Taken, _) => {}
        }
    }

    fn read(&mut self, title: &str, text: &str) {
        let mut pager = Pager::new(title, theme::ACCENT, Vec::new());
        pager.append(text.trim_end(), theme::PLAIN, self.screen);
        self.overlay = Some(Overlay::Text(pager));
    }

    fn open_panel(&mut self, action: Action) {
        let has_board = self.health.is_live() && self.identity.is_some();
        self.panel = Some(match action {
            Action::Uart => Panel::Uart(UartView::default()),
            Action::Messages => {
                if has_board && !self.runs.is_running() {
                    self.outbox.push(Effect::CheckArming);
                }
                Panel::Messages(MessagesView::default())
            }
            _ if self.runs.is_running() => {
                return self.outbox.say("The run has the board until it ends.");
            }
            _ if !has_board => return self.outbox.say("There is no board yet."),
            Action::Topics => Panel::Topics(Box::new(TopicsView::open(&mut self.outbox))),
            _ => Panel::Params(Box::new(ParamsView::open(&mut self.outbox))),
        });
        self.focus = Focus::Queue;
    }

    /// Gives the overlay back if it stays open.
    fn press_in(&mut self, mut overlay: Overlay, key: KeyEvent) -> Option<Overlay> {
        let stays = match &mut overlay {
            Overlay::Failure(_, command) if keys::name(key) == "n" => {
                self.try_next(Some(command.clone()));
                false
            }
            Overlay::Text(pager) | Overlay::Failure(pager, _) => pager.press(key, self.screen),
            Overlay::Card(card) => card.press(key, &mut self.outbox),
            Overlay::Profiles(menu) => menu.press(key, &mut self.outbox),
            Overlay::Options(form) => {
                let stays = form.press(key);
                self.queue.set_options(form);
                self.requeue();
                if let Some((selection, repeat)) = form.awaited_run() {
                    self.start_run(selection, repeat);
                    return self.overlay.take();
                }
                stays
            }
            Overlay::Quit(dialog) => {
                let reply = dialog.press(key);
                if reply == Some(Reply::Typed("y".to_owned())) {
                    self.leave(Exit::Interrupted);
                }
                reply.is_none()
            }
        };
        stays.then_some(overlay)
    }

    fn grant(&mut self, request: Request, was_interrupted: bool) {
        match request {
            Request::Help => self.act(Action::Help),
            Request::Interrupt if self.runs.is_running() => self.act(Action::Quit),
            Request::Interrupt if was_interrupted => self.leave(Exit::Interrupted),
            // One too many, after stopping a command, must not end the day's work.
            Request::Interrupt => {
                self.was_interrupted = true;
                self.outbox.say("Nothing is running. Ctrl-C again quits.");
            }
            Request::Close if self.is_shell_only => self.leave(Exit::Passed),
            _ if self.is_shell_only => self.outbox.say("Ctrl-D quits."),
            Request::Leave | Request::Close => self.focus = Focus::Queue,
            Request::Zoom if self.focus == Focus::Shell => self.focus = Focus::ZoomedShell,
            Request::Zoom => self.focus = Focus::Shell,
        }
    }

    fn act(&mut self, action: Action) {
        match action {
            _ if self.is_replay && !action.only_looks() => self.outbox.say(REPLAY),
            Action::Topics | Action::Params | Action::Messages | Action::Uart => {
                self.open_panel(action);
            }
            Action::TryNext => self.try_next(self.queue.next_command()),
            Action::Run(selection) => self.start_run(selection, false),
            Action::Repeat => self.start_run(Selection::Selected, true),
            Action::CancelTest | Action::CancelRun if !self.runs.is_running() => {
                self.outbox.say("Nothing is running.");
            }
            Action::CancelTest => self.outbox.command(Command::CancelTest),
            Action::CancelRun => self.outbox.command(Command::CancelRun),
            Action::Shell => self.focus = Focus::Shell,
            Action::ZoomedShell => self.focus = Focus::ZoomedShell,
            Action::Back if self.focus == Focus::Health && self.health.inspector.is_some() => {
                self.health.inspector = None;
                self.outbox.push(Effect::Watch(None));
            }
            Action::Health if self.focus != Focus::Health => self.focus = Focus::Health,
            Action::Health | Action::Back => self.focus = Focus::Queue,
            Action::Card if self.runs.is_running() => {
                self.outbox.say("The run has the card until it ends.");
            }
            Action::Card => self.overlay = Some(Overlay::Card(Card::open(&mut self.outbox))),
            Action::Profile | Action::Calibrate if self.runs.is_running() => {
                self.outbox.say("A run is under way. X cancels it.");
            }
            Action::Profile => self.overlay = Some(Overlay::Profiles(ProfileMenu::new())),
            Action::Calibrate => {
                if self.queue.go_to(Calibrate::NAME) {
                    self.start_run(Selection::AtCursor, false);
                }
            }
            Action::Open => self.open(),
            Action::Help => {
                let help = bindings::help(self.is_shell_only);
                self.overlay = Some(Overlay::Text(Pager::new("Keys", theme::ACCENT, help)));
            }
            Action::Quit if self.runs.is_running() => {
                let body = if self.is_at_gate() {
                    "If a flash has begun, the board is left without firmware until it is flashed again."
                } else {
                    "The running test is cancelled, and the board is put back as it was found."
                };
                let title = "Quit during the run?".to_owned();
                let body = body.to_owned();
                self.overlay = Some(Overlay::Quit(Dialog::new(Prompt {
                    title,
                    body,
                    kind: PromptKind::YesNo,
                })));
            }
            Action::Quit => self.leave(Exit::Passed),
            Action::Select | Action::SelectAll | Action::Move(_) | Action::Options => {
                self.edit_queue(action);
            }
        }
    }

    fn edit_queue(&mut self, action: Action) {
        self.focus = Focus::Queue;
        let edited = match action {
            _ if self.runs.is_repeating() => {
                Err("The queue stays as it is while it repeats. X cancels the run.")
            }
            Action::Select => self.queue.toggle(self.runs.is_running()),
            Action::SelectAll if self.runs.is_running() => {
                Err("During a run, tests are selected one by one.")
            }
            Action::SelectAll => {
                self.queue.toggle_all();
                Ok(())
            }
            Action::Move(by) => self.queue.shift(by),
            _ => self.queue.options().map(|form| self.overlay = Some(Overlay::Options(form))),
        };
        match edited {
            Ok(()) => self.requeue(),
            Err(refusal) => self.outbox.say(refusal),
        }
    }

    fn requeue(&mut self) {
        if self.runs.is_running() && !self.runs.is_repeating() {
            self.outbox.command(Command::Requeue(self.queue.waiting()));
        }
    }

    fn start_run(&mut self, selection: Selection, repeat: bool) {
        if self.runs.is_running() {
            return self.outbox.say("A run is under way. x cancels its test, and X all of it.");
        }
        self.focus = Focus::Queue;
        if let Some(form) = self.queue.incomplete(selection) {
            self.overlay = Some(Overlay::Options(form.before_run(selection, repeat)));
            return;
        }
        let tests = match self.queue.begin(selection) {
            Ok(tests) => tests,
            Err(refusal) => return self.outbox.say(refusal),
        };
        let is_whole = selection == Selection::Selected;
        if let Some(plan) =
            self.runs.begin(tests, is_whole, repeat, self.identity.as_ref(), self.now)
        {
            self.shell.set_held(true);
            self.outbox.command(Command::Run(plan));
        }
    }

    fn open(&mut self) {
        match (self.focus, self.queue.finding().cloned()) {
            (Focus::Health, _) => {
                let watched = self.health.inspect();
                self.outbox.push(Effect::Watch(watched));
            }
            (Focus::Findings, Some(Finding::Check(check))) => match check.evidence.clone() {
                Some(path) => self.outbox.push(Effect::OpenEvidence(check, path)),
                None => self.show_check(&check, None),
            },
            (Focus::Findings, Some(Finding::Line { text, .. })) => self.read("Note", &text),
            (_, Some(_)) => self.focus = Focus::Findings,
            (_, None) => self.outbox.say("This test has no checks yet. t runs it."),
        }
    }

    fn step(&mut self, pane: Focus, step: Step) {
        match pane {
            Focus::Queue => self.queue.step(step),
            Focus::Findings => self.queue.step_findings(step),
            Focus::Health => self.health.step(step),
            Focus::Shell | Focus::ZoomedShell => {
                self.shell.scroll(step.0 * WHEEL_LINES, self.shell_room());
            }
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let under = Panes::of(self).at(Position::new(mouse.column, mouse.row));
        let pane = under.filter(|_| {
            !self.is_covered() && self.panel.is_none() && self.focus != Focus::ZoomedShell
        });
        let step = match mouse.kind {
            MouseEventKind::ScrollUp => Step(-1),
            MouseEventKind::ScrollDown => Step(1),
            MouseEventKind::Down(_) => return self.focus = pane.unwrap_or(self.focus),
            _ => return,
        };
        if let Some(Overlay::Text(pager) | Overlay::Failure(pager, _)) = &mut self.overlay {
            pager.scroll(Step(step.0 * WHEEL_LINES), self.screen);
        } else if self.panel.is_some() && !self.is_covered() {
            self.press(if step.0 < 0 { KeyCode::Up } else { KeyCode::Down }.into());
        } else if !self.is_covered() {
            self.step(pane.unwrap_or(self.focus), step);
        }
    }

    fn paste(&mut self, text: &str) {
        let is_for_shell = self.is_in_shell() && !self.is_covered();
        match (&mut self.question, &mut self.overlay) {
            (Some((_, dialog)), _) => dialog.paste(text),
            (_, Some(Overlay::Options(form))) => form.paste(text),
            (_, Some(Overlay::Profiles(menu))) => menu.dialog().paste(text),
            (_, Some(Overlay::Card(card))) => card.paste(text),
            (_, None) if let Some(panel) = &mut self.panel => panel.paste(text),
            _ if self.is_replay => self.outbox.say(REPLAY),
            _ if is_for_shell => self.shell.paste(text, &mut self.outbox),
            _ => self.outbox.say("To paste commands, enter the shell with s."),
        }
    }

    fn shell_room(&self) -> Size {
        shell::room(Panes::of(self).shell, self.is_in_shell())
    }
}

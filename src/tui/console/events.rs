//! Folds the engine's events into the console's state.

use super::effect::Effect;
use super::fixture::Fixture;
use super::health::Memory;
use super::{App, Focus, Overlay, runs};
use crate::harness::Needs;
use crate::model::{Event, EventKind, Exit, Identity, LinkId, Outcome, PromptKind};
use crate::tui::theme;
use crate::tui::widgets::{Dialog, Pager};

impl App {
    pub(super) fn follow(&mut self, Event { t, kind, .. }: Event) {
        if let Some(Overlay::Card(card)) = &mut self.overlay
            && card.follow(&kind, &mut self.outbox)
        {
            return;
        }
        if self.panel.as_mut().is_some_and(|panel| panel.follow(&kind, &mut self.outbox)) {
            self.panel.take_if(|panel| panel.has_closed());
            return;
        }
        self.messages.follow(t, &kind);
        self.health.follow(t, &kind);
        let is_of_a_test = self.queue.follow(t, &kind);
        match kind {
            EventKind::Shell { text } => self.shell.print(&text),
            EventKind::DebugUart { text } => self.uart.add(text),
            EventKind::Identified(identity) => self.identified(identity),
            EventKind::Disconnected { reason } => {
                let was_reachable = self.trouble.replace(reason).is_none();
                if was_reachable && self.identity.is_some() {
                    self.shell.lose_board("the board does not answer");
                }
            }
            EventKind::Rebooted { link: LinkId::Link1 } => {
                self.shell.lose_board("the board has restarted");
            }
            EventKind::LinkDown { link: LinkId::Link1, .. } => {
                self.shell.lose_board("the port has gone");
            }
            EventKind::RunStarted(run) => self.runs.folder = Some(run.folder),
            EventKind::FirmwareSettled(_) => self.runs.pass_gate(self.identity.as_ref()),
            EventKind::Error { text } => self.error(&text),
            EventKind::RunFinished { exit } | EventKind::JobFinished { exit }
                if self.runs.is_running() =>
            {
                self.finished(t, exit);
            }
            EventKind::Asked { id, prompt } if self.leaving.is_none() => {
                let is_jumper = prompt.kind == PromptKind::Continue
                    && self
                        .queue
                        .running()
                        .and_then(|row| row.test.as_ref())
                        .is_some_and(|test| test.kind.needs.contains(Needs::JUMPER));
                // The last instruction has been followed, or has made way for this.
                self.fixture = None;
                self.question =
                    Some((id, Dialog::new(prompt).under(is_jumper.then_some("JUMPER"))));
                self.outbox.push(Effect::Bell);
            }
            EventKind::PromptClosed { id } => drop(self.question.take_if(|(open, _)| *open == id)),
            EventKind::Instructed(instruction) => {
                // Its key for cancelling is the queue's.
                self.focus = Focus::Queue;
                let detected = self.fixture.take().and_then(|fixture| fixture.detected);
                self.fixture = Some(Fixture { instruction, since: t, is_done: false, detected });
                self.outbox.push(Effect::Bell);
            }
            // The gate's one instruction is done with as soon as the board is found.
            EventKind::Detected { .. } if self.is_at_gate() => self.fixture = None,
            EventKind::Detected { text } => {
                if let Some(fixture) = &mut self.fixture {
                    (fixture.is_done, fixture.detected) = (true, Some(text));
                }
            }
            EventKind::Check(check) if !check.passed && is_of_a_test => {
                if let Some(fixture) = &mut self.fixture {
                    fixture.detected = Some(format!("FAIL {}: {}", check.name, check.detail));
                }
            }
            EventKind::TestFinished(_) => self.fixture = None,
            EventKind::Unrestored { remaining } => self.unrestored(&remaining),
            EventKind::Note { text } if !is_of_a_test => self.outbox.say(text),
            EventKind::Warning { text } if !is_of_a_test => self.outbox.warn(text),
            EventKind::Check(check) if !is_of_a_test && !check.passed => {
                self.outbox.warn(check.detail);
            }
            _ => {}
        }
    }

    /// Results on the screen are always those of the board and the firmware in its header.
    fn identified(&mut self, identity: Identity) {
        self.trouble = None;
        if self.is_at_gate() {
            self.fixture = None;
        }
        let is_another =
            self.identity.as_ref().is_some_and(|before| !runs::is_same(before, &identity));
        self.identity = Some(identity);
        if is_another {
            self.shell.forget_board();
            self.health.memory = Memory::default();
            self.queue.forget_results();
            self.runs.forget_results();
            if !self.runs.is_running() {
                self.outbox
                    .warn("This is another board, or other firmware. The results are cleared.");
            }
        }
        self.shell.find_board(&mut self.outbox);
    }

    fn finished(&mut self, t: f64, exit: Exit) {
        // A test that passes when it is run again does not speak for the others.
        let exit = if self.queue.count(Outcome::Fail) > 0 { exit.or(Exit::Failed) } else { exit };
        self.runs.finish(exit, t);
        self.shell.set_held(false);
        self.overlay.take_if(|overlay| matches!(overlay, Overlay::Quit(_)));
        self.outbox.push(Effect::Bell);
        if self.focus == Focus::Queue {
            self.queue.go_to_failure();
        }
        if let Some(folder) = &self.runs.folder {
            let (verdict, style) = runs::verdict(exit);
            self.outbox.notice = Some((format!("{verdict}. Reports: {}", folder.display()), style));
        }
    }

    pub(super) fn error(&mut self, text: &str) {
        let mut pager = Pager::new("Error", theme::BAD, Vec::new());
        pager.append(text, theme::STRONG, self.screen);
        self.overlay = Some(Overlay::Text(pager));
    }

    fn unrestored(&mut self, remaining: &[String]) {
        let mut pager = Pager::new("The board is not as it was found", theme::BAD, Vec::new());
        let advice = "Run `fmubench restore CONNECTION` before it flies. Still to put back:";
        pager.append(advice, theme::STRONG, self.screen);
        pager.append(&remaining.join("\n"), theme::PLAIN, self.screen);
        self.overlay = Some(Overlay::Text(pager));
    }
}

//! The line's screen: a tile for each slot, and below them the question of the moment.
//!
//! A scanner is a keyboard that types whatever is on a label, so no letter is a command here.

mod panel;
#[cfg(test)]
mod tests;
mod tile;
mod view;

use std::pin::pin;
use std::time::Duration;

use crossterm::event::Event;
use futures_util::FutureExt;
use tokio::time::{MissedTickBehavior, interval};

use self::panel::Panel;
use self::view::Scene;
use super::Screen;
use super::keys::{self, Binding};
use crate::station::Line;

const FRAME_PERIOD: Duration = Duration::from_millis(125);

#[derive(Clone, Copy, Debug)]
enum Action {
    Answer,
    Dismiss,
    PutOff,
    Stop,
}

const KEYS: &[Binding<Action>] = &[
    ("Enter", Action::Answer, "answer", ""),
    ("Esc", Action::Dismiss, "go on without", ""),
    ("↓ ↑", Action::PutOff, "next question", ""),
    ("Ctrl-C", Action::Stop, "", ""),
];

/// Shows the line until it has let go of every board, or the operator insists on leaving.
pub async fn run(screen: &mut Screen, line: &mut Line, interrupted: impl Future) {
    let (mut interrupted, mut frames) = (pin!(interrupted.fuse()), interval(FRAME_PERIOD));
    frames.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut panel, mut rung) = (Panel::default(), 0);
    // A line of virtual boards ends by itself, and its verdicts are still there to be read.
    let (mut is_open, mut lingers) = (true, line.order().boards.is_none());
    while is_open || lingers {
        let mut stops = false;
        tokio::select! {
            biased;
            _ = &mut interrupted => stops = true,
            input = screen.input() => match input {
                Some(Event::Key(key)) => match keys::action(KEYS, key) {
                    Some(Action::Stop) if line.is_closing() => return,
                    Some(Action::Stop) => stops = true,
                    Some(Action::Answer) => panel.answer(line),
                    Some(Action::Dismiss) => drop(line.answer(None)),
                    Some(Action::PutOff) => line.put_question_off(),
                    None => panel.press(key),
                },
                Some(Event::Paste(text)) => panel.paste(&text, line),
                Some(_) => {}
                None => stops = true,
            },
            _ = frames.tick() => {
                line.news();
                if std::mem::replace(&mut rung, line.judged().len()) < rung {
                    screen.ring_bell();
                }
                screen.draw(|frame| Scene::of(line, &panel).render(frame));
            }
            advanced = line.advance(), if is_open => is_open = advanced,
        }
        if stops {
            lingers = false;
            line.stop();
        }
        panel.follow(line.question());
    }
}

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
use crate::station::Station;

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
pub async fn run(screen: &mut Screen, station: &mut Station, interrupted: impl Future) {
    let mut interrupted = pin!(interrupted.fuse());
    let mut frames = interval(FRAME_PERIOD);
    frames.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut panel = Panel::default();
    let mut rung = 0;
    // A line of virtual boards ends by itself, and its verdicts are still there to be read.
    let mut is_open = true;
    let mut lingers = station.settings().boards.is_none();
    while is_open || lingers {
        let mut stops = false;
        tokio::select! {
            biased;
            _ = &mut interrupted => stops = true,
            input = screen.input() => match input {
                Some(Event::Key(key)) => match keys::action(KEYS, key) {
                    Some(Action::Stop) if station.is_closing() => return,
                    Some(Action::Stop) => stops = true,
                    Some(Action::Answer) => panel.answer(station),
                    Some(Action::Dismiss) => drop(station.answer(None)),
                    Some(Action::PutOff) => station.put_question_off(),
                    None => panel.press(key),
                },
                Some(Event::Paste(text)) => panel.paste(&text, station),
                Some(_) => {}
                None => stops = true,
            },
            _ = frames.tick() => {
                station.messages();
                if std::mem::replace(&mut rung, station.judged().len()) < rung {
                    screen.ring_bell();
                }
                screen.draw(|frame| Scene::of(station, &panel).render(frame));
            }
            advanced = station.advance(), if is_open => is_open = advanced,
        }
        if stops {
            lingers = false;
            station.stop();
        }
        panel.follow(station.question());
    }
}

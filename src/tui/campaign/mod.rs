//! The campaign's console: cases, steps, and the flight as it happens.

mod state;
#[cfg(test)]
mod tests;
mod view;

use std::time::Duration;

use crossterm::event::Event;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{MissedTickBehavior, interval};

pub use self::state::Console;
use self::state::Request;
use super::Screen;
use crate::campaign::runner::{CampaignResults, Flying};
use crate::terminal::Interruption;

const FRAME_PERIOD: Duration = Duration::from_millis(100);

/// Shows a campaign until it has ended and the operator has seen enough. `None` if they left
/// without waiting for it.
pub async fn show(
    screen: &mut Screen,
    mut console: Console,
    Flying { mut events, stop, mut results }: Flying,
    mut interruptions: UnboundedReceiver<Interruption>,
) -> Option<CampaignResults> {
    let mut run = None;
    let mut frames = interval(FRAME_PERIOD);
    frames.set_missed_tick_behavior(MissedTickBehavior::Delay);
    while run.is_none() || !stop.is_cancelled() {
        tokio::select! {
            ended = &mut results, if run.is_none() => console.finish(run.insert(ended)),
            Some(event) = events.recv() => console.receive(event),
            Some(interruption) = interruptions.recv() => {
                if stop.is_cancelled() && interruption == Interruption::Key {
                    break;
                }
                stop.cancel();
            }
            _ = frames.tick() => {
                console.is_stopping = stop.is_cancelled();
                screen.draw(|frame| view::render(&console, frame));
            }
            input = screen.input() => match input {
                Some(Event::Key(key)) => match console.press(key) {
                    Some(Request::Leave) if stop.is_cancelled() => break,
                    Some(Request::Stop | Request::Leave) => stop.cancel(),
                    None => {}
                },
                Some(_) => {}
                None => stop.cancel(),
            },
        }
    }
    run
}

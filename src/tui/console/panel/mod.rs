//! The views for debugging. Each takes the place of the panes while it is open.

mod messages;
mod params;
mod plot;
mod topics;
mod uart;

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

pub use self::messages::{Messages, MessagesView};
pub use self::params::ParamsView;
pub use self::topics::TopicsView;
pub use self::uart::{UartLines, UartView};
use super::App;
use super::effect::Outbox;
use crate::model::EventKind;
use crate::tui::keys::{self, Hint};

pub enum Panel {
    Topics(Box<TopicsView>),
    Params(Box<ParamsView>),
    Messages(MessagesView),
    Uart(UartView),
}

/// What has become of a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pressed {
    Taken,
    /// It is for the console, as `?` and `q` are.
    Passed,
    Close,
    /// A title and a text, to be shown whole.
    Read(String, String),
}

impl Panel {
    pub fn help() -> Vec<Line<'static>> {
        [keys::help("In the topics", topics::KEYS), keys::help("In the parameters", params::KEYS)]
            .concat()
    }

    pub fn hints(&self) -> Vec<Hint> {
        match self {
            Self::Topics(view) => view.hints(),
            Self::Params(view) => view.hints(),
            Self::Messages(_) => vec![("Esc", "back"), ("↑↓", "choose"), ("Enter", "read")],
            Self::Uart(_) => vec![("Esc", "back"), ("↑↓", "scroll"), ("End", "follow")],
        }
    }

    /// Whether the event was about a job of this view's.
    pub fn follow(&mut self, event: &EventKind, outbox: &mut Outbox) -> bool {
        match self {
            Self::Topics(view) => view.follow(event, outbox),
            Self::Params(view) => view.follow(event, outbox),
            Self::Messages(_) | Self::Uart(_) => false,
        }
    }

    pub fn has_closed(&self) -> bool {
        matches!(self, Self::Topics(view) if view.has_closed())
    }

    pub fn paste(&mut self, text: &str) {
        match self {
            Self::Topics(view) => view.paste(text),
            Self::Params(view) => view.paste(text),
            Self::Messages(_) | Self::Uart(_) => {}
        }
    }

    pub fn render(&self, frame: &mut Frame, area: Rect, app: &App) {
        match self {
            Self::Topics(view) => view.render(frame, area),
            Self::Params(view) => view.render(frame, area),
            Self::Messages(view) => view.render(frame, area, &app.messages),
            Self::Uart(view) => view.render(frame, area, &app.uart),
        }
    }
}

impl App {
    pub(super) fn press_in_panel(&mut self, key: KeyEvent) -> Pressed {
        match &mut self.panel {
            Some(Panel::Topics(view)) => view.press(key, &mut self.outbox),
            Some(Panel::Params(view)) => view.press(key, &mut self.outbox),
            Some(Panel::Messages(view)) => view.press(key, &self.messages),
            Some(Panel::Uart(view)) => view.press(key, &self.uart),
            None => Pressed::Passed,
        }
    }
}

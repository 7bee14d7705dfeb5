//! The start screen: lists the boards on USB, waits for one, and offers the demo.

use std::pin::pin;
use std::time::Duration;

use crossterm::event::{Event, KeyEvent};
use futures_util::{StreamExt, stream};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::keys::{self, Binding};
use super::widgets::{self, Dialog, Reply};
use super::{Screen, theme};
use crate::firmware::boards;
use crate::link::{self, Endpoint, UsbPort};
use crate::model::{Prompt, PromptKind};
use crate::text;

const SCAN_PERIOD: Duration = Duration::from_millis(500);
const WIDTH: u16 = 76;
const MAX_LISTED: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    Board(Endpoint, Option<Endpoint>),
    Demo,
    BrokenDemo,
    Quit,
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Connect,
    MarkSecond,
    Type,
    Demo,
    BrokenDemo,
    Quit,
}

const KEYS: &[Binding<Action>] = &[
    ("Enter", Action::Connect, "connect", ""),
    ("2", Action::MarkSecond, "second link", ""),
    ("c", Action::Type, "other port", ""),
    ("d", Action::Demo, "demo", ""),
    ("b", Action::BrokenDemo, "broken demo", ""),
    ("q Ctrl-C", Action::Quit, "quit", ""),
];

#[derive(Debug, Default)]
struct Start {
    /// Flight controllers first.
    ports: Vec<UsbPort>,
    /// Past the ports is the demo.
    cursor: usize,
    second: Option<String>,
    typing: Option<Dialog>,
}

pub async fn choose(screen: &mut Screen) -> Choice {
    let scans = stream::unfold(Duration::ZERO, |pause| async move {
        tokio::time::sleep(pause).await;
        let ports = tokio::task::spawn_blocking(link::usb_ports).await;
        Some((ports.unwrap_or_default(), SCAN_PERIOD))
    });
    let mut scans = pin!(scans);
    let mut start = Start::default();
    loop {
        let choice = tokio::select! {
            Some(ports) = scans.next() => { start.list(ports); None }
            input = screen.input() => match input {
                Some(Event::Key(key)) => start.press(key),
                Some(Event::Paste(text)) => { start.typing.iter_mut().for_each(|dialog| dialog.paste(&text)); None }
                Some(_) => None,
                None => Some(Choice::Quit),
            },
        };
        match choice {
            Some(choice) => return choice,
            None => screen.draw(|frame| start.render(frame)),
        }
    }
}

fn is_board(port: &UsbPort) -> bool {
    boards::has_usb_ids(port.vendor_id, port.product_id)
}

impl Start {
    /// A board that has just been plugged in takes the cursor.
    fn list(&mut self, mut ports: Vec<UsbPort>) {
        ports.sort_by_key(|port| (!is_board(port), port.path.clone()));
        let new_board = ports.iter().position(|port| is_board(port) && !self.ports.contains(port));
        let same = ports.iter().position(|port| Some(port) == self.ports.get(self.cursor));
        self.cursor = new_board.or(same).unwrap_or(ports.len());
        self.second.take_if(|second| !ports.iter().any(|port| port.path == *second));
        self.ports = ports;
    }

    fn press(&mut self, key: KeyEvent) -> Option<Choice> {
        if let Some(dialog) = self.typing.as_mut().filter(|_| keys::name(key) != "Ctrl-C") {
            let reply = dialog.press(key)?;
            self.typing = None;
            let Reply::Typed(typed) = reply else { return None };
            return self.connect(&typed);
        }
        if let Some(step) = keys::action(keys::STEPS, key) {
            self.cursor = step.from(self.cursor, self.ports.len() + 1);
        }
        let path = self.ports.get(self.cursor).map(|port| port.path.clone());
        match (keys::action(KEYS, key)?, path) {
            (Action::Connect, Some(path)) => return self.connect(&path),
            (Action::Connect | Action::Demo, _) => return Some(Choice::Demo),
            (Action::BrokenDemo, _) => return Some(Choice::BrokenDemo),
            (Action::Quit, _) => return Some(Choice::Quit),
            (Action::MarkSecond, path) => {
                self.second = path.filter(|path| self.second.as_ref() != Some(path));
            }
            (Action::Type, _) => self.ask(
                "A serial port, udp:IP:PORT, tcp:HOST:PORT, or sim: for the virtual board.",
                "",
            ),
        }
        None
    }

    fn connect(&mut self, typed: &str) -> Option<Choice> {
        let second = self.second.as_ref().filter(|second| *second != typed);
        let second = second.and_then(|second| second.parse().ok());
        let first = typed.parse::<Endpoint>();
        let first = first.inspect_err(|malformed| self.ask(&malformed.to_string(), typed)).ok()?;
        Some(Choice::Board(first, second))
    }

    fn ask(&mut self, body: &str, typed: &str) {
        let kind = PromptKind::Text { default: String::new() };
        let prompt = Prompt { title: "Connect to".to_owned(), body: body.to_owned(), kind };
        self.typing.insert(Dialog::new(prompt)).paste(typed);
    }

    fn row(&self, port: &UsbPort) -> Line<'static> {
        let (kind, style) = match port {
            _ if self.second.as_ref() == Some(&port.path) => ("second link", theme::ACCENT),
            _ if link::names_bootloader(&port.product) => ("in its bootloader", theme::CAUTION),
            _ if is_board(port) => ("flight controller", theme::GOOD),
            _ => ("other serial port", theme::FAINT),
        };
        let name = format!(" {:<22} {:<29.29} ", port.path, text::one_line(&port.product));
        Line::from(vec![Span::raw(name), Span::styled(kind, style)])
    }

    fn render(&self, frame: &mut Frame) {
        let [body, footer] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(frame.area());
        let listed = (self.ports.len() + 1).min(MAX_LISTED) as u16;
        let heights = [4, 1, listed + 2, 4].map(Constraint::Length);
        let column = body.centered(Constraint::Length(WIDTH), Constraint::Length(listed + 14));
        let [name, purpose, boards, advice] = Layout::vertical(heights).spacing(1).areas(column);
        let logo = Paragraph::new(widgets::big_text("fmubench", name.as_size()));
        frame.render_widget(logo.style(theme::ACCENT).centered(), name);
        frame.render_widget(
            Line::raw("fmubench qualifies PX4 flight controllers on a desk").centered(),
            purpose,
        );

        let demo = Line::raw(format!(" {:<22} a virtual board, with nothing plugged in", "demo"));
        let rows = self.ports.iter().map(|port| self.row(port)).chain([demo]).collect();
        let inside = widgets::framed(frame, boards, widgets::pane("Boards", true));
        widgets::list(frame, inside, rows, self.cursor, true);

        let words = if self.ports.iter().any(is_board) {
            "Take the propellers off before you test a board."
        } else {
            "Waiting for a board: plug one in by USB, and it will be listed here.\n\
             If it is plugged in already, `fmubench doctor` says what is in the way."
        };
        frame.render_widget(
            Paragraph::new(widgets::wrapped(words, advice.width, theme::PLAIN)).centered(),
            advice,
        );
        frame.render_widget(keys::hint_line(&keys::hints(KEYS), &[], footer.width), footer);
        if let Some(dialog) = &self.typing {
            dialog.render(frame);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::testing::{drawn, keys};

    fn port(path: &str, vendor_id: u16, product: &str) -> UsbPort {
        let path = path.to_owned();
        let product = product.to_owned();
        UsbPort { path, vendor_id, product_id: 0x0035, product, location: None }
    }

    fn press(start: &mut Start, typed: &str) -> Option<Choice> {
        keys(typed).into_iter().find_map(|key| start.press(key))
    }

    #[test]
    fn with_no_board_it_waits_and_offers_the_demo() {
        let mut start = Start::default();
        insta::assert_snapshot!(drawn(80, 24, |frame| start.render(frame)));
        assert_eq!(press(&mut start, "<Enter>"), Some(Choice::Demo));
    }

    #[test]
    fn a_board_that_is_plugged_in_takes_the_cursor_and_a_radio_can_join_it() {
        let mut start = Start::default();
        let radio = port("/dev/ttyUSB0", 0x0403, "FT231X\x1b[2J");
        start.list(vec![radio.clone()]);
        press(&mut start, "<Up>2");
        let board = port("/dev/ttyACM0", 0x3185, "PX4 FMU v6X.x");
        start.list(vec![radio, board, port("/dev/ttyACM1", 0x3185, "PX4 BL FMU v6X.x")]);
        insta::assert_snapshot!(drawn(80, 24, |frame| start.render(frame)));
        let both = Choice::Board("/dev/ttyACM0".parse().unwrap(), "/dev/ttyUSB0".parse().ok());
        assert_eq!(press(&mut start, "<Enter>"), Some(both));
    }

    #[test]
    fn a_malformed_connection_is_explained_and_can_be_mended() {
        let mut start = Start::default();
        assert_eq!(press(&mut start, "cudp:fmu<Enter>"), None);
        insta::assert_snapshot!(drawn(80, 24, |frame| start.render(frame)));
        let mended = Choice::Board("udp:fmu:1".parse().unwrap(), None);
        assert_eq!(press(&mut start, ":1<Enter>"), Some(mended));
    }
}

//! The terminal, taken over and given back.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::mem::ManuallyDrop;
use std::{panic, thread};

use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture, Event,
    EventStream, KeyEventKind, MouseEventKind,
};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use futures_util::StreamExt;
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};

use super::{keys, theme};

/// A whole frame goes out in one write, so that it never shows half drawn.
const FRAME_BYTES: usize = 1 << 16;

/// The whole terminal, until this is dropped.
pub struct Screen {
    /// Dropping it shows the cursor, and panics in saying so if the terminal has gone.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    /// `None` once the terminal has gone.
    input: Option<EventStream>,
    has_colour: bool,
}

impl Screen {
    pub fn is_available() -> bool {
        io::stdin().is_terminal() && io::stdout().is_terminal()
    }

    pub fn open() -> io::Result<Self> {
        let output = BufWriter::with_capacity(FRAME_BYTES, io::stdout());
        let terminal = ManuallyDrop::new(Terminal::new(CrosstermBackend::new(output))?);
        let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        terminal::enable_raw_mode()?;
        let screen = Self { terminal, input: Some(EventStream::new()), has_colour };
        restore_on_panic();
        execute!(io::stdout(), EnterAlternateScreen, terminal::Clear(terminal::ClearType::All))?;
        // A terminal that has neither is still usable.
        execute!(io::stdout(), EnableMouseCapture, EnableBracketedPaste).ok();
        Ok(screen)
    }

    /// A terminal that has gone is no error: it must not stop a restore.
    pub fn draw(&mut self, render: impl FnOnce(&mut Frame)) {
        let drawn = self.terminal.draw(|frame| {
            render(frame);
            if !self.has_colour {
                theme::remove_colour(frame.buffer_mut());
            }
        });
        drawn.ok();
    }

    pub fn ring_bell(&mut self) {
        let output = self.terminal.backend_mut();
        output.write_all(b"\x07").and_then(|()| output.flush()).ok();
    }

    /// The next key, click, turn of the wheel, paste or resize. `None`, once, when the terminal
    /// has gone. No input is lost if this is cancelled.
    pub async fn input(&mut self) -> Option<Event> {
        let Some(input) = &mut self.input else { return std::future::pending().await };
        while let Some(Ok(event)) = input.next().await {
            match event {
                Event::Key(key) if key.kind == KeyEventKind::Release => {}
                Event::Key(key) => return Some(Event::Key(keys::without_alt_gr(key))),
                Event::Mouse(mouse) if mouse.kind == MouseEventKind::Moved => {}
                event => return Some(event),
            }
        }
        self.input = None;
        None
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    execute!(io::stdout(), DisableBracketedPaste, DisableMouseCapture).ok();
    if terminal::is_raw_mode_enabled().unwrap_or(true) {
        execute!(io::stdout(), LeaveAlternateScreen, cursor::Show).ok();
        terminal::disable_raw_mode().ok();
    }
}

/// A panic on another thread is a test's. The engine reports it as an error, and the screen stays.
fn restore_on_panic() {
    let report = panic::take_hook();
    let drawing = thread::current().id();
    panic::set_hook(Box::new(move |panic| {
        if thread::current().id() == drawing {
            restore();
        }
        if !terminal::is_raw_mode_enabled().unwrap_or(false) {
            report(panic);
        }
    }));
}

//! The terminal, taken over and given back.

use std::io::{self, IsTerminal, Write};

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
use crate::terminal::output::{self, Stream};

/// A whole frame goes out in one write, so that it never shows half drawn.
#[derive(Default)]
struct FrameBuffer(Vec<u8>);

impl Write for FrameBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        output::write(Stream::Screen, std::mem::take(&mut self.0));
        Ok(())
    }
}

/// The whole terminal, until this is dropped.
pub struct Screen {
    terminal: Terminal<CrosstermBackend<FrameBuffer>>,
    /// `None` once the terminal has gone.
    input: Option<EventStream>,
    has_colour: bool,
}

impl Screen {
    pub fn is_available() -> bool {
        io::stdin().is_terminal() && io::stdout().is_terminal()
    }

    pub fn open() -> io::Result<Self> {
        let terminal = Terminal::new(CrosstermBackend::new(FrameBuffer::default()))?;
        let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        terminal::enable_raw_mode()?;
        // `execute!` names its writer twice, so it must be a variable.
        let mut codes = FrameBuffer::default();
        let screen = Self { terminal, input: Some(EventStream::new()), has_colour };
        execute!(codes, EnterAlternateScreen, terminal::Clear(terminal::ClearType::All))?;
        // A terminal that has neither is still usable.
        execute!(codes, EnableMouseCapture, EnableBracketedPaste).ok();
        Ok(screen)
    }

    /// Whether what is written to standard error now would spoil the screen.
    pub fn shows_stderr() -> bool {
        io::stderr().is_terminal() && terminal::is_raw_mode_enabled().unwrap_or(false)
    }

    /// Gives the terminal back, if a screen has it.
    pub fn close() {
        if terminal::is_raw_mode_enabled().unwrap_or(true) {
            let mut codes = FrameBuffer::default();
            execute!(codes, DisableBracketedPaste, DisableMouseCapture).ok();
            execute!(codes, LeaveAlternateScreen, cursor::Show).ok();
            terminal::disable_raw_mode().ok();
        }
    }

    /// A terminal that has stalled gets no frames until it catches up. One that has gone is no
    /// error: it must not stop a restore.
    pub fn draw(&mut self, render: impl FnOnce(&mut Frame)) {
        if output::is_behind() {
            return;
        }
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
        Self::close();
    }
}

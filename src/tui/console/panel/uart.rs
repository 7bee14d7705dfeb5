//! What the debug UART has printed.

use std::collections::VecDeque;

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::widgets::Paragraph;

use super::Pressed;
use crate::tui::{keys, theme, widgets};

const MAX_LINES: usize = 5000;
const NOTHING: &str = "Nothing has been heard. Start fmubench with `--console PORT`, where PORT is an \
    adapter on the board's debug UART, and then restart the board.";

#[derive(Debug, Default)]
pub struct UartLines {
    lines: VecDeque<String>,
    /// Lines keep their numbers when older ones are dropped.
    dropped: usize,
}

#[derive(Debug, Default)]
pub struct UartView {
    /// The number of the lowest line in sight, while the view is not following the end.
    last: Option<usize>,
}

impl UartLines {
    pub fn add(&mut self, line: String) {
        self.lines.push_back(line);
        self.dropped += self.lines.drain(..self.lines.len().saturating_sub(MAX_LINES)).count();
    }
}

impl UartView {
    fn index(&self, uart: &UartLines) -> usize {
        self.last
            .unwrap_or(usize::MAX)
            .saturating_sub(uart.dropped)
            .min(uart.lines.len().saturating_sub(1))
    }

    pub fn press(&mut self, key: KeyEvent, uart: &UartLines) -> Pressed {
        if let Some(step) = keys::action(keys::STEPS, key) {
            let index = step.from(self.index(uart), uart.lines.len());
            self.last = (index + 1 < uart.lines.len()).then_some(index + uart.dropped);
            return Pressed::Taken;
        }
        if matches!(keys::name(key).as_str(), "Esc" | "d") {
            Pressed::Close
        } else {
            Pressed::Passed
        }
    }

    pub fn render(&self, frame: &mut Frame, area: Rect, uart: &UartLines) {
        let mut block = widgets::pane("Debug UART", true);
        if self.last.is_some() {
            block = block.title_bottom(widgets::aside("more below: End", theme::CAUTION));
        }
        let inner = widgets::framed(frame, area, block);
        let wrapped = |line: &String| {
            let style = match line.split(' ').next() {
                Some("ERROR" | "PANIC") => theme::BAD,
                Some("WARN") => theme::CAUTION,
                _ => theme::PLAIN,
            };
            widgets::wrapped(line, inner.width, style).into_iter().rev()
        };
        let upwards = uart.lines.iter().take(self.index(uart) + 1).rev().flat_map(wrapped);
        let mut shown: Vec<_> = upwards.take(inner.height.into()).collect();
        shown.reverse();
        if shown.is_empty() {
            shown = widgets::wrapped(NOTHING, inner.width, theme::FAINT);
        }
        frame.render_widget(Paragraph::new(shown), inner);
    }
}

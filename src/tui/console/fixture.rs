//! A fixture's instruction, large enough to follow with both hands on the board.

use ratatui::Frame;
use ratatui::layout::Size;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use crate::model::{Instruction, Progress};
use crate::text;
use crate::tui::theme;
use crate::tui::widgets::{self, Popup};

/// The lines under the large word.
const SMALL_PRINT: u16 = 7;
/// And for a pose, its drawing and what the board says.
const POSE_PRINT: u16 = 6;

#[derive(Clone, Debug)]
pub struct Fixture {
    pub instruction: Instruction,
    pub since: f64,
    pub is_done: bool,
    /// What the test saw last. It stays up through the next instruction.
    pub detected: Option<String>,
}

pub fn render(frame: &mut Frame, fixture: &Fixture, progress: &Progress, now: f64) {
    let Instruction { text, action, cycle: (cycle, cycles), seconds_allowed, pose } =
        &fixture.instruction;
    let (word, style) =
        if fixture.is_done { ("WAIT", theme::ACCENT) } else { (action.word(), theme::CAUTION) };
    let title = match pose {
        _ if *cycles == 1 => "At the board".to_owned(),
        Some(_) => format!("Pose {cycle} of {cycles}"),
        None => format!("Cycle {cycle} of {cycles}"),
    };
    let screen = frame.area();
    let popup = Popup {
        title: &title,
        style,
        hints: &[("x", "cancel")],
        width: (screen.width / 2).max(64),
    };
    let width = popup.room(screen);
    let word_height = if width >= 96 && screen.height >= 30 { 8 } else { 4 };

    let mut lines = widgets::big_text(word, Size::new(width, word_height));
    lines = lines.into_iter().map(|line| line.style(style)).chain([Line::default()]).collect();
    if fixture.is_done {
        lines.push(Line::styled("The board is being checked.", theme::STRONG));
    } else {
        lines.extend(widgets::wrapped(text, width, theme::STRONG));
        lines.extend(
            pose.iter().flat_map(|pose| pose.drawing()).map(|it| Line::styled(it, theme::ACCENT)),
        );
        let left = (seconds_allowed - (now - fixture.since)).clamp(0.0, seconds_allowed.max(0.0));
        let bar = widgets::bar(left / seconds_allowed, usize::from(width / 2), style);
        lines.extend([
            Line::default(),
            Line::from_iter(bar) + Span::raw(format!(" {:>3.0}s left", left.ceil())),
        ]);
    }
    if pose.is_some() {
        let percent = progress.fraction.map(|done| format!("{:.0}%  ", done * 100.0));
        lines.push(Line::raw(percent.unwrap_or_default() + &text::one_line(&progress.label)));
    }
    if let Some(detected) = &fixture.detected {
        lines.extend([
            Line::default(),
            Line::raw(format!("Detected: {}", text::one_line(detected))),
        ]);
    }
    let area =
        popup.open(frame, usize::from(word_height + SMALL_PRINT + pose.map_or(0, |_| POSE_PRINT)));
    frame.render_widget(Paragraph::new(lines).centered(), area);
}

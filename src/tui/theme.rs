//! How things look. Only the terminal's own palette is used, on its own background, so light and
//! dark themes both work. Whatever has a colour also has a sign or a word.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;

use crate::model::{Outcome, Severity};

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().add_modifier(Modifier::BOLD);
pub const FAINT: Style = Style::new().add_modifier(Modifier::DIM);
pub const CHOSEN: Style = Style::new().add_modifier(Modifier::REVERSED);
pub const ACCENT: Style = Style::new().fg(Color::Cyan);
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const CAUTION: Style = Style::new().fg(Color::Yellow);
pub const BAD: Style = Style::new().fg(Color::Red).add_modifier(Modifier::BOLD);

/// For the lines of a chart, in turn.
pub const TRACES: [Style; 6] = [
    ACCENT,
    CAUTION,
    GOOD,
    Style::new().fg(Color::Magenta),
    Style::new().fg(Color::Blue),
    Style::new().fg(Color::Red),
];

pub fn of_severity(severity: Severity) -> Style {
    match severity {
        Severity::WARNING => CAUTION,
        _ if severity.is_warning_or_worse() => BAD,
        _ => PLAIN,
    }
}

pub fn of_outcome(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Pass => GOOD,
        Outcome::Fail | Outcome::Error => BAD,
        Outcome::Skip | Outcome::Cancelled => CAUTION,
    }
}

pub fn sign(outcome: Outcome) -> Span<'static> {
    let sign = match outcome {
        Outcome::Pass => "✓",
        Outcome::Fail => "✗",
        Outcome::Skip => "○",
        Outcome::Cancelled => "■",
        Outcome::Error => "!",
    };
    Span::styled(sign, of_outcome(outcome))
}

/// A word that must not be missed.
pub fn badge(word: &str, style: Style) -> Span<'static> {
    Span::styled(format!(" {word} "), style.patch(CHOSEN).patch(STRONG))
}

/// For `NO_COLOR`. Bold, dim and reverse stay.
pub fn remove_colour(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        cell.set_fg(Color::Reset).set_bg(Color::Reset);
    }
}

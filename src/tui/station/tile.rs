//! One slot. Only a verdict fills its tile with colour, so that it shows from across a room.

use ratatui::Frame;
use ratatui::layout::{Constraint, Margin, Rect, Size};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use crate::model::Progress;
use crate::station::ledger::{Attempt, Verdict};
use crate::station::{Testing, Tile, View};
use crate::tui::{theme, widgets};

/// The rows that a large word leaves for what is said below it, if there are that many.
const CAPTION_ROWS: u16 = 3;
const SMALLEST_LARGE_WORD: u16 = 4;

pub(super) fn render(frame: &mut Frame, area: Rect, tile: &Tile, is_asked: bool) {
    let inside = widgets::framed(frame, area, widgets::pane(tile.name, is_asked));
    let say = |text: &str, style| widgets::wrapped(text, inside.width, style);
    let large = |word: &str, style: Style| {
        let height = inside.height.saturating_sub(CAPTION_ROWS).max(SMALLEST_LARGE_WORD);
        let room = Size::new(inside.width, height.min(inside.height.saturating_sub(1)));
        widgets::big_text(word, room).into_iter().map(|row| row.style(style)).collect::<Vec<_>>()
    };
    let mut rows = match &tile.view {
        View::Empty { last } => {
            let last = last.map(|it| format!("last: {} {}", it.board(), it.verdict));
            [say("plug in a board", theme::STRONG), say(&last.unwrap_or_default(), theme::FAINT)]
                .concat()
        }
        View::Naming if is_asked => large("SCAN", theme::ACCENT),
        View::Naming => say("its serial number comes next", theme::PLAIN),
        View::Testing(attempt, Testing { instruction: Some(instruction), .. }, _) => {
            let words = format!("{}: {}", attempt.board(), instruction.text);
            [large(instruction.action.word(), theme::CAUTION), say(&words, theme::PLAIN)].concat()
        }
        View::Testing(attempt, testing, progress) => {
            [say(&attempt.board(), theme::STRONG), under_way(testing, progress, inside.width)]
                .concat()
        }
        View::Judged(attempt) => {
            let fill = colour(attempt).patch(theme::CHOSEN);
            frame.buffer_mut().set_style(inside.outer(Margin::new(1, 0)), fill);
            let remarks = say(&attempt.remarks().join("; "), theme::PLAIN);
            [large(word(attempt), theme::PLAIN), say(&attempt.board(), theme::STRONG), remarks]
                .concat()
        }
    };
    if let Some(warning) = &tile.warning {
        rows.extend(say(warning, theme::STRONG));
    }
    let height = Constraint::Length(rows.len().try_into().unwrap_or(u16::MAX));
    frame.render_widget(Paragraph::new(rows).centered(), inside.centered_vertically(height));
}

fn under_way(testing: &Testing, progress: &Progress, width: u16) -> Vec<Line<'static>> {
    let Testing { test, tests_done, tests, is_asking, .. } = testing;
    let done = (*tests_done as f64 + progress.fraction.unwrap_or(0.0)) / *tests as f64;
    let (doing, style) = if *is_asking {
        ("waits for an answer", theme::CAUTION)
    } else {
        (progress.label.as_str(), theme::FAINT)
    };
    let heading = format!("{test} ({} of {tests})", (tests_done + 1).min(*tests));
    let bar = Line::from_iter(widgets::bar(done, width.into(), theme::ACCENT));
    [
        widgets::wrapped(&heading, width, theme::PLAIN),
        vec![bar],
        widgets::wrapped(doing, width, style),
    ]
    .concat()
}

/// Four letters fit where ten would not.
fn word(attempt: &Attempt) -> &'static str {
    match attempt.verdict {
        Verdict::Pass => "PASS",
        Verdict::Partial => "PART",
        Verdict::Fail => "FAIL",
        Verdict::Skip => "SKIP",
        Verdict::Stopped => "STOP",
        Verdict::Error | Verdict::Unrestored | Verdict::Unfinished => "ERR",
    }
}

fn colour(attempt: &Attempt) -> Style {
    match attempt.verdict {
        Verdict::Pass => theme::GOOD,
        Verdict::Fail => theme::BAD,
        _ => theme::CAUTION,
    }
}

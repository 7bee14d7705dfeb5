//! Draws the queue.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::row::{Finding, Row, State};
use crate::harness::Needs;
use crate::model::Outcome;
use crate::text;
use crate::tui::console::{App, Focus, runs};
use crate::tui::theme;
use crate::tui::widgets::{self, format};

const MAX_NAME_WIDTH: usize = 24;
/// Less than this beside a name is left empty.
const MIN_REMARK_WIDTH: usize = 12;

pub fn render(frame: &mut Frame, area: Rect, app: &App) {
    let queue = &app.queue;
    let has_focus = app.focus == Focus::Queue;
    let title =
        app.runs.profile().map_or("Queue".to_owned(), |profile| format!("Queue: {profile}"));
    let status = match app.runs.state() {
        runs::State::NotRun => {
            let selected = queue.rows.iter().filter(|row| row.is_selected()).count();
            widgets::aside(&format!("{selected} selected"), theme::FAINT)
        }
        runs::State::Running { repeats: true, .. } => {
            widgets::aside(&format!("round {}", queue.round), theme::ACCENT)
        }
        runs::State::Running { .. } => widgets::aside("running", theme::ACCENT),
        runs::State::Finished { .. } if queue.count(Outcome::Fail) > 0 => {
            Line::from(theme::badge("FAIL", theme::BAD.not_dim())).right_aligned()
        }
        runs::State::Finished { exit, .. } => {
            let (verdict, style) = runs::verdict(exit);
            let not_run = queue
                .rows
                .iter()
                .filter(|row| row.is_selected() && row.outcome().is_none())
                .count();

            let caveat = match not_run {
                0 => Line::default(),
                _ => widgets::aside(&format!("{not_run} not run"), theme::CAUTION),
            };
            (caveat + theme::badge(verdict, style.not_dim())).right_aligned()
        }
    };
    let inner = widgets::framed(frame, area, widgets::pane(&title, has_focus).title(status));
    let name_width =
        queue.rows.iter().map(|row| row.name().len()).max().unwrap_or(0).min(MAX_NAME_WIDTH);
    let rows = queue.rows.iter().map(|row| line(row, name_width, inner.width.into(), app));
    widgets::list(frame, inner, rows.collect(), queue.cursor, has_focus);
}

fn line(row: &Row, name_width: usize, width: usize, app: &App) -> Line<'static> {
    let tick = match &row.test {
        None => "   ",
        Some(test) if test.skipped => "[ ]",
        Some(_) => "[x]",
    };
    let (sign, seconds) = match &row.state {
        State::Idle => (Span::raw(" "), None),
        State::Waiting => (Span::raw("·"), None),
        State::Running { since } => {
            (Span::styled("▶", theme::ACCENT), Some((app.now - since).max(0.0)))
        }
        State::Done(result) => (theme::sign(result.outcome), Some(result.seconds)),
    };
    let style = match row.outcome() {
        _ if row.is_running() => theme::ACCENT,
        Some(outcome) if outcome != Outcome::Pass => theme::of_outcome(outcome),
        None if !row.is_selected() => theme::FAINT,
        _ => theme::PLAIN,
    };
    let mut line = Line::from(vec![
        Span::styled(format!("{tick} "), theme::FAINT),
        sign,
        Span::styled(format!(" {:name_width$.name_width$}", row.name()), style),
        Span::raw(format!(" {:>6}  ", seconds.map(format::duration).unwrap_or_default())),
    ]);
    if let room @ MIN_REMARK_WIDTH.. = width.saturating_sub(line.width()) {
        line.extend(if row.is_running() {
            widgets::progress(&app.progress, room)
        } else {
            Line::from(remark(row))
        });
    }
    line
}

fn remark(row: &Row) -> Span<'static> {
    let remark = match (&row.state, &row.test) {
        (State::Done(result), _) if result.outcome != Outcome::Pass => {
            return Span::styled(
                text::one_line(&result.reason),
                theme::of_outcome(result.outcome).not_bold(),
            );
        }
        (State::Done(_), _) => {
            match row.findings.iter().filter(|found| matches!(found, Finding::Check(_))).count() {
                1 => "1 check".to_owned(),
                checks => format!("{checks} checks"),
            }
        }
        (_, Some(test)) => [need(test.kind.needs).clone(), test.arguments().join(" ")].join(" "),
        (_, None) => "which firmware is tested".to_owned(),
    };
    Span::styled(text::one_line(&remark), theme::FAINT)
}

pub(super) fn need(needs: Needs) -> String {
    let phrases = [
        (Needs::SECOND_LINK, "uses both links"),
        (Needs::CABLE, "needs a hand on the cable"),
        (Needs::JUMPER, "needs a jumper"),
        (Needs::ARMING, "arms, in simulation"),
        (Needs::POWER, "needs a power switch"),
        (Needs::HANDS, "needs hands on the board"),
        (Needs::DEVICE, "needs a device plugged in"),
        (Needs::OUTPUTS, "moves real outputs"),
        (Needs::OPERATOR, "asks you"),
        (Needs::HOST_COMMANDS, "runs programs on this computer"),
        (Needs::NO_FAILURE, "runs only if nothing has failed"),
    ];
    let needed = phrases.into_iter().filter(|(need, _)| needs.contains(*need));
    needed.map(|(_, phrase)| phrase).collect::<Vec<_>>().join("; ")
}

//! Draws what the test at the cursor has found, or what it is for if it has not run.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::row::{Finding, Row};
use super::view::need;
use crate::model::Outcome;
use crate::text;
use crate::tui::console::{App, Focus};
use crate::tui::{theme, widgets};

const GATE_ABOUT: &str = "Settle which firmware is being tested, before any test runs";

pub fn render_findings(frame: &mut Frame, area: Rect, app: &App) {
    let Some(row) = app.queue.rows.get(app.queue.cursor) else { return };
    let has_focus = app.focus == Focus::Findings;
    let mut block = widgets::pane(row.name(), has_focus);
    if let Some(outcome) = row.outcome() {
        block = block.title(widgets::aside(&outcome.to_string(), theme::of_outcome(outcome)));
    }
    if row.has_failed() && !has_focus {
        block = block.title_bottom(widgets::aside("Enter: why   n: try next", theme::ACCENT));
    }
    let inner = widgets::framed(frame, area, block);
    let heights = [Constraint::Fill(1), Constraint::Length(row.is_running().into())];
    let [list, doing] = Layout::vertical(heights).areas(inner);
    frame.render_widget(
        widgets::progress(&app.progress, doing.width.into()).style(theme::ACCENT),
        doing,
    );
    if row.findings.is_empty() {
        return frame.render_widget(Paragraph::new(about(row, list.width)), list);
    }
    let names = row.findings.iter().filter_map(|finding| match finding {
        Finding::Check(check) => Some(check.name.len()),
        Finding::Line { .. } => None,
    });
    let name_width = names.max().unwrap_or(0).min(usize::from(list.width / 3));
    let lines = row.findings.iter().map(|finding| line(finding, name_width)).collect();
    widgets::list(frame, list, lines, row.finding_index(), has_focus);
}

fn line(finding: &Finding, name_width: usize) -> Line<'_> {
    match finding {
        Finding::Check(check) => {
            let (outcome, style) = if check.passed {
                (Outcome::Pass, theme::PLAIN)
            } else {
                (Outcome::Fail, theme::BAD)
            };
            let name = Span::styled(format!(" {:name_width$}  ", check.name), style);
            Line::from(vec![theme::sign(outcome), name, Span::raw(&check.detail)])
        }
        Finding::Line { sign, text, style } => Line::styled(format!("{sign} {text}"), *style),
    }
}

fn about(row: &Row, width: u16) -> Vec<Line<'static>> {
    let Some(test) = &row.test else { return widgets::wrapped(GATE_ABOUT, width, theme::PLAIN) };
    let mut lines = widgets::wrapped(test.kind.about, width, theme::PLAIN);
    let need = Some(need(test.kind.needs)).filter(|need| !need.is_empty());
    lines.extend(need.map(|need| Line::styled(format!("It {need}."), theme::CAUTION)));
    lines.extend(
        test.arguments().iter().map(|flag| Line::styled(text::one_line(flag), theme::ACCENT)),
    );
    lines
}

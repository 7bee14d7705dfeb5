//! Where each pane goes. A pane that is not shown has no area.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Position, Rect};

use super::{App, Focus};

/// What `top` needs, with the pane's frame.
const SHELL_WIDTH: u16 = 80;
const MIN_LEFT_WIDTH: u16 = 42;
const MIN_FINDINGS_HEIGHT: u16 = 7;
/// Below this height, the charts make way for a pane that has taken the whole width.
const SHORT: u16 = 28;
/// From this height on, the charts are taller and the status texts have a pane.
const TALL: u16 = 38;

#[derive(Clone, Copy, Debug, Default)]
pub struct Panes {
    pub header: Rect,
    pub footer: Rect,
    /// All that lies between those two.
    pub body: Rect,
    pub links: Rect,
    pub shell: Rect,
    pub queue: Rect,
    pub findings: Rect,
    pub texts: Rect,
    pub rates: Rect,
}

impl Panes {
    pub fn of(app: &App) -> Self {
        let [header, body, footer] =
            Layout::vertical([Length(1), Fill(1), Length(1)]).areas(app.screen);
        let panes = Self { header, footer, body, ..Self::default() };
        let is_tall = body.height >= TALL;
        let below =
            |height: u16, area| Layout::vertical([Length(height), Fill(1)]).areas::<2>(area);
        let beside = |area| {
            Layout::horizontal([Length((body.width / 2).max(MIN_LEFT_WIDTH)), Fill(1)])
                .areas::<2>(area)
        };
        let links_height = app.health.height(if is_tall { 3 } else { 1 });
        let queue_height =
            (app.queue.len() as u16 + 2).min(body.height.saturating_sub(MIN_FINDINGS_HEIGHT));
        let [left, right] = beside(body);
        let [links, shell] = below(links_height, left);
        let [queue, findings] = below(queue_height, right);
        // In a narrow terminal, the lower pane that has the focus takes the whole width.
        let is_narrow = left.width < SHELL_WIDTH;
        let [top, wide] =
            below(if body.height < SHORT { app.health.height(0) } else { links_height }, body);
        let squeezed =
            Self { links: left.intersection(top), queue: right.intersection(top), ..panes };
        match app.focus {
            Focus::ZoomedShell => Self { shell: body, ..panes },
            Focus::Health => {
                let [links, rest] = below(app.health.height(if is_tall { 6 } else { 1 }), body);
                let [rates, texts] =
                    Layout::horizontal([Length(MIN_LEFT_WIDTH), Fill(1)]).areas(rest);
                Self { links, texts, rates, ..panes }
            }
            Focus::Shell if is_narrow => Self { shell: wide, ..squeezed },
            Focus::Findings if is_narrow => Self { findings: wide, ..squeezed },
            _ => {
                let texts_height = if is_tall { findings.height / 3 } else { 0 };
                let [findings, texts] = below(findings.height - texts_height, findings);
                Self { links, shell, queue, findings, texts, ..panes }
            }
        }
    }

    pub fn at(&self, position: Position) -> Option<Focus> {
        let panes = [
            (self.shell, Focus::Shell),
            (self.queue, Focus::Queue),
            (self.findings, Focus::Findings),
        ];
        panes.into_iter().find(|(area, _)| area.contains(position)).map(|(_, pane)| pane)
    }
}

//! The whole screen: the count, the grid of tiles, the question and the keys.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line as Row, Span};
use ratatui::widgets::Paragraph;

use super::panel::Panel;
use super::{KEYS, tile};
use crate::station::ledger::{Attempt, Verdict};
use crate::station::{Station, Tile, View};
use crate::text;
use crate::tui::{keys, theme, widgets};

/// The least that a tile needs to show `PASS` large, with a line below it.
const LEGIBLE: (u16, u16) = (36, 7);
const NO_SLOTS: &str = "Waiting for a board: plug one in by USB, and its socket becomes a tile.\n\
    If it is plugged in already, `fmubench doctor` says what is in the way.";

pub(super) struct Scene<'a> {
    pub profile: &'a str,
    pub boards: Option<usize>,
    pub judged: &'a [Attempt],
    pub tiles: Vec<Tile<'a>>,
    pub panel: &'a Panel,
    pub is_closing: bool,
}

impl<'a> Scene<'a> {
    pub fn of(station: &'a Station, panel: &'a Panel) -> Self {
        Self {
            profile: station.settings().plan.profile_name().unwrap_or_default(),
            boards: station.settings().boards,
            judged: station.judged(),
            tiles: station.tiles(),
            panel,
            is_closing: station.is_closing(),
        }
    }

    pub fn render(&self, frame: &mut Frame) {
        let question = self.panel.height(frame.area().width);
        let [header, station, panel, footer] = Layout::vertical([
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(question),
            Constraint::Length(1),
        ])
        .areas(frame.area());
        let name = format!("  {}", text::one_line(self.profile));
        frame
            .render_widget(Span::styled(" fmubench line", theme::STRONG) + Span::raw(name), header);
        frame.render_widget(self.count().right_aligned(), header);
        if self.tiles.is_empty() {
            let words = Paragraph::new(widgets::wrapped(NO_SLOTS, station.width, theme::PLAIN));
            frame.render_widget(
                words.centered(),
                station.centered_vertically(Constraint::Length(4)),
            );
        }
        for (index, (tile, area)) in
            self.tiles.iter().zip(grid(station, self.tiles.len())).enumerate()
        {
            tile::render(frame, area, tile, self.panel.slot() == Some(index));
        }
        self.panel.render(frame, panel);
        let is_testing = self.tiles.iter().any(|tile| matches!(tile.view, View::Testing(..)));
        let leaving = match (is_testing, self.is_closing) {
            (true, true) => "again leaves the boards unrestored",
            (true, false) => "stop and restore",
            (false, _) => "quit",
        };
        let hints = if question > 0 { keys::hints(KEYS) } else { Vec::new() };
        frame.render_widget(keys::hint_line(&hints, &[("Ctrl-C", leaving)], footer.width), footer);
    }

    fn count(&self) -> Row<'static> {
        let count = |verdict| self.judged.iter().filter(|it| it.verdict == verdict).count();
        let passed = count(Verdict::Pass);
        let failed = count(Verdict::Fail);
        let all = self.judged.len();
        let tested = self.boards.map_or_else(|| all.to_string(), |most| format!("{all} of {most}"));
        Row::from(vec![
            Span::raw(format!("  {tested} tested  ")),
            Span::styled(format!("{passed} passed  "), theme::GOOD),
            Span::styled(
                format!("{failed} failed "),
                if failed > 0 { theme::BAD } else { theme::FAINT },
            ),
        ])
    }
}

/// The arrangement in which the verdicts are largest.
fn grid(area: Rect, count: usize) -> Vec<Rect> {
    let room = |columns: &usize| {
        let width = usize::from(area.width) / columns * usize::from(LEGIBLE.1);
        let height = usize::from(area.height) / count.div_ceil(*columns) * usize::from(LEGIBLE.0);
        (width.min(height), width * height)
    };
    let columns = (1..=count).max_by_key(room).unwrap_or(1);
    let rows = Layout::vertical(vec![Constraint::Fill(1); count.div_ceil(columns)]).split(area);
    let cells = Layout::horizontal(vec![Constraint::Fill(1); columns]);
    rows.iter().flat_map(|row| cells.split(*row).to_vec()).collect()
}

//! Heartbeat gaps over time, a second to a column, with what happened marked beneath.

use std::collections::VecDeque;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use ratatui::widgets::{Sparkline, SparklineBar};

use crate::tui::theme;

/// More than the widest terminal shows.
const KEPT_SECONDS: f64 = 600.0;
const MAX_KEPT: usize = 6000;
/// PX4 beats once a second. This means that one went missing, and the next that several did.
const LATE_SECONDS: f64 = 1.6;
const LOST_SECONDS: f64 = 3.0;
/// A bar is full at four seconds, and grows in halves, so that jitter does not show.
const FULL_HALVES: u64 = 8;
/// Both links report a reboot, and a USB port that goes away with it was not unplugged.
const SAME_OUTAGE_SECONDS: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gap {
    pub end: f64,
    pub seconds: f64,
    /// It says nothing about the board.
    pub host_stalled: bool,
}

impl Gap {
    pub fn style(&self) -> Style {
        match self.seconds {
            _ if self.host_stalled => theme::FAINT,
            ..LATE_SECONDS => theme::GOOD,
            ..LOST_SECONDS => theme::CAUTION,
            _ => theme::BAD,
        }
    }

    fn start(&self) -> f64 {
        self.end - self.seconds
    }
}

#[derive(Debug, Default)]
pub struct Beats(VecDeque<Gap>);

impl Beats {
    pub fn add(&mut self, end: f64, seconds: f64, host_stalled: bool) {
        self.0.push_back(Gap { end, seconds, host_stalled });
        while self.0.len() > MAX_KEPT
            || self.0.front().is_some_and(|old| end - old.end > KEPT_SECONDS)
        {
            self.0.pop_front();
        }
    }

    /// When the link fell silent, if it has only just come back at `t` or is still away.
    pub fn outage_before(&self, t: f64) -> Option<f64> {
        let newest = self.0.back()?;
        let mut recent = self.0.iter().rev().take_while(|gap| t - gap.end < SAME_OUTAGE_SECONDS);
        Some(recent.find(|gap| gap.seconds >= LATE_SECONDS).map_or(newest.end, Gap::start))
    }

    /// The gaps that a chart of this width shows. The one that is still open counts once it is late.
    pub fn shown(&self, last_beat: Option<f64>, now: f64, width: u16) -> Vec<Gap> {
        let open = last_beat.map(|beat| Gap { end: now, seconds: now - beat, host_stalled: false });
        let closed = self.0.iter().filter(|gap| gap.end > first_second(now, width)).copied();
        closed.chain(open.map(|gap| Gap { seconds: gap.seconds.max(1.0), ..gap })).collect()
    }
}

fn first_second(now: f64, width: u16) -> f64 {
    now.floor() + 1.0 - f64::from(width)
}

/// Each column is as high as the gap that was open in its second had grown by then.
pub fn render_gaps(frame: &mut Frame, area: Rect, gaps: &[Gap], now: f64) {
    let column = |index: u16| {
        let start = first_second(now, area.width) + f64::from(index);
        let open = gaps.iter().filter(|gap| gap.end >= start && gap.start() < start + 1.0);
        let so_far =
            open.map(|gap| Gap { seconds: gap.seconds.min(start + 1.0 - gap.start()), ..*gap });
        so_far.max_by(|a, b| a.seconds.total_cmp(&b.seconds)).map_or(SparklineBar::from(0), |gap| {
            SparklineBar::from(((gap.seconds * 2.0).round() as u64).clamp(2, FULL_HALVES))
                .style(gap.style())
        })
    };
    frame.render_widget(
        Sparkline::default().data((0..area.width).map(column)).max(FULL_HALVES),
        area,
    );
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mark {
    Test(String),
    Unplug,
    Reboot,
}

#[derive(Debug, Default)]
pub struct Marks(VecDeque<(f64, Mark)>);

impl Marks {
    pub fn add(&mut self, t: f64, mark: Mark) {
        self.0.retain(|(old, _)| t - old < KEPT_SECONDS);
        self.0.insert(self.0.partition_point(|(old, _)| *old <= t), (t, mark));
    }

    /// `since` is when the board fell silent.
    pub fn add_reboot(&mut self, since: f64) {
        let is_same = |t: f64| (t - since).abs() < SAME_OUTAGE_SECONDS;
        let same =
            self.0.iter_mut().rfind(|(t, mark)| is_same(*t) && !matches!(mark, Mark::Test(_)));
        match same {
            Some((_, mark)) => *mark = Mark::Reboot,
            None => self.add(since, Mark::Reboot),
        }
    }

    /// A later mark cuts short the name of an earlier one.
    pub fn render(&self, frame: &mut Frame, area: Rect, now: f64) {
        for (t, mark) in &self.0 {
            let column = t.floor() - first_second(now, area.width);
            if (0.0..f64::from(area.width)).contains(&column) {
                let label = match mark {
                    Mark::Test(name) => Span::styled(format!("╵{name:24}"), theme::ACCENT),
                    Mark::Unplug => Span::styled(format!("↑{:24}", "unplug"), theme::CAUTION),
                    Mark::Reboot => Span::styled(format!("↑{:24}", "reboot"), theme::CAUTION),
                };
                // The newest names run on under the figure beside the chart.
                let width = area.width - column as u16 + super::links::FIGURE_WIDTH;
                frame.render_widget(
                    label,
                    Rect { x: area.x + column as u16, width, ..area }.intersection(frame.area()),
                );
            }
        }
    }
}

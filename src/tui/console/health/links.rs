//! Draws the links: figures and a heartbeat chart for each, then the board's load.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use super::timeline::{self, Gap};
use super::{Health, LinkHealth, Radio};
use crate::link::Stage;
use crate::text;
use crate::tui::theme;
use crate::tui::widgets::{self, format};

/// The marks and the board's load.
pub const OTHER_ROWS: u16 = 2;
/// Of the longest gap, beside its chart.
pub const FIGURE_WIDTH: u16 = 10;
const NOTABLE_LOSS: f64 = 0.01;

pub fn render_links(frame: &mut Frame, area: Rect, health: &Health, now: f64) {
    let has_charts = area.height >= health.height(1);
    let mut block = widgets::pane("Links", false);
    if has_charts {
        block = block.title(widgets::aside("heartbeat gaps", theme::FAINT));
    }
    let inner = widgets::framed(frame, area, block);
    let other = Length(has_charts.into());
    let [links, marks, load] = Layout::vertical([Fill(1), other, other]).areas(inner);
    let split =
        |row| Layout::horizontal([Length(2), Fill(1), Length(FIGURE_WIDTH)]).areas::<3>(row);
    let name_width = health
        .links
        .iter()
        .map(|link| link.name.chars().count())
        .max()
        .unwrap_or(0)
        .min(usize::from(inner.width / 5));
    for (link, area) in health
        .links
        .iter()
        .zip(&*Layout::vertical(health.links.iter().map(|_| Fill(1))).split(links))
    {
        let [top, below] = Layout::vertical([Length(1), Fill(1)]).areas(*area);
        let name = Span::styled(text::one_line(&link.name), theme::STRONG);
        frame.render_widget(
            if health.is_recorded { name.into() } else { figures(link, name_width, top.width) },
            top,
        );
        let [_, chart, figure] = split(below);
        let gaps = link.beats.shown(link.sample.heartbeat, now, chart.width);
        timeline::render_gaps(frame, chart, &gaps, now);
        frame.render_widget(
            longest(&gaps).right_aligned(),
            figure.rows().next_back().unwrap_or_default(),
        );
    }
    health.marks.render(frame, split(marks)[1], now);
    frame.render_widget(vitals(health, load.width), load);
}

fn longest(gaps: &[Gap]) -> Line<'static> {
    let longest =
        gaps.iter().filter(|gap| !gap.host_stalled).max_by(|a, b| a.seconds.total_cmp(&b.seconds));
    longest.map_or_else(Line::default, |gap| {
        Span::styled("max ", theme::FAINT)
            + Span::styled(format::duration(gap.seconds), gap.style())
    })
}

fn figures(link: &LinkHealth, name_width: usize, width: u16) -> Line<'static> {
    let sample = &link.sample;
    let (sign, style) = if link.is_live() { ("●", theme::GOOD) } else { ("○", theme::BAD) };
    let name = format!(" {:name_width$.name_width$}", text::one_line(&link.name));
    let head = Span::styled(sign, style) + Span::styled(name, theme::STRONG);
    if !link.is_live() {
        let (state, style) = match sample.stage {
            Stage::Opening => ("connecting", theme::CAUTION),
            Stage::Lent => ("flashing", theme::CAUTION),
            Stage::Closed(_) => ("no port", theme::BAD),
            Stage::Noise => ("noise", theme::BAD),
            Stage::Strangers => ("no autopilot", theme::BAD),
            Stage::Foreign(_) => ("not PX4", theme::BAD),
            Stage::Silent | Stage::Live => ("silent", theme::BAD),
        };
        let advice = Span::raw(format!(": {}", text::one_line(&sample.stage.diagnosis())));
        return widgets::fitting(
            [head, Line::from(Span::styled(format!(" {state}"), style)), advice.into()],
            width.into(),
        );
    }
    let gap = if width < 50 { " " } else { "   " };
    let figure = |label: &str, value: String, is_notable: bool| {
        let style = if is_notable { theme::CAUTION } else { theme::PLAIN };
        Span::styled(format!("{gap}{label} "), theme::FAINT) + Span::styled(value, style)
    };
    let count = |label, count: u64| figure(label, count.to_string(), count > 0);
    let round_trip =
        sample.round_trip.map_or("-".to_owned(), |time| format!("{}ms", time.as_millis()));
    let parts = [
        head,
        Line::raw(format!("{gap}{:>7}/s", format::bytes(sample.rates.bytes_per_s))),
        figure(
            "loss",
            format!("{:.1}%", sample.rates.loss * 100.0),
            sample.rates.loss >= NOTABLE_LOSS,
        ),
        figure("rtt", format!("{round_trip:>4}"), false),
        figure("frames", format!("{:>3.0}/s", sample.rates.frames_per_s), false),
        count("bad CRC", sample.totals.bad_checksums),
        count("retries", sample.totals.retries),
    ];
    widgets::fitting(parts, width.into())
}

fn vitals(health: &Health, width: u16) -> Line<'static> {
    let figure = |label: &str, value: String| {
        Span::styled(format!("{label} "), theme::FAINT) + Span::raw(value + "  ")
    };
    let radio = health.links.iter().find_map(|link| link.sample.radio);
    let cpu_load = health.cpu_load.filter(|_| health.is_live());
    let parts = [
        cpu_load.map(|load| figure("CPU", format!("{load:.0}%"))),
        health.memory.free.map(|free| figure("RAM free", format::bytes(free as f64))),
        health.memory.used.map(|used| figure("RAM used", format!("{used:.0}%"))),
        radio.map(|Radio { signal, .. }| figure("rssi", signal.to_string())),
        radio.map(|Radio { remote_signal, .. }| figure("remote", remote_signal.to_string())),
        radio.map(|Radio { noise, .. }| figure("noise", noise.to_string())),
    ];
    widgets::fitting(parts.into_iter().flatten(), width.into())
}

//! The top line: which board this is, and the score.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::App;
use super::runs::State;
use crate::model::Outcome;
use crate::text;
use crate::tui::theme;
use crate::tui::widgets::format;

pub fn render(frame: &mut Frame, area: Rect, app: &App) {
    let score = if app.is_shell_only { Line::default() } else { score(app) };
    let room = usize::from(area.width).saturating_sub(score.width());
    let mut parts = identity(app);
    let width =
        |parts: &[(u8, Span)]| parts.iter().map(|(_, part)| part.width() + 2).sum::<usize>();
    while width(&parts) > room
        && let Some(least) = parts.iter().map(|(worth, _)| *worth).min()
    {
        parts.retain(|(worth, _)| *worth != least);
    }
    let line: Line =
        parts.into_iter().flat_map(|(_, part)| [Span::raw(" "), part, Span::raw(" ")]).collect();
    frame.render_widget(line, area);
    frame.render_widget(score.right_aligned(), area);
}

/// Each part comes with its worth. The least go first when there is no room.
fn identity(app: &App) -> Vec<(u8, Span<'static>)> {
    let mut parts = vec![(1, Span::styled("fmubench", theme::ACCENT.patch(theme::STRONG)))];
    let Some(identity) = &app.identity else {
        let state =
            if app.is_replay { "REPLAY: no board was found" } else { "looking for the board" };
        parts.push((7, Span::styled(state, theme::CAUTION)));
        return parts;
    };
    let first_word =
        |text: &str| text::one_line(text).split(' ').next().unwrap_or_default().to_owned();
    if identity.is_virtual {
        parts.push((7, theme::badge("VIRTUAL", theme::CAUTION)));
    } else {
        parts.extend(
            identity
                .hw_arch
                .as_deref()
                .map(|arch| (5, Span::styled(first_word(arch), theme::STRONG))),
        );
    }
    let version =
        identity.version.as_ref().map(|version| version.as_str().trim_start_matches("Release "));
    parts.extend(version.map(|version| {
        (2, Span::raw(format!("v{}", first_word(version).trim_start_matches('v'))))
    }));
    parts.push((4, Span::raw(format!("{:.8}", text::one_line(&identity.git_hash)))));
    let link = app.health.first().filter(|_| app.health.is_live());
    parts.push(match link.map(|link| (link.is_armed, link.is_simulating)) {
        None if app.is_replay => (8, theme::badge("REPLAY", theme::ACCENT)),
        None => (6, theme::badge("NO LINK", theme::BAD)),
        Some((true, true)) => (8, theme::badge("ARMED in simulation", theme::CAUTION)),
        Some((true, false)) => (8, theme::badge("ARMED", theme::BAD)),
        Some((false, _)) => (6, Span::raw("disarmed")),
    });
    let uptime = link.and_then(|link| link.uptime);
    parts.extend(
        uptime.map(|uptime| (3, Span::raw(format!("up {}", format::clock(uptime.as_secs_f64()))))),
    );
    parts.push((
        0,
        Span::styled(format!("GUID {}", text::one_line(identity.guid.as_str())), theme::FAINT),
    ));
    parts
}

fn score(app: &App) -> Line<'static> {
    let counted = [
        (Outcome::Pass, "passed"),
        (Outcome::Fail, "failed"),
        (Outcome::Skip, "skipped"),
        (Outcome::Cancelled, "cancelled"),
        (Outcome::Error, "errors"),
    ];
    let counts = counted.into_iter().filter_map(|(outcome, word)| {
        let count = app.queue.count(outcome);
        let style = if count > 0 { theme::of_outcome(outcome) } else { theme::FAINT };
        let is_shown = count > 0 || matches!(outcome, Outcome::Pass | Outcome::Fail);
        is_shown.then(|| Span::styled(format!(" {count} {word} "), style))
    });
    let seconds = match app.runs.state() {
        State::NotRun => None,
        State::Running { since, .. } => Some(app.now - since),
        State::Finished { seconds, .. } => Some(seconds),
    };
    counts
        .chain(seconds.map(|seconds| Span::raw(format!(" {} ", format::clock(seconds)))))
        .collect()
}

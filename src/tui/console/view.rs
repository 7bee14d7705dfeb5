//! Draws the whole console.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::widgets::{Block, Clear, Padding, Paragraph};

use super::layout::Panes;
use super::shell::{self, Surroundings};
use super::{App, Focus, Overlay, bindings, fixture, header, health, queue};
use crate::tui::keys::{self, Hint};
use crate::tui::theme;
use crate::tui::widgets::{self, Popup};

const ALWAYS: &[Hint] = &[("?", "help"), ("q", "quit")];

pub fn render(frame: &mut Frame, app: &App) {
    let panes = Panes::of(app);
    header::render(frame, panes.header, app);
    if let Some(panel) = &app.panel {
        panel.render(frame, panes.body, app);
    } else {
        render_panes(frame, &panes, app);
    }
    render_footer(frame, panes.footer, app);
    render_overlay(frame, app);
}

fn render_panes(frame: &mut Frame, panes: &Panes, app: &App) {
    health::render_links(frame, panes.links, &app.health, app.now);
    if let Some(inspector) = app.health.inspector.as_ref().filter(|_| app.focus == Focus::Health) {
        return inspector.render(frame, panes.rates, panes.texts, app.now);
    }
    app.messages.render_latest(frame, panes.texts);
    if app.focus == Focus::Health {
        health::render_rates(frame, panes.rates, &app.health);
    } else {
        let around = Surroundings {
            has_focus: app.is_in_shell(),
            is_asking: app.question.is_some(),
            holder: app.queue.running().map(queue::Row::name),
            trouble: app.trouble.as_deref().filter(|_| !app.runs.is_running()),
            now: app.now,
        };
        shell::render(frame, panes.shell, &app.shell, around);
        queue::render(frame, panes.queue, app);
        queue::render_findings(frame, panes.findings, app);
    }
}

fn render_overlay(frame: &mut Frame, app: &App) {
    match (&app.question, &app.overlay, &app.fixture) {
        _ if app.leaving.is_some() && app.runs.is_running() => render_leaving(frame, app),
        (Some((_, dialog)), ..) | (_, Some(Overlay::Quit(dialog)), _) => dialog.render(frame),
        (_, Some(Overlay::Text(pager) | Overlay::Failure(pager, _)), _) => pager.render(frame),
        (_, Some(Overlay::Options(form)), _) => form.render(frame),
        (_, Some(Overlay::Card(card)), _) => card.render(frame, &app.progress),
        (_, Some(Overlay::Profiles(menu)), _) => menu.render(frame),
        (.., Some(fixture)) => fixture::render(frame, fixture, &app.progress, app.now),
        _ => {}
    }
}

fn render_footer(frame: &mut Frame, area: Rect, app: &App) {
    let (hints, always): (Vec<Hint>, &[Hint]) = match app.focus {
        _ if let Some(panel) = &app.panel => (panel.hints(), ALWAYS),
        Focus::Queue if app.is_replay => (bindings::REPLAY_HINTS.to_vec(), ALWAYS),
        _ if app.is_shell_only => {
            let mut hints = keys::hints(shell::KEYS);
            hints.retain(|(_, word)| !["leave", "zoom"].contains(word));
            (hints, &[("F1", "help"), ("Ctrl-D", "quit")])
        }
        Focus::Shell | Focus::ZoomedShell => (keys::hints(shell::KEYS), &[("F1", "help")]),
        Focus::Queue => (keys::hints(bindings::QUEUE), ALWAYS),
        Focus::Findings => {
            (vec![("↑↓", "choose"), ("Enter", "open"), ("n", "try next"), ("Esc", "back")], ALWAYS)
        }
        Focus::Health if app.health.inspector.is_some() => {
            (vec![("↑↓", "field"), ("Esc", "back")], ALWAYS)
        }
        Focus::Health => (vec![("↑↓", "message"), ("Enter", "plot"), ("Esc", "back")], ALWAYS),
    };
    frame.render_widget(keys::hint_line(&hints, always, area.width), area);

    // A notice lies over the panes' lower edge, so that nothing moves.
    if let Some((text, style)) = &app.outbox.notice {
        let lines = widgets::wrapped(text, area.inner(Margin::new(1, 0)).width, theme::PLAIN);
        let height = (lines.len().min(8) as u16).min(area.y);
        let toast = Rect { y: area.y - height, height, ..area };
        let block = Block::new().padding(Padding::horizontal(1));
        frame.render_widget(Clear, toast);
        frame.render_widget(
            Paragraph::new(lines).block(block).style(style.patch(theme::CHOSEN)),
            toast,
        );
    }
}

fn render_leaving(frame: &mut Frame, app: &App) {
    let hints = &[("Ctrl-C", "leave the board as it is")];
    let popup = Popup { title: "Quitting", style: theme::CAUTION, hints, width: 50 };
    let text = format!("Putting the board back as it was found.\n{}", app.progress.label);
    let area = popup.open(frame, 2);
    frame.render_widget(Paragraph::new(widgets::wrapped(&text, area.width, theme::PLAIN)), area);
}

//! The console's keys. The shell's are in `shell::KEYS`.

use ratatui::text::Line;

use super::panel::Panel;
use super::queue::Selection;
use super::shell;
use crate::tui::keys::{self, Binding, Hint};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Run(Selection),
    Repeat,
    Select,
    SelectAll,
    Move(isize),
    Options,
    CancelTest,
    CancelRun,
    Open,
    Back,
    Shell,
    ZoomedShell,
    Health,
    Card,
    Topics,
    Params,
    Messages,
    Uart,
    TryNext,
    Profile,
    Calibrate,
    Help,
    Quit,
}

pub const QUEUE: &[Binding<Action>] = &[
    ("r", Action::Run(Selection::Selected), "run", "run the selected tests"),
    ("space", Action::Select, "select", "select or skip this test, even during a run"),
    ("x", Action::CancelTest, "cancel", "cancel the running test, and go on"),
    ("s", Action::Shell, "shell", "enter the shell"),
    ("o", Action::Options, "options", "change this test's options"),
    ("l", Action::Health, "links", "link health, message rates, status texts, plots"),
    ("p", Action::Profile, "profile", "choose another profile"),
    ("t", Action::Run(Selection::AtCursor), "run this", "run just this test"),
    ("Enter →", Action::Open, "checks", "go to this test's checks; there, open one"),
    ("n", Action::TryNext, "try next", "run the command that the failed check suggests"),
    ("u", Action::Topics, "topics", "browse and plot uORB topics"),
    ("P", Action::Params, "parameters", "search and change parameters"),
    ("m", Action::Messages, "messages", "status texts, events, and why it will not arm"),
    ("d", Action::Uart, "debug UART", "what the debug UART has printed (--console)"),
    ("f", Action::Run(Selection::Failed), "run failed", "run the failures again"),
    ("g", Action::Card, "files", "copy files from the board's card, or to it"),
    ("c", Action::Calibrate, "calibrate", "calibrate a sensor"),
    ("R", Action::Repeat, "repeat", "repeat the selected tests until one fails"),
    ("X", Action::CancelRun, "cancel run", "cancel the whole run"),
    ("K Shift-↑", Action::Move(-1), "", "move this test up the queue"),
    ("J Shift-↓", Action::Move(1), "", "move it down"),
    ("A", Action::SelectAll, "", "select no test, or the usual ones"),
    ("z", Action::ZoomedShell, "", "enter the shell, full screen"),
    ("Esc ←", Action::Back, "", "back to the queue"),
    ("? F1", Action::Help, "", "list the keys"),
    ("q", Action::Quit, "", "quit; during a run, ask and restore the board first"),
];

pub const REPLAY_HINTS: &[Hint] =
    &[("Enter", "checks"), ("s", "shell"), ("m", "messages"), ("d", "debug UART"), ("l", "links")];

impl Action {
    /// Whether it only looks, and so works on a finished run too.
    pub fn only_looks(self) -> bool {
        matches!(
            self,
            Self::Open
                | Self::Back
                | Self::Shell
                | Self::ZoomedShell
                | Self::Health
                | Self::Messages
                | Self::Uart
                | Self::Help
                | Self::Quit
        )
    }
}

pub fn help(is_shell_only: bool) -> Vec<Line<'static>> {
    let mut lines = keys::help("In the shell", shell::KEYS);
    if !is_shell_only {
        lines = [
            keys::help("In the queue", QUEUE),
            lines,
            Panel::help(),
            keys::help("In any list", keys::STEPS),
        ]
        .concat();
        lines.push(Line::raw("✓ passed   ✗ failed   ○ skipped   ■ cancelled   ! tool error"));
    }
    lines.push(Line::raw("To select text with the mouse, hold Shift."));
    lines
}

//! Shows a check whole, with its explanation, and runs the command that it suggests.

use super::{App, Focus, Overlay};
use crate::model::Check;
use crate::tui::theme;
use crate::tui::widgets::Pager;

impl App {
    pub(super) fn show_check(&mut self, check: &Check, evidence: Option<Result<String, String>>) {
        let (verdict, style) =
            if check.passed { ("PASS", theme::GOOD) } else { ("FAIL", theme::BAD) };
        let mut pager = Pager::new(&format!("{verdict} {}", check.name), style, Vec::new());
        pager.append(&check.detail, theme::STRONG, self.screen);
        let mut heading = None;
        for (label, text) in check.explanation.iter().flat_map(|it| it.labelled()) {
            if heading.replace(label) != Some(label) {
                pager.append(&format!("\n{label}:"), theme::ACCENT, self.screen);
            }
            pager.append(text, theme::PLAIN, self.screen);
        }
        if let Some((path, text)) = check.evidence.as_ref().zip(evidence) {
            pager.append(&format!("\n{}", path.display()), theme::ACCENT, self.screen);
            match text {
                Ok(text) => pager.append(text.trim_end(), theme::PLAIN, self.screen),
                Err(cause) => pager.append(
                    &format!("cannot be shown here: {cause}"),
                    theme::CAUTION,
                    self.screen,
                ),
            }
        }
        self.overlay = Some(match &check.explanation {
            Some(explanation) if !self.is_replay => {
                pager.hints = &[("n", "run the command"), ("↑↓", "scroll"), ("Esc", "close")];
                Overlay::Failure(pager, explanation.next_command.clone())
            }
            _ => Overlay::Text(pager),
        });
    }

    pub(super) fn try_next(&mut self, command: Option<String>) {
        match command {
            None => self.outbox.say("No check has failed here."),
            Some(_) if self.runs.is_running() => {
                self.outbox.say("The run has the shell until it ends.");
            }
            Some(command) => {
                self.focus = Focus::Shell;
                self.shell.run(command, &mut self.outbox);
            }
        }
    }
}

//! Changes the profile without a restart.

use std::fmt::{self, Debug};
use std::path::PathBuf;
use std::sync::Arc;

use crossterm::event::KeyEvent;
use ratatui::Frame;

use super::effect::{Effect, Outbox};
use crate::engine::Plan;
use crate::model::{Prompt, PromptKind};
use crate::profile::BUILT_IN;
use crate::tui::widgets::{Dialog, Reply};

/// Makes the plan that the command line would have given with another profile, or with none.
#[derive(Clone)]
pub struct Planner(pub Arc<dyn Fn(Option<PathBuf>) -> Result<Plan, String> + Send + Sync>);

impl Debug for Planner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Planner")
    }
}

pub enum ProfileMenu {
    Choosing(Dialog),
    TypingPath(Dialog),
}

impl ProfileMenu {
    pub fn new() -> Self {
        let names = BUILT_IN.iter().map(|(name, _)| *name);
        let entries = ["the default suite"].into_iter().chain(names).chain(["a file"]);
        let entries = PromptKind::Menu(entries.map(str::to_owned).collect());
        Self::Choosing(dialog("Its tests take the place of the queue.", entries))
    }

    /// Whether it stays open.
    pub fn press(&mut self, key: KeyEvent, outbox: &mut Outbox) -> bool {
        let typed = match self.dialog().press(key) {
            None => return true,
            Some(Reply::Dismissed) => return false,
            Some(Reply::Typed(typed)) => typed,
        };
        let profile = match (&self, typed.parse::<usize>().ok().and_then(|it| it.checked_sub(2))) {
            (Self::TypingPath(_), _) => Some(typed.trim()),
            (Self::Choosing(_), None) => None,
            (Self::Choosing(_), Some(index)) => {
                let Some((name, _)) = BUILT_IN.get(index) else {
                    let path = PromptKind::Text { default: String::new() };
                    *self = Self::TypingPath(dialog("The path of a RON file:", path));
                    return true;
                };
                Some(*name)
            }
        };
        outbox.push(Effect::Plan(profile.map(PathBuf::from)));
        false
    }

    pub fn dialog(&mut self) -> &mut Dialog {
        let (Self::Choosing(dialog) | Self::TypingPath(dialog)) = self;
        dialog
    }

    pub fn render(&self, frame: &mut Frame) {
        let (Self::Choosing(dialog) | Self::TypingPath(dialog)) = self;
        dialog.render(frame);
    }
}

fn dialog(body: &str, kind: PromptKind) -> Dialog {
    Dialog::new(Prompt { title: "Profile".to_owned(), body: body.to_owned(), kind })
}

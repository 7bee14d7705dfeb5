//! The one loop of every front end that has no screen: it asks questions, and hears signals.

use crate::model::{Prompt, PromptKind};
use crate::terminal::{self, Interruption, input};
use crate::text;

pub const RESTORE_BY_HAND: &str =
    "stopped; run `fmubench restore CONNECTION` before the board flies";

/// A job, a script, a station or a campaign that is under way.
pub trait Work {
    /// Waits for one thing to happen, and prints it. `false` once it is over and has let go of
    /// every board. Nothing may be lost if this is cancelled.
    async fn advance(&mut self) -> bool;

    fn question(&self) -> Option<&Prompt>;

    /// `None` dismisses the question.
    fn answer(&mut self, typed: Option<String>);

    /// Asks it to end in good order.
    fn stop(&mut self);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// The operator would not wait for it to stop, so a board may be left changed.
    Abandoned,
}

pub async fn drive(work: &mut impl Work) -> Ending {
    let mut interruptions = terminal::interruptions();
    let mut is_stopping = false;
    let mut shown: Option<Prompt> = None;
    loop {
        if work.question() != shown.as_ref() {
            shown = work.question().cloned();
            if let Some(prompt) = &shown {
                terminal::print_open(text::plain(&question(prompt)));
            }
        }
        tokio::select! {
            biased;
            Some(interruption) = interruptions.recv() => {
                if !std::mem::replace(&mut is_stopping, true) {
                    terminal::complain("\nstopping, and restoring whatever was changed; Ctrl-C again leaves it as it is");
                    work.stop();
                } else if interruption == Interruption::Key {
                    return Ending::Abandoned;
                }
            }
            goes_on = work.advance() => if !goes_on {
                return Ending::Finished;
            },
            typed = input::line(), if shown.is_some() => {
                shown = None;
                work.answer(typed);
            }
        }
    }
}

pub fn question(Prompt { title, body, kind }: &Prompt) -> String {
    let request = match kind {
        PromptKind::Word(word) => format!("Type '{word}' to continue, anything else to skip: "),
        PromptKind::YesNo => "[y/N] ".to_owned(),
        PromptKind::Continue => "Press Enter to continue: ".to_owned(),
        PromptKind::Text { default } if default.is_empty() => "> ".to_owned(),
        PromptKind::Text { default } => format!("[{default}] > "),
        PromptKind::Menu(entries) => {
            let numbered =
                (1..).zip(entries).map(|(number, entry)| format!("  [{number}] {entry}"));
            numbered.chain(["  [q] abort\n> ".to_owned()]).collect::<Vec<_>>().join("\n")
        }
    };
    format!("\n{title}\n{body}\n{request}")
}

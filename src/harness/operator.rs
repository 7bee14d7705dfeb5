//! Questions for whoever is at the bench.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::oneshot;

use crate::model::{Deadline, EventKind, Events, Prompt, PromptId, PromptKind};

/// An operator who has walked away has declined.
const PROMPT_LIMIT: Duration = Duration::from_mins(10);

#[derive(Clone, Debug)]
pub struct Operator {
    events: Events,
    asked: Arc<Asked>,
}

#[derive(Debug, Default)]
struct Asked {
    /// Without a terminal there is nobody to ask, and nothing waits.
    attended: AtomicBool,
    count: AtomicU64,
    open: Mutex<Option<(PromptId, oneshot::Sender<String>)>>,
}

/// Takes the question off the screen, even when the test that asked is cancelled.
struct PromptGuard<'a>(&'a Events, PromptId);

impl Drop for PromptGuard<'_> {
    fn drop(&mut self) {
        self.0.emit(EventKind::PromptClosed { id: self.1 });
    }
}

impl Operator {
    pub fn new(attended: bool, events: Events) -> Self {
        Self { events, asked: Arc::new(Asked { attended: attended.into(), ..Asked::default() }) }
    }

    pub fn is_present(&self) -> bool {
        self.asked.attended.load(Ordering::Relaxed)
    }

    /// Dismisses the open question and every later one.
    pub fn leave(&self) {
        self.asked.attended.store(false, Ordering::Relaxed);
        self.asked.open.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    /// What was typed, trimmed; `None` if nobody answered or the question was dismissed.
    pub async fn ask(&self, title: &str, body: &str, kind: PromptKind) -> Option<String> {
        if !self.is_present() {
            return None;
        }
        let id = PromptId(self.asked.count.fetch_add(1, Ordering::Relaxed));
        let (answer, answered) = oneshot::channel();
        *self.asked.open.lock().unwrap_or_else(PoisonError::into_inner) = Some((id, answer));
        let prompt = Prompt { title: title.to_owned(), body: body.to_owned(), kind };
        self.events.emit(EventKind::Asked { id, prompt });
        let _guard = PromptGuard(&self.events, id);
        let typed = Deadline::after(PROMPT_LIMIT).wait(answered).await?.ok()?;
        Some(typed.trim().to_owned())
    }

    pub async fn agrees(&self, title: &str, body: &str) -> bool {
        let answer = self.ask(title, body, PromptKind::YesNo).await;
        answer.is_some_and(|answer| Self::is_yes(&answer))
    }

    /// What the operator has observed. `None` for any answer but a yes or a no.
    pub async fn observes(&self, title: &str, question: &str) -> Option<bool> {
        let answer = self.ask(title, question, PromptKind::YesNo).await?;
        let is_no = matches!(answer.to_lowercase().as_str(), "n" | "no");
        Self::is_yes(&answer).then_some(true).or(is_no.then_some(false))
    }

    /// Whether the operator has done this, and not passed it over.
    pub async fn does(&self, title: &str, request: &str) -> bool {
        self.ask(title, request, PromptKind::Continue).await.is_some()
    }

    pub fn is_yes(answer: &str) -> bool {
        matches!(answer.to_lowercase().as_str(), "y" | "yes")
    }

    /// Whether the operator typed out `word`, in any case.
    pub async fn types(&self, word: &str, title: &str, body: &str) -> bool {
        let answer = self.ask(title, body, PromptKind::Word(word.to_owned())).await;
        answer.is_some_and(|answer| answer.eq_ignore_ascii_case(word))
    }

    /// Whether that question was the open one. `None` dismisses it.
    pub fn answer(&self, id: PromptId, typed: Option<String>) -> bool {
        let mut open = self.asked.open.lock().unwrap_or_else(PoisonError::into_inner);
        let Some((_, answer)) = open.take_if(|(open, _)| *open == id) else { return false };
        typed.is_none_or(|typed| answer.send(typed).is_ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::BoardId;

    async fn consents(attended: bool, answer_to: u64, typed: &str) -> bool {
        let operator = Operator::new(attended, Events::channel(BoardId(0)).0);
        let answer = async { operator.answer(PromptId(answer_to), Some(typed.to_owned())) };
        tokio::join!(biased; operator.types("arm", "", ""), answer).0
    }

    #[tokio::test(start_paused = true)]
    async fn only_the_word_itself_in_answer_to_the_open_question_is_consent() {
        assert!(consents(true, 0, " ARM ").await);
        assert!(!consents(true, 0, "yes").await);
        assert!(!consents(true, 0, "").await);
        assert!(!consents(true, 7, "arm").await);
        assert!(!consents(false, 0, "arm").await);
    }
}

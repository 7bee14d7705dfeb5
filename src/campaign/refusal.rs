//! Why a user's input cannot be used.

use std::fmt::Display;
use std::path::Path;

use crate::model::text;

/// The cause, led by the places that hold it: file, case, step.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(String);

impl Refusal {
    pub fn new(cause: impl Display) -> Self {
        Self(text::one_line(&cause.to_string()))
    }
}

/// Turns an error into a refusal that says where it arose.
pub trait Place<T>: Sized {
    fn at(self, place: impl Display) -> Result<T, Refusal>;

    fn in_file(self, path: &Path) -> Result<T, Refusal> {
        self.at(path.display())
    }
}

impl<T, E: Display> Place<T> for Result<T, E> {
    fn at(self, place: impl Display) -> Result<T, Refusal> {
        self.map_err(|cause| Refusal::new(format_args!("{place}: {cause}")))
    }
}

/// Returns from the function with a formatted refusal.
macro_rules! refuse {
    ($($cause:tt)*) => {
        return Err($crate::campaign::Refusal::new(format_args!($($cause)*)))
    };
}
pub(crate) use refuse;

/// The start of `typed`, for quoting in a message.
pub fn excerpt(typed: &str) -> String {
    const LONGEST: usize = 60;
    let mut shown: String = typed.trim().chars().take(LONGEST).collect();
    if shown.len() < typed.trim().len() {
        shown.push('…');
    }
    text::one_line(&shown)
}

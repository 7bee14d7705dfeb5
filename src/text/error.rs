//! Why a user's input cannot be used.

use std::fmt::Display;
use std::path::Path;

/// The cause, led by the places that hold it: file, case, step.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InputError(String);

impl InputError {
    pub fn new(cause: impl Display) -> Self {
        Self(super::one_line(&cause.to_string()))
    }
}

/// Turns an error into a refusal that says where it arose.
pub trait Locate<T>: Sized {
    fn at(self, place: impl Display) -> Result<T, InputError>;

    fn in_file(self, path: &Path) -> Result<T, InputError> {
        self.at(path.display())
    }
}

impl<T, E: Display> Locate<T> for Result<T, E> {
    fn at(self, place: impl Display) -> Result<T, InputError> {
        self.map_err(|cause| InputError::new(format_args!("{place}: {cause}")))
    }
}

/// Returns from the function with a formatted refusal.
macro_rules! bail {
    ($($cause:tt)*) => {
        return Err($crate::text::InputError::new(format_args!($($cause)*)))
    };
}
pub(crate) use bail;

/// The start of `typed`, for quoting in a message.
pub fn excerpt(typed: &str) -> String {
    const LONGEST: usize = 60;
    let mut shown: String = typed.trim().chars().take(LONGEST).collect();
    if shown.len() < typed.trim().len() {
        shown.push('…');
    }
    super::one_line(&shown)
}

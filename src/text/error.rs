//! Errors in words, with the errors that caused them.

use std::error::Error;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

pub type Source = Box<dyn Error + Send + Sync>;

/// The text is whole, for users. The source has the details, for the debug log.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{text}")]
pub struct Message {
    text: String,
    source: Option<Arc<dyn Error + Send + Sync>>,
}

impl Message {
    pub fn new(text: impl Display) -> Self {
        Self { text: text.to_string(), source: None }
    }

    #[must_use]
    pub fn caused_by(self, source: Source) -> Self {
        Self { source: Some(source.into()), ..self }
    }
}

impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Message {}

/// Why a user's input cannot be used: the cause, led by the places that hold it, such as the file,
/// the case and the step.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct InputError(Message);

impl InputError {
    pub fn new(cause: impl Display) -> Self {
        Self(Message::new(super::one_line(&cause.to_string())))
    }
}

/// Turns an error into one that says where in the input it arose.
pub trait Locate<T>: Sized {
    fn at(self, place: impl Display) -> Result<T, InputError>;

    fn in_file(self, path: &Path) -> Result<T, InputError> {
        self.at(path.display())
    }
}

impl<T, E: Into<Source>> Locate<T> for Result<T, E> {
    fn at(self, place: impl Display) -> Result<T, InputError> {
        self.map_err(|source| {
            let source = source.into();
            let InputError(message) = InputError::new(format_args!("{place}: {source}"));
            InputError(message.caused_by(source))
        })
    }
}

/// Returns from the function with a formatted [`InputError`].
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

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn a_located_error_keeps_its_source() {
        let read: io::Result<()> = Err(io::ErrorKind::NotFound.into());
        let error = read.in_file(Path::new("a.ron")).unwrap_err();
        assert_eq!(error.to_string(), "a.ron: entity not found");
        assert_eq!(error.source().unwrap().to_string(), "entity not found");
    }
}

//! Why an exchange with a board did not finish, and who is to blame.

use std::fmt::{self, Display};
use std::time::Duration;

use crate::text::{Message, Source};

/// A wait that reached its deadline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stall {
    operation: String,
    waited: Duration,
    link: Option<String>,
    reached: Option<String>,
}

impl Stall {
    pub fn new(operation: impl Display, waited: Duration) -> Self {
        Self { operation: operation.to_string(), waited, link: None, reached: None }
    }

    /// Names the link that was waited on.
    #[must_use]
    pub fn on(self, link: impl Display) -> Self {
        Self { link: Some(link.to_string()), ..self }
    }

    /// Says how far the operation got.
    #[must_use]
    pub fn reached(self, progress: impl Display) -> Self {
        Self { reached: Some(progress.to_string()), ..self }
    }
}

impl Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} stalled for {:.1}s", self.operation, self.waited.as_secs_f64())?;
        if let Some(link) = &self.link {
            write!(f, " on {link}")?;
        }
        if let Some(reached) = &self.reached {
            write!(f, " ({reached})")?;
        }
        Ok(())
    }
}

impl std::error::Error for Stall {}

/// The first two are findings about the board. The last says nothing about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BenchError {
    #[error(transparent)]
    Stall(#[from] Stall),
    /// The board answered, with a refusal or with something wrong.
    #[error("{0}")]
    Board(String),
    /// The host or the tool let the test down.
    #[error(transparent)]
    Host(Message),
}

impl BenchError {
    pub fn board(finding: impl Display) -> Self {
        Self::Board(finding.to_string())
    }

    pub fn host(cause: impl Display) -> Self {
        Self::Host(Message::new(cause))
    }

    /// Blames the host for an error, such as a stall in a wait on something other than the board.
    pub fn host_from(source: impl Into<Source>) -> Self {
        let source = source.into();
        Self::Host(Message::new(&source).caused_by(source))
    }

    /// An error of the host's, of the form "cannot `action`: `source`".
    pub fn cannot(action: impl Display, source: impl Into<Source>) -> Self {
        let source = source.into();
        Self::Host(Message::new(format_args!("cannot {action}: {source}")).caused_by(source))
    }
}

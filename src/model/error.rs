//! Why an exchange with a board did not finish, and who is to blame.

use std::fmt::{self, Display};
use std::time::Duration;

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
    #[error("{0}")]
    Host(String),
}

impl BenchError {
    pub fn board(finding: impl Display) -> Self {
        Self::Board(finding.to_string())
    }

    /// Also for a wait on something other than the board, whose stall is not the board's.
    pub fn host(cause: impl Display) -> Self {
        Self::Host(cause.to_string())
    }

    /// A host fault of the form "cannot `action`: `cause`".
    pub fn cannot(action: impl Display, cause: impl Display) -> Self {
        Self::Host(format!("cannot {action}: {cause}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_reads_like_a_finding() {
        let stall = Stall::new("download", Duration::from_secs(5)).on("usb").reached("3 of 9 B");
        assert_eq!(stall.to_string(), "download stalled for 5.0s on usb (3 of 9 B)");
    }
}

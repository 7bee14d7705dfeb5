//! The ways for a test to end early.

use std::fmt::Display;

use crate::model::{BenchError, Exit};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// A failed check has been reported, and there is no point in going on.
    Failed,
    /// This check is to be reported as failed. One of the host's is an error instead.
    Error {
        check: String,
        error: BenchError,
    },
    Skip(String),
    /// The cause has been reported, and the job ends with this code.
    Exit(Exit),
}

impl From<Exit> for Stop {
    fn from(exit: Exit) -> Self {
        Self::Exit(exit)
    }
}

impl Stop {
    /// The job does not suit this board, which is no fault of the board's.
    pub fn skip(cause: impl Display) -> Self {
        Self::Skip(cause.to_string())
    }

    pub fn fail(check: impl Display, finding: impl Display) -> Self {
        Self::Error { check: check.to_string(), error: BenchError::board(finding) }
    }
}

/// Names the check that an error fails.
pub trait OrFail<T> {
    fn or_fail(self, check: impl Display) -> Result<T, Stop>;
}

impl<T, E: Into<BenchError>> OrFail<T> for Result<T, E> {
    fn or_fail(self, check: impl Display) -> Result<T, Stop> {
        self.map_err(|error| Stop::Error { check: check.to_string(), error: error.into() })
    }
}

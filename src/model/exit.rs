//! Exit codes. They are stable across releases.

use serde::{Deserialize, Serialize};

use super::Outcome;

/// How a run, or any other job of the program, ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Passed = 0,
    /// A check failed.
    Failed = 1,
    /// Usage or set-up: nothing was tested.
    Setup = 2,
    /// The tool or the host broke in mid-run, so there is no verdict.
    Error = 3,
    /// Nothing failed, but the board is not as it was found.
    Unrestored = 4,
    /// Nothing but skips.
    Skipped = 75,
    Interrupted = 130,
}

impl Exit {
    /// The exit code of several tests, boards or cases together. A board that is not restored
    /// comes first, unless one has failed. With nothing at all, it is `Skipped`.
    pub fn worst(exits: impl IntoIterator<Item = Self>) -> Self {
        let exits = Vec::from_iter(exits);
        if exits.contains(&Self::Unrestored) && !exits.contains(&Self::Failed) {
            return Self::Unrestored;
        }
        let ranked = [Self::Interrupted, Self::Failed, Self::Setup, Self::Error, Self::Passed];
        ranked.into_iter().find(|exit| exits.contains(exit)).unwrap_or(Self::Skipped)
    }

    /// `other`, unless this already says that something went wrong.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        if matches!(self, Self::Passed | Self::Skipped) { other } else { self }
    }
}

impl From<Outcome> for Exit {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Pass => Self::Passed,
            Outcome::Fail => Self::Failed,
            Outcome::Skip => Self::Skipped,
            Outcome::Cancelled => Self::Interrupted,
            Outcome::Error => Self::Error,
        }
    }
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

#[cfg(test)]
mod tests {
    use super::Exit::{self, *};

    #[test]
    fn the_worst_news_wins() {
        for (exits, worst) in [
            (&[][..], Skipped),
            (&[Skipped, Passed], Passed),
            (&[Passed, Error], Error),
            (&[Error, Failed], Failed),
            (&[Failed, Interrupted], Interrupted),
            (&[Interrupted, Unrestored], Unrestored),
            (&[Unrestored, Failed], Failed),
        ] {
            assert_eq!(Exit::worst(exits.iter().copied()), worst, "{exits:?}");
        }
    }
}

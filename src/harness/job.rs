//! Work on one board, which the engine supervises: a test, a flash, a download or a restore.

use std::fmt::{self, Debug};

use futures_util::future::BoxFuture;

use super::{Bench, Stop};
use crate::board::restore::{Restored, Unrestored};
use crate::model::Capabilities;

pub trait Job: Send + Sync {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>>;

    /// Reports the restore that followed as checks, for a job whose verdict includes it.
    fn finish(&self, _bench: &Bench, _restore: &Result<Restored, Unrestored>) {}

    fn access(&self) -> Access {
        Access::Write
    }

    /// It may restart the board, which would end a log that the user has running.
    fn reboots(&self) -> bool {
        true
    }

    /// One of its shell commands can arm the board, so the last look must wait for commander.
    fn can_cause_arming(&self) -> bool {
        true
    }

    /// It waits until the board has been up for so many seconds.
    fn settle_seconds(&self) -> f64 {
        0.0
    }

    /// On such a board it changes nothing that another job looks at, so it may run while that one
    /// would wait.
    fn leaves_no_trace(&self, _board: &Capabilities) -> bool {
        false
    }

    /// How it drives an output, if that is known before it starts.
    fn drives_outputs(&self) -> Option<String> {
        None
    }

    fn declared_checks(&self) -> Vec<DeclaredCheck> {
        Vec::new()
    }
}

impl Debug for dyn Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Job")
    }
}

/// What a job needs of the board before it starts, and what the engine does after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// A disarmed board with no open journal. What the job journals is undone afterwards.
    Write,
    /// A board with no open journal. It may be armed.
    Read,
    /// A board in any state. An open journal is left to the job.
    AsFound,
    /// The job looks for the board itself, and makes it come and go.
    Bootloader,
}

/// A check that a profile spells out, and the limits that it sets for its figure.
#[derive(Clone, Debug, PartialEq)]
pub struct DeclaredCheck {
    pub check: String,
    pub min: Option<f64>,
    pub max: Option<f64>,
}

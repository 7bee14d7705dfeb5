//! Puts firmware on a board. Each step reports its findings as checks, under px4bench's names, and
//! gives the exit code if it does not pass.

mod catch;
pub mod install;
mod port;
pub mod search;
pub mod source;

use std::fmt::Display;
use std::path::PathBuf;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use self::source::LoadedImage;
pub use self::source::{FirmwareSource, FlashOptions};
use crate::board::ConnectError;
use crate::harness::Bench;
use crate::harness::{Access, Job, Stop};
use crate::link::{DialError, Stage};
use crate::model::{BenchError, Exit, Identity};

/// Flashes a file, with no run around it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flash {
    pub file: PathBuf,
    #[serde(default)]
    pub options: FlashOptions,
}

impl Job for Flash {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        self.run(bench).boxed()
    }

    fn access(&self) -> Access {
        Access::Bootloader
    }
}

impl Flash {
    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        let loaded = LoadedImage::of_file(bench, &self.file).await?;
        install::install(bench, search::find(bench).await?, &loaded, &self.options).await?;
        if bench.board.journal().is_ok_and(|journal| journal.is_some()) {
            bench.warn("an earlier run left this board changed; `fmubench restore` puts it back");
        }
        Ok(())
    }
}

pub async fn connect(bench: &Bench) -> Result<Identity, Exit> {
    bench.doing("connecting");
    let (link, error) = match bench.connect().await {
        Ok(identity) => return Ok(identity),
        Err(error) => (bench.link(), error),
    };
    // Not every bootloader can be told by its USB name.
    let is_silent = link.status(|status| status.stage == Stage::Silent);
    if is_silent && link.reaches_bootloader() && catch::is_waiting(link).await {
        let cause = format!("no heartbeat on {}: {}", link.full_name(), DialError::Bootloader);
        return Err(cause).or_exit(bench, "connect", Exit::Setup);
    }
    Err(fail_connect(bench, &error))
}

fn fail_connect(bench: &Bench, error: &ConnectError) -> Exit {
    let is_nameless = matches!(error, ConnectError::NoIdentity(_));
    bench.blame(if is_nameless { "board_identity" } else { "connect" }, &error.clone().into());
    Exit::Setup
}

/// Reports an error of the set-up, which fails no check.
fn setup_error(bench: &Bench, check: &str, cause: impl Display) -> Exit {
    bench.blame(check, &BenchError::host(format_args!("{check}: {cause}")));
    Exit::Setup
}

/// In px4bench's words, and with its spacing.
pub fn compared(reported: &str, expected: impl Display) -> String {
    format!("board reports {reported} , expected {expected}")
}

pub trait OrExit<T> {
    /// Reports an error as this check's failure.
    fn or_exit(self, bench: &Bench, check: &str, exit: Exit) -> Result<T, Exit>;
}

impl<T, E: Display> OrExit<T> for Result<T, E> {
    fn or_exit(self, bench: &Bench, check: &str, exit: Exit) -> Result<T, Exit> {
        self.map_err(|error| {
            bench.fail(check, error);
            // The bench may have found the host to be at fault.
            if exit == Exit::Failed && bench.tally().failure.is_none() { Exit::Error } else { exit }
        })
    }
}

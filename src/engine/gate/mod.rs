//! The firmware gate: no test runs on firmware that nobody has named.
//!
//! Each step reports its findings as checks, under px4bench's names, and gives the run's exit
//! code if it does not pass.

mod catch;
mod install;
mod menu;
mod port;
mod search;
mod source;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::path::Path;

use self::search::Found;
use self::source::Delivery;
pub use self::source::{Source, Supply};
use super::recovery;
use crate::board::ConnectError;
use crate::firmware::GitHash;
use crate::harness::Bench;
use crate::link::{DialError, Stage};
use crate::model::{Exit, Fault, Firmware, Identity};

const KEPT: &str = "kept firmware already on the board";
const NO_CHOICE: &str = "say which firmware is being tested, as there is no terminal to ask on: \
    pass --firmware FILE, --build, --release TAG, --expect-hash PREFIX or --any-firmware";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gate {
    /// The operator chooses.
    Ask(Supply),
    Any,
    Expect(GitHash),
    Flash(Source, Supply),
}

pub(super) async fn pass(bench: &Bench, gate: &Gate) -> Result<Firmware, Exit> {
    match gate {
        Gate::Any => {
            let Identity { git_hash, .. } = connect(bench).await?;
            keep(bench, KEPT, true, format!("any-firmware: testing {git_hash} as-is")).await
        }
        Gate::Expect(hash) => {
            let Identity { git_hash, .. } = connect(bench).await?;
            keep(bench, KEPT, hash.matches(&git_hash), compared(&git_hash, hash)).await
        }
        // A bad file is refused before the board is touched.
        Gate::Flash(Source::File(path), supply) => {
            replace(bench, Delivery::of_file(bench, path).await?, supply).await
        }
        Gate::Flash(source, supply) => {
            let survey = search::survey(bench).await?;
            replace(bench, source.deliver(bench, supply, &survey).await?, supply).await
        }
        Gate::Ask(_) if !bench.operator.is_present() => {
            Err(NO_CHOICE).or_exit(bench, "firmware_gate", Exit::Setup)
        }
        Gate::Ask(supply) => ask(bench, supply).await,
    }
}

/// Flashes a file, with no run around it.
pub(super) async fn flash(bench: &Bench, file: &Path, supply: &Supply) -> Result<(), Exit> {
    let delivery = Delivery::of_file(bench, file).await?;
    install::install(bench, search::find(bench).await?, &delivery, supply).await?;
    if bench.board.journal().is_ok_and(|journal| journal.is_some()) {
        bench.warn("an earlier run left this board changed; `fmubench restore` puts it back");
    }
    Ok(())
}

async fn ask(bench: &Bench, supply: &Supply) -> Result<Firmware, Exit> {
    let survey = search::survey(bench).await?;
    let chosen = menu::choose(bench, &survey, supply).await.ok_or("aborted by operator");
    match chosen.or_exit(bench, "firmware_gate", Exit::Setup)? {
        menu::Choice::Keep => {
            // The menu may have been open for minutes.
            let Identity { git_hash, .. } = connect(bench).await?;
            let detail = format!("operator kept current firmware {git_hash}");
            keep(bench, &format!("operator {KEPT}"), true, detail).await
        }
        menu::Choice::Flash(source) => {
            replace(bench, source.deliver(bench, supply, &survey).await?, supply).await
        }
    }
}

async fn keep(bench: &Bench, source: &str, passed: bool, detail: String) -> Result<Firmware, Exit> {
    recovery::clear_the_way(bench).await?;
    let kept = Firmware { source: source.to_owned(), image_sha256: None };
    bench.check("firmware_identity", passed, detail).then_some(kept).ok_or(Exit::Failed)
}

async fn replace(bench: &Bench, delivery: Delivery, supply: &Supply) -> Result<Firmware, Exit> {
    let found = search::find(bench).await?;
    // A journal is best undone under the firmware that it was written for. But a board that was
    // found in its bootloader can be named, and its journal looked up, only afterwards.
    if matches!(found, Found::Firmware(_)) {
        recovery::clear_the_way(bench).await?;
    }
    install::install(bench, found, &delivery, supply).await?;
    recovery::clear_the_way(bench).await?;
    Ok(Firmware { source: delivery.source, image_sha256: Some(delivery.image.sha256) })
}

async fn connect(bench: &Bench) -> Result<Identity, Exit> {
    bench.doing("connecting");
    let (link, error) = match bench.board.connect(bench.connect_timeout).await {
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

/// Reports a fault of the set-up, which fails no check.
fn refuse(bench: &Bench, check: &str, cause: impl Display) -> Exit {
    bench.blame(check, &Fault::host(format_args!("{check}: {cause}")));
    Exit::Setup
}

/// In px4bench's words, and with its spacing.
fn compared(reported: &str, expected: impl Display) -> String {
    format!("board reports {reported} , expected {expected}")
}

trait OrExit<T> {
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

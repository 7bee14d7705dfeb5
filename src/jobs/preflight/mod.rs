//! The firmware gate: no test runs on firmware that nobody has named.
//!
//! Each step reports its findings as checks, under px4bench's names, and gives the run's exit
//! code if it does not pass.

mod menu;
#[cfg(test)]
mod tests;

use super::flash::search::{self, Found};
use super::flash::source::Delivery;
use super::flash::{OrExit, Source, Supply, compared, connect, install};
use super::restore;
use crate::firmware::GitHash;
use crate::harness::Bench;
use crate::model::{Exit, Firmware, Identity};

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

pub async fn pass(bench: &Bench, gate: &Gate) -> Result<Firmware, Exit> {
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
    restore::clear_the_way(bench).await?;
    let kept = Firmware { source: source.to_owned(), image_sha256: None };
    bench.check("firmware_identity", passed, detail).then_some(kept).ok_or(Exit::Failed)
}

async fn replace(bench: &Bench, delivery: Delivery, supply: &Supply) -> Result<Firmware, Exit> {
    let found = search::find(bench).await?;
    // A journal is best undone under the firmware that it was written for. But a board that was
    // found in its bootloader can be named, and its journal looked up, only afterwards.
    if matches!(found, Found::Firmware(_)) {
        restore::clear_the_way(bench).await?;
    }
    install::install(bench, found, &delivery, supply).await?;
    restore::clear_the_way(bench).await?;
    Ok(Firmware { source: delivery.source, image_sha256: Some(delivery.image.sha256) })
}

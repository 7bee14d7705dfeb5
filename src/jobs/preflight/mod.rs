//! The firmware gate: no test runs on firmware that nobody has named.
//!
//! Each step reports its findings as checks, under px4bench's names, and gives the run's exit
//! code if it does not pass.

mod menu;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use super::flash::search::{self, Found};
use super::flash::source::LoadedImage;
use super::flash::{FirmwareSource, FlashOptions, OrExit, compared, connect, install};
use super::restore;
use crate::firmware::GitHash;
use crate::harness::Bench;
use crate::model::{Exit, Firmware, Identity};

const KEPT: &str = "kept firmware already on the board";
const NO_CHOICE: &str = "say which firmware is being tested, as there is no terminal to ask on: \
    pass --firmware FILE, --build, --release TAG, --expect-hash PREFIX or --any-firmware";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    /// The operator chooses.
    Ask(FlashOptions),
    Any,
    Expect(GitHash),
    Flash(FirmwareSource, FlashOptions),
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
        Gate::Flash(FirmwareSource::File(path), flash_options) => {
            replace(bench, LoadedImage::of_file(bench, path).await?, flash_options).await
        }
        Gate::Flash(source, flash_options) => {
            let board_state = search::board_state(bench).await?;
            replace(
                bench,
                source.load_image(bench, flash_options, &board_state).await?,
                flash_options,
            )
            .await
        }
        Gate::Ask(_) if !bench.operator.is_present() => {
            Err(NO_CHOICE).or_exit(bench, "firmware_gate", Exit::Setup)
        }
        Gate::Ask(flash_options) => ask(bench, flash_options).await,
    }
}

async fn ask(bench: &Bench, flash_options: &FlashOptions) -> Result<Firmware, Exit> {
    let board_state = search::board_state(bench).await?;
    let chosen =
        menu::choose(bench, &board_state, flash_options).await.ok_or("aborted by operator");
    match chosen.or_exit(bench, "firmware_gate", Exit::Setup)? {
        menu::Choice::Keep => {
            // The menu may have been open for minutes.
            let Identity { git_hash, .. } = connect(bench).await?;
            let detail = format!("operator kept current firmware {git_hash}");
            keep(bench, &format!("operator {KEPT}"), true, detail).await
        }
        menu::Choice::Flash(source) => {
            replace(
                bench,
                source.load_image(bench, flash_options, &board_state).await?,
                flash_options,
            )
            .await
        }
    }
}

async fn keep(bench: &Bench, source: &str, passed: bool, detail: String) -> Result<Firmware, Exit> {
    restore::require_closed_journal(bench).await?;
    let kept = Firmware { source: source.to_owned(), image_sha256: None };
    bench.check("firmware_identity", passed, detail).then_some(kept).ok_or(Exit::Failed)
}

async fn replace(
    bench: &Bench,
    loaded: LoadedImage,
    flash_options: &FlashOptions,
) -> Result<Firmware, Exit> {
    let found = search::find(bench).await?;
    // A journal is best undone under the firmware that it was written for. But a board that was
    // found in its bootloader can be named, and its journal looked up, only afterwards.
    if matches!(found, Found::Firmware(_)) {
        restore::require_closed_journal(bench).await?;
    }
    install::install(bench, found, &loaded, flash_options).await?;
    restore::require_closed_journal(bench).await?;
    Ok(Firmware { source: loaded.source, image_sha256: Some(loaded.image.sha256) })
}

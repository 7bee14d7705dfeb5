//! The flags that say which firmware is being tested.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;

use crate::firmware::release::{Api, Repository};
use crate::firmware::{BuildTarget, GitHash};
use crate::harness::options;
use crate::jobs::flash::{FirmwareSource, FlashOptions};
use crate::jobs::preflight::Gate;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Firmware")]
pub struct GateFlags {
    /// Test whatever firmware is on the board
    #[arg(long, group = "gate")]
    any_firmware: bool,
    /// Test only if the board runs this git hash (7 digits or more)
    #[arg(long, group = "gate", value_name = "PREFIX")]
    expect_hash: Option<GitHash>,
    /// Flash this .px4 file first
    #[arg(long, group = "gate", value_name = "FILE")]
    firmware: Option<PathBuf>,
    /// Build a PX4 checkout, and flash that first
    #[arg(long, group = "gate")]
    build: bool,
    /// Download this release, or `latest`, and flash it first
    #[arg(long, group = "gate", value_name = "TAG", value_parser = NonEmptyStringValueParser::new())]
    release: Option<String>,
    #[command(flatten)]
    flash: FlashFlags,
    /// The checkout to build [default: the one that holds the working folder]
    #[arg(long, value_name = "DIR")]
    px4_dir: Option<PathBuf>,
    /// Seconds that a build may take
    #[arg(long, default_value = seconds(FlashOptions::default().build_timeout))]
    #[arg(value_parser = options::seconds, value_name = "SECONDS")]
    build_timeout: Duration,
    /// The repository that has the release
    #[arg(long, default_value_t, value_name = "OWNER/NAME")]
    release_repo: Repository,
    /// A server that answers like GitHub's API. `GH_TOKEN` and `GITHUB_TOKEN` go to GitHub alone
    #[arg(long, default_value_t, value_name = "URL")]
    release_mirror: Api,
}

/// The flags that `fmubench flash` takes too.
#[derive(Clone, Debug, clap::Args)]
pub struct FlashFlags {
    /// The board's build target, such as px4_fmu-v6x or px4_fmu-v6x_rover [default: inferred]
    #[arg(long)]
    target: Option<BuildTarget>,
    /// Seconds that erasing, programming and verifying may take
    #[arg(long, default_value = seconds(FlashOptions::default().flash_timeout))]
    #[arg(value_parser = options::seconds, value_name = "SECONDS")]
    flash_timeout: Duration,
}

impl GateFlags {
    pub fn choice(&self) -> Gate {
        let usual = self.flash.flash_options();
        let flash_options = FlashOptions {
            px4_dir: self.px4_dir.clone().unwrap_or(usual.px4_dir),
            repository: self.release_repo.clone(),
            api: self.release_mirror.clone(),
            build_timeout: self.build_timeout,
            ..usual
        };
        match self {
            Self { any_firmware: true, .. } => Gate::Any,
            Self { expect_hash: Some(hash), .. } => Gate::Expect(hash.clone()),
            Self { firmware: Some(file), .. } => {
                Gate::Flash(FirmwareSource::File(file.clone()), flash_options)
            }
            Self { build: true, .. } => Gate::Flash(FirmwareSource::Build, flash_options),
            Self { release: Some(tag), .. } => {
                Gate::Flash(FirmwareSource::Release(tag.clone()), flash_options)
            }
            _ => Gate::Ask(flash_options),
        }
    }
}

impl FlashFlags {
    pub fn flash_options(&self) -> FlashOptions {
        FlashOptions {
            target: self.target.clone(),
            flash_timeout: self.flash_timeout,
            ..FlashOptions::default()
        }
    }
}

fn seconds(duration: Duration) -> String {
    duration.as_secs().to_string()
}

//! Gets the image that is to be flashed: from a file, a build or a release.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_with::{DurationSecondsWithFrac, serde_as};

use super::search::BoardState;
use super::{OrExit, setup_error};
use crate::firmware::release::{Api, Releases, Repository};
use crate::firmware::{Build, BuildError, BuildTarget, Checkout, Image, boards};
use crate::harness::Bench;
use crate::model::{EventKind, Exit, PromptKind, within};

pub const BUILD: &str = "firmware_build";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FirmwareSource {
    File(PathBuf),
    Build,
    /// A tag, or `latest`.
    Release(String),
}

/// Where firmware is to be had, and how long that may take.
#[serde_as]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FlashOptions {
    /// Inferred from the board if there is none.
    pub target: Option<BuildTarget>,
    /// A PX4 checkout, or a folder in one.
    pub px4_dir: PathBuf,
    pub repository: Repository,
    pub api: Api,
    #[serde_as(as = "DurationSecondsWithFrac<f64>")]
    pub build_timeout: Duration,
    #[serde_as(as = "DurationSecondsWithFrac<f64>")]
    pub flash_timeout: Duration,
}

impl Default for FlashOptions {
    fn default() -> Self {
        Self {
            target: None,
            px4_dir: PathBuf::from("."),
            repository: Repository::default(),
            api: Api::default(),
            build_timeout: Duration::from_mins(30),
            flash_timeout: Duration::from_mins(10),
        }
    }
}

/// An image that has passed `firmware_file`, and its story in px4bench's words.
pub struct LoadedImage {
    pub image: Image,
    /// For `firmware.json`.
    pub source: String,
    /// For the check `firmware_flash`.
    pub summary: String,
}

impl FirmwareSource {
    pub async fn load_image(
        &self,
        bench: &Bench,
        flash_options: &FlashOptions,
        board_state: &BoardState,
    ) -> Result<LoadedImage, Exit> {
        // Said now, and not after a build of half an hour.
        super::install::require_bootloader_port(bench)?;
        match self {
            Self::File(path) => LoadedImage::of_file(bench, path).await,
            Self::Build => {
                let checkout =
                    Checkout::around(&flash_options.px4_dir).or_exit(bench, BUILD, Exit::Setup)?;
                let target =
                    choose_target(bench, flash_options, board_state, Some(&checkout)).await?;
                LoadedImage::of_build(bench, &checkout, &target, flash_options.build_timeout).await
            }
            Self::Release(tag) => {
                let target = choose_target(bench, flash_options, board_state, None).await?;
                LoadedImage::of_release(bench, flash_options, tag, &target).await
            }
        }
    }
}

impl LoadedImage {
    pub async fn of_file(bench: &Bench, path: &Path) -> Result<Self, Exit> {
        let source = format!("flashed local file {}", path.display());
        Ok(Self { image: load(bench, path).await?, summary: source.clone(), source })
    }

    async fn of_build(
        bench: &Bench,
        checkout: &Checkout,
        target: &BuildTarget,
        limit: Duration,
    ) -> Result<Self, Exit> {
        let build = checkout.build_of(target).or_exit(bench, "firmware_target", Exit::Setup)?;
        report_capabilities(bench, &build, target).await;
        bench.note(format_args!("building: make {target} (in {})", checkout.root().display()));
        bench.doing(format_args!("building {target}"));
        let making = build.make(|line| {
            bench.show_life();
            bench.emit(EventKind::Output { text: line.to_owned() });
        });
        let made = within(limit, "the build (--build-timeout)", making).await;
        let path = match made.map_err(|stall| setup_error(bench, BUILD, stall))? {
            Err(error @ BuildError::NoMake(_)) => return Err(setup_error(bench, BUILD, error)),
            made => made.or_exit(bench, BUILD, Exit::Failed)?,
        };
        bench.pass(BUILD, path.display());
        let image = load(bench, &path).await?;
        let head = checkout.head().await.map(|head| head.to_string());
        if let Some(head) = head.as_ref().filter(|head| !image.is_built_from(head)) {
            bench.warn(format_args!("the image is not built from HEAD {head}; a stale build?"));
        }
        let head = head.as_deref().unwrap_or("unknown");
        Ok(Self {
            image,
            source: format!("built {target} from source tree (HEAD {head})"),
            summary: format!("built and flashed {target} from this tree"),
        })
    }

    async fn of_release(
        bench: &Bench,
        flash_options: &FlashOptions,
        tag: &str,
        target: &BuildTarget,
    ) -> Result<Self, Exit> {
        let FlashOptions { repository, api, .. } = flash_options;
        let name = target.file_name();
        bench.note(format_args!("fetching {name} of {repository} {tag} from {api}"));
        bench.doing(format_args!("fetching {name}"));
        let show = |done: u64, total: Option<u64>| {
            let kib = |bytes| (bytes / 1024) as usize;
            bench.advance("downloading, KiB", kib(done), kib(total.unwrap_or(done)));
        };
        let fetched = Releases::new(api.clone(), repository.clone()).fetch(tag, target, show).await;
        let fetched = fetched.or_exit(bench, "firmware_download", Exit::Failed)?;
        let path = &fetched.path;
        let tag = &fetched.tag;
        let remark = if fetched.was_cached { " (cached)" } else { "" };
        bench.pass("firmware_download", format_args!("{}{remark}", path.display()));
        // A release's files can be replaced, so the report keeps the one that was tested.
        if !bench.artifact_path(&name).is_ok_and(|copy| fs::copy(path, copy).is_ok()) {
            bench.warn(format_args!("{name} could not be copied into the report's folder"));
        }
        describe(bench, path, &fetched.image);
        Ok(Self {
            image: fetched.image,
            source: format!("GitHub release {tag} ({target})"),
            summary: format!("flashed release {tag} ({target})"),
        })
    }
}

async fn load(bench: &Bench, path: &Path) -> Result<Image, Exit> {
    let owned = path.to_owned();
    let loaded = tokio::task::spawn_blocking(move || Image::load(&owned)).await;
    let image = loaded
        .or_exit(bench, "firmware_file", Exit::Error)?
        .map_err(|error| format!("{} {error}", path.display()))
        .or_exit(bench, "firmware_file", Exit::Setup)?;
    describe(bench, path, &image);
    Ok(image)
}

fn describe(bench: &Bench, path: &Path, image: &Image) {
    let Image { board_id, git_identity, sha256, .. } = image;
    let path = path.display();
    let identity = git_identity.as_deref().unwrap_or("no git identity");
    let detail = format!("{path} ({identity:.80}, board_id {board_id}, SHA-256 {sha256})");
    bench.pass("firmware_file", detail);
}

/// Never stops a build: a missing module only makes a test skip.
async fn report_capabilities(bench: &Bench, build: &Build, target: &BuildTarget) {
    let capabilities = match build.capabilities() {
        Ok(capabilities) => capabilities,
        Err(error) => return bench.warn(format_args!("no capability report: {error}")),
    };
    bench.emit(EventKind::Output { text: capabilities.to_string() });
    let missing = capabilities.missing().join(", ");
    let config = capabilities.config.display();
    if missing.is_empty() {
        let detail = format!("{target}: all bench-relevant modules included");
        return bench.pass("build_capabilities", detail);
    }
    let lines = capabilities.missing_lines();
    let body = format!("This build lacks {missing}:\n{lines}Append those lines to {config}?");
    if !bench.operator.agrees("Add the missing modules?", &body).await {
        return bench.note(format_args!("this build lacks {missing}; their tests will be skipped"));
    }
    match capabilities.add_missing() {
        Ok(()) => bench.note(format_args!("added {missing} to {config}; this is not committed")),
        Err(error) => bench.warn(error),
    }
}

/// The target that the user named or the board implies, or else why there is none.
pub fn infer_target(
    flash_options: &FlashOptions,
    board_state: &BoardState,
    checkout: Option<&Checkout>,
) -> Result<BuildTarget, String> {
    match (&flash_options.target, board_state) {
        (Some(target), _) => Ok(target.clone()),
        (None, BoardState::Running(identity)) => {
            let hw_arch =
                identity.hw_arch.as_deref().ok_or("the board did not report a HW arch")?;
            let listed = boards::by_hw_arch(hw_arch).and_then(|model| model.target.parse().ok());
            let known = listed.or_else(|| checkout?.target_of(hw_arch));
            known.ok_or_else(|| format!("no known target has the HW arch {hw_arch}"))
        }
        (None, BoardState::Foreign { name, board_id: None }) => {
            Err(format!("the board runs {name}, and did not report its board_id"))
        }
        (
            None,
            BoardState::InBootloader { board_id }
            | BoardState::Foreign { board_id: Some(board_id), .. },
        ) => {
            // A few boards without USB borrow the id of the Pixhawk that they are modelled on.
            let models =
                boards::all().iter().filter(|m| m.board_id == *board_id && !m.usb.is_empty());
            match &models.map(|model| model.target.as_str()).collect::<Vec<_>>()[..] {
                [] => Err(format!("no known target has the bootloader's board_id {board_id}")),
                [only] => only.parse(),
                several => Err(format!("board_id {board_id} is that of {}", several.join(" and "))),
            }
        }
    }
}

async fn choose_target(
    bench: &Bench,
    flash_options: &FlashOptions,
    board_state: &BoardState,
    checkout: Option<&Checkout>,
) -> Result<BuildTarget, Exit> {
    let target = match infer_target(flash_options, board_state, checkout) {
        Ok(target) => Ok(target),
        Err(cause) => {
            let body = format!("{cause}.\nName the target, such as px4_fmu-v6x.");
            let asked =
                bench.operator.ask("Target", &body, PromptKind::Text { default: String::new() });
            match asked.await.filter(|typed| !typed.is_empty()) {
                Some(typed) => typed.parse(),
                None => Err(format!("{cause}; pass --target (such as --target px4_fmu-v6x)")),
            }
        }
    };
    let target = target.or_exit(bench, "firmware_target", Exit::Setup)?;
    bench.note(format_args!("target: {target}"));
    Ok(target)
}

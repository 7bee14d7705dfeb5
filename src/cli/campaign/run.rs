//! `fmubench campaign run` and `search`.

use std::num::{NonZeroU16, NonZeroUsize};
use std::path::{Path, PathBuf};

use super::files::CaseArgs;
use super::follow::follow;
use super::{number, rate};
use crate::campaign::assess::{Level, Scoring};
use crate::campaign::cases::Format;
use crate::campaign::hitl::Hitl;
use crate::campaign::plan::grid::{Span, Varied};
use crate::campaign::plan::search;
use crate::campaign::runner::{Autopilot, Campaign, Extras, Folder, Header};
use crate::campaign::safety::FlightOutcome;
use crate::campaign::sitl::{Build, Cores, LAST_INSTANCE, Sitl};
use crate::campaign::vision::broadcast::Broadcast;
use crate::campaign::{CampaignPlan, Gates, PlanOptions, Shard, Sources};
use crate::cli::connection::LinkFlags;
use crate::harness::Permissions;
use crate::link::Endpoint;
use crate::model::Exit;
use crate::text::{InputError, Locate, bail};

/// Fly, record and judge the selected cases
#[derive(Debug, clap::Args)]
#[command(override_usage = "fmubench campaign run [OPTIONS] <FILE>... <CONNECTION | --px4 BUILD>")]
pub struct Run {
    /// Fly each of these values of a scenario's variable, such as k=0.4,0.8 or k=0..1:0.25; repeat it for a grid
    #[arg(long, value_name = "NAME=VALUES")]
    vary: Vec<Varied>,
    /// Fly only rounds K, K+N, K+2N and so on; K counts from 1
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Keep this SQLite library in step with a JSON file: its cases, their statuses and their results
    #[arg(long, value_name = "DB")]
    library: Option<PathBuf>,
    /// Print lines instead of opening the console, as happens without a terminal
    #[arg(long)]
    plain: bool,
    #[command(flatten)]
    flying: FlyingArgs,
}

/// Find the value of a variable at which a scenario's expectations stop holding
#[derive(Debug, clap::Args)]
#[command(
    override_usage = "fmubench campaign search [OPTIONS] --vary <NAME=FROM..TO> <FILE> <CONNECTION | --px4 BUILD>"
)]
pub struct Search {
    /// The variable and its range, such as k=0..1; add a step as in k=0..1:0.05 [default step: 0.01,
    /// or the finest that needs no more than ten flights]
    #[arg(long, value_name = "NAME=FROM..TO")]
    vary: Span,
    /// A search always prints lines
    #[arg(long, hide = true)]
    plain: bool,
    #[command(flatten)]
    flying: FlyingArgs,
}

#[derive(Debug, clap::Args)]
struct FlyingArgs {
    /// Scenario files, or RflySim's, one for each airframe; then, unless --px4 is given, the
    /// CONNECTION of a board to fly in HITL, or sim: for the virtual one
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Fly on this PX4 SITL build, such as PX4-Autopilot/build/px4_sitl_default
    #[arg(long, value_name = "BUILD")]
    px4: Option<PathBuf>,
    /// The lowest SITL instance number to use; numbers that are in use are skipped
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u8).range(..=i64::from(LAST_INSTANCE)))]
    first_instance: u8,
    /// Fly this many rounds at once
    #[arg(long, short, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// Let SITL fly no faster than this many times real time, to watch it [default: as fast as it goes]
    #[arg(long, value_name = "FACTOR", value_parser = speed, requires = "px4")]
    speed: Option<f64>,
    /// Go on with the interrupted run in this folder; repeat its other arguments
    #[arg(long, value_name = "FOLDER")]
    resume: Option<PathBuf>,
    /// Where each run gets its new folder
    #[arg(long, value_name = "DIR", default_value = "bench_reports")]
    report_dir: PathBuf,
    /// Fail a case with this outcome or a worse one
    #[arg(long, value_name = "OUTCOME", value_enum, ignore_case = true)]
    fail_on: Option<FlightOutcome>,
    /// Fail a case at this level of RflySim's, or a worse one
    #[arg(long, value_name = "LEVEL", value_enum, ignore_case = true)]
    fail_at: Option<Level>,
    /// Indicators, weights and bounds for RflySim's score [default: roll rate alone]
    #[arg(long, value_name = "RON")]
    scoring: Option<PathBuf>,
    /// Seeds all noise, gusts and camera faults
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Fly everything with this many seeds, counting up from --seed
    #[arg(long, value_name = "N")]
    seeds: Option<NonZeroU16>,
    /// Also write each flight's ULog as CSV files
    #[arg(long)]
    ulog_csv: bool,
    /// Keep and publish at most this many camera frames of each simulated second
    #[arg(long, value_name = "HZ", default_value_t = 2.0, value_parser = rate)]
    vision_rate: f64,
    /// Publish the cameras as Motion JPEG on this port of 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "PORT")]
    camera_port: Option<u16>,
    #[command(flatten)]
    board: BoardFlags,
    #[command(flatten)]
    cases: CaseArgs,
    #[command(flatten)]
    link: LinkFlags,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "On a board")]
struct BoardFlags {
    /// Arm a board, in simulation, without asking: nothing may be connected to its outputs
    #[arg(long)]
    allow_arming: bool,
    /// Start logs and reboot even where that makes a board delete old logs
    #[arg(long)]
    allow_log_deletion: bool,
    /// Take the functions off px4io's outputs for each flight; they are put back afterwards
    #[arg(long)]
    zero_outputs: bool,
}

pub async fn run(Run { vary, shard, library, plain, flying }: Run) -> Result<Exit, InputError> {
    let (files, target) = flying.target()?;
    let sources = flying.cases.sources(&files)?;
    let options = PlanOptions { varied: vary, shard, ..flying.options(&target)? };
    let plan = CampaignPlan::new(&sources, options)?;
    target.admit(&plan, flying.jobs)?;
    if let Some(library) = &library {
        fill_library(&sources, library)?;
    }
    let campaign = flying.open(plan, &sources, &target, library).await?;
    Ok(follow(campaign, target, flying.jobs, plain).await)
}

pub async fn search(Search { vary, flying, .. }: Search) -> Result<Exit, InputError> {
    let (files, target) = flying.target()?;
    let sources = flying.cases.sources(&files)?;
    let options = flying.options(&target)?;
    let search = search::Search::new(&vary, options.seeds().count()).at("--vary")?;
    let plan = CampaignPlan::of_search(&sources, options, search)?;
    let is_gated = flying.fail_on.is_some() || flying.fail_at.is_some();
    if !is_gated && plan.flights().any(|flight| flight.script.expectations.is_empty()) {
        bail!("the case has no expectations to search by; give it some, or add --fail-on");
    }
    target.admit(&plan, flying.jobs)?;
    let campaign = flying.open(plan, &sources, &target, None).await?;
    Ok(follow(campaign, target, flying.jobs, true).await)
}

fn fill_library(sources: &Sources, library: &Path) -> Result<(), InputError> {
    match sources {
        Sources::RflySim(sources)
            if let [only] = sources.as_slice()
                && only.file.format != Format::Library =>
        {
            only.file.import_into(library).map(drop)
        }
        _ => bail!("--library takes the cases of one JSON file"),
    }
}

fn speed(typed: &str) -> Result<f64, &'static str> {
    Some(number(typed)?).filter(|&factor| factor >= 0.25).ok_or("it must be at least 0.25")
}

impl FlyingArgs {
    fn options(&self, target: &Autopilot) -> Result<PlanOptions, InputError> {
        Ok(PlanOptions {
            sim_mode: target.sim_mode(),
            scoring: self.scoring.as_deref().map(Scoring::read).transpose()?.unwrap_or_default(),
            seed: self.seed,
            seeds: self.seeds,
            vision_rate_hz: self.vision_rate,
            ..self.cases.options()
        })
    }

    async fn open(
        &self,
        plan: CampaignPlan,
        sources: &Sources,
        target: &Autopilot,
        library: Option<PathBuf>,
    ) -> Result<Campaign, InputError> {
        let cameras = plan.flights().flat_map(|flight| &flight.cameras);
        let broadcast = Broadcast::start(cameras, self.camera_port.unwrap_or_default()).await;
        let broadcast = broadcast.at("cannot publish the cameras")?;
        let header = Header::new(&plan, target, sources.account(&self.cases.options().selection));
        let folder =
            self.resume.as_deref().map_or(Folder::NewUnder(&self.report_dir), Folder::Resumed);
        let gates = Gates { fail_at: self.fail_at, fail_on: self.fail_on };
        let mut campaign = Campaign::open(plan, header, folder, gates)?;
        campaign.extras = Extras { ulog_csv: self.ulog_csv, library, broadcast };
        Ok(campaign)
    }

    /// The case files, and where they fly.
    fn target(&self) -> Result<(Vec<PathBuf>, Autopilot), InputError> {
        let (last, before) = match (&self.px4, self.files.split_last()) {
            (Some(build), _) => {
                let sitl = Sitl {
                    build: Build::find(build)?,
                    first_instance: self.first_instance,
                    speed: self.speed,
                    cores: Cores::for_jobs(self.jobs.get()),
                };
                return Ok((self.files.clone(), Autopilot::Sitl(sitl)));
            }
            (None, Some((last, before))) if !before.is_empty() && !last.is_file() => (last, before),
            (None, _) => {
                return Err(InputError::new(
                    "say where to fly: --px4 BUILD, or after the files a CONNECTION such as sim:",
                ));
            }
        };
        let endpoint: Endpoint = last.to_string_lossy().parse().map_err(InputError::new)?;
        let permissions = Permissions {
            arming: self.board.allow_arming,
            log_deletion: self.board.allow_log_deletion,
            ..Permissions::default()
        };
        let hitl = Hitl::new(self.link.setup(endpoint, None), permissions, self.board.zero_outputs);
        Ok((before.to_vec(), Autopilot::Hitl(Box::new(hitl))))
    }
}

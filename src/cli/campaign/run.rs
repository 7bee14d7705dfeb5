//! `fmubench campaign run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::files::ParseArgs;
use super::follow::follow;
use super::rate;
use crate::campaign::assess::{Level, Scoring};
use crate::campaign::hitl::Hitl;
use crate::campaign::runner::{Autopilot, Campaign, Folder, Header};
use crate::campaign::sitl::{Build, LAST_INSTANCE, Sitl};
use crate::campaign::{CampaignPlan, PlanOptions, Shard};
use crate::cli::connection::LinkFlags;
use crate::harness::Permissions;
use crate::link::Endpoint;
use crate::model::Exit;
use crate::text::InputError;

/// Flies, records and scores the selected cases
#[derive(Debug, clap::Args)]
#[command(override_usage = "fmubench campaign run [OPTIONS] <FILE>... <CONNECTION | --px4 BUILD>")]
pub struct Args {
    /// Case files, one for each airframe; then, unless --px4 is given, the CONNECTION of a board to
    /// fly in HITL, or sim: for the virtual one
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Fly on this PX4 SITL build, such as PX4-Autopilot/build/px4_sitl_default
    #[arg(long, value_name = "BUILD")]
    px4: Option<PathBuf>,
    /// The lowest SITL instance number to use; numbers in use are passed over
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u8).range(..=i64::from(LAST_INSTANCE)))]
    first_instance: u8,
    /// Fly this many rounds at once
    #[arg(long, short, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// Fly only rounds K, K+N, K+2N and so on; K counts from 1
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Go on with the interrupted run in this folder; repeat its other arguments
    #[arg(long, value_name = "FOLDER")]
    resume: Option<PathBuf>,
    /// Where each run gets its new folder
    #[arg(long, value_name = "DIR", default_value = "bench_reports")]
    report_dir: PathBuf,
    /// Fail a case at this level or a worse one
    #[arg(long, value_name = "LEVEL", value_enum, ignore_case = true)]
    fail_at: Option<Level>,
    /// Indicators, weights and bounds in RON [default: roll rate alone]
    #[arg(long, value_name = "RON")]
    scoring: Option<PathBuf>,
    /// Seeds all noise, gusts and camera faults
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// With VISION on, keep at most this many frames of each simulated second
    #[arg(long, value_name = "HZ", default_value_t = 2.0, value_parser = rate)]
    vision_rate: f64,
    /// Print lines instead of opening the console, as happens without a terminal
    #[arg(long)]
    plain: bool,
    #[command(flatten)]
    board: BoardFlags,
    #[command(flatten)]
    parsing: ParseArgs,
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

pub async fn run(args: Args) -> Result<Exit, InputError> {
    let (files, target) = args.target()?;
    let sources = args.parsing.sources(&files)?;
    let selection = args.parsing.selection();
    let readings = sources.iter().flat_map(|source| source.account(&selection)).collect();
    let options = PlanOptions {
        selection,
        sim_mode: target.sim_mode(),
        shard: args.shard,
        vehicle_files: args.parsing.vehicle_files.clone(),
        scoring: args.scoring.as_deref().map(Scoring::read).transpose()?.unwrap_or_default(),
        seed: args.seed,
        vision_rate_hz: args.vision_rate,
    };
    let plan = CampaignPlan::new(&sources, options)?;
    target.admit(&plan, args.jobs)?;
    let header = Header::new(&plan, &target, readings);
    let folder = args.resume.as_deref().map_or(Folder::NewUnder(&args.report_dir), Folder::Resumed);
    let campaign = Campaign::open(plan, header, folder, args.fail_at)?;
    Ok(follow(campaign, target, args.jobs, args.plain).await)
}

impl Args {
    /// The case files, and where they fly.
    fn target(&self) -> Result<(Vec<PathBuf>, Autopilot), InputError> {
        let (last, before) = match (&self.px4, self.files.split_last()) {
            (Some(build), _) => {
                let sitl = Sitl { build: Build::find(build)?, first_instance: self.first_instance };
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

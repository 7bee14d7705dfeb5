//! `fmubench campaign run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::files::ReadingArgs;
use super::{rate, say};
use crate::campaign::assess::{Level, Scoring};
use crate::campaign::{Plan, PlanOptions, Refusal, Setting, Shard};
use crate::cli::terminal;
use crate::engine::campaign::{Build, Campaign, Folder, Header, LAST_INSTANCE, Sitl, Target};
use crate::model::Exit;
use crate::report::campaign::Transcript;

/// Flies, records and scores the selected cases
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Case files, one for each airframe
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Fly on this PX4 SITL build, such as PX4-Autopilot/build/px4_sitl_default
    #[arg(long, value_name = "BUILD")]
    px4: PathBuf,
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
    #[command(flatten)]
    reading: ReadingArgs,
}

pub async fn run(args: Args) -> Result<Exit, Refusal> {
    let sources = args.reading.sources(&args.files)?;
    let selection = args.reading.selection();
    let readings: Vec<_> = sources.iter().flat_map(|source| source.account(&selection)).collect();
    let options = PlanOptions {
        selection,
        setting: Setting::Sitl,
        shard: args.shard,
        vehicle_files: args.reading.vehicle_files.clone(),
        scoring: args.scoring.as_deref().map(Scoring::read).transpose()?.unwrap_or_default(),
        seed: args.seed,
        vision_rate_hz: args.vision_rate,
    };
    let plan = Plan::new(&sources, options)?;
    let build = Build::find(&args.px4)?;
    let target = Arc::new(Target::Sitl(Sitl { build, first_instance: args.first_instance }));
    let header = Header::new(&plan, args.px4.display().to_string(), readings);
    let folder = args.resume.as_deref().map_or(Folder::NewUnder(&args.report_dir), Folder::Resumed);
    let campaign = Campaign::open(plan, header, folder, args.fail_at)?;

    let transcript = Transcript::new(&campaign.plan);
    Transcript::opening(&campaign.run).iter().for_each(say);
    let (cancel, (news, mut heard)) = (CancellationToken::new(), mpsc::unbounded_channel());
    let mut interruptions = terminal::interruptions();
    let printing = async {
        loop {
            tokio::select! {
                news = heard.recv() => match news {
                    Some(news) => transcript.lines(&news).iter().for_each(say),
                    None => break,
                },
                Some(_) = interruptions.recv() => cancel.cancel(),
            }
        }
    };
    let (run, ()) = tokio::join!(campaign.fly(&target, args.jobs, news, &cancel), printing);
    Transcript::closing(&run).iter().for_each(say);
    Ok(run.exit())
}

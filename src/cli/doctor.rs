//! `fmubench doctor`.

use std::path::PathBuf;

use super::connection::{CONNECTION_HELP, LinkFlags};
use crate::board::StateDir;
use crate::doctor::bundle::{self, Bundle};
use crate::doctor::{self, Finding, Level};
use crate::host::debug_log::DebugLog;
use crate::link::Endpoint;
use crate::model::Exit;
use crate::terminal;
use crate::text;

const NO_BOARD: &str = "[FAIL] port: no flight controller is on USB; plug one in with a cable \
    that carries data, or name a radio or a network link: `fmubench doctor CONNECTION`";

/// Find out why a board cannot be reached, and how to fix that; exit 1 if there is a problem
#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(help = format!("{CONNECTION_HELP} [default: every flight controller on USB]"))]
    connection: Option<Endpoint>,
    /// Also pack what a bug report needs into one .tar.gz file [default: fmubench-bundle.tar.gz]
    #[arg(long, num_args = 0..=1, require_equals = true, value_name = "FILE")]
    #[arg(default_missing_value = "fmubench-bundle.tar.gz")]
    bundle: Option<PathBuf>,
    /// A run's folder to put in the bundle, or a folder of runs, of which the newest is taken
    #[arg(long, default_value = "bench_reports", value_name = "DIR", requires = "bundle")]
    report_dir: PathBuf,
    #[command(flatten)]
    link: LinkFlags,
}

pub async fn run(Args { connection, bundle, report_dir, link }: Args) -> Exit {
    let log = DebugLog::default();
    let mut printed = Vec::new();
    let say = |line: String| {
        terminal::print([&line]);
        printed.push(line);
    };
    let exit = log.clone().collect(examine(connection, &link, say)).await;
    let Some(path) = bundle else { return exit };
    let state = StateDir::of_user().ok();
    let bundle =
        Bundle::gather(&printed, log.take(), &report_dir, state.as_ref().map(StateDir::path));
    if let Err(error) = bundle.save(&path) {
        return terminal::setup_error(format_args!("cannot write {}: {error}", path.display()));
    }
    terminal::print([format!("wrote {}, with these files:", path.display())]);
    terminal::print(bundle.contents());
    if !bundle.has_run() {
        terminal::print([format!(
            "It holds no run, because {} has none. To add one, name its folder with --report-dir.",
            report_dir.display()
        )]);
    }
    terminal::print([bundle::PRIVACY]);
    exit
}

async fn examine(
    connection: Option<Endpoint>,
    link: &LinkFlags,
    mut say: impl FnMut(String),
) -> Exit {
    let (findings, boards) = doctor::survey_host();
    findings.iter().map(line).for_each(&mut say);
    let found = || boards.iter().filter_map(|path| path.parse().ok()).collect();
    let endpoints = connection.map_or_else(found, |named| vec![named]);
    if endpoints.is_empty() {
        say(NO_BOARD.to_owned());
        return Exit::Failed;
    }
    let mut is_clear = true;
    for endpoint in endpoints {
        say(text::one_line(&format!("[INFO] examining {endpoint}")));
        match doctor::examine(&link.setup(endpoint, None)).await {
            Ok(findings) => {
                findings.iter().map(line).for_each(&mut say);
                is_clear &= findings.iter().all(|finding| finding.level != Level::Obstacle);
            }
            Err(cause) => return terminal::setup_error(cause),
        }
    }
    if !is_clear {
        return Exit::Failed;
    }
    say("no problem was found".to_owned());
    Exit::Passed
}

fn line(Finding { level, topic, text }: &Finding) -> String {
    let tag = match level {
        Level::Fine => "[PASS]",
        Level::Note => "[INFO]",
        Level::Warning => "[INFO] WARNING:",
        Level::Obstacle => "[FAIL]",
    };
    format!("{tag} {topic}: {text}")
}

//! `fmubench doctor`.

use super::connection::{CONNECTION_HELP, LinkFlags};
use crate::doctor::{self, Finding, Level};
use crate::link::Endpoint;
use crate::model::Exit;
use crate::terminal;
use crate::text;

const NO_BOARD: &str = "[FAIL] port: no flight controller is on USB; plug one in with a cable \
    that carries data, or name a radio or a network link: `fmubench doctor CONNECTION`";

/// Name what is in the way of reaching a board, and the remedy; exit 1 if anything is
#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(help = format!("{CONNECTION_HELP} [default: every flight controller on USB]"))]
    connection: Option<Endpoint>,
    #[command(flatten)]
    link: LinkFlags,
}

pub async fn run(Args { connection, link }: Args) -> Exit {
    let (findings, boards) = doctor::survey_host();
    terminal::print(findings.iter().map(line));
    let found = || boards.iter().filter_map(|path| path.parse().ok()).collect();
    let endpoints = connection.map_or_else(found, |named| vec![named]);
    if endpoints.is_empty() {
        terminal::print([NO_BOARD]);
        return Exit::Failed;
    }
    let mut is_clear = true;
    for endpoint in endpoints {
        terminal::print([text::one_line(&format!("[INFO] examining {endpoint}"))]);
        match doctor::examine(&link.setup(endpoint, None)).await {
            Ok(findings) => {
                terminal::print(findings.iter().map(line));
                is_clear &= findings.iter().all(|finding| finding.level != Level::Obstacle);
            }
            Err(cause) => return terminal::setup_error(cause),
        }
    }
    if !is_clear {
        return Exit::Failed;
    }
    terminal::print(["nothing is in the way"]);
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

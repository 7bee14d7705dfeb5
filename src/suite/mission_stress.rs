//! Uploads, reads back and clears a large mission, again and again.

use clap::value_parser;
use tokio::time::Instant;

use crate::harness::{Bench, OrFail, Stop, Test, log_file};
use crate::link::Link;
use crate::model::BenchError;
use crate::protocol::mission::item::{FRAME_RELATIVE_ALT, WAYPOINT};
use crate::protocol::mission::{self, Item, UploadError};

const BACKUP: &str = "mission_backup";
/// The smallest limit of any board is 50; a board with room for fewer has lost its storage.
const FEWEST_ITEMS: usize = 20;

#[derive(Debug, clap::Args)]
pub struct MissionStress {
    /// Rounds of upload, comparison and clearing; with a second link, every other one uses it
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u16).range(1..))]
    iterations: u16,
    /// Items in each mission
    #[arg(long, default_value_t = 220, value_parser = value_parser!(u16).range(1..))]
    items: u16,
}

impl Test for MissionStress {
    const NAME: &str = "mission_stress";
    const ABOUT: &str = "Upload, compare and clear a large mission, on each link in turn";
    const CAN_CAUSE_ARMING: bool = false;

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        if let Some(second) = bench.board.second_link() {
            bench.board.confirm(second, bench.connect_timeout).await.or_fail("connect")?;
        }
        let stored = bench.stored_mission().await.or_fail(BACKUP)?;
        // The restore proves a mission by a reboot.
        if !stored.is_empty() {
            bench.board.journal_running_log().await.or_fail("journal")?;
            log_file::spare_from_boots(bench, 1).await?;
        }
        bench.back_up_plan(BACKUP, &stored, &[]).await?;

        let mut count = self.items.into();
        let mut stalls = 0;
        let links: Vec<_> = bench.board.links().collect();
        for (iteration, link) in (0..self.iterations).zip(links.iter().cycle()) {
            let round = Round { bench, link, iteration, of: self.iterations };
            let result = round.run(&mut count).await;
            stalls +=
                usize::from(matches!(result, Err(Stop::Error { error: BenchError::Stall(_), .. })));
            bench.report(result);
            if stalls > links.len() {
                bench.note("the remaining rounds are left out after repeated stalls");
                break;
            }
        }
        Ok(())
    }
}

struct Round<'a> {
    bench: &'a Bench,
    link: &'a Link,
    iteration: u16,
    of: u16,
}

impl Round<'_> {
    /// `count` comes down to what the board has room for.
    async fn run(&self, count: &mut usize) -> Result<(), Stop> {
        let bench = self.bench;
        let link = self.link;
        let check = |step| format!("iter{}_{step}", self.iteration);
        let started = Instant::now();
        let sent = self.upload(count).await.or_fail(check("upload"))?;
        bench.pass(
            check("upload"),
            format_args!("[{link}] {count} items in {:.1}s", started.elapsed().as_secs_f64()),
        );

        let read = mission::download(link, &|done, total| self.advance(total + done, total))
            .await
            .or_fail(check("download"))?;
        let difference = mission::difference(&sent, &read);
        let detail = difference.clone().unwrap_or_else(|| format!("{count} items match"));
        bench.require(check("compare"), difference.is_none(), format_args!("[{link}] {detail}"))?;

        mission::clear(link).await.or_fail(check("clear"))?;
        bench.pass(check("clear"), format_args!("[{link}] accepted"));
        let left = mission::download(link, &|_, _| {}).await.or_fail(check("verify_clear"))?.len();
        bench.require(check("verify_clear"), left == 0, format_args!("[{link}] {left} items left"))
    }

    async fn upload(&self, count: &mut usize) -> Result<Vec<Item>, UploadError> {
        loop {
            let items: Vec<_> = (0..*count).map(|seq| waypoint(seq, self.iteration)).collect();
            self.bench.board.journal_our_mission(&items).await?;
            let on_progress = |done, total| self.advance(done, total);
            match mission::upload_ahead(self.link, &items, &on_progress).await {
                Err(full @ UploadError::NoSpace(_)) if *count * 3 / 4 >= FEWEST_ITEMS => {
                    *count = *count * 3 / 4;
                    self.bench.warn(format_args!("{full}; trying {count}"));
                }
                uploaded => return uploaded.map(|()| items),
            }
        }
    }

    /// Each item travels twice in a round.
    fn advance(&self, travelled: usize, items: usize) {
        let done = usize::from(self.iteration) * items * 2 + travelled;
        self.bench.advance(
            format_args!("{} item", self.link),
            done,
            usize::from(self.of) * items * 2,
        );
    }
}

/// Each round's mission differs from the last, so an old one cannot pass for it.
fn waypoint(seq: usize, iteration: u16) -> Item {
    let coordinate =
        |origin: f64| ((origin + 0.0001 * seq as f64) * 1e7) as i32 + i32::from(iteration);
    let position = (coordinate(47.397_742), coordinate(8.545_594), (20 + seq % 50) as f32);
    Item {
        current: seq == 0,
        ..Item::new(WAYPOINT, FRAME_RELATIVE_ALT, [0.0, 2.0, 0.0, 0.0], position)
    }
}

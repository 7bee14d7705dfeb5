//! Tests the card of a build without `sd_bench`: a file is written through MAVFTP, copied by nsh,
//! read back and compared. Only the copy is timed on the board; the rest is as fast as the link.

use std::time::Duration;

use clap::value_parser;
use tokio::time::Instant;

use crate::harness::{Bench, OrFail, Stop, capabilities, options};
use crate::model::{BenchError, Measurement};
use crate::protocol::PX4_CRC32;
use crate::protocol::ftp::{Ftp, Upload};

const WRITE: &str = "card write (MAVFTP)";
const COPY: &str = "card copy (nsh cp)";
const READ: &str = "card read (MAVFTP)";
const COMPARE: &str = "card compare";
/// A slow link sends what it can in this time.
const UPLOAD_TIME: Duration = Duration::from_secs(15);
/// Any card pauses now and then, so only so many slow copies in a row are a verdict.
const MOST_COPIES: usize = 3;
/// Long enough for a copy at 1 KB/s to end, and fail by its figure.
const COPY_TIME_PER_KB: Duration = Duration::from_secs(1);

#[derive(Debug, clap::Args)]
pub struct FileCopy {
    /// Without `sd_bench`: the size of the file that is written, copied and read back
    #[arg(long, default_value_t = 128, value_parser = value_parser!(u16).range(1..=4096))]
    copy_kb: u16,
    /// Without `sd_bench`: the least speed of `cp` on the card, in KB/s
    #[arg(long, default_value_t = 20.0, value_parser = options::amount)]
    min_copy_kbs: f64,
}

impl FileCopy {
    pub async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        let root = bench.board.card_root().await.or_fail(WRITE)?;
        let [original, copy] = ["a", "b"].map(|name| format!("{root}/fmubench_{name}.bin"));
        let ours = [original.clone(), copy.clone()];
        bench
            .board
            .write_journal(|journal| journal.temp_files.extend(ours))
            .await
            .or_fail("journal")?;

        let written = self.write(bench, &original).await?;
        let is_copied = self.copy(bench, &original, &copy, written.len()).await?;
        let (path, how) =
            if is_copied { (&copy, "written, copied") } else { (&original, "written") };
        let read = read(bench, path).await?;
        let differing = written.iter().zip(&read).position(|(ours, theirs)| ours != theirs);
        let size = written.len();
        let size_read = read.len();
        match differing {
            Some(at) => bench.fail(COMPARE, format_args!("byte {at} of {size} came back changed")),
            None if size != size_read => {
                bench.fail(COMPARE, format_args!("{size_read} of {size} B came back"));
            }
            None => bench.pass(COMPARE, format_args!("{size} B {how} and read back unchanged")),
        }
        Ok(())
    }

    /// Gives what the file should hold. It is new each time, so that an old file cannot pass for it.
    async fn write(&self, bench: &Bench, path: &str) -> Result<Vec<u8>, Stop> {
        let mut bytes = vec![0; usize::from(self.copy_kb) * 1024];
        rand::fill(bytes.as_mut_slice());
        let mut ftp = Ftp::new(bench.link());
        let started = Instant::now();
        let on_progress = |done, total| bench.advance("writing byte", done, total);
        match ftp.upload(path, &bytes, UPLOAD_TIME, &on_progress).await.or_fail(WRITE)? {
            Upload::Written(size) => bytes.truncate(size),
            Upload::Protected => {
                let cause = format!("its MAVFTP may not write {path}");
                bench.untested("the card", &cause);
                return Err(Stop::Skip(format!(
                    "{}, and {cause}",
                    capabilities::lack_of("sd_bench")
                )));
            }
        }
        let speed = speed(WRITE, bytes.len(), started.elapsed());
        let crc = ftp.crc(path, bytes.len() as u32).await.or_fail(WRITE)?;
        let is_intact = crc == PX4_CRC32.checksum(&bytes);
        let verdict = if is_intact { "agrees" } else { "differs" };
        let detail = format_args!(
            "{} B at {speed}, as fast as the link; the board's CRC {verdict}",
            bytes.len()
        );
        bench.check(WRITE, is_intact, detail);
        bench.measure(speed);
        Ok(bytes)
    }

    /// Gives whether the build could make the copy.
    async fn copy(&self, bench: &Bench, from: &str, to: &str, size: usize) -> Result<bool, Stop> {
        let capabilities = bench.board.capabilities().await;
        let lacking = ["cp", "time"].into_iter().find(|command| capabilities.lacks(command));
        let line = format!("time \"cp {from} {to}\"");
        let limit = capabilities::COMMAND_LIMIT + COPY_TIME_PER_KB * (size / 1024) as u32;
        let mut best: Option<Measurement> = None;
        for _ in 0..MOST_COPIES {
            bench.doing("copying on the card");
            let output = match lacking {
                Some(_) => None,
                None => capabilities::query(bench, COPY, &line, limit).await?,
            };
            let Some(output) = output else {
                bench
                    .untested("the card's speed", capabilities::lack_of(lacking.unwrap_or("time")));
                return Ok(false);
            };
            if output.succeeded == Some(false) {
                return Err(Stop::fail(COPY, format_args!("it failed: {}", output.summary())));
            }
            let measured = seconds_in(&output.text()).map(|took| speed(COPY, size, took));
            best = best.into_iter().chain(measured).max_by(|a, b| a.value.total_cmp(&b.value));
            if best.as_ref().is_some_and(|best| best.value >= self.min_copy_kbs) {
                break;
            }
        }
        let best = best.ok_or_else(|| Stop::fail(COPY, "`time` printed no time"))?;
        bench.hold_to_limits(best.at_least(self.min_copy_kbs));
        Ok(true)
    }
}

async fn read(bench: &Bench, path: &str) -> Result<Vec<u8>, Stop> {
    let local = bench.artifact_path("read_back.bin")?;
    let started = Instant::now();
    let on_progress = |done, total| bench.advance("reading byte", done, total);
    let mut ftp = Ftp::new(bench.link());
    let download = ftp.download(path, &local, Duration::ZERO, &on_progress).await.or_fail(READ)?;
    bench.measure(speed(READ, download.size as usize, started.elapsed()));
    let unreadable = |error| BenchError::cannot(format_args!("read {}", local.display()), error);
    std::fs::read(&local).map_err(unreadable).or_fail(READ)
}

/// nsh's `time` ends in a line such as `0.0140 sec` (`apps/nshlib/nsh_timcmds.c`).
fn seconds_in(text: &str) -> Option<Duration> {
    let seconds = text.lines().rev().find_map(|line| line.trim().strip_suffix(" sec"))?;
    Duration::try_from_secs_f64(seconds.parse().ok()?).ok()
}

/// NuttX's clock ticks each millisecond.
fn speed(name: &str, bytes: usize, took: Duration) -> Measurement {
    let kb_per_s = bytes as f64 / 1024.0 / took.max(Duration::from_millis(1)).as_secs_f64();
    Measurement::new(name, (kb_per_s * 10.0).round() / 10.0, "KB/s")
}

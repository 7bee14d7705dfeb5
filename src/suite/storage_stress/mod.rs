//! Measures the card with the firmware's own `sd_bench` and `sd_stress`, where it has them.

mod file_copy;

use std::time::Duration;

use clap::value_parser;

use self::file_copy::FileCopy;
use crate::board::nsh::{SdBench, SdStress};
use crate::harness::{Bench, OrFail, Stop, Test, capabilities, options};
use crate::model::{Capabilities, Measurement, MeasurementKind};
use crate::protocol::ftp::Ftp;

/// `sd_stress` works in these, and fails if they exist (`src/systemcmds/sd_stress/sd_stress.cpp`).
const STRESS_FOLDERS: [&str; 2] = ["stress", "moved"];
/// A figure within this factor of its limit gets a warning.
const WARNING_FACTOR: f64 = 4.0;
/// Until this uptime, the logger's start and the first autosave may be using the card.
const CARD_IDLE_S: f64 = 4.0;

#[derive(Debug, clap::Args)]
pub struct StorageStress {
    /// Runs of `sd_bench`, each way
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u16).range(1..))]
    bench_runs: u16,
    /// Length of each run
    #[arg(long, default_value_t = 2000, value_parser = value_parser!(u32).range(1..=600_000))]
    bench_duration_ms: u32,
    /// Bytes in each write
    #[arg(long, default_value_t = 4096, value_parser = value_parser!(u32).range(1..=1 << 20))]
    bench_block: u32,
    /// Least average write speed, in KB/s
    #[arg(long, default_value_t = 100.0, value_parser = options::amount)]
    min_write_kbs: f64,
    /// Least average read speed, in KB/s
    #[arg(long, default_value_t = 200.0, value_parser = options::amount)]
    min_read_kbs: f64,
    /// Longest fsync
    #[arg(long, default_value_t = 500.0, value_parser = options::amount)]
    max_fsync_ms: f64,
    /// Longest single write, which is what makes the logger drop data
    #[arg(long, default_value_t = 500.0, value_parser = options::amount)]
    max_write_ms: f64,
    /// Iterations of `sd_stress`
    #[arg(long, default_value_t = 2, value_parser = value_parser!(u16).range(1..))]
    stress_runs: u16,
    /// Bytes in each of its files
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(1..=1 << 20))]
    stress_bytes: u32,
    #[command(flatten)]
    file_copy: FileCopy,
}

impl Test for StorageStress {
    const NAME: &str = "storage_stress";
    const ABOUT: &str = "Measure the SD card's speed and latency, and verify what it stores";
    const CAN_CAUSE_ARMING: bool = false;

    /// `sd_bench` and `sd_stress` are tasks of their own. A copy uses the stacks of nsh and MAVLink.
    fn leaves_no_trace(&self, board: &Capabilities) -> bool {
        board.commands.as_ref().is_some_and(|commands| commands.contains("sd_bench"))
    }

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        bench.heartbeat("connect", bench.link()).await?;
        bench.shell().open().await.or_fail("shell open")?;
        capabilities::require_card(bench).await?;
        capabilities::wait_for_uptime(bench, CARD_IDLE_S).await;
        if capabilities::has(bench, "probe", "sd_bench -x").await? {
            self.benchmark(bench).await?;
        } else {
            bench.untested("the card's longest write and fsync", capabilities::lack_of("sd_bench"));
            self.file_copy.run(bench).await?;
        }
        bench.cite(None);
        if capabilities::has(bench, "probe", "sd_stress -x").await? {
            bench.report(self.stress(bench).await);
        } else {
            bench.untested("making and renaming many files", capabilities::lack_of("sd_stress"));
        }
        Ok(())
    }
}

impl StorageStress {
    async fn benchmark(&self, bench: &Bench) -> Result<(), Stop> {
        let Self { bench_runs: runs, bench_duration_ms: duration, bench_block: block, .. } = *self;
        let line = format!("sd_bench -r {runs} -d {duration} -b {block} -v");
        let limit =
            Duration::from_millis(duration.into()) * u32::from(runs) * 2 + Duration::from_mins(1);
        bench.doing("sd_bench");
        let is_complete = |found: SdBench| {
            found.read_kb_per_s.and(found.write_kb_per_s).is_some()
                && found.write_runs.len() >= runs.into()
        };
        let output = bench.shell().query_until(&line, limit, |output| {
            SdBench::parse(&output.with_tails).is_ok_and(is_complete)
        });
        let output = output.await.or_fail("sd_bench")?;
        bench.cite(Some(bench.save("sd_bench.txt", &output.with_tails)?));
        let found = SdBench::parse(&output.with_tails).or_fail("sd_bench")?;
        if found.cannot_open {
            return Err(Stop::fail(
                "sd_bench",
                format_args!("the card is mounted, but full or broken: {}", output.summary()),
            ));
        }
        for (run, result) in (1..).zip(&found.write_runs) {
            bench.plot("sd write latency", f64::from(run), result.worst_ms.into());
        }
        let speed = |name, figure: Option<f64>, min| {
            (
                name,
                figure.map(|kbs| {
                    Measurement::new(name, kbs, "KB/s")
                        .of_kind(MeasurementKind::CardSpeed)
                        .at_least(min)
                }),
            )
        };
        let delay = |name, kind, figure: Option<u32>, max| {
            (
                name,
                figure.map(|ms| Measurement::new(name, ms.into(), "ms").of_kind(kind).at_most(max)),
            )
        };
        for (name, measurement) in [
            speed("sd_bench write", found.write_kb_per_s, self.min_write_kbs),
            speed("sd_bench read", found.read_kb_per_s, self.min_read_kbs),
            delay(
                "sd_bench fsync",
                MeasurementKind::CardFsync,
                found.worst_fsync_ms(),
                self.max_fsync_ms,
            ),
            delay(
                "sd_bench latency",
                MeasurementKind::CardLatency,
                found.worst_write_ms(),
                self.max_write_ms,
            ),
        ] {
            match measurement {
                Some(measurement) => judge(bench, measurement),
                None => bench.fail(name, "the output does not have this figure"),
            }
        }
        let failure =
            (output.succeeded == Some(false)).then(|| format!("it failed: {}", output.summary()));
        let error = found.errors.first().or(failure.as_ref());
        bench.check(
            "sd_bench data verify",
            error.is_none(),
            error.map_or("no write, read or data error", String::as_str),
        );
        Ok(())
    }

    async fn stress(&self, bench: &Bench) -> Result<(), Stop> {
        remove_leftovers(bench).await?;
        let line = format!("sd_stress -r {} -b {}", self.stress_runs, self.stress_bytes);
        let limit = Duration::from_secs(45) * self.stress_runs.into() + Duration::from_secs(30);
        bench.doing("sd_stress");
        let is_decided = |found: &SdStress| {
            !found.failures.is_empty() || found.iterations >= self.stress_runs.into()
        };
        let output = bench.shell().query_until(&line, limit, |output| {
            SdStress::parse(&output.with_tails).is_ok_and(|found| is_decided(&found))
        });
        let output = output.await.or_fail("sd_stress")?;
        bench.cite(Some(bench.save("sd_stress.txt", &output.with_tails)?));
        let found = SdStress::parse(&output.with_tails).or_fail("sd_stress")?;
        match found.failures.first() {
            None => drop(bench.check(
                "sd_stress",
                is_decided(&found),
                format_args!("{} of {} iterations", found.iterations, self.stress_runs),
            )),
            Some(failure) => {
                let cause = failure.cause.as_deref().unwrap_or("no cause given");
                bench.fail("sd_stress", format_args!("iteration {}: {cause}", failure.iteration));
            }
        }
        remove_leftovers(bench).await
    }
}

fn judge(bench: &Bench, measurement: Measurement) {
    let Measurement { name, value, unit, min, max, .. } = measurement.clone();
    let is_close = min.is_some_and(|min| value < min * WARNING_FACTOR)
        || max.is_some_and(|max| value > max / WARNING_FACTOR);
    let detail = format!("{value:.0} {unit} (limit {} {unit})", min.or(max).unwrap_or_default());
    if bench.judge(measurement, &detail) && is_close {
        bench.warn(format_args!("{name} is marginal: {detail}"));
    }
}

/// Removes what a failed `sd_stress` left. A folder of that name with other files is the user's.
async fn remove_leftovers(bench: &Bench) -> Result<(), Stop> {
    const CHECK: &str = "sd_stress leftovers";
    let root = bench.board.card_root().await.or_fail(CHECK)?;
    for folder in STRESS_FOLDERS.map(|name| format!("{root}/{name}")) {
        let Some(entries) = Ftp::new(bench.link()).list(&folder).await.or_fail(CHECK)? else {
            continue;
        };
        if !entries.iter().all(|entry| entry.size.is_some() && entry.name.starts_with("tmp")) {
            return Err(Stop::Skip(format!(
                "sd_stress needs {folder}, which holds files that are not its own"
            )));
        }
        bench.board.remove_from_card(&folder).await.or_fail(CHECK)?;
        bench.note(format_args!("removed {folder}, which a failed sd_stress had left"));
    }
    Ok(())
}

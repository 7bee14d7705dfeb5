//! Downloads every parameter, sets one again and again, and sees a value through a reboot.

use clap::value_parser;
use tokio::time::Instant;

use super::boot_health::boot_log;
use crate::board::nsh::ParamShow;
use crate::board::restore::{Restored, Unrestored, tuning};
use crate::board::{ParamScope, ParamUndo, REBOOT_LIMIT};
use crate::harness::capabilities::COMMAND_LIMIT;
use crate::harness::{Bench, OrFail, Stop, Test, log_file, options};
use crate::model::{BenchError, Measurement, MeasurementKind};
use crate::protocol::params::{self, MAX_NAME_BYTES, Params, Value};

const MARKER: i32 = 777;
/// The smallest PX4 builds list several hundred.
const FEWEST_PARAMS: usize = 100;
const MAX_FAILED_ROUNDS: u32 = 3;

#[derive(Debug, clap::Args)]
pub struct ParamStress {
    /// Rounds of setting the parameter and reading it back
    #[arg(long, default_value_t = 50, value_parser = value_parser!(u32).range(1..))]
    iterations: u32,
    /// The parameter that the test changes; it is put back afterwards
    #[arg(long, default_value = "SDLOG_UTC_OFFSET", value_parser = scratch_name)]
    param: String,
    /// Do not reboot; the test then does not check that a saved value lasts
    #[arg(long)]
    skip_reboot: bool,
}

impl Test for ParamStress {
    const NAME: &str = "param_stress";
    const ABOUT: &str = "Download all parameters, and check that a changed one survives a reboot";
    const REBOOTS: bool = true;

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        let mut before = download(bench).await?;
        if !self.skip_reboot {
            // One is the restore's.
            log_file::spare_from_boots(bench, 2).await?;
        }
        let original =
            params::read_if_present(bench.link(), &self.param).await.or_fail("param_original")?;
        let original = original.ok_or_else(|| {
            Stop::fail("param_exists", format_args!("the board has no {}", self.param))
        })?;
        before.insert(self.param.clone(), original);
        let scope =
            ParamScope::Named { names: vec![self.param.clone()], reboot: !self.skip_reboot };
        let undo = ParamUndo { before: before.clone(), scope };
        bench
            .board
            .write_journal(|journal| journal.params = Some(undo))
            .await
            .or_fail("journal")?;

        self.set_and_read_back(bench, original).await?;
        if self.skip_reboot {
            return Ok(());
        }
        // A marker that the board already holds would prove nothing.
        let marker = Some(like(original, MARKER)).filter(|&marker| marker != original);
        self.persist(bench, marker.unwrap_or(like(original, MARKER + 1))).await?;
        self.judge_the_others(bench, before).await
    }

    fn judge_restore(&self, bench: &Bench, restore: &Result<Restored, Unrestored>) {
        let checks =
            ["persistence_restore", "final_restore"].into_iter().skip(self.skip_reboot.into());
        for check in checks {
            match restore.as_ref().map(|restored| restored.params.get(&self.param)) {
                Ok(Some(value)) => {
                    bench.pass(check, format_args!("{} reads {value} again", self.param));
                }
                Ok(None) => {}
                Err(unrestored) => bench.blame(check, &unrestored.error),
            }
        }
    }
}

impl ParamStress {
    async fn set_and_read_back(&self, bench: &Bench, original: Value) -> Result<(), Stop> {
        let mut failed = 0;
        let mut rounds = 0;
        while rounds < self.iterations && failed < MAX_FAILED_ROUNDS {
            bench.advance("round", rounds as usize, self.iterations as usize);
            let value = like(original, (i64::from(rounds) * 37 % 1999 - 999) as i32);
            rounds += 1;
            if let Err(error) = params::write(bench.link(), &self.param, value).await {
                // A board that has fallen silent will not do better in the next round.
                failed += if matches!(error, BenchError::Stall(_)) { MAX_FAILED_ROUNDS } else { 1 };
                bench.blame("param_readback", &error);
            }
        }
        let outcome = if failed == 0 { "all read back" } else { "not all read back" };
        bench.require(
            "param_set_readback_loop",
            failed == 0,
            format_args!("{rounds} of {} rounds, {outcome}", self.iterations),
        )
    }

    async fn persist(&self, bench: &Bench, marker: Value) -> Result<(), Stop> {
        let link = bench.link();
        let name = &self.param;
        bench.doing("saving and rebooting");
        params::write(link, name, marker).await.or_fail("persistence_set")?;
        bench.shell().open().await.or_fail("persistence_shell")?;
        bench.board.save_params().await.or_fail("persistence_save")?;
        let shown = bench
            .shell()
            .query_parsable(&format!("param show {name}"), COMMAND_LIMIT, ParamShow::parse)
            .await
            .or_fail("persistence_save")?;
        let row = ParamShow::parse(&shown.raw).or_fail("persistence_save")?.params.remove(name);
        if !row.is_some_and(|row| !row.unsaved && row.value.parse() == Ok(marker.as_f64())) {
            return Err(Stop::fail(
                "persistence_save",
                format_args!("`param show` does not have {name} saved as {marker}"),
            ));
        }
        bench.board.reboot(REBOOT_LIMIT).await.or_fail("persistence_reboot")?;
        let held = params::read(link, name).await.or_fail("persistence_readback")?;
        bench.check(
            "persistence",
            held == marker,
            format_args!("{name} was saved as {marker}, and is {held} after a reboot"),
        );
        boot_log::judge_import(bench, "persistence_storage").await
    }

    /// Whatever else the reboot has lost is journalled too, so that it is put back.
    async fn judge_the_others(&self, bench: &Bench, mut before: Params) -> Result<(), Stop> {
        const CHECK: &str = "persistence_others";
        let on_progress = |done, total| bench.advance("parameter", done, total);
        before.remove(&self.param);
        let now =
            params::download_again(bench.link(), &before, &on_progress).await.or_fail(CHECK)?;
        let lost: Vec<_> = tuning::changed(&before, &now).cloned().collect();
        if lost.is_empty() {
            bench.pass(CHECK, "the reboot changed no other parameter");
            return Ok(());
        }
        bench.fail(
            CHECK,
            format_args!("the reboot changed {}: {:.200}", lost.len(), lost.join(", ")),
        );
        bench
            .board
            .write_journal(|journal| {
                if let Some(ParamUndo { scope: ParamScope::Named { names, .. }, .. }) =
                    &mut journal.params
                {
                    names.extend(lost);
                }
            })
            .await
            .or_fail("journal")
    }
}

async fn download(bench: &Bench) -> Result<Params, Stop> {
    let started = Instant::now();
    let on_progress = |done, total| bench.advance("parameter", done, total);
    let all = params::download(bench.link(), &on_progress).await.or_fail("param_download")?;
    let detail = format!("{} parameters in {:.1}s", all.len(), started.elapsed().as_secs_f64());
    if all.len() < FEWEST_PARAMS {
        return Err(Stop::fail(
            "param_download",
            format_args!("only {detail}, too few for any PX4"),
        ));
    }
    bench.pass("param_download", detail);
    for (name, value) in &all {
        bench.measure(
            Measurement::new(format_args!("parameter {name}"), value.as_f64(), "")
                .of_kind(MeasurementKind::Parameter),
        );
    }
    Ok(all)
}

/// `number` in the type that the board reported, since it ignores a set of the other.
fn like(original: Value, number: i32) -> Value {
    match original {
        Value::Int(_) => Value::Int(number),
        Value::RealBits(_) => Value::real(number as f32),
    }
}

fn scratch_name(text: &str) -> Result<String, String> {
    let name = options::identifier_or_empty(text)?.to_uppercase();
    if name.is_empty() || name.len() > MAX_NAME_BYTES {
        Err(format!("a parameter's name has 1 to {MAX_NAME_BYTES} characters"))
    } else if name.starts_with("SYS_") || name == "MAV_SYS_ID" {
        Err("a reboot with a wild value there can wipe the board or cut it off".to_owned())
    } else {
        Ok(name)
    }
}

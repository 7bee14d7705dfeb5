//! Loads a file, all or nothing: until it has been read back, the journal holds the old values.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::diff::{Difference, FileDiff, differences, read_unlisted};
use super::file::ParamFile;
use super::role::Extras;
use crate::board::restore::AIRFRAME;
use crate::board::restore::tuning::is_self_tuned;
use crate::board::{Activity, ParamScope, ParamUndo, REBOOT_LIMIT};
use crate::harness::{Bench, Job, OrFail, Stop, log_file};
use crate::protocol::params::{self, Params, Value, outputs};
use crate::text;

/// A setting can change the defaults of others at the next boot, so one pass may not do.
const MAX_PASSES: usize = 2;
/// One for the airframe, and one for each pass.
const BOOTS: u32 = 3;
/// As many names as one message lists.
const MAX_NAMED: usize = 8;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Load {
    pub file: ParamFile,
    #[serde(default)]
    pub extras: Extras,
    #[serde(default)]
    pub skip_unknown: bool,
    /// Make outputs live without asking.
    #[serde(default)]
    pub allow_outputs: bool,
    #[serde(default)]
    pub allow_log_deletion: bool,
}

impl Job for Load {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        self.run(bench).boxed()
    }
}

impl Load {
    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        let board = &bench.board;
        let FileDiff { held: mut before, wanted, .. } = self.check(bench).await?;
        warn_of_ranges(bench, &differences(&wanted, &before)).await;
        self.announce_outputs(bench, &before, &wanted).await?;
        if !self.allow_log_deletion {
            let activity = Activity { changes: wanted.clone(), ..Activity::boots(BOOTS) };
            log_file::spare_old_logs(bench, "old_logs", &activity).await?;
        }
        journal(bench, &mut before, &wanted).await?;

        if let Some(Value::Int(system)) = wanted.get("MAV_SYS_ID") {
            board.links().for_each(|link| link.expect_system(system.cast_unsigned()));
        }
        let held = put_airframe(bench, &wanted, before.clone()).await?;
        put_all(bench, &wanted, held).await?;
        board.write_journal(|journal| journal.params = None).await.or_fail("journal")?;

        let changes = differences(&wanted, &before);
        for Difference { name, wanted, held } in &changes {
            bench.note(format_args!("{name}: {held} -> {wanted}"));
        }
        if wanted.get("SYS_HITL").is_some_and(|hitl| hitl.as_f64() > 0.0) {
            bench.warn("the file sets SYS_HITL, so the board now boots in simulation");
        }
        let count = changes.len();
        let total = wanted.len();
        bench.pass("load", format_args!("{count} changed, and {total} read back after a reboot"));
        Ok(())
    }

    /// Names each output that the file makes live, and asks if anyone is there to answer.
    async fn announce_outputs(
        &self,
        bench: &Bench,
        before: &Params,
        wanted: &Params,
    ) -> Result<(), Stop> {
        let live =
            outputs::made_live(before, &before.clone().into_iter().chain(wanted.clone()).collect());
        for output in &live {
            bench.warn(format_args!("with this file, even while disarmed, {output}"));
        }
        let is_allowed = self.allow_outputs || bench.permissions.outputs;
        if live.is_empty() || is_allowed || !bench.operator.is_present() {
            return Ok(());
        }
        let named = live.iter().take(MAX_NAMED).map(|output| format!("{output}\n"));
        let more =
            (live.len() > MAX_NAMED).then(|| format!("and {} more\n", live.len() - MAX_NAMED));
        let body = named.chain(more).collect::<String>() + "Take the propellers off first.";
        if bench.operator.agrees("Make these outputs live?", &body).await {
            return Ok(());
        }
        Err(Stop::skip("nothing was loaded, since the file makes outputs live"))
    }

    /// Refuses, before anything is written, whatever can be known to go wrong.
    async fn check(&self, bench: &Bench) -> Result<FileDiff<'_>, Stop> {
        let most_unknown = if self.skip_unknown { usize::MAX } else { MAX_NAMED };
        let mut diff = FileDiff::of(bench, &self.file, self.extras, most_unknown).await?;
        let unknown = diff.unknown.iter().map(|entry| {
            let nearest = text::nearest(&entry.name, diff.held.keys().map(String::as_str));
            let name = &entry.name;
            let nearest = nearest.unwrap_or_default();
            let cause = format_args!("the board has no {name}; the nearest is {nearest}");
            self.file.error(entry, cause).to_string()
        });
        let unknown: Vec<_> = unknown.collect();
        if !self.skip_unknown && !unknown.is_empty() {
            let remedy = "nothing was loaded; --skip-unknown loads the rest";
            return Err(Stop::skip(format_args!("{}\n{remedy}", unknown.join("\n"))));
        }
        for error in unknown {
            bench.warn(error);
        }
        for Difference { name, wanted, .. } in differences(&diff.wanted, &diff.held) {
            if !wanted.as_f64().is_finite()
                && let Some(entry) = self.file.entries.iter().find(|entry| entry.name == name)
            {
                let cause = format_args!("{name} would be {wanted}, which is no finite number");
                return Err(Stop::skip(self.file.error(entry, cause)));
            }
        }
        for name in AIRFRAME.into_iter().chain(["SYS_AUTOCONFIG"]) {
            read_unlisted(bench, name, &mut diff.held).await?;
        }
        refuse_if_boot_would_wipe(&diff)?;
        diff.mention_what_is_left(bench);
        Ok(diff)
    }
}

/// A file that has flown may well hold such a value, so it is loaded all the same.
async fn warn_of_ranges(bench: &Bench, changes: &[Difference<'_>]) {
    let Some(table) = super::one::table(bench, "ranges").await else { return };
    for Difference { name, wanted, .. } in changes {
        if let Some(objection) = table.get(name).and_then(|info| info.objection(*wanted)) {
            bench.warn(format_args!("{name}: {objection}"));
        }
    }
}

/// A boot as another airframe can change any parameter, listed or not.
async fn journal(bench: &Bench, before: &mut Params, wanted: &Params) -> Result<(), Stop> {
    let board = &bench.board;
    let (stored, export) = match board.stored_params(before).await {
        Ok(stored) => (Some(stored), board.export_params().await.or_fail("export")?),
        Err(error) => {
            bench.warn(format_args!("an undo would miss the unlisted parameters: {error}"));
            (None, None)
        }
    };
    let scope = ParamScope::All { export, as_left: None };
    let written = board
        .write_journal(|journal| {
            journal.params = Some(ParamUndo { before: before.clone(), scope });
            (journal.stored, journal.written) = (stored, wanted.clone());
        })
        .await;
    written.or_fail("journal")
}

fn changes_airframe(wanted: &Params, held: &Params) -> bool {
    differences(wanted, held).iter().any(|difference| difference.name == "SYS_AUTOSTART")
}

/// The start script resets nearly every parameter if asked to, or if the airframe has another
/// `SYS_PARAM_VER` than the board. PX4's own airframes all have 1 (`ROMFS/px4fmu_common/init.d/rcS`).
fn refuse_if_boot_would_wipe(
    FileDiff { held, wanted, withheld, .. }: &FileDiff,
) -> Result<(), Stop> {
    if let Some(value) = held.get("SYS_AUTOCONFIG").filter(|value| value.as_f64() > 0.0) {
        return Err(Stop::skip(format_args!(
            "the board's SYS_AUTOCONFIG is {value}, so its next boot resets the parameters; \
             reboot it, or set that to 0, first"
        )));
    }
    let needed = withheld.get("SYS_PARAM_VER").copied().unwrap_or(Value::Int(1));
    match held.get("SYS_PARAM_VER") {
        Some(&version) if changes_airframe(wanted, held) && version != needed => {
            Err(Stop::skip(format_args!(
                "SYS_PARAM_VER is {version} on the board and {needed} for the file's airframe, so \
             PX4 would reset the parameters; choose that airframe in a ground station first"
            )))
        }
        _ => Ok(()),
    }
}

/// Values that equal the running airframe's defaults are not saved
/// (`src/lib/parameters/parameters.cpp`), so the file's airframe is booted first.
async fn put_airframe(bench: &Bench, wanted: &Params, held: Params) -> Result<Params, Stop> {
    let mut airframe = wanted.clone();
    airframe.retain(|name, _| AIRFRAME.contains(&name.as_str()));
    let wrong = differences(&airframe, &held);
    if wrong.is_empty() {
        return Ok(held);
    }
    put(bench, &wrong).await?;
    let held = read_after_reboot(bench, wanted).await?;
    match differences(&airframe, &held).first() {
        Some(lost) => Err(Stop::fail(
            "airframe",
            format_args!("after a reboot {} is {lost}; does the firmware have it?", lost.name),
        )),
        None => Ok(held),
    }
}

async fn put_all(bench: &Bench, wanted: &Params, held: Params) -> Result<(), Stop> {
    let mut wrong = differences(wanted, &held);
    for _ in 0..MAX_PASSES {
        put(bench, &wrong).await?;
        wrong = differences(wanted, &read_after_reboot(bench, wanted).await?);
        if wrong.iter().all(|difference| is_excused(difference, wanted)) {
            for difference in &wrong {
                bench.warn(format_args!("after a reboot {} is {difference}", difference.name));
            }
            return Ok(());
        }
    }
    let lost = wrong.iter().filter(|difference| !is_excused(difference, wanted)).take(MAX_NAMED);
    let lost: Vec<_> = lost.map(|lost| format!("{} is {lost}", lost.name)).collect();
    Err(Stop::fail("load", format_args!("after a reboot {}", lost.join("; "))))
}

/// A float within `FLT_EPSILON` of its default is not saved either.
fn is_excused(Difference { name, wanted, held }: &Difference, file: &Params) -> bool {
    is_self_tuned(name, file) || (wanted.as_f64() - held.as_f64()).abs() <= f32::EPSILON.into()
}

async fn put(bench: &Bench, wrong: &[Difference<'_>]) -> Result<(), Stop> {
    for (done, Difference { name, wanted, .. }) in wrong.iter().enumerate() {
        bench.advance("setting parameter", done, wrong.len());
        params::write(bench.link(), name, *wanted).await.or_fail("set")?;
    }
    bench.board.save_params().await.or_fail("save")
}

async fn read_after_reboot(bench: &Bench, wanted: &Params) -> Result<Params, Stop> {
    bench.doing("rebooting");
    bench.board.reboot(REBOOT_LIMIT).await.or_fail("reboot")?;
    let mut held = super::download(bench).await?;
    for name in wanted.keys() {
        if !held.contains_key(name) {
            held.insert(name.clone(), params::read(bench.link(), name).await.or_fail("read")?);
        }
    }
    Ok(held)
}

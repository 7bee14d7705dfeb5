//! Boots a board into simulation, after journalling all that this can change.

use std::time::Duration;

use super::Consent;
use crate::board::{ParamScope, ParamUndo, REBOOT_LIMIT};
use crate::harness::{Bench, OrFail, Stop};
use crate::protocol::params::{self, Params, Value};
use crate::protocol::{command, mission};

const EXPORT_NAME: &str = "fmubench_params.bson";
const EXPORT_LIMIT: Duration = Duration::from_secs(15);

/// Where the physics runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Simulation {
    /// On the board itself.
    Sih,
    /// On this host, which sends the sensors.
    Hitl,
}

impl Simulation {
    pub(super) fn sys_hitl(self) -> Value {
        match self {
            Self::Sih => Value::Int(2),
            Self::Hitl => Value::Int(1),
        }
    }

    /// The modules that must be running.
    pub(super) fn modules(self) -> &'static [&'static str] {
        match self {
            Self::Sih => &["simulator_sih", "pwm_out_sim"],
            Self::Hitl => &["pwm_out_sim"],
        }
    }
}

/// Sets `changes`, which choose the airframe, and reboots. The engine's restore undoes it all.
pub async fn enter(
    bench: &Bench,
    _: &Consent,
    simulation: Simulation,
    changes: &Params,
) -> Result<(), Stop> {
    let (board, link) = (&bench.board, bench.link());
    journal(bench).await?;

    bench.doing("rebooting into simulation");
    // Some airframes only make `SYS_HITL` their default, which a stored value overrides.
    let mode = ("SYS_HITL".to_owned(), simulation.sys_hitl());
    for (name, value) in changes.clone().into_iter().chain([mode]) {
        params::write(link, &name, value).await.or_fail("sih_enter_set")?;
    }
    let set: Vec<_> = changes.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    bench.pass("sih_enter_set", set.join(", "));
    board.save_params().await.or_fail("sih_enter_save")?;
    board.reboot(REBOOT_LIMIT).await.or_fail("sih_enter_reboot")?;

    let now = download(bench).await?;
    board
        .write_journal(|journal| {
            if let Some(ParamUndo { scope: ParamScope::All { as_left, .. }, .. }) =
                &mut journal.params
            {
                *as_left = Some(now);
            }
        })
        .or_fail("journal")?;
    let hitl = params::read(link, "SYS_HITL").await.or_fail("sih_active")?;
    let has_flag = command::fresh_heartbeat(link).await.or_fail("sih_active")?.hil;
    let flag = if has_flag {
        "has the HIL flag"
    } else {
        "has no HIL flag, so the outputs are live; not arming"
    };
    bench.require(
        "sih_active",
        has_flag && hitl == simulation.sys_hitl(),
        format_args!("SYS_HITL is {hitl}, and the heartbeat {flag}"),
    )
}

async fn journal(bench: &Bench) -> Result<(), Stop> {
    const CHECK: &str = "sih_enter_snapshot";
    let (board, link) = (&bench.board, bench.link());
    let mut before = download(bench).await?;
    for name in ["SYS_AUTOSTART", "SYS_HITL"] {
        before.insert(name.to_owned(), params::read(link, name).await.or_fail(CHECK)?);
    }
    refuse_if_boot_would_wipe(&before)?;
    let on_progress = |done, total| bench.advance("saving the stored mission", done, total);
    let stored = mission::download(link, &on_progress).await.or_fail(CHECK)?;

    let path = format!(
        "{}/{EXPORT_NAME}",
        Some(board.card_root().await.or_fail(CHECK)?)
            .filter(|root| !root.is_empty())
            .unwrap_or(".")
    );
    board.write_journal(|journal| journal.litter.push(path.clone())).or_fail("journal")?;
    let exported =
        bench.shell().query(&format!("param save {path}"), EXPORT_LIMIT).await.or_fail(CHECK)?;
    let export = Some(path).filter(|_| exported.succeeded == Some(true));
    if export.is_none() {
        bench.warn(format_args!("only listed parameters can be restored: {}", exported.summary()));
    }
    let undo = ParamUndo { before, scope: ParamScope::All { export, as_left: None } };
    board
        .write_journal(|journal| {
            (journal.params, journal.mission, journal.simulated_flight) =
                (Some(undo), Some(stored), true);
        })
        .or_fail("journal")
}

/// Either of these makes the next boot reset nearly every parameter (`ROMFS/px4fmu_common/init.d/rcS`).
fn refuse_if_boot_would_wipe(params: &Params) -> Result<(), Stop> {
    for (name, harmless) in [("SYS_AUTOCONFIG", 0), ("SYS_PARAM_VER", 1)] {
        if let Some(value) = params.get(name).filter(|&&value| value != Value::Int(harmless)) {
            return Err(Stop::Skip(format!(
                "{name} is {value}, so booting another airframe would reset the parameters"
            )));
        }
    }
    Ok(())
}

async fn download(bench: &Bench) -> Result<Params, Stop> {
    let on_progress = |done, total| bench.advance("saving parameter", done, total);
    params::download(bench.link(), &on_progress).await.or_fail("sih_enter_snapshot")
}

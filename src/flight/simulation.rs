//! Boots a board into simulation, after journalling all that this can change.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::sleep;

use super::{Consent, vehicle};
use crate::board::restore::AIRFRAME;
use crate::board::{ParamScope, ParamUndo, REBOOT_LIMIT};
use crate::harness::{Bench, OrFail, Stop};
use crate::model::Fault;
use crate::protocol::mission::fence;
use crate::protocol::params::{self, Params, Value};
use crate::protocol::{command, mission};

const SNAPSHOT: &str = "sih_enter_snapshot";
const SET: &str = "sih_enter_set";
const EXPORT_NAME: &str = "fmubench_params.bson";
const EXPORT_LIMIT: Duration = Duration::from_secs(15);
const EXPORT_TRIES: u32 = 4;
const EXPORT_PAUSE: Duration = Duration::from_millis(700);
const MAX_NAMED: usize = 8;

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

/// What takes one board into simulation.
struct Steps {
    /// Parameters that go back to their defaults.
    reset: Vec<String>,
    values: Params,
    has_fence: bool,
}

/// Sets the board's own vehicle aside, sets `changes`, which choose the airframe, and reboots.
/// The engine's restore undoes it all.
pub async fn enter(
    bench: &Bench,
    _: &Consent,
    simulation: Simulation,
    changes: &Params,
) -> Result<(), Stop> {
    let (board, link) = (&bench.board, bench.link());
    let Steps { reset, values, has_fence } = journal(bench, simulation, changes).await?;

    bench.doing("rebooting into simulation");
    // The mode goes first, so that a board which is cut off here does not boot as a real vehicle
    // with half of its settings.
    params::write(link, "SYS_HITL", simulation.sys_hitl()).await.or_fail(SET)?;
    vehicle::reset(board, &reset).await.or_fail(SET)?;
    write(bench, &values).await?;
    let set: Vec<_> = changes.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    bench.pass(SET, set.join(", "));
    save_and_reboot(bench).await?;

    // A value that equals the old airframe's default was not saved
    // (`src/lib/parameters/parameters.cpp`), and the new one may have another.
    let mut lost = Params::new();
    for (name, value) in values {
        if params::read(link, &name).await.or_fail(SET)? != value {
            lost.insert(name, value);
        }
    }
    if !lost.is_empty() {
        write(bench, &lost).await?;
        save_and_reboot(bench).await?;
    }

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
    )?;
    // Navigator refuses a route outside the fence, whatever `GF_ACTION` says
    // (`src/modules/navigator/mission_feasibility_checker.cpp`).
    if has_fence {
        fence::clear(link).await.or_fail("mission_clear")?;
        bench.note("the stored geofence is set aside for the flight");
    }
    Ok(())
}

/// Lets the board stay in simulation. What was set aside still comes back, as the journal is
/// about to be closed and holds the only copy of it.
pub fn stay(bench: &Bench) -> Result<(), Stop> {
    let amended = bench.board.write_journal(|journal| {
        let names = std::mem::take(&mut journal.set_aside);
        let undo = journal.params.take().filter(|_| !names.is_empty());
        let scope = ParamScope::Named { names, reboot: false };
        (journal.params, journal.logging) = (undo.map(|undo| ParamUndo { scope, ..undo }), None);
    });
    amended.or_fail("journal")
}

async fn write(bench: &Bench, values: &Params) -> Result<(), Stop> {
    for (name, &value) in values {
        params::write(bench.link(), name, value).await.or_fail(SET)?;
    }
    Ok(())
}

async fn save_and_reboot(bench: &Bench) -> Result<(), Stop> {
    bench.board.save_params().await.or_fail("sih_enter_save")?;
    bench.board.reboot(REBOOT_LIMIT).await.map(drop).or_fail("sih_enter_reboot")
}

/// Works out the steps, and journals all that they can change.
async fn journal(bench: &Bench, simulation: Simulation, changes: &Params) -> Result<Steps, Stop> {
    let (board, link) = (&bench.board, bench.link());
    let mut before = download(bench).await?;
    let stored = vehicle::stored(board).await.or_fail(SNAPSHOT)?;
    let touched = stored.iter().chain(changes.keys()).map(String::as_str);
    for name in touched.chain(AIRFRAME).chain(vehicle::NEEDED.map(|(name, _)| name)) {
        if !before.contains_key(name) {
            let unlisted = params::read_if_present(link, name).await.or_fail(SNAPSHOT)?;
            before.extend(unlisted.map(|value| (name.to_owned(), value)));
        }
    }
    refuse_if_boot_would_wipe(&before)?;

    let mut reset = stored;
    reset.retain(|name| before.contains_key(name) && vehicle::is_set_aside(name, simulation));
    let mut values = Params::from(vehicle::NEEDED.map(|(name, value)| (name.to_owned(), value)));
    values.retain(|name, _| before.contains_key(name));
    let denied = values.iter().filter(|&(name, value)| before.get(name) != Some(value));
    let set_aside: BTreeSet<_> = denied.map(|(name, _)| name).chain(&reset).cloned().collect();
    values.extend(changes.clone());
    values.insert("SYS_HITL".to_owned(), simulation.sys_hitl());

    let on_progress = |done, total| bench.advance("saving the stored mission", done, total);
    let mission = mission::download(link, &on_progress).await.or_fail(SNAPSHOT)?;
    let fence = Some(fence::download(link).await.or_fail(SNAPSHOT)?).filter(|it| !it.is_empty());
    let has_fence = fence.is_some();
    let export = export(bench).await.or_fail(SNAPSHOT)?;
    mention(bench, &set_aside);
    let undo = ParamUndo { before, scope: ParamScope::All { export, as_left: None } };
    board
        .write_journal(|journal| {
            (journal.params, journal.set_aside) = (Some(undo), Vec::from_iter(set_aside));
            (journal.mission, journal.fence) = (Some(mission), fence);
            journal.simulated_flight = true;
        })
        .or_fail("journal")?;
    Ok(Steps { reset, values, has_fence })
}

fn mention(bench: &Bench, set_aside: &BTreeSet<String>) {
    let named = set_aside.iter().take(MAX_NAMED).map(String::as_str).collect::<Vec<_>>().join(", ");
    match set_aside.len() {
        0 => {}
        count @ ..=MAX_NAMED => {
            bench.note(format_args!("{count} parameter(s) set aside for the flight: {named}"));
        }
        count => {
            bench
                .note(format_args!("{count} parameters set aside for the flight, such as {named}"));
        }
    }
}

/// Has the board write its parameters to its card, and gives the path if it could. It will not
/// wait for an autosave, but fails (`param_export` in `src/lib/parameters/parameters.cpp`).
async fn export(bench: &Bench) -> Result<Option<String>, Fault> {
    let root = bench.board.card_root().await?;
    let path = format!("{}/{EXPORT_NAME}", if root.is_empty() { "." } else { &root });
    bench.board.write_journal(|journal| journal.litter.push(path.clone()))?;
    let mut tries = 0;
    loop {
        let output = bench.shell().query(&format!("param save {path}"), EXPORT_LIMIT).await?;
        tries += 1;
        if output.succeeded == Some(true) {
            return Ok(Some(path));
        } else if tries == EXPORT_TRIES {
            bench.warn(format_args!(
                "only the journal holds the old parameters: {}",
                output.summary()
            ));
            return Ok(None);
        }
        sleep(EXPORT_PAUSE).await;
    }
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
    params::download(bench.link(), &on_progress).await.or_fail(SNAPSHOT)
}

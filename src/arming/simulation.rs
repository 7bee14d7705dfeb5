//! Boots a board into simulation, after journalling all that this can change.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Consent, vehicle};
use crate::board::restore::AIRFRAME;
use crate::board::{Activity, ParamScope, ParamUndo, REBOOT_LIMIT};
use crate::harness::{Bench, OrFail, Stop};
use crate::protocol::command;
use crate::protocol::mission::Kind;
use crate::protocol::params::{self, Params, Value};

const SNAPSHOT: &str = "sih_enter_snapshot";
const SET: &str = "sih_enter_set";
/// This airframe keeps seven log folders by default, and would delete the user's others
/// (`ROMFS/px4fmu_common/init.d/airframes/1002_standard_vtol.hil`).
const HITL_VTOL: Value = Value::Int(1002);
/// The highest `SDLOG_DIRS_MAX`. Its 0, for no limit, is the old default and so would not be saved.
const MOST_LOG_FOLDERS: Value = Value::Int(1000);
const MAX_NAMED: usize = 8;

/// What a flight asks of the logger. It boots up to twice into simulation, and three times back.
pub fn activity() -> Activity {
    Activity { boots: 5, ..Activity::log(Duration::from_mins(5)) }
}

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
    let board = &bench.board;
    let link = bench.link();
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
    board.write_journal(|journal| journal.note_as_left(now)).await.or_fail("journal")?;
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
        Kind::Fence.clear(link).await.or_fail("mission_clear")?;
        bench.note("the stored geofence is set aside for the flight");
    }
    Ok(())
}

/// Lets the board stay in simulation. What was set aside still comes back, as the journal is
/// about to be closed and holds the only copy of it.
pub fn stay(bench: &Bench) -> Result<(), Stop> {
    let amended = bench.board.amend_journal(|journal| {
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
    let board = &bench.board;
    let link = bench.link();
    let mut before = download(bench).await?;
    let stored = board.stored_params(&mut before).await.or_fail(SNAPSHOT)?;
    let touched = changes.keys().map(String::as_str);
    for name in touched.chain(AIRFRAME).chain(vehicle::NEEDED.map(|(name, _)| name)) {
        if !before.contains_key(name) {
            let unlisted = params::read_if_present(link, name).await.or_fail(SNAPSHOT)?;
            before.extend(unlisted.map(|value| (name.to_owned(), value)));
        }
    }
    refuse_if_boot_would_wipe(&before)?;

    let mut reset = stored.clone();
    reset.retain(|name| before.contains_key(name) && vehicle::is_set_aside(name, simulation));
    let mut values = Params::from(vehicle::NEEDED.map(|(name, value)| (name.to_owned(), value)));
    values.retain(|name, _| before.contains_key(name));
    if changes.get("SYS_AUTOSTART") == Some(&HITL_VTOL)
        && before.get("SDLOG_DIRS_MAX") == Some(&Value::Int(0))
    {
        values.insert("SDLOG_DIRS_MAX".to_owned(), MOST_LOG_FOLDERS);
    }
    let denied = values.iter().filter(|&(name, value)| before.get(name) != Some(value));
    let set_aside: BTreeSet<_> = denied.map(|(name, _)| name).chain(&reset).cloned().collect();
    values.extend(changes.clone());
    values.insert("SYS_HITL".to_owned(), simulation.sys_hitl());

    let fence = Kind::Fence.download(link, &|_, _| {}).await.or_fail(SNAPSHOT)?;
    let mission = bench.stored_mission().await.or_fail(SNAPSHOT)?;
    bench.back_up_plan(SNAPSHOT, &mission, &fence).await?;
    let export = board.export_params().await.or_fail(SNAPSHOT)?;
    mention(bench, &set_aside);
    let undo = ParamUndo { before, scope: ParamScope::All { export, as_left: None } };
    board
        .write_journal(|journal| {
            (journal.params, journal.set_aside) = (Some(undo), Vec::from_iter(set_aside));
            (journal.stored, journal.written) = (Some(stored), values.clone());
            journal.simulated_flight = true;
        })
        .await
        .or_fail("journal")?;
    Ok(Steps { reset, values, has_fence: !fence.is_empty() })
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

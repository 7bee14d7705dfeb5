//! What a board cannot fly, or must not be sent.

use crate::campaign::script::{LinkKind, Script, Step};
use crate::plant::{SensorCounts, Vehicle};
use crate::protocol::params::outputs;
use crate::text::{InputError, Locate, bail};

/// The commands below this one only navigate.
const FIRST_ACTION: u16 = 160;
/// `DO_JUMP`, `DO_CHANGE_SPEED`, `DO_LAND_START` and `DO_VTOL_TRANSITION`.
const HARMLESS_ACTIONS: [u16; 4] = [177, 178, 189, 3000];

pub fn admit(script: &Script, vehicle: &Vehicle) -> Result<(), InputError> {
    if vehicle.px4.hitl_airframe.is_none() {
        bail!("its vehicle has no hitl_airframe, so fly it with --px4");
    }
    // It puts every sample on the first instance (`mavlink_receiver.cpp`).
    if script.sensors != SensorCounts::default() {
        bail!("a board in HITL takes one of each sensor, so fly it with --px4");
    }
    if script.needs_rc() {
        bail!("fmubench sends a board no sticks, so fly it with --px4");
    }
    script.parameters.keys().try_for_each(|name| admit_parameter(name))?;
    let mut steps = script.steps.iter().zip(1..);
    steps.try_for_each(|(step, number)| admit_step(step).at(format_args!("step {number}")))
}

fn admit_step(step: &Step) -> Result<(), InputError> {
    match step {
        Step::Link(LinkKind::GroundStation, _) => {
            bail!("fmubench keeps its own link to a board alive, so fly it with --px4")
        }
        Step::Parameter(name, _) => admit_parameter(name),
        Step::Mission(plan, _) | Step::Fence(plan) => {
            if !plan.rally.is_empty() {
                bail!("a board's rally points are never changed, so fly it with --px4");
            }
            let mut commands = plan.mission.iter().map(|item| item.command);
            match commands.find(|it| *it >= FIRST_ACTION && !HARMLESS_ACTIONS.contains(it)) {
                Some(command) => {
                    bail!(
                        "the mission's command {command} could drive a real output, so fly it with --px4"
                    )
                }
                None => Ok(()),
            }
        }
        _ => Ok(()),
    }
}

fn admit_parameter(name: &str) -> Result<(), InputError> {
    if outputs::can_drive(name) {
        bail!("{name} could drive a real output of the board, so fly it with --px4");
    }
    Ok(())
}

//! What the autopilot is told to do.

use std::fmt::{self, Display};

use glam::DVec3;
use mavlink::dialects::common::{
    MavFrame, MavVtolState, PositionTargetTypemask, SET_POSITION_TARGET_LOCAL_NED_DATA,
};

use super::FlightMode;
use crate::link::{CommandId, SafeCommand};
use crate::plant::Lift;
use crate::plant::world::{Geodetic, HOME};

const POSITION_AND_YAW: u16 = 0x09F8;
const VELOCITY_AND_YAW_RATE: u16 = 0x05C7;

/// A command that is repeated until it is accepted. None of them can arm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PilotCommand {
    Mode(FlightMode),
    /// Straight up, to this height.
    LiftOff(f64),
    /// Along the runway, and on toward this point.
    TakeOff(DVec3),
    Reposition(DVec3),
    Land,
    Transition(Lift),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setpoint {
    Position(DVec3),
    Velocity(DVec3),
}

impl PilotCommand {
    pub fn id(self) -> CommandId {
        match self {
            Self::Mode(_) => CommandId::SetMode,
            Self::LiftOff(_) | Self::TakeOff(_) => CommandId::TakeOff,
            Self::Reposition(_) => CommandId::Reposition,
            Self::Land => CommandId::Land,
            Self::Transition(_) => CommandId::Transition,
        }
    }

    pub fn command(self) -> SafeCommand {
        // PX4 denies a command with a number where it expects none (`mavlink_command_params.hpp`).
        const UNUSED: f32 = f32::NAN;
        let place = |point| {
            let Geodetic { latitude, longitude, altitude } = Geodetic::of(point);
            [latitude, longitude, altitude].map(|value| value as f32)
        };
        let ([first, second, third], [latitude, longitude, altitude]) = match self {
            Self::Mode(mode) => (mode.number().command_params(), [UNUSED; 3]),
            Self::Land => ([UNUSED; 3], [UNUSED; 3]),
            Self::LiftOff(height) => {
                ([UNUSED; 3], [UNUSED, UNUSED, (HOME.altitude + height) as f32])
            }
            Self::TakeOff(toward) => ([UNUSED; 3], place(toward)),
            // At the usual speed, and changing mode to do it.
            Self::Reposition(point) => ([-1.0, 1.0, UNUSED], place(point)),
            Self::Transition(to) => {
                let state = match to {
                    Lift::Rotors => MavVtolState::MAV_VTOL_STATE_MC,
                    Lift::Wing => MavVtolState::MAV_VTOL_STATE_FW,
                };
                ([f32::from(state as u8), 0.0, UNUSED], [UNUSED; 3])
            }
        };
        let params = [first, second, third, UNUSED, latitude, longitude, altitude];
        SafeCommand { id: self.id(), params, repeats: 0 }
    }

    /// Whether PX4 carries it out in `mode`. In a failsafe it can accept a command and stay in the
    /// failsafe's mode (`src/modules/commander/UserModeIntention.cpp`).
    pub fn is_obeyed_in(self, mode: FlightMode) -> bool {
        match self {
            Self::Mode(wanted) => mode == wanted,
            Self::LiftOff(_) | Self::TakeOff(_) => {
                matches!(mode, FlightMode::Takeoff | FlightMode::Hold)
            }
            Self::Reposition(_) => mode == FlightMode::Hold,
            Self::Land => mode.is_landing(),
            Self::Transition(_) => true,
        }
    }

    /// PX4 accepts these while disarmed too, and then does nothing.
    pub fn needs_arming(self) -> bool {
        use FlightMode::{Mission, Offboard};

        matches!(
            self,
            Self::Mode(Offboard | Mission)
                | Self::LiftOff(_)
                | Self::TakeOff(_)
                | Self::Reposition(_)
        )
    }
}

impl Display for PilotCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mode(mode) => write!(f, "the change to {mode}"),
            Self::LiftOff(_) | Self::TakeOff(_) => f.write_str("the take-off command"),
            Self::Reposition(_) => f.write_str("the command to fly to a point"),
            Self::Land => f.write_str("the land command"),
            Self::Transition(_) => f.write_str("the transition command"),
        }
    }
}

impl Setpoint {
    pub fn message(
        self,
        (target_system, target_component): (u8, u8),
    ) -> SET_POSITION_TARGET_LOCAL_NED_DATA {
        let (mask, position, velocity) = match self {
            Self::Position(position) => (POSITION_AND_YAW, position, DVec3::ZERO),
            Self::Velocity(velocity) => (VELOCITY_AND_YAW_RATE, DVec3::ZERO, velocity),
        };
        let [x, y, z] = position.as_vec3().into();
        let [vx, vy, vz] = velocity.as_vec3().into();
        SET_POSITION_TARGET_LOCAL_NED_DATA {
            x,
            y,
            z,
            vx,
            vy,
            vz,
            type_mask: PositionTargetTypemask::from_bits_retain(mask),
            coordinate_frame: MavFrame::MAV_FRAME_LOCAL_NED,
            target_system,
            target_component,
            ..SET_POSITION_TARGET_LOCAL_NED_DATA::DEFAULT
        }
    }
}

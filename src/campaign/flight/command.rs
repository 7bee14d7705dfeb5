//! What the autopilot is told to do.

use std::fmt::{self, Display};

use glam::DVec3;
use mavlink::dialects::common::{
    MavFrame, PositionTargetTypemask, SET_POSITION_TARGET_LOCAL_NED_DATA,
};

use crate::link::{CommandId, SafeCommand};
use crate::plant::world::Geodetic;
use crate::protocol::command::Mode;

const POSITION_AND_YAW: u16 = 0x09F8;
const VELOCITY_AND_YAW_RATE: u16 = 0x05C7;

/// A command that is repeated until it is accepted. None of them can arm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PilotCommand {
    Manual,
    Hold,
    Offboard,
    TakeOff(DVec3),
    Circle(DVec3),
    Land,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setpoint {
    Position(DVec3),
    Velocity(DVec3),
}

impl PilotCommand {
    pub fn id(self) -> CommandId {
        match self {
            Self::Manual | Self::Hold | Self::Offboard => CommandId::SetMode,
            Self::TakeOff(_) => CommandId::TakeOff,
            Self::Circle(_) => CommandId::Reposition,
            Self::Land => CommandId::Land,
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
            Self::Manual => (Mode::MANUAL.command_params(), [UNUSED; 3]),
            Self::Hold => (Mode::HOLD.command_params(), [UNUSED; 3]),
            Self::Offboard => (Mode::OFFBOARD.command_params(), [UNUSED; 3]),
            Self::Land => ([UNUSED; 3], [UNUSED; 3]),
            Self::TakeOff(toward) => ([UNUSED; 3], place(toward)),
            // At the usual speed, and changing mode to do it.
            Self::Circle(centre) => ([-1.0, 1.0, UNUSED], place(centre)),
        };
        let params = [first, second, third, UNUSED, latitude, longitude, altitude];
        SafeCommand { id: self.id(), params, repeats: 0 }
    }
}

impl Display for PilotCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Manual => "the change to Manual",
            Self::Hold => "the change to Hold",
            Self::Offboard => "the change to Offboard",
            Self::TakeOff(_) => "the take-off command",
            Self::Circle(_) => "the command to fly to a point",
            Self::Land => "the land command",
        })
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

//! Which fault an ID stands for, in each of the three numberings.

use super::{Numbering, ParseOptions, VehicleType};
use crate::plant::SensorKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Motor,
    Propeller,
    Servo,
    HoverTime,
    PowerLoss,
    LowVoltage,
    LowCapacity,
    LoadDrop,
    LoadShift,
    LoadLeak,
    ConstantWind,
    Gusts,
    Turbulence,
    Shear,
    WindNoise,
    Sensor(SensorKind),
    DroppedFrames,
    CameraShake,
    CameraNoise,
    Nothing,
}

/// A kind with its IDs in numberings A, B and C.
type Row = (Kind, [Option<u32>; 3]);

#[rustfmt::skip]
#[expect(clippy::unreadable_literal, reason = "IDs are searched for as case files spell them")]
const IDS: &[Row] = &[
    (Kind::Motor,                         [Some(123450), Some(123450), Some(123450)]),
    (Kind::Propeller,                     [Some(123451), Some(123451), Some(123451)]),
    (Kind::HoverTime,                     [Some(123452), None,         Some(123540)]),
    (Kind::PowerLoss,                     [Some(123453), Some(123452), Some(123541)]),
    (Kind::LowVoltage,                    [Some(123454), Some(123453), Some(123542)]),
    (Kind::LowCapacity,                   [Some(123455), Some(123454), Some(123543)]),
    (Kind::LoadDrop,                      [Some(123456), Some(123455), Some(123457)]),
    (Kind::LoadShift,                     [Some(123457), Some(123456), Some(123458)]),
    (Kind::LoadLeak,                      [Some(123458), Some(123457), Some(123459)]),
    (Kind::ConstantWind,                  [Some(123459), Some(123458), Some(123544)]),
    (Kind::Gusts,                         [Some(123540), Some(123459), Some(123545)]),
    (Kind::Turbulence,                    [Some(123541), Some(123540), Some(123546)]),
    (Kind::Shear,                         [Some(123542), Some(123541), Some(123547)]),
    (Kind::WindNoise,                     [Some(123543), None,         Some(123548)]),
    (Kind::Sensor(SensorKind::Accelerometer), [Some(123544), Some(123542), Some(123452)]),
    (Kind::Sensor(SensorKind::Gyroscope),     [Some(123545), Some(123543), Some(123453)]),
    (Kind::Sensor(SensorKind::Magnetometer),  [Some(123546), Some(123544), Some(123455)]),
    (Kind::Sensor(SensorKind::Barometer),     [Some(123547), Some(123545), Some(123454)]),
    (Kind::Sensor(SensorKind::Gps),           [Some(123548), Some(123546), Some(123456)]),
    (Kind::Nothing,                       [None,         None,         Some(123549)]),
    (Kind::DroppedFrames,                 [Some(123549), Some(123549), None]),
    (Kind::CameraShake,                   [Some(125340), Some(125340), Some(125340)]),
    (Kind::CameraNoise,                   [Some(125341), Some(125341), Some(125341)]),
    // One of RflySim's files spells the last two this way.
    (Kind::CameraShake,                   [Some(124350), Some(124350), Some(124350)]),
    (Kind::CameraNoise,                   [Some(124351), Some(124351), Some(124351)]),
];

impl Kind {
    pub fn of(id: u32, numbering: Numbering, frame: VehicleType) -> Option<Self> {
        let (kind, _) =
            IDS.iter().find(|(_, ids)| ids.get(numbering as usize) == Some(&Some(id)))?;
        Some(match (kind, numbering, frame) {
            (Self::Motor, Numbering::A, VehicleType::Fixedwing) => Self::Servo,
            (Self::Propeller, Numbering::A, VehicleType::Fixedwing) => Self::Motor,
            _ => *kind,
        })
    }

    /// How many parameters the plain layout takes.
    pub fn parameters(self, parsing: ParseOptions) -> usize {
        match self {
            Self::PowerLoss | Self::Nothing => 0,
            Self::LoadLeak | Self::Gusts => 2,
            Self::ConstantWind | Self::Sensor(SensorKind::Gps) => 3,
            Self::Motor | Self::Propeller if parsing.frame == VehicleType::Quadcopter => {
                parsing.rotors.unwrap_or(4)
            }
            Self::LoadShift => 4,
            Self::Servo => 5,
            _ => 1,
        }
    }

    /// How many axes or actuators the mode layout acts on, if the fault has that layout.
    pub fn channels(self, parsing: ParseOptions) -> Option<usize> {
        match self {
            Self::Motor | Self::Servo => Some(self.parameters(parsing)),
            Self::Sensor(SensorKind::Barometer) => Some(1),
            Self::Sensor(_) => Some(3),
            _ => None,
        }
    }

    /// The part that is hit, as a case's labels would call it.
    pub fn part(self) -> &'static str {
        match self {
            Self::Motor => "motor",
            Self::Propeller => "propeller",
            Self::Servo => "servo",
            Self::HoverTime | Self::PowerLoss | Self::LowVoltage | Self::LowCapacity => "battery",
            Self::LoadDrop | Self::LoadShift | Self::LoadLeak => "load",
            Self::ConstantWind | Self::Gusts | Self::Turbulence | Self::Shear | Self::WindNoise => {
                "wind"
            }
            Self::Sensor(SensorKind::Accelerometer) => "accelerometer",
            Self::Sensor(SensorKind::Gyroscope) => "gyro",
            Self::Sensor(SensorKind::Magnetometer) => "magnetometer",
            Self::Sensor(SensorKind::Barometer) => "barometer",
            Self::Sensor(SensorKind::Gps) => "gps",
            Self::Sensor(SensorKind::Airspeed) => "airspeed",
            Self::DroppedFrames | Self::CameraShake | Self::CameraNoise => "camera",
            Self::Nothing => "no fault",
        }
    }

    pub fn parts() -> impl Iterator<Item = &'static str> {
        IDS.iter().map(|(kind, _)| *kind).chain([Self::Servo]).map(Self::part)
    }
}

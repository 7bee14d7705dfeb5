//! Telemetry: what is sent unasked, and how often (`src/modules/mavlink/streams`).

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{self as mav, MavMessage, MavModeFlag, MavSysStatusSensor};

use super::Tx;
use crate::virtual_board::card::BLOCK_BYTES;
use crate::virtual_board::firmware::System;
use crate::virtual_board::firmware::commander::Trouble;
use crate::virtual_board::{Defect, Port, Release};

/// Each stream's message, and its interval in milliseconds on USB and on the radio.
const STREAMS: [(u32, u64, u64); 7] = [
    (mav::HEARTBEAT_DATA::ID, 1000, 1000),
    (mav::SYS_STATUS_DATA::ID, 200, 1000),
    (mav::SYSTEM_TIME_DATA::ID, 1000, 1000),
    (mav::ATTITUDE_DATA::ID, 100, 500),
    (mav::GLOBAL_POSITION_INT_DATA::ID, 100, 200),
    (mav::EXTENDED_SYS_STATE_DATA::ID, 200, 500),
    (mav::HOME_POSITION_DATA::ID, 2000, 2000),
];

pub struct Streams {
    all: Vec<Stream>,
    is_in_failsafe: bool,
}

struct Stream {
    id: u32,
    usual: Duration,
    /// `None` while it is turned off.
    interval: Option<Duration>,
    due: Duration,
}

impl Streams {
    pub fn new(port: Port) -> Self {
        let streams = STREAMS.map(|(id, usb, radio)| {
            let usual = Duration::from_millis(if port == Port::Usb { usb } else { radio });
            Stream { id, usual, interval: Some(usual), due: Duration::ZERO }
        });
        Self { all: streams.into(), is_in_failsafe: false }
    }

    pub fn interval(&self, id: u32) -> Option<Duration> {
        self.all.iter().find(|stream| stream.id == id)?.interval
    }

    /// Zero is the usual rate, and a negative interval stops the stream. Heartbeats are fixed.
    pub fn set_interval(&mut self, id: u32, microseconds: f32) {
        let stream = self.all.iter_mut().find(|stream| stream.id == id);
        if let Some(stream) = stream.filter(|_| id != mav::HEARTBEAT_DATA::ID) {
            stream.due = Duration::ZERO;
            stream.interval = match microseconds as i32 {
                ..0 => None,
                0 => Some(stream.usual),
                asked => Some(Duration::from_micros(asked as u64)),
            };
        }
    }

    pub fn step(&mut self, tx: &mut Tx, system: &mut System) {
        let uptime = system.uptime;
        // The vehicle flies ten times too fast, and would be far away by the next heartbeat.
        let is_in_failsafe = system.vehicle.trouble == Some(Trouble::Failsafe);
        if !std::mem::replace(&mut self.is_in_failsafe, is_in_failsafe) && is_in_failsafe {
            tx.send(&MavMessage::HEARTBEAT(heartbeat(system)));
        }
        for stream in self.all.iter_mut().filter(|stream| stream.due <= uptime) {
            let Some(interval) = stream.interval else { continue };
            // Keeps the rate through a late step, without catching up after a long one.
            let next = stream.due + interval;
            stream.due =
                if next > uptime && !stream.due.is_zero() { next } else { uptime + interval };
            if let Some(message) = message(stream.id, system) {
                tx.send(&message);
            }
        }
    }
}

/// The message with this id, if the firmware has one to send.
pub fn message(id: u32, system: &mut System) -> Option<MavMessage> {
    let time_boot_ms = system.uptime.as_millis() as u32;
    Some(match id {
        mav::HEARTBEAT_DATA::ID => MavMessage::HEARTBEAT(heartbeat(system)),
        mav::SYS_STATUS_DATA::ID => MavMessage::SYS_STATUS(sys_status(system)),
        mav::AUTOPILOT_VERSION_DATA::ID => {
            MavMessage::AUTOPILOT_VERSION(system.autopilot_version())
        }
        mav::STORAGE_INFORMATION_DATA::ID => {
            let (blocks, used) = system.card_blocks();
            let mib = |blocks: u64| (blocks * BLOCK_BYTES) as f32 / 1024.0 / 1024.0;
            MavMessage::STORAGE_INFORMATION(mav::STORAGE_INFORMATION_DATA {
                total_capacity: mib(blocks),
                used_capacity: mib(used),
                available_capacity: mib(blocks - used),
                ..Default::default()
            })
        }
        mav::COMPONENT_METADATA_DATA::ID => {
            MavMessage::COMPONENT_METADATA(system.component_metadata()?)
        }
        mav::SYSTEM_TIME_DATA::ID => {
            MavMessage::SYSTEM_TIME(mav::SYSTEM_TIME_DATA { time_unix_usec: 0, time_boot_ms })
        }
        mav::HIGHRES_IMU_DATA::ID if !system.has(Defect::ImuDead) => {
            let time_usec = system.uptime.as_micros() as u64;
            let zacc = system.noise(0.02) - 9.81;
            MavMessage::HIGHRES_IMU(mav::HIGHRES_IMU_DATA { time_usec, zacc, ..Default::default() })
        }
        mav::ATTITUDE_DATA::ID if system.has_attitude() => {
            let (roll, pitch) = system.vehicle.tilt();
            let [roll, pitch, yaw] = [roll, pitch, 0.0].map(|angle| angle + system.noise(0.002));
            let attitude =
                mav::ATTITUDE_DATA { time_boot_ms, roll, pitch, yaw, ..Default::default() };
            MavMessage::ATTITUDE(attitude)
        }
        mav::EXTENDED_SYS_STATE_DATA::ID => {
            MavMessage::EXTENDED_SYS_STATE(mav::EXTENDED_SYS_STATE_DATA {
                landed_state: system.vehicle.landed_state(),
                ..Default::default()
            })
        }
        mav::GLOBAL_POSITION_INT_DATA::ID if system.has_position() => {
            let place = system.global_position();
            let velocity = system.vehicle.velocity * 100.0;
            MavMessage::GLOBAL_POSITION_INT(mav::GLOBAL_POSITION_INT_DATA {
                time_boot_ms,
                lat: (place.x * 1e7).round() as i32,
                lon: (place.y * 1e7).round() as i32,
                alt: (place.z * 1e3).round() as i32,
                relative_alt: (system.vehicle.position.z * 1e3).round() as i32,
                vx: velocity.x as i16,
                vy: velocity.y as i16,
                vz: -velocity.z as i16,
                hdg: 0,
            })
        }
        mav::HOME_POSITION_DATA::ID if system.has_position() => {
            let home = system.origin();
            MavMessage::HOME_POSITION(mav::HOME_POSITION_DATA {
                latitude: (home.x * 1e7).round() as i32,
                longitude: (home.y * 1e7).round() as i32,
                altitude: (home.z * 1e3).round() as i32,
                q: [1.0, 0.0, 0.0, 0.0],
                ..Default::default()
            })
        }
        _ => return None,
    })
}

fn heartbeat(system: &System) -> mav::HEARTBEAT_DATA {
    let vehicle = &system.vehicle;
    let mut base_mode = MavModeFlag::MAV_MODE_FLAG_CUSTOM_MODE_ENABLED;
    base_mode.set(MavModeFlag::MAV_MODE_FLAG_HIL_ENABLED, system.hil());
    base_mode.set(MavModeFlag::MAV_MODE_FLAG_SAFETY_ARMED, vehicle.is_armed());
    let (main, sub) = vehicle.mode.custom();
    mav::HEARTBEAT_DATA {
        custom_mode: u32::from_le_bytes([0, 0, main, sub]),
        mavtype: mav::MavType::MAV_TYPE_QUADROTOR,
        autopilot: mav::MavAutopilot::MAV_AUTOPILOT_PX4,
        base_mode,
        system_status: match vehicle.trouble {
            // v1.14 reports the lockdown that simulation brings (`streams/HEARTBEAT.hpp`).
            _ if system.hil() && system.config.release == Release::V1_14 => {
                mav::MavState::MAV_STATE_FLIGHT_TERMINATION
            }
            _ if system.calibration.is_some() => mav::MavState::MAV_STATE_CALIBRATING,
            _ if !vehicle.is_armed() => mav::MavState::MAV_STATE_STANDBY,
            Some(Trouble::Failsafe) => mav::MavState::MAV_STATE_CRITICAL,
            _ => mav::MavState::MAV_STATE_ACTIVE,
        },
        mavlink_version: 3,
    }
}

fn sys_status(system: &System) -> mav::SYS_STATUS_DATA {
    use MavSysStatusSensor as Sensor;
    let mut present =
        Sensor::MAV_SYS_STATUS_SENSOR_3D_GYRO | Sensor::MAV_SYS_STATUS_SENSOR_3D_ACCEL;
    present.set(Sensor::MAV_SYS_STATUS_SENSOR_3D_MAG, system.has_mag());
    present.set(Sensor::MAV_SYS_STATUS_SENSOR_ABSOLUTE_PRESSURE, system.has_baro());
    present.set(Sensor::MAV_SYS_STATUS_SENSOR_GPS, system.has_gps());
    // What is required but missing is enabled and not present, as a bench's RC receiver always is.
    let mut enabled = present | Sensor::MAV_SYS_STATUS_SENSOR_RC_RECEIVER;
    let wants_baro = system.params.int("SYS_HAS_BARO") != 0;
    enabled.set(Sensor::MAV_SYS_STATUS_SENSOR_ABSOLUTE_PRESSURE, wants_baro);
    // Releases mark the gyro present in its place (`checks/accelerometerCheck.cpp`).
    if system.config.release < Release::V1_16 {
        present.remove(Sensor::MAV_SYS_STATUS_SENSOR_3D_ACCEL);
        enabled.set(Sensor::MAV_SYS_STATUS_SENSOR_3D_ACCEL, system.params.int("CAL_ACC0_ID") == 0);
    }
    let mut health = present;
    health.set(Sensor::MAV_SYS_STATUS_PREARM_CHECK, system.preflight_failure().is_none());
    mav::SYS_STATUS_DATA {
        onboard_control_sensors_present: present,
        onboard_control_sensors_enabled: enabled,
        onboard_control_sensors_health: health,
        onboard_control_sensors_present_extended: mav::MavSysStatusSensorExtended::empty(),
        onboard_control_sensors_enabled_extended: mav::MavSysStatusSensorExtended::empty(),
        onboard_control_sensors_health_extended: mav::MavSysStatusSensorExtended::empty(),
        load: (system.load() * 10.0) as u16,
        voltage_battery: u16::MAX,
        current_battery: -1,
        battery_remaining: -1,
        ..Default::default()
    }
}

//! The plant's state and the pilot's requests as MAVLink messages.

use glam::DVec3;
use mavlink::dialects::common::{
    BATTERY_STATUS_DATA, HIL_GPS_DATA, HIL_SENSOR_DATA, HIL_STATE_QUATERNION_DATA,
    HilSensorUpdatedFlags, MISSION_COUNT_DATA, MavMissionType, MavParamType,
    PARAM_REQUEST_READ_DATA, PARAM_SET_DATA,
};

use crate::plant::world::Geodetic;
use crate::plant::{BatteryReading, GpsFix, Readings, SensorKind, Truth};
use crate::protocol::params::Value;

const ACCELEROMETER: u32 = 0x0007;
const GYROSCOPE: u32 = 0x0038;
const MAGNETOMETER: u32 = 0x01C0;
const AIRSPEED: u32 = 0x0400;
/// PX4 wants all three bits, although it ignores the pressure altitude (`SimulatorMavlink.hpp`).
const BAROMETER: u32 = 0x1A00;
const UNKNOWN: u16 = u16::MAX;

/// `id` is the instance, counted from 0.
pub fn sensors(time_usec: u64, id: u8, readings: &Readings) -> HIL_SENSOR_DATA {
    let axes = |vector: Option<DVec3>| vector.unwrap_or_default().as_vec3().to_array();
    let [xacc, yacc, zacc] = axes(readings.acceleration);
    let [xgyro, ygyro, zgyro] = axes(readings.rates);
    let [xmag, ymag, zmag] = axes(readings.field_gauss);
    let (pressure, celsius) = readings.atmosphere.unwrap_or_default();
    let bits = [
        (SensorKind::Accelerometer, ACCELEROMETER),
        (SensorKind::Gyroscope, GYROSCOPE),
        (SensorKind::Magnetometer, MAGNETOMETER),
        (SensorKind::Barometer, BAROMETER),
        (SensorKind::Airspeed, AIRSPEED),
    ];
    let updated = bits.iter().filter(|(sensor, _)| readings.has(*sensor)).map(|(_, bits)| bits);
    HIL_SENSOR_DATA {
        time_usec,
        xacc,
        yacc,
        zacc,
        xgyro,
        ygyro,
        zgyro,
        xmag,
        ymag,
        zmag,
        abs_pressure: (pressure / 100.0) as f32,
        diff_pressure: (readings.dynamic_pressure.unwrap_or_default() / 100.0) as f32,
        pressure_alt: 0.0,
        temperature: celsius as f32,
        fields_updated: HilSensorUpdatedFlags::from_bits_retain(updated.sum()),
        id,
    }
}

pub fn read_parameter(
    name: &str,
    (target_system, target_component): (u8, u8),
) -> PARAM_REQUEST_READ_DATA {
    PARAM_REQUEST_READ_DATA {
        param_index: -1,
        target_system,
        target_component,
        param_id: name.into(),
    }
}

pub fn set_parameter(
    name: &str,
    value: Value,
    (target_system, target_component): (u8, u8),
) -> PARAM_SET_DATA {
    let (param_type, bits) = match value {
        Value::Int(value) => (MavParamType::MAV_PARAM_TYPE_INT32, value.cast_unsigned()),
        Value::RealBits(bits) => (MavParamType::MAV_PARAM_TYPE_REAL32, bits),
    };
    let param_value = f32::from_bits(bits);
    PARAM_SET_DATA {
        param_value,
        target_system,
        target_component,
        param_id: name.into(),
        param_type,
    }
}

pub fn mission_count(
    mission_type: MavMissionType,
    count: u16,
    (target_system, target_component): (u8, u8),
) -> MISSION_COUNT_DATA {
    MISSION_COUNT_DATA {
        count,
        target_system,
        target_component,
        mission_type,
        ..MISSION_COUNT_DATA::DEFAULT
    }
}

pub fn gps(time_usec: u64, id: u8, gps: &GpsFix) -> HIL_GPS_DATA {
    let [lat, lon, alt] = fixed_point(gps.position);
    let [vn, ve, vd] = centimetres(gps.velocity);
    HIL_GPS_DATA {
        time_usec,
        lat,
        lon,
        alt,
        eph: 30,
        epv: 40,
        vel: (gps.velocity.truncate().length() * 100.0) as u16,
        vn,
        ve,
        vd,
        cog: UNKNOWN,
        fix_type: gps.fix,
        id,
        satellites_visible: gps.satellites,
        ..HIL_GPS_DATA::DEFAULT
    }
}

pub fn truth(time_usec: u64, truth: &Truth) -> HIL_STATE_QUATERNION_DATA {
    let [lat, lon, alt] = fixed_point(Geodetic::of(truth.position));
    let [vx, vy, vz] = centimetres(truth.velocity);
    let attitude = truth.attitude.as_quat();
    let rates = truth.rates.as_vec3();
    HIL_STATE_QUATERNION_DATA {
        time_usec,
        attitude_quaternion: [attitude.w, attitude.x, attitude.y, attitude.z],
        rollspeed: rates.x,
        pitchspeed: rates.y,
        yawspeed: rates.z,
        lat,
        lon,
        alt,
        vx,
        vy,
        vz,
        ..HIL_STATE_QUATERNION_DATA::DEFAULT
    }
}

pub fn battery(battery: BatteryReading) -> BATTERY_STATUS_DATA {
    let millivolts = (battery.cell_volts * 1000.0).round() as u16;
    let cell = |index| if index < usize::from(battery.cells) { millivolts } else { UNKNOWN };
    BATTERY_STATUS_DATA {
        voltages: std::array::from_fn(cell),
        battery_remaining: (battery.remaining * 100.0).round() as i8,
        current_battery: -1,
        current_consumed: -1,
        energy_consumed: -1,
        temperature: i16::MAX,
        ..BATTERY_STATUS_DATA::DEFAULT
    }
}

fn fixed_point(place: Geodetic) -> [i32; 3] {
    [place.latitude * 1e7, place.longitude * 1e7, place.altitude * 1e3].map(|v| v.round() as i32)
}

fn centimetres(metres: DVec3) -> [i16; 3] {
    metres.to_array().map(|axis| (axis * 100.0).round() as i16)
}

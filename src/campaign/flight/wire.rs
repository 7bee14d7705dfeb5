//! The plant's state as MAVLink's HIL messages.

use glam::DVec3;
use mavlink::dialects::common::{
    BATTERY_STATUS_DATA, HIL_GPS_DATA, HIL_SENSOR_DATA, HIL_STATE_QUATERNION_DATA,
    HilSensorUpdatedFlags,
};

use crate::plant::world::Geodetic;
use crate::plant::{BatteryReading, GpsFix, Readings, Truth};

const IMU: u32 = 0x003F;
const MAGNETOMETER: u32 = 0x01C0;
const AIRSPEED: u32 = 0x0400;
/// PX4 wants all three bits, although it ignores the pressure altitude (`SimulatorMavlink.hpp`).
const BAROMETER: u32 = 0x1A00;
const UNKNOWN: u16 = u16::MAX;

pub fn sensors(time_usec: u64, readings: &Readings, has_pitot: bool) -> HIL_SENSOR_DATA {
    let acceleration = readings.acceleration.as_vec3();
    let rates = readings.rates.as_vec3();
    let imu = HIL_SENSOR_DATA {
        time_usec,
        xacc: acceleration.x,
        yacc: acceleration.y,
        zacc: acceleration.z,
        xgyro: rates.x,
        ygyro: rates.y,
        zgyro: rates.z,
        fields_updated: HilSensorUpdatedFlags::from_bits_retain(IMU),
        ..HIL_SENSOR_DATA::DEFAULT
    };
    let Some(air) = readings.air else { return imu };
    let field = air.field_gauss.as_vec3();
    let updated = IMU | MAGNETOMETER | BAROMETER | if has_pitot { AIRSPEED } else { 0 };
    HIL_SENSOR_DATA {
        xmag: field.x,
        ymag: field.y,
        zmag: field.z,
        abs_pressure: (air.pressure / 100.0) as f32,
        diff_pressure: (air.dynamic_pressure / 100.0) as f32,
        temperature: air.celsius as f32,
        fields_updated: HilSensorUpdatedFlags::from_bits_retain(updated),
        ..imu
    }
}

pub fn gps(time_usec: u64, gps: &GpsFix) -> HIL_GPS_DATA {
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

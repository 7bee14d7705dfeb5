//! A complementary filter, so that a sensor fault reaches the flight as it would through PX4.

use glam::{DQuat, DVec3, Vec3};
use mavlink::dialects::common::{HIL_GPS_DATA, HIL_SENSOR_DATA, HilSensorUpdatedFlags};

use crate::plant::world::{AIR_DENSITY, GRAVITY, MAGNETIC_FIELD};

const METRES_PER_DEGREE: f64 = 111_194.9;
/// The share of each sample's error that is taken in.
const GPS_POSITION_GAIN: f64 = 0.1;
const GPS_VELOCITY_GAIN: f64 = 0.2;
const BAROMETER_GAIN: f64 = 0.005;
const HEADING_GAIN: f64 = 0.005;
/// Radians of tilt for each m/s of error in the velocity.
const TILT_GAIN: f64 = 0.01;
/// How long it goes on without a fix before it has no position.
const DEAD_RECKONING_SECONDS: f64 = 5.0;

/// Axes are north, east and down from the first fix. It starts level and facing north.
#[derive(Default)]
pub struct Estimate {
    pub attitude: DQuat,
    pub rates: DVec3,
    pub position: DVec3,
    pub velocity: DVec3,
    pub airspeed: f64,
    /// Degrees north and east, and metres up.
    origin: Option<DVec3>,
    ground_hectopascals: Option<f32>,
    seconds_since_fix: f64,
}

impl Estimate {
    pub fn has_position(&self) -> bool {
        self.origin.is_some() && self.seconds_since_fix < DEAD_RECKONING_SECONDS
    }

    /// `place` is in degrees north and east, and metres up.
    pub fn local(&self, place: DVec3) -> Option<DVec3> {
        let origin = self.origin?;
        let east = METRES_PER_DEGREE * origin.x.to_radians().cos();
        Some((place - origin) * DVec3::new(METRES_PER_DEGREE, east, -1.0))
    }

    pub fn take_sensors(&mut self, sensors: &HIL_SENSOR_DATA, seconds: f64) {
        let vector = |x, y, z| Some(Vec3::new(x, y, z).as_dvec3()).filter(|v| v.is_finite());
        let has = |flag| sensors.fields_updated.contains(flag);
        self.rates = vector(sensors.xgyro, sensors.ygyro, sensors.zgyro).unwrap_or_default();
        self.attitude = (self.attitude * DQuat::from_scaled_axis(self.rates * seconds)).normalize();
        if let Some(force) = vector(sensors.xacc, sensors.yacc, sensors.zacc) {
            self.velocity += (self.attitude * force + DVec3::Z * GRAVITY) * seconds;
        }
        self.position += self.velocity * seconds;
        self.seconds_since_fix += seconds;

        if has(HilSensorUpdatedFlags::HIL_SENSOR_UPDATED_XMAG)
            && let Some(field) = vector(sensors.xmag, sensors.ymag, sensors.zmag)
        {
            let seen = (self.attitude * field).truncate();
            let known = MAGNETIC_FIELD.truncate();
            let error = seen.perp_dot(known).atan2(seen.dot(known));
            self.attitude = DQuat::from_rotation_z(HEADING_GAIN * error) * self.attitude;
        }
        if has(HilSensorUpdatedFlags::HIL_SENSOR_UPDATED_DIFF_PRESSURE) {
            self.airspeed =
                (200.0 * f64::from(sensors.diff_pressure.max(0.0)) / AIR_DENSITY).sqrt();
        }
        if has(HilSensorUpdatedFlags::HIL_SENSOR_UPDATED_ABS_PRESSURE)
            && sensors.abs_pressure.is_finite()
        {
            let ground = *self.ground_hectopascals.get_or_insert(sensors.abs_pressure);
            let down = f64::from(sensors.abs_pressure - ground) * 100.0 / (AIR_DENSITY * GRAVITY);
            self.position.z += BAROMETER_GAIN * (down - self.position.z);
        }
    }

    pub fn take_gps(&mut self, gps: &HIL_GPS_DATA) {
        if gps.fix_type < 3 {
            return;
        }
        self.seconds_since_fix = 0.0;
        let place =
            DVec3::from([gps.lat, gps.lon, gps.alt].map(f64::from)) / DVec3::new(1e7, 1e7, 1e3);
        self.origin.get_or_insert(place);
        let position = self.local(place).unwrap_or_default();
        let error = DVec3::from([gps.vn, gps.ve, gps.vd].map(f64::from)) / 100.0 - self.velocity;
        self.position += GPS_POSITION_GAIN * (position - self.position);
        self.velocity += GPS_VELOCITY_GAIN * error;
        self.attitude =
            DQuat::from_scaled_axis(TILT_GAIN * DVec3::NEG_Z.cross(error)) * self.attitude;
    }
}

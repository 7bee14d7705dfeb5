//! The fields that tell of a board's health, and what each comes to over a log.

use super::layout::Field;
use super::reader::Topic;
use crate::board::DeviceId;
use crate::model::Series;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Load,
    Ram,
    AccelVibration,
    GyroVibration,
    /// The estimator's figure, from before each IMU had its own.
    EstimatorVibration,
    Clipping,
    Errors,
    Height,
}

/// Each release logs some of these.
const ROLES: [(&str, &str, Role); 18] = [
    ("cpuload", "load", Role::Load),
    ("cpuload", "ram_usage", Role::Ram),
    ("vehicle_imu_status", "accel_vibration_metric", Role::AccelVibration),
    ("vehicle_imu_status", "gyro_vibration_metric", Role::GyroVibration),
    ("estimator_status", "vibe[2]", Role::EstimatorVibration),
    ("vehicle_imu_status", "accel_clipping[0]", Role::Clipping),
    ("vehicle_imu_status", "accel_clipping[1]", Role::Clipping),
    ("vehicle_imu_status", "accel_clipping[2]", Role::Clipping),
    ("vehicle_imu_status", "gyro_clipping[0]", Role::Clipping),
    ("vehicle_imu_status", "gyro_clipping[1]", Role::Clipping),
    ("vehicle_imu_status", "gyro_clipping[2]", Role::Clipping),
    ("vehicle_imu_status", "accel_error_count", Role::Errors),
    ("vehicle_imu_status", "gyro_error_count", Role::Errors),
    ("sensor_accel", "error_count", Role::Errors),
    ("sensor_gyro", "error_count", Role::Errors),
    ("sensor_mag", "error_count", Role::Errors),
    ("sensor_baro", "error_count", Role::Errors),
    ("vehicle_local_position", "z", Role::Height),
];

#[derive(Debug)]
pub struct Figure {
    pub role: Role,
    pub topic: &'static str,
    pub instance: u8,
    pub field: Field,
    /// Loads are in percent, and a height is upwards.
    pub series: Series,
    pub max: f64,
    pub last: f64,
    /// Of a counter, leaving out any fall back to zero.
    pub growth: f64,
    pub device: Option<DeviceId>,
    device_field: Option<Field>,
}

impl Figure {
    pub fn all_of(topic: &Topic) -> Vec<Self> {
        let figure = |&(name, field, role): &(&'static str, &str, Role)| {
            let sensor = field.split('_').next().unwrap_or_default();
            let device = topic.layout.field(&format!("{sensor}_device_id"));
            Some(Self {
                role,
                topic: name,
                instance: topic.instance,
                field: topic.layout.field(field)?.clone(),
                series: Series::default(),
                max: f64::MIN,
                last: f64::NAN,
                growth: 0.0,
                device: None,
                device_field: device.or(topic.layout.field("device_id")).cloned(),
            })
        };
        ROLES.iter().filter(|(name, ..)| *name == topic.name).filter_map(figure).collect()
    }

    pub fn add(&mut self, seconds: f64, data: &[u8]) {
        let value = self.field.number(data)
            * match self.role {
                Role::Load | Role::Ram => 100.0,
                Role::Height => -1.0,
                _ => 1.0,
            };
        if value.is_finite() {
            self.growth += (value - self.last).max(0.0);
            (self.last, self.max) = (value, self.max.max(value));
            self.series.push(seconds, value);
            self.device = self.device_field.as_ref().map(|it| DeviceId(it.bits(data) as u32));
        }
    }
}

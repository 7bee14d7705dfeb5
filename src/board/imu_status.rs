//! One message of `vehicle_imu_status` (`src/modules/sensors/vehicle_imu/VehicleIMU.cpp`).

use glam::DVec3;

use super::DeviceId;
use super::nsh::Sample;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImuStatus {
    pub accel: ChipStatus,
    pub gyro: ChipStatus,
}

/// An accelerometer in m/s², or a gyro in rad/s, over the last 100 ms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChipStatus {
    pub id: DeviceId,
    /// Forward, right and down as the vehicle has them, but not calibrated.
    pub mean: DVec3,
    /// The standard deviation on its noisiest axis.
    pub noise: f64,
    /// Since the boot, on all axes.
    pub clips: f64,
    /// Failed transfers since the boot.
    pub errors: f64,
    /// Not every chip measures one.
    pub celsius: Option<f64>,
}

impl ImuStatus {
    pub const TOPIC: &str = "vehicle_imu_status";
    /// It is published ten times a second.
    pub const MAX_AGE_S: f64 = 1.0;

    /// `None` if the link has lost a part of the message.
    pub fn of(sample: &Sample) -> Option<Self> {
        Some(Self {
            accel: ChipStatus::of(sample, "accel")?,
            gyro: ChipStatus::of(sample, "gyro")?,
        })
    }
}

impl ChipStatus {
    fn of(sample: &Sample, chip: &str) -> Option<Self> {
        Some(Self {
            id: sample.device_id(&format!("{chip}_device_id"))?,
            mean: sample.vector(&format!("mean_{chip}"))?,
            noise: sample.vector(&format!("var_{chip}"))?.max_element().max(0.0).sqrt(),
            clips: sample.vector(&format!("{chip}_clipping")).unwrap_or_default().element_sum(),
            errors: sample.number(&format!("{chip}_error_count"))?,
            celsius: sample.number(&format!("temperature_{chip}")),
        })
    }
}

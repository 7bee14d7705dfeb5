//! The Earth's field keeps one angle to gravity, however the board is held or headed.

use glam::DVec3;

use crate::board::DeviceId;
use crate::harness::topics::Topic;
use crate::harness::{Bench, OrFail, Stop};
use crate::model::{Measurement, Pose};
use crate::protocol::params;

const WHAT: &str = "the magnetometer's direction";
/// A hand is some degrees off each pose, and a desk has iron in it.
const MAX_SPREAD_DEGREES: f64 = 45.0;
/// In gauss. A quarter turn changes the reading by several times this.
const LEAST_CHANGE: f64 = 0.08;
const CALIBRATION_SLOTS: u8 = 4;

/// PX4 publishes only the magnetometer that it uses with its calibration and rotation applied.
#[derive(Debug, Default)]
pub struct Compass {
    seen: Vec<(Pose, DeviceId, DVec3)>,
}

impl Compass {
    pub async fn look(&mut self, bench: &Bench, pose: Pose) -> Result<(), Stop> {
        let samples = Topic::new(bench, "vehicle_magnetometer").fresh(1.0).await?;
        self.seen.extend(samples.first().and_then(|sample| {
            Some((pose, sample.device_id("device_id")?, sample.vector("magnetometer_ga")?))
        }));
        Ok(())
    }

    pub async fn judge(&self, bench: &Bench) -> Result<(), Stop> {
        let Some(&(_, id, first)) = self.seen.first() else { return Ok(()) };
        if self.seen.iter().filter(|(_, other, _)| *other == id).count() < super::POSES.len() {
            bench.untested(WHAT, "PX4 did not use one and the same in each pose");
        } else if self.seen.iter().all(|(.., field)| field.distance(first) < LEAST_CHANGE) {
            bench.untested(WHAT, format_args!("{id} was not turned with the board"));
        } else if is_calibrated(bench, id).await? {
            let angle = |(pose, _, field): &(Pose, _, DVec3)| field.angle_between(pose.reading());
            let angles = || self.seen.iter().map(angle).map(f64::to_degrees);
            let spread = angles().fold(0.0, f64::max) - angles().fold(180.0, f64::min);
            let name = format_args!("magnetometer {} orientation", id.0);
            let figure = Measurement::new(name, spread.round(), "°").at_most(MAX_SPREAD_DEGREES);
            let advice = if figure.is_within_limits() {
                ""
            } else {
                "; check its rotation, or calibrate it"
            };
            bench.judge(figure, format_args!("the dip of {id} varies by {spread:.0}°{advice}"));
        } else {
            bench.untested(WHAT, format_args!("{id} is not calibrated"));
        }
        Ok(())
    }
}

/// An offset can be larger than the field itself.
async fn is_calibrated(bench: &Bench, id: DeviceId) -> Result<bool, Stop> {
    let read = async |name: String| {
        let value = params::read_if_present(bench.link(), &name).await.or_fail(WHAT)?;
        Ok::<_, Stop>(value.map_or(0.0, params::Value::as_f64))
    };
    for slot in 0..CALIBRATION_SLOTS {
        if DeviceId(read(format!("CAL_MAG{slot}_ID")).await? as u32) == id {
            return Ok(read(format!("CAL_MAG{slot}_XOFF")).await?.abs() > 0.0);
        }
    }
    Ok(false)
}

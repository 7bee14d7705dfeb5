//! What one sensor has published, and whether a working one at rest would have.

use super::sensor::{Kind, Sensor};
use crate::board::nsh::{Listener, Sample};
use crate::harness::options::Band;
use crate::harness::statistics::median;
use crate::model::Measurement;

/// The slowest of the others runs at about 10 Hz.
const FRESH_S: f64 = 1.0;
/// A receiver may run at 1 Hz.
const GPS_FRESH_S: f64 = 3.0;
/// Past the rating of any of these chips.
const TEMPERATURE_C: Band = Band { min: -45.0, max: 130.0 };
/// A receiver that holds its position still counts time. `lat`, `lon` and `alt` are v1.14's names.
const GPS_FIELDS: [&str; 7] =
    ["latitude_deg", "longitude_deg", "altitude_msl_m", "lat", "lon", "alt", "time_utc_usec"];
const FIX_2D: f64 = 2.0;

/// The topics hold raw readings, so the defaults leave room for an uncalibrated chip's offset.
/// Only magnitudes are judged, so the board may lie any way up.
#[derive(Debug, clap::Args)]
pub struct Plausible {
    /// Acceleration at rest, in m/s²
    #[arg(long, default_value = "7..12.5", value_name = "MIN..MAX")]
    gravity: Band,
    /// Rate of turn at rest, in rad/s
    #[arg(long, default_value = "0..0.6", value_name = "MIN..MAX")]
    rotation: Band,
    /// Magnetic field, in gauss
    #[arg(long, default_value = "0.02..5", value_name = "MIN..MAX")]
    field: Band,
    /// Air pressure, in pascals
    #[arg(long, default_value = "50000..110000", value_name = "MIN..MAX")]
    pressure: Band,
}

#[derive(Clone, Debug)]
pub struct Readings {
    kind: Kind,
    instance: u8,
    /// Each is a later message than the one before.
    samples: Vec<Sample>,
    /// Of its last message at the last look; `None` once its driver has withdrawn the topic.
    age_s: Option<f64>,
}

/// Adds one look at a topic. Unless it `is_whole`, what it lacks may have been lost on the link.
pub fn add(found: &mut Vec<Readings>, kind: Kind, heard: Listener, is_whole: bool) {
    for gone in
        found.iter_mut().filter(|it| is_whole && !heard.instances.contains_key(&it.instance))
    {
        gone.age_s = None;
    }
    for (instance, sample) in heard.instances {
        let has_all = |names: &[&str]| names.iter().all(|name| sample.fields.contains_key(*name));
        let age_s = sample.age_s();
        if age_s.is_none() || !has_all(&["device_id"]) || !has_all(axes(kind)) {
            continue;
        }
        match found.iter_mut().find(|readings| readings.instance == instance) {
            None => found.push(Readings { kind, instance, samples: vec![sample], age_s }),
            Some(readings) => {
                readings.age_s = age_s;
                if readings.latest("timestamp") != sample.number("timestamp") {
                    readings.samples.push(sample);
                }
            }
        }
    }
}

fn axes(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Accelerometer | Kind::Gyro | Kind::Magnetometer => &["x", "y", "z"],
        Kind::Barometer => &["pressure"],
        Kind::Gps => &["fix_type"],
    }
}

impl Readings {
    pub fn sensor(&self) -> Sensor {
        Sensor { kind: self.kind, id: self.latest("device_id").map(|id| id as u32) }
    }

    /// What is right with it, or what is wrong.
    pub fn judge(&self, plausible: &Plausible) -> Result<String, String> {
        let fresh_s = if self.kind == Kind::Gps { GPS_FRESH_S } else { FRESH_S };
        let count = self.samples.len();
        match self.age_s {
            None => return Err("stopped: it is no longer published".to_owned()),
            Some(age) if age > fresh_s => {
                return Err(format!("stopped: its data is {age:.1}s old"));
            }
            Some(_) if count < 2 => return Err("frozen: its timestamp stands still".to_owned()),
            Some(_) => {}
        }
        let Some(figure) = self.at_rest(plausible) else { return self.judge_gps() };
        let Measurement { value, unit, min, max, .. } = &figure;
        let stuck: Vec<_> = axes(self.kind).iter().copied().filter(|it| !self.varies(it)).collect();
        if !value.is_finite() {
            Err("it reads no finite number".to_owned())
        } else if !stuck.is_empty() {
            Err(format!("frozen: the same {} in {count} messages", stuck.join(", ")))
        } else if let Some((min, max)) = min.zip(*max).filter(|_| !figure.is_within_limits()) {
            Err(format!("implausible at rest: {value:.3} {unit}, outside {min} to {max}"))
        } else if let Some(heat) = self.latest("temperature").filter(|it| !TEMPERATURE_C.holds(*it))
        {
            Err(format!("implausible: its temperature reads {heat:.0} °C"))
        } else {
            Ok(format!("fresh, changing, {value:.3} {unit}"))
        }
    }

    /// Indoors there is no fix, and then nothing but the timestamp need change.
    fn judge_gps(&self) -> Result<String, String> {
        let has_fix = |sample: &Sample| sample.number("fix_type").is_some_and(|fix| fix >= FIX_2D);
        let satellites = self.latest("satellites_used").unwrap_or_default();
        if !self.samples.last().is_some_and(has_fix) {
            Ok("fresh, without a fix".to_owned())
        } else if !GPS_FIELDS.iter().any(|field| self.varies(field)) {
            Err(format!("frozen: the same position and time in {} messages", self.samples.len()))
        } else if self.latest("latitude_deg").is_some_and(|latitude| latitude.abs() > 90.0)
            || self.latest("longitude_deg").is_some_and(|longitude| longitude.abs() > 180.0)
        {
            Err("implausible: its position is not on Earth".to_owned())
        } else {
            Ok(format!("fresh, changing, a fix from {satellites} satellites"))
        }
    }

    /// The median magnitude, with its limits. A GPS has none.
    pub fn at_rest(&self, plausible: &Plausible) -> Option<Measurement> {
        let band = match self.kind {
            Kind::Accelerometer => plausible.gravity,
            Kind::Gyro => plausible.rotation,
            Kind::Magnetometer => plausible.field,
            Kind::Barometer => plausible.pressure,
            Kind::Gps => return None,
        };
        let magnitude = |sample: &Sample| {
            let parts = axes(self.kind).iter().map(|axis| sample.number(axis).unwrap_or(f64::NAN));
            parts.fold(0.0, f64::hypot)
        };
        let size = median(self.samples.iter().map(magnitude))?;
        Some(band.limit(Measurement::new(self.sensor(), size, self.kind.unit())))
    }

    fn latest(&self, field: &str) -> Option<f64> {
        self.samples.last()?.number(field)
    }

    fn varies(&self, field: &str) -> bool {
        let mut values = self.samples.iter().filter_map(|sample| sample.fields.get(field));
        values.next().is_some_and(|first| values.any(|value| value != first))
    }
}

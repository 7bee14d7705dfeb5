//! The cameras of `Config.json`, and their frames as PNG files.

pub mod broadcast;

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::Path;

use glam::{DQuat, EulerRot};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::flight::{Recording, SAMPLE_RATE_HZ};
use super::{json_syntax, keys};
use crate::plant::{Camera, Optics, Picture, Truth};
use crate::text::{self, InputError, Locate, bail};

const MAX_BYTES: u64 = 1 << 20;
const MAX_CAMERAS: usize = 32;
const MAX_SIDE: u16 = 4096;
/// The keys that have a default, so that a misspelt one would change the picture unnoticed.
const OPTIONAL_KEYS: &[&str] =
    &["TargetMountType", "SensorPosXYZ", "SensorAngEular", "EularOrQuat"];
/// RflySim's keys that have no bearing on a frame.
const UNUSED_KEYS: &[&str] = &["SendProtocol", "otherParams", "SensorAngQuat"];

/// What a `Config.json` holds.
#[derive(Debug, Default)]
pub struct Cameras {
    pub mounted: Vec<Mounted>,
    /// About keys that were ignored.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mounted {
    pub id: u32,
    /// Its vehicle's place in the round, from 1.
    pub vehicle: usize,
    rate_hz: f64,
    camera: Camera,
}

/// All that one frame is drawn from.
#[derive(Clone, Copy, Debug)]
struct Shot {
    truth: Truth,
    optics: Optics,
    seed: u64,
    sample: usize,
}

impl Shot {
    fn of(recording: &Recording, sample: usize, seed: u64) -> Option<Self> {
        let in_force = recording.optics.iter().rfind(|(from, _)| *from <= sample);
        let optics = in_force.map_or_else(Optics::default, |(_, optics)| *optics);
        Some(Self { truth: *recording.samples.get(sample)?, optics, seed, sample })
    }
}

#[derive(Deserialize)]
struct Config {
    #[serde(rename = "VisionSensors")]
    sensors: Vec<Sensor>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Sensor {
    #[serde(rename = "SeqID")]
    id: u32,
    #[serde(rename = "TypeID")]
    kind: u32,
    target_copter: usize,
    #[serde(default)]
    target_mount_type: u32,
    data_width: u16,
    data_height: u16,
    data_check_freq: f64,
    #[serde(rename = "CameraFOV")]
    field_of_view: f64,
    #[serde(default, rename = "SensorPosXYZ")]
    position: [f64; 3],
    /// Roll, pitch and yaw in degrees, under RflySim's spelling.
    #[serde(rename = "SensorAngEular")]
    angles: Option<[f64; 3]>,
    /// 1 if `SensorAngQuat` takes the place of the angles.
    #[serde(default)]
    eular_or_quat: u32,
    #[serde(flatten)]
    others: Map<String, Value>,
}

pub(super) fn cameras(path: &Path) -> Result<Cameras, InputError> {
    text::read(path, MAX_BYTES).at("cannot read it").and_then(|text| parse(&text)).in_file(path)
}

fn parse(text: &str) -> Result<Cameras, InputError> {
    json_syntax::check(text).at("it is not valid JSON")?;
    let Config { sensors, others } = serde_json::from_str(text).map_err(InputError::new)?;
    if !(1..=MAX_CAMERAS).contains(&sensors.len()) {
        bail!("VisionSensors must list from 1 to {MAX_CAMERAS} cameras");
    }
    let mut warnings: Vec<_> = others.keys().map(|key| keys::ignored(key, &[])).collect();
    let mut cameras: Vec<Mounted> = Vec::new();
    for sensor in sensors {
        if cameras
            .iter()
            .any(|other| (other.id, other.vehicle) == (sensor.id, sensor.target_copter))
        {
            bail!("two cameras of one vehicle have the SeqID {}", sensor.id);
        }
        cameras.push(sensor.mounted().at(format_args!("camera {}", sensor.id))?);
        let unknown = sensor.others.keys().filter(|key| !UNUSED_KEYS.contains(&key.as_str()));
        warnings.extend(
            unknown.map(|key| format!("camera {}: {}", sensor.id, keys::ignored(key, UNUSED_KEYS))),
        );
    }
    Ok(Cameras { mounted: cameras, warnings })
}

impl Sensor {
    fn mounted(&self) -> Result<Mounted, InputError> {
        self.others.keys().try_for_each(|key| keys::refuse_misspelt(key, OPTIONAL_KEYS))?;
        let has_only_quaternion =
            self.angles.is_none() && self.others.contains_key("SensorAngQuat");
        if has_only_quaternion || self.eular_or_quat != 0 {
            bail!("SensorAngQuat is not read; give SensorAngEular, with EularOrQuat 0");
        }
        let picture = match self.kind {
            1 => Picture::Colour,
            2 => Picture::Depth,
            3 => Picture::Grey,
            other => bail!("TypeID is {other}; only 1 colour, 2 depth and 3 grey can be drawn"),
        };
        let stabilised = match self.target_mount_type {
            0 | 1 => false,
            3 => true,
            other => {
                bail!("TargetMountType is {other}; only 0 and 1 (fixed) and 3 (gimbal) work")
            }
        };
        let width = self.data_width;
        let height = self.data_height;
        if ![width, height].iter().all(|side| (1..=MAX_SIDE).contains(side)) {
            bail!("DataWidth and DataHeight must be from 1 to {MAX_SIDE}");
        }
        if !(1.0..180.0).contains(&self.field_of_view) {
            bail!("CameraFOV must be from 1 to under 180 degrees");
        }
        if self.data_check_freq <= 0.0 || self.target_copter == 0 {
            bail!("DataCheckFreq and TargetCopter must be above 0");
        }
        let [roll, pitch, yaw] = self.angles.unwrap_or_default().map(f64::to_radians);
        let camera = Camera {
            picture,
            width,
            height,
            field_of_view: self.field_of_view.to_radians(),
            position: self.position.into(),
            aim: DQuat::from_euler(EulerRot::ZYX, yaw, pitch, roll),
            stabilised,
        };
        Ok(Mounted {
            id: self.id,
            vehicle: self.target_copter,
            rate_hz: self.data_check_freq,
            camera,
        })
    }
}

impl Mounted {
    #[must_use]
    pub(super) fn no_faster_than(self, rate_hz: f64) -> Self {
        Self { rate_hz: self.rate_hz.min(rate_hz), ..self }
    }

    /// Writes the frames of a flight, named by their time in milliseconds, and counts them.
    /// Drawing them afterwards keeps the flight itself on time.
    pub fn film(
        &self,
        recording: &Recording,
        seed: u64,
        folder: &Path,
        is_wanted: impl Fn() -> bool,
    ) -> io::Result<usize> {
        let folder = folder.join(format!("camera{}", self.id));
        fs::create_dir_all(&folder)?;
        let mut frames = 0;
        for sample in
            (0..recording.samples.len()).step_by(self.stride()).take_while(|_| is_wanted())
        {
            if let Some(pixels) = Shot::of(recording, sample, seed).and_then(|it| self.draw(it)) {
                let milliseconds = (sample as f64 * 1000.0 / SAMPLE_RATE_HZ).round();
                self.save(&pixels, &folder.join(format!("{milliseconds:07}.png")))?;
                frames += 1;
            }
        }
        Ok(frames)
    }

    /// Samples from one frame to the next.
    fn stride(&self) -> usize {
        (SAMPLE_RATE_HZ / self.rate_hz).round().max(1.0) as usize
    }

    /// `None` for a frame that is dropped.
    fn draw(&self, Shot { truth, optics, seed, sample }: Shot) -> Option<Vec<u8>> {
        self.camera.shoot(&truth, optics, seed, u64::from(self.id) << 32 | sample as u64)
    }

    fn save(&self, pixels: &[u8], path: &Path) -> io::Result<()> {
        let Camera { picture, width, height, .. } = self.camera;
        let mut png =
            png::Encoder::new(BufWriter::new(File::create(path)?), width.into(), height.into());
        png.set_compression(png::Compression::Fast);
        png.set_color(match picture {
            Picture::Colour => png::ColorType::Rgb,
            Picture::Depth | Picture::Grey => png::ColorType::Grayscale,
        });
        if picture == Picture::Depth {
            png.set_depth(png::BitDepth::Sixteen);
        }
        let mut writer = png.write_header()?;
        writer.write_image_data(pixels)?;
        Ok(writer.finish()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plant::{CameraFault, Fault, Plant};

    pub(super) fn config(kind: u32) -> String {
        format!(
            r#"{{"VisionSensors": [{{"SeqID": 4, "TypeID": {kind}, "TargetCopter": 1,
            "DataWidth": 8, "DataHeight": 6, "DataCheckFreq": 200, "CameraFOV": 90}}]}}"#
        )
    }

    #[test]
    fn frames_are_named_by_time_and_stop_when_all_are_dropped() {
        let mut plant = Plant::new(crate::plant::tests::quadcopter(), 0);
        plant.inject(&Fault::Camera(CameraFault::DroppedFrames(1.0)));
        let samples = vec![Truth::default(); 500];
        let optics = vec![(200, plant.optics())];
        let recording = Recording { samples, optics, ..Recording::default() };
        for kind in 1..=3 {
            let folder = tempfile::tempdir().unwrap();
            let camera = parse(&config(kind)).unwrap().mounted[0].no_faster_than(1.0);
            assert_eq!(camera.film(&recording, 0, folder.path(), || true).unwrap(), 2);
            let saved = File::open(folder.path().join("camera4/0001000.png")).unwrap();
            let decoded = png::Decoder::new(io::BufReader::new(saved)).read_info().unwrap();
            assert_eq!(decoded.info().size(), (8, 6));
        }
    }

    #[test]
    fn a_key_that_is_not_understood_is_reported() {
        let with = |key: &str| {
            parse(&config(1).replace("\"SeqID", &format!("\"{key}\": [0, 0, 0], \"SeqID")))
        };
        for key in ["SensorAngEuler", "sensorAngEular", "SensorAngQuat"] {
            assert!(with(key).unwrap_err().to_string().contains(key));
        }
        assert_eq!(
            with("Zoom").unwrap().warnings,
            ["camera 4: the key `Zoom` is unknown, and is ignored"]
        );
        assert!(with("otherParams").unwrap().warnings.is_empty());
    }

    #[test]
    fn a_sensor_that_cannot_be_drawn_is_refused() {
        assert!(parse(&config(20)).unwrap_err().to_string().starts_with("camera 4: TypeID is 20"));
    }
}

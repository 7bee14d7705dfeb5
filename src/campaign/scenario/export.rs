//! RflySim's cases, written as a scenario file.

use glam::DVec3;
use ron::ser::PrettyConfig;

use super::format::{Axis, CaseEntry, FileEntry, Number, StepEntry, Surface};
use super::{MAX_NAME_CHARS, Scenario, Variables};
use crate::campaign::CaseSource;
use crate::campaign::cases::Case;
use crate::campaign::fleet::NamedVehicle;
use crate::campaign::script::{Step, VehicleType};
use crate::plant::{
    BatteryFault, CameraFault, Change, Distortion, Fault, LoadFault, SensorFault, WindFault,
};
use crate::text::{self, InputError, Locate, RonFormat, bail};

/// `cameras` is the path that leads from the new file to the source's `Config.json`.
pub fn export(source: &CaseSource, cases: &[&Case], cameras: &str) -> Result<String, InputError> {
    let entry = |case: &&Case| case_entry(source, case).in_file(&source.file.path);
    let file = FileEntry {
        version: FileEntry::VERSION,
        cameras: source.file.vision.then(|| cameras.to_owned()),
        cases: cases.iter().map(entry).collect::<Result<_, _>>()?,
    };
    let options = ron::Options::default().with_default_extension(FileEntry::EXTENSIONS);
    // Each step is four levels down, and gets one line.
    let layout = PrettyConfig::new().depth_limit(4).new_line("\n");
    options.to_string_pretty(&file, layout).map(|text| text + "\n").map_err(InputError::new)
}

fn case_entry(source: &CaseSource, case: &Case) -> Result<CaseEntry, InputError> {
    let frame = source.parsing.frame;
    let mut steps = Vec::new();
    let mut in_force = Vec::new();
    for step in source.script(case)?.steps {
        steps.extend(step_entries(&step, frame, &mut in_force)?);
    }
    let label = text::one_line(&case.labels.fault_type);
    let name = format!("case {} {label}", case.id).trim().chars().take(MAX_NAME_CHARS).collect();
    let vehicle = NamedVehicle::built_in(&frame.to_string())?;
    let entry =
        CaseEntry { name, vehicle: Some(vehicle.name.clone()), steps, ..CaseEntry::default() };
    let written = Scenario::new(entry, "".as_ref(), source.cameras.mounted.clone())?;
    let place = format_args!("case {}: as a scenario", case.id);
    written.script(&vehicle.vehicle, &Variables::new()).at(place)?;
    Ok(written.entry)
}

fn step_entries(
    step: &Step,
    frame: VehicleType,
    in_force: &mut Vec<Fault>,
) -> Result<Vec<StepEntry>, InputError> {
    let parts = |point: DVec3| [point.x, point.y, -point.z].map(Number::from);
    Ok(vec![match *step {
        Step::Wait { seconds } => StepEntry::Wait(seconds.into()),
        Step::Arrive(None) => StepEntry::WaitForArrival,
        Step::Arrive(Some(to)) => StepEntry::WaitForPoint { north: to.x.into(), east: to.y.into() },
        Step::Arm => StepEntry::Arm,
        Step::Disarm => StepEntry::Disarm,
        Step::Position(to) => {
            let [north, east, height] = parts(to);
            match frame {
                VehicleType::Fixedwing => {
                    StepEntry::Goto { north, east, height, wait: Some(false) }
                }
                _ => StepEntry::Offboard { north, east, height },
            }
        }
        Step::Velocity(velocity) => {
            let [north, east, up] = parts(velocity).map(Some);
            StepEntry::OffboardVelocity { north, east, up }
        }
        Step::TakeOff(to) => {
            let [north, east, height] = parts(to);
            StepEntry::Takeoff { height, north: Some(north), east: Some(east), wait: Some(false) }
        }
        Step::Land(None) => StepEntry::Land,
        Step::Land(Some(at)) => {
            let [north, east, height] = parts(at);
            StepEntry::LandAt { north, east, height: (at.z < 0.0).then_some(height) }
        }
        Step::Inject(_) => {
            let mut entries = Vec::new();
            for fault in step.faults() {
                let earlier = in_force.extract_if(.., |earlier| fault.replaces(earlier)).last();
                entries.extend(fault_entries(fault, earlier.as_ref())?);
                in_force.push(fault.clone());
            }
            return Ok(entries);
        }
        _ => bail!("`{step}` is not one of RflySim's steps"),
    }])
}

fn fault_entries(fault: &Fault, earlier: Option<&Fault>) -> Result<Vec<StepEntry>, InputError> {
    let numbered = |index: usize| Number::from(index as f64 + 1.0);
    let each = |new, entry: &dyn Fn(usize, [Option<Number>; 4]) -> Option<StepEntry>| {
        let old = earlier.and_then(Fault::distortion);
        Ok(differences(new, old)
            .into_iter()
            .filter_map(|(index, it)| entry(index, fields(it)))
            .collect())
    };
    Ok(vec![match *fault {
        Fault::Motors(ref new) => {
            return each(new, &|index, [factor, offset, value, noise]| {
                Some(StepEntry::Motor { number: numbered(index), factor, offset, value, noise })
            });
        }
        Fault::Propellers(ref new) => {
            return each(new, &|index, [factor, ..]| {
                Some(StepEntry::Propeller { number: numbered(index), factor: factor? })
            });
        }
        Fault::Servos(ref new) => {
            return each(new, &|index, [factor, offset, value, noise]| {
                Some(StepEntry::Servo {
                    surface: *Surface::ALL.get(index)?,
                    factor,
                    offset,
                    value,
                    noise,
                })
            });
        }
        Fault::Sensor(
            sensor,
            ref how @ (SensorFault::Distorted(ref new) | SensorFault::Displaced(ref new)),
        ) => {
            let axes = if matches!(how, SensorFault::Displaced(_)) {
                &Axis::GLOBE
            } else {
                Axis::of(sensor)
            };
            return each(new, &|index, [factor, offset, value, noise]| {
                Some(StepEntry::SensorError {
                    sensor,
                    axis: axes.get(index).copied(),
                    factor,
                    offset,
                    value,
                    noise,
                })
            });
        }
        Fault::Sensor(sensor, SensorFault::Noisier(factor)) => {
            StepEntry::SensorNoise { sensor, factor: factor.into() }
        }
        Fault::GpsFix(fix) => StepEntry::GpsFix(f64::from(fix).into()),
        Fault::GpsSatellites(count) => StepEntry::GpsSatellites(f64::from(count).into()),
        Fault::Battery(fault) => match fault {
            BatteryFault::HoverTime { minutes } => StepEntry::HoverTime { minutes: minutes.into() },
            BatteryFault::PowerLoss => StepEntry::PowerLoss,
            BatteryFault::LowVoltage(factor) => StepEntry::LowVoltage { factor: factor.into() },
            BatteryFault::LowCapacity(factor) => StepEntry::LowCapacity { factor: factor.into() },
            BatteryFault::Remaining(share) => StepEntry::Battery { remaining: share.into() },
        },
        Fault::Load(LoadFault::Drop { share }) => StepEntry::LoadDrop { share: share.into() },
        Fault::Load(LoadFault::Shift { share, arm_lengths }) => {
            let [forward, right, down] = arm_lengths.to_array().map(|it| Some(it.into()));
            StepEntry::LoadShift { share: share.into(), forward, right, down }
        }
        Fault::Load(LoadFault::Leak { share, per_second }) => {
            StepEntry::LoadLeak { share: share.into(), per_second: per_second.into() }
        }
        Fault::Wind(fault) => wind_entry(fault),
        Fault::Camera(CameraFault::DroppedFrames(share)) => {
            StepEntry::DroppedFrames { share: share.into() }
        }
        Fault::Camera(CameraFault::Shake(degrees)) => {
            StepEntry::CameraShake { degrees: degrees.into() }
        }
        Fault::Camera(CameraFault::Noise(levels)) => {
            StepEntry::CameraNoise { levels: levels.into() }
        }
        Fault::Outage(..) => bail!("`{fault}` is not one of RflySim's faults"),
    }])
}

fn wind_entry(fault: WindFault) -> StepEntry {
    match fault {
        WindFault::Constant(air) => {
            let [north, east, up] = [air.x, air.y, -air.z].map(|it| Some(it.into()));
            StepEntry::Wind { north, east, up }
        }
        WindFault::Gusts { peak, per_minute } => {
            StepEntry::Gusts { peak: peak.into(), per_minute: per_minute.into() }
        }
        WindFault::Turbulence(deviation) => {
            StepEntry::Turbulence { deviation: Some(deviation.into()), wind: None }
        }
        WindFault::Dryden(wind) => {
            StepEntry::Turbulence { deviation: None, wind: Some(wind.into()) }
        }
        WindFault::Shear(speed) => StepEntry::WindShear { speed: speed.into() },
        WindFault::Noise(deviation) => StepEntry::WindNoise { deviation: deviation.into() },
    }
}

/// RflySim's fault sets every channel, and a scenario's step sets one. A fault that changes none
/// keeps its first channel, so that it is still there to edit.
fn differences(new: &Distortion, old: Option<&Distortion>) -> Vec<(usize, Change)> {
    let of = |distortion: Option<&Distortion>, index: usize| match distortion
        .and_then(|it| it.0.get(index))
    {
        None | Some(Change::None) => Change::Scale(1.0),
        Some(change) => *change,
    };
    let channels = 0..new.0.len().max(old.map_or(0, |old| old.0.len()));
    let mut changed: Vec<_> = channels.filter(|&it| of(Some(new), it) != of(old, it)).collect();
    if changed.is_empty() {
        changed.push(0);
    }
    changed.into_iter().map(|index| (index, of(Some(new), index))).collect()
}

/// `factor`, `offset`, `value` and `noise`.
fn fields(change: Change) -> [Option<Number>; 4] {
    let fields = match change {
        Change::None => [Some(1.0), None, None, None],
        Change::Scale(factor) => [Some(factor), None, None, None],
        Change::Add(offset) => [None, Some(offset), None, None],
        Change::Replace(value) => [None, None, Some(value), None],
        Change::Noise { mean, deviation } => [None, Some(mean), None, Some(deviation)],
    };
    fields.map(|field| field.map(Number::from))
}

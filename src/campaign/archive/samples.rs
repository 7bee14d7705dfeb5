//! `samples.csv`: one flight's sensors, estimate and truth, a row for each instant.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use glam::DVec3;

use crate::campaign::flight::{Recording, Snapshot};
use crate::plant::world::HOME;

pub const FILE_NAME: &str = "samples.csv";
const LABELS: [&str; 6] = ["time", "fault", "fault_active", "mode", "armed", "failsafe"];
const MOTOR: &str = "motor_";

/// The start of the columns' names, their ends, and their values.
type Group = (&'static str, &'static [&'static str], fn(&Snapshot) -> Option<DVec3>);

const BODY: &[&str] = &["_x", "_y", "_z"];
const WORLD: &[&str] = &["_north", "_east", "_down"];
const ANGLES: &[&str] = &["_roll", "_pitch", "_yaw"];

const GROUPS: [Group; 15] = [
    ("accel", BODY, |it| it.readings.acceleration),
    ("gyro", BODY, |it| it.readings.rates),
    ("mag", BODY, |it| it.readings.field_gauss),
    ("baro_pressure", &[""], |it| {
        it.readings.atmosphere.map(|(pressure, _)| DVec3::splat(pressure))
    }),
    ("pitot_pressure", &[""], |it| it.readings.dynamic_pressure.map(DVec3::splat)),
    ("gps", WORLD, |it| it.readings.gps.map(|gps| gps.position.offset_from(HOME))),
    ("gps_velocity", WORLD, |it| it.readings.gps.map(|gps| gps.velocity)),
    ("estimate", WORLD, |it| it.estimate.position),
    ("estimate_velocity", WORLD, |it| it.estimate.velocity),
    ("estimate", ANGLES, |it| it.estimate.euler),
    ("setpoint", WORLD, |it| it.setpoint),
    ("truth", WORLD, |it| Some(it.truth.position)),
    ("truth_velocity", WORLD, |it| Some(it.truth.velocity)),
    ("truth", ANGLES, |it| Some(it.truth.euler())),
    ("truth_rate", BODY, |it| Some(it.truth.rates)),
];

/// The motors come last, since their count differs between vehicles.
fn columns(motors: usize) -> impl Iterator<Item = String> {
    let grouped = GROUPS
        .iter()
        .flat_map(|(start, ends, _)| ends.iter().map(move |end| format!("{start}{end}")));
    let motors = (1..=motors).map(|number| format!("{MOTOR}{number}"));
    LABELS.into_iter().map(str::to_owned).chain(grouped).chain(motors)
}

pub fn is_column(name: &str) -> bool {
    columns(crate::plant::MAX_MOTORS).any(|column| column == name)
}

/// No cell comes from a board or a user, so none needs quotes.
pub fn write(recording: &Recording, folder: &Path) -> io::Result<()> {
    let Some(first) = recording.snapshots.first() else { return Ok(()) };
    let mut file = BufWriter::new(File::create(folder.join(FILE_NAME))?);
    writeln!(file, "{}", columns(first.motors.len()).collect::<Vec<_>>().join(","))?;
    for snapshot in &recording.snapshots {
        let Snapshot { seconds, fault, mode, is_armed, is_in_failsafe, motors, .. } = snapshot;
        let label = if fault.is_empty() { "healthy" } else { fault };
        let mode = mode.map(|mode| mode.to_string()).unwrap_or_default();
        let [active, armed, failsafe] =
            [!fault.is_empty(), *is_armed, *is_in_failsafe].map(u8::from);
        write!(file, "{seconds},{label},{active},{mode},{armed},{failsafe}")?;
        for (_, ends, of) in GROUPS {
            let values = of(snapshot).map(|vector| vector.as_vec3().to_array());
            for axis in 0..ends.len() {
                match values.as_ref().and_then(|values| values.get(axis)) {
                    Some(value) => write!(file, ",{value:?}")?,
                    None => write!(file, ",")?,
                }
            }
        }
        motors.iter().try_for_each(|speed| write!(file, ",{speed:?}"))?;
        writeln!(file)?;
    }
    file.flush()
}

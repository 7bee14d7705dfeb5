//! Runs one of PX4's calibrations. Its values stay on the board only if PX4 says that it is done.

use std::time::Duration;

use clap::ValueEnum;

use crate::harness::calibration::Calibration;
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::{Bench, Needs, OrFail, Stop, Test, fixture, options};
use crate::model::{BenchError, Instruction, Measurement, OperatorAction, Pose, PromptKind};
use crate::protocol::command;
use crate::protocol::params::{self, Params, Value};

const CHECK: &str = "calibration";
/// While this is set, PX4 also overwrites its factory storage
/// (`src/modules/commander/factory_calibration_storage.cpp`).
const FACTORY_MODE: &str = "SYS_FAC_CAL_MODE";
const FACTORY_STORAGE: &str = "/fs/mtd_caldata";
const LIMIT_AT_REST: Duration = Duration::from_mins(2);
const LIMIT_BY_HAND: Duration = Duration::from_mins(10);
/// PX4 gives up on a side after this (`src/modules/commander/calibration_routines.cpp`).
const SIDE_LIMIT: Duration = Duration::from_secs(90);

#[derive(Debug, clap::Args)]
pub struct Calibrate {
    /// What to calibrate [default: ask]
    #[arg(long, ignore_case = true)]
    sensor: Option<Sensor>,
    /// Also overwrite the board's factory storage, which outlasts a reset of its parameters
    #[arg(long)]
    factory: bool,
    /// Seconds allowed [default: 120, or 600 where the board has to be turned]
    #[arg(long, value_parser = options::seconds, value_name = "SECONDS")]
    calibration_timeout: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Sensor {
    /// The gyros, with the board at rest
    Gyro,
    /// The accelerometers, with the board on each of its six sides
    Accel,
    /// The magnetometers, turning the board on each side
    Mag,
    /// The horizon, with the vehicle level
    Level,
    /// The barometers, against a GPS with a fix
    Baro,
}

impl Sensor {
    /// MAV_CMD_PREFLIGHT_CALIBRATION's. The seventh would drive ESCs, and is never set.
    fn command(self) -> [f32; 7] {
        match self {
            Self::Gyro => [1., 0., 0., 0., 0., 0., 0.],
            Self::Mag => [0., 1., 0., 0., 0., 0., 0.],
            Self::Baro => [0., 0., 1., 0., 0., 0., 0.],
            Self::Accel => [0., 0., 0., 0., 1., 0., 0.],
            Self::Level => [0., 0., 0., 0., 2., 0., 0.],
        }
    }

    /// How the names of the parameters that it writes start.
    fn prefix(self) -> &'static str {
        match self {
            Self::Gyro => "CAL_GYRO",
            Self::Accel => "CAL_ACC",
            Self::Mag => "CAL_MAG",
            Self::Level => "SENS_BOARD_",
            Self::Baro => "CAL_BARO",
        }
    }

    fn needs_hands(self) -> bool {
        matches!(self, Self::Accel | Self::Mag)
    }
}

impl Test for Calibrate {
    const NAME: &str = "calibrate";
    const ABOUT: &str = "Calibrate a sensor, and keep the new values if PX4 says that it is done";
    const NEEDS: Needs = Needs::HANDS;

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        capabilities::require_real_devices(bench).await?;
        let sensor = self.choose(bench).await?;
        if sensor.needs_hands() && !bench.operator.is_present() {
            return Err(Stop::skip("someone has to turn the board for this calibration"));
        }
        if self.factory {
            require_factory_storage(bench, sensor).await?;
        }
        let before = read_params(bench, sensor).await?;
        bench.board.journal_params(before.clone(), false).await.or_fail("journal")?;
        bench.board.write_journal(|journal| journal.calibrating = true).await.or_fail("journal")?;
        let factory_mode = before.get(FACTORY_MODE).copied();
        if factory_mode.is_some() {
            let wanted = Value::Int(self.factory.into());
            params::write(bench.link(), FACTORY_MODE, wanted).await.or_fail(FACTORY_MODE)?;
        }
        let done = self.follow(bench, sensor).await?;
        if let Some(found) = factory_mode {
            params::write(bench.link(), FACTORY_MODE, found).await.or_fail(FACTORY_MODE)?;
        }
        let after = read_params(bench, sensor).await?;
        bench.board.save_params().await.or_fail("save")?;
        let keep =
            bench.board.write_journal(|it| (it.params, it.calibrating) = (None, false)).await;
        keep.or_fail("journal")?;
        note_changes(bench, &before, &after);
        let kept = if self.factory { "saved, also in factory storage" } else { "saved" };
        bench.pass(CHECK, format_args!("{done}; {kept}"));
        Ok(())
    }
}

impl Calibrate {
    async fn choose(&self, bench: &Bench) -> Result<Sensor, Stop> {
        if let Some(sensor) = self.sensor {
            return Ok(sensor);
        } else if !bench.operator.is_present() {
            return Err(Stop::skip(
                "name what to calibrate with the test's --sensor (in a run, --set calibrate.sensor=gyro)",
            ));
        }
        let sensors = Sensor::value_variants();
        let entries =
            sensors.iter().filter_map(|it| Some(it.to_possible_value()?.get_help()?.to_string()));
        let body = "The new values stay on the board. What is to be calibrated?";
        let typed =
            bench.operator.ask("Calibrate", body, PromptKind::Menu(entries.collect())).await;
        let index = typed.and_then(|number| number.parse::<usize>().ok()?.checked_sub(1));
        index.and_then(|index| sensors.get(index).copied()).ok_or_else(fixture::passed_over)
    }

    /// Gives PX4's last word.
    async fn follow(&self, bench: &Bench, sensor: Sensor) -> Result<String, Stop> {
        let (kind, usual_limit) = if sensor.needs_hands() {
            (Calibration::ByHand, LIMIT_BY_HAND)
        } else {
            (Calibration::AtRest, LIMIT_AT_REST)
        };
        let limit = self.calibration_timeout.unwrap_or(usual_limit);
        if !sensor.needs_hands() {
            let text = "Leave the board level, and do not touch it.";
            bench
                .instruct(Instruction::new(OperatorAction::Hold, text, limit).in_pose(Pose::Level));
        }
        let inbox = Calibration::listen(bench.link());
        command::start_calibration(bench.link(), sensor.command()).await.or_fail(CHECK)?;
        let mut guide = Guide::default();
        let hear = |words: &str| guide.hear(words).into_iter().for_each(|it| bench.instruct(it));
        match kind.follow(bench, inbox, limit, hear).await {
            // Indoors that is no fault of the board's (`src/modules/commander/baro_calibration.cpp`).
            Err(BenchError::Board(said)) if said.contains("GPS required") => {
                Err(Stop::skip("PX4 calibrates barometers against a GPS fix, and has none"))
            }
            ended => ended.or_fail(CHECK),
        }
    }
}

fn note_changes(bench: &Bench, before: &Params, after: &Params) {
    let mut has_new_offset = false;
    for (name, value) in after.iter().filter(|(name, is)| before.get(*name) != Some(is)) {
        let old = before.get(name).map_or("unset".to_owned(), Value::to_string);
        bench.note(format_args!("{name}: {old} -> {value}"));
        bench.measure(Measurement::new(name, value.as_f64(), ""));
        has_new_offset |= name.ends_with("OFF");
    }
    // For a gyro, that is within 0.01 rad/s (`src/lib/sensor_calibration/Gyroscope.cpp`).
    if !has_new_offset {
        bench.note("PX4 kept the stored offsets, as it does when the new ones are close to them");
    }
}

async fn require_factory_storage(bench: &Bench, sensor: Sensor) -> Result<(), Stop> {
    if matches!(sensor, Sensor::Level | Sensor::Baro) {
        return Err(Stop::skip(
            "PX4 puts only gyro, accel and mag calibrations in factory storage",
        ));
    }
    let listed = bench.shell().query(&format!("ls {FACTORY_STORAGE}"), COMMAND_LIMIT).await;
    let has_mode =
        params::read_if_present(bench.link(), FACTORY_MODE).await.or_fail(FACTORY_MODE)?;
    if listed.or_fail("factory storage")?.succeeded != Some(true) || has_mode.is_none() {
        return Err(Stop::skip(format_args!(
            "this board has no factory storage, {FACTORY_STORAGE}"
        )));
    }
    Ok(())
}

async fn read_params(bench: &Bench, sensor: Sensor) -> Result<Params, Stop> {
    let show = |done, total| bench.advance("parameters", done, total);
    let mut all = params::download(bench.link(), &show).await.or_fail("parameters")?;
    all.retain(|name, _| name.starts_with(sensor.prefix()));
    // It is listed only once a calibration has looked it up.
    let mode = params::read_if_present(bench.link(), FACTORY_MODE).await.or_fail(FACTORY_MODE)?;
    all.extend(mode.map(|mode| (FACTORY_MODE.to_owned(), mode)));
    Ok(all)
}

/// Turns PX4's words into instructions (`src/modules/commander/calibration_routines.cpp`).
#[derive(Debug, Default)]
struct Guide {
    /// How many sides this calibration wants, and how many are left.
    sides: (u32, u32),
    /// The side that is wanted, or that PX4 has seen in its place.
    pose: Option<Pose>,
}

impl Guide {
    fn hear(&mut self, words: &str) -> Option<Instruction> {
        let (action, text) = if let Some(pending) = words.strip_prefix("pending:") {
            let is_pending = |pose: &Pose| pending.split_whitespace().any(|it| it == pose.side());
            let left = Pose::ALL.into_iter().filter(is_pending).count() as u32;
            self.sides = (self.sides.0.max(left), left);
            self.pose = Pose::ALL.into_iter().find(is_pending);
            (OperatorAction::Hold, format!("Hold the board {}, and keep it still.", self.pose?))
        } else if words.starts_with("Rotate vehicle") {
            let text = format!("Keep it {}, and turn it round the vertical.", self.pose?);
            (OperatorAction::Turn, text)
        } else {
            let side = words.strip_suffix(" orientation detected")?;
            self.pose = Pose::ALL.into_iter().find(|pose| pose.side() == side);
            return None;
        };
        let (count, left) = self.sides;
        let instruction = Instruction::new(action, text, SIDE_LIMIT).step(count - left + 1, count);
        Some(instruction.in_pose(self.pose?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_guide_follows_an_operator_who_takes_the_sides_in_another_order() {
        let mut guide = Guide::default();
        let mut hear = |words| guide.hear(words).map(|it| (it.action, it.pose.unwrap(), it.cycle));
        let hold = OperatorAction::Hold;
        assert_eq!(
            hear("pending: back front left right up down"),
            Some((hold, Pose::Level, (1, 6)))
        );
        assert_eq!(hear("up orientation detected"), None);
        assert_eq!(hear("Rotate vehicle"), Some((OperatorAction::Turn, Pose::UpsideDown, (1, 6))));
        assert_eq!(hear("pending: back front left right"), Some((hold, Pose::NoseDown, (3, 6))));
        assert_eq!(hear("pending:"), None);
    }
}

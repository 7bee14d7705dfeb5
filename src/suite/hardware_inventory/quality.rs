//! How good the sensors are: noise, clipping, temperature, and agreement with each other.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::sensor::Kind;
use crate::board::{ChipStatus, DeviceId, ImuStatus};
use crate::harness::statistics::{distances_to_majority, median, median_vector};
use crate::harness::topics::Topic;
use crate::harness::{Bench, Stop, options};
use crate::model::{Better, Measurement, Quirk};

const LOOKS_PER_ROUND: usize = 10;
/// A finding stands only if each round has it, so that a knock on the desk fails nothing.
const MOST_ROUNDS: usize = 3;

/// The differences leave room for the offsets of chips that have not been calibrated.
#[derive(Debug, clap::Args)]
#[expect(clippy::struct_field_names, reason = "they are the flags' names")]
pub struct QualityLimits {
    /// An accelerometer's standard deviation at rest, in m/s²
    #[arg(long, default_value_t = 0.3, value_parser = options::amount)]
    max_accel_noise: f64,
    /// A gyro's standard deviation at rest, in rad/s
    #[arg(long, default_value_t = 0.03, value_parser = options::amount)]
    max_gyro_noise: f64,
    /// How far an accelerometer's vector may be from the others', in m/s²
    #[arg(long, default_value_t = 2.0, value_parser = options::amount)]
    max_accel_difference: f64,
    /// How far a gyro's vector may be from the others', in rad/s
    #[arg(long, default_value_t = 0.2, value_parser = options::amount)]
    max_gyro_difference: f64,
    /// How far a magnetometer's field strength may be from the others', in gauss
    #[arg(long, default_value_t = 1.3, value_parser = options::amount)]
    max_field_difference: f64,
    /// How far a barometer may be from the others, in pascals
    #[arg(long, default_value_t = 700.0, value_parser = options::amount)]
    max_pressure_difference: f64,
    /// An IMU's temperature in °C [default: its chip's rating, 85 or 105]
    #[arg(long, value_parser = options::amount)]
    max_temperature: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quality {
    Noise,
    Clipping,
    Errors,
    Temperature,
    Agreement,
}

/// Each sensor's figure, with its limit.
pub type Figures = BTreeMap<(Kind, Quality), BTreeMap<DeviceId, Measurement>>;

impl Quality {
    fn word(self) -> &'static str {
        match self {
            Self::Noise => "noise",
            Self::Clipping => "clipping",
            Self::Errors => "errors",
            Self::Temperature => "temperature",
            Self::Agreement => "agreement",
        }
    }

    fn unit(self, kind: Kind) -> &'static str {
        match self {
            Self::Noise | Self::Agreement => kind.unit(),
            Self::Clipping => "clips",
            Self::Errors => "errors",
            Self::Temperature => "°C",
        }
    }
}

impl QualityLimits {
    /// `at_rest` has the size of each sensor's reading.
    pub async fn judge(
        &self,
        bench: &Bench,
        at_rest: &[(Kind, DeviceId, f64)],
    ) -> Result<Figures, Stop> {
        bench.doing("measuring each IMU at rest");
        let mut topic = Topic::new(bench, ImuStatus::TOPIC);
        let has_noisy_simulator =
            bench.board.capabilities().await.quirks.contains(&Quirk::NoisySimulator);
        let mut best = Figures::new();
        for _ in 0..MOST_ROUNDS {
            let samples = topic.gather(LOOKS_PER_ROUND, ImuStatus::MAX_AGE_S).await?;
            let round: Vec<_> = samples.iter().filter_map(ImuStatus::of).collect();
            keep_best(&mut best, self.of_imus(&round));
            if has_noisy_simulator {
                drop_simulated_noise(&mut best);
            }
            if best.values().flat_map(BTreeMap::values).all(Measurement::is_within_limits) {
                break;
            }
        }
        topic.cite()?;
        report(bench, &best);
        for (kind, id, _) in at_rest {
            let is_imu = matches!(kind, Kind::Accelerometer | Kind::Gyro);
            if is_imu && has_noisy_simulator && id.is_simulated() {
                let cause = format_args!("this release {}", Quirk::NoisySimulator);
                bench.untested(format_args!("the noise of the {kind} {id}"), cause);
            } else if is_imu
                && !best.get(&(*kind, Quality::Noise)).is_some_and(|it| it.contains_key(id))
            {
                let cause = format_args!("{} does not show it", ImuStatus::TOPIC);
                bench.untested(format_args!("the quality of the {kind} {id}"), cause);
            }
        }
        judge_votes(bench).await?;
        bench.cite(None);
        let others = self.of_sizes(at_rest);
        report(bench, &others);
        best.extend(others);
        Ok(best)
    }

    pub(super) fn of_imus(&self, round: &[ImuStatus]) -> Figures {
        let accels = by_chip(round.iter().map(|imu| imu.accel));
        let gyros = by_chip(round.iter().map(|imu| imu.gyro));
        let mut figures = Figures::new();
        for (kind, chips, max_noise, max_difference) in [
            (Kind::Accelerometer, accels, self.max_accel_noise, self.max_accel_difference),
            (Kind::Gyro, gyros, self.max_gyro_noise, self.max_gyro_difference),
        ] {
            for (&id, looks) in &chips {
                let growth = |count: fn(&ChipStatus) -> f64| {
                    Some(count(looks.last()?) - count(looks.first()?)).filter(|_| looks.len() > 1)
                };
                let rating = self.max_temperature.unwrap_or(id.rating_c());
                for (quality, value, max) in [
                    (Quality::Noise, median(looks.iter().map(|it| it.noise)), max_noise),
                    (Quality::Clipping, growth(|it| it.clips), 0.0),
                    (Quality::Errors, growth(|it| it.errors), 0.0),
                    (
                        Quality::Temperature,
                        median(looks.iter().filter_map(|it| it.celsius)),
                        rating,
                    ),
                ] {
                    if let Some(value) = value {
                        add(&mut figures, (kind, quality), id, value, max);
                    }
                }
            }
            let on_board = chips.iter().filter(|(id, _)| !id.is_on_can());
            let means = on_board.filter_map(|(id, looks)| {
                let means: Vec<_> = looks.iter().map(|it| it.mean).collect();
                Some((*id, median_vector(&means)?))
            });
            compare(&mut figures, kind, means, max_difference, |a, b| a.distance(*b));
        }
        figures
    }

    /// A compass on a cable can lie any way round, so only the field's strength is compared.
    pub(super) fn of_sizes(&self, at_rest: &[(Kind, DeviceId, f64)]) -> Figures {
        let mut figures = Figures::new();
        for (kind, max) in [
            (Kind::Magnetometer, self.max_field_difference),
            (Kind::Barometer, self.max_pressure_difference),
        ] {
            let sizes = at_rest.iter().filter(|it| it.0 == kind).map(|(_, id, size)| (*id, *size));
            compare(&mut figures, kind, sizes, max, |a, b| (a - b).abs());
        }
        figures
    }
}

fn by_chip(looks: impl Iterator<Item = ChipStatus>) -> BTreeMap<DeviceId, Vec<ChipStatus>> {
    let mut chips = BTreeMap::<_, Vec<_>>::new();
    looks.for_each(|look| chips.entry(look.id).or_default().push(look));
    chips
}

fn add(
    figures: &mut Figures,
    (kind, quality): (Kind, Quality),
    id: DeviceId,
    value: f64,
    max: f64,
) {
    let name = format_args!("{kind} {} {}", id.0, quality.word());
    let figure = Measurement::new(name, value, quality.unit(kind)).at_most(max);
    let better = (quality == Quality::Noise).then_some(Better::Lower);
    figures.entry((kind, quality)).or_default().insert(id, Measurement { better, ..figure });
}

/// A sensor that is alone has nothing to agree with, and gets no figure.
fn compare<T>(
    figures: &mut Figures,
    kind: Kind,
    readings: impl Iterator<Item = (DeviceId, T)>,
    max: f64,
    apart: impl Fn(&T, &T) -> f64,
) {
    let (ids, readings): (Vec<_>, Vec<_>) = readings.unzip();
    if ids.len() > 1 {
        for (id, distance) in ids.into_iter().zip(distances_to_majority(&readings, apart)) {
            add(figures, (kind, Quality::Agreement), id, distance, max);
        }
    }
}

pub(super) fn drop_simulated_noise(figures: &mut Figures) {
    figures.retain(|(_, quality), of_chips| {
        of_chips.retain(|id, _| *quality != Quality::Noise || !id.is_simulated());
        !of_chips.is_empty()
    });
}

pub(super) fn keep_best(best: &mut Figures, round: Figures) {
    for (check, figures) in round {
        for (id, figure) in figures {
            let kept = best.entry(check).or_default().entry(id).or_insert_with(|| figure.clone());
            kept.value = kept.value.min(figure.value);
        }
    }
}

fn report(bench: &Bench, figures: &Figures) {
    for ((kind, quality), figures) in figures {
        let name = format!("{kind} {}", quality.word());
        bench.judge_all(&name, figures.values().cloned().collect(), finding(*quality, figures));
    }
}

/// Names the sensors that are outside their limits, or else the one that is nearest to them.
pub(super) fn finding(quality: Quality, figures: &BTreeMap<DeviceId, Measurement>) -> String {
    let say = |(id, Measurement { value, unit, max, .. }): (&DeviceId, &Measurement)| {
        let max = max.unwrap_or_default();
        match quality {
            Quality::Noise => format!("{id} has a deviation of {value:.4} {unit}, limit {max}"),
            Quality::Clipping | Quality::Errors => {
                format!("{id} counts {value} new {unit} at rest")
            }
            Quality::Temperature => format!("{id} is at {value:.0} {unit}, limit {max}"),
            Quality::Agreement => format!("{id} is {value:.3} {unit} from the others, limit {max}"),
        }
    };
    let outside: Vec<_> =
        figures.iter().filter(|(_, it)| !it.is_within_limits()).map(say).collect();
    let worst = figures.iter().max_by(|(_, a), (_, b)| a.value.total_cmp(&b.value));
    match outside.len() {
        0 if figures.len() == 1 => list(worst.map(say)),
        0 => format!("at worst of {}, {}", figures.len(), list(worst.map(say))),
        all if all == figures.len() && quality == Quality::Agreement => {
            format!("no majority shows which is wrong: {}", list(outside))
        }
        _ => list(outside),
    }
}

/// PX4's own voter takes an IMU for unhealthy when its data stops, sticks or has too many errors
/// (`src/modules/sensors/voted_sensors_update.cpp`).
async fn judge_votes(bench: &Bench) -> Result<(), Stop> {
    let mut topic = Topic::new(bench, "sensors_status_imu");
    let samples = topic.gather(MOST_ROUNDS, ImuStatus::MAX_AGE_S).await?;
    let mut is_healthy = BTreeMap::<_, bool>::new();
    for (kind, chip) in [(Kind::Accelerometer, "accel"), (Kind::Gyro, "gyro")] {
        for sample in &samples {
            let all = |field| sample.numbers(&format!("{chip}_{field}")).unwrap_or_default();
            let votes = all("device_ids").into_iter().zip(all("priority")).zip(all("healthy"));
            for ((id, _), healthy) in votes.filter(|((id, priority), _)| id.min(*priority) > 0.0) {
                *is_healthy.entry((kind, DeviceId(id as u32))).or_default() |= healthy > 0.0;
            }
        }
    }
    let unhealthy = is_healthy.iter().filter(|(_, is_healthy)| !**is_healthy);
    let unhealthy = list(unhealthy.map(|((kind, id), _)| format!("the {kind} {id}")));
    topic.cite()?;
    if !unhealthy.is_empty() {
        bench.fail("imu health", format_args!("PX4 does not trust {unhealthy}"));
    } else if !is_healthy.is_empty() {
        bench.pass("imu health", format_args!("PX4 trusts all {} sensors", is_healthy.len()));
    }
    Ok(())
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join("; ")
}

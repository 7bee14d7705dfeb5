//! What is fitted to the board, and whether it works.

mod prearm;
mod quality;
mod readings;
mod sensor;
mod supply;
#[cfg(test)]
mod tests;

use tokio::time::sleep;

pub use self::quality::Quality;
use self::quality::{Figures, QualityLimits};
use self::readings::{Plausible, Readings};
pub use self::sensor::Kind;
use self::sensor::Sensor;
use self::supply::{RailLimits, Rails};
use crate::board::DeviceId;
use crate::harness::topics::{self, PAUSE, Topic};
use crate::harness::{Bench, OrFail, Stop, Test, capabilities, options};
use crate::model::{Measurement, MeasurementKind};
use crate::protocol::params;

/// Enough for a median to pass over a knock on the desk.
const FEWEST_LOOKS: usize = 5;
/// 15 s or more. A coarse barometer can hold one value for seconds, and a GPS driver first has to
/// find the receiver's baud rate.
const MOST_LOOKS: usize = 100;

#[derive(Debug, clap::Args)]
pub struct HardwareInventory {
    /// Every sensor that the board must have and no other, as `KIND ID` or just `KIND`
    /// [default: those that its parameters ask for, and any others]
    #[arg(long, value_delimiter = ',')]
    sensors: Vec<Sensor>,
    #[command(flatten)]
    plausible: Plausible,
    #[command(flatten)]
    quality: QualityLimits,
    #[command(flatten)]
    rails: RailLimits,
    /// Fail without a card of this many MiB
    #[arg(long, value_parser = options::amount, value_name = "MIB")]
    min_card: Option<f64>,
    /// Fail if the board would not arm, as one that is not calibrated will not
    #[arg(long)]
    require_prearm: bool,
    /// Wait until the board has been up for this many seconds, so that every driver has started
    #[arg(long, default_value_t = 15.0, value_parser = options::amount)]
    settle: f64,
}

/// What was found.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    pub sensors: Vec<Sensor>,
    /// Each sensor's reading at rest, in the unit of its limits.
    pub at_rest: Vec<(Kind, DeviceId, f64)>,
    pub quality: Figures,
    pub rails: Rails,
    pub card_mib: Option<f64>,
}

impl Test for HardwareInventory {
    const NAME: &str = "hardware_inventory";
    const ABOUT: &str = "List the sensors, rails and card; judge each one, and whether they agree";

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        self.take(bench).await.map(drop)
    }
}

impl HardwareInventory {
    pub async fn take(&self, bench: &Bench) -> Result<Inventory, Stop> {
        capabilities::require_real_devices(bench).await?;
        topics::require_listener(bench).await?;
        capabilities::wait_for_uptime(bench, self.settle).await;
        let mut inventory = Inventory::default();
        self.judge_sensors(bench, &mut inventory).await?;
        inventory.quality = self.quality.judge(bench, &inventory.at_rest).await?;
        inventory.rails = self.rails.judge(bench).await?;
        bench.cite(None);
        inventory.card_mib = supply::judge_card(bench, self.min_card).await?;
        prearm::judge(bench, self.require_prearm).await?;
        Ok(inventory)
    }

    async fn judge_sensors(&self, bench: &Bench, inventory: &mut Inventory) -> Result<(), Stop> {
        let expected =
            if self.sensors.is_empty() { configured(bench).await? } else { self.sensors.clone() };
        for kind in Kind::ALL {
            let wanted = expected.iter().filter(|sensor| sensor.kind == kind).count();
            for readings in self.observe(bench, kind, wanted).await? {
                let sensor = readings.sensor();
                let verdict = readings.judge(&self.plausible);
                let (Ok(detail) | Err(detail)) = &verdict;
                let id = DeviceId(sensor.id.unwrap_or_default());
                let detail = format_args!("{detail} ({id})");
                let works = f64::from(bench.check(sensor, verdict.is_ok(), detail));
                bench.measure(
                    Measurement::new(format_args!("sensor {sensor}"), works, "")
                        .of_kind(MeasurementKind::Sensor),
                );
                if let Some(figure) = readings.at_rest(&self.plausible) {
                    inventory.at_rest.push((kind, id, figure.value));
                    bench.measure(figure);
                }
                inventory.sensors.push(sensor);
            }
        }
        bench.cite(None);
        let (missing, mut others) = sensor::reconcile(&expected, &inventory.sensors);
        others.retain(|_| !self.sensors.is_empty());
        let findings = [("missing", missing), ("not expected", others)].into_iter();
        let findings = findings.filter(|(_, sensors)| !sensors.is_empty());
        let findings: Vec<_> =
            findings.map(|(what, sensors)| format!("{what}: {}", sensor::list(&sensors))).collect();
        if findings.is_empty() {
            bench.pass("sensors", sensor::list(&inventory.sensors));
        } else {
            bench.fail("sensors", findings.join("; "));
        }
        Ok(())
    }

    /// Looks until `wanted` sensors are there and all have proved themselves, or for long enough.
    async fn observe(
        &self,
        bench: &Bench,
        kind: Kind,
        wanted: usize,
    ) -> Result<Vec<Readings>, Stop> {
        let mut found = Vec::new();
        let mut topic = Topic::new(bench, kind.topic());
        for look in 1..=MOST_LOOKS {
            bench.doing(format_args!("watching each {kind}"));
            let (heard, is_whole) = topic.look().await?;
            readings::add(&mut found, kind, heard, is_whole);
            let are_good = found.iter().all(|readings| readings.judge(&self.plausible).is_ok());
            if look >= FEWEST_LOOKS && found.len() >= wanted && are_good {
                break;
            }
            sleep(PAUSE).await;
        }
        topic.cite()?;
        Ok(found)
    }
}

/// The sensors without which commander will not arm. `SYS_HAS_GPS` is not among the reasons: it
/// is set on every bare board.
async fn configured(bench: &Bench) -> Result<Vec<Sensor>, Stop> {
    const MOST_INSTANCES: usize = 4;
    let mut kinds = vec![Kind::Accelerometer, Kind::Gyro];
    for (kind, name) in [
        (Kind::Magnetometer, "SYS_HAS_MAG"),
        (Kind::Barometer, "SYS_HAS_BARO"),
        (Kind::Gps, "SYS_HAS_NUM_GNSS"),
    ] {
        let count = params::read_if_present(bench.link(), name).await.or_fail("sensors")?;
        let count = count.map_or(0, |count| count.as_f64() as usize).min(MOST_INSTANCES);
        kinds.extend(std::iter::repeat_n(kind, count));
    }
    Ok(kinds.into_iter().map(|kind| Sensor { kind, id: None }).collect())
}

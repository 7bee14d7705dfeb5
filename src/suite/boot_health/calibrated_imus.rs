//! PX4 flies on while one IMU is left, so a dead one shows only as a calibration without a sensor.
//! But so does a slot left by a chip that was replaced, or copied from another board.

use std::time::Duration;

use tokio::time::sleep;

use super::topics::{is_recent, listen};
use crate::board::drivers;
use crate::board::nsh::BootLog;
use crate::harness::{Bench, OrFail, Stop, capabilities};
use crate::protocol::params::{self, Value};

const CHECK: &str = "calibrated imus";
const IMUS: [(&str, &str); 2] = [("CAL_GYRO", "sensor_gyro"), ("CAL_ACC", "sensor_accel")];
const SLOTS: u8 = 4;
const LOOKS: usize = 3;
const PAUSE: Duration = Duration::from_secs(1);
/// A device id's kind of bus and that bus's number (`src/lib/drivers/device/Device.hpp`).
const BUS: u32 = 0xff;

/// Each is named by its slot and its device id.
#[derive(Debug, Default)]
pub struct CalibratedImus {
    working: usize,
    /// Their drivers have started, and no longer publish.
    stopped: Vec<String>,
    /// An uncalibrated chip runs on the same bus.
    replaced: Vec<String>,
    /// Only the boot log can tell whether these are fitted.
    absent: Vec<String>,
}

impl CalibratedImus {
    pub async fn survey(bench: &Bench) -> Result<Self, Stop> {
        let mut found = Self::default();
        if bench.link().status(|status| status.heartbeat.is_some_and(|heartbeat| heartbeat.hil)) {
            return Ok(found);
        }
        for (prefix, topic) in IMUS {
            let slots = slots(bench, prefix).await?;
            let wanted: Vec<_> = slots.iter().filter(|slot| slot.is_wanted).collect();
            if wanted.is_empty() {
                continue;
            }
            let Some((started, fresh)) = devices(bench, topic, &wanted).await? else {
                bench.untested("each IMU on its own", capabilities::lack_of("listener"));
                break;
            };
            let is_calibrated = |id: u32| slots.iter().any(|slot| slot.id == id);
            for Slot { name, id, .. } in wanted {
                let is_successor = |new: &u32| new & BUS == id & BUS && !is_calibrated(*new);
                let label = format!("{name}_ID {id}");
                if fresh.contains(id) {
                    found.working += 1;
                } else if started.contains(id) {
                    found.stopped.push(label);
                } else if fresh.iter().any(is_successor) {
                    found.replaced.push(label);
                } else {
                    found.absent.push(label);
                }
            }
        }
        Ok(found)
    }

    pub fn needs_boot_log(&self) -> bool {
        !self.absent.is_empty()
    }

    /// `log` reaches back to the start of the boot.
    pub fn judge(self, bench: &Bench, log: Option<&BootLog>) {
        let Self { working, stopped: mut dead, replaced: mut stale, absent } = self;
        let unstarted = log.map(|log| log.unstarted_drivers().find(|it| drivers::is_imu(it)));
        match unstarted {
            Some(None) => stale.extend(absent),
            Some(Some(driver)) => {
                dead.extend(absent.iter().map(|imu| format!("{imu} ({driver} found no chip)")));
            }
            None => dead.extend(absent),
        }
        if !stale.is_empty() {
            bench.warn(format_args!(
                "calibrated, but seemingly not fitted: {}; calibrating again clears the slot",
                stale.join(", ")
            ));
        }
        if !dead.is_empty() {
            let dead = dead.join(", ");
            bench.fail(CHECK, format_args!("calibrated and enabled, but giving no data: {dead}"));
        } else if working > 0 {
            bench.pass(CHECK, format_args!("all {working} that are fitted give data"));
        }
    }
}

struct Slot {
    name: String,
    id: u32,
    is_wanted: bool,
}

async fn slots(bench: &Bench, prefix: &str) -> Result<Vec<Slot>, Stop> {
    let read = async |name: String| {
        let value = params::read_if_present(bench.link(), &name).await.or_fail(CHECK)?;
        Ok::<_, Stop>(value.map(Value::as_f64))
    };
    let mut slots = Vec::new();
    for name in (0..SLOTS).map(|slot| format!("{prefix}{slot}")) {
        let Some(id) = read(format!("{name}_ID")).await?.map(|id| id as u32) else { break };
        let is_wanted =
            id > 0 && is_soldered(id) && read(format!("{name}_PRIO")).await? != Some(0.0);
        slots.push(Slot { name, id, is_wanted });
    }
    Ok(slots)
}

/// The ids of the devices whose drivers have started, and of those among them that give data.
async fn devices(
    bench: &Bench,
    topic: &str,
    wanted: &[&Slot],
) -> Result<Option<(Vec<u32>, Vec<u32>)>, Stop> {
    let mut started = Vec::new();
    let mut fresh = Vec::new();
    for _ in 0..LOOKS {
        let Some((output, samples)) = listen(bench, CHECK, topic).await? else { return Ok(None) };
        for sample in &samples {
            let id = sample.number("device_id").map(|id| id as u32);
            started.extend(id);
            fresh.extend(id.filter(|_| is_recent(sample)));
        }
        // Lines pieced together over a lossy link can mix up the instances.
        if !output.is_whole() {
            let ids = wanted.iter().map(|slot| slot.id);
            fresh.extend(ids.filter(|id| output.raw.contains(&id.to_string())));
        }
        if wanted.iter().all(|slot| fresh.contains(&slot.id)) {
            break;
        }
        sleep(PAUSE).await;
    }
    Ok(Some((started, fresh)))
}

/// A DroneCAN sensor may be unplugged on a bench, and a simulated flight leaves its own IMU in a
/// slot (`src/lib/drivers/device/Device.hpp`).
fn is_soldered(device_id: u32) -> bool {
    const DRONECAN_BUS: u32 = 3;
    const SIMULATED_IMU: u32 = 1_310_988;
    device_id & 0b111 != DRONECAN_BUS && device_id != SIMULATED_IMU
}

//! Restarts the board again and again. Each restart is proved by its uptime.

use std::time::Duration;

use clap::value_parser;

use super::boot_health::topics::await_fresh;
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::{Bench, OrFail, Stop, Test, log_file, options};
use crate::model::{Deadline, Measurement, MeasurementKind};

const IMU_TOPIC: &str = "sensor_combined";
const SENSOR_LIMIT: Duration = Duration::from_secs(10);

#[derive(Debug, clap::Args)]
pub struct RebootLoop {
    /// Times to reboot
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    iterations: u32,
    /// Seconds allowed for the board to come back
    #[arg(long, default_value = "60", value_parser = options::seconds)]
    cycle_timeout: Duration,
}

impl Test for RebootLoop {
    const NAME: &str = "reboot_loop";
    const ABOUT: &str = "Reboot again and again; the same board must come back each time";
    const REBOOTS: bool = true;
    const CAN_CAUSE_ARMING: bool = false;
    const CONNECT_CHECK: &str = "initial connect";

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        bench.heartbeat(Self::CONNECT_CHECK, bench.link()).await?;
        log_file::spare_from_boots(bench, self.iterations).await?;
        let had_sensors =
            await_fresh(bench, "initial sensors", IMU_TOPIC, SENSOR_LIMIT).await? == Some(true);
        let mut total = Duration::ZERO;
        for cycle in 1..=self.iterations {
            bench.advance("reboot", cycle as usize - 1, self.iterations as usize);
            let check = format!("cycle {cycle}");
            let took = bench.board.reboot(self.cycle_timeout).await.or_fail(&check)?;
            bench.shell().open().await.or_fail(format_args!("{check} shell"))?;
            if capabilities::memory(bench, &check).await?.is_none() {
                bench.shell().query("ver all", COMMAND_LIMIT).await.or_fail(&check)?;
            }
            if had_sensors {
                await_sensors(bench, &format!("{check} sensors")).await?;
            }
            bench.pass(
                &check,
                format_args!("reconnected in {:.1}s, shell responsive", took.as_secs_f64()),
            );
            bench.plot("reboot time", cycle.into(), took.as_secs_f64());
            total += took;
        }
        bench.measure(
            Measurement::new("boot time", (total / self.iterations).as_secs_f64(), "s")
                .of_kind(MeasurementKind::BootTime),
        );
        Ok(())
    }
}

/// A sensor that starts on most boots is what a loop of them is there to find.
async fn await_sensors(bench: &Bench, check: &str) -> Result<(), Stop> {
    let uptime = bench.link().status(|status| status.uptime).unwrap_or_default();
    let deadline = Deadline::after(SENSOR_LIMIT);
    if await_fresh(bench, check, IMU_TOPIC, uptime + SENSOR_LIMIT).await? == Some(false) {
        return Err(deadline.stall(format_args!("the start of {IMU_TOPIC}"))).or_fail(check);
    }
    Ok(())
}

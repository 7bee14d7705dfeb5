//! Restarts the board again and again. Each restart is proved by its uptime.

use std::time::Duration;

use clap::value_parser;
use tokio::time::sleep;

use super::boot_health::sensors::is_fresh;
use crate::board::nsh::Memory;
use crate::harness::{Bench, OrFail, Stop, Test, options};
use crate::model::{Deadline, Measurement};

const IMU_TOPIC: &str = "sensor_combined";
const SENSOR_LIMIT: Duration = Duration::from_secs(10);
const FREE_LIMIT: Duration = Duration::from_secs(10);

#[derive(Debug, clap::Args)]
pub struct RebootLoop {
    /// Reboots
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
    const CONNECT_CHECK: &str = "initial connect";

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        bench.heartbeat(Self::CONNECT_CHECK, bench.link()).await?;
        let had_sensors = is_fresh(bench, "initial sensors", IMU_TOPIC, None).await?;
        let mut total = Duration::ZERO;
        for cycle in 1..=self.iterations {
            bench.advance("reboot", cycle as usize - 1, self.iterations as usize);
            let check = format!("cycle {cycle}");
            let took = bench.board.reboot(self.cycle_timeout).await.or_fail(&check)?;
            bench.shell().open().await.or_fail(format_args!("{check} shell"))?;
            let free = bench.shell().query("free", FREE_LIMIT).await.or_fail(&check)?;
            Memory::parse(&free.raw).or_fail(&check)?;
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
        bench.measure(Measurement::new("boot time", (total / self.iterations).as_secs_f64(), "s"));
        Ok(())
    }
}

/// A sensor that starts on most boots is what a loop of them is there to find.
async fn await_sensors(bench: &Bench, check: &str) -> Result<(), Stop> {
    let deadline = Deadline::after(SENSOR_LIMIT);
    while !is_fresh(bench, check, IMU_TOPIC, None).await? {
        if deadline.has_passed() {
            return Err(deadline.stall(format_args!("the start of {IMU_TOPIC}"))).or_fail(check);
        }
        sleep(bench.link().patience() / 2).await;
    }
    Ok(())
}

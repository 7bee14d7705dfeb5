//! fmubench with one more test.
//!
//! ```sh
//! cargo run --example own_test -- test battery_setup sim:
//! ```

use std::process::ExitCode;
use std::time::Duration;

use fmubench::{Bench, Program, Stop, Test};

struct BatterySetup;

impl Test for BatterySetup {
    const NAME: &str = "battery_setup";
    const ABOUT: &str = "The battery warnings are in order, and the supply is monitored";

    async fn run(bench: &Bench) -> Result<(), Stop> {
        let low = bench.parameter("BAT_LOW_THR").await?;
        let critical = bench.parameter("BAT_CRIT_THR").await?;
        bench.measure("warning margin", (100.0 * (low - critical)).round(), "%", 5.0..=30.0);

        let power = bench.shell("listener system_power", Duration::from_secs(5)).await?;
        bench.check(
            "supply monitored",
            power.contains("voltage5v_v"),
            "system_power has the 5 V rail",
        );
        Ok(())
    }
}

fn main() -> ExitCode {
    Program::default().with_test::<BatterySetup>().run()
}

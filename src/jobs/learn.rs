//! Writes a profile from a board that is known to be good.

use std::fmt::Display;
use std::path::PathBuf;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use crate::board::nsh::{Memory, Top, Unreadable};
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::options::Band;
use crate::harness::{Access, Bench, Job, OrFail, Stop, Test};
use crate::host::{clock, file};
use crate::model::{BenchError, Identity, Measurement};
use crate::protocol::command;
use crate::suite::{CanNodes, HardwareInventory, I2cBuses, Inventory, Quality, SensorKind};
use crate::text;

/// Of two boards, one may have a smaller share of its CPU or RAM to spare than the other.
const SPARE_KEPT: f64 = 0.6;
/// PX4 will not arm with less, in percent.
const LEAST_SPARE: f64 = 5.0;
/// Cards of one nominal size differ.
const CARD_KEPT: f64 = 0.8;
/// Weather, and some hundred metres of altitude.
const PRESSURE_MARGIN_PA: f64 = 10_000.0;
/// Each of these options becomes the board's worst figure, times a factor, plus a margin.
const QUALITY_MARGINS: [(&str, SensorKind, Quality, f64, f64); 6] = [
    ("max-accel-noise", SensorKind::Accelerometer, Quality::Noise, 3.0, 0.03),
    ("max-gyro-noise", SensorKind::Gyro, Quality::Noise, 3.0, 0.003),
    ("max-accel-difference", SensorKind::Accelerometer, Quality::Agreement, 1.0, 1.2),
    ("max-gyro-difference", SensorKind::Gyro, Quality::Agreement, 1.0, 0.1),
    ("max-field-difference", SensorKind::Magnetometer, Quality::Agreement, 1.0, 0.6),
    ("max-pressure-difference", SensorKind::Barometer, Quality::Agreement, 1.0, 400.0),
];

#[derive(Debug, Serialize, Deserialize)]
pub struct Learn(pub PathBuf);

impl Job for Learn {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        self.run(bench).boxed()
    }

    fn access(&self) -> Access {
        Access::Read
    }
}

impl Learn {
    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        let test = HardwareInventory::with_defaults().or_fail("learn")?;
        let inventory = test.take(bench).await?;
        let out = self.0.display();
        let health = health_options(bench).await?;
        let tests = [
            ("boot_health", health),
            ("hardware_inventory", inventory_options(&inventory)),
            ("i2c_buses", i2c_options(bench).await?),
            ("can_nodes", can_options(bench).await?),
        ];
        let identity = bench.board.identity().or_fail("learn")?;
        if bench.tally().failure.is_some() {
            return Err(Stop::fail(
                "learn",
                "this board is not known to be good; nothing is written",
            ));
        }
        file::replace(&self.0, render(&identity, &tests))
            .map_err(|error| BenchError::cannot(format_args!("write {out}"), error))
            .or_fail("learn")?;
        bench.pass(
            "learn",
            format_args!("{} sensors and their limits are in {out}", inventory.sensors.len()),
        );
        Ok(())
    }
}

/// A build without `top` or `free` keeps the default limit.
async fn health_options(bench: &Bench) -> Result<Vec<String>, Stop> {
    let idle = try_reading(bench, "top once", Top::parse).await?.and_then(|top| top.idle_percent);
    let memory = try_reading(bench, "free", Memory::parse).await?;
    let free = memory.map(|memory| 100.0 * memory.free as f64 / memory.total.max(1) as f64);
    let option = |(name, percent): (&str, Option<f64>)| {
        let (percent, limit) = (percent?, (percent? * SPARE_KEPT).max(LEAST_SPARE));
        Some(format!("\"{name}\": {limit:.0}, // percent; it had {percent:.0}"))
    };
    Ok([("min-idle", idle), ("min-free-ram", free)].into_iter().filter_map(option).collect())
}

async fn try_reading<T>(
    bench: &Bench,
    line: &str,
    parse: fn(&str) -> Result<T, Unreadable>,
) -> Result<Option<T>, Stop> {
    let output = bench.shell().query_parsable(line, COMMAND_LIMIT, parse).await.or_fail(line)?;
    Ok(parse(&output.raw).ok())
}

/// A scan can upset a sensor, so a board that may be flying gets none.
async fn i2c_options(bench: &Bench) -> Result<Vec<String>, Stop> {
    let is_armed = command::fresh_heartbeat(bench.link()).await.or_fail("learn")?.armed;
    if is_armed || !capabilities::has(bench, "learn", "i2cdetect -b 0").await? {
        return Ok(Vec::new());
    }
    let steady = &I2cBuses::scan(bench).await? & &I2cBuses::scan(bench).await?;
    Ok(Vec::from_iter(list_option("devices", steady)))
}

async fn can_options(bench: &Bench) -> Result<Vec<String>, Stop> {
    let (buses, nodes) = CanNodes::survey(bench).await?;
    Ok(list_option("buses", buses).into_iter().chain(list_option("nodes", nodes)).collect())
}

fn list_option(name: &str, items: impl IntoIterator<Item = impl Display>) -> Option<String> {
    let items: Vec<_> = items.into_iter().map(|item| format!("\"{item}\"")).collect();
    (!items.is_empty()).then(|| format!("\"{name}\": [{}],", items.join(", ")))
}

/// The offsets of accelerometers, gyros and magnetometers differ too much from chip to chip for
/// one board to say anything about the next, so their readings at rest keep their default limits.
fn inventory_options(inventory: &Inventory) -> Vec<String> {
    let Inventory { sensors, at_rest, quality, rails, card_mib } = inventory;
    let mut lines = vec!["\"sensors\": [".to_owned()];
    lines.extend(sensors.iter().map(|sensor| format!("    \"{sensor}\",")));
    lines.push("],".to_owned());
    for (name, kind, of, factor, margin) in QUALITY_MARGINS {
        let figures = quality.get(&(kind, of)).into_iter().flat_map(|figures| figures.values());
        let Some(worst) = figures.max_by(|a, b| a.value.total_cmp(&b.value)) else { continue };
        let Measurement { value, unit, max, .. } = worst;
        let limit = (value * factor + margin).min(max.unwrap_or(f64::MAX));
        lines.push(format!("\"{name}\": {limit:.4}, // {unit}; it had {value:.4}"));
    }
    let pressures = at_rest.iter().filter(|(kind, ..)| *kind == SensorKind::Barometer);
    let bands = [
        ("pressure", "Pa", 0, PRESSURE_MARGIN_PA, spread(pressures.map(|(.., pascals)| *pascals))),
        // Another cable or hub moves a rail that USB feeds.
        ("rail-5v", "V", 2, 0.5, spread(rails.five)),
        ("rail-3v3", "V", 2, 0.2, spread(rails.sensors.iter().map(|(_, volts)| *volts))),
    ];
    for (name, unit, digits, margin, seen) in bands {
        let Some(Band { min, max }) = seen else { continue };
        let low = min - margin;
        let high = max + margin;
        let middle = min.midpoint(max);
        lines.push(format!(
            "\"{name}\": \"{low:.digits$}..{high:.digits$}\", // {unit}; it had {middle:.digits$}"
        ));
    }
    lines.extend(
        card_mib
            .map(|mib| format!("\"min-card\": {:.0}, // MiB; it had {mib:.0}", mib * CARD_KEPT)),
    );
    lines
}

fn spread(values: impl IntoIterator<Item = f64>) -> Option<Band> {
    let bands = values.into_iter().map(|value| Band { min: value, max: value });
    bands.reduce(|a, b| Band { min: a.min.min(b.min), max: a.max.max(b.max) })
}

/// `boot_health` is there even without an option, and the others only with one.
fn render(identity: &Identity, tests: &[(&str, Vec<String>)]) -> String {
    let tests =
        tests.iter().filter(|(name, options)| *name == "boot_health" || !options.is_empty());
    let test = |(name, options): &(&str, Vec<String>)| {
        let options: Vec<_> = options.iter().map(|line| format!("            {line}\n")).collect();
        let options = options.concat();
        format!("        (test: \"{name}\", required: true, options: {{\n{options}        }}),\n")
    };
    let origin = text::one_line(&format!(
        "{} with GUID {}, on firmware {:.10}",
        identity.hw_arch.as_deref().unwrap_or("the board"),
        identity.guid,
        identity.git_hash
    ));
    format!(
        "// Learned on {} from\n// {origin}.\n\
         // The limits are that one board's figures with a margin. Tighten them as you see more.\n\
         (\n    version: 1,\n    tests: [\n{}    ],\n)\n",
        clock::today(),
        tests.map(test).collect::<String>(),
    )
}

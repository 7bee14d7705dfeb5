//! An empty I2C bus and a dead one look alike, so each connector needs a device that is known.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::str::FromStr;
use std::time::Duration;

use crate::board::nsh::I2cScan;
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::{Bench, Needs, OrFail, Stop, Test, fixture};
use crate::model::{Deadline, Instruction, OperatorAction};

/// The i.MX RT has the most.
const BUSES: u8 = 6;
const MOST_CONNECTORS: u32 = 8;
/// A busy chip can miss a probe.
const SCANS: usize = 3;
/// With its data line held low, every address seems to answer.
const MOST_DEVICES: usize = 64;
const FIND_LIMIT: Duration = Duration::from_secs(10);

#[derive(Debug, clap::Args)]
pub struct I2cBuses {
    /// The devices that must answer, with addresses in hex, as in 1:0x0e [default: ask the
    /// operator to plug one into each connector]
    #[arg(long, value_delimiter = ',', value_name = "BUS:ADDRESS")]
    devices: Vec<I2cDevice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct I2cDevice {
    bus: u8,
    address: u8,
}

impl FromStr for I2cDevice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(bus, address): (&str, &str)| {
            let bus = bus.trim().trim_start_matches("i2c").parse().ok();
            let address = u8::from_str_radix(address.trim().trim_start_matches("0x"), 16).ok();
            let bus = bus.filter(|bus| (1..=BUSES).contains(bus))?;
            Some(Self { bus, address: address.filter(|address| *address < 0x80)? })
        };
        let device = text.to_lowercase().split_once(':').and_then(parse);
        device.ok_or("expected a bus from 1 to 6 and an address up to 0x7f, as in 1:0x0e")
    }
}

impl Display for I2cDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{:#04x}", self.bus, self.address)
    }
}

impl Test for I2cBuses {
    const NAME: &str = "i2c_buses";
    const ABOUT: &str = "A known device must answer on each I2C connector";
    const NEEDS: Needs = Needs::DEVICE;

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        capabilities::require_part(bench, "i2cdetect", "I2C bus to scan").await?;
        if !self.devices.is_empty() {
            return self.find_named(bench).await;
        } else if bench.operator.is_present() {
            return guide(bench).await;
        }
        let found = Self::scan(bench).await?;
        bench.note(format_args!("these answer: {}", list(&found)));
        Err(Stop::skip(
            "an empty bus looks like a dead one; name what is fitted with --devices (in a run, --set i2c_buses.devices=LIST)",
        ))
    }
}

impl I2cBuses {
    /// Each device that answers, on any bus. A bus that is stuck fails.
    pub async fn scan(bench: &Bench) -> Result<BTreeSet<I2cDevice>, Stop> {
        let mut found = BTreeSet::new();
        let mut transcript = String::new();
        for bus in 1..=BUSES {
            bench.doing(format_args!("scanning I2C{bus}"));
            let check = format!("I2C{bus}");
            let line = format!("i2cdetect -b {bus}");
            let output = bench
                .shell()
                .query_until(&line, COMMAND_LIMIT, |it| I2cScan::parse(&it.raw).is_ok());
            let output = output.await.or_fail(&check)?;
            transcript.push_str(&output.text());
            let I2cScan::Found(addresses) = I2cScan::parse(&output.raw).or_fail(&check)? else {
                continue;
            };
            if addresses.len() > MOST_DEVICES {
                return Err(Stop::fail(
                    check,
                    "every address answers, so its data line is stuck low",
                ));
            }
            found.extend(addresses.into_iter().map(|address| I2cDevice { bus, address }));
        }
        bench.cite_text("i2cdetect.txt", &transcript)?;
        Ok(found)
    }

    async fn find_named(&self, bench: &Bench) -> Result<(), Stop> {
        let mut found = BTreeSet::new();
        for _ in 0..SCANS {
            found.extend(Self::scan(bench).await?);
            if self.devices.iter().all(|device| found.contains(device)) {
                break;
            }
        }
        let mut buses = BTreeMap::<u8, BTreeSet<I2cDevice>>::new();
        for device in &self.devices {
            buses.entry(device.bus).or_default().insert(*device);
        }
        for (bus, wanted) in buses {
            let missing = &wanted - &found;
            let present = list(found.iter().filter(|device| device.bus == bus));
            if missing.is_empty() {
                bench.pass(format_args!("I2C{bus}"), format_args!("these answer: {present}"));
            } else {
                let finding =
                    format_args!("no answer from {}; these answer: {present}", list(&missing));
                bench.fail(format_args!("I2C{bus}"), finding);
            }
        }
        Ok(())
    }
}

/// The firmware does not say which bus leads to which connector, so the operator counts them.
async fn guide(bench: &Bench) -> Result<(), Stop> {
    let request = "Have a device ready, such as a compass. Unplug it, and all else that is on I2C.";
    fixture::is_promised(bench, false, "I2C connectors", request).await?;
    let mut on_board = BTreeSet::new();
    for _ in 0..SCANS {
        on_board.extend(I2cBuses::scan(bench).await?);
    }
    for number in 1..=MOST_CONNECTORS {
        let request = "Plug the device into the next I2C connector. Skip this if none is left.";
        if !bench.operator.does(&format!("I2C connector {number}"), request).await {
            return if number == 1 { Err(fixture::passed_over()) } else { Ok(()) };
        }
        let text = format!("Leave the device on connector {number}.");
        bench.instruct(Instruction::new(OperatorAction::Connect, text, FIND_LIMIT));
        let deadline = Deadline::after(FIND_LIMIT);
        let mut new = BTreeSet::new();
        while new.is_empty() && !deadline.has_passed() {
            tokio::time::sleep(FIND_LIMIT / 10).await;
            new = &I2cBuses::scan(bench).await? - &on_board;
        }
        let detail = format!("new on the buses: {}", list(&new));
        bench.check(format_args!("connector {number}"), !new.is_empty(), &detail);
        bench.detected(detail);
    }
    Ok(())
}

fn list<'a>(devices: impl IntoIterator<Item = &'a I2cDevice>) -> String {
    let devices: Vec<_> = devices.into_iter().map(I2cDevice::to_string).collect();
    if devices.is_empty() { "none".to_owned() } else { devices.join(", ") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_hex_as_i2cdetect_prints_it() {
        for text in ["2:0x76", " I2C2 : 76", "2:0X76"] {
            assert_eq!(text.parse(), Ok(I2cDevice { bus: 2, address: 0x76 }));
        }
        assert!(["76", "0:76", "2:80", "2:"].iter().all(|bad| bad.parse::<I2cDevice>().is_err()));
    }
}

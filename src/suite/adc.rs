//! The voltage at each analogue input. `board_adc test` judges none, and says that it succeeded
//! even after it has failed (`src/drivers/adc/board_adc/ADC.cpp`), so the topic is read instead.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::board::nsh::Sample;
use crate::harness::options::Band;
use crate::harness::statistics::median;
use crate::harness::topics::{self, Topic};
use crate::harness::{Bench, Stop, Test};
use crate::model::Measurement;
use crate::text;

const LOOKS: usize = 5;

#[derive(Debug, clap::Args)]
pub struct Adc {
    /// The inputs and their limits in volts at the pin, as in battery=16:0.8..1.1 [default: list
    /// them, and judge none]
    #[arg(long, value_delimiter = ',', value_name = "NAME=ID:MIN..MAX")]
    channels: Vec<Channel>,
}

#[derive(Clone, Debug, PartialEq)]
struct Channel {
    name: String,
    id: u8,
    volts: Band,
}

impl FromStr for Channel {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORM: &str = "expected NAME=ID:MIN..MAX, as in battery=16:0.8..1.1";
        let (name, rest) =
            text.split_once('=').filter(|(name, _)| !name.trim().is_empty()).ok_or(FORM)?;
        let (id, volts) = rest.split_once(':').ok_or(FORM)?;
        let id = id.trim().parse().map_err(|_| FORM)?;
        Ok(Self { name: text::one_line(name), id, volts: volts.parse()? })
    }
}

impl Test for Adc {
    const NAME: &str = "adc";
    const ABOUT: &str = "Each named analogue input must be within its limits";

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        bench.heartbeat("connect", bench.link()).await?;
        topics::require_listener(bench).await?;
        let mut topic = Topic::new(bench, "adc_report");
        let samples = topic.gather(LOOKS, 1.0).await?;
        topic.cite()?;
        let volts = volts(&samples);
        if self.channels.is_empty() {
            for (id, volts) in &volts {
                bench.note(format_args!("channel {id} reads {volts} V"));
                bench.measure(Measurement::new(format_args!("channel {id}"), *volts, "V"));
            }
            return Err(Stop::skip(if volts.is_empty() {
                "this board reports no analogue input"
            } else {
                "no input has limits; name them with --channels (in a run, --set adc.channels=LIST)"
            }));
        }
        for Channel { name, id, volts: band } in &self.channels {
            match volts.get(id) {
                Some(volts) => {
                    bench.hold_to_limits(band.limit(Measurement::new(name, *volts, "V")));
                }
                None => bench.fail(name, format_args!("adc_report has no fresh channel {id}")),
            }
        }
        Ok(())
    }
}

/// By channel, to the millivolt. A converter on I2C numbers its own channels from 0 too, so only
/// the first converter is read.
fn volts(samples: &[Sample]) -> BTreeMap<u8, f64> {
    let converter = samples.first().map(|sample| sample.device_id("device_id"));
    let mut seen = BTreeMap::<u8, Vec<f64>>::new();
    for sample in samples.iter().filter(|it| Some(it.device_id("device_id")) == converter) {
        let step = sample.number("v_ref").zip(sample.number("resolution"));
        let Some((v_ref, resolution)) = step.filter(|(_, steps)| *steps > 0.0) else { continue };
        let all = |field| sample.numbers(field).unwrap_or_default();
        for (id, raw) in all("channel_id").into_iter().zip(all("raw_data")) {
            if id >= 0.0 {
                seen.entry(id as u8)
                    .or_default()
                    .push((raw * v_ref / resolution * 1e3).round() / 1e3);
            }
        }
    }
    seen.into_iter().filter_map(|(id, volts)| Some((id, median(volts)?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_channel_has_a_name_an_id_and_limits() {
        let battery =
            Channel { name: "main battery".into(), id: 16, volts: Band { min: 0.8, max: 1.1 } };
        assert_eq!(" main battery = 16 : 0.8..1.1".parse(), Ok(battery));
        for bad in ["16:0.8..1.1", "=16:0..1", "a=x:0..1", "a=16", "a=16:2..1"] {
            assert!(bad.parse::<Channel>().is_err(), "{bad}");
        }
    }

    #[test]
    fn an_unused_slot_is_no_channel() {
        let sample = Sample::in_status(
            "    raw_data: [32768, 0, 9]\n    resolution: 65536\n    v_ref: 3.30000\n\
             \x20   channel_id: [16, 0, -1]\n",
        );
        assert_eq!(volts(&[sample]), [(0, 0.0), (16, 1.65)].into());
    }
}

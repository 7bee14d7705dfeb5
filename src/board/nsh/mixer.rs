//! What a driver of outputs prints in its status (`src/lib/mixer_module/mixer_module.cpp`, and
//! `src/drivers/pwm_out/PWMOut.cpp` for the timers).

use std::collections::{BTreeMap, BTreeSet};

use super::{Unreadable, scan};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mixer {
    /// How its parameters' names start, such as `PWM_AUX`.
    pub prefix: String,
    /// By their numbers, from 0.
    pub channels: BTreeMap<u8, Channel>,
    /// The channels whose timers make PWM and not, say, DShot. Only `pwm_out` lists its timers.
    pub pwm_channels: BTreeSet<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channel {
    pub function: u16,
    /// What the driver means to send, which is not a measurement.
    pub value: u32,
}

impl Mixer {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let mut mixer = Self::default();
        for line in scan::lines(text) {
            if let Some((_, prefix)) = line.split_once("Param prefix: ") {
                prefix.clone_into(&mut mixer.prefix);
            } else if line.starts_with("Timer ") {
                let listed = line.split_once("channels:").map_or("", |(_, listed)| listed);
                let listed = listed.split_whitespace().filter_map(|word| word.parse::<u8>().ok());
                mixer.pwm_channels.extend(listed);
            } else {
                mixer.channels.extend(channel(&line));
            }
        }
        if mixer.prefix.is_empty() || mixer.channels.is_empty() {
            return Err(Unreadable { command: "status", missing: "list of channels" });
        }
        Ok(mixer)
    }
}

fn channel(line: &str) -> Option<(u8, Channel)> {
    let function = scan::number_after(line, "func:")?;
    let value = scan::number_after(line, "value:")?;
    Some((scan::number_after(line, "Channel")?, Channel { function, value }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn channels_are_read_from_a_release_and_from_main() {
        let mixer = Mixer::parse(
            "INFO  [mixer_module] Param prefix: PWM_AUX\nChannel Configuration:\n\
             Channel 0: func: 101, value: 900, failsafe: 900, disarmed: 900, min: 1000, max: 2000\n\
             Channel  1: func: 301, value: 1200.00, failsafe: 1000.00, disarmed: 1000, min: 1000\n\
             Timer 0: rate: 400 channels: 1 2 3 \nTimer 2: rate:  50\n",
        )
        .unwrap();
        assert_eq!(mixer.prefix, "PWM_AUX");
        assert_eq!(mixer.channels[&0], Channel { function: 101, value: 900 });
        assert_eq!(mixer.channels[&1], Channel { function: 301, value: 1200 });
        assert_eq!(mixer.pwm_channels, [1, 2, 3].into());
    }
}

//! The board's PWM outputs, as its drivers list them.

use std::fmt::{self, Display};

use crate::board::nsh::Mixer;
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::{Bench, OrFail, Stop};

/// In simulation PX4 holds real outputs still, and only this driver follows a test.
const SIMULATED: &str = "pwm_out_sim";
const DRIVERS: [&str; 3] = ["px4io", "pwm_out", SIMULATED];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    driver: &'static str,
    /// Of its parameters, such as `PWM_AUX`.
    prefix: String,
    /// From 0.
    channel: u8,
}

/// As the label on a board has it, such as `AUX1`.
impl Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.prefix.trim_start_matches("PWM_"), self.number())
    }
}

impl Pin {
    pub async fn all(bench: &Bench) -> Result<Vec<Self>, Stop> {
        let is_simulating = bench.link().status(|it| it.heartbeat).is_some_and(|it| it.hil);
        let mut pins = Vec::new();
        for driver in DRIVERS.into_iter().filter(|driver| !is_simulating || *driver == SIMULATED) {
            let line = format!("{driver} status");
            let output = capabilities::query(bench, "outputs", &line, COMMAND_LIMIT).await?;
            let Some(mixer) = output.and_then(|it| Mixer::parse(&it.raw).ok()) else { continue };
            for &channel in mixer.channels.keys() {
                let pin = Self { driver, prefix: mixer.prefix.clone(), channel };
                if mixer.makes_pwm(channel) {
                    pins.push(pin);
                } else {
                    bench.untested(format_args!("output {pin}"), "its timer is not set to PWM");
                }
            }
        }
        Ok(pins)
    }

    pub fn is_simulated(&self) -> bool {
        self.driver == SIMULATED
    }

    pub fn function_param(&self) -> String {
        format!("{}_FUNC{}", self.prefix, self.number())
    }

    /// Its function, and the value that its driver means to send.
    pub async fn commanded(&self, bench: &Bench) -> Result<(u16, u32), Stop> {
        let check = format!("output {self}");
        let line = format!("{} status", self.driver);
        let read = |text: &str| Mixer::parse(text).ok()?.channels.remove(&self.channel);
        let output = bench.shell().query_until(&line, COMMAND_LIMIT, |it| read(&it.raw).is_some());
        let output = output.await.or_fail(&check)?;
        let channel = read(&output.raw).ok_or_else(|| {
            Stop::fail(check, format_args!("`{line}` no longer lists it: {}", output.summary()))
        })?;
        Ok((channel.function, channel.value))
    }

    fn number(&self) -> u16 {
        u16::from(self.channel) + 1
    }
}

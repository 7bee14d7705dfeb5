//! The board's PWM outputs, as its drivers list them.

use std::fmt::{self, Display};

use crate::board::nsh::Mixer;
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::{Bench, OrFail, Stop};

/// In simulation PX4 holds real outputs still, and only this driver follows a test.
const SIMULATED: &str = "pwm_out_sim";
const ON_TIMERS: &str = "pwm_out";
const DRIVERS: [&str; 3] = ["px4io", ON_TIMERS, SIMULATED];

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
            let Some(mixer) = status(bench, driver).await? else { continue };
            for &channel in mixer.channels.keys() {
                let pin = Self { driver, prefix: mixer.prefix.clone(), channel };
                if pin.is_pwm_in(&mixer) {
                    pins.push(pin);
                } else {
                    bench.untested(format_args!("output {pin}"), "its timer is not set to PWM");
                }
            }
        }
        Ok(pins)
    }

    /// The capture pin takes its whole timer, and so some outputs with it.
    pub async fn is_still_pwm(&self, bench: &Bench) -> Result<bool, Stop> {
        Ok(status(bench, self.driver).await?.is_some_and(|mixer| self.is_pwm_in(&mixer)))
    }

    /// With every timer on DShot, none is listed (`src/drivers/pwm_out/PWMOut.cpp`).
    fn is_pwm_in(&self, mixer: &Mixer) -> bool {
        self.driver != ON_TIMERS || mixer.pwm_channels.contains(&self.channel)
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

async fn status(bench: &Bench, driver: &str) -> Result<Option<Mixer>, Stop> {
    let line = format!("{driver} status");
    let output = capabilities::query(bench, "outputs", &line, COMMAND_LIMIT).await?;
    Ok(output.and_then(|it| Mixer::parse(&it.raw).ok()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_a_timer_no_output_of_the_processors_own_makes_pwm() {
        let pin = |driver| Pin { driver, prefix: "PWM_MAIN".to_owned(), channel: 0 };
        assert!(!pin(ON_TIMERS).is_pwm_in(&Mixer::default()));
        assert!(pin("px4io").is_pwm_in(&Mixer::default()));
    }
}

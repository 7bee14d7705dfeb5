//! The switches in a board's power and USB cable. What they do is proved on the link.

use std::time::Duration;

use tokio::time::sleep;

use super::{Board, Expected};
use crate::host::switch::{Position, Switch};
use crate::link::{Stage, Status};
use crate::model::{BenchError, Deadline};
use crate::protocol::{command, params};

/// Longer than the time between two heartbeats.
const SILENCE: Duration = Duration::from_secs(2);
const OFF_LIMIT: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, Default)]
pub struct Switches {
    pub power: Option<Switch>,
    pub usb: Option<Switch>,
}

impl Board {
    pub fn switches(&self) -> &Switches {
        &self.switches
    }

    /// Its power has a switch, and it was not flying when it was last heard.
    pub fn may_cut_power(&self) -> bool {
        let heartbeat = match self.link.status(|status| status.stage.clone()) {
            Stage::Foreign(foreign) => Some(foreign.heartbeat),
            _ => self.link.status(|status| status.heartbeat),
        };
        self.switches.power.is_some() && heartbeat.is_none_or(|it| !it.armed || it.hil)
    }

    /// Returns once the board is no longer heard, and has been off for the switch's pause.
    pub async fn switch_off(&self) -> Result<(), BenchError> {
        let switch = self.power()?;
        switch.set(Position::Off).await?;
        let pause = Deadline::after(switch.pause);
        self.await_silence().await?;
        sleep(pause.remaining()).await;
        Ok(())
    }

    /// Waits for nothing, so that the caller can catch the bootloader.
    pub async fn switch_off_and_on(&self) -> Result<(), BenchError> {
        self.switch_off().await?;
        self.power()?.set(Position::On).await
    }

    /// Switches off and on. Gives the time from then to the end of a boot that is proved fresh.
    pub async fn power_cycle(&self, limit: Duration) -> Result<Duration, BenchError> {
        let _away = self.expect(Expected::Absence);
        let reboots = self.link.status(|status| status.reboots);
        self.switch_off().await?;
        self.switch_on(reboots, limit).await
    }

    /// As [`Self::power_cycle`], for a board that has been off since it had counted these `reboots`.
    pub async fn switch_on(&self, reboots: u32, limit: Duration) -> Result<Duration, BenchError> {
        self.power()?.set(Position::On).await?;
        let link = &self.link;
        let deadline = Deadline::after(limit);
        link.round_trip(&deadline).await.map_err(|_| {
            deadline.stall("the boot after switching on").on(link).reached(link.diagnosis())
        })?;
        self.confirm_guid(link).await?;
        if link.status(|status| status.reboots) == reboots {
            return Err(BenchError::host(
                "the board kept running while its power was off; it has other power, or the \
                 switch cuts only its cable",
            ));
        }
        params::wait_for_boot(link).await?;
        command::fresh_heartbeat(link).await?;
        Ok(deadline.elapsed())
    }

    /// A board that is still heard has not been switched off, which is no fault of its own.
    pub async fn await_silence(&self) -> Result<(), BenchError> {
        let link = &self.link;
        let deadline = Deadline::after(OFF_LIMIT);
        let is_gone = |status: &Status| match status.stage {
            Stage::Foreign(foreign) => foreign.heartbeat.at.elapsed() >= SILENCE,
            _ => status.silence() >= SILENCE,
        };
        let gone = deadline.wait(link.until(|status| is_gone(status).then_some(())));
        let stall = || deadline.stall("switching off").on(link).reached("the board is still heard");
        gone.await.ok_or_else(|| BenchError::host(stall()))
    }

    /// Turns on each switch that a job has left off, and says whether there was one.
    pub async fn switch_back_on(&self) -> Result<bool, BenchError> {
        let mut was_off = false;
        for switch in self.switches.power.iter().chain(&self.switches.usb) {
            if switch.may_be_off() {
                switch.set(Position::On).await?;
                was_off = true;
            }
        }
        Ok(was_off)
    }

    fn power(&self) -> Result<&Switch, BenchError> {
        let lack = || BenchError::host("the board's power has no switch; name one in a bench file");
        self.switches.power.as_ref().ok_or_else(lack)
    }
}

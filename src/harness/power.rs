//! Brings back a silent board by its power, where that has a switch.

use std::fmt::Display;

use super::Bench;
use crate::board::{ConnectError, REBOOT_LIMIT};
use crate::host::switch::Position;
use crate::link::Stage;
use crate::model::{BenchError, Deadline, Identity};

impl Bench {
    /// Finds the board before a job. One that is off or silent is switched off and on.
    pub async fn connect(&self) -> Result<Identity, ConnectError> {
        let board = &self.board;
        // A job that was killed may have left the cable switched off.
        if let Some(usb) = &board.switches().usb {
            usb.set(Position::On).await.map_err(ConnectError::Switch)?;
        }
        let error = match board.connect(self.connect_timeout).await {
            Err(
                error @ (ConnectError::NoHeartbeat(_)
                | ConnectError::NoIdentity(BenchError::Stall(_))),
            ) => error,
            settled => return settled,
        };
        if !board.may_cut_power() || self.link().status(|it| matches!(it.stage, Stage::Foreign(_)))
        {
            return Err(error);
        }
        let before = self.link().status(|status| (status.openings, status.stage.is_open()));
        self.restart_by_power(&error).await.map_err(ConnectError::Switch)?;
        board.connect(self.connect_timeout.max(REBOOT_LIMIT / 2)).await.map_err(|error| match error
        {
            ConnectError::NoHeartbeat(cause) => {
                let stayed = before == (self.link().status(|status| status.openings), true);
                let doubt = if stayed { ", but its port stayed, so check the switch" } else { "" };
                ConnectError::NoHeartbeat(format!(
                    "{cause}; its power was switched off and on{doubt}"
                ))
            }
            other => other,
        })
    }

    /// Switches off and on, and says why in the reports. It does not wait for the boot.
    pub async fn restart_by_power(&self, cause: &(dyn Display + Sync)) -> Result<(), BenchError> {
        self.doing("switching the power off and on");
        // A job that was killed may have left it off.
        if let Some(usb) = &self.board.switches().usb {
            usb.set(Position::On).await?;
        }
        self.board.switch_off_and_on().await?;
        self.warn(format_args!(
            "the board's power was switched off and on, because of this: {cause}"
        ));
        Ok(())
    }

    /// Whether the board had hung, and its power has brought it back.
    pub async fn revive(&self) -> bool {
        let (board, link) = (&self.board, self.link());
        if !board.may_cut_power() {
            return false;
        }
        let Err(stall) = link.round_trip(&Deadline::after(link.stall_limit())).await else {
            return false;
        };
        self.recover_by_power(&stall).await
    }

    /// Whether the board is back. A switch that does not work is an error of the host's.
    pub async fn recover_by_power(&self, cause: &(dyn Display + Sync)) -> bool {
        self.doing("switching the power off and on");
        match self.board.power_cycle(REBOOT_LIMIT).await {
            Ok(_) => {
                self.warn(format_args!(
                    "the board's power was switched off and on, because of this: {cause}"
                ));
                true
            }
            Err(error) => {
                self.blame("power", &error);
                false
            }
        }
    }
}

//! A reboot that is proved rather than assumed, and what must come before one.

use std::time::Duration;

use tokio::time::sleep;

use super::{Board, Expected};
use crate::link::{DialError, Stage, Status};
use crate::model::{BenchError, Deadline};
use crate::protocol::command::{self, RebootInto};
use crate::protocol::params;

pub const REBOOT_LIMIT: Duration = Duration::from_mins(1);
/// The reset follows its acknowledgement by 0.4 s, or by 5 s more if the logger or a save holds
/// it up (`platforms/common/shutdown.cpp`).
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(50);
const DISARM_LIMIT: Duration = Duration::from_secs(20);
const SAVE_LIMIT: Duration = Duration::from_secs(10);
/// Autosave runs 300 ms after a change and at most every 2 s (`src/lib/parameters/autosave.cpp`).
const AUTOSAVE: Duration = Duration::from_secs(3);

impl Board {
    /// Restarts the board, finds it again and waits for the end of its boot. Gives the time
    /// that took.
    pub async fn reboot(&self, limit: Duration) -> Result<Duration, BenchError> {
        self.refuse_if_armed().await?;
        let link = &self.link;
        let deadline = Deadline::after(limit);
        let _away = self.expect(Expected::Absence);
        let reboots = link.status(|status| status.reboots);
        let mut acknowledged = None;
        let shutdown = Deadline::after(SHUTDOWN_LIMIT + link.stall_limit());
        // Each repeat follows an answer from the old boot, so none can restart the new one.
        while link.status(|status| status.reboots) == reboots {
            match acknowledged {
                None if shutdown.has_passed() => {
                    return Err(shutdown
                        .stall("the reboot")
                        .on(link)
                        .reached("never acknowledged")
                        .into());
                }
                None if command::request_reboot(link, RebootInto::Firmware).await? => {
                    acknowledged =
                        Some(Deadline::after(SHUTDOWN_LIMIT.min(deadline.remaining() / 2)));
                }
                None => link.count_retry(),
                Some(shutdown) if shutdown.has_passed() => return Err(link.status(kept_running)),
                Some(_) => sleep(POLL).await,
            }
            link.round_trip(&deadline).await.map_err(|_| {
                let reached = link.status(|status| match status.stage {
                    Stage::Closed(DialError::Missing) => "the port did not come back".to_owned(),
                    _ => status.diagnosis(),
                });
                deadline.stall("the boot after a reboot").on(link).reached(reached)
            })?;
        }
        self.confirm_guid(link).await?;
        params::wait_for_boot(link).await?;
        command::fresh_heartbeat(link).await?;
        Ok(deadline.elapsed())
    }

    /// A reboot would end a log that the user has started.
    pub async fn journal_running_log(&self) -> Result<(), BenchError> {
        let has_shell = self.identity()?.hw_arch.is_some();
        if has_shell && self.logger_status().await.is_ok_and(|status| status.log_path.is_some()) {
            self.write_journal(|journal| journal.logging = Some(true)).await?;
        }
        Ok(())
    }

    /// Nothing is written to, or restarted on, a board that may be flying.
    pub async fn refuse_if_armed(&self) -> Result<(), BenchError> {
        if command::fresh_heartbeat(&self.link).await?.armed {
            return Err(BenchError::board("the board is armed; disarm it first"));
        }
        Ok(())
    }

    /// Disarms by force, but never a real flight. Gives whether the board was armed.
    pub async fn end_simulated_flight(&self) -> Result<bool, BenchError> {
        let link = &self.link;
        let deadline = Deadline::after(DISARM_LIMIT);
        if !command::fresh_heartbeat(link).await?.armed {
            return Ok(false);
        }
        command::force_disarm(link).await?;
        while command::fresh_heartbeat(link).await?.armed {
            if deadline.has_passed() {
                return Err(deadline.stall("disarming").on(link).into());
            }
            sleep(link.patience()).await;
        }
        Ok(true)
    }

    /// A reboot does not wait for a pending autosave, so this comes before one.
    pub async fn save_params(&self) -> Result<(), BenchError> {
        if let Err(error) = self.shell.open().await {
            self.events.warn(format_args!("{error}; waiting for PX4's autosave instead"));
            sleep(AUTOSAVE).await;
            return Ok(());
        }
        let output = self.shell.query("param save", SAVE_LIMIT).await?;
        if output.succeeded == Some(false) {
            return Err(BenchError::board(format_args!(
                "`param save` failed: {}",
                output.summary()
            )));
        }
        Ok(())
    }
}

fn kept_running(status: &Status) -> BenchError {
    let uptime = status.uptime.unwrap_or_default().as_secs_f64();
    BenchError::board(format_args!(
        "the board acknowledged the reboot but kept running: its uptime is {uptime:.1}s"
    ))
}

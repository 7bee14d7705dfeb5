//! Gets hold of a bootloader: one that waits, one that we ask for, or one that a replug starts.

use std::fmt::Display;
use std::time::Duration;

use tokio::time::sleep;

use crate::firmware::Bootloader;
use crate::harness::Bench;
use crate::link::{DialError, Link, Loan, Wire};
use crate::model::{BenchError, Deadline, Instruction, OperatorAction};
use crate::protocol::command::{self, RebootInto};

const POLL: Duration = Duration::from_millis(20);
pub const PROBE: Duration = Duration::from_millis(400);
/// The logger or a save can hold up a reset for 5 s (`platforms/common/shutdown.cpp`).
const RESET_LIMIT: Duration = Duration::from_secs(12);
const REBOOT_REQUESTS: usize = 3;
const REPLUG_LIMIT: Duration = Duration::from_mins(1);

/// A bootloader that has answered. The link is quiet for as long as the loan lasts.
pub struct Caught {
    pub bootloader: Bootloader<Box<dyn Wire>>,
    pub loan: Loan,
    /// We saw firmware running just before, so the flash is known to hold a whole image.
    pub was_running: bool,
}

pub enum Miss {
    Silence,
    /// A port is there and will not open, which no replug mends.
    Obstacle(DialError),
}

/// Tries the port, through its comings and goings, until a bootloader answers on it.
async fn greet(loan: &Loan, deadline: Deadline) -> Result<Bootloader<Box<dyn Wire>>, Miss> {
    let mut miss = Miss::Silence;
    // A greeting is never cut short: it would leave the bootloader waiting for good.
    while let Some(opened) = deadline.wait(loan.open()).await {
        miss = match opened {
            Ok(wire) => match Bootloader::greet(wire).await {
                Ok(bootloader) => return Ok(bootloader),
                Err(_) => Miss::Silence,
            },
            Err(DialError::Missing) => Miss::Silence,
            Err(error) => Miss::Obstacle(error),
        };
        sleep(POLL).await;
    }
    Err(miss)
}

pub async fn probe(link: &Link) -> Result<Caught, Miss> {
    let loan = link.lend().await;
    let bootloader = greet(&loan, Deadline::after(PROBE)).await?;
    Ok(Caught { bootloader, loan, was_running: false })
}

/// Looks for a bootloader without holding it.
pub async fn is_waiting(link: &Link) -> bool {
    let loan = link.lend().await;
    let Some(Ok(wire)) = Deadline::after(PROBE).wait(loan.open()).await else { return false };
    Bootloader::is_on(wire).await
}

pub async fn request_from_px4(link: &Link) -> Result<(), BenchError> {
    // No acknowledgement proves nothing: the reset may have overtaken it.
    for _ in 0..REBOOT_REQUESTS {
        if command::request_reboot(link, RebootInto::Bootloader).await? {
            break;
        }
    }
    Ok(())
}

/// Reboots a PX4 that has a heartbeat, but will not say which board it is.
pub async fn from_nameless_px4(link: &Link) -> Option<Caught> {
    request_from_px4(link).await.ok()?;
    let loan = link.lend().await;
    let bootloader = greet(&loan, Deadline::after(RESET_LIMIT)).await.ok()?;
    Some(Caught { bootloader, loan, was_running: true })
}

/// Waits for the bootloader that has just been requested.
pub async fn after_reboot(bench: &Bench) -> Result<Caught, BenchError> {
    let link = bench.link();
    let loan = link.lend().await;
    let deadline = Deadline::after(RESET_LIMIT);
    let greeted = match greet(&loan, deadline).await {
        Err(Miss::Silence | Miss::Obstacle(DialError::Network(_))) => {
            greet(&loan, restart(bench, &"its bootloader did not come").await?).await
        }
        // ModemManager holds a new port for up to 15 s, and then lets go.
        Err(Miss::Obstacle(DialError::Busy)) => {
            bench.note(format_args!("{link}: {}", DialError::Busy));
            greet(&loan, Deadline::after(bench.connect_timeout)).await
        }
        settled => settled,
    };
    match greeted {
        Ok(bootloader) => Ok(Caught { bootloader, loan, was_running: true }),
        Err(Miss::Silence) => Err(deadline.stall("the reboot into the bootloader").on(link).into()),
        Err(Miss::Obstacle(error)) => Err(BenchError::cannot("open the bootloader's port", error)),
    }
}

/// Has the power or the operator restart the board, and gives the time allowed for its return.
pub async fn restart(bench: &Bench, cause: &(dyn Display + Sync)) -> Result<Deadline, BenchError> {
    if !bench.board.may_cut_power() {
        return Ok(ask_for_replug(bench));
    }
    bench.restart_by_power(cause).await?;
    Ok(Deadline::after(REPLUG_LIMIT))
}

fn ask_for_replug(bench: &Bench) -> Deadline {
    let limit = if bench.operator.is_present() { REPLUG_LIMIT } else { bench.connect_timeout };
    let text = "The board does not respond. UNPLUG the USB cable and any other power, then REPLUG \
                into the same socket: its bootloader is caught as it starts.";
    bench.instruct(Instruction::new(OperatorAction::Replug, text, limit));
    Deadline::after(limit)
}

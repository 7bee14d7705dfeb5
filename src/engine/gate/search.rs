//! Finds a board in whatever state it is: running, in its bootloader, or wedged.

use std::time::Duration;

use tokio::time::sleep;

use super::{OrExit, connect, fail_connect};
use crate::board::ConnectError;
use crate::firmware::Bootloader;
use crate::harness::Bench;
use crate::link::{DialError, Link, Loan, Stage, Status, Wire};
use crate::model::{Deadline, EventKind, Exit, Identity, Instruction};

/// Listening and probing take turns. One round is shorter than the 5 s that a bootloader waits
/// after power-on, and listening is long enough for a board that speaks only when spoken to.
const LISTEN: Duration = Duration::from_millis(2500);
const PROBE: Duration = Duration::from_millis(400);
const POLL: Duration = Duration::from_millis(20);
/// A board that has been silent for this long is not just booting.
const WEDGED: Duration = Duration::from_secs(8);
const REPLUG_LIMIT: Duration = Duration::from_mins(1);
/// A bootloader that is still there after this is not going to start the firmware.
const BOOTLOADER_WAIT: Duration = Duration::from_secs(6);

/// A bootloader that has answered. The link is quiet for as long as the loan lasts.
pub struct Caught {
    pub bootloader: Bootloader<Box<dyn Wire>>,
    pub loan: Loan,
}

pub enum Found {
    Firmware(Identity),
    Bootloader(Caught),
}

/// What is known of a board before its firmware is chosen.
pub enum Survey {
    Running(Identity),
    InBootloader { board_id: u32 },
}

/// Lets a board that is starting finish, and leaves one that waits in its bootloader there: it
/// may hold half an image.
pub async fn survey(bench: &Bench) -> Result<Survey, Exit> {
    Ok(match search(bench, Deadline::after(BOOTLOADER_WAIT.min(bench.connect_timeout))).await? {
        Found::Firmware(identity) => Survey::Running(identity),
        Found::Bootloader(caught) => {
            Survey::InBootloader { board_id: caught.bootloader.board_id() }
        }
    })
}

pub async fn find(bench: &Bench) -> Result<Found, Exit> {
    search(bench, Deadline::after(Duration::ZERO)).await
}

/// A bootloader that is greeted waits for good, so none is until `grace` has passed.
async fn search(bench: &Bench, grace: Deadline) -> Result<Found, Exit> {
    let link = bench.link();
    if !link.reaches_bootloader() {
        return connect(bench).await.map(Found::Firmware);
    }
    bench.doing("connecting");
    let patience = Deadline::after(bench.connect_timeout.min(WEDGED));
    let (mut replug, mut deaf) = (None::<Deadline>, None);
    loop {
        let is_bootloader = |status: &Status| status.stage == Stage::Closed(DialError::Bootloader);
        let stirs = link.until(|status| (speaks(status) || is_bootloader(status)).then_some(()));
        Deadline::after(LISTEN).wait(stirs).await;
        let status = link.status(Status::clone);
        if !speaks(&status) && !grace.has_passed() {
            sleep(POLL).await;
        } else if !speaks(&status) {
            if let Some(caught) = probe(link).await {
                bench.emit(EventKind::Detected { text: "the board is in its bootloader".into() });
                return Ok(Found::Bootloader(caught));
            }
        } else if deaf.as_ref().is_some_and(|(epoch, _)| *epoch == status.epoch()) {
            sleep(PROBE).await;
        } else {
            match bench.board.connect(bench.connect_timeout).await {
                Ok(identity) => return Ok(Found::Firmware(identity)),
                // Nobody is told to pull the cable of a board that may be flying.
                Err(error) if matches!(error, ConnectError::Claimed(_)) || is_armed(&status) => {
                    return Err(fail_connect(bench, &error));
                }
                Err(error) => deaf = Some((status.epoch(), error)),
            }
        }
        let cause = deaf.as_ref().map_or_else(
            || format!("no heartbeat or bootloader on {link}: {}", status.stage.diagnosis()),
            |(_, error)| error.to_string(),
        );
        if is_hopeless(bench, &status) || replug.is_some_and(|replug| replug.has_passed()) {
            return Err(cause).or_exit(bench, "connect", Exit::Setup);
        }
        if replug.is_none() && patience.has_passed() {
            bench.note(cause);
            replug = Some(ask_for_replug(bench));
        }
    }
}

/// A board that hangs as it boots has no port, but neither has a mistyped path.
fn is_hopeless(bench: &Bench, status: &Status) -> bool {
    match status.stage {
        _ if status.openings > 0 => false,
        Stage::Closed(DialError::Missing) => !bench.operator.is_present(),
        Stage::Closed(DialError::Forbidden | DialError::NotSerial(_)) => true,
        _ => false,
    }
}

/// Says what to do, and gives the time allowed for it.
pub fn ask_for_replug(bench: &Bench) -> Deadline {
    let limit = if bench.operator.is_present() { REPLUG_LIMIT } else { bench.connect_timeout };
    bench.emit(EventKind::Instructed(Instruction {
        text: "The board does not respond. UNPLUG the USB cable and any other power, then REPLUG: \
               its bootloader is caught as it starts."
            .to_owned(),
        action: "REPLUG".to_owned(),
        cycle: (1, 1),
        seconds_allowed: limit.as_secs_f64(),
    }));
    Deadline::after(limit)
}

/// Tries the port, through its comings and goings, until a bootloader answers on it.
pub async fn catch(loan: &Loan, deadline: Deadline) -> Option<Bootloader<Box<dyn Wire>>> {
    // A greeting is never cut short: it would leave the bootloader waiting for good.
    while !deadline.has_passed() {
        if let Some(Ok(wire)) = deadline.wait(loan.open()).await
            && let Ok(bootloader) = Bootloader::greet(wire).await
        {
            return Some(bootloader);
        }
        sleep(POLL).await;
    }
    None
}

async fn probe(link: &Link) -> Option<Caught> {
    let loan = link.lend().await;
    let bootloader = catch(&loan, Deadline::after(PROBE)).await?;
    Some(Caught { bootloader, loan })
}

pub async fn speaks_within(link: &Link, limit: Duration) -> bool {
    Deadline::after(limit).wait(link.until(|status| speaks(status).then_some(()))).await.is_some()
}

fn speaks(status: &Status) -> bool {
    status.stage == Stage::Live && status.heartbeat.is_some() && status.silence() < LISTEN
}

fn is_armed(status: &Status) -> bool {
    status.heartbeat.is_some_and(|heartbeat| heartbeat.armed)
}

//! Finds a board in whatever state it is: absent, running, in its bootloader, or wedged.

use std::fmt::Display;
use std::time::Duration;

use tokio::time::sleep;

use super::catch::{self, Caught, Miss, PROBE};
use super::{OrExit, connect, fail_connect, setup_error};
use crate::board::ConnectError;
use crate::harness::Bench;
use crate::link::{DialError, Foreign, Link, Stage, Status};
use crate::model::{Deadline, EventKind, Exit, Identity};
use crate::protocol::foreign;

/// Listening and probing take turns. One round is shorter than the 5 s that a bootloader waits
/// after power-on, and listening is long enough for a board that speaks only when spoken to.
const LISTEN: Duration = Duration::from_millis(2500);
const POLL: Duration = Duration::from_millis(20);
/// A board that has been silent for this long is not just booting.
const WEDGED: Duration = Duration::from_secs(8);
/// A bootloader that is still there after this is not going to start the firmware.
const BOOTLOADER_WAIT: Duration = Duration::from_secs(6);

pub enum Found {
    Firmware(Identity),
    Foreign(Foreign),
    Bootloader(Caught),
}

/// What is known of a board before its firmware is chosen.
pub enum BoardState {
    Running(Identity),
    Foreign { name: &'static str, board_id: Option<u32> },
    InBootloader { board_id: u32 },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Intent {
    Look,
    Flash,
}

/// Lets a board that is starting finish, and leaves one that waits in its bootloader there: it
/// may hold half an image.
pub async fn board_state(bench: &Bench) -> Result<BoardState, Exit> {
    Ok(match search(bench, Intent::Look).await? {
        Found::Firmware(identity) => BoardState::Running(identity),
        Found::Foreign(it) => BoardState::Foreign {
            name: it.name(),
            board_id: foreign::board_id(bench.link(), it).await,
        },
        Found::Bootloader(caught) => {
            BoardState::InBootloader { board_id: caught.bootloader.board_id() }
        }
    })
}

pub async fn find(bench: &Bench) -> Result<Found, Exit> {
    search(bench, Intent::Flash).await
}

async fn search(bench: &Bench, intent: Intent) -> Result<Found, Exit> {
    let link = bench.link();
    if !link.reaches_bootloader() {
        return connect(bench).await.map(Found::Firmware);
    }
    bench.doing("connecting");
    let mut replug = wait_for_port(bench).await?;
    // A bootloader that is greeted waits for good, so a survey first lets it start the firmware.
    let grace = Deadline::after(match (intent, replug) {
        (Intent::Look, None) => BOOTLOADER_WAIT.min(bench.connect_timeout),
        _ => Duration::ZERO,
    });
    let patience = Deadline::after(bench.connect_timeout.min(WEDGED));
    let mut deaf = None;
    let mut blocked = None::<(DialError, Deadline)>;
    loop {
        let is_bootloader = |status: &Status| status.stage == Stage::Closed(DialError::Bootloader);
        let stirs = link.until(|status| (speaks(status) || is_bootloader(status)).then_some(()));
        Deadline::after(LISTEN).wait(stirs).await;
        let status = link.status(Status::clone);
        let diagnosis = link.diagnosis();
        if let Some(foreign) = foreign_autopilot(&status) {
            bench.emit(EventKind::Detected { text: format!("the board runs {}", foreign.name()) });
            return Ok(Found::Foreign(foreign));
        }
        if !speaks(&status) && !grace.has_passed() {
            sleep(POLL).await;
            continue;
        }
        if !speaks(&status) {
            match catch::probe(link).await {
                Ok(caught) => {
                    let text = "the board is in its bootloader".to_owned();
                    bench.emit(EventKind::Detected { text });
                    return Ok(Found::Bootloader(caught));
                }
                // A server can go away with the port that it serves.
                Err(Miss::Silence | Miss::Obstacle(DialError::Network(_))) => {}
                Err(Miss::Obstacle(error)) => {
                    blocked.take_if(|(earlier, _)| *earlier != error);
                    let begin = || (error.clone(), patience_with(bench, &error));
                    if blocked.get_or_insert_with(begin).1.has_passed() {
                        if error.is_hosts_error() {
                            return Err(setup_error(bench, "connect", absence(link, &error)));
                        }
                        return Err(absence(link, &error)).or_exit(bench, "connect", Exit::Setup);
                    }
                    continue;
                }
            }
        } else if deaf.as_ref().is_some_and(|(epoch, _)| *epoch == status.epoch()) {
            sleep(PROBE).await;
        } else {
            let error = match bench.board.connect(bench.connect_timeout).await {
                Ok(identity) => return Ok(Found::Firmware(identity)),
                Err(error) => error,
            };
            // Nobody is told to pull the cable of a board that may be flying.
            if matches!(error, ConnectError::Claimed(_)) || link.status(is_armed) {
                return Err(fail_connect(bench, &error));
            }
            let mut epoch = status.epoch();
            let is_in_reach = link.status(|now| now.epoch() == epoch && !now.has_radio);
            if intent == Intent::Flash && deaf.is_none() && is_in_reach {
                bench.note(format_args!("{error}; rebooting it into its bootloader regardless"));
                if let Some(caught) = catch::from_nameless_px4(link).await {
                    return Ok(Found::Bootloader(caught));
                }
                // The port has been opened anew, but on the same deaf board.
                speaks_within(link, LISTEN).await;
                epoch = link.status(Status::epoch);
            }
            deaf = Some((epoch, error));
        }
        blocked = None;
        let cause = deaf.as_ref().map_or_else(|| absence(link, &diagnosis), |(_, e)| e.to_string());
        if replug.is_some_and(|replug| replug.has_passed()) {
            return Err(cause).or_exit(bench, "connect", Exit::Setup);
        }
        if replug.is_none() && patience.has_passed() {
            bench.note(&cause);
            replug = Some(restart(bench, &cause).await?);
        }
    }
}

async fn restart(bench: &Bench, cause: &str) -> Result<Deadline, Exit> {
    catch::restart(bench, &cause).await.map_err(|error| setup_error(bench, "power", error))
}

/// Gives the time left for the replug, if one had to be asked for.
async fn wait_for_port(bench: &Bench) -> Result<Option<Deadline>, Exit> {
    let link = bench.link();
    let appears = async |deadline: Deadline| {
        let is_there = |status: &Status| {
            status.openings > 0
                || !matches!(
                    status.stage,
                    Stage::Opening | Stage::Closed(DialError::Missing | DialError::Network(_))
                )
        };
        deadline.wait(link.until(|status| is_there(status).then_some(()))).await.is_some()
    };
    let deadline = Deadline::after(bench.connect_timeout.max(LISTEN));
    if appears(Deadline::after(LISTEN)).await {
        return Ok(None);
    }
    bench.note(format_args!("{link}: {}", link.diagnosis()));
    if appears(deadline).await {
        return Ok(None);
    }
    // A board that hangs as it boots has no port, but neither has a mistyped path.
    if bench.operator.is_present() || bench.board.may_cut_power() {
        let replug = restart(bench, &absence(link, &link.diagnosis())).await?;
        if appears(replug).await {
            return Ok(Some(replug));
        }
    }
    Err(absence(link, &link.diagnosis())).or_exit(bench, "connect", Exit::Setup)
}

/// Gives the time that a port which will not open gets to change its mind. ModemManager lets go
/// after some seconds, and udev takes a moment to grant access.
fn patience_with(bench: &Bench, obstacle: &DialError) -> Deadline {
    if *obstacle != DialError::Busy {
        return Deadline::after(LISTEN);
    }
    bench.note(format_args!("{}: {obstacle}", bench.link()));
    Deadline::after(bench.connect_timeout)
}

fn absence(link: &Link, cause: &impl Display) -> String {
    format!("no heartbeat or bootloader on {}: {cause}", link.full_name())
}

pub async fn speaks_within(link: &Link, limit: Duration) -> bool {
    Deadline::after(limit).wait(link.until(|status| speaks(status).then_some(()))).await.is_some()
}

/// As [`speaks_within`], for any firmware.
pub async fn runs_within(link: &Link, limit: Duration) -> bool {
    let runs =
        link.until(|status| (speaks(status) || foreign_autopilot(status).is_some()).then_some(()));
    Deadline::after(limit).wait(runs).await.is_some()
}

fn speaks(status: &Status) -> bool {
    status.stage == Stage::Live && status.heartbeat.is_some() && status.silence() < LISTEN
}

fn foreign_autopilot(status: &Status) -> Option<Foreign> {
    let Stage::Foreign(foreign) = status.stage else { return None };
    (foreign.heartbeat.at.elapsed() < LISTEN).then_some(foreign)
}

fn is_armed(status: &Status) -> bool {
    status.heartbeat.is_some_and(|heartbeat| heartbeat.armed)
}

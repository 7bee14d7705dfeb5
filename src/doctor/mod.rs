//! Finds what stands between this computer and a board, and says what to do about it.

pub mod bundle;
mod host;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::time::Duration;

pub use self::host::{UDEV_RULE_FILE, survey_host};
use crate::board::{Board, ConnectError, StateDir};
use crate::engine::dialers::Wiring;
use crate::engine::{Setup, SetupError};
use crate::firmware::Bootloader;
use crate::link::{Dial, DialError, Link, SerialDialer, Stage, Status, Transport};
use crate::model::{BoardId, Deadline, Events, Identity, LinkId};
use crate::text;

/// The likeliest first: radios, then TELEM2's default.
const COMMON_BAUDS: [u32; 7] = [57_600, 115_200, 921_600, 460_800, 230_400, 38_400, 1_500_000];
/// A board that has just been plugged in waits 5 s in its bootloader, and then boots.
const FIRST_LISTEN: Duration = Duration::from_secs(10);
/// For a port to appear, and for one heartbeat.
const BRIEF_LISTEN: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Fine,
    Note,
    /// It may get in the way.
    Warning,
    Obstacle,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub level: Level,
    pub topic: &'static str,
    /// What was seen and, unless that is fine, the remedy.
    pub text: String,
}

impl Level {
    fn of(self, topic: &'static str, text: impl Display) -> Finding {
        Finding { level: self, topic, text: text::one_line(&text.to_string()) }
    }
}

struct Examination {
    dialer: Box<dyn Dial>,
    /// The same serial port at other speeds.
    other_bauds: Vec<(u32, Box<dyn Dial>)>,
    state_dir: StateDir,
    connect_timeout: Duration,
}

/// Examines the first connection. No setting of the board's is changed.
pub async fn examine(setup: &Setup) -> Result<Vec<Finding>, SetupError> {
    let wiring = Wiring::new(setup)?;
    let mut other_bauds = Vec::new();
    if let Transport::Serial { path, baud } = &setup.connection.endpoint.transport {
        // Opening the port would take bytes from whoever is using it.
        if let Some(held) = host::held(path) {
            return Ok(vec![held]);
        }
        let tried = baud.unwrap_or(setup.connection.baud);
        let others = COMMON_BAUDS.into_iter().filter(|baud| *baud != tried);
        other_bauds.extend(others.map(|baud| (baud, Box::new(SerialDialer::new(path, baud)) as _)));
    }
    let state_dir = wiring.state_dir()?;
    let connect_timeout = setup.connect_timeout;
    Ok(Examination { dialer: wiring.first, other_bauds, state_dir, connect_timeout }
        .examine()
        .await)
}

impl Examination {
    async fn examine(self) -> Vec<Finding> {
        let (events, _) = Events::channel(BoardId::default());
        let link = Link::start(LinkId::Link1, self.dialer, events.clone());
        let mut stage = listen(&link, BRIEF_LISTEN).await;
        if !matches!(stage, Stage::Closed(DialError::Missing | DialError::NotSerial(_))) {
            stage = listen(&link, self.connect_timeout.min(FIRST_LISTEN)).await;
        }
        let diagnosis = link.diagnosis();
        let topic = match stage {
            Stage::Live => {
                let board = Board::new(link, None, self.state_dir, events);
                return examine_board(&board, self.connect_timeout).await;
            }
            Stage::Silent | Stage::Noise => {
                if let Some(cause) = explain_silence(&link, self.other_bauds, &events).await {
                    return vec![cause];
                }
                "heartbeat"
            }
            Stage::Closed(DialError::Forbidden) => {
                let rule = "on Linux, `fmubench udev-rule --group GROUP` opens it to a group that \
                            you are in already";
                let text = format_args!("{}; {rule}", DialError::Forbidden);
                return vec![Level::Obstacle.of("permissions", text)];
            }
            Stage::Closed(DialError::Bootloader) => "bootloader",
            Stage::Closed(_) => "port",
            Stage::Foreign(_) => "firmware",
            Stage::Opening | Stage::Lent | Stage::Strangers => "heartbeat",
        };
        vec![Level::Obstacle.of(topic, diagnosis)]
    }
}

/// How far contact gets within `limit`.
async fn listen(link: &Link, limit: Duration) -> Stage {
    let live = link.until(|status| (status.stage == Stage::Live).then_some(()));
    Deadline::after(limit).wait(live).await;
    link.status(|status| status.stage.clone())
}

/// A port without frames may have a bootloader behind it, or a board at another speed.
async fn explain_silence(
    link: &Link,
    other_bauds: Vec<(u32, Box<dyn Dial>)>,
    events: &Events,
) -> Option<Finding> {
    if !link.reaches_bootloader() {
        return None;
    }
    let loan = link.lend().await;
    if let Some(Ok(wire)) = Deadline::after(BRIEF_LISTEN).wait(loan.open()).await
        && Bootloader::is_on(wire).await
    {
        return Some(Level::Obstacle.of("bootloader", DialError::Bootloader));
    }
    for (baud, dialer) in other_bauds {
        let link = Link::start(LinkId::Link1, dialer, events.clone());
        let stage = listen(&link, BRIEF_LISTEN).await;
        if matches!(stage, Stage::Live | Stage::Foreign(_) | Stage::Strangers) {
            let text = format_args!(
                "MAVLink is heard only at {baud} baud; add `-b {baud}`, or end the port's name in `,{baud}`"
            );
            return Some(Level::Obstacle.of("baud", text));
        }
    }
    None
}

async fn examine_board(board: &Board, limit: Duration) -> Vec<Finding> {
    let connected = board.connect(limit).await;
    let status = board.link().status(Status::clone);
    let Identity { guid, git_hash, hw_arch, is_virtual, .. } = match connected {
        Ok(identity) => identity,
        Err(error) => {
            let topic = match error {
                ConnectError::NoHeartbeat(_) if status.signed => "signing",
                ConnectError::NoHeartbeat(_) | ConnectError::PortRefused(..) => "heartbeat",
                ConnectError::NoIdentity(_)
                | ConnectError::Claimed(_)
                | ConnectError::Switch(_) => "board",
            };
            return vec![Level::Obstacle.of(topic, error)];
        }
    };
    let facts = board.capabilities().await.facts();
    let facts = facts.into_iter().map(|(label, value)| Level::Note.of(label, value));
    board.shell().close().await;
    let model = if is_virtual { "the VIRTUAL board" } else { hw_arch.as_deref().unwrap_or("PX4") };
    let identity =
        Level::Fine.of("board", format_args!("{model}, GUID {guid}, firmware {git_hash}"));
    let shell = if hw_arch.is_some() {
        Level::Fine.of("shell", "it answers")
    } else {
        let text = "`ver all` gets no answer, and most tests need the shell; close any other \
                    MAVLink console, restart the board, and use its USB port";
        Level::Obstacle.of("shell", text)
    };
    let journal = match board.journal() {
        Ok(None) => match board.foreign_marks().await.first() {
 Some(mark) => Level::Obstacle.of("journal", format_args!("a job on the computer {} left the board changed; run `fmubench restore CONNECTION` there", mark.computer)),
 None => Level::Fine.of("journal", "nothing is left to restore"), },
        Ok(Some(journal)) => Level::Obstacle.of(
            "journal",
            format_args!(
                "a run of {} left the board changed; run `fmubench restore CONNECTION`",
                journal.opened
            ),
        ),
        Err(error) => Level::Obstacle.of("journal", error),
    };
    let armed = status.heartbeat.filter(|heartbeat| heartbeat.armed);
    let armed = armed.map(|_| Level::Obstacle.of("armed", "no test runs until it is disarmed"));
    [identity, shell, journal].into_iter().chain(armed).chain(facts).collect()
}

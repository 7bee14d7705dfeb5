//! Notices what no test asked for: a reboot, a lost link, another board, arming, a crash report.

use std::time::Duration;

use super::Board;
use crate::link::{DialError, Epoch, Stage, Status};
use crate::model::{BenchError, Deadline};

/// Longer than any fade that a test judges for itself.
const DEAD_LINK: Duration = Duration::from_secs(10);
/// Time for a board that dropped off to come back and say why, through a 5 s bootloader.
const RETURN_LIMIT: Duration = Duration::from_secs(15);

/// What a test is about to cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Absence,
    Arming,
}

/// What the watch saw that no test had announced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unexpected {
    Absent,
    Armed,
}

/// A finding that fails whichever test is running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Incident {
    pub kind: IncidentKind,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IncidentKind {
    LinkLost,
    OtherBoard,
    Reboot,
}

impl IncidentKind {
    pub fn check(self) -> &'static str {
        match self {
            Self::LinkLost => "link_lost",
            Self::OtherBoard => "same_board",
            Self::Reboot => "unexpected_reboot",
        }
    }
}

#[must_use = "the expectation ends when this is dropped"]
pub struct Expectation<'a>(&'a Board, Expected);

impl Drop for Expectation<'_> {
    fn drop(&mut self) {
        let expected = &mut self.0.known().expected;
        if let Some(position) = expected.iter().position(|&what| what == self.1) {
            expected.remove(position);
        }
    }
}

impl Board {
    /// After an absence, confirm the GUID before letting go of this.
    pub fn expect(&self, what: Expected) -> Expectation<'_> {
        self.known().expected.push(what);
        Expectation(self, what)
    }

    /// Ends as soon as something unexpected happens. [`Self::incident`] then explains an absence.
    pub async fn watch(&self) -> Unexpected {
        self.link.until(|status| self.unexpected(status)).await
    }

    /// It is heard, and has neither restarted nor dropped out since its GUID was last confirmed.
    pub fn is_present(&self) -> bool {
        self.link.status(|status| is_present(status, self.epoch()))
    }

    fn unexpected(&self, status: &Status) -> Option<Unexpected> {
        let known = self.known();
        let is_present = is_present(status, known.epoch);
        let is_armed = status.heartbeat.is_some_and(|heartbeat| heartbeat.armed);
        if is_armed && !known.expected.contains(&Expected::Arming) {
            Some(Unexpected::Armed)
        } else {
            (!is_present && !known.expected.contains(&Expected::Absence))
                .then_some(Unexpected::Absent)
        }
    }

    /// Its port has been away for longer than a restart takes.
    pub fn is_unplugged(&self) -> bool {
        self.link.status(|status| {
            status.stage == Stage::Closed(DialError::Missing) && status.silence() >= RETURN_LIMIT
        })
    }

    /// What has become of the board since its GUID was last confirmed, if anything.
    pub async fn incident(&self) -> Option<Incident> {
        let link = &self.link;
        let epoch = self.epoch();
        let incident = |kind, detail| Some(Incident { kind, detail });
        let was_silent = link.status(|status| status.silence() >= DEAD_LINK);
        let limit = if was_silent { link.patience() * 4 } else { RETURN_LIMIT };
        if link.round_trip(&Deadline::after(limit)).await.is_err() {
            let silence = link.status(Status::silence).as_secs_f64();
            let stage = link.diagnosis();
            let has_port = link.status(|status| status.stage != Stage::Closed(DialError::Missing));
            let what =
                if has_port { "does not answer" } else { "was unplugged or dropped off USB" };
            return incident(
                IncidentKind::LinkLost,
                format!("{link} {what}, and was last heard {silence:.0}s ago: {stage}"),
            );
        }
        let now = link.status(Status::clone);
        if now.epoch() != epoch
            && let Err(error) = self.confirm_guid(link).await
        {
            return incident(IncidentKind::OtherBoard, error.to_string());
        }
        if now.reboots != epoch.reboots {
            let uptime = now.uptime.unwrap_or_default().as_secs_f64();
            incident(
                IncidentKind::Reboot,
                format!("the board restarted by itself; its uptime is {uptime:.1}s"),
            )
        } else if now.openings != epoch.openings || was_silent {
            incident(
                IncidentKind::LinkLost,
                format!("{link} dropped out and came back; the board kept running"),
            )
        } else {
            None
        }
    }

    /// The crash reports that have appeared on the card since the last call.
    pub async fn new_fault_files(&self) -> Result<Vec<String>, BenchError> {
        let now = self.fault_files().await?;
        let before = self.known().fault_files.replace(now.clone());
        Ok(before
            .map(|before| now.into_iter().filter(|path| !before.contains(path)).collect())
            .unwrap_or_default())
    }
}

fn is_present(status: &Status, epoch: Epoch) -> bool {
    status.epoch() == epoch && status.stage == Stage::Live && status.silence() < DEAD_LINK
}

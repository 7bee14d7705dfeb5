//! Reaches a board, and finds out which one it is.

use std::time::Duration;

use mavlink::dialects::common::AUTOPILOT_VERSION_DATA;

use super::Board;
use super::nsh::Version;
use crate::link::{DialError, Link, Stage, Status};
use crate::model::{BenchError, Deadline, EventKind, FirmwareVersion, Guid, Identity};
use crate::protocol::{command, params};
use crate::text;

/// The `HW arch` of our virtual board, by which it is known even behind a port.
const VIRTUAL_ARCH: &str = "FMUBENCH_VIRTUAL";
const VER_LIMIT: Duration = Duration::from_secs(15);
/// A rebooting board's port is away for about this long, and udev takes a moment over a new one.
const ABSENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConnectError {
    /// Names the stage that was reached, and the next step.
    #[error("{0}")]
    NoHeartbeat(String),
    /// As `NoHeartbeat`, where this computer will not open the port.
    #[error("{0}")]
    PortRefused(String, #[source] DialError),
    #[error("{0}")]
    NoIdentity(BenchError),
    /// Its power could not be switched.
    #[error("{0}")]
    Switch(BenchError),
    #[error("another fmubench is working on this board (GUID {0}); wait for it or stop it")]
    Claimed(Guid),
}

impl From<BenchError> for ConnectError {
    fn from(error: BenchError) -> Self {
        Self::NoIdentity(error)
    }
}

impl From<ConnectError> for BenchError {
    fn from(error: ConnectError) -> Self {
        match error {
            ConnectError::NoHeartbeat(_) => Self::board(error),
            ConnectError::PortRefused(..) | ConnectError::Claimed(_) => Self::host_from(error),
            ConnectError::NoIdentity(error) | ConnectError::Switch(error) => error,
        }
    }
}

impl Board {
    /// Waits for whichever board is on the first link, claims it and says which it is.
    pub async fn connect(&self, limit: Duration) -> Result<Identity, ConnectError> {
        self.reach(&self.link, limit).await?;
        let epoch = self.link.status(Status::epoch);
        let known = {
            let known = self.known();
            known.identity.clone().filter(|_| known.epoch == epoch)
        };
        let identity = match known {
            Some(identity) => identity,
            None => self.identify().await?,
        };
        let mut known = self.known();
        if known.identity.as_ref().is_none_or(|before| before.guid != identity.guid) {
            (known.journal, known.fault_files, known.our_logs) = (None, None, Vec::new());
        }
        (known.identity, known.epoch) = (Some(identity.clone()), epoch);
        self.events.emit(EventKind::Identified(identity.clone()));
        Ok(identity)
    }

    /// Waits until `link` answers, and makes sure that this same board is behind it.
    pub async fn confirm(&self, link: &Link, limit: Duration) -> Result<(), BenchError> {
        self.reach(link, limit).await?;
        self.confirm_guid(link).await
    }

    pub(super) async fn confirm_guid(&self, link: &Link) -> Result<(), BenchError> {
        let ours = self.identity()?.guid;
        let epoch = link.status(Status::epoch);
        let found = guid(&command::autopilot_version(link).await?);
        if found != ours {
            return Err(BenchError::board(format_args!(
                "another board is on {link}: GUID {found}, not {ours}"
            )));
        }
        if link.id() == self.link.id() {
            self.known().epoch = epoch;
        }
        Ok(())
    }

    async fn reach(&self, link: &Link, limit: Duration) -> Result<(), ConnectError> {
        let deadline = Deadline::after(limit);
        let mut announced = false;
        let mut refused = None;
        let heard = link.until(|status| {
            // Waiting mends neither of these, once udev has had its moment.
            let is_refused = matches!(
                status.stage,
                Stage::Closed(DialError::Forbidden | DialError::NotSerial(_) | DialError::Rack(_))
            );
            refused = is_refused.then(|| refused.unwrap_or_else(|| Deadline::after(ABSENCE)));
            match &status.stage {
                Stage::Live => {
                    status.heartbeat.filter(|_| status.silence() < ABSENCE).map(|_| true)
                }
                _ if status.openings == 0 && refused.is_some_and(|it| it.has_passed()) => {
                    Some(false)
                }
                // ModemManager holds a new port for up to 15 s, and a board may not be on yet.
                Stage::Closed(
                    error @ (DialError::Busy | DialError::Missing | DialError::Network(_)),
                ) => {
                    let is_long = deadline.elapsed().min(deadline.remaining()) >= ABSENCE;
                    let is_worth_saying =
                        *error == DialError::Busy || (is_long && status.openings == 0);
                    if is_worth_saying && !std::mem::replace(&mut announced, true) {
                        self.events.note(format_args!("{link}: {error}"));
                    }
                    None
                }
                _ => None,
            }
        });
        if deadline.wait(heard).await != Some(true) {
            let name = link.full_name();
            let boot = self.diagnose_boot().map(|boot| format!("; {boot}")).unwrap_or_default();
            let diagnosis = link.diagnosis() + &boot;
            let waited = deadline.elapsed().as_secs_f64();
            let cause = format!("no heartbeat on {name} in {waited:.0}s: {diagnosis}");
            return Err(match link.status(|status| status.stage.obstacle()) {
                Some(obstacle) => ConnectError::PortRefused(cause, obstacle),
                None => ConnectError::NoHeartbeat(cause),
            });
        }
        let deadline = Deadline::after(
            deadline.remaining().min(link.stall_limit() * 2).max(link.stall_limit()),
        );
        let answered = link.round_trip(&deadline).await;
        answered
            .map_err(|stall| ConnectError::NoHeartbeat(format!("{stall}: {}", link.diagnosis())))
    }

    async fn identify(&self) -> Result<Identity, ConnectError> {
        let mut identity = identity_of(&command::autopilot_version(&self.link).await?);
        self.claim(&identity.guid)?;
        params::wait_for_boot(&self.link).await.map_err(BenchError::from)?;
        match self.ver_all().await {
            Ok(ver) => {
                identity.is_virtual = ver.hw_arch.as_deref() == Some(VIRTUAL_ARCH);
                let line = |line: Option<String>| line.map(|line| text::one_line(&line));
                identity.git_hash = ver.git_hash;
                identity.version =
                    ver.version.as_deref().map(FirmwareVersion::new).or(identity.version);
                identity.hw_arch = line(ver.hw_arch);
                identity.os_version = line(ver.os_version);
                identity.variant = line(ver.variant);
                identity.build_time = line(ver.build_time);
            }
            Err(error) => {
                self.events.warn(format_args!("{error}; the identity is from AUTOPILOT_VERSION"));
            }
        }
        Ok(identity)
    }

    async fn ver_all(&self) -> Result<Version, BenchError> {
        let output = self.shell.query_parsable("ver all", VER_LIMIT, Version::parse).await?;
        Version::parse(&output.raw).map_err(BenchError::board)
    }

    fn claim(&self, guid: &Guid) -> Result<(), ConnectError> {
        let mut known = self.known();
        if known.claim.as_ref().is_none_or(|claim| claim.guid != *guid) {
            let claim = self.state_dir.claim(guid).map_err(|error| {
                let folder = self.state_dir.path().display();
                BenchError::cannot(
                    format_args!("use the state folder {folder} (FMUBENCH_STATE_DIR)"),
                    error,
                )
            })?;
            known.claim = Some(claim.ok_or_else(|| ConnectError::Claimed(guid.to_owned()))?);
        }
        Ok(())
    }
}

/// Firmware too old for `uid2` still has the processor's own id.
fn guid(version: &AUTOPILOT_VERSION_DATA) -> Guid {
    let mut bytes = version.uid2;
    if bytes == [0; 18] {
        let [_, _, _, _, _, _, _, _, _, _, last @ ..] = &mut bytes;
        *last = version.uid.to_be_bytes();
    }
    Guid::from_bytes(bytes)
}

/// The hash's first five bytes stand last, in reverse (`src/modules/mavlink/mavlink_main.cpp`).
fn identity_of(version: &AUTOPILOT_VERSION_DATA) -> Identity {
    let [hash @ .., _, _, _] = u64::from_le_bytes(version.flight_custom_version).to_be_bytes();
    let [major, minor, patch, _] = version.flight_sw_version.to_be_bytes();
    Identity {
        guid: guid(version),
        git_hash: hex::encode(hash),
        version: Some(FirmwareVersion::new(&format!("{major}.{minor}.{patch}"))),
        ..Identity::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_read_backwards_without_the_vendor_version() {
        let identity = identity_of(&AUTOPILOT_VERSION_DATA {
            flight_custom_version: [1, 2, 3, 0xcd, 0x37, 0xc6, 0x59, 0xbb],
            flight_sw_version: 0x0112_0040,
            ..AUTOPILOT_VERSION_DATA::DEFAULT
        });
        assert_eq!(
            (identity.git_hash.as_str(), identity.version.unwrap().as_str()),
            ("bb59c637cd", "1.18.0")
        );
    }
}

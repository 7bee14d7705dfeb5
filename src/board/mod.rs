//! One board across reboots, and what it prints and stores.

mod boot_output;
mod calibration;
mod card;
mod device_id;
pub mod drivers;
mod evidence;
mod identify;
mod imu_status;
mod journal;
mod log_rotation;
pub mod logger;
mod mark;
pub mod metadata;
pub mod nsh;
mod power;
mod probe;
mod px4_events;
mod reboot;
pub mod restore;
mod state_dir;
mod stored_params;
mod uarts;

mod streams;
mod watch;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use self::device_id::DeviceId;
pub use self::identify::ConnectError;
pub use self::imu_status::{ChipStatus, ImuStatus};
pub use self::journal::{Journal, ParamScope, ParamUndo};
pub use self::log_rotation::Activity;
pub use self::power::Switches;
use self::px4_events::Px4Events;
pub use self::reboot::REBOOT_LIMIT;
use self::state_dir::Claim;
pub use self::state_dir::StateDir;
pub use self::watch::{Expectation, Expected, IncidentKind, Unexpected};
use crate::link::{DebugUart, Epoch, Link};
use crate::model::{BenchError, Capabilities, Events, Identity};
use crate::protocol::shell::Shell;

/// A board, known by its GUID, and the links that reach it.
#[derive(Clone, Debug)]
pub struct Board {
    link: Link,
    second_link: Option<Link>,
    shell: Shell,
    state_dir: StateDir,
    events: Events,
    known: Arc<Mutex<Known>>,
    metadata: Arc<tokio::sync::Mutex<metadata::Cache>>,
    px4_events: Px4Events,
    debug_uart: Option<DebugUart>,
    /// The firmware's, for naming the functions in a crash.
    elf: Option<PathBuf>,
    switches: Switches,
}

#[derive(Debug, Default)]
struct Known {
    identity: Option<Identity>,
    /// With the firmware that they are of.
    capabilities: Option<(Identity, Capabilities)>,
    /// The first link's epoch in which the GUID was last confirmed.
    epoch: Epoch,
    claim: Option<Claim>,
    /// What we have written and not closed, in case the file is taken from under us.
    journal: Option<Journal>,
    expected: Vec<Expected>,
    /// The crash reports on the card when it was last looked at.
    fault_files: Option<Vec<String>>,
    /// The logs that tests have made on it.
    our_logs: Vec<String>,
}

impl Board {
    /// Nothing is known of the board until [`Self::connect`].
    pub fn new(link: Link, second_link: Option<Link>, state_dir: StateDir, events: Events) -> Self {
        let shell = Shell::new(&link, Some(events.clone()));
        let px4_events = Px4Events::start(&link, events.clone());
        Self {
            link,
            second_link,
            shell,
            state_dir,
            events,
            known: Arc::default(),
            metadata: Arc::default(),
            px4_events,
            debug_uart: None,
            elf: None,
            switches: Switches::default(),
        }
    }

    #[must_use]
    pub fn with_debugging(self, debug_uart: Option<DebugUart>, elf: Option<PathBuf>) -> Self {
        Self { debug_uart, elf, ..self }
    }

    #[must_use]
    pub fn with_switches(self, switches: Switches) -> Self {
        Self { switches, ..self }
    }

    pub fn debug_uart(&self) -> Option<&DebugUart> {
        self.debug_uart.as_ref()
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    pub fn second_link(&self) -> Option<&Link> {
        self.second_link.as_ref()
    }

    pub fn links(&self) -> impl Iterator<Item = &Link> {
        std::iter::once(&self.link).chain(&self.second_link)
    }

    /// The first link's shell.
    pub fn shell(&self) -> &Shell {
        &self.shell
    }

    pub fn identity(&self) -> Result<Identity, BenchError> {
        let identity = self.known().identity.clone();
        identity.ok_or_else(|| BenchError::host("the board has not been identified"))
    }

    /// The first link's epoch in which the board was last confirmed to be itself.
    pub fn epoch(&self) -> Epoch {
        self.known().epoch
    }

    /// Gives up the claim. The next [`Self::connect`] starts from nothing.
    pub fn release(&self) {
        *self.known() = Known::default();
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

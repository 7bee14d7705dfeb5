//! A switch in a board's power or in its USB cable.

use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::command::CommandLine;
use crate::model::BenchError;

/// Long enough for a board's capacitors to run down.
pub const DEFAULT_PAUSE: Duration = Duration::from_secs(2);
pub const DEFAULT_LIMIT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
pub enum Position {
    Off,
    On,
}

/// Whatever does the switching.
pub trait Relay: Debug + Send + Sync {
    fn set(&self, position: Position) -> BoxFuture<'_, Result<(), BenchError>>;
}

#[derive(Clone, Debug)]
pub struct Switch {
    relay: Arc<dyn Relay>,
    /// How long it stays off.
    pub pause: Duration,
    /// We may have left it off.
    is_off: Arc<AtomicBool>,
}

/// A relay that programs on the host work.
#[derive(Debug)]
pub struct CommandRelay {
    pub on: CommandLine,
    pub off: CommandLine,
    pub limit: Duration,
}

impl Switch {
    pub fn new(relay: impl Relay + 'static, pause: Duration) -> Self {
        Self { relay: Arc::new(relay), pause, is_off: Arc::default() }
    }

    pub async fn set(&self, position: Position) -> Result<(), BenchError> {
        tracing::debug!("switching {position:?}: {:?}", self.relay);
        // A command that fails, or is stopped, may have switched all the same.
        self.is_off.store(true, Ordering::Relaxed);
        self.relay.set(position).await?;
        self.is_off.store(position == Position::Off, Ordering::Relaxed);
        Ok(())
    }

    pub fn may_be_off(&self) -> bool {
        self.is_off.load(Ordering::Relaxed)
    }
}

impl Relay for CommandRelay {
    fn set(&self, position: Position) -> BoxFuture<'_, Result<(), BenchError>> {
        let command = if position == Position::On { &self.on } else { &self.off };
        command.output(self.limit).map(|ran| ran.map(drop)).boxed()
    }
}

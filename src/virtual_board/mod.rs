//! The virtual board: a PX4 flight controller that exists only as the bytes on its ports.
//!
//! It is written from the firmware's behaviour and shares no code with the client, so the two
//! cannot share a misconception. [`machine`] is the whole board as a state machine that one task
//! drives on tokio's clock.

mod ardupilot;
mod bootloader;
mod cable;
mod card;
mod config;
mod defect;
mod desk;
mod firmware;
pub mod host;
#[cfg(test)]
mod inspect;
mod link;
mod machine;
mod neighbours;
mod nsh;
#[cfg(test)]
mod tests;
mod wire;

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;

use crc::{Algorithm, CRC_32_ISO_HDLC, Crc};
use tokio::io::DuplexStream;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

pub use config::{Channel, Config, Model, Port, Quirk, Release};
pub use defect::Defect;
pub use desk::Hand;
#[cfg(test)]
pub use inspect::State;
use machine::Machine;

/// The firmware's one CRC: zlib's, without its inversions (`src/lib/crc/crc.c`).
static CRC32: Crc<u32> =
    Crc::<u32>::new(&Algorithm { init: 0, xorout: 0, check: 0x2dfd_2d88, ..CRC_32_ISO_HDLC });

/// A handle to a virtual board, which runs until the last handle is dropped.
#[derive(Clone)]
pub struct VirtualBoard {
    shared: Arc<Shared>,
    _driver: Arc<AbortOnDropHandle<()>>,
}

struct Shared {
    machine: Mutex<Machine>,
    touched: Notify,
}

impl VirtualBoard {
    /// Starts a board on the current tokio runtime, already booted and plugged in.
    pub fn start(config: Config) -> Self {
        let machine = Mutex::new(Machine::new(config));
        let shared = Arc::new(Shared { machine, touched: Notify::new() });
        let driver = tokio::spawn(Arc::clone(&shared).drive(Instant::now()));
        Self { shared, _driver: Arc::new(AbortOnDropHandle::new(driver)) }
    }

    /// Opens a port, ending any stream that was opened on it before.
    ///
    /// USB is `NotFound` while it is absent, and its stream ends when it vanishes.
    pub fn open(&self, port: Port) -> io::Result<DuplexStream> {
        self.touch(|machine| machine.open(port))
    }

    pub fn open_debug_uart(&self) -> DuplexStream {
        self.touch(|machine| machine.debug_uart.connect())
    }

    /// The product string of the USB device, while there is one.
    pub fn usb_product(&self) -> Option<&'static str> {
        self.shared.machine().usb_product()
    }

    /// Pulls the USB cable of a board that has other power.
    pub fn unplug(&self) {
        self.touch(Machine::unplug);
    }

    pub fn replug(&self) {
        self.touch(Machine::replug);
    }

    pub fn has_switches(&self) -> bool {
        self.shared.machine().system.is(Quirk::Switched)
    }

    pub fn set_power(&self, on: bool) {
        self.touch(|machine| machine.set_power(on));
    }

    pub fn set_usb(&self, on: bool) {
        self.touch(if on { Machine::replug } else { Machine::unplug });
    }

    pub fn handle(&self, hand: Hand) {
        match hand {
            Hand::Unplug => self.unplug(),
            Hand::Replug => self.replug(),
            _ => self.touch(|Machine { system, .. }| system.desk.handle(hand, system.uptime)),
        }
    }

    /// Presses the reset button.
    #[cfg(test)]
    pub fn reset(&self) {
        self.touch(Machine::reset);
    }

    fn touch<T>(&self, change: impl FnOnce(&mut Machine) -> T) -> T {
        let outcome = change(&mut self.shared.machine());
        self.shared.touched.notify_one();
        outcome
    }
}

impl std::fmt::Debug for VirtualBoard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("VirtualBoard").finish_non_exhaustive()
    }
}

impl Shared {
    fn machine(&self) -> MutexGuard<'_, Machine> {
        self.machine.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Steps the machine whenever a host's bytes arrive, its next event is due or it is touched.
    async fn drive(self: Arc<Self>, started: Instant) {
        let mut timer = pin!(sleep_until(started));
        loop {
            let stepping = poll_fn(|context| {
                let due = self.machine().step(started.elapsed(), context);
                timer.as_mut().reset(started + due);
                if timer.as_mut().poll(context).is_ready() {
                    context.waker().wake_by_ref();
                }
                Poll::<()>::Pending
            });
            tokio::select! {
                biased;
                () = self.touched.notified() => {}
                () = stepping => {}
            }
        }
    }
}

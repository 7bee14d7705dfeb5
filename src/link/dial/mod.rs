//! Opens the byte stream beneath a link, as often as the board goes away.

mod labgrid;
mod lan;
mod network;
mod rfc2217;
mod serial;
mod telnet;
mod udp;
mod usb;

use std::io;

use futures_util::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite};

pub use labgrid::{LabgridDialer, Place};
pub use lan::{HostLan, Lan};
pub use network::NetworkDialer;
pub use rfc2217::Rfc2217Dialer;
pub use serial::SerialDialer;
pub use usb::{UsbPort, names_bootloader, usb_ports};

use super::Stage;

pub trait Wire: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Wire for T {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A bootloader's port is left alone: stray bytes can hold a board there.
    Mavlink,
    Flashing,
}

pub trait Dial: Send + Sync {
    /// The port or address, where there is one to name in a message.
    fn address(&self) -> Option<String> {
        None
    }

    /// The port's present name, if it has had to be followed away from its address.
    fn new_address(&self) -> Option<String> {
        None
    }

    /// What this kind of connection can add to the stage's diagnosis.
    fn hint(&self, _: &Stage) -> Option<String> {
        None
    }

    fn dial(&self, purpose: Purpose) -> BoxFuture<'_, Result<Box<dyn Wire>, DialError>>;

    fn is_datagram(&self) -> bool {
        false
    }

    /// Whether a bootloader could answer at the other end.
    fn reaches_bootloader(&self) -> bool {
        true
    }
}

/// Why there is no stream, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DialError {
    #[error("no such device; plug the board in and check the path (`fmubench doctor` lists ports)")]
    Missing,
    #[error("the port is busy; close the program that holds it (a ground station, ModemManager)")]
    Busy,
    #[error("permission denied; join the port's group (often `dialout`) and log in again")]
    Forbidden,
    #[error("the board is in its bootloader; replug it, or give it firmware with `fmubench flash`")]
    Bootloader,
    #[error("not a serial port ({0}); check the path")]
    NotSerial(String),
    #[error("{0}; check the address, and that the other end is running")]
    Network(String),
    #[error("{0}")]
    Rack(String),
}

impl DialError {
    /// The port is there, and this computer will not open it. No board can cause that.
    pub fn is_hosts_error(&self) -> bool {
        matches!(self, Self::Busy | Self::Forbidden | Self::NotSerial(_) | Self::Rack(_))
    }

    fn network(error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::AddrInUse => Self::Busy,
            _ => Self::Network(error.to_string()),
        }
    }
}

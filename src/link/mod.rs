//! One connection to a board: framing, health and the task that owns the port.
//!
//! A [`Link`] outlives reboots and replugs. Its task opens the port again whenever it can, and
//! passes on only the frames of the one autopilot that it has settled on.

pub mod debug_uart;
mod dial;
mod endpoint;
mod forward;
mod frame;
mod framer;
mod handle;
mod inbox;
mod monitor;
mod outgoing;
mod owner;
mod permit;
mod status;
mod status_text;
#[cfg(test)]
mod tests;
mod tlog;
mod uptime;

pub use debug_uart::DebugUart;
pub use dial::{
    Dial, DialError, HostLan, LabgridDialer, Lan, NetworkDialer, Purpose, SerialDialer, UsbPort,
    Wire, names_bootloader, usb_ports,
};
pub use endpoint::{DEFAULT_BAUD, Endpoint, Transport};
pub use forward::GroundStation;
pub use frame::{Address, Frame, message_name};
pub use framer::{Framed, Framer};
pub use handle::{Link, Loan};
pub use inbox::Inbox;
pub use outgoing::{CommandId, SafeCommand, SafeMessage};
pub use owner::HOST_HEARTBEAT;
pub use permit::{OutputPermit, Permit};
pub use status::{Epoch, Foreign, Heartbeat, Rates, Stage, Status, Totals};

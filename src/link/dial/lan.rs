//! The network on which a board's Ethernet port can be reached.

use std::fmt::Debug;
use std::net::{IpAddr, Ipv4Addr, SocketAddrV4, UdpSocket};

use super::{Dial, NetworkDialer};
use crate::link::endpoint::Mode;

pub trait Lan: Debug + Send + Sync {
    /// A way to the board's MAVLink over UDP, if this computer is on the board's subnet.
    fn dialer(&self, board: SocketAddrV4, mask: Ipv4Addr) -> Option<Box<dyn Dial>>;
}

/// This computer's own.
#[derive(Debug)]
pub struct HostLan;

impl Lan for HostLan {
    fn dialer(&self, board: SocketAddrV4, mask: Ipv4Addr) -> Option<Box<dyn Dial>> {
        // Connecting sends nothing. It only has the system choose the address to send from.
        let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).ok()?;
        socket.connect(board).ok()?;
        let IpAddr::V4(ours) = socket.local_addr().ok()?.ip() else { return None };
        let dialer = NetworkDialer::new(Mode::UdpSend, &board.ip().to_string(), board.port());
        (ours & mask == *board.ip() & mask).then(|| Box::new(dialer) as _)
    }
}

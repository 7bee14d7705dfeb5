//! UDP and TCP, as either end.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::net::{TcpListener, TcpStream, UdpSocket, lookup_host};
use tokio::sync::OnceCell;
use tokio::time::timeout;

use super::udp::Datagrams;
use super::{Dial, DialError, Purpose, Wire};
use crate::link::Stage;
use crate::link::endpoint::Mode;

pub(super) const CONNECT_LIMIT: Duration = Duration::from_secs(5);
/// Our own UDP ports: above PX4's, and below those that a system hands out by itself.
const FIRST_LOCAL_PORT: u16 = 20_000;
const LOCAL_PORTS: u32 = 12_000;
const LOCAL_PORT_CHOICES: u32 = 4;

#[derive(Debug)]
pub struct NetworkDialer {
    mode: Mode,
    host: String,
    port: u16,
    /// Kept, so that nobody else takes its port between two openings.
    socket: OnceCell<Arc<UdpSocket>>,
    listener: OnceCell<TcpListener>,
}

impl NetworkDialer {
    pub fn new(mode: Mode, host: &str, port: u16) -> Self {
        let socket = OnceCell::new();
        let listener = OnceCell::new();
        Self { mode, host: host.to_owned(), port, socket, listener }
    }

    async fn open(&self) -> io::Result<Box<dyn Wire>> {
        let named = (self.host.as_str(), self.port);
        let stream = match self.mode {
            Mode::TcpConnect => timeout(CONNECT_LIMIT, TcpStream::connect(named)).await??,
            Mode::TcpListen => {
                self.listener.get_or_try_init(|| TcpListener::bind(named)).await?.accept().await?.0
            }
            Mode::UdpListen | Mode::UdpSend | Mode::UdpBroadcast => {
                // PX4 speaks only IPv4, and `localhost` often resolves to IPv6 first.
                let found = timeout(CONNECT_LIMIT, lookup_host(named)).await??;
                let address = found.min_by_key(SocketAddr::is_ipv6);
                return self.open_udp(address.ok_or(io::ErrorKind::AddrNotAvailable)?).await;
            }
        };
        stream.set_nodelay(true)?;
        Ok(Box::new(stream))
    }

    async fn open_udp(&self, address: SocketAddr) -> io::Result<Box<dyn Wire>> {
        let local =
            if self.mode == Mode::UdpListen { vec![address] } else { local_addresses(address) };
        let bind = || async { UdpSocket::bind(&*local).await.map(Arc::new) };
        let socket = self.socket.get_or_try_init(bind).await?.clone();
        socket.set_broadcast(self.mode == Mode::UdpBroadcast)?;
        Ok(Box::new(match self.mode {
            Mode::UdpSend => Datagrams::with_peer(socket, address),
            Mode::UdpBroadcast => Datagrams::seeking_peer(socket, Some(address)),
            _ => Datagrams::seeking_peer(socket, None),
        }))
    }
}

/// Where to send to `peer` from, the best first. PX4 answers only the address and port that it
/// heard first, until it restarts (`src/modules/mavlink/mavlink_receiver.cpp`), so each run must
/// choose as the last one did. Boards on one network get different ports.
fn local_addresses(peer: SocketAddr) -> Vec<SocketAddr> {
    let (any, bits): (IpAddr, u128) = match peer.ip() {
        IpAddr::V4(ip) => (Ipv4Addr::UNSPECIFIED.into(), ip.to_bits().into()),
        IpAddr::V6(ip) => (Ipv6Addr::UNSPECIFIED.into(), ip.to_bits()),
    };
    let ip = if peer.ip().is_loopback() { peer.ip() } else { any };
    let first = u32::from(bits as u16) + u32::from(peer.port()) * 257;
    let address = |choice| {
        let offset = (first + choice * (LOCAL_PORTS / LOCAL_PORT_CHOICES)) % LOCAL_PORTS;
        SocketAddr::new(ip, FIRST_LOCAL_PORT + offset as u16)
    };
    (0..LOCAL_PORT_CHOICES).map(address).collect()
}

impl Dial for NetworkDialer {
    fn is_datagram(&self) -> bool {
        !matches!(self.mode, Mode::TcpConnect | Mode::TcpListen)
    }

    fn address(&self) -> Option<String> {
        Some(format!("{}:{}", self.host, self.port))
    }

    fn hint(&self, stage: &Stage) -> Option<String> {
        let hint = "PX4 answers only the first program that it hears on a UDP port, so restart \
                    it if another was there before";
        let speaks_first = matches!(self.mode, Mode::UdpSend | Mode::UdpBroadcast);
        (speaks_first && *stage == Stage::Silent).then(|| hint.to_owned())
    }

    fn reaches_bootloader(&self) -> bool {
        self.mode == Mode::TcpConnect
    }

    fn dial(&self, _: Purpose) -> BoxFuture<'_, Result<Box<dyn Wire>, DialError>> {
        self.open().map(|opened| opened.map_err(|error| DialError::network(&error))).boxed()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use tokio::io::AsyncWriteExt;

    use super::*;

    /// A run that has spoken to `board`, and the address that the board heard it from.
    async fn run(board: &UdpSocket) -> (NetworkDialer, SocketAddr) {
        let port = board.local_addr().unwrap().port();
        let dialer = NetworkDialer::new(Mode::UdpSend, "127.0.0.1", port);
        dialer.dial(Purpose::Mavlink).await.unwrap().write_all(b"x").await.unwrap();
        (dialer, board.recv_from(&mut [0]).await.unwrap().1)
    }

    #[tokio::test]
    async fn a_second_run_speaks_from_the_first_ones_port_unless_that_is_taken() {
        let board = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let (first, partner) = run(&board).await;
        assert_ne!(run(&board).await.1, partner);
        drop(first);
        assert_eq!(run(&board).await.1, partner);
    }

    #[test]
    fn the_boards_of_one_network_do_not_compete_for_a_port() {
        let peers = (0..=255).flat_map(|host| [14_550, 14_551].map(|p| ([10, 41, 10, host], p)));
        let ports: BTreeSet<_> = peers.map(|peer| local_addresses(peer.into())[0]).collect();
        assert_eq!(ports.len(), 512);
    }
}

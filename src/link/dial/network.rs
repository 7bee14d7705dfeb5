//! UDP and TCP, as either end.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::net::{TcpListener, TcpStream, UdpSocket, lookup_host};
use tokio::sync::OnceCell;
use tokio::time::timeout;

use super::udp::Datagrams;
use super::{Dial, DialError, Purpose, Wire};
use crate::link::endpoint::Mode;

const CONNECT_LIMIT: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct NetworkDialer {
    mode: Mode,
    host: String,
    port: u16,
    /// PX4 answers only its first peer's port until it restarts, so the socket is kept
    /// (`src/modules/mavlink/mavlink_receiver.cpp`).
    socket: OnceCell<Arc<UdpSocket>>,
    listener: OnceCell<TcpListener>,
}

impl NetworkDialer {
    pub fn new(mode: Mode, host: &str, port: u16) -> Self {
        let (socket, listener) = (OnceCell::new(), OnceCell::new());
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
        let local = match address {
            _ if self.mode == Mode::UdpListen => address,
            _ if address.ip().is_loopback() => SocketAddr::new(address.ip(), 0),
            SocketAddr::V4(_) => (Ipv4Addr::UNSPECIFIED, 0).into(),
            SocketAddr::V6(_) => (Ipv6Addr::UNSPECIFIED, 0).into(),
        };
        let bind = || async { UdpSocket::bind(local).await.map(Arc::new) };
        let socket = self.socket.get_or_try_init(bind).await?.clone();
        socket.set_broadcast(self.mode == Mode::UdpBroadcast)?;
        Ok(Box::new(match self.mode {
            Mode::UdpSend => Datagrams::with_peer(socket, address),
            Mode::UdpBroadcast => Datagrams::seeking_peer(socket, Some(address)),
            _ => Datagrams::seeking_peer(socket, None),
        }))
    }
}

impl Dial for NetworkDialer {
    fn address(&self) -> Option<String> {
        Some(format!("{}:{}", self.host, self.port))
    }

    fn reaches_bootloader(&self) -> bool {
        false
    }

    fn dial(&self, _: Purpose) -> BoxFuture<'_, Result<Box<dyn Wire>, DialError>> {
        self.open().map(|opened| opened.map_err(|error| DialError::network(&error))).boxed()
    }
}

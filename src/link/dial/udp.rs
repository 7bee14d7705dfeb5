//! A UDP socket as a byte stream to one peer.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::UdpSocket;
use tokio::time::Instant;

use crate::link::framer::{Framed, Framer};
use crate::link::monitor::AUTOPILOT_COMPONENT;

/// A peer that has been quiet for this long may come back from another port.
const PEER_GONE: Duration = Duration::from_secs(3);

pub struct Datagrams {
    socket: Arc<UdpSocket>,
    peer: Peer,
}

enum Peer {
    Fixed(SocketAddr),
    /// Until an autopilot speaks, output goes to the broadcast address or nowhere.
    Sought(Option<SocketAddr>),
    Found {
        address: SocketAddr,
        heard: Instant,
    },
}

impl Datagrams {
    pub fn with_peer(socket: Arc<UdpSocket>, peer: SocketAddr) -> Self {
        Self { socket, peer: Peer::Fixed(peer) }
    }

    pub fn seeking_peer(socket: Arc<UdpSocket>, broadcast: Option<SocketAddr>) -> Self {
        Self { socket, peer: Peer::Sought(broadcast) }
    }

    fn admits(&mut self, sender: SocketAddr, datagram: &[u8]) -> bool {
        let admitted = match self.peer {
            Peer::Fixed(address) => return address == sender,
            Peer::Found { address, .. } if address == sender => true,
            Peer::Found { heard, .. } if heard.elapsed() < PEER_GONE => false,
            Peer::Found { .. } | Peer::Sought(_) => is_from_an_autopilot(datagram),
        };
        if admitted {
            self.peer = Peer::Found { address: sender, heard: Instant::now() };
        }
        admitted
    }
}

fn is_from_an_autopilot(datagram: &[u8]) -> bool {
    let mut framer = Framer::default();
    framer.push(datagram);
    std::iter::from_fn(|| framer.next_frame()).any(
        |found| matches!(found, Framed::Checked(f) if f.sender.component == AUTOPILOT_COMPONENT),
    )
}

impl AsyncRead for Datagrams {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        loop {
            let sender = ready!(self.socket.poll_recv_from(context, buffer))?;
            let datagram = buffer.filled().get(start..).unwrap_or_default();
            // An empty read would mean the end of the stream.
            if !datagram.is_empty() && self.admits(sender, datagram) {
                return Poll::Ready(Ok(()));
            }
            buffer.set_filled(start);
        }
    }
}

impl AsyncWrite for Datagrams {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        match self.peer {
            Peer::Fixed(address) | Peer::Sought(Some(address)) | Peer::Found { address, .. } => {
                self.socket.poll_send_to(context, bytes, address)
            }
            Peer::Sought(None) => Poll::Ready(Ok(bytes.len())),
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use mavlink::dialects::common::HEARTBEAT_DATA;
    use tokio::io::AsyncReadExt;

    use super::*;
    use crate::link::{Address, Frame};

    #[tokio::test]
    async fn a_listener_keeps_to_the_first_autopilot() {
        let bind = || UdpSocket::bind("127.0.0.1:0");
        let socket = Arc::new(bind().await.unwrap());
        let station = bind().await;
        let board = bind().await;
        let other = bind().await;
        let station = station.unwrap();
        let board = board.unwrap();
        let other = other.unwrap();
        for (from, system, component) in
            [(&station, 255, 190), (&board, 1, 1), (&other, 2, 1), (&board, 1, 100)]
        {
            let frame = Frame::of(Address { system, component }, 0, &HEARTBEAT_DATA::DEFAULT);
            from.send_to(frame.bytes(), socket.local_addr().unwrap()).await.unwrap();
        }
        let mut stream = Datagrams::seeking_peer(socket, None);
        for sender in [[1, 1], [1, 100]] {
            let mut datagram = Vec::with_capacity(300);
            stream.read_buf(&mut datagram).await.unwrap();
            assert_eq!(datagram[5..7], sender);
        }
    }
}

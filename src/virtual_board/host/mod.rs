//! Offers a virtual board's ports to other programs, as pseudo-terminals or sockets.

#[cfg(unix)]
mod pty;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::net::{TcpListener, UdpSocket};
use tokio::time::sleep;

use super::{Port, VirtualBoard};
#[cfg(unix)]
pub use pty::Pty;

const POLL: Duration = Duration::from_millis(20);
const CHUNK_BYTES: usize = 32 * 1024;

/// Carries USB over UDP, answering whoever sent the last datagram.
pub async fn serve_udp(board: &VirtualBoard, socket: UdpSocket) -> Infallible {
    let mut peer: Option<SocketAddr> = None;
    let mut to_board = vec![0; CHUNK_BYTES];
    let mut to_host = vec![0; CHUNK_BYTES];
    loop {
        let mut usb = open(board, Port::Usb).await;
        loop {
            // Datagrams may be lost, so one that cannot be passed on is no error.
            tokio::select! {
                Ok((count, sender)) = socket.recv_from(&mut to_board) => {
                    peer = Some(sender);
                    let _ = usb.write_all(to_board.get(..count).unwrap_or_default()).await;
                }
                read = usb.read(&mut to_host) => match (read, peer) {
                    (Ok(0) | Err(_), _) => break,
                    (Ok(count), Some(peer)) => {
                        let _ = socket.send_to(to_host.get(..count).unwrap_or_default(), peer).await;
                    }
                    (Ok(_), None) => {}
                },
            }
        }
    }
}

/// Carries USB over TCP, for one client after another. A connection lasts through reboots.
pub async fn serve_tcp(board: &VirtualBoard, listener: TcpListener) -> io::Result<Infallible> {
    loop {
        let (mut client, _) = listener.accept().await?;
        client.set_nodelay(true)?;
        while bridge(&mut open(board, Port::Usb).await, &mut client).await == Gone::Board {}
    }
}

/// Opens a port as soon as it is there.
async fn open(board: &VirtualBoard, port: Port) -> DuplexStream {
    loop {
        match board.open(port) {
            Ok(stream) => return stream,
            Err(_) => sleep(POLL).await,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Gone {
    Board,
    Host,
}

/// Copies both ways until one side is gone.
async fn bridge(board: &mut DuplexStream, host: impl AsyncRead + AsyncWrite) -> Gone {
    let (from_board, to_board) = tokio::io::split(board);
    let (from_host, to_host) = tokio::io::split(host);
    tokio::select! {
        gone = copy((from_board, Gone::Board), (to_host, Gone::Host)) => gone,
        gone = copy((from_host, Gone::Host), (to_board, Gone::Board)) => gone,
    }
}

/// Unlike `tokio::io::copy` this never flushes, which on a terminal blocks the thread.
async fn copy(
    (mut from, source): (impl AsyncRead + Unpin, Gone),
    (mut to, sink): (impl AsyncWrite + Unpin, Gone),
) -> Gone {
    let mut chunk = Vec::with_capacity(CHUNK_BYTES);
    while let Ok(1..) = from.read_buf(&mut chunk).await {
        if to.write_all(&chunk).await.is_err() {
            return sink;
        }
        chunk.clear();
    }
    source
}

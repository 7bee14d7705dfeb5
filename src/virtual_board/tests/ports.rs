//! These use real sockets and terminals, and so the real clock.

use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream, UdpSocket};

use super::healthy;
use crate::virtual_board::host;

/// Runs `client` beside a server that never ends.
async fn beside<T>(server: impl Future, client: impl Future<Output = T>) -> T {
    tokio::select! {
        _ = server => panic!("the server ended"),
        outcome = tokio::time::timeout(Duration::from_mins(1), client) => outcome.unwrap(),
    }
}

#[tokio::test]
async fn udp_answers_whoever_spoke_last() {
    let board = healthy(&[]);
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let address = socket.local_addr().unwrap();
    beside(host::serve_udp(&board, socket), async {
        for _ in 0..2 {
            let client = UdpSocket::bind("127.0.0.1:0").await.unwrap();
            let mut datagram = [0; 2000];
            client.send_to(b"hello", address).await.unwrap();
            client.recv(&mut datagram).await.unwrap();
            assert_eq!(datagram[0], 0xfd);
        }
    })
    .await;
}

#[tokio::test]
async fn tcp_serves_one_client_after_another() {
    let board = healthy(&[]);
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    beside(host::serve_tcp(&board, listener), async {
        for _ in 0..2 {
            assert_eq!(TcpStream::connect(address).await.unwrap().read_u8().await.unwrap(), 0xfd);
        }
    })
    .await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_terminal_is_linked_only_while_usb_is_there_and_never_over_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("notes");
    let link = folder.path().join("ttyACM0");
    std::fs::write(&file, "kept").unwrap();
    assert!(host::Pty::create(&file).is_err());
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "kept");

    std::os::unix::fs::symlink(folder.path().join("gone"), &link).unwrap();
    let board = healthy(&[]);
    let pty = host::Pty::create(&link).unwrap();
    let until_linked = async |linked| {
        while link.is_symlink() != linked {
            super::pause(0.01).await;
        }
    };
    beside(pty.serve(&board, crate::virtual_board::Port::Usb), async {
        super::pause(0.01).await;
        board.unplug();
        until_linked(false).await;
        board.replug();
        until_linked(true).await;
    })
    .await;
    assert!(!link.is_symlink());
}

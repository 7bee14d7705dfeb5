use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::time::timeout;

use super::{Host, REBOOT, broken, pause, restart};
use crate::virtual_board::{CRC32, Config, Defect, Port, VirtualBoard};

const SYNC: &[u8] = &[0x21];
const BOARD_ID: &[u8] = &[0x22, 2];
const ERASE: &[u8] = &[0x23];
const CRC: &[u8] = &[0x29];
const BOOT: &[u8] = &[0x30];
const OK: [u8; 2] = [0x12, 0x10];
const INVALID: [u8; 2] = [0x12, 0x13];
const IMAGE: &[u8; 52] = b"git-hash:feedfeedfeedfeedfeedfeedfeedfeedfeedfeed...";

async fn ask(port: &mut DuplexStream, request: &[u8]) -> Vec<u8> {
    port.write_all(&[request, &[0x20]].concat()).await.unwrap();
    let mut reply = Vec::new();
    let _ = timeout(Duration::from_millis(50), port.read_buf(&mut reply)).await;
    reply
}

fn in_bootloader(board: &VirtualBoard) -> bool {
    board.usb_product().is_some_and(|product| product.contains(" BL "))
}

/// A board whose flash has been erased and given [`IMAGE`].
async fn programmed(defects: &[Defect]) -> (VirtualBoard, DuplexStream) {
    let board = broken(defects);
    Host::usb(&board).command(REBOOT, [3.0, 0.0, 0.0]).await.unwrap();
    pause(2.0).await;
    let mut port = board.open(Port::Usb).unwrap();
    assert_eq!(ask(&mut port, ERASE).await, INVALID);
    for request in [SYNC, BOARD_ID, ERASE, &[&[0x27, 52], &IMAGE[..]].concat()] {
        assert!(ask(&mut port, request).await.ends_with(&OK));
    }
    (board, port)
}

#[tokio::test(start_paused = true)]
async fn a_boot_waits_in_the_bootloader_and_a_probe_keeps_it_there() {
    let board = VirtualBoard::start(Config {
        bootloader_wait: Duration::from_secs(5),
        ..Config::default()
    });
    restart(&board).await;
    assert!(in_bootloader(&board));
    pause(4.0).await;
    assert_eq!(board.state().boots, 2);

    restart(&board).await;
    let mut port = board.open(Port::Usb).unwrap();
    assert_eq!(ask(&mut port, SYNC).await, OK);
    assert_eq!(ask(&mut port, BOARD_ID).await, [53, 0, 0, 0, 0x12, 0x10]);
    pause(20.0).await;
    assert!(in_bootloader(&board) && !board.state().flash_erased);
}

#[tokio::test(start_paused = true)]
async fn a_flash_has_the_crc_and_the_hash_of_its_image_unless_the_board_is_broken() {
    let mut flash = IMAGE.to_vec();
    flash.resize(1_966_080, 0xff);
    let crc = CRC32.checksum(&flash).to_le_bytes();
    for (defects, good) in
        [(&[][..], true), (&[Defect::BootloaderBadCrc, Defect::BootsOldImage], false)]
    {
        let (board, mut port) = programmed(defects).await;
        assert_eq!(ask(&mut port, CRC).await.starts_with(&crc), good);
        assert_eq!(ask(&mut port, BOOT).await, OK);
        pause(1.0).await;
        assert_eq!(Host::usb(&board).nsh("ver all").await.contains("git-hash: feedfeed"), good);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unfinished_flash_stays_in_the_bootloader() {
    let (board, mut port) = programmed(&[Defect::BootloaderStalls]).await;
    assert_eq!(ask(&mut port, BOOT).await, INVALID);
    let block = [&[0x27, 252][..], &[0; 252]].concat();
    let mut blocks = 0;
    while ask(&mut port, &block).await == OK {
        blocks += 1;
    }
    assert_eq!(blocks, 260);
    assert!(restart(&board).await.flash_erased && in_bootloader(&board));
}

#[tokio::test(start_paused = true)]
async fn ardupilots_bootloader_wants_three_questions_and_then_boots_half_an_image() {
    let board = broken(&[Defect::RunsArdupilot]);
    board.touch(|machine| machine.system.flash.erased = true);
    restart(&board).await;
    let mut port = board.open(Port::Usb).unwrap();
    for request in [SYNC, BOARD_ID, &[0x22, 1], &[0x22, 4]] {
        assert_eq!(ask(&mut port, ERASE).await, INVALID);
        assert!(ask(&mut port, request).await.ends_with(&OK));
    }
    for request in [ERASE, &[0x27, 4, 1, 2, 3, 4], BOOT] {
        assert_eq!(ask(&mut port, &[0x22, 0]).await, INVALID);
        assert_eq!(ask(&mut port, request).await, OK);
    }
    pause(1.0).await;
    assert_eq!(board.state().boots, 2);
}

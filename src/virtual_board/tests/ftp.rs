use mavlink::dialects::common::{FILE_TRANSFER_PROTOCOL_DATA, MavMessage};
use px4_ulog::full_parser::{Completeness, read_file};

use super::{Host, broken, healthy, only, pause};
use crate::virtual_board::wire::padded;
use crate::virtual_board::{Defect, Quirk, VirtualBoard};

const PATH: &str = "/fs/microsd/data";
const LIST: u8 = 3;
const OPEN: u8 = 4;
const READ: u8 = 5;
const CHECKSUM: u8 = 14;
const BURST: u8 = 15;

#[derive(Debug, PartialEq)]
struct Reply {
    acked: bool,
    burst_complete: bool,
    data: Vec<u8>,
}

async fn ftp(host: &mut Host, seq: u8, opcode: u8, offset: u32, data: &[u8]) -> Vec<Reply> {
    let header = [seq, 0, 0, opcode, data.len() as u8, 0, 0, 0];
    let payload = padded([&header[..], &offset.to_le_bytes(), data].concat());
    let request = FILE_TRANSFER_PROTOCOL_DATA { target_system: 1, payload, ..Default::default() };
    let frames = host.ask(MavMessage::FILE_TRANSFER_PROTOCOL(request)).await;
    let reply = |payload: [u8; 251]| Reply {
        acked: payload[3] == 128,
        burst_complete: payload[6] == 1,
        data: payload[12..][..payload[4].into()].to_vec(),
    };
    only!(FILE_TRANSFER_PROTOCOL, frames).into_iter().map(|it| reply(it.payload)).collect()
}

fn nak(code: u8) -> [Reply; 1] {
    [Reply { acked: false, burst_complete: false, data: vec![code] }]
}

async fn opened(board: &VirtualBoard, bytes: usize) -> Host {
    board.put_file(PATH, &vec![0; bytes]);
    let mut host = Host::usb(board);
    assert_eq!(
        ftp(&mut host, 0, OPEN, 0, PATH.as_bytes()).await[0].data,
        (bytes as u32).to_le_bytes()
    );
    host
}

/// The path of a log of two seconds, if there is one.
async fn log(board: &VirtualBoard) -> Option<String> {
    let mut host = Host::usb(board);
    host.nsh("logger on").await;
    pause(2.0).await;
    let status = host.nsh("logger off; logger status").await;
    pause(1.2).await;
    assert!(!board.state().logging);
    pause(0.3).await;
    Some(status.split_once("Log file: ")?.1.lines().next()?.to_owned())
}

#[tokio::test(start_paused = true)]
async fn a_burst_pauses_after_35000_bytes_and_the_file_ends_in_a_nak() {
    let board = healthy(&[]);
    let mut host = opened(&board, 40_000).await;
    let first = ftp(&mut host, 2, BURST, 0, &[]).await;
    assert_eq!(first.iter().position(|reply| reply.burst_complete), Some(146));
    let rest = ftp(&mut host, 200, BURST, 147 * 239, &[]).await;
    assert_eq!(rest[rest.len() - 1..], nak(6));
    assert_eq!(first.iter().chain(&rest).map(|reply| reply.data.len()).sum::<usize>(), 40_001);
}

#[tokio::test(start_paused = true)]
async fn a_repeated_number_gets_the_cached_reply_and_an_idle_session_closes() {
    let board = healthy(&[]);
    let mut host = opened(&board, 9).await;
    assert_eq!(ftp(&mut host, 0, CHECKSUM, 0, b"/nowhere").await[0].data, [9, 0, 0, 0]);
    assert_eq!(ftp(&mut host, 2, OPEN, 0, PATH.as_bytes()).await, nak(5));
    pause(10.1).await;
    assert_eq!(ftp(&mut host, 4, READ, 0, &[0; 9]).await, nak(4));

    board.put_file(PATH, b"123456789");
    let checksum = ftp(&mut host, 6, CHECKSUM, 0, PATH.as_bytes()).await;
    assert_eq!(checksum[0].data, 0x2dfd_2d88_u32.to_le_bytes());
}

#[tokio::test(start_paused = true)]
async fn skipped_entries_count_in_a_listing() {
    let board = healthy(&[]);
    board.put_file(PATH, b"abc");
    let mut host = Host::usb(&board);
    assert_eq!(ftp(&mut host, 0, LIST, 1, b"/fs/microsd/").await[0].data, b"S\0Fdata\t3\0Dlog\0");
    assert_eq!(ftp(&mut host, 2, LIST, 4, b"/fs/microsd").await, nak(6));
    assert_eq!(ftp(&mut host, 4, LIST, 0, b"/nowhere").await, nak(10));
}

#[tokio::test(start_paused = true)]
async fn broken_boards_flip_a_bit_or_go_silent_deep_in_a_file() {
    let board = broken(&[Defect::FtpCorrupt]);
    let mut host = opened(&board, 210_000).await;
    assert_eq!(ftp(&mut host, 2, READ, 199_999, &[0; 3]).await[0].data, [0, 1, 0]);
    board.inject(Defect::FtpStalls);
    assert_eq!(ftp(&mut host, 4, BURST, 99_900, &[]).await.len(), 1);
    assert_eq!(ftp(&mut host, 8, READ, 100_139, &[0; 3]).await, []);
}

#[tokio::test(start_paused = true)]
async fn a_log_closes_a_second_after_logger_off_and_is_whole_unless_cut() {
    for (defects, whole) in [(&[][..], true), (&[Defect::LogTruncated], false)] {
        let board = broken(defects);
        let path = log(&board).await.unwrap();
        let copy = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&copy, board.file(&path).unwrap()).unwrap();
        let parsed = read_file(copy.path().to_str().unwrap()).unwrap();
        assert_eq!(
            (parsed.completeness == Completeness::Complete, parsed.messages.len()),
            (whole, 4)
        );
    }
    for defect in [Defect::LoggerWontStart, Defect::NoCard, Defect::CardDead] {
        assert_eq!(log(&broken(&[defect])).await, None, "{defect}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_log_is_not_the_last_by_name_and_on_a_full_card_it_costs_the_old_ones() {
    let board = healthy(&[Quirk::OldLogs]);
    let path = log(&board).await.unwrap();
    assert_eq!(board.state().files.iter().position(|file| *file == path), Some(2));
    assert_eq!(board.state().files.len(), 4);

    let board = broken(&[Defect::CardNearlyFull]);
    assert_eq!(board.state().files.len(), 3);
    assert_eq!([log(&board).await.unwrap()][..], board.state().files);
}

//! The uploader against a scripted peer, for what the virtual board's bootloader never does.

use std::time::Duration;

use proptest::prelude::*;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::task::JoinHandle;

use super::*;
use crate::firmware::sample;
use crate::model::within;

const OK: &[u8] = b"\x12\x10";
const FLASH_BYTES: u32 = 140_000;
const ERASE: u8 = 0x23;
const PROGRAM: u8 = 0x27;
const CHIP: u8 = 0x2c;
const CRC: u8 = 0x29;
const BOOT: u8 = 0x30;
const SIGNATURE: u8 = 0x39;

/// Opcodes, each with the reply that it gets.
type Quirks = &'static [(u8, &'static [u8])];

/// A healthy bootloader, apart from the replies in `quirks`. Ends with the opcodes that it got.
fn peer(quirks: Quirks) -> (DuplexStream, JoinHandle<Vec<u8>>) {
    let (host, mut wire) = duplex(4096);
    let serve = async move {
        // A reply that a killed host never read.
        wire.write_all(OK).await.unwrap();
        let mut opcodes = Vec::new();
        let mut flash = Vec::new();
        while let Ok(opcode) = wire.read_u8().await {
            let argument = match opcode {
                0 => continue,
                0x22 | PROGRAM => wire.read_u8().await.unwrap(),
                _ => 0,
            };
            let word = |word: u32| [&word.to_le_bytes(), OK].concat();
            let reply = match (opcode, argument) {
                (0x22, 1) => word(5),
                (0x22, 2) => word(53),
                (0x22, 4) => word(FLASH_BYTES),
                (CHIP, _) => word(0x2003_6450),
                (0x22, _) => b"\x12\x13".to_vec(),
                (PROGRAM, length) => {
                    (&mut wire).take(length.into()).read_to_end(&mut flash).await.unwrap();
                    OK.to_vec()
                }
                (CRC, _) => {
                    flash.resize(FLASH_BYTES as usize, 0xff);
                    word(PX4_CRC32.checksum(&flash))
                }
                _ => OK.to_vec(),
            };
            assert_eq!(wire.read_u8().await.unwrap(), 0x20);
            opcodes.push(opcode);
            let quirk = quirks.iter().find(|(odd, _)| *odd == opcode);
            wire.write_all(quirk.map_or(&reply, |(_, reply)| reply)).await.ok();
        }
        opcodes
    };
    (host, tokio::spawn(serve))
}

fn image(changes: &serde_json::Value) -> Image {
    Image::parse(&sample::file_with(changes)).unwrap()
}

async fn flash(image: &Image, quirks: Quirks) -> (Result<(), String>, Vec<u8>) {
    let (wire, opcodes) = peer(quirks);
    let flashed = Bootloader::greet(wire).await.unwrap().flash(image, |_| {}).await;
    let mut opcodes = opcodes.await.unwrap();
    opcodes.dedup_by(|a, b| a == b && *a != BOOT);
    (flashed.map_err(|error| error.to_string()), opcodes)
}

#[tokio::test(start_paused = true)]
async fn a_flash_is_verified_before_it_boots_despite_a_stale_reply() {
    let expected = vec![0x21, 0x22, CHIP, 0x21, 0x22, ERASE, PROGRAM, CRC, BOOT];
    assert_eq!(flash(&image(&json!({})), &[]).await, (Ok(()), expected));
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_named_and_nothing_boots() {
    let signed = image(&json!({"image_signed": true}));
    let cases: &[(Quirks, &str)] = &[
        (&[(ERASE, b"")], "erasing stalled for 60.0s"),
        (&[(ERASE, b"\x12\x14")], "erasing failed: the bootloader does not support this revision"),
        (&[(PROGRAM, b"")], "programming stalled for 5.0s (0 of 131076 bytes)"),
        (&[(PROGRAM, b"\x12\x11")], "programming failed: the bootloader reports that it did not"),
        (&[(PROGRAM, b"\xfd\x09")], "programming failed: the bootloader is out of sync after 0"),
        (&[(CRC, b"\x01\0\0\0\x12\x10")], "CRC mismatch: the flash has 0x00000001"),
        (&[(SIGNATURE, b"\x12\x11")], "verifying the signature failed"),
    ];
    for &(quirks, message) in cases {
        let (flashed, opcodes) = flash(&signed, quirks).await;
        assert!(flashed.as_ref().unwrap_err().starts_with(message), "{flashed:?}");
        assert!(!opcodes.contains(&BOOT));
    }
}

#[tokio::test(start_paused = true)]
async fn a_signed_image_boots_on_a_bootloader_without_secure_boot() {
    let (flashed, opcodes) =
        flash(&image(&json!({"image_signed": true})), &[(SIGNATURE, b"")]).await;
    assert!(flashed.is_ok() && opcodes.ends_with(&[SIGNATURE, BOOT]));
}

#[tokio::test(start_paused = true)]
async fn an_unanswered_boot_is_repeated_and_is_no_success() {
    let (flashed, opcodes) = flash(&image(&json!({})), &[(BOOT, b"")]).await;
    assert_eq!(flashed.unwrap_err(), "booting stalled for 1.0s");
    assert!(opcodes.ends_with(&[CRC, BOOT, BOOT, BOOT]));
}

#[tokio::test(start_paused = true)]
async fn an_image_for_another_board_erases_nothing() {
    let (flashed, opcodes) = flash(&image(&json!({"board_id": 56})), &[]).await;
    assert_eq!(flashed.unwrap_err(), "firmware board_id 56 does not match the bootloader's 53");
    assert!(!opcodes.contains(&ERASE));
}

#[tokio::test(start_paused = true)]
async fn a_look_for_a_bootloader_neither_holds_it_nor_boots_it() {
    let (wire, opcodes) = peer(&[]);
    assert!(Bootloader::is_on(wire).await);
    assert_eq!(opcodes.await.unwrap(), [0x21]);
    assert!(!Bootloader::is_on(peer(&[(0x21, b"")]).0).await);
}

#[tokio::test(start_paused = true)]
async fn only_an_h7_is_sent_a_second_block_before_it_has_answered_the_first() {
    let cases: [(Quirks, usize); 3] = [
        (&[(PROGRAM, b"")], 2),
        (&[(PROGRAM, b""), (CHIP, b"\x51\x64\x01\x10\x12\x10")], 1),
        (&[(PROGRAM, b""), (CHIP, b"\x12\x13")], 1),
    ];
    for (quirks, expected) in cases {
        let (wire, opcodes) = peer(quirks);
        let bootloader = Bootloader::greet(wire).await.unwrap();
        bootloader.flash(&image(&json!({})), |_| {}).await.unwrap_err();
        let opcodes = opcodes.await.unwrap();
        assert!(
            opcodes.ends_with(&[vec![ERASE], vec![PROGRAM; expected]].concat()),
            "{opcodes:x?}"
        );
    }
}

#[test]
fn size_and_protocol_are_checked() {
    let image = Image { board_id: FMU_V2, flash: vec![0; 1_500_000], ..image(&json!({})) };
    let objection = |protocol, flash_bytes| {
        let exchange = Exchange(duplex(1).0);
        Bootloader { exchange, protocol, board_id: FMU_V2, flash_bytes, window: 1 }
            .objection(&image)
    };
    assert_eq!(objection(5, 1_500_000), None);
    assert!(objection(5, 1_499_996).unwrap().contains("room for 1499996"));
    assert!(objection(4, 2_000_000).unwrap().contains("only 1032192 are safe"));
    assert!(objection(2, 2_000_000).unwrap().contains("too old"));
}

#[tokio::test(start_paused = true)]
async fn telemetry_that_holds_the_right_bytes_is_not_a_bootloader() {
    let (wire, mut board) = duplex(4096);
    tokio::spawn(async move {
        while board.write_all(OK).await.is_ok() {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    });
    assert!(Bootloader::greet(wire).await.is_err());
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn a_peer_that_answers_at_random_is_never_flashed_and_never_waited_for_without_end(
        replies in prop::collection::vec(
            prop_oneof![
                3 => Just(OK.to_vec()),
                2 => prop::sample::select(vec![0, 5, 53, FLASH_BYTES, u32::MAX])
                    .prop_map(|word| [&word.to_le_bytes(), OK].concat()),
                1 => prop::collection::vec(any::<u8>(), 0..8),
            ],
            0..24,
        ),
    ) {
        let (wire, mut far) = duplex(1 << 16);
        let answering = async move {
            for reply in replies {
                if far.read(&mut [0; 1024]).await.is_ok() {
                    far.write_all(&reply).await.ok();
                }
            }
            tokio::io::copy(&mut far, &mut tokio::io::sink()).await.ok();
        };
        let flashing = async {
            let Ok(bootloader) = Bootloader::greet(wire).await else { return false };
            bootloader.flash(&image(&json!({})), |_| {}).await.is_ok()
        };
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().start_paused(true).build().unwrap();
        let both = Box::pin(async { tokio::join!(flashing, answering).0 });
        let ended = runtime.block_on(async { within(Duration::from_mins(5), "it", both).await });
        prop_assert_eq!(ended, Ok(false));
    }
}

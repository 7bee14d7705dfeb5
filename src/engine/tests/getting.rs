//! A copy is whole or absent, and replaces nothing unasked.

use std::fs;
use std::time::Duration;

use super::desk::{Desk, Ran};
use crate::engine::Command;
use crate::jobs::Get;
use crate::model::{EventKind, Exit};
use crate::virtual_board::Defect;

const FILE: &str = "/fs/microsd/etc/a b.bin";

fn desk_with_file(defects: &[Defect]) -> (Desk, Vec<u8>) {
    let (desk, bytes) = (Desk::with(defects), (0..=250).cycle().take(210_000).collect::<Vec<_>>());
    desk.board.put_file(FILE, &bytes);
    (desk, bytes)
}

fn command(desk: &Desk, path: &str, overwrite: bool) -> Command {
    let out = Some(desk.reports.path().to_owned());
    Command::Get(Get { path: path.to_owned(), out, overwrite })
}

async fn get(desk: &Desk, path: &str, overwrite: bool) -> Ran {
    desk.drive(command(desk, path, overwrite), |_, _| {}).await
}

async fn list(desk: &Desk, path: &str) -> Ran {
    desk.drive(Command::Get(Get { path: path.to_owned(), ..Get::default() }), |_, _| {}).await
}

fn saved(desk: &Desk) -> Vec<Vec<u8>> {
    desk.reports
        .path()
        .read_dir()
        .unwrap()
        .map(|it| fs::read(it.unwrap().path()).unwrap())
        .collect()
}

#[tokio::test(start_paused = true)]
async fn a_file_is_found_from_the_top_of_the_card_and_saved_under_a_harmless_name() {
    let (desk, bytes) = desk_with_file(&[]);
    get(&desk, "etc/a b.bin", false).await.assert(Exit::Passed, "a_b.bin: 210000 B");
    assert_eq!(saved(&desk), [bytes]);
}

#[tokio::test(start_paused = true)]
async fn a_folder_is_listed_as_plain_text() {
    let (desk, _) = desk_with_file(&[]);
    desk.board.put_file("/fs/microsd/etc/z\x1b[2J\n/x", b"");
    let lines =
        list(&desk, "/fs/microsd/etc/").await.events.into_iter().filter_map(|event| {
            if let EventKind::Output { text } = event { Some(text) } else { None }
        });
    assert_eq!(lines.collect::<Vec<_>>(), ["         -  z/", "    210000  a b.bin"]);
}

#[tokio::test(start_paused = true)]
async fn a_local_file_is_replaced_only_when_asked() {
    let (desk, bytes) = desk_with_file(&[]);
    fs::write(desk.reports.path().join("a_b.bin"), "mine").unwrap();
    get(&desk, FILE, false).await.assert(Exit::Setup, "--force");
    assert_eq!(saved(&desk), [b"mine"]);
    get(&desk, FILE, true).await.assert(Exit::Passed, "replaced");
    assert_eq!(saved(&desk), [bytes]);
}

#[tokio::test(start_paused = true)]
async fn a_copy_that_fails_leaves_the_old_file_and_nothing_else() {
    for (defect, words) in [(Defect::FtpCorrupt, "corrupt"), (Defect::FtpStalls, "stalled")] {
        let (desk, _) = desk_with_file(&[defect]);
        fs::write(desk.reports.path().join("a_b.bin"), "mine").unwrap();
        get(&desk, FILE, true).await.assert_failed("get", words);
        get(&desk, "missing", true).await.assert_failed("get", "not found");
        assert_eq!(saved(&desk), [b"mine"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_open_log_is_refused_however_it_is_spelt() {
    let desk = Desk::with(&[]);
    desk.board.set_param("SDLOG_MODE", 2);
    desk.board.reset();
    tokio::time::sleep(Duration::from_secs(5)).await;
    for path in ["log/sess001/log100.ulg", "/fs/microsd/log//sess001/./log100.ulg"] {
        get(&desk, path, false).await.assert_failed("get", "the logger has");
    }
    assert!(saved(&desk).is_empty());

    desk.board.reset();
    get(&desk, "log/sess001/log100.ulg", false).await.assert(Exit::Passed, "saved");
}

#[tokio::test(start_paused = true)]
async fn what_is_no_file_is_called_what_it_is() {
    let desk = Desk::with(&[]);
    for (path, words) in [
        ("/fs/mtd_params", "is a device"),
        ("/dev/ttyS1", "is a device"),
        ("/proc/meminfo", "use `cat`"),
        ("nope/x", "not found"),
    ] {
        get(&desk, path, false).await.assert_failed("get", words);
    }
    get(&desk, "/dev", false).await.assert(Exit::Passed, "does not list devices");
    list(&desk, "log").await.assert(Exit::Passed, "is an empty folder");
    get(&desk, "log", false).await.assert(Exit::Setup, "only files are copied");
    assert_eq!(desk.board.state().boots, 1);
    assert!(saved(&desk).is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_empty_file_on_the_card_is_a_file() {
    let desk = Desk::with(&[]);
    desk.board.put_file(FILE, b"");
    get(&desk, FILE, false).await.assert(Exit::Passed, "0 B");
    assert_eq!(saved(&desk), [b""]);
}

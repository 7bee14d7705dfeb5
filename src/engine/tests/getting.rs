//! A copy is whole or absent, and replaces nothing unasked.

use std::fs;
use std::time::Duration;

use super::fixture::{Fixture, Ran};
use crate::engine::Command;
use crate::jobs::Get;
use crate::model::{EventKind, Exit};
use crate::virtual_board::{Config, Defect, Quirk};

const FILE: &str = "/fs/microsd/etc/a b.bin";

fn fixture_with_file(defects: &[Defect]) -> (Fixture, Vec<u8>) {
    let fixture = Fixture::with(defects);
    let bytes = (0..=250).cycle().take(210_000).collect::<Vec<_>>();
    fixture.board.put_file(FILE, &bytes);
    (fixture, bytes)
}

fn command(fixture: &Fixture, path: &str, overwrite: bool) -> Command {
    let out = Some(fixture.reports.path().to_owned());
    Command::Get(Get { path: path.to_owned(), out, overwrite, newest_log: false })
}

async fn get(fixture: &Fixture, path: &str, overwrite: bool) -> Ran {
    fixture.drive(command(fixture, path, overwrite), |_, _| {}).await
}

async fn list(fixture: &Fixture, path: &str) -> Ran {
    fixture.drive(Command::Get(Get { path: path.to_owned(), ..Get::default() }), |_, _| {}).await
}

fn saved(fixture: &Fixture) -> Vec<Vec<u8>> {
    fixture
        .reports
        .path()
        .read_dir()
        .unwrap()
        .map(|it| fs::read(it.unwrap().path()).unwrap())
        .collect()
}

#[tokio::test(start_paused = true)]
async fn a_file_is_found_from_the_top_of_the_card_and_saved_under_a_harmless_name() {
    let (fixture, bytes) = fixture_with_file(&[]);
    get(&fixture, "etc/a b.bin", false).await.assert(Exit::Passed, "a_b.bin: 210000 B");
    assert_eq!(saved(&fixture), [bytes]);
}

#[tokio::test(start_paused = true)]
async fn a_folder_is_listed_as_plain_text() {
    let (fixture, _) = fixture_with_file(&[]);
    fixture.board.put_file("/fs/microsd/etc/z\x1b[2J\n/x", b"");
    let lines =
        list(&fixture, "/fs/microsd/etc/").await.events.into_iter().filter_map(|event| {
            if let EventKind::Output { text } = event { Some(text) } else { None }
        });
    assert_eq!(lines.collect::<Vec<_>>(), ["         -  z/", "    210000  a b.bin"]);
}

#[tokio::test(start_paused = true)]
async fn a_local_file_is_replaced_only_when_asked() {
    let (fixture, bytes) = fixture_with_file(&[]);
    fs::write(fixture.reports.path().join("a_b.bin"), "mine").unwrap();
    get(&fixture, FILE, false).await.assert(Exit::Setup, "--force");
    assert_eq!(saved(&fixture), [b"mine"]);
    get(&fixture, FILE, true).await.assert(Exit::Passed, "replaced");
    assert_eq!(saved(&fixture), [bytes]);
}

#[tokio::test(start_paused = true)]
async fn a_copy_that_fails_leaves_the_old_file_and_nothing_else() {
    for (defect, words) in [(Defect::FtpCorrupt, "corrupt"), (Defect::FtpStalls, "stalled")] {
        let (fixture, _) = fixture_with_file(&[defect]);
        fs::write(fixture.reports.path().join("a_b.bin"), "mine").unwrap();
        get(&fixture, FILE, true).await.assert_failed("get", words);
        get(&fixture, "missing", true).await.assert_failed("get", "not found");
        assert_eq!(saved(&fixture), [b"mine"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_open_log_is_refused_however_it_is_spelt() {
    let fixture = Fixture::with(&[]);
    fixture.board.set_param("SDLOG_MODE", 2);
    fixture.board.reset();
    tokio::time::sleep(Duration::from_secs(5)).await;
    for path in ["log/sess001/log100.ulg", "/fs/microsd/log//sess001/./log100.ulg"] {
        get(&fixture, path, false).await.assert_failed("get", "the logger has");
    }
    assert!(saved(&fixture).is_empty());

    fixture.board.reset();
    get(&fixture, "log/sess001/log100.ulg", false).await.assert(Exit::Passed, "saved");
}

#[tokio::test(start_paused = true)]
async fn what_is_no_file_is_called_what_it_is() {
    let fixture = Fixture::with(&[]);
    for (path, words) in [
        ("/fs/mtd_params", "is a device"),
        ("/dev/ttyS1", "is a device"),
        ("/proc/meminfo", "use `cat`"),
        ("nope/x", "not found"),
    ] {
        get(&fixture, path, false).await.assert_failed("get", words);
    }
    get(&fixture, "/dev", false).await.assert(Exit::Passed, "does not list devices");
    list(&fixture, "log").await.assert(Exit::Passed, "is an empty folder");
    get(&fixture, "log", false).await.assert(Exit::Passed, "holds no file");
    assert_eq!(fixture.board.state().boots, 1);
    assert!(saved(&fixture).is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_empty_file_on_the_card_is_a_file() {
    let fixture = Fixture::with(&[]);
    fixture.board.put_file(FILE, b"");
    get(&fixture, FILE, false).await.assert(Exit::Passed, "0 B");
    assert_eq!(saved(&fixture), [b""]);
}

#[tokio::test(start_paused = true)]
async fn a_folder_is_copied_whole_and_a_second_copy_fetches_nothing() {
    let (fixture, bytes) = fixture_with_file(&[]);
    fixture.board.put_file("/fs/microsd/etc/a_b.bin", b"namesake");
    fixture.board.put_file("/fs/microsd/etc/deep/x", b"");
    get(&fixture, "etc", false).await.assert(Exit::Passed, "file 3 of 3");
    let read = |name| fs::read(fixture.reports.path().join(name)).unwrap();
    assert_eq!(
        [read("a_b.bin"), read("_a_b.bin"), read("deep/x")],
        [bytes, b"namesake".into(), vec![]]
    );
    let again = get(&fixture, "etc", false).await;
    assert_eq!((again.exit, again.text.matches("is there already").count()), (Exit::Passed, 3));
}

#[tokio::test(start_paused = true)]
async fn the_newest_log_is_the_last_closed_one_and_doubt_is_said() {
    let fixture = Fixture::new(Config { quirks: vec![Quirk::OldLogs], ..Config::default() });
    fixture.board.set_param("SDLOG_MODE", 2);
    fixture.board.reset();
    tokio::time::sleep(Duration::from_secs(5)).await;
    let out = Some(fixture.reports.path().to_owned());
    let ran = fixture.job(Command::Get(Get { newest_log: true, out, ..Get::default() })).await;
    ran.assert(Exit::Passed, "is still being written");
    ran.assert(Exit::Passed, "2025-11-30/16_02_41.ulg could be newer");
    assert_eq!(
        saved(&fixture),
        [fixture.board.file("/fs/microsd/log/sess007/log100.ulg").unwrap()]
    );
}

//! A file on the card is whole or absent, and nothing is replaced unasked.

use std::fs;

use super::fixture::{Fixture, Ran};
use crate::engine::Command;
use crate::jobs::Put;
use crate::model::Exit;
use crate::protocol::shell::Risk;
use crate::virtual_board::Defect;

fn job(fixture: &Fixture, bytes: &[u8], path: &str) -> Put {
    let file = fixture.reports.path().join("mine.txt");
    fs::write(&file, bytes).unwrap();
    Put { file, path: path.to_owned(), ..Put::default() }
}

async fn put(fixture: &Fixture, put: Put) -> Ran {
    fixture.job(Command::Put(put)).await
}

#[tokio::test(start_paused = true)]
async fn folders_are_made_and_a_file_is_replaced_only_when_asked() {
    let fixture = Fixture::with(&[]);
    let on_card = || fixture.board.file("/fs/microsd/a/b/mine.txt").unwrap();
    put(&fixture, job(&fixture, &[7; 3000], "a/b/")).await.assert(Exit::Passed, "3000 B");
    put(&fixture, job(&fixture, b"new", "a/b")).await.assert(Exit::Setup, "--force");
    assert_eq!(on_card(), [7; 3000]);
    let forced = Put { overwrite: true, ..job(&fixture, b"", "a\\b\\mine.txt") };
    put(&fixture, forced).await.assert(Exit::Passed, "replaced");
    assert!(on_card().is_empty() && !fixture.has_journal());
}

#[tokio::test(start_paused = true)]
async fn a_corrupt_copy_leaves_the_old_file_and_no_new_folder() {
    let fixture = Fixture::with(&[Defect::CardCorrupts]);
    fixture.board.put_file("/fs/microsd/old", b"old");
    let found = fixture.board.state().files;
    for path in ["old", "new/folder/file"] {
        let forced = Put { overwrite: true, ..job(&fixture, &[0; 500], path) };
        put(&fixture, forced).await.assert_failed("put", "corrupt");
    }
    assert_eq!(
        (fixture.board.state().files, fixture.board.file("/fs/microsd/old")),
        (found, Some(b"old".into()))
    );
}

#[tokio::test(start_paused = true)]
async fn a_path_that_cannot_take_the_file_is_refused_before_anything_is_written() {
    let fixture = Fixture::with(&[]);
    fixture.board.put_file("/fs/microsd/old", b"old");
    let long = "x".repeat(222);
    for (path, words) in [
        ("/fs/mtd_params", "not on the card"),
        ("../x", "not on the card"),
        ("old/x", "is a file"),
        ("a?", "character"),
        (&long, "too long"),
    ] {
        put(&fixture, job(&fixture, b"x", path)).await.assert(Exit::Setup, words);
    }
    assert_eq!(fixture.board.state().files, ["/fs/microsd/old"]);
}

#[tokio::test(start_paused = true)]
async fn a_start_script_that_could_arm_needs_consent() {
    let fixture = Fixture::with(&[]);
    put(&fixture, job(&fixture, b"# commander arm\nmavlink status\n", "etc/config.txt"))
        .await
        .assert(Exit::Passed, "saved");
    let arming = job(&fixture, b"sleep 9\r\ncommander arm -f\r\n", "etc/EXTRAS.TXT");
    put(&fixture, Put { allowed: Some(Risk::Outputs), ..arming.clone() })
        .await
        .assert(Exit::Setup, "arms the board");
    put(&fixture, Put { allowed: Some(Risk::Arming), ..arming })
        .await
        .assert(Exit::Passed, "CR in its line ends");
}

#[tokio::test(start_paused = true)]
async fn a_profiles_ending_puts_its_files() {
    let fixture = Fixture::with(&[]);
    fixture.write("net.cfg", "BOOTPROTO=dhcp\n");
    let ending = r#"(put_files: [(file: "net.cfg", path: "net.cfg")])"#;
    let tests = r#"[(test: "id", checks: [Param(name: "MAV_SYS_ID", equals: 1)])]"#;
    let path = fixture.write("p.ron", &format!("(version: 1, tests: {tests}, ending: {ending})"));
    let mut plan = fixture.plan("boot_health");
    plan.tests = crate::profile::Profile::load(path.as_ref()).unwrap().tests;
    fixture.job(Command::Run(plan)).await.assert(Exit::Passed, "[PASS] put net.cfg");
    assert_eq!(fixture.board.file("/fs/microsd/net.cfg").unwrap(), b"BOOTPROTO=dhcp\n");
}

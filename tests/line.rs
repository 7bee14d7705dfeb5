//! The line and its ledger, as a script would use them.
#![cfg(test)]

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

const PROFILE: &str =
    r#"(version: 1, tests: [(test: "mission_stress", options: {"iterations": 1, "items": 8})])"#;

/// Standard input gets `typed`, and then stays open and silent.
#[track_caller]
fn expect(home: &Path, arguments: &str, typed: &str, code: i32, printed: &[&str]) {
    let mut child = Command::new(env!("CARGO_BIN_EXE_fmubench"))
        .args(arguments.split(' '))
        .current_dir(home)
        .env("FMUBENCH_STATE_DIR", home.join("state"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(typed.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let is_printed = printed.iter().all(|words| text.contains(words));
    assert!(output.status.code() == Some(code) && is_printed, "{}:\n{text}", output.status);
}

#[test]
fn serial_numbers_come_from_flags_then_from_a_pipe_and_then_guids_stand_in() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    std::fs::write(home.join("short.ron"), PROFILE).unwrap();
    expect(
        home,
        "line sim: sim:mission-param-corrupt sim: --profile short.ron --any-firmware --serial A \
         --serial-timeout 1",
        "\u{feff}\r\nB\r\n",
        1,
        &["#1 sim:: [PASS] A", "[FAIL] B", "GUIDs stand in", "2 passed, 1 failed"],
    );
    expect(home, "ledger", "", 0, &["VIRTUAL", "66.7% (2 of 3)", "1  mission_stress/"]);
    expect(home, "ledger bench_reports --board b --csv", "", 0, &[",B,", ",FAIL,"]);
    expect(home, "ledger --board B2", "", 2, &["the nearest is `B`"]);
}

#[test]
fn a_list_that_cannot_be_trusted_ends_the_line_before_a_board_gets_a_wrong_number() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    let profile = PROFILE.replace("version: 1,", r#"version: 1, serial_pattern: r"A\d+","#);
    std::fs::write(home.join("short.ron"), profile).unwrap();
    let line = "line sim: sim: sim: --profile short.ron --any-firmware";
    let printed = ["[PASS] A17", "line 3 of the serial numbers: `B18`", "1 passed, 0 failed, 0 "];
    expect(home, line, "Number,\r\"A17\",\rB18,\rA19,\r", 2, &printed);
    expect(home, &format!("{line} --serial A1,7"), "", 2, &["`7` does not match"]);
    let twice = format!("{line} --serial A1,A1,A2");
    expect(home, &twice, "", 0, &["A1 is the board in #1", "its GUID stands in"]);
}

#[test]
fn what_would_go_wrong_for_every_board_is_refused_before_the_first() {
    let home = tempfile::tempdir().unwrap();
    for (flags, cause) in [
        ("sim:", "say which firmware"),
        ("sim: --firmware none.px4", "none.px4"),
        ("sim: sim: --build", "build once"),
        ("./port ./port --any-firmware", "named twice"),
        ("sim: --any-firmware --ledger .", "cannot write the ledger"),
    ] {
        expect(home.path(), &format!("line --profile quick {flags}"), "", 2, &[cause]);
    }
}

//! A board behind a port server, a stand-in for labgrid's client, and `git bisect`'s exit codes.
#![cfg(test)]
#![cfg(unix)]

mod common;

use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::{fs, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use common::{Background, Home};
use flate2::Compression;
use flate2::write::ZlibEncoder;

const HASH: &str = "abcdef0123456789abcdef0123456789abcdef01";
const QUICK: [&str; 4] = ["--only", "param_stress", "--set", "param_stress.iterations=1"];

impl Home {
    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// It is full of the byte that Telnet takes for a command.
    fn write_image(&self) {
        let image = [
            format!("git-hash:{HASH}").as_bytes(),
            &[0xff, 0xfb, 0xff, 0xff, 13, 0].repeat(22_000),
        ]
        .concat();
        let mut packed = ZlibEncoder::new(Vec::new(), Compression::fast());
        packed.write_all(&image).unwrap();
        let file = serde_json::json!({
            "magic": "PX4FWv1", "board_id": 53, "git_hash": HASH, "image_size": image.len(),
            "image": BASE64_STANDARD.encode(packed.finish().unwrap()),
        });
        self.write("new.px4", &file.to_string());
    }

    /// A virtual board, and the number of its TCP port.
    fn start_board(&self) -> (Background, u16) {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        (self.start(&["sim", "--tcp", &format!("127.0.0.1:{port}")], "tcp:"), port)
    }
}

/// Serves that port as ser2net does, and gives its own number.
fn serve_by_telnet(board: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for client in listener.incoming().map(Result::unwrap) {
            thread::spawn(move || serve(&client, board));
        }
    });
    port
}

fn serve(mut client: &TcpStream, board: u16) -> io::Result<()> {
    client.write_all(b"\xff\xfb\x03\xff\xfb\x01\xff\xfd\x00\xff\xfb\x00\xff\xfd\x2c")?;
    let board = TcpStream::connect(("127.0.0.1", board))?;
    client.set_nodelay(true).and(board.set_nodelay(true))?;
    let (mut from_board, mut to_client) = (board.try_clone()?, client.try_clone()?);
    thread::spawn(move || {
        let mut bytes = [0; 4096];
        while let Ok(count @ 1..) = from_board.read(&mut bytes) {
            let doubled =
                bytes[..count].iter().flat_map(|&it| vec![it; 1 + usize::from(it == 0xff)]);
            to_client.write_all(&doubled.collect::<Vec<_>>())?;
        }
        to_client.shutdown(Shutdown::Both)
    });
    let mut bytes = BufReader::new(client).bytes().map_while(Result::ok);
    while let Some(byte) = bytes.next() {
        if byte == 0xff && bytes.next() != Some(0xff) {
            bytes.next();
        } else {
            (&board).write_all(&[byte])?;
        }
    }
    board.shutdown(Shutdown::Both)
}

#[test]
fn a_board_is_flashed_over_tcp_and_over_rfc2217() {
    let home = Home::new();
    home.write_image();
    let (_board, port) = home.start_board();
    for connection in
        [format!("tcp:127.0.0.1:{port}"), format!("rfc2217://127.0.0.1:{}", serve_by_telnet(port))]
    {
        home.expect(&["flash", "new.px4", &connection], 0, "[PASS] firmware_identity");
    }
}

#[test]
fn labgrids_client_gives_the_port_even_when_that_moves_and_its_refusal_is_passed_on() {
    let home = Home::new();
    let (_board, port) = home.start_board();
    let client = format!(
        r#"#!/bin/sh
[ "$*" = "-p p1 env" ] || {{ echo "error: place $2 is not acquired" >&2; exit 1; }}
if [ -e asked ]; then port={}; else port=null; touch asked; fi
printf 'targets:\n  p1:\n    resources:\n    - NetworkSerialPort: {{host: 127.0.0.1, port: %s}}\n' $port"#,
        serve_by_telnet(port)
    );
    home.write("bin/labgrid-client", &client);
    home.expect(&["shell", "labgrid:p1", "-c", "ver all"], 0, "PX4 git-hash");
    home.expect(&["run", "labgrid:p2", "--any-firmware"], 2, "place p2 is not acquired");
}

#[test]
fn a_bench_files_commands_run_in_its_folder_and_no_shell_sees_them() {
    let home = Home::new();
    let board = |name, off| {
        format!(
            r#""{name}": (connection: "{name}-port", power: (on: ["false"], off: {off}, pause: 0.01)),"#
        )
    };
    let boards = board("a", r#"["touch", "$HOME; off"]"#) + &board("b", r#"["./absent"]"#);
    home.write("rack/bench.ron", &format!("(version: 1, boards: {{{boards}}})"));
    let run = |name| {
        ["run", name, "--bench", "rack/bench.ron", "--any-firmware", "--connect-timeout", "0.1"]
    };
    home.expect(&run("A"), 2, "`false` ended with");
    assert!(home.0.path().join("rack/$HOME; off").exists());
    home.expect(&run("b"), 2, "cannot run `./absent`");
    home.expect(&run("aa"), 2, "has no board `aa`; the nearest is `a`");
}

#[test]
fn only_the_commits_own_fault_is_bad_to_git_bisect() {
    let home = Home::new();
    home.write_image();
    home.write("boards/px4/fmu-v6x/default.px4board", "");
    home.write("Makefile", "");
    home.write("bin/make", "#!/bin/sh\nexit 2");
    for (words, code, printed) in [
        ("sim: --any-firmware", 0, "1 passed"),
        ("sim:param-set-ignored --any-firmware", 1, "1 failed"),
        ("sim: --build --target px4_fmu-v6x", 125, "[FAIL] firmware_build"),
        ("sim:bootloader-bad-crc --firmware new.px4", 128, "CRC mismatch"),
        ("sim:wedged --any-firmware --connect-timeout 0.1", 128, "no heartbeat"),
        ("sim: --no-such-flag", 128, "--no-such-flag"),
    ] {
        let words = ["run", "--bisect"].into_iter().chain(words.split(' ')).chain(QUICK);
        home.expect(&words.collect::<Vec<_>>(), code, printed);
    }
}

#[test]
fn a_run_cannot_become_its_own_baseline() {
    let home = Home::new();
    let run =
        |more: &[&'static str]| [&["run", "sim:", "--any-firmware"], &QUICK[..], more].concat();
    home.expect(&run(&[]), 0, "1 passed");
    for reports in ["bench_reports", "./bench_reports/new/deep"] {
        home.expect(
            &run(&["--baseline", "bench_reports", "--report-dir", reports]),
            2,
            "taken for the baseline",
        );
    }
}

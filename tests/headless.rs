//! The built program without a terminal, as a script would use it.
#![cfg(test)]

mod common;

use std::net::{TcpListener, UdpSocket};
use std::process::Command;

#[cfg(unix)]
use common::Background;
use common::Home;

#[test]
fn a_mistake_on_the_command_line_is_named_before_any_board_is_touched() {
    let home = Home::new();
    for (arguments, printed) in [
        (&["run", "udp:14550", "--any-firmware"][..], "`14550` is not HOST:PORT"),
        (&["run", "sim:"], "--any-firmware"),
        (&["run", "sim:", "--expect-hash", "a"], "7 to 40 hex digits"),
        (&["run", "sim:baro-daed", "--any-firmware"], "baro-dead"),
        (
            &["run", "sim:", "--any-firmware", "--skip", "reboot_lop"],
            "the nearest is `reboot_loop`",
        ),
        (
            &["run", "sim:", "--any-firmware", "--set", "reboot_loop.iteration=2"],
            "the nearest is `iterations`",
        ),
        (&["run", "sim:", "--any-firmware", "--only", "serial_loopback"], "--device"),
        (&["test", "link_forwarding", "sim:"], "needs CONNECTION2"),
        (&["test", "usb_replug", "udp:127.0.0.1:1"], "USB serial port"),
    ] {
        home.expect(arguments, 2, printed);
    }
}

#[test]
fn exit_codes_tell_a_pass_a_failure_and_a_skip_apart() {
    let home = Home::new();
    home.expect(
        &["test", "mission_stress", "sim:", "--iterations", "1"],
        0,
        "mission_stress: PASS (4 checks",
    );
    home.expect(
        &["run", "sim:", "--expect-hash", "fffffff"],
        1,
        "firmware gate failed; no test was run.",
    );
    home.expect(&["test", "flight_mission", "sim:"], 75, "--allow-arming");
}

#[test]
fn no_board_is_set_up_to_the_suite_and_a_failure_to_one_test() {
    let home = Home::new();
    home.expect(
        &["run", "./ttyACM9", "--any-firmware", "--connect-timeout", "0.5"],
        2,
        "no such device; plug the board in",
    );
    home.expect(
        &["test", "reboot_loop", "./ttyACM9", "--connect-timeout", "0.5"],
        1,
        "[FAIL] initial connect: ",
    );
}

#[test]
fn a_silent_port_and_a_busy_one_are_told_apart() {
    let home = Home::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    for (connection, printed) in [
        (format!("tcp:{}", listener.local_addr().unwrap()), "the port is open but silent"),
        (format!("udp:{}", socket.local_addr().unwrap()), "the port is busy; close the program"),
    ] {
        home.expect(
            &["run", &connection, "--any-firmware", "--connect-timeout", "0.5"],
            2,
            printed,
        );
    }
}

#[test]
fn an_unwritable_report_folder_is_refused() {
    let home = Home::new();
    std::fs::write(home.0.path().join("file"), "").unwrap();
    home.expect(
        &["run", "sim:", "--any-firmware", "--report-dir", "file/reports"],
        2,
        "choose another --report-dir",
    );
}

#[test]
fn the_shell_gives_a_commands_output_and_status() {
    let home = Home::new();
    home.expect(&["shell", "sim:", "-c", "ver all"], 0, "HW arch: FMUBENCH_VIRTUAL");
    home.expect(&["shell", "sim:", "-c", "nonsense"], 1, "command not found");
    home.expect(&["shell", "sim:", "-c", "commander arm"], 2, "not sent without consent");
}

#[test]
fn a_baseline_needs_no_board() {
    let home = Home::new();
    for (folder, rate) in [("old", 800), ("new", 400)] {
        std::fs::create_dir(home.0.path().join(folder)).unwrap();
        let capture = format!("TOPIC NAME  INST #SUB RATE #Q SIZE\nsensor_gyro 0 1 {rate} 8 48\n");
        std::fs::write(home.0.path().join(folder).join("uorb_top_1.txt"), capture).unwrap();
    }
    home.expect(
        &["test", "boot_health", "--baseline", "old", "new"],
        1,
        "[FAIL] uorb rate sensor_gyro#0",
    );
    home.expect(
        &["test", "boot_health", "--baseline", "old", "new", "--tolerance", "60"],
        0,
        "boot_health_baseline: PASS",
    );
}

#[cfg(unix)]
#[test]
fn sigterm_restores_at_once_and_sigkill_leaves_it_to_restore() {
    let home = Home::new();
    let _board = home.start(&["sim", "--pty", "port"], "port");
    let logging = ["test", "log_transfer", "./port", "--log-duration", "600"];

    let mut terminated = home.start(&logging, "[PASS] logger_on");
    home.expect(
        &["run", "./port", "--any-firmware", "--connect-timeout", "0.5"],
        2,
        "the port is busy",
    );
    assert!(Command::new("kill").arg(terminated.0.id().to_string()).status().unwrap().success());
    assert_eq!(terminated.0.wait().unwrap().code(), Some(130));
    home.expect(&["shell", "./port", "-c", "logger status"], 0, "Not logging");

    drop(home.start(&logging, "[PASS] logger_on"));
    home.expect(&["run", "./port", "--any-firmware"], 2, "fmubench restore");
    home.expect(&["restore", "./port"], 0, "the logger off");
    home.expect(&["shell", "./port", "-c", "logger status"], 0, "Not logging");
}

#[cfg(unix)]
#[test]
fn sigterm_is_obeyed_while_nobody_reads_the_output() {
    use std::io::Write;
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;

    let home = Home::new();
    let _board = home.start(&["sim", "--pty", "port"], "port");
    let (mut stdout, _unread) = UnixStream::pair().unwrap();
    stdout.set_nonblocking(true).unwrap();
    while stdout.write(b"x").is_ok() {}
    stdout.set_nonblocking(false).unwrap();

    let mut command = home.command(&["test", "flight_mission", "./port", "--allow-arming"]);
    let mut flight = Background(command.stdout(OwnedFd::from(stdout)).spawn().unwrap());
    let journals = home.0.path().join("state/journals");
    while journals.read_dir().is_err() {
        assert_eq!(flight.0.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    assert!(Command::new("kill").arg(flight.0.id().to_string()).status().unwrap().success());
    assert_eq!(flight.0.wait().unwrap().code(), Some(130));

    let run = home.0.path().join("bench_reports").read_dir().unwrap().next().unwrap().unwrap();
    let events = std::fs::read_to_string(run.path().join("events.jsonl")).unwrap();
    assert!(!events.contains("simulation_proof"), "{events}");
    home.expect(&["restore", "./port"], 0, "nothing to restore");
}

#[test]
fn verbose_shows_the_debug_log() {
    Home::new().expect(&["shell", "sim:", "-c", "free", "-v"], 0, "nsh> free");
}

#[test]
fn a_piped_script_runs_whole_however_it_was_saved_or_says_where_it_stopped() {
    let home = Home::new();
    let script = home.0.path().join("script.txt");
    let run = |saved: &[u8]| {
        std::fs::write(&script, saved).unwrap();
        let input = std::fs::File::open(&script).unwrap();
        let output = home.command(&["shell", "sim:"]).stdin(input).output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let utf16: Vec<_> =
        "\u{feff}echo one\r\necho two\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [&utf16[..], b"echo one\r\recho two"] {
        assert_eq!(run(saved), (Some(0), "one\ntwo\n".to_owned()));
    }
    let (code, printed) = run(b"echo one\necho H\xf6he\necho two");
    assert!(
        code == Some(2) && printed.contains("line 2 ") && !printed.contains("two"),
        "{printed}"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_is_lost_to_a_full_disk_is_an_error() {
    let home = Home::new();
    for arguments in [&["udev-rule"][..], &["--help"], &["sim", "--pty", "port"]] {
        let full = std::fs::File::create("/dev/full").unwrap();
        let output = home.command(arguments).stdout(full).output().unwrap();
        assert_eq!(output.status.code(), Some(3), "{arguments:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write the output"));
    }
}

#[test]
fn what_cannot_be_copied_is_refused_by_its_cause() {
    let home = Home::new();
    home.expect(&["push", "sim:", "extras.txt"], 2, "`push` is neither a command nor a port");
    home.expect(&["put", "sim:", "extras.txt", "etc/extras.txt"], 2, "extras.txt");
}

//! The built program in a pseudo-terminal, as an operator would use it.

#![cfg(test)]
#![cfg(unix)]

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_fmubench");
const ROWS: NonZeroU16 = NonZeroU16::new(24).unwrap();
const COLUMNS: NonZeroU16 = NonZeroU16::new(80).unwrap();
/// The console draws twice a second at least, so these bound every wait.
const SILENCE: Duration = Duration::from_mins(1);
const MAX_READS: usize = 2000;

struct Session {
    child: Box<dyn Child + Send + Sync>,
    terminal: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    screen: vt100::Parser,
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            self.child.kill().ok();
        }
    }
}

impl Session {
    fn start(home: &TempDir, arguments: &str, no_color: &str) -> Self {
        let size = PtySize { rows: ROWS.get(), cols: COLUMNS.get(), ..PtySize::default() };
        let pty = native_pty_system().openpty(size).unwrap();
        let mut command = CommandBuilder::new(PROGRAM);
        command.args(arguments.split_whitespace());
        command.cwd(home.path());
        command.env("FMUBENCH_STATE_DIR", home.path().join("state"));
        command.env("NO_COLOR", no_color);
        let child = pty.slave.spawn_command(command).unwrap();
        let mut reader = pty.master.try_clone_reader().unwrap();
        let (sender, output) = channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                sender.send(buffer[..count].to_vec()).ok();
            }
        });
        let keyboard = pty.master.take_writer().unwrap();
        let screen = vt100::Parser::new(ROWS, COLUMNS, 0);
        Self { child, terminal: pty.master, keyboard, output, screen }
    }

    fn types(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Whether the program still has the terminal open.
    #[track_caller]
    fn read(&mut self) -> bool {
        let output = self.output.recv_timeout(SILENCE);
        assert!(
            output != Err(RecvTimeoutError::Timeout),
            "frozen at:\n{}",
            self.screen.screen().contents()
        );
        output.map(|bytes| self.screen.process(&bytes)).is_ok()
    }

    #[track_caller]
    fn shows(&mut self, text: &str) -> &mut Self {
        for _ in 0..MAX_READS {
            if self.screen.screen().contents().contains(text) {
                return self;
            } else if !self.read() {
                break;
            }
        }
        panic!("no `{text}` in:\n{}", self.screen.screen().contents());
    }

    fn has_colour(&self) -> bool {
        let mut cells =
            (0..COLUMNS.get()).filter_map(|column| self.screen.screen().cell(1, column));
        cells.any(|cell| cell.fgcolor() != vt100::Color::Default)
    }

    /// The exit code, once the terminal has been seen to be as it was.
    #[track_caller]
    fn ends(&mut self) -> u32 {
        assert!((0..MAX_READS).any(|_| !self.read()), "it goes on");
        let screen = self.screen.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert!(
            format!("{:?}", self.terminal.get_termios().unwrap().local_flags).contains("ICANON")
        );
        self.child.wait().unwrap().exit_code()
    }
}

#[test]
fn an_operator_uses_the_shell_runs_the_queue_and_declines_to_arm() {
    let home = tempfile::tempdir().unwrap();
    let mut console = Session::start(&home, "--demo --only boot_health,flight_mission", "");
    assert!(console.shows("VIRTUAL").shows("Queue").has_colour());
    let screen = console.screen.screen();
    assert!(screen.alternate_screen() && screen.bracketed_paste());
    assert_ne!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
    console.types("secho one; echo two\r").shows("│ two");
    console.types("top\r").shows("CPU usage").types("echo carried on\r").shows("│ carried on");
    console.types("\x1br").shows("must be bare").types("yes\r");
    console.shows("1 passed  0 failed  1 skipped").shows("Reports:");
    assert_eq!(console.types("q").ends(), 0);
    console.shows("1 passed, 0 failed, 1 skipped");
    let mut folders = home.path().join("bench_reports").read_dir().unwrap();
    assert!(folders.any(|folder| folder.unwrap().path().join("results.json").is_file()));
}

#[test]
fn a_test_that_the_operator_unticks_is_not_blamed_on_a_flag() {
    let home = tempfile::tempdir().unwrap();
    let mut console = Session::start(&home, "--demo --only reboot_loop,boot_health", "");
    console.shows("Queue").types("j r").shows("Reports:");
    assert_eq!(console.types("q").ends(), 0);
    console.shows("not selected");
}

#[test]
fn a_signal_cancels_the_run_and_gives_the_terminal_back() {
    for signal in [Signal::SIGTERM, Signal::SIGHUP] {
        let home = tempfile::tempdir().unwrap();
        let mut console = Session::start(&home, "sim: --any-firmware --only flight_mission", "1");
        assert!(!console.shows("Queue").types("r").shows("must be bare").has_colour());
        kill(Pid::from_raw(console.child.process_id().unwrap().cast_signed()), signal).unwrap();
        assert_eq!(console.ends(), 130);
    }
}

#[test]
fn the_shell_completes_from_the_board_and_remembers_between_runs() {
    let home = tempfile::tempdir().unwrap();
    let mut first = Session::start(&home, "shell sim:", "");
    first.shows("VIRTUAL").types("ech\t").shows("nsh> echo").types("kept\r").shows("│ kept");
    assert_eq!(first.types("\x04").ends(), 0);
    Session::start(&home, "shell sim:", "").shows("VIRTUAL").types("\x1b[A\r").shows("│ kept");
}

#[test]
fn without_a_terminal_or_with_a_mistyped_command_it_says_what_to_use() {
    for (argument, advice) in [("--demo", "fmubench run"), ("shel", "nearest command is `shell`")] {
        let output = std::process::Command::new(PROGRAM).arg(argument).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(advice));
    }
}

#[test]
fn the_tutorials_broken_demo_is_diagnosed_with_its_keys() {
    assert!(include_str!("../docs/tutorial.md").contains("fmubench --demo broken"));
    let home = tempfile::tempdir().unwrap();
    let mut console = Session::start(&home, "--demo broken", "");
    console.shows("has a fault").types("r").shows("Reports:");
    console
        .types("\r\r")
        .shows("did not find its chip")
        .types("n")
        .shows("nsh> listener sensor_baro");
    assert_eq!(console.types("\x1bq").ends(), 1);
}

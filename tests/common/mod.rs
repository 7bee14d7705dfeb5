//! Runs the built program.

#[cfg(unix)]
use std::io::{BufRead, BufReader};
#[cfg(unix)]
use std::process::Child;
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// A working folder and a state folder of its own.
pub struct Home(pub TempDir);

/// A process of ours, which ends with the test.
#[cfg(unix)]
pub struct Background(pub Child);

#[cfg(unix)]
impl Drop for Background {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fmubench"));
        command
            .args(arguments)
            .current_dir(&self.0)
            .env("FMUBENCH_STATE_DIR", self.0.path().join("state"));
        // A test can put its own stand-ins for other programs there.
        let path = std::env::var_os("PATH").unwrap_or_default();
        let path = [self.0.path().join("bin")].into_iter().chain(std::env::split_paths(&path));
        command.env("PATH", std::env::join_paths(path).unwrap()).stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn expect(&self, arguments: &[&str], code: i32, printed: &str) {
        let output = self.command(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            output.status.code() == Some(code) && text.contains(printed),
            "{arguments:?} gave {}:\n{text}",
            output.status
        );
    }

    /// Starts the program, and lets it run until it has printed a line with these words.
    #[cfg(unix)]
    pub fn start(&self, arguments: &[&str], awaited: &str) -> Background {
        let mut child = Background(self.command(arguments).stdout(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(child.0.stdout.as_mut().unwrap()).lines();
        assert!(
            lines.any(|line| line.unwrap().contains(awaited)),
            "{arguments:?} never printed {awaited}"
        );
        child
    }
}

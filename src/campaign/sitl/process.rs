//! A PX4 SITL process, which cannot outlive us or take real-time priority.

use std::env;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tempfile::TempDir;
use tokio::process::{Child, ChildStdin, Command};

use super::build::{Build, PROGRAM, STARTUP};
use crate::campaign::flight::parameters::Parameters;
use crate::model::Deadline;
use crate::text;

const GUARD: &str = include_str!("../../../assets/sitl/guard.sh");
const MAVLINK_SCRIPT: &str = include_str!("../../../assets/sitl/px4-rc.mavlink");
pub(super) const ALIASES: &str = include_str!("../../../assets/sitl/px4-alias.sh");
const ALIASES_FILE: &str = "px4-alias.sh";
const VERSION_FILE: &str = "version";
const CONSOLE: &str = "px4-console.txt";
/// It runs on every step, and no case can start a tuning. Other vehicles do not have it.
const STOP_IDLE_MODULES: &str = "mc_autotune_attitude_control stop >/dev/null 2>&1";
/// A new file would take 20,000 reads to clear, and no case outlasts a boot. PX4's own start-up
/// then finds it running (`src/modules/dataman/dataman.cpp`).
const MISSIONS_IN_RAM: &str = "px4-dataman --instance \"$1\" start -r";
const OUR_SCRIPTS_FIRST: &str = "PATH=\"$PWD:$PATH\"";
const LOG_TO_FILE: u32 = 1;
const STOP_LIMIT: Duration = Duration::from_secs(5);

pub struct Launch<'a> {
    pub build: &'a Build,
    /// A value of `SYS_AUTOSTART`.
    pub airframe: i32,
    pub parameters: &'a Parameters,
    pub instance: u8,
    /// Our end of its MAVLink link.
    pub port: u16,
    /// Where its logs and console output go.
    pub logs: &'a Path,
}

#[derive(Debug)]
pub struct Process {
    guard: Child,
    /// PX4 lives for as long as this pipe is open.
    lifeline: Option<ChildStdin>,
    work: TempDir,
    logs: PathBuf,
    keeps_a_log: bool,
}

impl Process {
    pub fn start(launch: &Launch<'_>) -> io::Result<Self> {
        let Launch {
            build: Build { folder: build, .. },
            airframe,
            parameters,
            instance,
            port,
            logs,
        } = *launch;
        // PX4's scripts break on a space in the working folder, so not `TMPDIR`. PX4 needs /tmp anyway.
        let work = tempfile::Builder::new().prefix("fmubench-px4-").tempdir_in("/tmp")?;
        fs::write(work.path().join("start.sh"), startup_script(parameters))?;
        fs::write(work.path().join("px4-rc.mavlink"), MAVLINK_SCRIPT)?;
        fs::write(work.path().join(ALIASES_FILE), ALIASES)?;
        fs::create_dir_all(logs)?;

        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", GUARD])
            .args([work.path(), &build.join(PROGRAM)])
            .args(["-d", "-i", &instance.to_string(), "-s", "start.sh"])
            .arg(build.join("etc"))
            .current_dir(&work)
            .stdin(Stdio::piped())
            .stderr(File::create(logs.join(CONSOLE))?);
        // A user's own settings would choose another simulator, or another host.
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PX4_"))
        {
            command.env_remove(name);
        }
        command
            .env("PATH", env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into()))
            .env("FMUBENCH_ALIASES", build.join(PROGRAM).with_file_name(ALIASES_FILE))
            .env("PX4_SYS_AUTOSTART", airframe.to_string())
            .env("PX4_SIMULATOR", "external")
            .env("PX4_SIM_HOST_ADDR", "127.0.0.1")
            .env("FMUBENCH_PORT", port.to_string())
            .envs(
                parameters
                    .iter()
                    .map(|(name, value)| (format!("PX4_PARAM_{name}"), value.to_string())),
            );
        confine(&mut command, &logs.canonicalize()?, work.path(), instance)?;
        let keeps_a_log =
            parameters.get("SDLOG_BACKEND").is_none_or(|&bits| bits as u32 & LOG_TO_FILE != 0);
        let mut guard = command.spawn()?;
        Ok(Self { lifeline: guard.stdin.take(), guard, work, logs: logs.to_owned(), keeps_a_log })
    }

    /// Whether the start-up script has ended. It starts the logger last.
    pub fn has_booted(&self) -> bool {
        self.work.path().join("booted").exists() && (!self.keeps_a_log || self.ulog().is_some())
    }

    /// Once it has booted.
    pub fn git_hash(&self) -> Option<String> {
        let said = fs::read_to_string(self.work.path().join(VERSION_FILE)).ok()?;
        let hash = said.lines().find_map(|line| line.split_once("PX4 git-hash:"))?.1;
        Some(text::one_line(hash))
    }

    pub async fn exited(&mut self) {
        self.guard.wait().await.ok();
    }

    /// What PX4 printed last, which says why it stopped.
    pub fn last_words(&self) -> String {
        let console = fs::read(self.logs.join(CONSOLE)).unwrap_or_default();
        let console = String::from_utf8_lossy(&console);
        let mut lines: Vec<_> = console.lines().rev().map(text::one_line).take(3).collect();
        lines.reverse();
        lines.join(" | ")
    }

    /// Ends PX4 and moves its log up out of the dated folder.
    pub async fn stop(mut self) -> io::Result<Option<PathBuf>> {
        drop(self.lifeline.take());
        Deadline::after(STOP_LIMIT).wait(self.guard.wait()).await.transpose()?;
        let Some(dated) = self.ulog() else { return Ok(None) };
        let kept = self.logs.join(dated.file_name().unwrap_or_default());
        fs::rename(&dated, &kept)?;
        // It stays if PX4 wrote anything else there.
        dated.parent().map(fs::remove_dir);
        Ok(Some(kept))
    }

    fn ulog(&self) -> Option<PathBuf> {
        let entries =
            |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|e| e.path());
        entries(self.logs.clone())
            .flat_map(entries)
            .find(|path| path.extension() == Some("ulg".as_ref()))
    }
}

/// PX4's own start-up, then the parameters again: it ignores one that it does not know, and loses
/// one that equals a default which a later script changes.
fn startup_script(parameters: &Parameters) -> String {
    let mut script = format!("{OUR_SCRIPTS_FIRST}\n{MISSIONS_IN_RAM}\n. {STARTUP}\n");
    for (name, value) in parameters {
        writeln!(script, "param set {name} {value} fail || exit 1").ok();
        // `param set` cuts the fraction off an integer, and `param show` prints a point only for a
        // float (`src/systemcmds/param/param.cpp`).
        if value.fract() != 0.0 {
            let refusal = format!("echo {name} is an integer, which {value} is not; exit 1");
            writeln!(script, "case $(param show -q {name}) in *.*) ;; *) {refusal} ;; esac").ok();
        }
    }
    format!("{script}{STOP_IDLE_MODULES}\nver git > {VERSION_FILE}\n: > booted\n")
}

#[cfg(unix)]
fn confine(command: &mut Command, logs: &Path, work: &Path, instance: u8) -> io::Result<()> {
    use super::relay;

    std::os::unix::fs::symlink(logs, work.join("log"))?;
    command.process_group(0).stdout(relay::start(relay::socket_of(instance))?);
    #[cfg(target_os = "linux")]
    forbid_real_time().map_err(io::Error::other)?;
    Ok(())
}

#[cfg(not(unix))]
fn confine(_: &mut Command, _: &Path, _: &Path, _: u8) -> io::Result<()> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "PX4 SITL needs Linux or macOS"))
}

/// The guard's `ulimit` does not bind root. This takes the right away from what the calling thread
/// starts, and PX4 then falls back to ordinary threads (`posix/src/px4/common/tasks.cpp`).
#[cfg(target_os = "linux")]
fn forbid_real_time() -> Result<(), caps::errors::CapsError> {
    use std::os::unix::fs::MetadataExt;

    use caps::CapSet::{Bounding, Inheritable};
    use caps::Capability::CAP_SYS_NICE;

    let is_root = fs::metadata("/proc/self").is_ok_and(|own| own.uid() == 0);
    caps::drop(None, Inheritable, CAP_SYS_NICE)?;
    // Root regains its whole bounding set with each program that it starts.
    if is_root && caps::has_cap(None, Bounding, CAP_SYS_NICE)? {
        caps::drop(None, Bounding, CAP_SYS_NICE)?;
    }
    Ok(())
}

//! The protocols and the campaigns, against a real PX4 SITL build with SIH:
//!
//!     PX4_BUILD=../PX4-Autopilot/build/px4_sitl_default cargo test --test px4
#![cfg(all(test, unix))]

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// Below those that campaigns use. PX4 listens for a ground station on port 18570 plus this.
const INSTANCE: u16 = 9;
const GUARD: &str = include_str!("../assets/sitl/guard.sh");

fn build() -> PathBuf {
    let named = std::env::var_os("PX4_BUILD").expect("name a PX4 SITL build in PX4_BUILD");
    Path::new(&named).canonicalize().expect("PX4_BUILD")
}

#[track_caller]
fn fmubench(folder: &Path, arguments: &[&str], code: i32) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fmubench"));
    command.args(arguments).current_dir(folder).env("FMUBENCH_STATE_DIR", folder.join("state"));
    let output = command.stdin(Stdio::null()).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{arguments:?}:\n{text}");
    text
}

/// PX4 with its own simulator. It ends when this is dropped, or when the test is killed.
struct Px4(Child);

impl Px4 {
    fn start() -> Self {
        // Root would give PX4 real-time priority, with which it can starve the computer.
        #[cfg(target_os = "linux")]
        for set in [caps::CapSet::Inheritable, caps::CapSet::Bounding] {
            caps::drop(None, set, caps::Capability::CAP_SYS_NICE).ok();
        }
        // The guard removes this folder.
        let work = tempfile::tempdir_in("/tmp").unwrap().keep();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", GUARD]).args([&work, &build().join("bin/px4")]);
        command.args(["-d", "-i", &INSTANCE.to_string()]).arg(build().join("etc"));
        command.env("PX4_SYS_AUTOSTART", "10040").env("PX4_SIMULATOR", "sihsim");
        command.current_dir(work).stdin(Stdio::piped()).stderr(Stdio::null()).process_group(0);
        Self(command.spawn().unwrap())
    }
}

impl Drop for Px4 {
    fn drop(&mut self) {
        // This closes the guard's standard input first.
        self.0.wait().ok();
    }
}

#[test]
fn the_shell_parameters_missions_and_files_work() {
    let folder = TempDir::new().unwrap();
    let _px4 = Px4::start();
    let link = format!("udpout:127.0.0.1:{}", 18570 + INSTANCE);
    let run = |arguments: &[&str]| fmubench(folder.path(), arguments, 0);

    assert!(run(&["shell", &link, "-c", "ver all"]).contains("PX4 git-hash"));
    run(&["params", "save", &link, "saved.params"]);
    run(&["params", "diff", &link, "saved.params"]);
    // SITL cannot reboot.
    run(&["test", "param_stress", &link, "--iterations=10", "--skip-reboot"]);
    run(&["test", "mission_stress", &link, "--iterations=2"]);
    run(&["test", "log_transfer", &link]);
    assert!(run(&["get", &link]).contains("log/"));
}

#[test]
fn weak_motors_are_held_and_a_dead_one_is_a_crash() {
    let folder = TempDir::new().unwrap();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/campaign/db.json");
    fs::copy(example, folder.path().join("db.json")).unwrap();
    let px4 = format!("--px4={}", build().display());
    fmubench(folder.path(), &["campaign", "run", "db.json", &px4, "--fail-at=catastrophic"], 1);

    let run = folder.path().join("bench_reports").read_dir().unwrap().next().unwrap().unwrap();
    let report = fs::read(run.path().join("campaign.json")).unwrap();
    let report: Value = serde_json::from_slice(&report).unwrap();
    let [weak, dead] = [0, 1].map(|case| &report["cases"][case]);
    assert_eq!(weak["outcome"], "pass", "{}", weak["reason"]);
    assert_eq!(dead["outcome"], "fail");
    assert!(dead["assessment"]["crash"].is_object(), "{}", dead["assessment"]);
}

/// The rows of `results.csv` after flying the example scenarios, each cut down to its verdict and
/// its outcome.
fn scenarios(more: &[&str], code: i32) -> Vec<String> {
    let folder = TempDir::new().unwrap();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/campaign/failsafes.ron");
    let px4 = format!("--px4={}", build().display());
    let run = ["campaign", "run", example.to_str().unwrap(), &px4, "--jobs=2"];
    fmubench(folder.path(), &[&run, more].concat(), code);
    let run = folder.path().join("bench_reports").read_dir().unwrap().next().unwrap().unwrap();
    let rows = csv::Reader::from_path(run.path().join("results.csv")).unwrap().into_records();
    rows.map(Result::unwrap).map(|row| format!("{} {}", &row[3], &row[4])).collect()
}

#[test]
fn the_example_failsafes_hold() {
    let [taken_over, unharmed] = ["pass failsafe", "pass nominal"];
    assert_eq!(scenarios(&[], 0), [taken_over, taken_over, unharmed, taken_over, taken_over]);
}

#[test]
fn a_failsafe_that_is_off_or_that_loses_the_vehicle_fails_its_case() {
    let flown = scenarios(&["--cases=1,5", "--param=COM_LOW_BAT_ACT=0", "--vary=wind=8"], 1);
    assert_eq!(flown, ["fail nominal", "fail lost"]);
}

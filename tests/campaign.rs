//! `fmubench campaign`, as a user runs it.
#![cfg(test)]

use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::cargo::cargo_bin_cmd;
use tempfile::TempDir;

struct Ran {
    code: i32,
    /// Standard output, then standard error.
    said: String,
}

fn campaign(folder: &Path, arguments: &str) -> Ran {
    let mut command = cargo_bin_cmd!("fmubench");
    command.current_dir(folder).env("FMUBENCH_STATE_DIR", folder).arg("campaign");
    let output = command.args(arguments.split(' ')).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    Ran { code: output.status.code().unwrap(), said }
}

/// A folder that holds the examples.
fn examples() -> TempDir {
    let folder = TempDir::with_prefix("a space").unwrap();
    for name in ["db.json", "failsafes.ron", "scoring.ron"] {
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/campaign").join(name);
        fs::copy(example, folder.path().join(name)).unwrap();
    }
    folder
}

fn corpus() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/corpus/autotest").canonicalize().unwrap()
}

#[test]
fn cases_read_the_same_after_a_round_trip_through_a_library() {
    let folder = examples();
    let run = |arguments| campaign(folder.path(), arguments);
    assert_eq!(run("import db.json case.db").code, 0);
    assert_eq!(run("export case.db keyed.json --dialect keyed").code, 0);
    let [before, after] = ["check db.json", "check keyed.json"].map(|check| run(check).said);
    assert_eq!(before.split_once('\n').unwrap().1, after.split_once('\n').unwrap().1);
    assert!(before.ends_with("3 of 3 cases can be flown.\n"), "{before}");

    let again = run("export case.db keyed.json");
    assert!(again.code == 2 && again.said.contains("--force"), "{}", again.said);
}

#[test]
fn the_example_scenarios_and_exported_cases_can_be_flown() {
    let folder = examples();
    let run = |arguments| campaign(folder.path(), arguments).said;
    assert!(run("check failsafes.ron").ends_with("5 of 5 cases can be flown.\n"));
    assert!(run("export db.json cases.ron").starts_with("cases.ron: 3 cases as scenarios"));
    assert!(
        run("check cases.ron").contains("inject motor commands: motor 1 x 0.6, motor 2 x 0.8\n")
    );
    let exported = fs::read_to_string(folder.path().join("cases.ron")).unwrap();
    assert!(exported.contains(" Motor(number: 2, factor: 0.8),\n"), "{exported}");
    assert!(run("check cases.ron db.json").contains("cannot fly in one campaign"));
}

#[test]
fn a_printed_vehicle_can_be_flown_as_it_is() {
    let folder = examples();
    let run = |arguments: &str| campaign(folder.path(), arguments).said;
    let names = run("vehicle");
    assert_eq!(names.lines().count(), 5);
    for name in names.lines() {
        fs::write(folder.path().join("mine.ron"), run(&format!("vehicle {name}"))).unwrap();
        let said = run("check failsafes.ron --cases 1 --vehicle-file mine.ron");
        assert!(said.contains("(mine.ron)") && said.ends_with("can be flown.\n"), "{said}");
    }
}

#[test]
fn a_search_ends_with_the_two_values_on_either_side_of_the_edge() {
    let folder = examples();
    let case = r#"(version: 1, cases: [(name: "far", variables: {"north": 0}, expect: [EndsNearHome(metres: 3)],
        steps: [Offboard(north: "north", east: 0, height: 1.5), Wait(3)])])"#;
    fs::write(folder.path().join("far.ron"), case).unwrap();
    let ran = campaign(folder.path(), "search far.ron sim: --allow-arming --vary north=0..6:6");
    assert!(
        ran.code == 0 && ran.said.ends_with("passes at 0, and fails at 6.\n0 6\n"),
        "{}",
        ran.said
    );
}

#[test]
#[ignore = "needs ../shared/released"]
fn a_released_campaign_resumes_and_keeps_a_library_in_step() {
    let folder = TempDir::new().unwrap();
    let released = corpus().join("../../released/30fa9e8");
    let record = released.join("campaign/20261229T050330Z_campaign/campaign.jsonl");
    for (from, to) in [(record, "campaign.jsonl"), (released.join("db.json"), "db.json")] {
        fs::write(folder.path().join(to), fs::read(from).unwrap()).unwrap();
    }
    let ran = campaign(folder.path(), "run db.json sim: --allow-arming --resume . --library a.db");
    assert!(ran.code == 0 && ran.said.contains("3 cases: 3 passed"), "{}", ran.said);
    assert!(!ran.said.contains("case 1: starting"), "{}", ran.said);
    let library = rusqlite::Connection::open(folder.path().join("a.db")).unwrap();
    let flown =
        library.query_one("SELECT group_concat(CaseID) FROM TEST_RESULT", [], |row| row.get(0));
    assert_eq!(flown, Ok("2,3".to_owned()));
}

#[test]
fn a_scoring_file_sets_the_bounds() {
    let folder = examples();
    fs::write(folder.path().join("height.csv"), "0,0,0.4\n".repeat(40)).unwrap();
    let assess = "assess height.csv --indicator pos --column 2 --rate 10 --fail-at medium";
    assert_eq!(campaign(folder.path(), assess).code, 1);
    let lenient = campaign(folder.path(), &format!("{assess} --scoring scoring.ron"));
    assert!(lenient.code == 0 && lenient.said.contains("Score: 0.780"), "{}", lenient.said);
}

#[test]
fn a_folder_that_is_no_px4_build_is_refused_before_anything_is_written() {
    let folder = examples();
    let ran = campaign(folder.path(), "run db.json --px4 .");
    assert!(ran.code == 2 && ran.said.contains("not a built PX4 SITL folder"), "{}", ran.said);
    assert!(!folder.path().join("bench_reports").exists());
}

/// The examples, in a folder that passes for a build whose `px4` is this script.
#[cfg(unix)]
fn build(script: &str) -> TempDir {
    use std::os::unix::fs::PermissionsExt;

    let folder = examples();
    for name in ["bin/px4", "etc/init.d-posix/rcS"] {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    folder
}

/// What a `px4` that runs `script` prints, if fmubench is killed after its first line.
#[cfg(target_os = "linux")]
fn printed_around_a_kill(script: &str) -> Vec<String> {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let folder = build(&format!(r#"exec >"$PIPE"; {script}"#));
    let pipe = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let mut command = Command::new(env!("CARGO_BIN_EXE_fmubench"));
    command.current_dir(&folder).env("PIPE", &pipe).stdout(Stdio::null());
    let mut running = command.args(["campaign", "run", "db.json", "--px4", "."]).spawn().unwrap();
    let mut said = BufReader::new(fs::File::open(&pipe).unwrap()).lines().map(Result::unwrap);
    let first = said.next();
    running.kill().and_then(|()| running.wait()).unwrap();
    // The pipe ends when the last process that holds it has gone.
    first.into_iter().chain(said).collect()
}

#[cfg(target_os = "linux")]
#[test]
fn px4_does_not_outlive_a_kill() {
    assert_eq!(printed_around_a_kill("echo started; sleep 30; echo alive"), ["started"]);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs chrt, and the right to real-time priority"]
fn px4_cannot_take_real_time_priority() {
    let ours = std::process::Command::new("chrt").args(["-f", "1", "true"]).status();
    assert!(ours.unwrap().success(), "this user has no such right for fmubench to take away");
    assert_eq!(printed_around_a_kill("chrt -f 1 true && echo fast || echo plain"), ["plain"]);
}

#[cfg(unix)]
#[test]
fn a_px4_that_cannot_start_is_an_error_and_finishes_no_case() {
    let folder = build("echo no airframe");
    let ran = campaign(folder.path(), "run db.json --px4 . --shard 2/2");
    assert_eq!(ran.code, 3, "{}", ran.said);
    assert!(ran.said.contains("[ERROR] case 2: cannot start PX4: no airframe"), "{}", ran.said);
    assert!(ran.said.contains("1 case: 0 passed"), "{}", ran.said);
    assert!(!fs::read_to_string(folder.path().join("db.json")).unwrap().contains("\"Finished"));
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn every_real_case_file_is_read_or_refused_by_case_and_step() {
    let corpus = corpus();
    let mut codes = Vec::new();
    for kind in ["current", "keyed", "legacy", "sqlite", "text-tokens", "twin"] {
        for file in fs::read_dir(corpus.join(kind)).unwrap() {
            let name = file.unwrap().file_name().into_string().unwrap();
            let Ran { code, said } = campaign(&corpus.join(kind), &format!("check {name}"));
            let last = said.lines().last().unwrap();
            let is_placed =
                last.starts_with(&format!("error: {name}: case ")) && last.contains(": step ");
            assert!(code == 0 || (code == 2 && is_placed), "{said}");
            codes.push(code);
        }
    }
    assert!(codes.contains(&0) && codes.contains(&2));
    let generated = "check sqlite/generated-Quadcopter.db --frame fixedwing --numbering b";
    assert!(campaign(&corpus, generated).said.ends_with("175 of 175 cases can be flown.\n"));
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn the_published_health_values_are_reproduced() {
    let corpus = corpus();
    let read = |name| fs::read_to_string(corpus.join("profust/method").join(name)).unwrap();
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("ang.csv"), format!("0,0,0\n{}", read("truedata_ang.csv")))
        .unwrap();
    let ran =
        campaign(folder.path(), "assess ang.csv --indicator ang --column 0 --rate 130 --series");
    let numbers = |text: &str| text.lines().map(|line| line.parse().unwrap()).collect::<Vec<f64>>();
    let ours = numbers(&ran.said);
    let published = numbers(&read("ProfustSafety_Ang.csv"));
    assert_eq!((ours.len(), published.len()), (225, 225));
    assert!(ours.iter().zip(published).all(|(ours, theirs)| (ours - theirs).abs() < 1e-9));
}

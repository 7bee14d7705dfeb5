//! Holds the source to the rules in `docs/architecture.md`.
#![cfg(test)]

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// Imports may point to a later row, or along a row.
const STACK: &[&[&str]] = &[
    &["cli", "tui"],
    &["terminal"],
    &["station", "campaign", "doctor", "signoff"],
    &["engine"],
    &["compare"],
    &["report"],
    &["profile"],
    &["jobs"],
    &["suite"],
    &["arming", "firmware"],
    &["harness"],
    &["board", "ulog", "crash"],
    &["protocol"],
    &["link"],
    &["host"],
    &["model"],
    &["text"],
];

struct Source {
    /// Relative to `src`, with forward slashes.
    path: String,
    /// Without its unit tests and comments.
    code: String,
}

impl Source {
    fn layer(&self) -> &str {
        self.path.split(['/', '.']).next().unwrap_or_default()
    }

    fn imports(&self) -> BTreeSet<String> {
        let path = Regex::new(r"\bcrate::(\w+|\{)").unwrap();
        path.captures_iter(&self.code).map(|found| found[1].to_owned()).collect()
    }
}

fn sources() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut folders, mut sources): (Vec<PathBuf>, _) = (vec![root.clone()], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.file_stem().is_some_and(|stem| stem == "tests") {
                continue;
            }
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "rs") && folder != root
            {
                let text = fs::read_to_string(&path).unwrap();
                let lines = text.lines().take_while(|line| *line != "mod tests {");
                let code = lines
                    .filter(|line| !line.trim_start().starts_with("//"))
                    .collect::<Vec<_>>()
                    .join("\n");
                let path = path.strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/");
                sources.push(Source { path, code });
            }
        }
    }
    assert!(sources.len() > 50, "the sources were not found");
    sources
}

fn may_import(from: &str, to: &str) -> bool {
    let row = |layer| STACK.iter().position(|row| row.contains(&layer));
    match (from, to) {
        _ if from == to => true,
        ("virtual_board", _) => to == "plant",
        ("plant", _) => false,
        (_, "virtual_board") => matches!(from, "cli" | "engine"),
        (_, "plant") => row(from) <= row("campaign"),
        _ => row(from).zip(row(to)).is_some_and(|(from, to)| from <= to),
    }
}

fn files_with(pattern: &str) -> BTreeSet<String> {
    let pattern = Regex::new(pattern).unwrap();
    sources()
        .into_iter()
        .filter(|source| pattern.is_match(&source.code))
        .map(|source| source.path)
        .collect()
}

#[test]
fn imports_point_down() {
    for source in sources() {
        for import in source.imports() {
            assert!(may_import(source.layer(), &import), "{} imports crate::{import}", source.path);
        }
    }
}

#[test]
fn the_rule_itself_refuses_an_upward_import() {
    assert!(
        !may_import("link", "board")
            && !may_import("virtual_board", "link")
            && !may_import("suite", "virtual_board")
    );
}

#[test]
fn of_the_tests_only_the_flight_can_arm() {
    let mut arming = files_with(r"crate::arming");
    arming.retain(|path| path.starts_with("suite/"));
    assert_eq!(Vec::from_iter(arming), ["suite/flight_mission/mod.rs"]);
}

#[test]
fn only_the_proof_of_simulation_makes_a_permit() {
    assert_eq!(Vec::from_iter(files_with(r"\bPermit::grant")), ["arming/permit.rs"]);
}

#[test]
fn only_the_consent_of_the_sweep_lets_an_output_move() {
    let granting = files_with(r"OutputPermit::grant");
    assert_eq!(Vec::from_iter(granting), ["suite/output_sweep/consent.rs"]);
}

#[test]
fn only_the_front_ends_print_or_read_keys() {
    let printing = files_with(r"\be?print(ln)?!|io::std(in|out|err)\b|crossterm");
    assert!(
        printing
            .iter()
            .all(|path| ["cli/", "tui/", "terminal/"].iter().any(|it| path.starts_with(it))),
        "{printing:?}"
    );
}

#[test]
fn chrono_stays_in_one_module() {
    assert_eq!(Vec::from_iter(files_with(r"\bchrono::")), ["host/clock.rs"]);
}

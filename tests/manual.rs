//! Runs the commands that the tutorial and the README show with their output, and follows the
//! manual's links.
#![cfg(test)]

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use regex::Regex;

/// `...` stands for any lines, and a number for any number.
fn pattern_of(shown: &str) -> Regex {
    let number = Regex::new(r"\d+").unwrap();
    let line = |line: &str| match line {
        "..." => r"(?:.*\n)*".to_owned(),
        line => number.replace_all(&regex::escape(line), r"\d+").into_owned() + r"\n",
    };
    Regex::new(&format!(r"\A{}\z", shown.lines().map(line).collect::<String>())).unwrap()
}

/// Gives how many commands the page has.
fn try_examples(page: &str) -> usize {
    let home = tempfile::tempdir().unwrap();
    let page = page.replace("\r\n", "\n");
    let example = Regex::new(r"(?s)```console\n\$ fmubench ([^\n]*)\n(.*?)```").unwrap();
    for (_, [words, shown]) in example.captures_iter(&page).map(|found| found.extract()) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fmubench"));
        command.args(words.split(' ')).current_dir(&home).stdin(Stdio::null());
        let printed = String::from_utf8(command.output().unwrap().stdout).unwrap();
        assert!(pattern_of(shown).is_match(&printed), "`{words}` printed:\n{printed}");
    }
    example.find_iter(&page).count()
}

#[test]
fn the_tutorial_shows_what_the_program_prints() {
    let tutorial = include_str!("../docs/tutorial.md");
    assert_eq!(try_examples(tutorial), tutorial.matches("$ ").count());
}

#[test]
fn so_does_the_readme() {
    assert_eq!(try_examples(include_str!("../README.md")), 1);
}

#[test]
fn every_link_leads_to_a_page_and_a_heading_and_every_page_is_listed() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain(["README.md", "CONTRIBUTING.md"].map(|name| root.join(name)));
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let mut faults = Vec::new();
    for page in pages.filter(|page| page.extension().is_some_and(|it| it == "md")) {
        let name = page.file_name().unwrap().to_str().unwrap();
        let is_listed = include_str!("../docs/SUMMARY.md").contains(&format!("({name})"));
        if !is_listed && name.starts_with(char::is_lowercase) {
            faults.push(format!("{name} is not in SUMMARY.md"));
        }
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = page.with_file_name(if found[1].is_empty() { name } else { &found[1] });
            let text = fs::read_to_string(&target).unwrap_or_default();
            let mut anchors = text.lines().filter(|line| line.starts_with('#')).map(anchor);
            if !target.exists() || found.get(2).is_some_and(|it| !anchors.any(|a| a == it.as_str()))
            {
                faults.push(format!("{name}: {}", &found[0]));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}

//! Explains a failed check: what it rests on, what usually causes it, and what to look at next.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use serde::Deserialize;
use tokio::time::Instant;

use crate::board::{Board, IncidentKind};
use crate::link::Status;
use crate::model::Explanation;
use crate::text;

const MAX_LINES: usize = 6;
const MAX_LINE_CHARS: usize = 160;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// What the board said longer ago than this is about something else.
const RECENT: Duration = Duration::from_secs(15);
const MAX_SAID: usize = 3;

static ADVICE: LazyLock<Vec<Advice>> =
    LazyLock::new(|| ron::from_str(include_str!("../../assets/advice.ron")).unwrap_or_default());

/// An empty list fits anything.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Advice {
    tests: Vec<String>,
    /// A `*` stands for any characters.
    checks: Vec<String>,
    /// One of them is in the check's detail.
    words: Vec<String>,
    causes: Vec<String>,
    next: String,
    /// The state of the link is no evidence for it.
    is_not_the_boards: bool,
}

/// A check that has failed, and what the test has offered as its grounds.
pub(super) struct Failure<'a> {
    pub test: &'a str,
    pub check: &'a str,
    pub detail: &'a str,
    pub lines: &'a [String],
    pub file: Option<&'a Path>,
    /// The shell lines since the last check, with what they printed.
    pub commands: &'a [(String, String)],
}

impl Failure<'_> {
    pub fn explain(&self, board: &Board) -> Explanation {
        let advice = ADVICE.iter().find(|advice| advice.fits(self));
        let mut evidence = self.grounds();
        if advice.is_some_and(|advice| advice.is_not_the_boards) && evidence.is_empty() {
            evidence.push(self.detail.to_owned());
        }
        if !board.is_present() || self.check == IncidentKind::Reboot.check() {
            let crash = board.recorded_crash();
            evidence.extend(crash.iter().flat_map(|crash| board.describe_crash(crash)));
            let is_told = board.is_present() || self.detail.contains("debug UART");
            evidence.extend(board.diagnose_boot().filter(|_| !is_told));
        }
        evidence.extend(said_lately(board));
        if evidence.is_empty() {
            evidence.push(link_state(board));
        }
        Explanation {
            evidence: evidence.iter().map(|line| text::one_line(line)).collect(),
            causes: advice.map(|advice| advice.causes.clone()).unwrap_or_default(),
            next_command: advice.map(|advice| advice.next.clone()).unwrap_or_default(),
        }
    }

    fn grounds(&self) -> Vec<String> {
        if !self.lines.is_empty() {
            return self.lines.to_vec();
        }
        let saved = self.file.and_then(|file| text::read_lossy(file, MAX_FILE_BYTES).ok());
        if let Some(saved) = saved {
            return excerpt(&saved, self.detail, MAX_LINES);
        }
        let each = MAX_LINES / self.commands.len().max(1);
        let of_command = |(line, printed): &(String, String)| {
            [format!("nsh> {line}")].into_iter().chain(excerpt(printed, self.detail, each))
        };
        self.commands.iter().flat_map(of_command).collect()
    }
}

impl Advice {
    fn fits(&self, Failure { test, check, detail, .. }: &Failure<'_>) -> bool {
        let any = |list: &[String], fits: &dyn Fn(&str) -> bool| {
            list.is_empty() || list.iter().any(|it| fits(it))
        };
        let is_named = |pattern: &str| match pattern.split_once('*') {
            Some((start, end)) => check.starts_with(start) && check.ends_with(end),
            None => *check == pattern,
        };
        any(&self.tests, &|name| name == *test)
            && any(&self.checks, &is_named)
            && any(&self.words, &|word| detail.contains(word))
    }
}

/// The lines that have most of the finding's rarer words, or else the last ones.
fn excerpt(printed: &str, finding: &str, most: usize) -> Vec<String> {
    let printed = text::plain(printed);
    let lines: Vec<_> = printed.lines().filter(|line| !line.trim().is_empty()).collect();
    let is_rare = |word: &&str| lines.iter().filter(|line| line.contains(word)).count() <= most;
    let words = finding.split(|c: char| !c.is_alphanumeric() && c != '_');
    let words: BTreeSet<_> =
        words.filter(|word| word.len() >= 4).take(40).filter(is_rare).collect();
    let score = |line: &str| words.iter().filter(|word| line.contains(*word)).count();
    let best = lines.iter().map(|line| score(line)).max().unwrap_or(0);
    let chosen: Vec<_> = lines.iter().filter(|line| score(line) * 2 >= best).collect();
    let last = chosen.iter().skip(chosen.len().saturating_sub(most));
    last.map(|line| format!("{:.MAX_LINE_CHARS$}", text::one_line(line))).collect()
}

/// PX4 sends most things both as an event and as a text, so the texts are for when it cannot.
fn said_lately(board: &Board) -> Vec<String> {
    let since = Instant::now().checked_sub(RECENT).unwrap_or_else(Instant::now);
    let events = board.events_since(since).into_iter();
    let mut said: Vec<_> =
        events.filter(|it| it.severity.is_warning_or_worse()).map(|it| it.text).collect();
    if said.is_empty() {
        board.link().status(|status| {
            let texts = status.texts.iter().filter(|(at, _)| *at >= since);
            said.extend(texts.map(|(_, text)| text.clone()));
        });
    }
    said.dedup();
    let last = said.iter().skip(said.len().saturating_sub(MAX_SAID));
    last.map(|text| format!("the board said: {text}")).collect()
}

fn link_state(board: &Board) -> String {
    let link = board.link();
    if !board.is_present() && !link.status(Status::is_heard) {
        return format!("{}: {}", link.full_name(), link.diagnosis());
    }
    link.status(|status| {
        let uptime = status.uptime.unwrap_or_default().as_secs();
        let totals = status.totals;
        format!(
            "the board has been up for {uptime} s; {link} has had {} frames, lost {} and repeated {} requests",
            totals.frames, totals.lost, totals.retries
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::shell::hazard;

    #[test]
    fn all_advice_has_causes_and_a_harmless_command_and_the_last_fits_anything() {
        for advice in ADVICE.iter() {
            assert!(!advice.causes.is_empty() && !advice.next.is_empty(), "{advice:?}");
            assert_eq!(hazard(&advice.next), None);
            assert!(
                advice
                    .tests
                    .iter()
                    .all(|test| { crate::suite::find(test).is_ok() || test == crate::model::GATE }),
                "{advice:?}"
            );
        }
        let last = ADVICE.last().unwrap();
        assert!(last.tests.is_empty() && last.checks.is_empty() && last.words.is_empty());
    }

    #[test]
    fn the_lines_that_name_the_finding_are_picked() {
        let top = "PID COMMAND STACK\n1 hpwork 20/900\n2 navigator 1940/2000\n3 gps 5/900\n";
        assert_eq!(excerpt(top, "navigator has 60 B", 2), ["2 navigator 1940/2000"]);
        assert_eq!(excerpt(top, "no match", 1), ["3 gps 5/900"]);
    }
}

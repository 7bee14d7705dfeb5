//! The ledger for people: how the line is doing, and what became of one board.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::figure::Figure;
use super::{Attempt, Boards, Verdict};
use crate::text;

const MOST_LISTED: usize = 10;

/// Yield and failures for each profile.
pub fn summary(attempts: &[Attempt]) -> Vec<String> {
    let groups = groups(attempts).into_iter();
    let sections = groups.map(|group| [vec![group.heading], group.lines].concat());
    sections.collect::<Vec<_>>().join(&String::new())
}

/// As [`summary`], with each measurement's spread, and last those that need looking at.
pub fn statistics(attempts: &[Attempt]) -> Vec<String> {
    let section = |Group { heading, lines, attempts }: Group| {
        let figures = Figure::all_of(&attempts);
        let width = figures.iter().map(|it| it.label.chars().count()).max().unwrap_or(0);
        let row = |label: &str, cells: [String; 7]| {
            let [units, mean, deviation, range, limits, cpk, drift] = cells;
            format!(
                "  {label:width$}  {units:>5}  {mean:>9}  {deviation:>9}  {range:>19}  {limits:>15}  {cpk:>6}  {drift}"
            )
        };
        let head = figures.first().map(|_| row("Measurement", Figure::HEADINGS.map(str::to_owned)));
        let rows = figures.iter().map(|figure| row(&figure.label, figure.cells()));
        let warnings = figures.iter().filter_map(Figure::warning);
        let table = head.into_iter().chain(rows).chain(warnings.map(|it| format!("[WARN] {it}")));
        [vec![heading], lines, table.collect()].concat()
    };
    groups(attempts).into_iter().map(section).collect::<Vec<_>>().join(&String::new())
}

/// The attempts with one profile. Virtual boards are counted apart from real ones.
pub(super) struct Group<'a> {
    pub heading: String,
    /// Its yields and its commonest failures.
    pub lines: Vec<String>,
    pub attempts: Vec<&'a Attempt>,
}

pub(super) fn groups(attempts: &[Attempt]) -> Vec<Group<'_>> {
    let boards = Boards::of(attempts);
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for attempt in attempts {
        groups.entry((attempt.is_virtual, &attempt.profile)).or_default().push(attempt);
    }
    let groups = groups.into_iter().map(|((is_virtual, profile), attempts)| {
        let kind = if is_virtual { ", on VIRTUAL boards" } else { "" };
        let heading = format!("Profile {}{kind}", text::one_line(profile));
        let lines = [yields(&attempts, &boards), failures(&attempts, &boards)].concat();
        Group { heading, lines, attempts }
    });
    groups.collect()
}

/// Only a pass or a failure says anything of a board, so only those count towards a yield.
fn yields<'a>(attempts: &[&'a Attempt], boards: &Boards<'a>) -> Vec<String> {
    let mut verdicts = BTreeMap::<_, usize>::new();
    let mut first_and_last = BTreeMap::new();
    for attempt in attempts {
        *verdicts.entry(attempt.verdict).or_default() += 1;
        if let Verdict::Pass | Verdict::Fail = attempt.verdict {
            let passed = attempt.verdict == Verdict::Pass;
            first_and_last.entry(boards.behind(attempt)).or_insert((passed, passed)).1 = passed;
        }
    }
    let share = |passed: usize| match first_and_last.len() {
        0 => "no board has passed or failed yet".to_owned(),
        all => format!("{:.1}% ({passed} of {all})", passed as f64 * 100.0 / all as f64),
    };
    let counts: Vec<_> = verdicts.iter().map(|(verdict, n)| format!("{n} {verdict}")).collect();
    vec![
        format!("  Attempts          {}: {}", attempts.len(), counts.join(", ")),
        format!("  First-pass yield  {}", share(first_and_last.values().filter(|it| it.0).count())),
        format!("  After retests     {}", share(first_and_last.values().filter(|it| it.1).count())),
    ]
}

/// By boards, so that one board that is tried ten times does not head the list.
fn failures<'a>(attempts: &[&'a Attempt], boards: &Boards<'a>) -> Vec<String> {
    let mut victims = BTreeMap::<_, BTreeSet<_>>::new();
    for attempt in attempts.iter().filter(|attempt| attempt.verdict == Verdict::Fail) {
        for failure in &attempt.failures {
            victims.entry(failure).or_default().insert(boards.behind(attempt));
        }
    }
    let mut ranked: Vec<_> =
        victims.into_iter().map(|(name, all)| (Reverse(all.len()), name)).collect();
    ranked.sort();
    let heading = ranked.first().map(|_| "  Commonest failures, by boards".to_owned());
    let row =
        |(Reverse(count), name): &(_, &String)| format!("  {count:>6}  {}", text::one_line(name));
    heading.into_iter().chain(ranked.iter().take(MOST_LISTED).map(row)).collect()
}

/// Each attempt, with what it ran on and where its report is.
pub fn history(attempts: &[Attempt]) -> Vec<String> {
    let describe = |attempt: &Attempt| {
        let facts = attempt.facts().into_iter().map(|(label, value)| (label, Some(value)));
        let lists = [
            ("Override", &attempt.overrides),
            ("Not tested", &attempt.untested),
            ("Warning", &attempt.warnings),
        ];
        let listed = lists
            .into_iter()
            .flat_map(|(label, items)| items.iter().map(move |item| (label, Some(item.clone()))));
        let fact = |(label, value): (&str, Option<String>)| {
            Some(format!("  {label:<14}{}", text::one_line(&value?)))
        };
        let heading = format!("{} {attempt}", text::one_line(&attempt.started));
        let facts = facts.chain(listed).filter_map(fact);
        std::iter::once(heading).chain(facts).collect::<Vec<_>>()
    };
    attempts.iter().flat_map(describe).collect()
}

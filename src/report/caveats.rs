//! What stands beside a run's verdict: what was not tested, and what failed but only warns.

use crate::model::Tolerated;

/// Of each kind. `events.jsonl` has the rest.
const MOST_LINES: usize = 40;

#[derive(Debug, Default)]
pub(super) struct Caveats {
    untested: Vec<String>,
    tolerated: Vec<String>,
}

impl Caveats {
    pub fn untested(&mut self, test: &str, what: &str) {
        add(&mut self.untested, format!("{test}: {what}"));
    }

    pub fn tolerated(&mut self, test: &str, check: &Tolerated) {
        add(&mut self.tolerated, format!("{test}: {check}"));
    }

    /// Each heading that has lines, with them.
    pub fn sections(&self) -> Vec<(&'static str, Vec<String>)> {
        let sections = [
            ("Not tested on this board", self.untested.clone()),
            ("Failed, but only a warning", self.tolerated.clone()),
        ];
        sections.into_iter().filter(|(_, lines)| !lines.is_empty()).collect()
    }
}

/// A test that is repeated says the same again.
fn add(lines: &mut Vec<String>, line: String) {
    if lines.len() <= MOST_LINES && !lines.contains(&line) {
        lines.push(if lines.len() < MOST_LINES { line } else { "and more".to_owned() });
    }
}

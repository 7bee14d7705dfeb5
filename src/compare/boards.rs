//! Folders of runs on many boards, and which board is to be compared with which.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Comparison, NothingInCommon, Trend};
use crate::model::Identity;
use crate::report::{Results, runs_in};
use crate::text::{self, Source};

/// For each board, its runs on the firmware that it ran last, as one.
#[derive(Debug)]
pub struct Boards(Vec<Results>);

impl Boards {
    /// `path` is a run, or a folder that holds runs at any depth.
    pub fn load(path: &Path) -> Result<Self, Source> {
        let runs = runs_in(&[path])?.into_iter().map(|run| Results::load(&run));
        Ok(Self::of(runs.collect::<Result<_, _>>()?))
    }

    /// Runs that never reached a board count only if there are no others.
    pub fn of(mut runs: Vec<Results>) -> Self {
        if runs.iter().any(|run| run.identity.is_some()) {
            runs.retain(|run| run.identity.is_some());
        }
        runs.sort_by(|a, b| b.started.cmp(&a.started));
        let mut boards = BTreeMap::<_, Results>::new();
        for run in runs {
            let guid = run.identity.as_ref().map(|identity| identity.guid.clone());
            match boards.get_mut(&guid) {
                Some(newest) if newest.identity == run.identity => {
                    newest.tests.extend(run.tests);
                    newest.queue.extend(run.queue);
                }
                Some(_) => {}
                None => drop(boards.insert(guid, run)),
            }
        }
        Self(boards.into_values().collect())
    }

    /// The same board, or else one of its type.
    pub fn counterpart(&self, run: &Results) -> Option<&Results> {
        let like =
            |is_like: fn(&Results, &Results) -> bool| self.0.iter().find(|it| is_like(it, run));
        like(is_same_board).or_else(|| like(is_same_type))
    }

    /// A board of OLD for which NEW has none of its type is worse: nobody can say that it works.
    pub fn compare(&self, new: &Self) -> Result<Comparison, NothingInCommon> {
        if let ([old], [new]) = (&self.0[..], &new.0[..]) {
            return Comparison::of(old, new);
        }
        let mut all = Comparison::default();
        for run in &new.0 {
            match self.counterpart(run).map(|old| Comparison::of(old, run)) {
                Some(Ok(one)) => all.add(&label(run), one),
                Some(Err(nothing)) => {
                    all.changes.push((Trend::Worse, format!("{}: {nothing}", label(run))));
                }
                None => {
                    all.changes.push((Trend::Changed, format!("{}: only NEW has it", label(run))));
                }
            }
        }
        for old in self.0.iter().filter(|old| !new.0.iter().any(|it| is_same_board(it, old))) {
            let has_stand_in = new.0.iter().any(|run| {
                is_same_type(old, run) && !self.0.iter().any(|it| is_same_board(it, run))
            });
            if !has_stand_in {
                all.changes.push((Trend::Worse, format!("{}: NEW has no run on it", label(old))));
            }
        }
        all.changes.sort_by_key(|(trend, _)| *trend);
        if all.tests == 0 { Err(NothingInCommon) } else { Ok(all) }
    }
}

impl Comparison {
    fn add(&mut self, board: &str, one: Self) {
        self.heading.push(format!("BOARD: {board}"));
        self.heading.extend(one.heading);
        self.changes.extend(
            one.changes.into_iter().map(|(trend, what)| (trend, format!("{board}: {what}"))),
        );
        self.tests += one.tests;
        self.steady_figures += one.steady_figures;
    }
}

fn identities<'a>(a: &'a Results, b: &'a Results) -> Option<(&'a Identity, &'a Identity)> {
    a.identity.as_ref().zip(b.identity.as_ref())
}

fn is_same_board(a: &Results, b: &Results) -> bool {
    identities(a, b).is_some_and(|(a, b)| a.guid == b.guid)
}

fn is_same_type(a: &Results, b: &Results) -> bool {
    identities(a, b).is_some_and(|(a, b)| a.hw_arch.is_some() && a.hw_arch == b.hw_arch)
}

fn label(run: &Results) -> String {
    let Identity { hw_arch, guid, .. } = run.identity.clone().unwrap_or_default();
    text::one_line(&format!("{} {guid}", hw_arch.as_deref().unwrap_or("board")))
}

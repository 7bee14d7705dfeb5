//! A slot as a front end sees it.

use super::ledger::Attempt;
use crate::model::{Instruction, Progress};

#[derive(Clone, Debug)]
pub struct Tile<'a> {
    pub name: &'a str,
    pub view: View<'a>,
    /// The latest thing that the operator should look into.
    pub warning: Option<String>,
}

#[derive(Clone, Debug)]
pub enum View<'a> {
    Empty {
        last: Option<&'a Attempt>,
    },
    /// The board's serial number is being asked for.
    Naming,
    Testing(&'a Attempt, &'a Testing, Progress),
    Judged(&'a Attempt),
}

#[derive(Clone, Debug, Default)]
pub struct Testing {
    pub test: String,
    /// The firmware gate counts as one.
    pub tests_done: usize,
    pub tests: usize,
    pub instruction: Option<Instruction>,
    pub is_asking: bool,
}

//! Qualifies PX4 flight controllers on a desk.
//!
//! The product is the `fmubench` program. As a library it offers one thing: that same [`Program`]
//! with a [`Test`] of your own added, as `examples/own_test.rs` shows.

mod api;
mod arming;
mod board;
mod campaign;
mod cli;
mod compare;
mod crash;
mod doctor;
mod engine;
mod firmware;
mod harness;
mod host;
mod jobs;
mod link;
mod model;
mod plant;
mod profile;
mod protocol;
mod report;
mod signoff;
mod station;
mod suite;
mod terminal;
#[cfg(test)]
mod testing;
mod text;
mod tui;
mod ulog;
mod virtual_board;

pub use api::{Bench, Program, Stop, Test};

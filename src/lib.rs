//! Qualifies PX4 flight controllers on a desk.
//!
//! The product is the `fmubench` program. As a library it offers one thing: that same [`Program`]
//! with a [`Test`] of your own added, as `examples/own_test.rs` shows.

mod api;
mod board;
mod campaign;
mod cli;
mod engine;
mod firmware;
mod flight;
mod harness;
mod line;
mod link;
mod model;
mod plant;
mod profile;
mod protocol;
mod report;
mod sim;
mod suite;
mod tui;

pub use api::{Bench, Program, Stop, Test};

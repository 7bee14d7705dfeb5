//! Qualifies PX4 flight controllers on a desk.
//!
//! The product is the `fmubench` program; `docs/architecture.md` describes its layers.

mod board;
mod campaign;
mod cli;
mod engine;
mod firmware;
mod flight;
mod harness;
mod link;
mod model;
mod plant;
mod profile;
mod protocol;
mod report;
mod sim;
mod suite;
mod tui;

pub use cli::main;

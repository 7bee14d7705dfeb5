//! Qualifies PX4 flight controllers on a desk.
//!
//! The product is the `fmubench` program; `docs/architecture.md` describes its layers.

mod board;
mod cli;
mod firmware;
mod model;

pub use cli::main;

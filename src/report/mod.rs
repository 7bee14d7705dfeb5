//! Folds events into what people and programs read.

pub mod campaign;
mod lines;

pub use lines::{Layout, Lines};

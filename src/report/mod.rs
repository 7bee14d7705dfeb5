//! Folds events into what people and programs read.

mod lines;

pub use lines::{Layout, Lines};

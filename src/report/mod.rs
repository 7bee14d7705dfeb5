//! Folds events into what people and programs read.

mod bounded;
pub mod campaign;
mod fold;
mod html;
mod junit;
mod lines;
mod plot;
mod recorder;
mod results;
#[cfg(test)]
mod tests;

pub use lines::{Layout, Lines};
pub use recorder::Recorder;

//! Folds a run's events into its folder, its printed lines and its reports.

pub mod bounded;
pub mod caveats;
pub mod event_log;
mod fold;
pub mod folders;
pub mod html;
pub mod junit;
pub mod lines;
pub mod log;
pub mod markup;
pub mod plot;
pub mod recorder;
pub mod results;
#[cfg(test)]
pub mod samples;
mod search;
#[cfg(test)]
mod tests;

pub use fold::Fold;
pub use lines::{Layout, Lines};
pub use recorder::Recorder;
pub use results::Results;
pub use search::runs_in;

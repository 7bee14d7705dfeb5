//! Folds events into what people and programs read.

mod bounded;
pub mod campaign;
mod caveats;
mod compare;
mod fold;
mod html;
mod junit;
pub mod ledger;
mod lines;
mod markup;
mod plot;
mod recorder;
mod results;
#[cfg(test)]
mod samples;
mod search;
mod signoff;
#[cfg(test)]
mod tests;

pub use compare::Comparison;
pub use lines::{Layout, Lines};
pub use recorder::Recorder;
pub use results::Results;
pub use search::runs_in;
pub use signoff::{Signoff, Terms, Waiver};

//! What a test is handed, and what a test is.

mod bench;
mod operator;
pub mod options;
mod stop;
mod stored_plan;
mod test;
mod warn_only;

pub use bench::{Bench, Grants, Workplace};
pub use operator::Operator;
pub use stop::{OrFail, Stop};
pub use test::{Demand, Job, Needs, Test, TestKind};
pub use warn_only::WarnOnly;

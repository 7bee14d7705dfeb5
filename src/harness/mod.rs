//! What a test is handed, and what a test is.

mod bench;
pub mod calibration;
pub mod capabilities;
mod consent;
pub mod crash_report;
mod explanation;
pub mod fixture;
mod job;
pub mod log_file;
mod operator;
pub mod options;
mod planned;
mod power;
pub mod statistics;
mod stop;
mod stored_plan;
mod test;
pub mod topics;
mod warn_only;

pub use bench::{Bench, BoardContext, Permissions};
pub use job::{Access, DeclaredCheck, Job};
pub use operator::Operator;
pub use planned::PlannedTest;
pub use stop::{OrFail, Stop};
pub use test::{Needs, Test, TestKind};
pub use warn_only::WarnOnly;

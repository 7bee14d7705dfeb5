//! Fault campaigns: from case files to reports.
//!
//! `cases` reads RflySim's files and `scenario` our own. Both give a `script`, and `plan` deals
//! those into rounds. `flight` is one case from boot to its last step, with no I/O; `sitl` and
//! `hitl` connect it to an autopilot, and `safety` judges it. `runner` flies the rounds, `assess`
//! gives RflySim's score, and `archive` and `report` write what came of them.

mod archive;
pub mod assess;
pub mod cases;
pub mod comparison;
pub mod dataset;
pub mod fleet;
pub mod flight;
pub mod hitl;
mod json_syntax;
mod keys;
pub mod plan;
pub mod report;
mod result;
pub mod runner;
pub mod safety;
pub mod scenario;
pub mod script;
pub mod sitl;
mod source;
pub mod vision;

pub use self::plan::{CampaignPlan, Flight, PlanOptions, Round, Shard, SimMode};
pub use self::result::{CaseResult, FlightId, Gates};
pub use self::source::{CaseSource, Selection, Sources, counted};

/// Whether `results.csv` or a data set has a column of this name, besides those of the variables.
fn is_column_name(name: &str) -> bool {
    report::is_figure(name) || archive::samples::is_column(name)
}

//! Fault campaigns in RflySim's protocol: from case files to reports.
//!
//! `cases` and `script` read the files, and `plan` deals them into rounds. `flight` is one case from
//! boot to its last step, with no I/O; `sitl` and `hitl` connect it to an autopilot. `runner` flies
//! the rounds, `assess` scores them, and `archive` and `report` write what came of them.

mod archive;
pub mod assess;
pub mod cases;
mod fleet;
pub mod flight;
pub mod hitl;
mod json_syntax;
mod keys;
pub mod plan;
pub mod report;
mod result;
pub mod runner;
pub mod script;
pub mod sitl;
mod source;
pub mod vision;

pub use self::plan::{CampaignPlan, Flight, PlanOptions, Round, Shard, SimMode};
pub use self::result::{CaseResult, FlightId};
pub use self::source::{CaseSource, Selection, counted};

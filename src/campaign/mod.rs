//! Fault campaigns in RflySim's protocol: case files, and how one case is flown and scored.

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
mod settings;
pub mod sitl;
mod source;
pub mod vision;

pub use self::plan::{CampaignPlan, Flight, PlanOptions, Round, Shard, SimMode};
pub use self::result::{CaseResult, FlightId};
pub use self::source::{CaseSource, Selection, counted};

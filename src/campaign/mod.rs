//! Fault campaigns in RflySim's protocol: case files, and how one case is flown and scored.

pub mod assess;
pub mod cases;
mod fleet;
mod json_syntax;
mod keys;
pub mod plan;
mod refusal;
mod result;
pub mod script;
mod settings;
pub mod sortie;
mod source;
pub mod tables;
pub mod vision;

pub use self::plan::{Flight, Plan, PlanOptions, Round, Setting, Shard};
pub use self::refusal::{Place, Refusal};
pub use self::result::{CaseResult, FlightId};
pub use self::source::{Selection, Source, counted};

//! Simulated flight on a real board: consent, proof of simulation, and the flight itself.

mod consent;
mod output_drivers;
mod permit;
pub mod readiness;
pub mod route;
mod simulation;
pub mod tracker;
mod vehicle;

pub use consent::Consent;
pub use output_drivers::io_functions;
pub use permit::arm;
pub use simulation::{Simulation, activity, enter, stay};

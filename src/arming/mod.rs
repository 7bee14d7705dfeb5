//! What must come before a board is armed: consent, the change to simulation, and the proof of it.

mod consent;
mod output_drivers;
mod permit;
mod simulation;
mod vehicle;

pub use consent::Consent;
pub use output_drivers::io_functions;
pub use permit::arm;
pub use simulation::{Simulation, activity, enter, stay};

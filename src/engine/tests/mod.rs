//! The whole engine against the virtual board, on paused time.

mod abuse;
mod broken_boards;
mod consent;
pub mod desk;
mod fixtures;
mod forwarding;
mod getting;
mod healthy_boards;
mod keeping;
mod parameters;
mod profiles;
mod restoring;
mod shell;
mod stock_boards;
mod vehicles;
mod watching;

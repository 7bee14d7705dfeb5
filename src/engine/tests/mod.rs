//! The whole engine against the virtual board, on paused time.

mod abuse;
mod bring_up;
mod broken_boards;
mod calibrating;
mod commands;
mod consent;
mod debugging;
pub mod fixture;
mod forwarding;
mod getting;
mod healthy_boards;
mod jigs;
mod keeping;
mod ordering;
mod panics;
mod parameters;
mod power;
mod profiles;
mod putting;
mod records;
mod restoring;
mod scripts;
mod shell;
mod stock_boards;
mod vehicles;
mod watching;

//! One board across reboots, and what it prints and stores.

pub mod nsh;
pub mod ulog;

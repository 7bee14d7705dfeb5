//! The full-screen front end.
//!
//! Each screen is a state that messages change and that is drawn whole. Only its driver does I/O,
//! so every screen can be tested without a terminal.

pub mod campaign;
pub mod console;
mod keys;
mod screen;
pub mod start;
pub mod station;
#[cfg(test)]
mod testing;
mod theme;
mod widgets;

pub use self::screen::Screen;

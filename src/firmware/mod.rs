//! `.px4` images, where they come from, and the bootloader that takes them.

pub mod boards;
mod bootloader;
mod checkout;
mod hash;
mod image;
pub mod release;
mod target;

pub use bootloader::{Bootloader, Step};
pub use checkout::{Build, BuildError, Checkout};
pub use hash::GitHash;
pub use image::Image;
#[cfg(test)]
pub use image::sample;
pub use target::BuildTarget;

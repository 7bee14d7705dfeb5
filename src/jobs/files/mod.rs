//! Files on their way to the board and from it.

mod copy;
mod get;
mod logs;
mod put;

pub use self::get::{Get, entries};
pub use self::put::{Put, PutAll};
use crate::harness::{Bench, Stop};
use crate::model::{BenchError, Exit};

/// `typed` is from the top of the card, unless it starts with `/`. `card` ends in a slash.
fn on_board(card: &str, typed: &str) -> String {
    let path = match typed.trim() {
        absolute if absolute.starts_with('/') => absolute.to_owned(),
        relative => format!("{card}{}", relative.trim_start_matches("./")),
    };
    // NuttX does not find a folder by a name that ends in a slash.
    Some(path.trim_end_matches('/')).filter(|path| !path.is_empty()).unwrap_or("/").to_owned()
}

fn conclude(bench: &Bench, check: &str, ended: Result<(), BenchError>) -> Result<(), Stop> {
    ended.map_err(|error| {
        bench.fail(check, &error);
        Stop::Exit(if matches!(error, BenchError::Host(_)) { Exit::Setup } else { Exit::Failed })
    })
}

//! Whether a connector has something plugged in. An empty one looks like a dead one, so silence
//! fails a board only if somebody has said that it should not be silent.

use super::{Bench, Stop};

/// Whether the operator, or the flag for a jig, says that `request` has been carried out. Skips if
/// the operator passes it over.
pub async fn is_promised(
    bench: &Bench,
    no_prompt: bool,
    title: &str,
    request: &str,
) -> Result<bool, Stop> {
    if no_prompt || !bench.operator.is_present() {
        return Ok(no_prompt);
    }
    if bench.operator.does(title, request).await { Ok(true) } else { Err(passed_over()) }
}

pub fn passed_over() -> Stop {
    Stop::skip("the operator passed it over")
}

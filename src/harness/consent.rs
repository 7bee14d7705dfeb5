//! Consent to what could arm the board or drive its outputs, outside a simulation.

use super::Bench;
use crate::model::BenchError;
use crate::protocol::shell::{Risk, hazard};

impl Bench {
    /// Asks the operator about a line for the shell, unless it is harmless or its risk is `allowed`.
    pub async fn consent_to(&self, line: &str, allowed: Option<Risk>) -> Result<(), BenchError> {
        let Some(effect) = hazard(line).filter(|effect| allowed < Some(effect.risk)) else {
            return Ok(());
        };
        let body = format!(
            "`{line}` {effect}.\nThis is the real thing, not a simulation. Take the propellers off first."
        );
        if self.operator.types("arm", "Send this command?", &body).await {
            return Ok(());
        }
        Err(BenchError::host(format!("`{line}` {effect}, and was not sent without consent")))
    }
}

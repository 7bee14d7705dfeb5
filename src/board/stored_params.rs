//! What only the shell can tell of the parameters: MAVLink does not say which are off their
//! defaults, and does not list those that no running module uses.

use std::time::Duration;

use tokio::time::sleep;

use super::Board;
use super::nsh::ParamShow;
use crate::model::BenchError;
use crate::protocol::params::{self, MAX_NAME_BYTES, Params};

const SHOW_LIMIT: Duration = Duration::from_secs(20);
const EXPORT_NAME: &str = "fmubench_params.bson";
const EXPORT_LIMIT: Duration = Duration::from_secs(15);
const EXPORT_TRIES: u32 = 4;
const EXPORT_PAUSE: Duration = Duration::from_millis(700);

impl Board {
    /// Names the parameters that are not at their defaults, and adds to `listed` those that it lacks.
    pub async fn stored_params(&self, listed: &mut Params) -> Result<Vec<String>, BenchError> {
        let output =
            self.shell.query_parsable("param show -c", SHOW_LIMIT, ParamShow::parse).await?;
        let shown = ParamShow::parse(&output.raw)
            .map_err(|cause| BenchError::board(format_args!("{cause}: {}", output.summary())))?;
        let names: Vec<_> = shown.params.into_keys().filter(|name| is_name(name)).collect();
        for name in &names {
            if !listed.contains_key(name) {
                let unlisted = params::read_if_present(&self.link, name).await?;
                listed.extend(unlisted.map(|value| (name.clone(), value)));
            }
        }
        Ok(names)
    }

    /// Has the board write its parameters to its card, and gives the path if it could. It will not
    /// wait for an autosave, but fails (`param_export` in `src/lib/parameters/parameters.cpp`).
    pub async fn export_params(&self) -> Result<Option<String>, BenchError> {
        let root = self.card_root().await?;
        let path = format!("{}/{EXPORT_NAME}", if root.is_empty() { "." } else { &root });
        self.write_journal(|journal| journal.temp_files.push(path.clone())).await?;
        let mut tries = 0;
        loop {
            let output = self.shell.query(&format!("param save {path}"), EXPORT_LIMIT).await?;
            tries += 1;
            if output.succeeded == Some(true) {
                return Ok(Some(path));
            } else if tries == EXPORT_TRIES {
                let cause = output.summary();
                self.events
                    .warn(format_args!("only the journal holds the old parameters: {cause}"));
                return Ok(None);
            }
            sleep(EXPORT_PAUSE).await;
        }
    }
}

/// The board's words go back into its shell, where anything else could be a wildcard or a command.
fn is_name(word: &str) -> bool {
    word.len() <= MAX_NAME_BYTES
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_or_a_command_is_no_name() {
        assert!(is_name("CA_ROTOR0_PX") && !is_name("CA_*") && !is_name("A;reboot"));
    }
}

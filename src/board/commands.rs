//! Which commands a board's build has.

use std::time::Duration;

use super::Board;
use super::nsh::Help;
use crate::model::Fault;
use crate::protocol::shell::Output;

const HELP_LIMIT: Duration = Duration::from_secs(10);

impl Board {
    /// The commands that `help` lists. nsh also says "not found" of one that it lacks the RAM to
    /// start (`apps/nshlib/nsh_parse.c`), so those words alone do not show that a build lacks it.
    pub async fn commands(&self) -> Result<Help, Fault> {
        Ok(Help::parse(&self.shell.query("help", HELP_LIMIT).await?.raw)?)
    }

    /// Whether the build has a command that `refusal` says was not found.
    pub async fn lists_command(&self, name: &str, refusal: &Output) -> Result<bool, Fault> {
        // SITL's own shell starts no task, and so means what it says.
        if refusal.raw.contains("Invalid command: ") {
            return Ok(false);
        }
        Ok(self.commands().await?.commands.contains(name))
    }
}

//! The flags that say which firmware is being tested.

use crate::engine::Gate;
use crate::firmware::GitHash;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Firmware")]
pub struct GateFlags {
    /// Test whatever firmware is on the board
    #[arg(long, group = "gate")]
    any_firmware: bool,
    /// Test only if the board runs this git hash (7 digits or more)
    #[arg(long, group = "gate", value_name = "PREFIX")]
    expect_hash: Option<GitHash>,
}

impl GateFlags {
    pub fn choice(&self) -> Gate {
        match &self.expect_hash {
            Some(hash) => Gate::Expect(hash.clone()),
            None if self.any_firmware => Gate::Any,
            None => Gate::Ask,
        }
    }
}

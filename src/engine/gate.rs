//! The firmware gate: no test runs on firmware that nobody has named.

use super::recovery;
use crate::board::ConnectError;
use crate::firmware::GitHash;
use crate::harness::Bench;
use crate::model::{Exit, Firmware, Identity};

const KEPT: &str = "kept firmware already on the board";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gate {
    /// The operator chooses.
    Ask,
    Any,
    Expect(GitHash),
}

/// Reports its findings as checks, and gives the run's exit code if it does not pass.
pub(super) async fn pass(bench: &Bench, gate: &Gate) -> Result<Firmware, Exit> {
    if *gate == Gate::Ask && !bench.operator.is_present() {
        let choices = "--any-firmware or --expect-hash PREFIX";
        bench.fail("firmware_gate", format_args!("say which firmware is being tested: {choices}"));
        return Err(Exit::Setup);
    }
    let Identity { git_hash, .. } = connect(bench).await?;
    recovery::clear_the_way(bench).await?;
    let (passed, detail, source) = match gate {
        Gate::Any => (true, format!("any-firmware: testing {git_hash} as-is"), KEPT),
        Gate::Expect(hash) => {
            (hash.matches(&git_hash), format!("board reports {git_hash} , expected {hash}"), KEPT)
        }
        Gate::Ask => {
            if !bench
                .operator
                .agrees("Firmware", &format!("Test {git_hash}, which is on the board?"))
                .await
            {
                bench.fail("firmware_gate", "aborted by operator");
                return Err(Exit::Setup);
            }
            (
                true,
                format!("operator kept current firmware {git_hash}"),
                "operator kept firmware already on the board",
            )
        }
    };
    if !bench.check("firmware_identity", passed, detail) {
        return Err(Exit::Failed);
    }
    Ok(Firmware { source: source.to_owned(), image_sha256: None })
}

async fn connect(bench: &Bench) -> Result<Identity, Exit> {
    bench.doing("connecting");
    bench.board.connect(bench.connect_timeout).await.map_err(|error| {
        let check =
            if matches!(error, ConnectError::NoIdentity(_)) { "board_identity" } else { "connect" };
        bench.fail(check, error);
        Exit::Setup
    })
}

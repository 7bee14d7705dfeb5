//! Waits out a restart that a profile's command has set off.

use crate::board::REBOOT_LIMIT;
use crate::harness::Bench;
use crate::model::{BenchError, Deadline};
use crate::protocol::params;

/// The restart is proved by the board's uptime. `cause` names it in a stall.
pub async fn await_boot(bench: &Bench, cause: &str) -> Result<(), BenchError> {
    let link = bench.link();
    let deadline = Deadline::after(REBOOT_LIMIT);
    let reboots = bench.board.epoch().reboots;
    let restarted = deadline.wait(link.until(|status| (status.reboots != reboots).then_some(())));
    let stall = || deadline.stall(cause).on(link).reached("the board did not boot afresh");
    restarted.await.ok_or_else(stall)?;
    bench.board.confirm(link, REBOOT_LIMIT).await?;
    Ok(params::wait_for_boot(link).await?)
}

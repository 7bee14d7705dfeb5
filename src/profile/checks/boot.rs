//! The restarts that a profile asks for.

use crate::board::REBOOT_LIMIT;
use crate::harness::{Bench, OrFail, Stop, log_file};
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

/// Saves first, so that the new boot has what the checks before it have set.
pub async fn reboot(bench: &Bench, name: &str) -> Result<(), Stop> {
    log_file::spare_from_boots(bench, 1).await?;
    bench.board.save_params().await.or_fail(name)?;
    let took = bench.board.reboot(REBOOT_LIMIT).await.or_fail(name)?;
    bench.pass(name, format_args!("the board has booted afresh, in {:.1}s", took.as_secs_f64()));
    Ok(())
}

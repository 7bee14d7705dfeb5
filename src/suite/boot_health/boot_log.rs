//! What the board printed as it booted.

use super::limits::{MAX_NAMED, some};
use crate::board::REBOOT_LIMIT;
use crate::board::nsh::{BootLog, Breakage};
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::{Bench, OrFail, Stop, log_file};
use crate::model::Quirk;

const CHECK: &str = "boot log";

/// Judges `log`, and gives one that reaches back to the start of a boot, if there is one.
///
/// The board is restarted if its parameters did not load, which blank storage causes too, or if a
/// whole log is `wanted` or the debug UART is being read, and no whole one is to be had.
pub async fn judge(bench: &Bench, mut log: BootLog, wanted: bool) -> Result<Option<BootLog>, Stop> {
    if let Some(recorded) = recorded(bench)? {
        log.absorb(&recorded);
    }
    let wanted = wanted || bench.board.debug_uart().is_some();
    let failed_to_import = log.has(Breakage::ParameterImport);
    if !failed_to_import && (log.is_whole || !wanted) {
        report(bench, &log);
        return Ok(Some(log).filter(|log| log.is_whole));
    }
    let again = match after_a_restart(bench, failed_to_import).await {
        Err(Stop::Skip(cause)) => {
            bench.untested("a fresh boot log", cause);
            if !bench.board.capabilities().await.lacks("dmesg") {
                report(bench, &log);
            }
            return Ok(Some(log).filter(|log| log.is_whole));
        }
        again => again?,
    };
    if failed_to_import && !again.has(Breakage::ParameterImport) {
        log.lines.retain(|line| !line.is_about_parameter_import());
        if bench.board.capabilities().await.quirks.contains(&Quirk::BlankStorageIsAnError) {
            bench.note("parameter storage was blank or unreadable; it loads after a save");
        } else {
            bench.warn("parameter storage was unreadable; it loads after a save");
        }
    }
    log.absorb(&again);
    report(bench, &log);
    Ok(Some(again))
}

/// Judges this boot as the debug UART heard it, if it did.
pub fn judge_recorded(bench: &Bench) -> Result<(), Stop> {
    if let Some(log) = recorded(bench)? {
        report(bench, &log);
    }
    Ok(())
}

fn recorded(bench: &Bench) -> Result<Option<BootLog>, Stop> {
    let Some(boot) = bench.board.recorded_boot() else { return Ok(None) };
    bench.cite_text("boot_on_debug_uart.txt", &boot)?;
    Ok(BootLog::parse(&boot).ok())
}

async fn after_a_restart(bench: &Bench, save: bool) -> Result<BootLog, Stop> {
    bench.doing("restarting, for a new boot log");
    bench.board.journal_running_log().await.or_fail("journal")?;
    log_file::spare_from_boots(bench, 1).await?;
    if save {
        bench.board.save_params().await.or_fail(CHECK)?;
    }
    bench.board.reboot(REBOOT_LIMIT).await.or_fail(CHECK)?;
    if let Some(recorded) = recorded(bench)? {
        return Ok(recorded);
    }
    if let Some(diagnosis) = bench.board.diagnose_boot() {
        bench.warn(format_args!("this board's boot was not heard; {diagnosis}"));
    }
    let output = capabilities::query_parsable(bench, CHECK, "dmesg", COMMAND_LIMIT, BootLog::parse);
    let Some(output) = output.await? else {
        return Err(Stop::skip(capabilities::lack_of("dmesg")));
    };
    bench.cite_text("dmesg_after_restart.txt", &output.raw)?;
    Ok(BootLog { is_whole: true, ..BootLog::parse(&output.raw).or_fail(CHECK)? })
}

/// For a board that has just booted from parameters that it saved. A copy on the card would hide
/// storage that cannot be read (`ROMFS/px4fmu_common/init.d/rcS`).
pub async fn judge_import(bench: &Bench, check: &str) -> Result<(), Stop> {
    let output = capabilities::query_parsable(bench, check, "dmesg", COMMAND_LIMIT, BootLog::parse);
    let log = output.await?.and_then(|output| BootLog::parse(&output.raw).ok());
    if log.is_some_and(|log| log.has(Breakage::ParameterImport)) {
        bench.fail(check, "parameter storage cannot be read after a save and a reboot");
    }
    Ok(())
}

fn report(bench: &Bench, log: &BootLog) {
    let fatal = some(log.fatal().map(|line| format!("[{}] {}", line.module, line.text)));
    if !fatal.is_empty() {
        return bench.fail(CHECK, fatal);
    }
    let errors: Vec<_> = log.lines.iter().filter(|line| line.is_error).collect();
    let part = if log.is_whole { "" } else { " in what is left of it" };
    bench.pass(CHECK, format_args!("no sign of a fault{part}; {} other error(s)", errors.len()));
    for line in errors.iter().take(MAX_NAMED) {
        bench.warn(format_args!("boot log: [{}] {}", line.module, line.text));
    }
    if !log.is_whole {
        bench.untested("the start of the boot log", "`dmesg` does not reach back to it");
    }
}

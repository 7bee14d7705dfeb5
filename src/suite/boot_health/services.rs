//! Asks the I/O processor, the card and dataman themselves, since what they said at the boot may be
//! long gone from `dmesg`.

use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::{Bench, OrFail, Stop};
use crate::model::BenchError;
use crate::protocol::ftp::Ftp;
use crate::protocol::params::{self, Value};
use crate::protocol::shell::Output;

/// The link is deaf while the board reads a file, so a larger one is left alone.
const LARGEST_READ: u64 = 1 << 20;

pub async fn judge_io_processor(bench: &Bench) -> Result<(), Stop> {
    match bench.board.capabilities().await.has_io_processor {
        Some(true) => judge_status(bench, "io processor", "px4io status").await?,
        Some(false) => {}
        None => bench.untested("the I/O processor", "`px4io supported` got no answer"),
    }
    Ok(())
}

pub async fn judge_dataman(bench: &Bench) -> Result<(), Stop> {
    const CHECK: &str = "dataman";
    const SWITCHED_OFF: i32 = -1;
    if is_set(bench, CHECK, "SYS_DM_BACKEND", SWITCHED_OFF).await? {
        return Ok(());
    }
    judge_status(bench, CHECK, "dataman status").await
}

/// It only reads. Writing is for `storage_stress`.
pub async fn judge_card(bench: &Bench) -> Result<(), Stop> {
    const CHECK: &str = "card";
    if !capabilities::has_card(bench).await? {
        if !is_set(bench, CHECK, "COM_ARM_SDCARD", 0).await? {
            bench.fail(CHECK, "none is mounted, and COM_ARM_SDCARD asks for one");
        }
        return Ok(());
    }
    match read_a_file(bench).await {
        Ok(Some(path)) => bench.pass(CHECK, format_args!("it is mounted, and {path} can be read")),
        Ok(None) => bench.pass(CHECK, "it is mounted; it has no file, so reading was not tried"),
        // MAVFTP can be switched off for a link, and log_transfer is there to judge it.
        Err(BenchError::Stall(stall)) => bench.untested("reading the card", stall),
        Err(error) => return Err(error).or_fail(CHECK),
    }
    Ok(())
}

/// Has the board read the smallest file in the card's root.
async fn read_a_file(bench: &Bench) -> Result<Option<String>, BenchError> {
    let root = bench.board.card_root().await?;
    let entries = bench.board.list(&root).await?;
    // PX4 rewrites the copy of its parameters at any time.
    let settled = entries.iter().filter(|entry| !entry.name.starts_with("param"));
    let files = settled.filter_map(|entry| Some((entry.size?, &entry.name)));
    let Some((size, name)) = files.filter(|(size, _)| (1..=LARGEST_READ).contains(size)).min()
    else {
        return Ok(None);
    };
    let path = format!("{root}/{name}");
    Ftp::new(bench.link()).crc(&path, size as u32).await?;
    Ok(Some(path))
}

async fn judge_status(bench: &Bench, check: &str, line: &str) -> Result<(), Stop> {
    bench.doing(line);
    match capabilities::query(bench, check, line, COMMAND_LIMIT).await? {
        None => bench.untested(check, capabilities::lack_of(line)),
        Some(output) if output.raw.contains("not running") => {
            bench.fail(check, format_args!("it should run, and `{line}` says that it does not"));
        }
        Some(output @ Output { succeeded: Some(false), .. }) => {
            bench.fail(check, format_args!("`{line}` failed: {}", output.summary()));
        }
        Some(Output { succeeded: Some(true), .. }) => bench.pass(check, "it runs"),
        Some(_) => bench.untested(check, format_args!("the link lost the end of `{line}`")),
    }
    Ok(())
}

async fn is_set(bench: &Bench, check: &str, name: &str, value: i32) -> Result<bool, Stop> {
    Ok(params::read_if_present(bench.link(), name).await.or_fail(check)? == Some(Value::Int(value)))
}

//! Reads the chips that keep parameters and calibration. `mtd rwtest` and `mtd erase` are never
//! run: the one can corrupt them in a power cut, and the other destroys them.

use std::time::Duration;

use crate::board::nsh::{BootLog, MtdStatus};
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::{Bench, OrFail, Stop, Test};
use crate::protocol::shell::Output;

/// An EEPROM on I2C takes some seconds.
const READ_LIMIT: Duration = Duration::from_mins(1);
const SUCCESS: &str = "readtest OK";

#[derive(Debug, clap::Args)]
pub struct ParameterStorage {}

impl Test for ParameterStorage {
    const NAME: &str = "parameter_storage";
    const ABOUT: &str = "Read the chips that keep parameters and calibration; write nothing";

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        capabilities::require_part(bench, "mtd", "chip of its own for parameters").await?;
        judge_boot_log(bench).await?;
        let status =
            bench.shell().query("param status", COMMAND_LIMIT).await.or_fail("partition")?;
        let status = status.text();
        let file = status.lines().find_map(|line| Some(line.split_once("] file: ")?.1.trim()));
        let partition = file.filter(|file| file.starts_with("/fs/mtd"));
        let MtdStatus { partitions } =
            capabilities::read(bench, "mtd status", MtdStatus::parse).await?;
        match partition {
            Some(path) if partitions.values().any(|paths| paths.contains(path)) => {
                bench.pass("partition", format_args!("parameters are kept in {path}"));
            }
            Some(path) => bench.fail("partition", format_args!("no chip has answered for {path}")),
            None if partitions.is_empty() => {
                return Err(Stop::skip("this board keeps its parameters in no chip of their own"));
            }
            None => bench.untested("where the parameters are kept", "that is none of these chips"),
        }
        for (instance, paths) in partitions {
            let check = format!("read {instance}");
            let line = format!("mtd readtest -i {instance}");
            bench.doing(&line);
            let has_ended = |output: &Output| output.raw.contains(SUCCESS) || output.is_whole();
            let output = bench.shell().query_until(&line, READ_LIMIT, has_ended).await;
            let output = output.or_fail(&check)?;
            bench.cite_text("mtd_readtest.txt", &output.text())?;
            let paths = Vec::from_iter(paths).join(", ");
            if lacks_read_test(&output.raw) {
                bench.untested(format_args!("reading {paths}"), "this build has no `mtd readtest`");
                continue;
            }
            let detail = format_args!("{paths}: {}", output.summary());
            bench.check(check, output.raw.contains(SUCCESS), detail);
        }
        Ok(())
    }
}

/// A build for a small flash has neither the test nor a word of help (`src/systemcmds/mtd/mtd.cpp`).
fn lacks_read_test(output: &str) -> bool {
    [SUCCESS, "reading ", "ERROR"].iter().all(|word| !output.contains(word))
}

/// `mtd status` leaves out a chip that did not answer, and a release then keeps its parameters on
/// the card. Only the boot log tells (`platforms/nuttx/src/px4/common/px4_mtd.cpp`).
async fn judge_boot_log(bench: &Bench) -> Result<(), Stop> {
    const CHECK: &str = "chips";
    const FOR_PARAMETERS: &str = "class 1";
    let output = capabilities::query(bench, CHECK, "dmesg", COMMAND_LIMIT).await?;
    let log = output.and_then(|output| BootLog::parse(&output.raw).ok()).unwrap_or_default();
    for line in log.lines.iter().filter(|line| line.text.starts_with("mtd failure")) {
        if line.text.ends_with(FOR_PARAMETERS) {
            bench.fail(CHECK, format_args!("the one for parameters did not start: {}", line.text));
        } else {
            bench.warn(format_args!("an EEPROM is dead, or is not fitted: {}", line.text));
        }
    }
    if !log.is_whole {
        bench.untested("whether each chip started", "`dmesg` does not reach back to the boot");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_without_the_read_test_is_told_from_a_chip_that_fails_it() {
        assert!(lacks_read_test(""));
        assert!(!lacks_read_test("reading /fs/mtd_params expecting 32768 bytes\n"));
        assert!(!lacks_read_test("ERROR [mtd] Failed to get partition size\n"));
    }
}

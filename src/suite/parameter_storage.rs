//! Reads the chips that keep parameters and calibration. `mtd rwtest` and `mtd erase` are never
//! run: the one can corrupt them in a power cut, and the other destroys them.

use std::time::Duration;

use crate::board::nsh::MtdStatus;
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
            let detail = format_args!("{paths}: {}", output.summary());
            bench.check(check, output.raw.contains(SUCCESS), detail);
        }
        Ok(())
    }
}

//! `fmubench calibrate`: the test of that name, with the sensor as its first word.

use clap::ValueEnum;

use super::connection::{CONNECTION_HELP, LinkFlags};
use super::job;
use super::run::RunFlags;
use crate::engine::{Command, RunKind};
use crate::harness::{PlannedTest, TestKind};
use crate::link::Endpoint;
use crate::model::Exit;
use crate::report::Layout;
use crate::suite::{Calibrate, CalibratedSensor};
use crate::terminal;

/// Calibrate a sensor; a failed or cancelled calibration leaves the old values
#[derive(Debug, clap::Args)]
pub struct Args {
    /// What to calibrate
    #[arg(ignore_case = true)]
    sensor: CalibratedSensor,
    #[arg(help = CONNECTION_HELP)]
    connection: Endpoint,
    /// Also overwrite the board's factory storage, which outlasts a reset of its parameters
    #[arg(long)]
    factory: bool,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    link: LinkFlags,
}

pub async fn run(Args { sensor, connection, factory, run, link }: Args) -> Exit {
    let sensor = sensor.to_possible_value().unwrap_or_default();
    let mut test = PlannedTest::new(&TestKind::of::<Calibrate>());
    let set = test.set("sensor", sensor.get_name());
    if let Err(bad) = set.and_then(|()| test.set("factory", &factory.to_string())) {
        return terminal::setup_error(bad);
    }
    let command = Command::Run(run.plan(RunKind::Single, vec![test]));
    job::run(link.setup(connection, None), command, Layout::Single).await
}

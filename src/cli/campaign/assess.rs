//! `fmubench campaign assess`.

use std::path::PathBuf;

use super::{number, rate, say};
use crate::campaign::assess::{
    Column, Indicator, Level, Notation, Quantity, Score, Scoring, Signal, read_column,
};
use crate::campaign::counted;
use crate::model::Exit;
use crate::terminal;
use crate::text::InputError;

/// Score one column of any recording
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Samples at a steady rate, one in each row
    #[arg(value_name = "CSV")]
    file: PathBuf,
    /// What the column holds
    #[arg(long, value_enum, ignore_case = true)]
    indicator: Quantity,
    /// The column, counted from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    column: usize,
    #[command(flatten)]
    notation: Notation,
    /// Rows per second
    #[arg(long, value_name = "HZ", value_parser = rate)]
    rate: f64,
    /// What a velocity or a position should be [default: 0]
    #[arg(long, value_parser = number, allow_negative_numbers = true)]
    target: Option<f64>,
    /// Take the indicator's bounds and target from this RON file
    #[arg(long, value_name = "RON")]
    scoring: Option<PathBuf>,
    /// Print only the health score of each sample, one on each line
    #[arg(long)]
    series: bool,
    /// Exit with 1 at this level or a worse one
    #[arg(long, value_name = "LEVEL", value_enum, ignore_case = true)]
    fail_at: Option<Level>,
}

pub fn run(args: &Args) -> Result<Exit, InputError> {
    let indicator = match &args.scoring {
        Some(path) => Scoring::read_indicator(path, args.indicator, args.column)?,
        None => Indicator::standard(args.indicator),
    };
    let Column { samples, titles } = read_column(&args.file, args.column, args.notation)?;
    if titles > 0 {
        terminal::complain(format_args!(
            "note: passed over {} above the numbers",
            counted(titles, "row")
        ));
    }
    let target = args.target.or(indicator.target).unwrap_or_default();
    let health = indicator.health(Signal { samples: &samples, rate_hz: args.rate, target });
    let Score { score, level } = Score::of(&[(1.0, health.clone())])
        .ok_or_else(|| InputError::new("the recording is too short to score"))?;
    if args.series {
        for h in health {
            say(format_args!("{h:?}"));
        }
    } else {
        say(format_args!("Samples: {}, giving {} values of h", samples.len(), health.len()));
        say(format_args!("Failure Safety Score: {score:.3}\nFailure Safety Level: {level}"));
    }
    Ok(if args.fail_at.is_some_and(|limit| level >= limit) { Exit::Failed } else { Exit::Passed })
}

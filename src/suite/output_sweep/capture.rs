//! Measures a pulse through a jumper to the board's capture pin (`src/drivers/pwm_input`).

use std::time::Duration;

use tokio::time::sleep;

use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::topics::Topic;
use crate::harness::{Bench, OrFail, Stop};
use crate::model::Deadline;

const CHECK: &str = "capture";
/// In µs. Both timers run from one crystal, or the I/O processor's from its own.
const TOLERANCE: f64 = 20.0;
/// Well within the time for which the board holds an output.
const PULSE_LIMIT: Duration = Duration::from_secs(1);
/// `pwm_out` sets its timers up in its first cycle.
const START_TIME: Duration = Duration::from_secs(1);

pub async fn require(bench: &Bench) -> Result<(), Stop> {
    let has = bench.board.capabilities().await;
    match ["pwm_input", "listener"].into_iter().find(|command| has.lacks(command)) {
        Some(command) => Err(Stop::skip(format_args!(
            "{}, so it cannot read a pulse back; leave out --read-back",
            capabilities::lack_of(command)
        ))),
        None => Ok(()),
    }
}

/// `pwm_out` holds the capture pin's timer until it is stopped, and does without it when it is
/// started again. Only a reboot gives the timer back.
pub async fn start(bench: &Bench) -> Result<(), Stop> {
    for line in ["pwm_out stop", "pwm_input start", "pwm_out start"] {
        let output = bench.shell().run(line, COMMAND_LIMIT).await.or_fail(CHECK)?;
        // `pwm_input` exits with 0 even when DShot has its timer.
        if output.succeeded == Some(false) || output.raw.contains("alloc failed") {
            return Err(Stop::skip(format_args!("`{line}` failed: {}", output.summary())));
        }
    }
    sleep(START_TIME).await;
    Ok(())
}

/// The width of a pulse that is near `commanded`, or else what was seen in its place.
pub async fn measure(bench: &Bench, commanded: u32) -> Result<Result<f64, String>, Stop> {
    let mut last = None;
    let mut topic = Topic::new(bench, "pwm_input");
    let deadline = Deadline::after(PULSE_LIMIT);
    let near = topic.until(&deadline, |sample| {
        last = sample.number("pulse_width").filter(|_| sample.is_newer_than(0.5)).or(last);
        last.filter(|width| (width - f64::from(commanded)).abs() <= TOLERANCE)
    });
    let near = near.await?;
    topic.cite()?;
    Ok(near.ok_or_else(|| match last {
        Some(width) => format!("the pulse is {width} µs where {commanded} is commanded"),
        None => "no pulse reaches the capture pin; is the jumper on?".to_owned(),
    }))
}

//! The second processor that many Pixhawks have, for their MAIN outputs and their RC input.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::sleep;

use crate::board::nsh::{Perf, Sample};
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::options::Band;
use crate::harness::{Bench, OrFail, Stop, Test};
use crate::model::Measurement;

const STATUS: &str = "px4io status";
/// `px4io_status` is published each second.
const INTERVAL: Duration = Duration::from_secs(2);
const MAX_AGE_S: f64 = 3.0;
/// What the driver prints for a register that it could not read (`src/drivers/px4io/px4io.cpp`).
const NO_ANSWER: &str = "protocol 2147483648";

#[derive(Debug, clap::Args)]
pub struct IoProcessor {
    /// The servo rail in volts, which something else must power [default: not judged]
    #[arg(long, value_name = "MIN..MAX")]
    servo_rail: Option<Band>,
}

impl Test for IoProcessor {
    const NAME: &str = "io_processor";
    const ABOUT: &str = "The I/O processor must run without errors; measure the servo rail";

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        capabilities::require_part(bench, "px4io", "I/O processor").await?;
        match bench.board.capabilities().await.has_io_processor {
            Some(true) => {}
            Some(false) => return Err(Stop::skip("this board has no I/O processor")),
            None => return Err(Stop::skip("`px4io supported` got no answer")),
        }
        // The first look clears the alarms, so that the second shows only those that come back.
        let status = async || bench.shell().query(STATUS, COMMAND_LIMIT).await.or_fail("running");
        status().await?;
        sleep(INTERVAL).await;
        let output = status().await?;
        let text = output.text();
        bench.cite_text("px4io_status.txt", &text)?;
        if text.contains("not running") || output.succeeded == Some(false) {
            let finding = format_args!("this board should have one, yet: {}", output.summary());
            return Err(Stop::fail("running", finding));
        } else if text.contains(NO_ANSWER) {
            return Err(Stop::fail("running", "its driver runs, but the chip does not answer"));
        }
        bench.pass("running", "its driver runs");
        let status = Sample::in_status(&text);
        judge_flags(bench, &status);
        self.judge_rail(bench, status.number("voltage_v"));
        judge_counters(bench).await
    }
}

/// `status_fmu_ok` is left out: it is false on a sound board until an output has a function.
fn judge_flags(bench: &Bench, status: &Sample) {
    if status.number("status_init_ok").is_none() {
        return bench.untested("its status", format_args!("`{STATUS}` does not show it"));
    }
    let findings = [
        (!status.is_newer_than(MAX_AGE_S), "it has stopped reporting"),
        (!status.is_set("status_init_ok"), "it has not been set up (status_init_ok)"),
        (status.is_set("alarm_pwm_error"), "it cannot make its pulses (alarm_pwm_error)"),
    ];
    match findings.into_iter().find(|(is_found, _)| *is_found) {
        Some((_, finding)) => bench.fail("status", finding),
        None => bench.pass("status", "fresh, set up, and without an alarm"),
    }
}

impl IoProcessor {
    fn judge_rail(&self, bench: &Bench, volts: Option<f64>) {
        let figure = volts.map(|volts| Measurement::new("servo rail", volts, "V"));
        match (figure, self.servo_rail) {
            (Some(figure), Some(band)) => bench.hold_to_limits(band.limit(figure)),
            (Some(figure), None) => {
                let what = format_args!("the servo rail, which reads {:.2} V", figure.value);
                bench.untested(what, "--servo-rail is not set");
                bench.measure(figure);
            }
            (None, Some(_)) => {
                bench.fail("servo rail", format_args!("`{STATUS}` does not show it"));
            }
            (None, None) => {}
        }
    }
}

/// A few errors at the start are usual, and so is one now and then.
async fn judge_counters(bench: &Bench) -> Result<(), Stop> {
    const CHECK: &str = "error counters";
    let mut looks = BTreeMap::<String, Vec<u64>>::new();
    for _ in 0..3 {
        let Some(output) = capabilities::query(bench, CHECK, "perf", COMMAND_LIMIT).await? else {
            break;
        };
        let counters = Perf::parse(&output.raw).unwrap_or_default().counters.into_iter();
        let ours = counters.filter(|it| it.name.starts_with("px4io") && it.counts_errors());
        let counts: BTreeMap<_, _> = ours.map(|it| (it.name, it.events)).collect();
        for (name, events) in counts {
            looks.entry(name).or_default().push(events);
        }
        sleep(INTERVAL).await;
    }
    bench.cite(None);
    let growing = looks.iter().filter_map(|(name, events)| match events[..] {
        [first, second, third] if first < second && second < third => {
            Some(format!("{name} went from {first} to {third}"))
        }
        _ => None,
    });
    let growing: Vec<_> = growing.collect();
    if looks.is_empty() {
        bench.untested("its error counters", "`perf` does not show them");
    } else if growing.is_empty() {
        bench.pass(CHECK, format_args!("none of {} keeps growing", looks.len()));
    } else {
        bench.fail(CHECK, growing.join("; "));
    }
    Ok(())
}

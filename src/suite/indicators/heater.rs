//! Switches the IMU's heater off and then on (`src/drivers/heater/heater.cpp`). A board warms up by
//! itself too, so the rise that counts is the one beyond its own.

use std::time::Duration;

use tokio::time::sleep;

use crate::harness::topics::Topic;
use crate::harness::{Bench, OrFail, Stop, capabilities};
use crate::model::{Deadline, Measurement};
use crate::protocol::params::{self, Value};

const CHECK: &str = "heater";
/// The second is the name up to v1.17.
const TARGETS: [&str; 2] = ["HEATER1_TEMP", "SENS_IMU_TEMP"];
const OFF_TIME: Duration = Duration::from_secs(15);
const ON_LIMIT: Duration = Duration::from_mins(1);
/// In °C: the step that is asked for, and the most that a kill could leave as the target.
const STEP: f64 = 10.0;
const HIGHEST_TARGET: f64 = 65.0;

pub async fn test(bench: &Bench, min_warming: f64) -> Result<(), Stop> {
    if bench.board.capabilities().await.lacks("listener") {
        return Err(Stop::Skip(capabilities::lack_of("listener")));
    }
    let mut topic = Topic::new(bench, "heater_status");
    let mut name = None;
    for target in TARGETS {
        name = name.or(params::read_if_present(bench.link(), target)
            .await
            .or_fail(CHECK)?
            .map(|_| target));
    }
    let (Some(name), Some(before)) = (name, celsius(&mut topic).await?) else {
        return Err(Stop::skip("none runs; SENS_EN_THERMAL starts it on a board that has one"));
    };
    if topic.fresh(2.0).await?.len() > 1 {
        bench.untested("each heater but the first", "the test knows only one");
    }
    let stopped = || Stop::fail(CHECK, "it has stopped reporting");

    bench.doing("letting the IMU cool");
    bench.board.set_for_now(name, Value::real(0.0), false).await.or_fail(CHECK)?;
    sleep(OFF_TIME).await;
    let cool = celsius(&mut topic).await?.ok_or_else(stopped)?;
    if cool + STEP > HIGHEST_TARGET {
        return Err(Stop::skip(format_args!("the IMU is at {cool:.0} °C even without it")));
    }
    let drift_per_s = (cool - before).max(0.0) / OFF_TIME.as_secs_f64();

    bench.doing("warming the IMU");
    params::write(bench.link(), name, Value::real((cool + STEP) as f32)).await.or_fail(CHECK)?;
    let deadline = Deadline::after(ON_LIMIT);
    let mut warming = 0.0;
    while warming < min_warming && !deadline.has_passed() {
        sleep(Duration::from_secs(1)).await;
        let now = celsius(&mut topic).await?.ok_or_else(stopped)?;
        warming = now - cool - drift_per_s * deadline.elapsed().as_secs_f64();
    }
    topic.cite()?;
    let seconds = deadline.elapsed().as_secs_f64();
    let detail = format_args!("it added {warming:.1} °C in {seconds:.0}s, limit {min_warming}");
    bench.judge(Measurement::new(CHECK, warming, "°C").at_least(min_warming), detail);
    Ok(())
}

async fn celsius(topic: &mut Topic<'_>) -> Result<Option<f64>, Stop> {
    Ok(topic.fresh(2.0).await?.first().and_then(|sample| sample.number("temperature_sensor")))
}

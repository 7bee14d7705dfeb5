//! The error counters of `perf`. Healthy boards count an error or two as they start, so only growth
//! at every look is a finding.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::sleep;

use super::limits::some;
use crate::board::drivers;
use crate::board::nsh::Perf;
use crate::harness::{Bench, OrFail, Stop};

const CHECK: &str = "error counters";
const PERF_LIMIT: Duration = Duration::from_secs(25);
/// Between two looks.
const INTERVAL: Duration = Duration::from_secs(2);
/// A busy moment costs a sound board the odd sample between two looks.
const TOLERATED_GAPS: u64 = 10;
/// What PX4's drivers for IMUs and magnetometers call their counters, as a vendor's will too.
const SENSOR_COUNTERS: [&str; 3] = [": bad transfer", ": bad register", ": fifo overflow"];

/// Looks again, and a third time only if something has grown.
pub async fn judge(bench: &Bench, first: Perf) -> Result<(), Stop> {
    bench.doing("watching the error counters");
    let look = async || {
        let output = bench.shell().query_parsable("perf", PERF_LIMIT, Perf::parse);
        Perf::parse(&output.await.or_fail(CHECK)?.raw).or_fail(CHECK)
    };
    let mut looks = vec![first, look().await?];
    if !growing(&looks).is_empty() {
        sleep(INTERVAL).await;
        looks.push(look().await?);
    }
    let mut faults = Vec::new();
    for (name, steps) in growing(&looks) {
        if means_a_fault(name) && !bench.tolerate(name, format_args!("growing steadily ({steps})"))
        {
            faults.push(format!("{name} ({steps})"));
        }
    }
    if !faults.is_empty() {
        bench.fail(CHECK, format_args!("growing steadily: {}", some(faults)));
        return Ok(());
    }
    bench.pass(CHECK, "no critical counter keeps growing");
    let totals = looks.last().map(errors).unwrap_or_default();
    let totals = totals.iter().map(|(name, counts)| (name, total(counts)));
    let counted = some(totals.filter(|(_, n)| *n > 0).map(|(name, n)| format!("{name} = {n}")));
    if !counted.is_empty() {
        bench.warn(format_args!("errors have been counted: {counted}"));
    }
    Ok(())
}

/// Other drivers count an error each time that they look for something which is not plugged in: a
/// power module (`src/drivers/power_monitor/ina226/ina226.cpp`), an ESC, a rangefinder.
fn means_a_fault(counter: &str) -> bool {
    let counter = counter.to_lowercase();
    let is_of_a_sensor =
        drivers::is_on_board(&counter) || SENSOR_COUNTERS.iter().any(|end| counter.ends_with(end));
    // A magnet on the desk makes that one grow.
    is_of_a_sensor && !counter.starts_with("ina2") && !counter.contains("magnetic sensor overflow")
}

/// The error counters that have grown between each look and the next, with their counts.
fn growing(looks: &[Perf]) -> Vec<(&str, String)> {
    let looks: Vec<_> = looks.iter().map(errors).collect();
    let names = looks.first().into_iter().flat_map(BTreeMap::keys).copied();
    let growth = |name: &str| {
        let counts: Vec<_> = looks.iter().map(|look| look.get(name)).collect::<Option<_>>()?;
        // Every instance of a driver has a counter of this name. If a lossy link has dropped or
        // repeated some, the sums cannot be compared, but the largest still can.
        let are_alike = counts.is_sorted_by(|a, b| a.len() == b.len());
        let figure = |counts: &&Vec<u64>| {
            if are_alike { total(counts) } else { counts.iter().copied().max().unwrap_or(0) }
        };
        let figures: Vec<_> = counts.iter().map(figure).collect();
        let tolerated = if name.ends_with("gap") { TOLERATED_GAPS } else { 0 };
        let steps: Vec<_> = figures.iter().map(u64::to_string).collect();
        (figures.len() > 1 && figures.is_sorted_by(|a, b| b.saturating_sub(*a) > tolerated))
            .then(|| steps.join(", "))
    };
    names.filter_map(|name| Some((name, growth(name)?))).collect()
}

fn errors(perf: &Perf) -> BTreeMap<&str, Vec<u64>> {
    let mut errors = BTreeMap::<_, Vec<_>>::new();
    for counter in perf.counters.iter().filter(|counter| counter.counts_errors()) {
        errors.entry(counter.name.as_str()).or_default().push(counter.events);
    }
    errors
}

fn total(counts: &[u64]) -> u64 {
    counts.iter().fold(0, |sum, &count| sum.saturating_add(count))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grows(name: &str, counts: [u32; 3]) -> bool {
        let look = |n| Perf::parse(&format!("{name}: 90 events\n{name}: {n} events\n")).unwrap();
        !growing(&counts.map(look)).is_empty()
    }

    #[test]
    fn only_growth_at_every_look_counts() {
        let grown = [[2, 2, 2], [2, 9, 9], [2, 3, 4]].map(|n| grows("imu: bad transfer", n));
        assert_eq!(grown, [false, false, true]);
    }

    #[test]
    fn a_trickle_of_data_gaps_is_no_fault() {
        assert!(!grows("vehicle_imu: gyro data gap", [1, 3, 4]));
        assert!(grows("vehicle_imu: gyro data gap", [1, 90, 200]));
    }

    #[test]
    fn what_is_not_plugged_in_is_no_fault_of_the_board() {
        for counter in [
            "ina226_com_err",
            "ina238: bad register",
            "dshot: bdshot error",
            "dshot: serial telem timeout",
            "ms4525do: communication errors",
            "tfmini: com_err",
            "uavcan: gnss: rtcm stream pub failed",
            "ak09916: magnetic sensor overflow",
        ] {
            assert!(!means_a_fault(counter), "{counter}");
        }
        for counter in [
            "bmi088_gyro: FIFO overflow",
            "ms5611: com_err",
            "iis2mdc_comms_errors",
            "px4io: crcerrs",
            "vehicle_imu: accel data gap",
            "acme9000: bad transfer",
        ] {
            assert!(means_a_fault(counter), "{counter}");
        }
    }
}

//! Compares two boot_health folders, ours or px4bench's, without a board.

use std::fmt::Display;
use std::path::Path;

use crate::board::nsh::{Topics, Unreadable, WorkQueues};
use crate::model::{Check, EventKind, has_steady_rate, is_event_topic};
use crate::text;

const MAX_FILE_BYTES: u64 = 4 << 20;
/// `uorb top` counts for 2 s and rounds to whole hertz, so slow topics swing and come and go.
const SLACK_HZ: u32 = 3;
const SLOW_HZ: u32 = 5;

/// The checks and notes, in order. `tolerance` is in percent.
pub fn compare(old: &Path, new: &Path, tolerance: f64) -> Vec<EventKind> {
    if let Some(missing) = [old, new].into_iter().find(|folder| !folder.is_dir()) {
        return vec![check(
            "baseline dir",
            false,
            format!("{} is not a folder", missing.display()),
        )];
    }
    let mut found = match [old, new].map(|folder| read(folder, "uorb_top_1.txt", Topics::parse)) {
        [Err(cause), _] => return vec![check("baseline uorb old", false, cause)],
        [_, Err(cause)] => return vec![check("baseline uorb new", false, cause)],
        [Ok(before), _] if before.rates.is_empty() => {
            return vec![check("baseline uorb old", false, "it lists no topic")];
        }
        [Ok(before), Ok(after)] => {
            let advertised = read(new, "uorb_top_1_a.txt", Topics::parse).ok();
            compare_topics(&before, &after, advertised.as_ref(), tolerance)
        }
    };
    found.push(
        match [old, new].map(|folder| read(folder, "work_queue_status.txt", WorkQueues::parse)) {
            [Ok(before), Ok(after)] => {
                let names = before.queues.iter().map(|queue| queue.name.as_str());
                let gone: Vec<_> = names
                    .filter(|name| after.queues.iter().all(|queue| queue.name != *name))
                    .collect();
                let detail = if gone.is_empty() {
                    format!("all {}", before.queues.len())
                } else {
                    format!("gone: {}", gone.join(", "))
                };
                check("work queues retained", gone.is_empty(), detail)
            }
            [Ok(_), Err(cause)] if new.join("work_queue_status.txt").exists() => {
                check("work queues retained", false, cause)
            }
            [Err(cause), _] | [_, Err(cause)] => {
                note(format!("work queues are not compared: {cause}"))
            }
        },
    );
    found
}

fn compare_topics(
    before: &Topics,
    after: &Topics,
    advertised: Option<&Topics>,
    tolerance: f64,
) -> Vec<EventKind> {
    let mut found = Vec::new();
    let mut compared = 0;
    for (key, &old) in before.rates.iter().filter(|(key, _)| !is_event_topic(key)) {
        let is_gone = advertised.is_some_and(|all| !all.rates.contains_key(key));
        if !is_gone && !has_steady_rate(key) {
            continue;
        }
        found.extend(match after.rates.get(key) {
            None if old >= SLOW_HZ || is_gone => {
                Some(check(&format!("uorb missing {key}"), false, format!("it was at {old} Hz")))
            }
            None => {
                Some(note(format!("{key} was at {old} Hz, too slow to be sure that it is gone")))
            }
            Some(&new) => {
                compared += 1;
                let change = new.abs_diff(old);
                let percent = f64::from(new.abs_diff(old)) * 100.0 / f64::from(old);
                let detail =
                    format!("{old} Hz became {new} Hz ({percent:.0}%, tolerance {tolerance}%)");
                (old > 0 && change > SLACK_HZ && percent > tolerance)
                    .then(|| check(&format!("uorb rate {key}"), false, detail))
            }
        });
    }
    if !found.iter().any(|event| matches!(event, EventKind::Check(_))) {
        found.push(check("uorb rates", compared > 0, format!("{compared} topics compared")));
    }
    let added = after.rates.keys().filter(|key| !before.rates.contains_key(*key));
    found.into_iter().chain(added.map(|key| note(format!("new topic {key}")))).collect()
}

fn read<T>(
    folder: &Path,
    name: &str,
    parse: fn(&str) -> Result<T, Unreadable>,
) -> Result<T, String> {
    let path = folder.join(name);
    let parsed = text::read(&path, MAX_FILE_BYTES)
        .map_err(|error| error.to_string())
        .and_then(|text| parse(&text).map_err(|cause| cause.to_string()));
    parsed.map_err(|cause| format!("{}: {cause}", path.display()))
}

fn check(name: &str, passed: bool, detail: impl Display) -> EventKind {
    EventKind::Check(Check {
        name: text::one_line(name),
        passed,
        detail: text::one_line(&detail.to_string()),
        ..Check::default()
    })
}

fn note(text: impl Display) -> EventKind {
    EventKind::Note { text: text::one_line(&text.to_string()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failures(old: &str, new: &str) -> Vec<String> {
        let [old, new] = [old, new].map(|rows| {
            let folder = tempfile::tempdir().unwrap();
            let capture = format!("\x1b[KTOPIC NAME  INST #SUB RATE #Q SIZE\r\n{rows}");
            std::fs::write(folder.path().join("uorb_top_1.txt"), capture).unwrap();
            folder
        });
        let failed = |event| match event {
            EventKind::Check(Check { name, passed: false, .. }) => Some(name),
            _ => None,
        };
        compare(old.path(), new.path(), 30.0).into_iter().filter_map(failed).collect()
    }

    #[test]
    fn slow_topics_may_swing_and_vanish() {
        let old = "gyro 0 1 800 1 8\nslow 0 1 1 1 8\nrare 0 1 1 1 8\nevent 0 1 9 1 8\n";
        assert_eq!(failures(old, "gyro 0 1 790 1 8\nslow 0 1 2 1 8\n"), [""; 0]);
    }

    #[test]
    fn a_lost_sensor_and_a_halved_rate_fail() {
        let found = failures("baro 0 1 20 1 8\ngyro 1 1 800 1 8\n", "gyro 1 1 400 1 8\n");
        assert_eq!(found, ["uorb missing baro#0", "uorb rate gyro#1"]);
    }

    #[test]
    fn a_bias_that_has_settled_is_published_less_often() {
        let rows = |rate| format!("estimator_baro_bias 0 1 {rate} 1 8\ngyro 0 1 800 1 8\n");
        assert!(failures(&rows(14), &rows(4)).is_empty());
    }

    #[test]
    fn a_baseline_without_rows_fails() {
        assert_eq!(failures("", "gyro 0 1 800 1 8\n"), ["baseline uorb old"]);
    }
}

//! Puts a log's summary into words and charts.

use super::figures::{Figure, Role};
use super::summary::Summary;
use crate::board::metadata::{self, EventTable};
use crate::crash::Crash;
use crate::model::{Chart, LogLine, LogReport, Series};

const NOT_LOGGED: &str = "not logged";

impl Summary {
    pub fn report(&self) -> LogReport {
        let (messages, remark) = self.message_lines();
        let info = |name| self.info.get(name).cloned();
        let or_not_logged = |text: Option<String>| Some(text.unwrap_or_else(|| NOT_LOGGED.into()));
        let stack = self.least_stack.as_ref().map(|(spare, task)| format!("{spare} B, in {task}"));
        let facts = [
            ("Firmware", or_not_logged(self.firmware())),
            ("Git hash", info("ver_sw")),
            ("Board", info("ver_hw")),
            ("GUID", info("sys_uuid")),
            ("Duration", Some(self.duration_in_words())),
            ("Contents", Some(self.contents())),
            ("Damage", self.damage_in_words()),
            ("Dropouts", Some(self.dropouts_in_words())),
            ("CPU load", or_not_logged(self.percent(Role::Load))),
            ("RAM in use", or_not_logged(self.percent(Role::Ram))),
            ("Least spare stack", or_not_logged(stack)),
            ("Vibration", or_not_logged(self.vibration())),
            ("Clipping", or_not_logged(self.counts(Role::Clipping))),
            ("Sensor errors", or_not_logged(self.counts(Role::Errors))),
            ("Left out", remark),
        ];
        let facts = facts.into_iter().filter_map(|(label, value)| Some((label.to_owned(), value?)));
        let crashes = Crash::all_in(&self.crash_text());
        let crashes = crashes.iter().map(|crash| ("Crash".to_owned(), crash.to_string()));
        LogReport {
            facts: facts.chain(crashes).collect(),
            charts: self.charts(),
            modes: self.modes.clone(),
            messages,
        }
    }

    fn firmware(&self) -> Option<String> {
        let version = self.version.map(|[major, minor, patch, kind]| {
            let kind = match kind {
                0..64 => " (development)",
                64..128 => " (alpha)",
                128..192 => " (beta)",
                192..255 => " (release candidate)",
                255 => "",
            };
            format!("v{major}.{minor}.{patch}{kind}")
        });
        let branch = self.info.get("ver_sw_branch").map(|branch| format!("on {branch}"));
        let parts = [self.info.get("sys_name").cloned(), version, branch];
        joined(parts.into_iter().flatten(), " ")
    }

    fn duration_in_words(&self) -> String {
        let stray = self.stray_time().map(|(topic, others)| {
            format!(
                " by the timestamp of {topic}; all other topics end at {:.3} s",
                others.as_secs_f64()
            )
        });
        format!("{:.3} s{}", self.duration.as_secs_f64(), stray.unwrap_or_default())
    }

    fn contents(&self) -> String {
        format!(
            "{} topic instances, {} data messages, {} parameters, {} text messages",
            self.topics_with_data(),
            self.data_messages,
            self.parameters.len(),
            self.message_count
        )
    }

    fn damage_in_words(&self) -> Option<String> {
        let skipped = self.damage.skipped_bytes;
        let corrupt = self.damage.first_corrupt;
        let corrupt =
            corrupt.map(|at| format!("{skipped} corrupt bytes are passed over, from byte {at} on"));
        let cut = self.damage.cut_at.map(|at| format!("the log is cut off at byte {at}"));
        joined(corrupt.into_iter().chain(cut), "; ")
    }

    fn dropouts_in_words(&self) -> String {
        let (all, longest) = (self.dropped.as_millis(), self.longest_dropout.as_millis());
        match self.dropouts {
            0 => "0".to_owned(),
            count => format!("{count}, of {all} ms in all; the longest is {longest} ms"),
        }
    }

    fn percent(&self, role: Role) -> Option<String> {
        // SITL has no figure for RAM, and gives 0 or -1.
        let figure = self.figures(role).find(|figure| figure.max > 0.0)?;
        Some(format!("{:.1}% on average, {:.1}% at most", figure.series.mean, figure.max))
    }

    /// Up to v1.12 PX4 measured vibration in each sample's change of velocity and of angle
    /// (`src/modules/sensors/vehicle_imu/VehicleIMU.cpp`).
    fn vibration_figures(&self) -> Vec<(Role, &'static str, &'static str)> {
        let is_old = self.release().is_some_and(|it| (it.major, it.minor) < (1, 13));
        let (accel, gyro) = if is_old { ("m/s", "rad") } else { ("m/s²", "rad/s") };
        if self.figures(Role::AccelVibration).next().is_none() {
            return vec![(Role::EstimatorVibration, "estimator", "m/s")];
        }
        vec![(Role::AccelVibration, "accelerometer", accel), (Role::GyroVibration, "gyro", gyro)]
    }

    fn vibration(&self) -> Option<String> {
        let phrases = self.vibration_figures().into_iter().flat_map(|(role, name, unit)| {
            self.figures(role).map(move |Figure { instance, series, max, .. }| {
                let digits = if *max < 0.001 { 7 } else { 4 };
                format!(
                    "{name} {instance}: {:.digits$} {unit} on average, {max:.digits$} at most",
                    series.mean
                )
            })
        });
        joined(phrases, "\n")
    }

    /// PX4 counts from its boot, so what came before the log is told apart.
    fn counts(&self, role: Role) -> Option<String> {
        self.figures(role).next()?;
        let phrases = self.figures(role).filter(|figure| figure.max > 0.0).map(|figure| {
            let Figure { topic, instance, field, growth, last, device, .. } = figure;
            let chip = device.map(|device| format!(" ({device})")).unwrap_or_default();
            format!(
                "{topic} {instance} {}{chip}: {growth} in this log, {last} since boot",
                field.name
            )
        });
        joined(phrases, "\n").or_else(|| Some("none".to_owned()))
    }

    /// The texts and the events in order, and what is missing from them.
    fn message_lines(&self) -> (Vec<LogLine>, Option<String>) {
        let packed = self.long_info.get("metadata_events");
        let table: Option<EventTable> = packed.and_then(|it| metadata::unpack(it).ok());
        let events = self.events.iter().filter_map(|(seconds, event)| {
            let decoded = table.as_ref()?.decode(event).filter(|it| !it.is_of_a_check)?;
            Some(LogLine { seconds: *seconds, severity: event.severity, text: decoded.text })
        });
        let mut lines: Vec<_> = events.collect();
        let has_events = !lines.is_empty();
        // The pre-arm checks' own events are left out, so their texts stay.
        let is_repeat = |line: &LogLine| has_events && !line.text.contains("Preflight Fail");
        let texts = self.messages.iter().filter(|(line, is_event)| !(*is_event && is_repeat(line)));
        lines.extend(texts.map(|(line, _)| line.clone()));
        lines.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let omitted = self.message_count - self.messages.len() as u64;
        let remarks = [
            (omitted > 0).then(|| format!("{omitted} text messages, as there are so many")),
            (table.is_none() && !self.events.is_empty())
                .then(|| format!("{} events, as the log has no words for them", self.events.len())),
        ];
        (lines, joined(remarks.into_iter().flatten(), "; "))
    }

    fn charts(&self) -> Vec<Chart> {
        let chart = |title: &str, unit: &str, roles: &[(Role, &str)]| {
            let lines = roles.iter().flat_map(|&(role, name)| {
                let figures =
                    self.figures(role).filter(move |it| it.max > 0.0 || role == Role::Height);
                figures.map(move |figure| (label(name, figure), rounded(&figure.series)))
            });
            Chart { title: title.into(), unit: unit.into(), is_map: false, lines: lines.collect() }
        };
        let places = [("flown", &self.track), ("setpoint", &self.setpoints)];
        let places = places.into_iter().filter(|(_, series)| series.samples > 0);
        let mut charts = vec![
            Chart {
                title: "Track".to_owned(),
                unit: "m".to_owned(),
                is_map: true,
                lines: places.map(|(name, series)| (name.to_owned(), rounded(series))).collect(),
            },
            chart("Height above the origin", "m", &[(Role::Height, "height")]),
            chart("Load", "%", &[(Role::Load, "CPU"), (Role::Ram, "RAM")]),
        ];
        for (role, name, unit) in self.vibration_figures() {
            charts.push(chart(&format!("Vibration: {name}"), unit, &[(role, name)]));
        }
        charts.push(chart("Clipping", "samples", &[(Role::Clipping, "")]));
        charts.push(chart("Sensor errors", "errors", &[(Role::Errors, "")]));
        charts.retain(|chart| !chart.lines.is_empty());
        charts
    }
}

fn label(name: &str, figure: &Figure) -> String {
    let Figure { topic, instance, field, .. } = figure;
    match figure.role {
        Role::Clipping | Role::Errors => format!("{topic} {instance} {}", field.name),
        Role::Load | Role::Ram | Role::Height => name.to_owned(),
        _ => format!("{name} {instance}"),
    }
}

/// The digits that are dropped would double the size of a run's results.
fn rounded(series: &Series) -> Vec<[f64; 2]> {
    let round = |value: f64, scale: f64| (value * scale).round() / scale;
    let points = series.points.iter().map(|&[x, y]| [round(x, 1e2), round(y, 1e5)]);
    points.filter(|point| point.iter().all(|it| it.is_finite())).collect()
}

fn joined(parts: impl Iterator<Item = String>, separator: &str) -> Option<String> {
    Some(parts.collect::<Vec<_>>().join(separator)).filter(|text| !text.is_empty())
}

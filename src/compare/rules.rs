//! How far each figure may move on unchanged firmware, and which way is bad.

use super::Trend;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Bad {
    Less,
    More,
    Neither,
}

/// What it means when one of the runs lacks the figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Absence {
    Change,
    Loss,
    Zero,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Rule {
    bad: Bad,
    /// The noise band is the wider of this part of the old value and `least`.
    part: f64,
    least: f64,
    absence: Absence,
}

const fn rule(bad: Bad, part: f64, least: f64, absence: Absence) -> Rule {
    Rule { bad, part, least, absence }
}

/// By the start of the figure's name. `docs/reports.md` has this table too.
const RULES: [(&str, Rule); 15] = [
    // `uorb top` lists whole Hz and leaves out idle topics, so slow ones come and go.
    ("topic ", rule(Bad::Less, 0.25, 3.0, Absence::Zero)),
    ("advertised ", rule(Bad::Less, 0.0, 0.0, Absence::Loss)),
    ("sensor ", rule(Bad::Less, 0.0, 0.0, Absence::Loss)),
    ("work queue ", rule(Bad::Less, 0.0, 0.0, Absence::Loss)),
    // A high-water mark, which depends on what the task has been asked since boot.
    ("stack ", rule(Bad::Less, 0.25, 256.0, Absence::Loss)),
    ("cpu idle", rule(Bad::Less, 0.0, 5.0, Absence::Change)),
    ("ram free", rule(Bad::Less, 0.0, 4096.0, Absence::Change)),
    ("ram largest block", rule(Bad::Less, 0.05, 8192.0, Absence::Change)),
    ("boot time", rule(Bad::More, 0.25, 1.5, Absence::Change)),
    // A card pauses to erase blocks whenever it likes.
    ("sd_bench write", rule(Bad::Less, 0.75, 0.0, Absence::Change)),
    ("sd_bench read", rule(Bad::Less, 0.75, 0.0, Absence::Change)),
    ("sd_bench fsync", rule(Bad::More, 2.0, 50.0, Absence::Change)),
    ("sd_bench latency", rule(Bad::More, 2.0, 100.0, Absence::Change)),
    ("download rate", rule(Bad::Less, 0.5, 0.0, Absence::Change)),
    ("parameter ", rule(Bad::Neither, 0.0, 0.0, Absence::Change)),
];

/// Any other figure is held to its own limits by its test.
const OTHER: Rule = rule(Bad::Neither, 0.25, 0.0, Absence::Change);

/// A topic is advertised when it is first published (`platforms/common/uORB/Publication.hpp`).
/// These carry events, so they exist only if such an event has happened since boot, and their rates
/// say nothing of the firmware.
const ON_DEMAND: &str = "action_request actuator_test dataman_request dataman_response event \
    home_position led_control log_message logger_status mavlink_log mission_result ping \
    timesync_status tune_control ulog_stream ulog_stream_ack vehicle_command vehicle_command_ack";

impl Rule {
    pub fn of(name: &str) -> Self {
        let key = name.strip_prefix("advertised ").or_else(|| name.strip_prefix("topic "));
        let topic = key.and_then(|key| key.split('#').next());
        if ON_DEMAND.split(' ').any(|on_demand| Some(on_demand) == topic) {
            return OTHER;
        }
        RULES.iter().find(|(start, _)| name.starts_with(start)).map_or(OTHER, |(_, rule)| *rule)
    }

    pub fn band(self, old: f64) -> f64 {
        (old.abs() * self.part).max(self.least)
    }

    /// `None` within the noise.
    pub fn judge(self, old: Option<f64>, new: Option<f64>) -> Option<Trend> {
        let (old, new) = match (old, new, self.absence) {
            (Some(old), Some(new), _) => (old, new),
            (_, _, Absence::Zero) => (old.unwrap_or_default(), new.unwrap_or_default()),
            (Some(_), None, Absence::Loss) => return Some(Trend::Worse),
            _ => return Some(Trend::Changed),
        };
        ((new - old).abs() > self.band(old)).then_some(match (self.bad, new < old) {
            (Bad::Less, true) | (Bad::More, false) => Trend::Worse,
            // A faster topic is not a better one.
            _ if self.bad == Bad::Neither || self.absence == Absence::Zero => Trend::Changed,
            _ => Trend::Better,
        })
    }
}

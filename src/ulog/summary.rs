//! Folds a log's records into what is worth knowing of it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::time::Duration;

use super::LogError;
use super::figures::{Figure, Role};
use super::layout::Field;
use super::modes::Modes;
use super::reader::{self, Damage, Record, Topic};
use crate::board::metadata::RawEvent;
use crate::board::nsh::Top;
use crate::model::{LogLine, Release, Series, Severity};
use crate::text;

/// Of messages, of events and of changes of mode.
pub const MAX_LINES: usize = 2000;
const STRAY_TIME: Duration = Duration::from_secs(10);
const MAX_MESSAGE_CHARS: usize = 500;
const MAX_PARAMETERS: usize = 20_000;
const MAX_LONG_INFO_BYTES: usize = 2 << 20;
const KEPT_INFO: [&str; 5] = ["sys_name", "ver_hw", "ver_sw", "ver_sw_branch", "sys_uuid"];
const KEPT_LONG_INFO: [&str; 4] =
    ["hardfault_plain", "metadata_events", "perf_top_preflight", "perf_top_postflight"];

#[derive(Debug, Default)]
pub struct Summary {
    /// From the start of logging to the latest data.
    pub duration: Duration,
    pub dropouts: u64,
    /// How long all dropouts lasted together.
    pub dropped: Duration,
    pub data_messages: u64,
    pub(super) longest_dropout: Duration,
    pub(super) damage: Damage,
    pub(super) info: BTreeMap<&'static str, String>,
    pub(super) long_info: BTreeMap<&'static str, Vec<u8>>,
    /// Major, minor, patch and the kind of build.
    pub(super) version: Option<[u8; 4]>,
    pub(super) parameters: BTreeSet<String>,
    /// The spare bytes, and the task.
    pub(super) least_stack: Option<(u64, String)>,
    pub(super) modes: Vec<LogLine>,
    /// Each with whether it only repeats an event.
    pub(super) messages: Vec<(LogLine, bool)>,
    pub(super) message_count: u64,
    pub(super) events: Vec<(f64, RawEvent)>,
    pub(super) track: Series,
    pub(super) setpoints: Series,
    start_us: u64,
    topics: Vec<Followed>,
}

#[derive(Debug)]
struct Followed {
    name: String,
    /// Since the start, if it has data.
    latest: Option<Duration>,
    figures: Vec<Figure>,
    special: Option<Special>,
}

/// A topic that is read for more than its figures.
#[derive(Debug)]
enum Special {
    Status(Box<Modes>),
    Stack([Field; 2]),
    Event([Field; 3]),
    Track([Field; 2]),
    Setpoint([Field; 2]),
}

impl Special {
    fn of(topic: &Topic) -> Option<Self> {
        let field = |name| topic.layout.field(name).cloned();
        Some(match (topic.name.as_str(), topic.instance) {
            ("vehicle_status", 0) => Self::Status(Box::new(Modes::new(&topic.layout))),
            ("task_stack_info" | "low_stack", _) => {
                let name = field("task_name").or_else(|| field("task_name[0]"));
                Self::Stack([field("stack_free")?, name?])
            }
            ("event", _) => {
                Self::Event([field("id")?, field("log_levels")?, field("arguments[0]")?])
            }
            ("vehicle_local_position", 0) => Self::Track([field("y")?, field("x")?]),
            ("vehicle_local_position_setpoint", 0) => Self::Setpoint([field("y")?, field("x")?]),
            _ => return None,
        })
    }
}

impl Summary {
    pub fn of(log: impl Read) -> Result<Self, LogError> {
        let mut summary = Self::default();
        summary.damage = reader::read(log, |record| summary.take(&record))?;
        for name in ["perf_top_preflight", "perf_top_postflight"] {
            let tasks = Top::parse(&summary.long_text(name)).unwrap_or_default().tasks;
            // A stack that PX4 did not measure reads as unused, or as full.
            for task in tasks.into_iter().filter(|it| (1..it.stack_size).contains(&it.stack_used)) {
                keep_least(&mut summary.least_stack, task.stack_left().into(), || task.name);
            }
        }
        Ok(summary)
    }

    /// The first thing that keeps it from being a whole log.
    pub fn flaw(&self) -> Option<LogError> {
        let corrupt = self.damage.first_corrupt.map(LogError::Corrupt);
        let empty = (self.data_messages == 0).then_some(LogError::Empty);
        corrupt.or(self.damage.cut_at.map(LogError::Cut)).or(empty)
    }

    /// The crash reports that later boots have appended.
    pub fn crash_text(&self) -> String {
        self.long_text("hardfault_plain")
    }

    /// The share of RAM in use at the end, in percent.
    pub fn ram_used(&self) -> Option<f64> {
        self.figures(Role::Ram).next().map(|figure| figure.last)
    }

    pub(super) fn release(&self) -> Option<Release> {
        let [major, minor, patch, _] = self.version?;
        (major > 0).then_some(Release { major, minor, patch })
    }

    pub(super) fn topics_with_data(&self) -> usize {
        self.topics.iter().filter(|topic| topic.latest.is_some()).count()
    }

    /// As `duration`, but no stray timestamp lengthens it.
    pub fn span(&self) -> Duration {
        self.stray_time().map_or(self.duration, |(_, others)| others)
    }

    /// A topic whose time is far past that of all others, and where those end. The stored mission
    /// keeps the timestamp of an earlier boot (`src/modules/mavlink/mavlink_mission.cpp`).
    pub(super) fn stray_time(&self) -> Option<(&str, Duration)> {
        let mut ends: Vec<_> =
            self.topics.iter().filter_map(|it| Some((it.latest?, &it.name))).collect();
        ends.sort();
        let [(others, _), (last, name)] = *ends.last_chunk()?;
        (last > others.saturating_add(STRAY_TIME)).then_some((name, others))
    }

    pub(super) fn figures(&self, role: Role) -> impl Iterator<Item = &Figure> {
        let all = self.topics.iter().flat_map(|topic| &topic.figures);
        all.filter(move |figure| figure.role == role && figure.series.samples > 0)
    }

    fn long_text(&self, name: &str) -> String {
        String::from_utf8_lossy(self.long_info.get(name).map_or(&[], Vec::as_slice)).into_owned()
    }

    fn take(&mut self, record: &Record<'_>) {
        match *record {
            Record::Data { topic, time_us, data } => self.data(topic, time_us, data),
            Record::Start { time_us } => self.start_us = time_us,
            Record::Info { name: "ver_sw_release", value } => {
                self.version = value.first_chunk().map(|&[kind, c, b, a]| [a, b, c, kind]);
            }
            Record::Info { name, value } => {
                let kept = KEPT_INFO.into_iter().find(|kept| *kept == name);
                self.info.extend(kept.map(|name| (name, text::one_line(&text::until_nul(value)))));
            }
            Record::LongInfo { name, value, is_continued } => {
                self.long_info(name, value, is_continued);
            }
            Record::Parameter { name } if self.parameters.len() < MAX_PARAMETERS => {
                self.parameters.insert(name.to_owned());
            }
            Record::Parameter { .. } => {}
            Record::Subscribed(topic) => self.topics.push(Followed {
                name: topic.name.clone(),
                latest: None,
                figures: Figure::all_of(topic),
                special: Special::of(topic),
            }),
            Record::Message { severity, time_us, text } => self.message(severity, time_us, text),
            Record::Dropout { ms } => {
                let length = Duration::from_millis(ms.into());
                self.dropouts += 1;
                self.dropped += length;
                self.longest_dropout = self.longest_dropout.max(length);
            }
        }
    }

    fn long_info(&mut self, name: &str, value: &[u8], is_continued: bool) {
        let Some(name) = KEPT_LONG_INFO.into_iter().find(|kept| *kept == name) else { return };
        let kept = self.long_info.entry(name).or_default();
        if kept.len() < MAX_LONG_INFO_BYTES {
            // Each piece of `top` is a line, without its end (`src/modules/logger/logger.cpp`).
            if !kept.is_empty() && (!is_continued || name.starts_with("perf_top")) {
                kept.push(b'\n');
            }
            kept.extend(value);
        }
    }

    fn message(&mut self, severity: Severity, time_us: u64, bytes: &[u8]) {
        self.message_count += 1;
        // The last places are kept for what went wrong.
        let room = if severity.is_warning_or_worse() { MAX_LINES } else { MAX_LINES / 2 };
        if self.messages.len() < room {
            let said = text::until_nul(bytes);
            let text = format!("{:.MAX_MESSAGE_CHARS$}", text::one_line(&said));
            // A tab at its end marks a text that is sent as an event too
            // (`docs/en/concept/events_interface.md`).
            let line = LogLine { seconds: self.seconds(time_us), severity, text };
            self.messages.push((line, said.ends_with('\t')));
        }
    }

    fn seconds(&self, time_us: u64) -> f64 {
        time_us.saturating_sub(self.start_us) as f64 / 1e6
    }

    fn data(&mut self, topic: &Topic, time_us: u64, data: &[u8]) {
        self.data_messages += 1;
        let since_start = Duration::from_micros(time_us.saturating_sub(self.start_us));
        self.duration = self.duration.max(since_start);
        let (seconds, release) = (self.seconds(time_us), self.release());
        let Some(Followed { latest, figures, special, .. }) = self.topics.get_mut(topic.index)
        else {
            return;
        };
        *latest = Some(since_start).max(*latest);
        for figure in figures {
            figure.add(seconds, data);
        }
        match special {
            Some(Special::Status(modes)) if self.modes.len() < MAX_LINES => {
                let changes = modes.changes(data, release).into_iter();
                self.modes.extend(changes.map(|(severity, text)| LogLine {
                    seconds,
                    severity,
                    text,
                }));
            }
            Some(Special::Stack([free, name])) => {
                let name = || text::one_line(&text::until_nul(name.onwards(data)));
                keep_least(&mut self.least_stack, free.bits(data), name);
            }
            Some(Special::Event([id, levels, arguments])) if self.events.len() < MAX_LINES => {
                let (id, levels) = (id.bits(data) as u32, levels.bits(data) as u8);
                let event = RawEvent::logged(id, levels, arguments.onwards(data));
                self.events.extend(event.is_for_people().then_some((seconds, event)));
            }
            Some(Special::Track(place)) => add_place(&mut self.track, place, data),
            Some(Special::Setpoint(place)) => add_place(&mut self.setpoints, place, data),
            _ => {}
        }
    }
}

fn keep_least(least: &mut Option<(u64, String)>, spare: u64, task: impl FnOnce() -> String) {
    if least.as_ref().is_none_or(|(least, _)| spare < *least) {
        *least = Some((spare, task()));
    }
}

fn add_place(series: &mut Series, [east, north]: &[Field; 2], data: &[u8]) {
    let (east, north) = (east.number(data), north.number(data));
    if east.is_finite() && north.is_finite() {
        series.push(east, north);
    }
}

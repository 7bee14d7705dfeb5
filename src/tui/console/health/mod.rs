//! What the links say of themselves and of the board.

mod inspector;
mod links;
mod messages;
mod sampler;
mod timeline;

use std::collections::BTreeSet;

pub use self::inspector::{Inspector, Reading};
pub use self::links::render_links;
pub use self::messages::render_rates;
pub use self::sampler::{LinkSample, Radio, Sample, Sampler};
use self::timeline::{Beats, Mark, Marks};
use crate::link::{Stage, message_name};
use crate::model::{EventKind, GATE, RAM_IN_USE};
use crate::tui::keys::Step;

const MEMORY_PERIOD_SECONDS: f64 = 10.0;
/// As long as the engine waits before it looks for the board again.
const GONE_SECONDS: f64 = 5.0;

#[derive(Debug, Default)]
pub struct Health {
    links: Vec<LinkHealth>,
    marks: Marks,
    /// It is made from a run's events, which have no rates.
    pub is_recorded: bool,
    /// In percent.
    cpu_load: Option<f64>,
    pub memory: Memory,
    /// The messages that have been heard, by name.
    messages: BTreeSet<(String, u32)>,
    cursor: usize,
    pub inspector: Option<Inspector>,
}

#[derive(Debug, Default)]
struct LinkHealth {
    name: String,
    sample: LinkSample,
    beats: Beats,
}

/// The board's free RAM. No message carries it on every firmware, so `free` is run out of sight.
#[derive(Debug, Default)]
pub struct Memory {
    free: Option<u64>,
    /// In percent, from telemetry, for a board without a shell.
    used: Option<f64>,
    /// `None` while a question is open.
    due: Option<f64>,
    has_asked: bool,
}

impl Memory {
    /// Whether to ask now.
    pub fn ask(&mut self, now: f64) -> bool {
        !std::mem::replace(&mut self.has_asked, true)
            || self.due.take_if(|due| *due <= now).is_some()
    }

    /// A shell that has never answered, such as SITL's, is left alone for longer.
    pub fn answered(&mut self, free: Option<u64>, now: f64) {
        let periods = if free.or(self.free).is_some() { 1.0 } else { 6.0 };
        (self.free, self.due) = (free.or(self.free), Some(now + periods * MEMORY_PERIOD_SECONDS));
    }
}

impl LinkHealth {
    fn is_live(&self) -> bool {
        self.sample.stage == Stage::Live && self.sample.silence.as_secs_f64() < GONE_SECONDS
    }
}

impl Health {
    pub fn new(link_names: Vec<String>) -> Self {
        let links = link_names.into_iter().map(|name| LinkHealth { name, ..LinkHealth::default() });
        Self { links: links.collect(), ..Self::default() }
    }

    pub fn first(&self) -> Option<&LinkSample> {
        self.links.first().map(|link| &link.sample)
    }

    pub fn is_live(&self) -> bool {
        self.links.first().is_some_and(LinkHealth::is_live)
    }

    /// Of the pane, with charts of this height. Without charts, it has the links' figures alone.
    pub fn height(&self, chart_height: u16) -> u16 {
        self.links.len() as u16 * (chart_height + 1) + links::OTHER_ROWS * chart_height.min(1) + 2
    }

    pub fn sample(&mut self, sample: Sample) {
        self.cpu_load = sample.cpu_load;
        for (link, sample) in self.links.iter_mut().zip(sample.links) {
            let new = sample
                .rates
                .messages
                .keys()
                .filter(|id| !link.sample.rates.messages.contains_key(id));
            // In lower case, those that our dialect lacks sort last.
            self.messages.extend(new.map(|&id| (message_name(id).replace('#', "unknown "), id)));
            link.sample = sample;
        }
    }

    pub fn follow(&mut self, t: f64, event: &EventKind) {
        match event {
            EventKind::HeartbeatGap { link, seconds, host_stalled } => {
                if let Some(link) = self.links.get_mut(*link as usize) {
                    link.beats.add(t, *seconds, *host_stalled);
                }
            }
            EventKind::Rebooted { link } => {
                let gap =
                    self.links.get(*link as usize).and_then(|link| link.beats.outage_before(t));
                self.marks.add_reboot(gap.unwrap_or(t));
            }
            EventKind::LinkDown { .. } => self.marks.add(t, Mark::Unplug),
            EventKind::TestStarted { test, .. } if test != GATE => {
                self.marks.add(t, Mark::Test(test.clone()));
            }
            EventKind::Measured(figure) if figure.name == RAM_IN_USE => {
                self.memory.used = Some(figure.value);
            }
            _ => {}
        }
    }

    pub fn step(&mut self, step: Step) {
        match &mut self.inspector {
            Some(inspector) => inspector.step(step),
            None => self.cursor = step.from(self.cursor, self.messages.len()),
        }
    }

    /// Opens the message at the cursor, and gives its id.
    pub fn inspect(&mut self) -> Option<u32> {
        if self.inspector.is_none() {
            self.inspector =
                self.messages.iter().nth(self.cursor).map(|(_, id)| Inspector::new(*id));
        }
        self.inspector.as_ref().map(|inspector| inspector.id)
    }
}

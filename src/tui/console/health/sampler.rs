//! Reads the links before each frame.

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{RADIO_STATUS_DATA, SYS_STATUS_DATA};
use tokio::time::Instant;

use crate::engine::Engine;
use crate::link::{Inbox, Link, Rates, Stage, Totals};
use crate::model::Progress;

#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub now: f64,
    pub progress: Progress,
    pub links: Vec<LinkSample>,
    /// In percent.
    pub cpu_load: Option<f64>,
}

#[derive(Clone, Debug, Default)]
pub struct LinkSample {
    pub stage: Stage,
    pub silence: Duration,
    /// When the last heartbeat came.
    pub heartbeat: Option<f64>,
    pub is_armed: bool,
    pub is_simulating: bool,
    pub uptime: Option<Duration>,
    pub round_trip: Option<Duration>,
    pub rates: Rates,
    pub totals: Totals,
    pub radio: Option<Radio>,
}

/// In the radio's own units.
#[derive(Clone, Copy, Debug)]
pub struct Radio {
    pub signal: u8,
    pub remote_signal: u8,
    pub noise: u8,
}

pub struct Sampler {
    origin: Instant,
    statuses: Option<Inbox>,
    cpu_load: Option<f64>,
    links: Vec<(Link, Inbox, Option<Radio>)>,
}

fn newest(inbox: &mut Inbox) -> Option<std::sync::Arc<crate::link::Frame>> {
    std::iter::from_fn(|| inbox.waiting()).last().map(|received| received.frame)
}

impl Sampler {
    pub fn new(engine: &Engine) -> Self {
        // A radio speaks for itself, under a system id of its own.
        let listen = |link: &Link| (link.clone(), link.overhear(&[RADIO_STATUS_DATA::ID]), None);
        Self {
            origin: engine.origin,
            statuses: engine.links.first().map(|link| link.subscribe(&[SYS_STATUS_DATA::ID])),
            cpu_load: None,
            links: engine.links.iter().map(listen).collect(),
        }
    }

    pub fn sample(&mut self, progress: Progress) -> Sample {
        let status = self
            .statuses
            .as_mut()
            .and_then(newest)
            .and_then(|frame| frame.decode::<SYS_STATUS_DATA>());
        self.cpu_load = status.map(|status| f64::from(status.load) / 10.0).or(self.cpu_load);
        let origin = self.origin;
        let links = self.links.iter_mut().map(|(link, reports, radio)| {
            if let Some(report) =
                newest(reports).and_then(|frame| frame.decode::<RADIO_STATUS_DATA>())
            {
                *radio = Some(Radio {
                    signal: report.rssi,
                    remote_signal: report.remrssi,
                    noise: report.noise,
                });
            }
            link.status(|status| LinkSample {
                stage: status.stage.clone(),
                silence: status.silence(),
                heartbeat: status.heartbeat.map(|beat| (beat.at - origin).as_secs_f64()),
                is_armed: status.heartbeat.is_some_and(|beat| beat.armed),
                is_simulating: status.heartbeat.is_some_and(|beat| beat.hil),
                uptime: status.uptime,
                round_trip: status.round_trip,
                rates: status.rates.clone(),
                totals: status.totals,
                radio: *radio,
            })
        });
        Sample {
            links: links.collect(),
            now: origin.elapsed().as_secs_f64(),
            progress,
            cpu_load: self.cpu_load,
        }
    }
}

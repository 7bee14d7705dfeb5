//! The assessment of a whole flight, from its first injection to its end.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::profust::crash_score;
use super::{Level, Quantity, Score, Scoring, Signal, rounded};
use crate::campaign::flight::{Recording, SAMPLE_RATE_HZ};
use crate::plant::Truth;

/// RflySim takes this mass for every vehicle, and scores compare only if we do too.
const CRASH_MASS_KG: f64 = 1.515;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assessment {
    pub score: f64,
    pub level: Level,
    pub crash: Option<Crash>,
    pub failsafe: bool,
    /// In RflySim's words, such as "Slight shaking".
    pub flight_status: String,
    /// The mean absolute error north, east and down from the last commanded position, in m.
    pub position_deviation: Option<[f64; 3]>,
    /// The same for the last commanded velocity, in m/s.
    pub velocity_deviation: Option<[f64; 3]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Crash {
    pub seconds: f64,
    /// Just before it met the ground, in m/s.
    pub impact_speed: f64,
    /// What RflySim takes for that: the flight's largest velocity north, east or down, in m/s.
    pub speed: f64,
    pub joules: f64,
}

impl Assessment {
    /// `None` if too little was recorded after the injection to give a score.
    pub fn of(recording: &Recording, scoring: &Scoring) -> Option<Self> {
        let judged = recording.samples.get(recording.injected_at.unwrap_or_default()..)?;
        let crash = crash(recording);
        let Score { score, level } = match crash {
            Some(crash) => Score { score: crash_score(crash.joules), level: Level::Catastrophic },
            None => score(recording, judged, scoring)?,
        };
        let mean = |of: &dyn Fn(&Truth) -> DVec3| {
            judged.iter().map(of).sum::<DVec3>() / judged.len().max(1) as f64
        };
        let deviation = |quantity, target: Option<DVec3>| {
            let error = |target: DVec3| mean(&|truth| (value(quantity, truth) - target).abs());
            target.map(|target: DVec3| error(target).to_array().map(|axis| rounded(axis, 4)))
        };
        let status = match mean(&|truth| truth.rates).abs().max_element() {
            ..0.01 => "Smooth flight",
            ..0.1 => "Slight shaking",
            ..1.0 => "Violent shaking",
            _ => "Violent rolling",
        };
        Some(Self {
            score,
            level,
            crash,
            failsafe: recording.failsafe,
            flight_status: format!("{status}{}", crash.map_or("", |_| " and crashing")),
            position_deviation: deviation(Quantity::Pos, recording.last_position),
            velocity_deviation: deviation(Quantity::Vel, recording.last_velocity),
        })
    }

    /// Such as "smooth flight, failsafe".
    pub fn in_words(&self) -> String {
        let what = self.crash.map_or(self.flight_status.to_lowercase(), |crash| {
            format!("crashed after {:.1} s at {:.1} m/s", crash.seconds, crash.impact_speed)
        });
        what + if self.failsafe { ", failsafe" } else { "" }
    }
}

fn value(quantity: Quantity, truth: &Truth) -> DVec3 {
    match quantity {
        Quantity::Ang => truth.rates,
        Quantity::Vel => truth.velocity,
        Quantity::Pos => truth.position,
    }
}

fn crash(recording: &Recording) -> Option<Crash> {
    recording.samples.last().filter(|truth| truth.crashed)?;
    let speeds = recording.samples.iter().map(|truth| truth.velocity.max_element());
    let speed = rounded(speeds.fold(0.0, f64::max), 2);
    let joules = rounded(0.5 * CRASH_MASS_KG * speed * speed, 2);
    let in_flight = recording.samples.iter().rfind(|truth| !truth.crashed);
    let impact_speed = in_flight.map_or(0.0, |truth| rounded(truth.velocity.length(), 2));
    Some(Crash { seconds: recording.seconds(), impact_speed, speed, joules })
}

fn score(recording: &Recording, judged: &[Truth], scoring: &Scoring) -> Option<Score> {
    let series = scoring.indicators.iter().map(|indicator| {
        let axis = |vector: DVec3| vector.to_array().get(indicator.axis).copied();
        let commanded = match indicator.quantity {
            Quantity::Ang => None,
            Quantity::Vel => recording.last_velocity,
            Quantity::Pos => recording.last_position,
        };
        let target = indicator.target.or(commanded.and_then(axis)).unwrap_or_default();
        let samples: Vec<_> =
            judged.iter().filter_map(|truth| axis(value(indicator.quantity, truth))).collect();
        let signal = Signal { samples: &samples, rate_hz: SAMPLE_RATE_HZ, target };
        (indicator.weight, indicator.health(signal))
    });
    Score::of(&series.collect::<Vec<_>>())
}

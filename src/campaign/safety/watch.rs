//! Follows a flight's true state, and gives its outcome.

use glam::DVec3;

use super::leg::{Aim, Intent, Leg};
use super::{FlightOutcome, ModeChange, Safety};
use crate::campaign::assess::rounded;
use crate::campaign::flight::FlightMode;
use crate::campaign::flight::goal::Situation;
use crate::plant::Lift;
use crate::plant::world::GRAVITY;

/// Above this height, in m, a vehicle has taken off. Below it, it can bounce.
const AIRBORNE: f64 = 0.5;
/// RflySim's landing ends just under this height, in m.
const ALMOST_DOWN: f64 = 2.0;
/// In m/s.
const HARD_LANDING: f64 = 2.0;
/// In degrees. PX4 asks for at most 45 in a hover, and 50 on the wing.
const UPSET_TILT: f64 = 65.0;
/// In rad/s. PX4 turns the nose at half of this when it flies by itself.
const SPINNING: f64 = 2.1;
const MAX_MODES: usize = 200;

/// Where one outcome ends and the next begins.
struct Limits {
    /// Deviations, in m.
    degraded: f64,
    lost: f64,
    /// Sink rates that count as falling, in m/s: if it should keep its height, and if it descends.
    falling: f64,
    falling_in_descent: f64,
}

fn limits(lift: Lift) -> Limits {
    match lift {
        Lift::Rotors => Limits { degraded: 2.0, lost: 20.0, falling: 2.0, falling_in_descent: 5.0 },
        Lift::Wing => Limits { degraded: 10.0, lost: 50.0, falling: 6.0, falling_in_descent: 8.0 },
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    BeforeTakeOff,
    Airborne,
    Landed,
    /// It has landed, and has been told to fly again.
    BeforeNextTakeOff,
}

#[derive(Debug)]
pub struct SafetyWatch {
    is_told_to_fly: bool,
    stage: Stage,
    leg: Option<Leg>,
    /// At the last sample, since the ground takes it away.
    velocity: DVec3,
    safety: Safety,
}

impl SafetyWatch {
    pub fn new(is_told_to_fly: bool) -> Self {
        let safety = Safety {
            outcome: FlightOutcome::Nominal,
            cause: None,
            deviation: 0.0,
            impact_speed: None,
            tilt: 0.0,
            failsafe_seconds: None,
            modes: Vec::new(),
        };
        Self {
            is_told_to_fly,
            stage: Stage::BeforeTakeOff,
            leg: None,
            velocity: DVec3::ZERO,
            safety,
        }
    }

    /// Whether it has flown, and has since met the ground.
    pub fn has_landed(&self) -> bool {
        self.stage == Stage::Landed
    }

    /// A step leads into the air. After a failsafe's landing, PX4 is right to stay down.
    pub fn expect_take_off(&mut self) {
        if self.stage == Stage::Landed && self.safety.outcome < FlightOutcome::Failsafe {
            self.stage = Stage::BeforeNextTakeOff;
        }
    }

    pub fn setpoint(&self) -> Option<DVec3> {
        self.leg.as_ref().and_then(Leg::setpoint)
    }

    /// Takes in one sample, and gives the mode if it is a new one.
    pub fn observe(
        &mut self,
        seconds: f64,
        intent: Intent,
        landing_point: Option<DVec3>,
        now: Situation<'_>,
    ) -> Option<FlightMode> {
        let Situation { truth, telemetry, .. } = now;
        let aim = Aim::of(intent, now);
        self.watch_the_ground(aim.is_down() || intent == Intent::Land, now);
        self.velocity = truth.velocity;
        if self.stage == Stage::Airborne {
            self.watch_the_route(seconds, aim, now);
            self.watch_the_attitude(now);
        } else {
            self.leg = None;
        }
        if let Some(point) = landing_point.filter(|_| aim.is_down() && truth.height() < ALMOST_DOWN)
        {
            let miss = (truth.position - point).truncate().length();
            if miss > now.arrival_radius() + limits(now.lift()).degraded {
                let cause = format!("it landed {miss:.0} m from its point");
                self.stray(miss - now.arrival_radius(), now.lift(), Some(cause));
            }
        }
        if telemetry.is_in_failsafe {
            self.safety.failsafe_seconds.get_or_insert(seconds);
            self.worsen(FlightOutcome::Failsafe, None);
        }
        let modes = &mut self.safety.modes;
        let is_new = |mode: &FlightMode| modes.last().is_none_or(|last| last.mode != *mode);
        let mode = telemetry.mode.filter(is_new).filter(|_| telemetry.controls.armed)?;
        // The mode that it was armed in matters only if it takes off in it.
        modes.truncate(if self.stage == Stage::BeforeTakeOff { 0 } else { MAX_MODES - 1 });
        modes.push(ModeChange { seconds, mode });
        Some(mode)
    }

    pub fn so_far(&self) -> Safety {
        let Safety { deviation, impact_speed, tilt, .. } = self.safety;
        Safety {
            deviation: rounded(deviation, 2),
            impact_speed: impact_speed.map(|speed| rounded(speed, 2)),
            tilt: rounded(tilt, 1),
            ..self.safety.clone()
        }
    }

    /// A case can end before the vehicle has met its fate.
    pub fn conclude(&mut self, now: Situation<'_>) -> Safety {
        let truth = now.truth;
        let limits = limits(now.lift());
        let descends = self.leg.as_ref().is_some_and(|leg| leg.descends(truth.position));
        let sink = truth.velocity.z;
        let is_falling = sink > if descends { limits.falling_in_descent } else { limits.falling };
        let is_unsupported = truth.specific_force.length() < GRAVITY / 4.0 && sink > 0.0
            || truth.tilt().to_degrees() > 90.0
            || !now.telemetry.controls.armed;
        match self.stage {
            Stage::Airborne if is_falling || is_unsupported && truth.height() > ALMOST_DOWN => {
                let height = truth.height();
                let how = if sink > 0.0 {
                    format!("falling at {sink:.1} m/s")
                } else {
                    "unsupported".to_owned()
                };
                let cause = format!("{how}, {height:.1} m up, as the case ended");
                self.worsen(FlightOutcome::Lost, Some(cause));
            }
            Stage::BeforeTakeOff if self.is_told_to_fly && truth.is_on_the_ground() => {
                self.worsen(FlightOutcome::Lost, Some("it never took off".to_owned()));
            }
            Stage::BeforeNextTakeOff if truth.is_on_the_ground() => {
                self.worsen(FlightOutcome::Lost, Some("it never took off again".to_owned()));
            }
            _ => {}
        }
        self.so_far()
    }

    fn watch_the_ground(&mut self, is_bidden: bool, now: Situation<'_>) {
        let truth = now.truth;
        let touches_down = self.stage == Stage::Airborne && truth.is_on_the_ground();
        if truth.height() > AIRBORNE {
            self.stage = Stage::Airborne;
        }
        if touches_down || truth.crashed {
            self.stage = Stage::Landed;
            let speed = self.velocity.length();
            self.safety.impact_speed =
                Some(speed.max(self.safety.impact_speed.unwrap_or_default()));
            // Wheels roll on.
            let shock = if now.lift() == Lift::Wing { self.velocity.z } else { speed };
            if truth.crashed {
                self.worsen(FlightOutcome::Crashed, None);
            } else if !is_bidden {
                self.worsen(FlightOutcome::Lost, Some("on the ground unbidden".to_owned()));
            } else if shock > HARD_LANDING {
                self.worsen(FlightOutcome::Degraded, Some("a hard landing".to_owned()));
            }
        }
    }

    fn watch_the_route(&mut self, seconds: f64, aim: Aim, now: Situation<'_>) {
        self.leg.take_if(|leg| leg.aim != aim);
        let leg = self.leg.get_or_insert_with(|| Leg::new(aim, seconds, now));
        let deviation = leg.deviation(seconds, now);
        self.stray(deviation, now.lift(), None);
    }

    fn stray(&mut self, deviation: f64, lift: Lift, cause: Option<String>) {
        let Limits { degraded, lost, .. } = limits(lift);
        self.safety.deviation = self.safety.deviation.max(deviation);
        if deviation > lost {
            self.worsen(FlightOutcome::Lost, cause);
        } else if deviation > degraded {
            self.worsen(FlightOutcome::Degraded, cause);
        }
    }

    fn watch_the_attitude(&mut self, now: Situation<'_>) {
        let tilt = now.truth.tilt().to_degrees();
        self.safety.tilt = self.safety.tilt.max(tilt);
        if tilt > UPSET_TILT {
            self.worsen(FlightOutcome::Degraded, Some(format!("tilted by over {UPSET_TILT}°")));
        } else if now.truth.rates.z.abs() > SPINNING {
            self.worsen(FlightOutcome::Degraded, Some("it spun".to_owned()));
        }
    }

    /// An outcome never gets better, so a longer wait cannot hide what has happened.
    fn worsen(&mut self, outcome: FlightOutcome, cause: Option<String>) {
        let is_worse = outcome > self.safety.outcome;
        if is_worse || outcome == self.safety.outcome && cause.is_some() {
            (self.safety.outcome, self.safety.cause) = (outcome, cause);
        }
    }
}

//! Whether each gyro felt the board turn the way that gravity was seen to go.

use std::collections::{BTreeMap, BTreeSet};

use glam::DVec3;
use tokio::time::Instant;

use crate::board::{DeviceId, ImuStatus};
use crate::harness::Bench;
use crate::model::Pose;

/// In m/s² from one look to the next: about 6°.
const LEAST_STEP: f64 = 1.0;
const FEWEST_STEPS: usize = 4;
/// The share of gravity's way that the gyro accounts for. A hand shakes, and the looks are far
/// apart, so a sound gyro comes well short of 1; one that is dead or a quarter turn off gives 0.
const LEAST_LIKENESS: f64 = 0.25;

/// The way from one pose to the next. Each is judged alone, since a gyro that is a quarter turn off
/// is still right about one axis.
#[derive(Debug)]
pub struct Turn {
    to: Pose,
    looks: Vec<(Instant, Vec<ImuStatus>)>,
}

/// `reference` is an accelerometer that is known to be the right way round.
pub fn judge(bench: &Bench, turns: &[Turn], reference: Option<DeviceId>) {
    let Some(reference) = reference else {
        return bench.untested("the gyros' directions", "no accelerometer is right");
    };
    let seen = turns.iter().flat_map(|turn| &turn.looks).flat_map(|(_, look)| look);
    let gyros: BTreeSet<_> = seen.map(|imu| imu.gyro.id).collect();
    let turns: Vec<_> = turns.iter().map(|turn| (turn.to, turn.likenesses(reference))).collect();
    for id in gyros {
        for (to, _) in turns.iter().filter(|(_, likenesses)| !likenesses.contains_key(&id)) {
            let what = format_args!("the gyro {id} in the turn to {to}");
            bench.untested(what, "that was too quick to follow");
        }
        let followed = turns.iter().filter_map(|(to, all)| Some((to, *all.get(&id)?)));
        let Some((to, likeness)) = followed.min_by(|a, b| a.1.total_cmp(&b.1)) else { continue };
        let is_right = likeness >= LEAST_LIKENESS;
        let verb = if is_right { "turns" } else { "does not turn" };
        let detail = format_args!(
            "{id} {verb} with the board (likeness {likeness:.2} of 1 on the way to {to})"
        );
        bench.check(format_args!("gyro {} orientation", id.0), is_right, detail);
    }
}

impl Turn {
    pub fn to(to: Pose) -> Self {
        Self { to, looks: Vec::new() }
    }

    pub fn add(&mut self, at: Instant, look: Vec<ImuStatus>) {
        self.looks.push((at, look));
    }

    fn likenesses(&self, reference: DeviceId) -> BTreeMap<DeviceId, f64> {
        let mut steps = BTreeMap::<DeviceId, Vec<(DVec3, DVec3)>>::new();
        for ((start, before), (end, after)) in self.looks.iter().zip(self.looks.iter().skip(1)) {
            let gravity = |look: &[ImuStatus]| {
                look.iter().find(|imu| imu.accel.id == reference).map(|imu| imu.accel.mean)
            };
            let Some((from, to)) = gravity(before).zip(gravity(after)) else { continue };
            if from.distance(to) < LEAST_STEP {
                continue;
            }
            for imu in before {
                let Some(later) = after.iter().find(|it| it.gyro.id == imu.gyro.id) else {
                    continue;
                };
                // Seen from the board, gravity turns against it.
                let rate = imu.gyro.mean.midpoint(later.gyro.mean);
                let expected = from.midpoint(to).cross(rate) * (*end - *start).as_secs_f64();
                steps.entry(imu.gyro.id).or_default().push((to - from, expected));
            }
        }
        steps.retain(|_, steps| steps.len() >= FEWEST_STEPS);
        let likeness = |steps: &[(DVec3, DVec3)]| {
            let along = steps.iter().map(|(seen, expected)| {
                seen.normalize().dot(expected.clamp_length_max(seen.length()))
            });
            along.sum::<f64>() / steps.iter().map(|(seen, _)| seen.length()).sum::<f64>()
        };
        steps.into_iter().map(|(id, steps)| (id, likeness(&steps))).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::board::ChipStatus;

    /// The board goes from level to nose down at 1 rad/s in so many looks, and its gyro reads `rate`.
    fn likeness(looks: u32, rate: DVec3) -> Option<f64> {
        let id = DeviceId(1);
        let chip =
            |mean| ChipStatus { id, mean, noise: 0.0, clips: 0.0, errors: 0.0, celsius: None };
        let mut turn = Turn::to(Pose::NoseDown);
        let start = Instant::now();
        for look in 0..=looks {
            let (sin, cos) = (f64::from(look) / f64::from(looks) * 90.0).to_radians().sin_cos();
            let accel = chip(DVec3::new(-sin, 0.0, -cos) * 9.81);
            turn.add(
                start + Duration::from_millis(1570) * look / looks,
                vec![ImuStatus { accel, gyro: chip(rate) }],
            );
        }
        turn.likenesses(id).get(&id).map(|likeness| likeness.round())
    }

    #[test]
    fn dipping_the_nose_is_a_negative_pitch_rate() {
        assert_eq!(likeness(6, DVec3::NEG_Y), Some(1.0));
        assert_eq!(likeness(6, DVec3::Y), Some(-1.0));
        assert_eq!(likeness(6, DVec3::X), Some(0.0));
        assert_eq!(likeness(6, DVec3::ZERO), Some(0.0));
        assert_eq!(likeness(6, DVec3::NEG_Y * 0.02), Some(0.0));
    }

    #[test]
    fn a_turn_that_is_over_in_two_looks_is_not_judged() {
        assert_eq!(likeness(2, DVec3::Y), None);
    }
}

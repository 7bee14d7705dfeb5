//! The forces on a fixed-wing: linear coefficients, and a flat plate past the stall.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::actuators::Drive;
use super::body::{Gear, Loads};
use super::vehicle::{ANY, CHANNEL, Limit, NOT_NEGATIVE, POSITIVE};
use super::world::AIR_DENSITY;

/// The angle over which the flow separates, in radians.
const STALL_WIDTH: f64 = 0.1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wing {
    channels: Channels,
    area: f64,
    span: f64,
    chord: f64,
    thrust: f64,
    motor_lag: f64,
    servo_lag: f64,
    stall_angle: f64,
    lift: Lift,
    drag: Drag,
    roll: Moment,
    pitch: Moment,
    yaw: Moment,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Channels {
    left_aileron: u8,
    right_aileron: u8,
    elevator: u8,
    rudder: u8,
    flaps: u8,
    throttle: u8,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Lift {
    zero: f64,
    alpha: f64,
    flaps: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Drag {
    zero: f64,
    induced: f64,
    sideslip: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Moment {
    #[serde(default)]
    zero: f64,
    /// Against the angle of attack for pitch, and the sideslip for roll and yaw.
    stability: f64,
    damping: f64,
    control: f64,
}

impl Wing {
    /// `airflow` is the vehicle's velocity through the air, in body axes. `motor` is the index of
    /// the one that pulls the wing.
    pub fn loads(
        &self,
        drive: &mut Drive<'_>,
        motor: usize,
        airflow: DVec3,
        rates: DVec3,
    ) -> Loads {
        let mut index = 0..;
        let [left, right, elevator, rudder, flaps] = self.channels.servos().map(|channel| {
            drive.deflection(index.next().unwrap_or_default(), channel, self.servo_lag)
        });
        let power = drive.thrust(motor, self.channels.throttle, self.motor_lag);

        let speed = airflow.length().max(0.1);
        let alpha = airflow.z.atan2(airflow.x);
        let beta = (airflow.y / speed).asin();
        let pressure_force = 0.5 * AIR_DENSITY * airflow.length_squared() * self.area;
        let stalled = ((alpha.abs() - self.stall_angle) / STALL_WIDTH).clamp(0.0, 1.0);
        let attached = self.lift.zero + self.lift.alpha * alpha + self.lift.flaps * flaps.max(0.0);
        let attached = attached * (1.0 - stalled);
        let support = attached + stalled * (2.0 * alpha).sin();
        let resistance = self.drag.zero
            + self.drag.induced * attached.powi(2)
            + stalled * 2.0 * alpha.sin().powi(2);
        let coefficients = support * DVec3::new(alpha.sin(), 0.0, -alpha.cos())
            - resistance * airflow / speed
            - self.drag.sideslip * beta * DVec3::Y;

        let moment = |axis: Moment, length: f64, angle: f64, rate: f64, surface: f64| {
            let damping = axis.damping * rate * length / (2.0 * speed);
            length * (axis.zero + axis.stability * angle.sin() + damping + axis.control * surface)
        };
        let moments = DVec3::new(
            moment(self.roll, self.span, beta, rates.x, (right - left) / 2.0),
            moment(self.pitch, self.chord, alpha, rates.y, elevator),
            moment(self.yaw, self.span, beta, rates.z, rudder),
        );
        Loads {
            force: pressure_force * coefficients + self.thrust * power * DVec3::X,
            torque: pressure_force * moments,
            gear: Gear::Wheels { steering: rudder, braking: power < 0.01 },
        }
    }

    pub fn limits(&self) -> Vec<Limit> {
        let Self { lift, drag, .. } = self;
        let mut limits = vec![
            ("area", self.area, POSITIVE),
            ("span", self.span, POSITIVE),
            ("chord", self.chord, POSITIVE),
            ("thrust", self.thrust, POSITIVE),
            ("motor_lag", self.motor_lag, POSITIVE),
            ("servo_lag", self.servo_lag, POSITIVE),
            ("stall_angle", self.stall_angle, 0.01..=1.5),
            ("throttle", self.channels.throttle.into(), CHANNEL),
        ];
        limits.extend(self.channels.servos().map(|channel| ("a channel", channel.into(), CHANNEL)));
        limits.extend([lift.zero, lift.alpha, lift.flaps].map(|value| ("lift", value, ANY)));
        limits.extend([drag.zero, drag.induced, drag.sideslip].map(|v| ("drag", v, NOT_NEGATIVE)));
        for (name, axis) in [("roll", self.roll), ("pitch", self.pitch), ("yaw", self.yaw)] {
            let Moment { zero, stability, damping, control } = axis;
            limits.extend([zero, stability, damping, control].map(|value| (name, value, ANY)));
        }
        limits
    }
}

impl Channels {
    /// In the order of a servo fault's factors.
    fn servos(self) -> [u8; 5] {
        [self.left_aileron, self.right_aileron, self.elevator, self.rudder, self.flaps]
    }
}

//! How the board lies, and what a hand is doing to it. Times are uptimes.

use std::time::Duration;

use glam::{DQuat, DVec3};

const TURN_TIME: Duration = Duration::from_millis(1500);
/// The hand takes the compass away again by itself.
const COMPASS_TIME: Duration = Duration::from_secs(4);
const GRAVITY: DVec3 = DVec3::new(0.0, 0.0, -9.81);
/// In gauss north, east and down.
const FIELD: DVec3 = DVec3::new(0.215, 0.012, 0.428);

/// What an operator does to a board.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hand {
    Unplug,
    Replug,
    /// Turns it until an accelerometer would read this.
    Hold(DVec3),
    /// Turns it round the vertical.
    Turn,
    ConnectCompass,
    MoveStick,
    PressSwitch,
    /// Lays it level, and lets go.
    PutDown,
}

#[derive(Clone, Debug, Default)]
pub struct Desk {
    /// The attitude before the last turn, and that turn as a scaled axis of the board's.
    from: DQuat,
    turn: DVec3,
    pub turned_at: Duration,
    pub spun_at: Option<Duration>,
    pub stick_moved_at: Option<Duration>,
    pub pressed_at: Option<Duration>,
    compass_until: Duration,
}

impl Desk {
    pub fn handle(&mut self, hand: Hand, now: Duration) {
        match hand {
            Hand::Hold(reading) => {
                let turn =
                    DQuat::from_rotation_arc(reading.normalize(), self.gravity(now).normalize());
                (self.from, self.turn, self.turned_at) =
                    (self.attitude(now), turn.to_scaled_axis(), now);
            }
            Hand::Turn => self.spun_at = Some(now),
            Hand::ConnectCompass => self.compass_until = now + COMPASS_TIME,
            Hand::MoveStick => self.stick_moved_at = Some(now),
            Hand::PressSwitch => self.pressed_at = Some(now),
            Hand::PutDown => *self = Self::default(),
            Hand::Unplug | Hand::Replug => {}
        }
    }

    /// What a perfect accelerometer reads.
    pub fn gravity(&self, now: Duration) -> DVec3 {
        self.attitude(now).inverse() * GRAVITY
    }

    pub fn field(&self, now: Duration) -> DVec3 {
        self.attitude(now).inverse() * FIELD
    }

    pub fn rate(&self, now: Duration) -> DVec3 {
        if self.is_still(now) { DVec3::ZERO } else { self.turn / TURN_TIME.as_secs_f64() }
    }

    pub fn is_still(&self, now: Duration) -> bool {
        now >= self.turned_at + TURN_TIME
    }

    pub fn has_compass(&self, now: Duration) -> bool {
        now < self.compass_until
    }

    fn attitude(&self, now: Duration) -> DQuat {
        let done = now.saturating_sub(self.turned_at).div_duration_f64(TURN_TIME).min(1.0);
        self.from * DQuat::from_scaled_axis(self.turn * done)
    }
}

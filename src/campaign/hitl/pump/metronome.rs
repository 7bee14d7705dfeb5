//! An even beat of a few milliseconds. PX4 stamps each sensor sample as it arrives
//! (`src/modules/mavlink/mavlink_receiver.cpp`), so samples must not leave in bursts.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

const NUDGE_PERIOD: Duration = Duration::from_millis(1);

pub struct Metronome {
    period: Duration,
    due: Instant,
    /// On Windows tokio's timers fire only every 16 ms, but a thread's sleep is exact.
    nudges: Option<Nudges>,
}

impl Metronome {
    pub fn new(period: Duration) -> Self {
        Self { period, due: Instant::now(), nudges: cfg!(windows).then(Nudges::start) }
    }

    /// Waits for the next beat, and gives the time at which it was due. Missed beats are made up.
    pub async fn tick(&mut self) -> Instant {
        let due = self.due;
        match &self.nudges {
            Some(nudges) => tokio::select! {
                () = sleep_until(due) => {}
                () = nudges.until(due) => {}
            },
            None => sleep_until(due).await,
        }
        self.due = due + self.period;
        due
    }

    /// Forgets missed beats.
    pub fn reset(&mut self) {
        self.due = Instant::now() + self.period;
    }
}

/// A thread that has its owner look at the clock, until it is dropped.
struct Nudges(Arc<Notify>);

impl Nudges {
    fn start() -> Self {
        let nudges = Arc::new(Notify::new());
        let owner = Arc::downgrade(&nudges);
        thread::spawn(move || {
            while let Some(owner) = owner.upgrade() {
                owner.notify_one();
                thread::sleep(NUDGE_PERIOD);
            }
        });
        Self(nudges)
    }

    async fn until(&self, due: Instant) {
        while Instant::now() < due {
            self.0.notified().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: Duration = Duration::from_millis(4);

    #[tokio::test(start_paused = true)]
    async fn missed_beats_are_made_up_until_a_reset() {
        let start = Instant::now();
        let mut metronome = Metronome::new(PERIOD);
        tokio::time::sleep(PERIOD * 3).await;
        assert_eq!([metronome.tick().await, metronome.tick().await], [start, start + PERIOD]);
        metronome.reset();
        assert_eq!([metronome.tick().await, Instant::now()], [start + PERIOD * 4; 2]);
    }

    #[test]
    fn nudges_end_a_wait_without_any_timer_of_tokios() {
        let without_timers = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let due = Instant::now() + PERIOD;
        without_timers.block_on(Nudges::start().until(due));
        assert!(Instant::now() >= due);
    }
}

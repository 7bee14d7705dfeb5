//! Round trips and reboots, both read from the answers to TIMESYNC.
//!
//! PX4 answers with its time since boot and echoes our token
//! (`src/modules/mavlink/mavlink_timesync.cpp`), so an answer cannot be an old, buffered one.

use std::collections::VecDeque;
use std::time::Duration;

use mavlink::dialects::common::TIMESYNC_DATA;
use tokio::time::Instant;

const MAX_UNANSWERED: usize = 64;

#[derive(Debug, PartialEq, Eq)]
pub struct Reading {
    pub number: u64,
    pub round_trip: Duration,
    pub uptime: Duration,
    pub rebooted: bool,
}

#[derive(Debug)]
pub struct UptimeProbe {
    /// Makes our tokens differ from those of the other link and of an earlier process.
    first_token: u64,
    unanswered: VecDeque<(u64, Instant)>,
    /// The last uptime, and when it arrived.
    last: Option<(Duration, Instant)>,
}

impl UptimeProbe {
    pub fn new() -> Self {
        let first_token = u64::from(rand::random::<u32>()) << 24;
        Self { first_token, unanswered: VecDeque::new(), last: None }
    }

    pub fn request(&mut self, number: u64, system: u8, component: u8) -> TIMESYNC_DATA {
        if self.unanswered.len() == MAX_UNANSWERED {
            self.unanswered.pop_front();
        }
        self.unanswered.push_back((number, Instant::now()));
        TIMESYNC_DATA {
            tc1: 0,
            ts1: (self.first_token + number).cast_signed(),
            target_system: system,
            target_component: component,
        }
    }

    pub fn read(&mut self, answer: &TIMESYNC_DATA) -> Option<Reading> {
        let uptime = Duration::from_nanos(u64::try_from(answer.tc1).ok().filter(|&ns| ns > 0)?);
        let number = answer.ts1.cast_unsigned().checked_sub(self.first_token)?;
        let position = self.unanswered.iter().position(|(asked, _)| *asked == number)?;
        let (_, asked) = self.unanswered.drain(..=position).next_back()?;
        let now = Instant::now();
        let rebooted = self.has_rebooted(uptime, asked);
        // A request can wait in a port through a whole boot. If it matters when this one was
        // answered, the next answer decides.
        if rebooted == self.has_rebooted(uptime, now) {
            self.last = Some((uptime, now));
        }
        Some(Reading { number, round_trip: asked.elapsed(), uptime, rebooted })
    }

    /// A board that restarts soon after a boot can come back with a greater uptime, but it has lost
    /// the uptime of its last answer. A quarter is allowed for the time that this took to arrive.
    fn has_rebooted(&self, uptime: Duration, answered: Instant) -> bool {
        self.last.is_some_and(|(before, at)| {
            uptime < before || uptime < answered.saturating_duration_since(at) + before / 4
        })
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    /// The request is sent after `wait_ms`, and answered `delay_ms` later.
    async fn rebooted(
        probe: &mut UptimeProbe,
        wait_ms: u64,
        delay_ms: u64,
        uptime_ms: i64,
    ) -> bool {
        advance(Duration::from_millis(wait_ms)).await;
        let answer = TIMESYNC_DATA { tc1: uptime_ms * 1_000_000, ..probe.request(1, 1, 1) };
        advance(Duration::from_millis(delay_ms)).await;
        let reading = probe.read(&answer).unwrap();
        assert_eq!(probe.read(&answer), None, "a duplicate is not read twice");
        reading.rebooted
    }

    #[tokio::test(start_paused = true)]
    async fn a_reboot_shows_whether_or_not_uptime_falls() {
        let mut probe = UptimeProbe::new();
        assert!(!rebooted(&mut probe, 0, 0, 100_000).await);
        assert!(!rebooted(&mut probe, 30_000, 0, 130_000).await);
        assert!(rebooted(&mut probe, 5_000, 0, 1_000).await);
        assert!(rebooted(&mut probe, 5_000, 0, 3_000).await);
    }

    #[tokio::test(start_paused = true)]
    async fn a_reboot_shows_when_the_first_answer_is_to_a_request_that_waited_through_it() {
        let mut probe = UptimeProbe::new();
        assert!(!rebooted(&mut probe, 0, 0, 2_100).await);
        assert!(!rebooted(&mut probe, 200, 2_600, 2_790).await);
        assert!(rebooted(&mut probe, 50, 20, 2_860).await);
        assert!(!rebooted(&mut probe, 50, 20, 2_930).await);
    }

    #[tokio::test(start_paused = true)]
    async fn a_late_answer_or_a_slow_clock_is_no_reboot() {
        let mut probe = UptimeProbe::new();
        assert!(!rebooted(&mut probe, 0, 0, 2_100).await);
        assert!(!rebooted(&mut probe, 200, 2_600, 2_300).await);
        assert!(!rebooted(&mut probe, 50, 0, 4_950).await);
        for second in 1..100 {
            assert!(!rebooted(&mut probe, 1_000, 0, 4_950 + second * 500).await);
        }
    }
}

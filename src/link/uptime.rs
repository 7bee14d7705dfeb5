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
        let rebooted = self.last.replace((uptime, Instant::now())).is_some_and(|(before, at)| {
            // A board that restarts soon after a boot can come back with a greater uptime, but
            // never with one that reaches back to the last answer.
            uptime < before || uptime < asked.saturating_duration_since(at)
        });
        Some(Reading { number, round_trip: asked.elapsed(), uptime, rebooted })
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    async fn rebooted_after(probe: &mut UptimeProbe, wait_s: u64, uptime_s: i64) -> bool {
        advance(Duration::from_secs(wait_s)).await;
        let answer = TIMESYNC_DATA { tc1: uptime_s * 1_000_000_000, ..probe.request(1, 1, 1) };
        let reading = probe.read(&answer).unwrap();
        assert_eq!(probe.read(&answer), None, "a duplicate is not read twice");
        reading.rebooted
    }

    #[tokio::test(start_paused = true)]
    async fn a_reboot_shows_whether_or_not_uptime_falls() {
        let mut probe = UptimeProbe::new();
        assert!(!rebooted_after(&mut probe, 0, 100).await);
        assert!(!rebooted_after(&mut probe, 30, 130).await);
        assert!(rebooted_after(&mut probe, 5, 1).await);
        assert!(rebooted_after(&mut probe, 5, 3).await);
    }
}

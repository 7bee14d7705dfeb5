//! Reads uORB topics with `listener`, and keeps what it printed as evidence.

use std::time::Duration;

use tokio::time::sleep;

use super::capabilities::{self, COMMAND_LIMIT};
use super::{Bench, OrFail, Stop};
use crate::board::nsh::{Listener, Sample};
use crate::model::Deadline;

/// Longer than the 100 ms over which PX4 takes an IMU's statistics.
pub const PAUSE: Duration = Duration::from_millis(150);
/// A wait for an operator can take thousands of looks, and the last are those that count.
const MAX_TRANSCRIPT_BYTES: usize = 256 << 10;

pub struct Topic<'a> {
    bench: &'a Bench,
    name: &'a str,
    transcript: String,
}

/// Skips if the build cannot show topics.
pub async fn require_listener(bench: &Bench) -> Result<(), Stop> {
    capabilities::require(bench, "listener", "listener", "CONFIG_SYSTEMCMDS_TOPIC_LISTENER").await
}

impl<'a> Topic<'a> {
    pub fn new(bench: &'a Bench, name: &'a str) -> Self {
        Self { bench, name, transcript: String::new() }
    }

    /// The latest message of each instance, and whether none can have been lost on the link. A
    /// topic that the firmware does not know has none.
    pub async fn look(&mut self) -> Result<(Listener, bool), Stop> {
        let line = format!("listener {}", self.name);
        let output = self.bench.shell().query(&line, COMMAND_LIMIT).await.or_fail(&line)?;
        if self.transcript.len() > MAX_TRANSCRIPT_BYTES {
            self.transcript.clear();
        }
        self.transcript.push_str(&output.text());
        Ok((Listener::parse(&output.raw).unwrap_or_default(), output.is_whole()))
    }

    /// The instances' latest messages, less those that are older than `max_age_s`.
    pub async fn fresh(&mut self, max_age_s: f64) -> Result<Vec<Sample>, Stop> {
        let samples = self.look().await?.0.instances.into_values();
        Ok(samples.filter(|sample| sample.is_newer_than(max_age_s)).collect())
    }

    /// The fresh messages of so many looks.
    pub async fn gather(&mut self, looks: usize, max_age_s: f64) -> Result<Vec<Sample>, Stop> {
        let mut samples = Vec::new();
        for _ in 0..looks {
            samples.extend(self.fresh(max_age_s).await?);
            sleep(PAUSE).await;
        }
        Ok(samples)
    }

    /// Looks until `find` finds something in a message, or the deadline has passed.
    pub async fn until<T>(
        &mut self,
        deadline: &Deadline,
        mut find: impl FnMut(Sample) -> Option<T>,
    ) -> Result<Option<T>, Stop> {
        loop {
            let found = self.look().await?.0.instances.into_values().find_map(&mut find);
            if found.is_some() || deadline.has_passed() {
                return Ok(found);
            }
            sleep(PAUSE).await;
        }
    }

    /// The checks that follow rest on what has been seen.
    pub fn cite(&self) -> Result<(), Stop> {
        self.bench.cite_text(&format!("{}.txt", self.name), &self.transcript)
    }
}

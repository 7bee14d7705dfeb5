//! Telemetry that we ask for beyond the usual, and put back.

use std::time::Duration;

use super::Board;
use super::journal::StreamUndo;
use crate::model::BenchError;
use crate::protocol::{command, log_stream};
use crate::ulog::Summary;

/// Each piece of a log's header waits for our acknowledgement, and it has some 500.
const LOG_STREAM_LIMIT: Duration = Duration::from_secs(20);

impl Board {
    /// Has the first link carry a message at this rate or faster, until the restore.
    pub async fn speed_up(&self, id: u32, hertz: f32) -> Result<(), BenchError> {
        let ours_us = (1e6 / hertz) as i32;
        let before_us = command::interval(&self.link, id).await?;
        if (1..=ours_us).contains(&before_us) {
            return Ok(());
        }
        self.write_journal(|journal| {
            journal.streams.entry(id).or_insert(StreamUndo { before_us, ours_us });
        })
        .await?;
        command::set_interval(&self.link, id, ours_us as f32).await
    }

    /// A rate is one link's, and lasts until the next boot. So one that is not ours is left alone.
    pub async fn put_rate_back(&self, id: u32, undo: StreamUndo) -> Result<(), BenchError> {
        if self.has_our_rate(id, undo).await? {
            command::set_interval(&self.link, id, undo.before_us as f32).await?;
        }
        Ok(())
    }

    /// PX4 keeps the rate as a float, so the interval comes back a little off.
    pub(super) async fn has_our_rate(&self, id: u32, undo: StreamUndo) -> Result<bool, BenchError> {
        Ok(command::interval(&self.link, id).await?.abs_diff(undo.ours_us) <= 2)
    }

    /// The percentage of RAM in use, for a board without a shell. No message carries it, but the
    /// log that the logger can stream does (`src/modules/load_mon/LoadMon.cpp`).
    pub async fn ram_from_telemetry(&self) -> Result<f64, BenchError> {
        self.refuse_if_armed().await?;
        let was_open = self.journal()?.is_some();
        self.write_journal(|journal| journal.log_stream = true).await?;
        let find = |log: &[u8]| Summary::of(log).ok()?.ram_used();
        let used = log_stream::read_until(&self.link, LOG_STREAM_LIMIT, find).await;
        self.stop_log_stream().await?;
        if was_open {
            self.write_journal(|journal| journal.log_stream = false).await?;
        } else {
            self.close_journal().await?;
        }
        Some(used?)
            .filter(|used| *used > 0.0)
            .ok_or_else(|| BenchError::board("this firmware does not measure it"))
    }

    /// A board that answers everything but this has no logger, and so no stream.
    pub(super) async fn stop_log_stream(&self) -> Result<(), BenchError> {
        if command::stream_log(&self.link, false).await.is_err() {
            command::fresh_heartbeat(&self.link).await?;
        }
        Ok(())
    }
}

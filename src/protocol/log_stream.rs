//! A log that is sent over the link as it is written (`src/modules/mavlink/mavlink_ulog.cpp`).

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{LOGGING_ACK_DATA, LOGGING_DATA_ACKED_DATA, LOGGING_DATA_DATA};

use super::command;
use crate::link::Link;
use crate::model::{BenchError, Deadline};

const LOOK_PERIOD: Duration = Duration::from_millis(500);

/// Starts the stream, and reads until `find` finds something in the log so far. The caller stops
/// the stream.
pub async fn read_until<T>(
    link: &Link,
    limit: Duration,
    find: impl Fn(&[u8]) -> Option<T>,
) -> Result<T, BenchError> {
    let mut inbox = link.subscribe(&[LOGGING_DATA_ACKED_DATA::ID, LOGGING_DATA_DATA::ID]);
    command::stream_log(link, true).await?;
    let (target_system, target_component) = link.target();
    let deadline = Deadline::after(limit);
    let mut log = Vec::new();
    let mut last = None;
    while !deadline.has_passed() {
        let look = Deadline::after(LOOK_PERIOD);
        while let Some(received) = look.wait(inbox.next()).await {
            let [low, high, _, _, length, _, data @ ..] = received.frame.payload::<255>();
            let sequence = u16::from_le_bytes([low, high]);
            if received.frame.id == LOGGING_DATA_ACKED_DATA::ID {
                link.send(&LOGGING_ACK_DATA { sequence, target_system, target_component });
            }
            if last.replace(sequence) != Some(sequence) {
                log.extend(data.into_iter().take(length.into()));
            }
        }
        if let Some(found) = find(&log) {
            return Ok(found);
        }
    }
    Err(deadline.stall("the log stream").on(link).reached(format_args!("{} B", log.len())).into())
}

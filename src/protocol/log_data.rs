//! The older way to read a log (`src/modules/mavlink/mavlink_log_handler.cpp`). It shares
//! nothing with MAVFTP but the card, so it tells a fault of one from a fault of the other.

use mavlink::MessageData;
use mavlink::dialects::common::{
    LOG_DATA_DATA, LOG_ENTRY_DATA, LOG_REQUEST_DATA_DATA, LOG_REQUEST_END_DATA,
    LOG_REQUEST_LIST_DATA,
};

use super::exchange::exchange;
use crate::link::Link;
use crate::model::Stall;

/// Whether the board will send data from `offset` of the log that is `size` bytes long. Logs
/// have no names here.
pub async fn probe(link: &Link, size: u32, offset: u32) -> Result<(), Stall> {
    let (target_system, target_component) = link.target();
    let mut inbox = link.subscribe(&[LOG_ENTRY_DATA::ID, LOG_DATA_DATA::ID]);
    let probed = async {
        let list =
            LOG_REQUEST_LIST_DATA { start: 0, end: u16::MAX, target_system, target_component };
        // Each request starts the list again, and a card can hold many logs.
        let ask = |attempt| {
            if attempt % 4 == 0 {
                link.send(&list);
            }
        };
        let listed = async {
            loop {
                let entry: LOG_ENTRY_DATA = inbox.message().await;
                if entry.size == size {
                    return entry.id;
                }
            }
        };
        let id = exchange(link, "the list of logs", link.stall_limit(), ask, listed).await?;
        let request =
            LOG_REQUEST_DATA_DATA { ofs: offset, count: 90, id, target_system, target_component };
        let sent = async {
            while !matches!(inbox.message().await, LOG_DATA_DATA { ofs, count: 1.., .. } if ofs == offset)
            {
            }
        };
        exchange(link, "LOG_DATA", link.stall_limit(), |_| link.send(&request), sent).await
    };
    let probed = probed.await;
    link.send(&LOG_REQUEST_END_DATA { target_system, target_component });
    probed
}

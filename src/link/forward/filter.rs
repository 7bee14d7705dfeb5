//! What a ground station may send while we hold the board.
//!
//! PX4 keeps one parameter list, one mission transfer, one open file and one shell for each link
//! (`src/modules/mavlink/`), so even to read through one of those would break in on a test.

use std::collections::BTreeMap;
use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{
    COMMAND_LONG_DATA, HEARTBEAT_DATA, MavCmd, PARAM_REQUEST_READ_DATA, SYSTEM_TIME_DATA,
    TIMESYNC_DATA,
};

use crate::link::Frame;
use crate::model::Deadline;

/// Their answers then take less than a tenth of a 57600 baud radio.
const REQUESTS_PER_SECOND: u32 = 10;
const BETWEEN_NOTICES: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Pass,
    Drop,
    DropAndSaySo,
}

#[derive(Debug, Default)]
pub struct Filter {
    /// This second, and the requests made in it.
    second: Option<(Deadline, u32)>,
    /// By message id: until when its loss is not mentioned again.
    hushed: BTreeMap<u32, Deadline>,
}

impl Filter {
    pub fn rule(&mut self, frame: &Frame) -> Decision {
        match frame.id {
            HEARTBEAT_DATA::ID | PARAM_REQUEST_READ_DATA::ID => self.rate_limit(),
            COMMAND_LONG_DATA::ID if asks_for_a_message(frame) => self.rate_limit(),
            // Sent unasked, and they would set the board's clock.
            SYSTEM_TIME_DATA::ID | TIMESYNC_DATA::ID => Decision::Drop,
            id => self.refuse(id),
        }
    }

    fn rate_limit(&mut self) -> Decision {
        self.second.take_if(|(second, _)| second.has_passed());
        let (_, made) = self.second.get_or_insert((Deadline::after(Duration::from_secs(1)), 0));
        *made = made.saturating_add(1);
        if *made <= REQUESTS_PER_SECOND { Decision::Pass } else { Decision::Drop }
    }

    fn refuse(&mut self, id: u32) -> Decision {
        self.hushed.retain(|_, hush| !hush.has_passed());
        if self.hushed.contains_key(&id) {
            return Decision::Drop;
        }
        self.hushed.insert(id, Deadline::after(BETWEEN_NOTICES));
        Decision::DropAndSaySo
    }
}

fn asks_for_a_message(frame: &Frame) -> bool {
    frame
        .decode()
        .is_some_and(|it: COMMAND_LONG_DATA| it.command == MavCmd::MAV_CMD_REQUEST_MESSAGE)
}

#[cfg(test)]
mod tests {
    use mavlink::dialects::common::MavMessage;

    use super::*;
    use crate::link::{Address, message_name};

    const STATION: Address = Address { system: 255, component: 190 };

    fn command(command: MavCmd) -> Frame {
        Frame::of(STATION, 0, &COMMAND_LONG_DATA { command, ..COMMAND_LONG_DATA::DEFAULT })
    }

    #[tokio::test(start_paused = true)]
    async fn only_heartbeats_and_single_reads_pass() {
        let passes = |frame: &Frame| Filter::default().rule(frame) == Decision::Pass;
        let frames = MavMessage::all_ids().iter().map(|&id| Frame::encode(STATION, 0, id, &[0]));
        let names: Vec<_> = frames.filter(passes).map(|frame| message_name(frame.id)).collect();
        assert_eq!(names, ["HEARTBEAT", "PARAM_REQUEST_READ"]);
        assert!(passes(&command(MavCmd::MAV_CMD_REQUEST_MESSAGE)));
        assert!(!passes(&command(MavCmd::MAV_CMD_COMPONENT_ARM_DISARM)));
    }

    #[tokio::test(start_paused = true)]
    async fn neither_requests_nor_notices_can_flood() {
        let mut filter = Filter::default();
        for _ in 0..2 {
            for (sent, ruling, count) in [
                (MavCmd::MAV_CMD_REQUEST_MESSAGE, Decision::Pass, 10),
                (MavCmd::MAV_CMD_DO_SET_MODE, Decision::DropAndSaySo, 1),
            ] {
                let ruled = (0..100).filter(|_| filter.rule(&command(sent)) == ruling);
                assert_eq!(ruled.count(), count);
            }
            tokio::time::sleep(BETWEEN_NOTICES).await;
        }
    }
}

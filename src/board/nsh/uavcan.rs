//! `uavcan status` (`src/drivers/uavcan/uavcan_main.cpp`). Its error counts are left out, since the
//! command itself can raise them.

use std::collections::BTreeMap;

use super::{Unreadable, scan};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CanStatus {
    /// The frames that each bus has received, by its number from 1.
    pub received: BTreeMap<u8, u64>,
    /// By their ids.
    pub nodes: BTreeMap<u8, CanNode>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CanNode {
    pub health: String,
    pub mode: String,
}

impl CanStatus {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let mut status = Self::default();
        let mut bus = None::<u8>;
        for line in scan::lines(text) {
            match scan::words(&line)[..] {
                [name, "status:"] => bus = name.strip_prefix("CAN").and_then(|it| it.parse().ok()),
                ["RX", "frames:", count] => {
                    status.received.extend(bus.take().zip(count.parse().ok()));
                }
                [id, health @ ("OK" | "WARN" | "ERR" | "CRIT"), mode] => {
                    let node = CanNode { health: health.to_owned(), mode: mode.to_owned() };
                    status.nodes.extend(id.parse().ok().map(|id| (id, node)));
                }
                _ => {}
            }
        }
        if status.received.is_empty() {
            return Err(Unreadable { command: "uavcan status", missing: "bus" });
        }
        Ok(status)
    }
}

impl CanNode {
    pub fn is_healthy(&self) -> bool {
        self.health == "OK" && self.mode == "OPERAT"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bus_has_its_count_and_each_node_its_health() {
        let status = CanStatus::parse(
            "UAVCAN node status:\n\tRX transfers:      90\n\n\
             CAN1 status:\n\tHW errors: 3\n\tIO errors: 0\n\tRX frames: 812\n\tTX frames: 40\n\
             CAN2 status:\n\tHW errors: 900\n\tIO errors: 40\n\tRX frames: 0\n\tTX frames: 3\n\n\
             Online nodes (Node ID, Health, Mode):\n\t 124 OK         OPERAT    \n\t  7 ERR        MAINT     \n",
        )
        .unwrap();
        assert_eq!(status.received, [(1, 812), (2, 0)].into());
        assert!(status.nodes[&124].is_healthy() && !status.nodes[&7].is_healthy());
    }
}

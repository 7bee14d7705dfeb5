//! Whether each CAN bus hears its DroneCAN nodes, and how those say that they are.

use std::collections::BTreeSet;
use std::time::Duration;

use clap::value_parser;
use tokio::time::sleep;

use crate::board::REBOOT_LIMIT;
use crate::board::nsh::{CanNode, CanStatus};
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::{Bench, Needs, OrFail, Stop, Test, log_file, options};
use crate::model::{Deadline, Measurement};
use crate::protocol::params::{self, Value};

const STATUS: &str = "uavcan status";
/// With this, PX4 gives nodes their ids.
const SENSORS_ONLY: Value = Value::Int(2);
/// Where it then keeps those ids, and firmware for the nodes (`src/drivers/uavcan/uavcan_module.hpp`).
const SERVER_FOLDERS: [&str; 2] = ["uavcan.db", "ufw"];
const MOST_OUTPUTS: u8 = 20;
/// A node sends its status at least once a second.
const INTERVAL: Duration = Duration::from_secs(2);

#[derive(Debug, clap::Args)]
pub struct CanNodes {
    /// The buses that must receive frames, from 1 [default: ask the operator to plug a node into
    /// each]
    #[arg(long, value_delimiter = ',', value_parser = value_parser!(u8).range(1..=3))]
    buses: Vec<u8>,
    /// The ids of the nodes that must be online and healthy
    #[arg(long, value_delimiter = ',', value_parser = value_parser!(u8).range(1..=127))]
    nodes: Vec<u8>,
    /// Seconds allowed for a node to start
    #[arg(long, default_value = "30", value_parser = options::seconds)]
    node_timeout: Duration,
}

impl Test for CanNodes {
    const NAME: &str = "can_nodes";
    const ABOUT: &str = "Each CAN bus must receive frames, and each DroneCAN node be healthy";
    const NEEDS: Needs = Needs::DEVICE;
    const REBOOTS: bool = true;

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        capabilities::require_part(bench, "uavcan", "CAN bus").await?;
        let is_named = !(self.buses.is_empty() && self.nodes.is_empty());
        if !is_named && !bench.operator.is_present() {
            return Err(Stop::skip(
                "an empty bus looks like a dead one; say what is fitted with --buses or --nodes",
            ));
        }
        if !is_running(bench).await? {
            switch_on(bench).await?;
        }
        let all = read(bench).await?.received;
        let mut tested = BTreeSet::new();
        let buses: BTreeSet<_> = self.buses.iter().chain(all.keys()).collect();
        for bus in buses {
            let request = format!("Plug a DroneCAN node and a terminator into CAN{bus}.");
            if self.buses.contains(bus) || !is_named && bench.operator.does("CAN", &request).await {
                self.judge_bus(bench, *bus).await?;
                tested.insert(bus);
            }
        }
        if !is_named && tested.is_empty() {
            return Err(Stop::skip("the operator passed over each bus"));
        }
        for bus in all.keys().filter(|bus| !tested.contains(bus)) {
            bench.untested(format_args!("CAN{bus}"), "no node was said to be on it");
        }
        self.judge_nodes(bench).await
    }
}

impl CanNodes {
    /// The buses that receive frames and the nodes that are healthy. Nothing is switched on.
    pub async fn survey(bench: &Bench) -> Result<(Vec<u8>, Vec<u8>), Stop> {
        if bench.board.capabilities().await.lacks("uavcan") || !is_running(bench).await? {
            return Ok(Default::default());
        }
        let before = read(bench).await?.received;
        sleep(INTERVAL).await;
        let CanStatus { mut received, mut nodes } = read(bench).await?;
        received.retain(|bus, frames| before.get(bus).is_some_and(|before| before < frames));
        nodes.retain(|_, node| node.is_healthy());
        Ok((received.into_keys().collect(), nodes.into_keys().collect()))
    }

    async fn judge_bus(&self, bench: &Bench, bus: u8) -> Result<(), Stop> {
        let check = format!("CAN{bus}");
        bench.doing(format_args!("listening on {check}"));
        let Some(&before) = read(bench).await?.received.get(&bus) else {
            bench.fail(check, "the driver has no such bus");
            return Ok(());
        };
        let new =
            |status: &CanStatus| status.received.get(&bus).unwrap_or(&0).saturating_sub(before);
        let (status, waited) = self.wait(bench, |status| new(status) > 0).await?;
        let frames = new(&status);
        let hint = if frames == 0 { "; check the node's power and the terminators" } else { "" };
        let detail = format_args!("{frames} frames received in {:.0}s{hint}", waited.as_secs_f64());
        let rate = frames as f64 / waited.as_secs_f64();
        bench.measure(Measurement::new(format_args!("{check} frames"), rate, "Hz"));
        bench.check(&check, frames > 0, detail);
        Ok(())
    }

    async fn judge_nodes(&self, bench: &Bench) -> Result<(), Stop> {
        bench.doing("waiting for the nodes");
        let is_healthy =
            |status: &CanStatus, id| status.nodes.get(id).is_some_and(CanNode::is_healthy);
        let all_healthy = |status: &CanStatus| self.nodes.iter().all(|id| is_healthy(status, id));
        let (status, waited) = self.wait(bench, all_healthy).await?;
        let ids: BTreeSet<_> = self.nodes.iter().chain(status.nodes.keys()).collect();
        for id in ids {
            let state = match status.nodes.get(id) {
                Some(node) => format!("its health is {}, and its mode {}", node.health, node.mode),
                None => format!("not online after {:.0}s", waited.as_secs_f64()),
            };
            if self.nodes.contains(id) || is_healthy(&status, id) {
                bench.check(format_args!("node {id}"), is_healthy(&status, id), state);
            } else {
                bench.warn(format_args!("node {id}, which --nodes does not name: {state}"));
            }
        }
        Ok(())
    }

    /// The status that `is_done`, or else the last, and how long it took.
    async fn wait(
        &self,
        bench: &Bench,
        is_done: impl Fn(&CanStatus) -> bool,
    ) -> Result<(CanStatus, Duration), Stop> {
        let deadline = Deadline::after(self.node_timeout);
        loop {
            sleep(INTERVAL).await;
            let status = read(bench).await?;
            if is_done(&status) || deadline.has_passed() {
                return Ok((status, deadline.elapsed()));
            }
        }
    }
}

async fn read(bench: &Bench) -> Result<CanStatus, Stop> {
    capabilities::read(bench, STATUS, CanStatus::parse).await
}

async fn is_running(bench: &Bench) -> Result<bool, Stop> {
    let output = bench.shell().query(STATUS, COMMAND_LIMIT).await.or_fail("driver")?;
    Ok(!output.raw.contains("not running"))
}

/// A running driver sends to servos in any mode, and up to v1.15 to ESCs too
/// (`src/drivers/uavcan/uavcan_main.cpp`).
async fn assigned_output(bench: &Bench) -> Result<Option<String>, Stop> {
    for kind in ["EC", "SV"] {
        for name in (1..=MOST_OUTPUTS).map(|number| format!("UAVCAN_{kind}_FUNC{number}")) {
            match params::read_if_present(bench.link(), &name).await.or_fail("driver")? {
                Some(Value::Int(0)) => {}
                Some(_) => return Ok(Some(name)),
                None => break,
            }
        }
    }
    Ok(None)
}

async fn switch_on(bench: &Bench) -> Result<(), Stop> {
    const CHECK: &str = "driver";
    let board = &bench.board;
    if !bench.permissions.outputs
        && let Some(name) = assigned_output(bench).await?
    {
        return Err(Stop::skip(format_args!(
            "DroneCAN is off, and with {name} set it would drive an output; pass --allow-outputs"
        )));
    }
    log_file::spare_from_boots(bench, 2).await?;
    bench.doing("switching DroneCAN on");
    if capabilities::has_card(bench).await? {
        let root = board.card_root().await.or_fail(CHECK)?;
        let found = board.list(&root).await.or_fail(CHECK)?;
        let new = SERVER_FOLDERS.iter().filter(|name| !found.iter().any(|it| it.name == **name));
        let new = new.map(|name| format!("{root}/{name}"));
        board.write_journal(|journal| journal.temp_files.extend(new)).await.or_fail("journal")?;
    }
    board.set_for_now("UAVCAN_ENABLE", SENSORS_ONLY, true).await.or_fail(CHECK)?;
    board.save_params().await.or_fail(CHECK)?;
    board.reboot(REBOOT_LIMIT).await.or_fail(CHECK)?;
    bench.require(CHECK, is_running(bench).await?, "it must run after a boot with UAVCAN_ENABLE 2")
}

//! Proves the Ethernet port by finding the same board behind it.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::time::Duration;

use tokio::time::sleep;

use crate::board::REBOOT_LIMIT;
use crate::board::nsh::Ethernet as Port;
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::{Bench, Needs, OrFail, Stop, Test, fixture, log_file, options};
use crate::link::Link;
use crate::model::{BenchError, BoardId, Deadline, Events, LinkId};
use crate::protocol::params::{self, Value};

const MAVLINK: &str = "mavlink";
/// The value of `MAV_n_CONFIG` that stands for Ethernet (`Tools/serial/generate_config.py`).
const ON_ETHERNET: Value = Value::Int(1000);
const INSTANCES: u8 = 3;
const ANSWER_LIMIT: Duration = Duration::from_secs(10);

#[derive(Debug, clap::Args)]
pub struct Ethernet {
    /// Seconds allowed for the port to come up and get its address
    #[arg(long, default_value = "60", value_parser = options::seconds)]
    link_timeout: Duration,
    /// A jig has plugged the cable in: ask nothing, and fail if the link is down
    #[arg(long)]
    no_prompt: bool,
}

impl Test for Ethernet {
    const NAME: &str = "ethernet";
    const ABOUT: &str = "The Ethernet link must be up, and the same board must answer over it";
    const NEEDS: Needs = Needs::DEVICE;
    const REBOOTS: bool = true;

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        capabilities::require_part(bench, "ifconfig", "Ethernet").await?;
        if read(bench).await?.is_none() {
            return Err(Stop::skip("`ifconfig` shows no Ethernet port"));
        } else if bench.link().is_datagram() {
            return Err(Stop::skip("PX4 answers one client over UDP; run this test over USB"));
        }
        let request = "Plug the board's Ethernet port into this computer's network.";
        let has_cable = fixture::is_promised(bench, self.no_prompt, "Ethernet", request).await?;
        if !has_cable && !read(bench).await?.is_some_and(|port| port.is_up) {
            return Err(Stop::skip("the link is down; if a cable is plugged in, pass --no-prompt"));
        }
        let (address, _) = self.await_address(bench).await?;
        bench.pass("link", format_args!("up, at {address}"));
        let port = mavlink_port(bench).await?;

        // PX4 answers only the first client of each boot (`src/modules/mavlink/mavlink_receiver.cpp`).
        // So one reboot may be needed to be that client, and one leaves the place free again.
        log_file::spare_from_boots(bench, 2).await?;
        let mut reached = self.reach(bench, port).await?;
        if reached.is_err() {
            bench.board.reboot(REBOOT_LIMIT).await.or_fail("reboot")?;
            reached = self.reach(bench, port).await?;
        }
        let board = reached.or_fail(MAVLINK)?;
        bench.pass(MAVLINK, format_args!("the same GUID answers at {board}"));
        bench.board.reboot(REBOOT_LIMIT).await.map(drop).or_fail("reboot")
    }
}

impl Ethernet {
    /// With its mask.
    async fn await_address(&self, bench: &Bench) -> Result<(Ipv4Addr, Ipv4Addr), Stop> {
        bench.doing("waiting for the link");
        let deadline = Deadline::after(self.link_timeout);
        loop {
            let up = read(bench).await?.filter(|port| port.is_up);
            if let Some(address) = up.and_then(|port| port.address) {
                return Ok(address);
            } else if deadline.has_passed() {
                let reached = if up.is_some() { "it has no address" } else { "it is down" };
                return Err(deadline.stall("the Ethernet link").reached(reached)).or_fail("link");
            }
            sleep(Duration::from_secs(1)).await;
        }
    }

    async fn reach(
        &self,
        bench: &Bench,
        port: u16,
    ) -> Result<Result<SocketAddrV4, BenchError>, Stop> {
        let (address, mask) = self.await_address(bench).await?;
        let board = SocketAddrV4::new(address, port);
        let Some(dialer) = bench.lan.dialer(board, mask) else {
            return Err(Stop::skip(format_args!(
                "the link is up, but this computer has no address on {address}/{mask}"
            )));
        };
        bench.doing(format_args!("asking {board}"));
        // Its comings and goings are not those of the run's own links.
        let (unheard, _) = Events::channel(BoardId(0));
        let link = Link::start(LinkId::Link2, dialer, unheard);
        let confirmed = bench.board.confirm(&link, ANSWER_LIMIT).await;
        Ok(confirmed.map(|()| board).map_err(|error| match error {
            BenchError::Host(_) => error,
            _ => BenchError::board(format_args!("this board does not answer at {board}: {error}")),
        }))
    }
}

async fn read(bench: &Bench) -> Result<Option<Port>, Stop> {
    let output = bench.shell().query_parsable("ifconfig", COMMAND_LIMIT, Port::parse).await;
    Ok(Port::parse(&output.or_fail("link")?.raw).ok())
}

async fn mavlink_port(bench: &Bench) -> Result<u16, Stop> {
    let read =
        async |name: String| params::read_if_present(bench.link(), &name).await.or_fail(MAVLINK);
    for instance in 0..INSTANCES {
        if read(format!("MAV_{instance}_CONFIG")).await? == Some(ON_ETHERNET)
            && let Some(port) = read(format!("MAV_{instance}_UDP_PRT")).await?
        {
            return Ok(port.as_f64() as u16);
        }
    }
    Err(Stop::skip("the link is up, but no MAV_n_CONFIG puts MAVLink on it"))
}

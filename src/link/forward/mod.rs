//! Shares a link with a ground station, over UDP.

mod filter;

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;

use futures_util::FutureExt;
use mavlink::dialects::common::{MavComponent, MavSeverity, STATUSTEXT_DATA};
use tokio::net::UdpSocket;
use tokio_util::task::AbortOnDropHandle;

use self::filter::{Decision, Filter};
use super::endpoint::Mode;
use super::{Address, Endpoint, Frame, Framed, Framer, Link, Transport, message_name};
use crate::host::task;
use crate::model::Events;

const LARGEST_DATAGRAM: usize = 1 << 16;

/// Where a ground station listens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroundStation {
    address: SocketAddr,
    /// It only watches, even while no job holds the board.
    is_read_only: bool,
}

impl FromStr for GroundStation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Ok(Transport::Network { mode: Mode::UdpListen | Mode::UdpSend, host, port }) =
            text.parse().map(|endpoint: Endpoint| endpoint.transport)
        else {
            return Err("expected udp:HOST:PORT, such as udp:127.0.0.1:14550".to_owned());
        };
        let found = (host.as_str(), port).to_socket_addrs();
        let found = found.map_err(|error| format!("cannot find {host}: {error}"))?;
        // QGroundControl listens on IPv4 alone, and `localhost` may name `::1` first.
        let address = found.filter(|at| !at.ip().is_unspecified()).min_by_key(SocketAddr::is_ipv6);
        address
            .map(|address| Self { address, is_read_only: false })
            .ok_or("name the ground station's own address, such as 127.0.0.1".to_owned())
    }
}

impl GroundStation {
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    /// Passes frames both ways until the handle is dropped.
    pub fn share(self, link: &Link, events: Events) -> io::Result<AbortOnDropHandle<()>> {
        let ours: IpAddr = match self.address.ip() {
            near if near.is_loopback() => near,
            IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let socket = std::net::UdpSocket::bind((ours, 0))?;
        // From here on the system drops what anyone else sends.
        socket.connect(self.address)?;
        socket.set_nonblocking(true)?;
        let socket = UdpSocket::from_std(socket)?;
        let link = link.clone();
        let bridge =
            Bridge { socket, link, events: events.clone(), filter: Filter::default(), sequence: 0 };
        let reservation = self.is_read_only.then(|| bridge.link.reserve());
        let forwarding = bridge.run().inspect(|()| drop(reservation));
        Ok(AbortOnDropHandle::new(task::spawn_watched("forwarding", events, forwarding)))
    }
}

struct Bridge {
    socket: UdpSocket,
    link: Link,
    events: Events,
    filter: Filter,
    sequence: u8,
}

impl Bridge {
    async fn run(mut self) {
        let mut from_board = self.link.overhear(&[]);
        let mut framer = Framer::default();
        let mut datagram = vec![0; LARGEST_DATAGRAM];
        loop {
            tokio::select! {
                received = from_board.next() => self.send(&received.frame).await,
                size = self.socket.recv(&mut datagram) => {
                    framer.push(size.ok().and_then(|size| datagram.get(..size)).unwrap_or_default());
                    while let Some(found) = framer.next_frame() {
                        if let Framed::Checked(frame) | Framed::Unknown(frame) = found {
                            self.offer(frame).await;
                        }
                    }
                }
            }
        }
    }

    /// A ground station that is not running yet is no error.
    async fn send(&self, frame: &Frame) {
        self.socket.send(frame.bytes()).await.ok();
    }

    async fn offer(&mut self, frame: Frame) {
        let ruling =
            if self.link.is_reserved() { self.filter.rule(&frame) } else { Decision::Pass };
        match ruling {
            Decision::Pass => self.link.relay(frame),
            Decision::Drop => {}
            Decision::DropAndSaySo => self.explain(&message_name(frame.id)).await,
        }
    }

    /// A ground station shows a text only if it comes from its vehicle's system.
    async fn explain(&mut self, dropped: &str) {
        self.events.note(format_args!("read-only for now: dropped the ground station's {dropped}"));
        let notice = STATUSTEXT_DATA {
            severity: MavSeverity::MAV_SEVERITY_WARNING,
            text: format!("fmubench busy, read-only: no {dropped}").as_str().into(),
            ..STATUSTEXT_DATA::DEFAULT
        };
        let component = MavComponent::MAV_COMP_ID_UDP_BRIDGE as u8;
        let sender = Address { system: self.link.target().0.into(), component };
        self.sequence = self.sequence.wrapping_add(1);
        self.send(&Frame::of(sender, self.sequence, &notice)).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_udp_address_of_one_host_is_a_ground_station() {
        let near =
            Ok(GroundStation { address: (Ipv4Addr::LOCALHOST, 14550).into(), is_read_only: false });
        assert_eq!("UDP:127.0.0.1:14550".parse(), near);
        assert_eq!("udpout:127.0.0.1:14550".parse(), near);
        for (typed, advice) in [
            ("tcp:127.0.0.1:5760", "expected udp:HOST:PORT"),
            ("udp:14550", "expected udp:HOST:PORT"),
            ("/dev/ttyACM0", "expected udp:HOST:PORT"),
            ("udp:0.0.0.0:14550", "own address"),
        ] {
            assert!(typed.parse::<GroundStation>().unwrap_err().contains(advice), "{typed}");
        }
    }
}

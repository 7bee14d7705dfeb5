//! `ifconfig` (NuttX's `fs/procfs` and `net/procfs/netdev_statistics.c`).

use std::net::Ipv4Addr;

use super::{Unreadable, scan};

/// The first Ethernet port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ethernet {
    pub is_up: bool,
    /// With its mask. `None` until it has been given one.
    pub address: Option<(Ipv4Addr, Ipv4Addr)>,
}

impl Ethernet {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let mut lines = scan::lines(text).skip_while(|line| !line.contains("Link encap:Ethernet"));
        let head =
            lines.next().ok_or(Unreadable { command: "ifconfig", missing: "Ethernet port" })?;
        let is_up = [" at UP", " at RUNNING"].iter().any(|state| head.contains(state));
        let next = lines.next().unwrap_or_default();
        let after = |label| next.split_once(label)?.1.split(' ').next()?.parse::<Ipv4Addr>().ok();
        let address = after("inet addr:").filter(|address| !address.is_unspecified());
        Ok(Self { is_up, address: address.zip(after("Mask:")) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn port(state: &str, address: &str) -> Ethernet {
        Ethernet::parse(&format!(
            "lo\tLink encap:Local Loopback at RUNNING\n\tinet addr:127.0.0.1 Mask:255.0.0.0\n\n\
             eth0\tLink encap:Ethernet HWaddr 02:1b:3c:4d:5e:6f at {state}\n\
             \tinet addr:{address} DRaddr:10.41.10.254 Mask:255.255.255.0\n"
        ))
        .unwrap()
    }

    #[test]
    fn the_ports_state_and_address_are_not_the_loopbacks() {
        let address = Some(([10, 41, 10, 2].into(), [255, 255, 255, 0].into()));
        assert_eq!(port("RUNNING", "10.41.10.2"), Ethernet { is_up: true, address });
        assert_eq!(port("DOWN", "0.0.0.0"), Ethernet { is_up: false, address: None });
    }
}

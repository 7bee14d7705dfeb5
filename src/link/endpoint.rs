//! Connection strings, in the forms that pymavlink takes.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::dial::{Place, Rfc2217Dialer};

pub const DEFAULT_BAUD: u32 = 57_600;
const FORMS: &str = "use a serial port (/dev/ttyACM0, COM7, DEVICE,BAUD), udp:IP:PORT, \
    udpout:HOST:PORT, udpbcast:IP:PORT, tcp:HOST:PORT, tcpin:IP:PORT, \
                     rfc2217:HOST:PORT, labgrid:PLACE or sim:";

/// Where a board is to be found. It displays as it was typed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    typed: String,
    pub transport: Transport,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transport {
    Serial {
        path: String,
        baud: Option<u32>,
    },
    Network {
        mode: Mode,
        host: String,
        port: u16,
    },
    Rfc2217(Rfc2217Dialer),
    Labgrid(Place),
    /// The virtual board, with the defects of these names.
    Sim {
        defects: Vec<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    UdpListen,
    UdpSend,
    UdpBroadcast,
    TcpConnect,
    TcpListen,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}; {FORMS}")]
pub struct MalformedEndpoint {
    cause: String,
}

impl FromStr for Endpoint {
    type Err = MalformedEndpoint;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let typed = text.trim();
        let transport = transport(typed).map_err(|cause| MalformedEndpoint { cause })?;
        Ok(Self { typed: typed.to_owned(), transport })
    }
}

impl Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.typed)
    }
}

fn transport(text: &str) -> Result<Transport, String> {
    // Paths under /dev/serial/by-path hold colons.
    let Some((scheme, rest)) = text.split_once(':').filter(|(head, _)| !head.contains(['/', '\\']))
    else {
        return serial(text);
    };
    let mode = match scheme.to_lowercase().as_str() {
        "udp" | "udpin" => Mode::UdpListen,
        "udpout" => Mode::UdpSend,
        "udpbcast" => Mode::UdpBroadcast,
        "tcp" => Mode::TcpConnect,
        "tcpin" => Mode::TcpListen,
        "rfc2217" => return rfc2217(rest),
        "labgrid" => return labgrid(rest),
        "sim" => {
            let names = rest.split(',').map(str::trim).filter(|name| !name.is_empty());
            return Ok(Transport::Sim { defects: names.map(str::to_owned).collect() });
        }
        _ if scheme.starts_with('[') || !rest.contains([':', '/']) => {
            return network(Mode::UdpListen, text);
        }
        _ => return Err(format!("`{scheme}:` is not a kind of connection")),
    };
    network(mode, rest)
}

fn without_baud(text: &str) -> Result<(&str, Option<u32>), String> {
    let Some((port, baud)) = text.rsplit_once(',') else { return Ok((text, None)) };
    let rate = baud.trim().parse().ok().filter(|&rate| rate > 0);
    Ok((port.trim(), Some(rate.ok_or(format!("`{baud}` is not a baud rate"))?)))
}

fn rfc2217(text: &str) -> Result<Transport, String> {
    let (address, baud) = without_baud(text)?;
    let (host, port) = host_and_port(Mode::TcpConnect, address)?;
    Ok(Transport::Rfc2217(Rfc2217Dialer { host, port, baud }))
}

fn labgrid(text: &str) -> Result<Transport, String> {
    let (name, port) = text.split_once(':').map_or((text, None), |(name, port)| (name, Some(port)));
    // The client would take it for a flag.
    if name.trim().is_empty() || name.trim().starts_with('-') {
        return Err(format!("`{name}` is not the name of a place"));
    }
    Ok(Transport::Labgrid(Place {
        name: name.trim().to_owned(),
        port: port.map(|it| it.trim().to_owned()),
    }))
}

fn serial(text: &str) -> Result<Transport, String> {
    let (path, baud) = without_baud(text)?;
    if path.is_empty() {
        return Err("the connection is empty".to_owned());
    }
    Ok(Transport::Serial { path: path.to_owned(), baud })
}

fn network(mode: Mode, address: &str) -> Result<Transport, String> {
    host_and_port(mode, address).map(|(host, port)| Transport::Network { mode, host, port })
}

fn host_and_port(mode: Mode, address: &str) -> Result<(String, u16), String> {
    let (host, port) = address.rsplit_once(':').ok_or(format!("`{address}` is not HOST:PORT"))?;
    let number = port.parse().ok().filter(|&number| number > 0);
    let port = number.ok_or(format!("`{port}` is not a port from 1 to 65535"))?;
    let host = match (host.trim_start_matches("//").trim_matches(['[', ']']), mode) {
        ("", Mode::UdpListen | Mode::TcpListen) => "0.0.0.0",
        ("", _) => return Err(format!("`{address}` names no host")),
        (host, _) => host,
    };
    Ok((host.to_owned(), port))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read() {
        let serial = |path: &str, baud| Transport::Serial { path: path.into(), baud };
        let net = |mode, host: &str| Transport::Network { mode, host: host.into(), port: 14550 };
        let by_path = "/dev/serial/by-path/pci-0000:00:14.0-usb-0:1:1.0";
        for (typed, expected) in [
            ("/dev/ttyACM0", serial("/dev/ttyACM0", None)),
            ("COM7,115200", serial("COM7", Some(115_200))),
            (by_path, serial(by_path, None)),
            ("127.0.0.1:14550", net(Mode::UdpListen, "127.0.0.1")),
            ("udp::14550", net(Mode::UdpListen, "0.0.0.0")),
            ("UDPIN:[::1]:14550", net(Mode::UdpListen, "::1")),
            ("udpout:fmu:14550", net(Mode::UdpSend, "fmu")),
            ("udpbcast:10.0.0.255:14550", net(Mode::UdpBroadcast, "10.0.0.255")),
            ("tcp://fmu:14550", net(Mode::TcpConnect, "fmu")),
            ("tcpin:127.0.0.1:14550", net(Mode::TcpListen, "127.0.0.1")),
            ("sim:a, b", Transport::Sim { defects: vec!["a".into(), "b".into()] }),
        ] {
            assert_eq!(typed.parse::<Endpoint>().unwrap().transport, expected, "{typed}");
        }
    }

    #[test]
    fn a_malformed_string_names_its_fault_and_the_forms() {
        for (typed, cause) in [
            ("", "empty"),
            ("udp:14550", "not HOST:PORT"),
            ("tcp:fmu:70000", "`70000` is not a port"),
            ("ws:fmu:80", "`ws:` is not a kind"),
            ("udpout::14550", "names no host"),
            ("/dev/ttyS0,fast", "`fast` is not a baud rate"),
        ] {
            let message = typed.parse::<Endpoint>().unwrap_err().to_string();
            assert!(message.contains(cause) && message.contains("udp:IP:PORT"), "{message}");
        }
    }
}

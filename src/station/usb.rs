//! Finds the USB sockets that flight controllers are plugged into.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::sync::mpsc;

use crate::engine::Setup;
use crate::firmware::boards;
use crate::link::{self, Endpoint, UsbPort};

const SCAN_PERIOD: Duration = Duration::from_millis(300);

/// Gives each socket once. From then on the slot's link follows that socket, whatever name the
/// system gives to the port in it.
#[derive(Debug)]
pub struct Hub(mpsc::UnboundedReceiver<(String, Setup)>);

impl Hub {
    pub fn watch(setup: impl Fn(Endpoint) -> Setup + Send + 'static) -> Self {
        let (sender, sockets) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let mut known = BTreeSet::new();
            while !sender.is_closed() {
                let ports = tokio::task::spawn_blocking(link::usb_ports).await.unwrap_or_default();
                for (name, endpoint) in newcomers(ports, &mut known) {
                    sender.send((name, setup(endpoint))).ok();
                }
                tokio::time::sleep(SCAN_PERIOD).await;
            }
        });
        Self(sockets)
    }

    pub(super) async fn next_socket(&mut self) -> (String, Setup) {
        match self.0.recv().await {
            Some(socket) => socket,
            None => std::future::pending().await,
        }
    }
}

/// Of a board with several ports, the first carries MAVLink.
fn newcomers(mut ports: Vec<UsbPort>, known: &mut BTreeSet<String>) -> Vec<(String, Endpoint)> {
    ports.retain(|port| boards::has_usb_ids(port.vendor_id, port.product_id));
    ports.sort_by(|a, b| (&a.location, a.rank()).cmp(&(&b.location, b.rank())));
    let newcomer = |UsbPort { path, location, .. }| {
        let name = location.map_or_else(|| path.clone(), |location| format!("USB {location}"));
        known.insert(name.clone()).then_some((name, path.parse().ok()?))
    };
    ports.into_iter().filter_map(newcomer).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_socket_is_one_slot_whatever_its_port_is_called_and_a_radio_is_none() {
        let mut known = BTreeSet::new();
        let mut scan = |ports: &[(&str, &str, u16)]| {
            let port = |&(path, location, vendor_id): &(&str, &str, u16)| {
                let path = path.to_owned();
                let location = Some(location.to_owned());
                UsbPort { path, vendor_id, product_id: 0x35, product: String::new(), location }
            };
            let found = newcomers(ports.iter().map(port).collect(), &mut known);
            found.iter().map(|(name, endpoint)| format!("{name} {endpoint}")).collect::<Vec<_>>()
        };
        assert_eq!(scan(&[("COM3", "1-2", 0x3185), ("COM9", "1-9", 0x0403)]), ["USB 1-2 COM3"]);
        assert_eq!(scan(&[("COM4", "1-2", 0x3185), ("COM3", "1-5", 0x3185)]), ["USB 1-5 COM3"]);
    }

    #[test]
    fn a_board_with_ardupilot_gets_one_slot_and_a_device_with_sts_generic_ids_none() {
        let port = |path: &str, location: &str, vendor_id| {
            let path = path.to_owned();
            let location = Some(location.to_owned());
            UsbPort { path, vendor_id, product_id: 0x5740, product: String::new(), location }
        };
        let ports = vec![
            port("COM10", "1-2", 0x1209),
            port("COM9", "1-2", 0x1209),
            port("COM4", "1-3", 0x0483),
        ];
        let found = newcomers(ports, &mut BTreeSet::new());
        assert_eq!(found, [("USB 1-2".to_owned(), "COM9".parse().unwrap())]);
    }
}

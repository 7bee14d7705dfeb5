//! The USB serial ports of this computer.

use std::path::Path;

use serialport::{SerialPortInfo, SerialPortType};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UsbPort {
    pub path: String,
    pub vendor_id: u16,
    pub product_id: u16,
    pub product: String,
    /// The socket that it is plugged into. Every NuttX board has the serial number `0`, so this
    /// is all that tells two of them apart.
    pub location: Option<String>,
}

impl UsbPort {
    /// Orders a board's ports by their numbers. The first carries MAVLink.
    pub fn rank(&self) -> (usize, &str) {
        (self.path.len(), &self.path)
    }
}

/// Most bootloaders say what they are in the product's name
/// (`boards/*/*/nuttx-config/bootloader/defconfig`), and ArduPilot's end in `-BL`. Some have their
/// firmware's name, and Windows gives its driver's: those are known only by asking them.
pub fn names_bootloader(product: &str) -> bool {
    product.split([' ', '-', '_']).any(is_bootloader_word)
}

pub(super) fn is_bootloader_word(word: &str) -> bool {
    word == "BL" || word.eq_ignore_ascii_case("bootloader")
}

fn all_ports() -> Vec<SerialPortInfo> {
    // serialport panics without this folder, as in some containers.
    if cfg!(target_os = "linux") && !Path::new("/sys/class/tty").is_dir() {
        return Vec::new();
    }
    serialport::available_ports().unwrap_or_default()
}

/// Of every serial port, on USB or not. Blocks while the system is asked.
pub(super) fn port_names() -> Vec<String> {
    all_ports().into_iter().map(|port| port.port_name).collect()
}

/// Blocks while the system is asked.
pub fn usb_ports() -> Vec<UsbPort> {
    all_ports()
        .into_iter()
        // macOS lists each port twice, as `tty.` and as `cu.`.
        .filter(|port| !port.port_name.starts_with("/dev/tty."))
        .filter_map(|port| match port.port_type {
            SerialPortType::UsbPort(usb) => Some(UsbPort {
                path: port.port_name,
                vendor_id: usb.vid,
                product_id: usb.pid,
                product: usb.product.unwrap_or_default(),
                location: usb.location.map(|location| location.to_string()),
            }),
            _ => None,
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bootloader_is_known_by_its_product_name() {
        assert!(names_bootloader("ARK BL FMU v6X.x") && names_bootloader("CubeOrange-BL"));
        assert!(names_bootloader("X-MAV AP-H743v2 Bootloader"));
        assert!(!names_bootloader("PX4 FMU v6X.x") && !names_bootloader("BLUE ROBOTICS"));
    }
}

//! The USB serial ports of this computer.

use std::path::Path;

use serialport::SerialPortType;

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

/// A board and its bootloader share their USB ids and differ only in the product's name
/// (`boards/*/*/nuttx-config/bootloader/defconfig`). ArduPilot's end in `-BL`.
pub fn names_bootloader(product: &str) -> bool {
    product.split([' ', '-', '_']).any(|word| word == "BL")
}

/// Blocks while the system is asked.
pub fn usb_ports() -> Vec<UsbPort> {
    // serialport panics without this folder, as in some containers.
    if cfg!(target_os = "linux") && !Path::new("/sys/class/tty").is_dir() {
        return Vec::new();
    }
    let ports = serialport::available_ports().unwrap_or_default().into_iter();
    ports
        // macOS lists each port twice, and opening the `tty.` one waits for a carrier.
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
        assert!(!names_bootloader("PX4 FMU v6X.x") && !names_bootloader("BLUE ROBOTICS"));
    }
}

//! What a sensor's id says: its chip, its bus and its address (`src/lib/drivers/device/Device.hpp`).

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::LazyLock;

static CHIPS: LazyLock<BTreeMap<u8, &str>> =
    LazyLock::new(|| ron::from_str(include_str!("../../assets/chips.ron")).unwrap_or_default());

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DeviceId(pub u32);

impl DeviceId {
    pub fn chip(self) -> Option<&'static str> {
        let [_, _, device_type, _] = self.0.to_le_bytes();
        CHIPS.get(&device_type).copied()
    }

    pub fn is_simulated(self) -> bool {
        self.chip() == Some("simulator")
    }

    /// A sensor on a CAN bus is in a box of its own, which can lie any way up.
    pub fn is_on_can(self) -> bool {
        self.0 & 0b111 == 3
    }

    /// The highest temperature in °C at which an IMU's maker says that it works.
    pub fn rating_c(self) -> f64 {
        let is_industrial =
            |chip: &str| ["IIM", "IAM", "ADIS", "SCH"].iter().any(|it| chip.starts_with(it));
        if self.chip().is_some_and(is_industrial) { 105.0 } else { 85.0 }
    }
}

impl Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [bus, address, device_type, _] = self.0.to_le_bytes();
        let number = bus >> 3;
        match self.chip() {
            Some(chip) => f.write_str(chip)?,
            None => write!(f, "device type {device_type:#04x}")?,
        }
        match bus & 0b111 {
            1 => write!(f, " on I2C{number} at {address:#04x}"),
            2 => write!(f, " on SPI{number} at {address:#04x}"),
            // PX4 counts these buses from 0, and the labels on a board count from 1.
            3 => write!(f, " on CAN{} at node {address}", number + 1),
            5 => write!(f, " on /dev/ttyS{number}"),
            _ => write!(f, " on bus {number} at {address:#04x}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_names_its_chip_bus_and_address() {
        for (id, name) in [
            (2_490_386, "ICM42688P on SPI2 at 0x00"),
            (6_780_433, "BMP388 on I2C2 at 0x76"),
            (0x88_7D03, "DroneCAN device on CAN1 at node 125"),
            (0xFE_0000, "device type 0xfe on bus 0 at 0x00"),
        ] {
            assert_eq!(DeviceId(id).to_string(), name);
        }
    }

    #[test]
    fn an_industrial_chip_may_run_hotter() {
        assert!(DeviceId(0x2B_000A).rating_c() > 100.0 && DeviceId(0x26_000A).rating_c() < 90.0);
    }
}

//! The flight controllers that PX4 supports, from `assets/boards.ron`.

use std::sync::LazyLock;

use serde::Deserialize;

const TABLE: &str = include_str!("../../assets/boards.ron");
const TABLE_VERSION: u32 = 1;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    version: u32,
    boards: Vec<Model>,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    /// The build target without a variant, such as `px4_fmu-v6x`.
    pub target: String,
    pub hw_arch: String,
    /// What the bootloader reports. Several models can share one.
    pub board_id: u32,
    /// Vendor and product ids, of the firmware and of the bootloader. Models share these too.
    pub usb: Vec<(u16, u16)>,
}

pub fn all() -> &'static [Model] {
    // A test sees to it that the table reads.
    static MODELS: LazyLock<Vec<Model>> = LazyLock::new(|| {
        let table = ron::from_str::<Table>(TABLE).ok();
        table
            .filter(|table| table.version == TABLE_VERSION)
            .map_or(Vec::new(), |table| table.boards)
    });
    &MODELS
}

pub fn by_hw_arch(hw_arch: &str) -> Option<&'static Model> {
    all().iter().find(|model| model.hw_arch.eq_ignore_ascii_case(hw_arch))
}

/// Whether a known flight controller, or its bootloader, has these USB ids.
pub fn has_usb_ids(vendor: u16, product: u16) -> bool {
    all().iter().any(|model| model.usb.contains(&(vendor, product)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_hw_arch_leads_to_its_own_target() {
        ron::from_str::<Table>(TABLE).unwrap();
        assert!(all().len() > 80);
        for model in all() {
            // As in `cmake/px4_config.cmake`.
            assert_eq!(model.hw_arch, model.target.to_uppercase().replace('-', "_"));
            assert_eq!(by_hw_arch(&model.hw_arch), Some(model));
        }
    }

    #[test]
    fn a_flight_controller_is_told_from_a_serial_adapter() {
        assert!(has_usb_ids(0x3185, 0x0035));
        assert!(!has_usb_ids(0x0403, 0x6001));
    }
}

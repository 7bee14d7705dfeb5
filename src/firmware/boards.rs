//! The flight controllers that PX4 supports, from `assets/boards.ron`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::Deserialize;

const TABLE: &str = include_str!("../../assets/boards.ron");
const TABLE_VERSION: u32 = 1;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    version: u32,
    other_usb: Vec<(u16, u16)>,
    usb_vendors: Vec<u16>,
    generic_usb: Vec<(u16, u16)>,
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

fn table() -> &'static Table {
    // A test sees to it that the table reads.
    static READ: LazyLock<Table> = LazyLock::new(|| {
        let table = ron::from_str::<Table>(TABLE).ok();
        table.filter(|table| table.version == TABLE_VERSION).unwrap_or_default()
    });
    &READ
}

pub fn all() -> &'static [Model] {
    &table().boards
}

pub fn by_hw_arch(hw_arch: &str) -> Option<&'static Model> {
    all().iter().find(|model| model.hw_arch.eq_ignore_ascii_case(hw_arch))
}

fn own_usb_ids() -> impl Iterator<Item = (u16, u16)> {
    all().iter().flat_map(|model| &model.usb).chain(&table().other_usb).copied()
}

/// Whether these USB ids mark a flight controller or its bootloader, under any firmware.
pub fn has_usb_ids(vendor: u16, product: u16) -> bool {
    table().usb_vendors.contains(&vendor) || own_usb_ids().any(|ids| ids == (vendor, product))
}

/// Whether flight controllers share these USB ids with other devices. Only the user can tell.
pub fn has_generic_usb_ids(vendor: u16, product: u16) -> bool {
    table().generic_usb.contains(&(vendor, product))
}

/// Every vendor and product id that a flight controller may show. `None` is any product.
pub fn possible_usb_ids() -> BTreeSet<(u16, Option<u16>)> {
    let Table { usb_vendors, generic_usb, .. } = table();
    let listed = own_usb_ids().chain(generic_usb.iter().copied());
    listed
        .map(|(vendor, product)| (vendor, (!usb_vendors.contains(&vendor)).then_some(product)))
        .collect()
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

    #[test]
    fn a_board_under_ardupilot_is_known_unless_its_ids_are_anybodys() {
        for (vendor, product) in
            [(0x1209, 0x5740), (0x1209, 0x5741), (0x2dae, 0x1011), (0x3162, 0x53)]
        {
            assert!(has_usb_ids(vendor, product), "{vendor:x}:{product:x}");
        }
        assert!(!has_usb_ids(0x0483, 0x5740) && has_generic_usb_ids(0x0483, 0x5740));
    }
}

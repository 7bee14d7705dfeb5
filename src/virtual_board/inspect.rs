//! What a test can do to a board, and see of it, behind the client's back.

use std::collections::BTreeMap;

use mavlink::dialects::common::MISSION_ITEM_INT_DATA;

use super::card::Node;
use super::firmware::dataman::{self, StoredItems};
use super::firmware::identity;
use super::{Defect, VirtualBoard};

#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "these are independent facts")]
pub struct State {
    /// Every parameter, listed or not, as bits.
    pub params: BTreeMap<String, u32>,
    /// What the next boot will load: only values that differ from their defaults.
    pub saved_params: BTreeMap<String, u32>,
    /// The items as stored, addressed to nobody and with none marked current.
    pub mission: Vec<MISSION_ITEM_INT_DATA>,
    /// A CRC of the geofence, or 0 for none.
    pub fence: u32,
    pub logging: bool,
    pub armed: bool,
    pub hil: bool,
    /// The start counts as the first.
    pub boots: u32,
    pub times_armed: u32,
    /// The commands to move an output that it has accepted.
    pub actuator_tests: u32,
    pub is_calibrating: bool,
    pub shell_overfilled: bool,
    /// Commands whose shell was closed under them.
    pub stray_tasks: u32,
    /// The whole path of every file on the card.
    pub files: Vec<String>,
    /// Whether the bootloader has ever erased the flash.
    pub flash_erased: bool,
}

impl VirtualBoard {
    pub fn state(&self) -> State {
        let system = &self.shared.machine().system;
        let files = system.card.nodes.iter().filter(|(_, node)| matches!(node, Node::File(_)));
        let mission = system.dataman.mission.items.iter().map(|item| MISSION_ITEM_INT_DATA {
            target_system: 0,
            target_component: 0,
            current: 0,
            ..*item
        });
        State {
            params: system.params.all.iter().map(|it| (it.name.clone(), it.bits())).collect(),
            saved_params: system.params.saved.clone(),
            mission: mission.collect(),
            fence: system.dataman.fence.id,
            logging: system.logger.log.is_some(),
            armed: system.vehicle.is_armed(),
            hil: system.hil(),
            boots: system.boots,
            times_armed: system.times_armed,
            actuator_tests: system.actuator_tests,
            is_calibrating: system.calibration.is_some(),
            shell_overfilled: system.shell_overfilled,
            stray_tasks: system.stray_tasks,
            files: files.map(|(path, _)| path.clone()).collect(),
            flash_erased: system.flash.erases > 0,
        }
    }

    /// Pulls the USB cable of a board that has no other power.
    pub fn power_off(&self) {
        self.touch(|machine| {
            machine.unplug();
            machine.halt();
        });
    }

    pub fn power_on(&self) {
        self.replug();
        self.reset();
    }

    pub fn inject(&self, defect: Defect) {
        self.touch(|machine| machine.system.inject(defect));
    }

    /// Sets and saves a parameter, as its owner would have.
    pub fn set_param(&self, name: &str, bits: u32) {
        self.touch(|machine| {
            let params = &mut machine.system.params;
            assert!(params.find(name).is_some(), "the virtual board has no parameter {name}");
            params.set(name, bits);
            params.save();
        });
    }

    /// Stores what any release would take, as an earlier firmware may have.
    pub fn set_mission(&self, items: Vec<MISSION_ITEM_INT_DATA>) {
        let items = items.into_iter().map(|item| dataman::stored(item, false).unwrap()).collect();
        self.touch(|machine| machine.system.activate(StoredItems::new(items)));
    }

    /// Puts a file on the card, with the folders that it needs.
    pub fn put_file(&self, path: &str, bytes: &[u8]) {
        self.touch(|machine| machine.system.card.put(path, bytes.to_vec()));
    }

    pub fn file(&self, path: &str) -> Option<Vec<u8>> {
        self.shared.machine().system.card.read(path).ok().map(<[u8]>::to_vec)
    }

    /// Arms as a pilot would, and keeps it from disarming by itself.
    pub fn arm_by_rc(&self) {
        self.touch(|machine| {
            machine.system.arm(true);
            machine.system.vehicle.disarm_at = None;
        });
    }

    /// Takes the GUID of another instance, as if that board were now on this one's port.
    pub fn swap_guid(&self, instance: u8) {
        self.touch(|machine| machine.system.guid = identity::guid(instance));
    }
}

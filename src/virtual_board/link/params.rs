//! The parameter protocol (`src/modules/mavlink/mavlink_parameters.cpp`).

use mavlink::dialects::common::{self as mav, MavMessage, MavParamError, MavParamType};

use super::Tx;
use crate::virtual_board::firmware::System;
use crate::virtual_board::firmware::params::Param;
use crate::virtual_board::wire::{Address, Speaker};
use crate::virtual_board::{Defect, Port, Quirk};

const HASH_NAME: &str = "_HASH_CHECK";
const NOT_LISTED: u16 = u16::MAX;
const NODE_COMPONENT: u8 = 125;
const NODE_PARAMS: u16 = 19;

pub struct ParamServer {
    /// The next index of the list that is being sent.
    listing: Option<u16>,
    per_step: usize,
    changes_seen: u32,
    dronecan_node: Option<Speaker>,
}

impl ParamServer {
    pub fn new(port: Port, system: &System) -> Self {
        let node = Speaker::new(system.params.int("MAV_SYS_ID") as u8, NODE_COMPONENT);
        Self {
            listing: None,
            per_step: if port == Port::Usb { 20 } else { 3 },
            changes_seen: system.params.changes,
            dronecan_node: system.is(Quirk::DronecanNode).then_some(node),
        }
    }

    pub fn is_busy(&self) -> bool {
        self.listing.is_some()
    }

    pub fn receive(
        &mut self,
        message: &MavMessage,
        from: Address,
        tx: &mut Tx,
        system: &mut System,
    ) {
        let (name, outcome) = match message {
            MavMessage::PARAM_REQUEST_LIST(request) => {
                if request.target_component == 0 {
                    self.list_node(tx);
                }
                // Starting a list over leaves out the hash.
                if self.listing.replace(0).is_none() {
                    tx.send(&hash(system));
                }
                return;
            }
            MavMessage::PARAM_REQUEST_READ(read) => (read.param_id, Self::read(read, system)),
            MavMessage::PARAM_SET(set) if set.param_id.to_str() == Ok(HASH_NAME) => {
                self.listing = None;
                return;
            }
            MavMessage::PARAM_SET(set) => (set.param_id, Self::set(set, system)),
            _ => return,
        };
        match outcome {
            Ok(value) => tx.send(&value),
            Err(_) if !system.is_main() => {}
            Err(error) => tx.send(&MavMessage::PARAM_ERROR(mav::PARAM_ERROR_DATA {
                target_system: from.system,
                target_component: from.component,
                param_id: name,
                param_index: -1,
                error,
            })),
        }
    }

    pub fn step(&mut self, tx: &mut Tx, system: &System) {
        // Any change makes every link send all that is unsaved, so a set is echoed twice.
        if std::mem::replace(&mut self.changes_seen, system.params.changes) != system.params.changes
        {
            for param in system.params.used().filter(|param| param.unsaved) {
                tx.send(&value(param, param.bits(), system));
            }
        }
        for _ in 0..self.per_step {
            let Some(index) = self.listing.filter(|_| tx.has_room()) else { break };
            let param = listed(index, system);
            self.listing = param.map(|_| index + 1);
            if let Some(param) = param {
                tx.send(&value(param, param.bits(), system));
            }
        }
    }

    fn read(
        read: &mav::PARAM_REQUEST_READ_DATA,
        system: &System,
    ) -> Result<MavMessage, MavParamError> {
        let param = match (u16::try_from(read.param_index), read.param_id.to_str()) {
            (Ok(index), _) => listed(index, system),
            (_, Ok(HASH_NAME)) => return Ok(hash(system)),
            (_, name) => name.ok().and_then(|name| system.params.find(name)),
        };
        let param = param.ok_or(MavParamError::MAV_PARAM_ERROR_DOES_NOT_EXIST)?;
        Ok(value(param, param.bits(), system))
    }

    fn set(set: &mav::PARAM_SET_DATA, system: &mut System) -> Result<MavMessage, MavParamError> {
        let name = set.param_id.to_str().unwrap_or_default();
        let bits = set.param_value.to_bits();
        let param =
            system.params.find(name).ok_or(MavParamError::MAV_PARAM_ERROR_DOES_NOT_EXIST)?;
        if set.param_type != type_of(param) {
            return Err(MavParamError::MAV_PARAM_ERROR_TYPE_MISMATCH);
        }
        let echo = value(param, bits, system);
        if !system.has(Defect::ParamSetIgnored) {
            system.params.set(name, bits);
        }
        Ok(echo)
    }

    fn list_node(&mut self, tx: &mut Tx) {
        let Some(node) = &mut self.dronecan_node else { return };
        for param_index in 0..NODE_PARAMS {
            tx.pass(node.frame(&MavMessage::PARAM_VALUE(mav::PARAM_VALUE_DATA {
                param_id: format!("NODE_SETTING_{param_index}").as_str().into(),
                param_value: 1.0,
                param_type: MavParamType::MAV_PARAM_TYPE_REAL32,
                param_count: NODE_PARAMS,
                param_index,
            })));
        }
    }
}

fn listed(index: u16, system: &System) -> Option<&Param> {
    let mut rest = system.params.used().skip(index.into());
    rest.next().filter(|_| !system.has(Defect::ParamListShort) || rest.next().is_some())
}

fn type_of(param: &Param) -> MavParamType {
    if param.is_float {
        MavParamType::MAV_PARAM_TYPE_REAL32
    } else {
        MavParamType::MAV_PARAM_TYPE_INT32
    }
}

fn value(param: &Param, bits: u32, system: &System) -> MavMessage {
    let index = system.params.used().position(|listed| std::ptr::eq(listed, param));
    MavMessage::PARAM_VALUE(mav::PARAM_VALUE_DATA {
        param_id: param.name.as_str().into(),
        param_value: f32::from_bits(bits),
        param_type: type_of(param),
        param_count: system.params.used().count() as u16,
        param_index: index.map_or(NOT_LISTED, |index| index as u16),
    })
}

fn hash(system: &System) -> MavMessage {
    MavMessage::PARAM_VALUE(mav::PARAM_VALUE_DATA {
        param_id: HASH_NAME.into(),
        param_value: f32::from_bits(system.params.hash()),
        param_type: MavParamType::MAV_PARAM_TYPE_UINT32,
        param_count: system.params.used().count() as u16,
        param_index: NOT_LISTED,
    })
}

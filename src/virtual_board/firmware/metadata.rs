//! What the firmware says of its parameters and events, and the events themselves
//! (`src/lib/component_information`). Unlike PX4's, its files are not packed.

use std::collections::BTreeMap;

use mavlink::dialects::common::{COMPONENT_METADATA_DATA, EVENT_DATA};
use serde_json::{Value, json};

use super::System;
use super::commander::{Mode, PREFLIGHT_FAILURES};
use super::params::Param;
use crate::virtual_board::CRC32;
use crate::virtual_board::wire::padded;

const GENERAL: &str = "/etc/extras/component_general.json";
const ARMING_SUMMARY: &str = "commander_arming_check_summary";
const HEALTH_SUMMARY: &str = "commander_health_summary";
const FAILSAFE: &str = "commander_failsafe_enter_generic";
const CRITICAL: u8 = 2;
const PROTOCOL: u8 = 8;
const RETURN: u8 = 6;

/// The files, by their paths.
pub fn files(params: &[Param]) -> BTreeMap<String, Vec<u8>> {
    let listed = [(1, "parameters", parameters(params)), (4, "all_events", events())];
    let mut files = BTreeMap::new();
    let types = listed.map(|(kind, name, json)| {
        let (path, bytes) = (format!("/etc/extras/{name}.json"), json.to_string().into_bytes());
        let entry = json!({"type": kind, "uri": format!("mftp:/{path}"), "fileCrc": CRC32.checksum(&bytes)});
        files.insert(path, bytes);
        entry
    });
    files.insert(GENERAL.to_owned(), json!({"metadataTypes": types}).to_string().into_bytes());
    files
}

fn parameters(params: &[Param]) -> Value {
    let describe = |Param { name, is_float, default, .. }: &Param| {
        let mut entry = match name.as_str() {
            "MC_ROLL_P" => {
                json!({"shortDesc": "Gain of the roll angle's loop", "min": 0, "max": 12})
            }
            "MC_PITCH_P" => {
                json!({"shortDesc": "Gain of the pitch angle's loop", "min": 0, "max": 12})
            }
            "MPC_XY_CRUISE" => {
                json!({"shortDesc": "Speed between waypoints", "units": "m/s", "min": 3, "max": 20})
            }
            "RTL_RETURN_ALT" => {
                json!({"shortDesc": "Altitude of the return, on the way home", "units": "m", "min": 0})
            }
            "SER_TEL1_BAUD" => json!({"shortDesc": "Baud rate of TELEM1", "rebootRequired": true}),
            "NAV_DLL_ACT" => json!({"shortDesc": "What to do without a ground station", "values": [
                {"value": 0, "description": "Nothing"}, {"value": 1, "description": "Hold"},
                {"value": 2, "description": "Return"}, {"value": 3, "description": "Land"},
            ]}),
            _ => json!({}),
        };
        let default =
            if *is_float { json!(f32::from_bits(*default)) } else { json!(default.cast_signed()) };
        entry
            .as_object_mut()?
            .extend([("name".to_owned(), json!(name)), ("default".to_owned(), default)]);
        Some(entry)
    };
    json!({"parameters": params.iter().filter_map(describe).collect::<Vec<_>>()})
}

fn events() -> Value {
    let event = |name: &str, message: &str, types: &[&str]| {
        let arguments: Vec<_> = types.iter().map(|kind| json!({"type": kind})).collect();
        ((id(name) & 0xff_ffff).to_string(), json!({"message": message, "arguments": arguments}))
    };
    let summary =
        event(ARMING_SUMMARY, "Summary", &["uint8_t", "uint32_t", "uint32_t", "uint32_t"]);
    let checks = PREFLIGHT_FAILURES.map(|reason| event(reason, reason, &["uint32_t"]));
    let checks: BTreeMap<_, _> = checks.into_iter().chain([summary]).collect();
    let others =
        BTreeMap::from([event(FAILSAFE, "Failsafe: switching to {1}", &["px4::action_t"])]);
    let modes = Mode::ALL.map(|mode| {
        let (main, sub) = mode.custom();
        (mode.nav_state().to_string(), [u32::from_le_bytes([0, 0, main, sub])])
    });
    json!({"components": {"1": {
        "enums": {"action_t": {"type": "uint8_t", "entries": {RETURN.to_string(): {"description": "Return"}}}},
        "event_groups": {"arming_check": {"events": checks}, "default": {"events": others}},
        "navigation_mode_groups": {"groups": BTreeMap::from(modes)},
    }}})
}

fn id(name: &str) -> u32 {
    let hash = name
        .bytes()
        .fold(2_166_136_261, |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(16_777_619));
    0x0100_0000 | hash & 0x00ff_ffff
}

impl System {
    pub fn component_metadata(&self) -> Option<COMPONENT_METADATA_DATA> {
        Some(COMPONENT_METADATA_DATA {
            time_boot_ms: self.uptime.as_millis() as u32,
            file_crc: CRC32.checksum(self.card.rom.get(GENERAL)?),
            uri: padded(format!("mftp:/{GENERAL}").into_bytes()).into(),
        })
    }

    pub(super) fn send_arming_report(&mut self, failure: Option<&str>) {
        let can_arm = if failure.is_some() { 0 } else { u32::MAX };
        self.send_event(ARMING_SUMMARY, PROTOCOL, &[&[0; 9][..], &can_arm.to_le_bytes()].concat());
        if let Some(reason) = failure {
            self.send_event(reason, CRITICAL, &u32::MAX.to_le_bytes());
        }
        self.send_event(HEALTH_SUMMARY, PROTOCOL, &[]);
    }

    pub(super) fn send_failsafe_event(&mut self) {
        self.send_event(FAILSAFE, CRITICAL, &[RETURN]);
    }

    fn send_event(&mut self, name: &str, level: u8, arguments: &[u8]) {
        self.events.push(EVENT_DATA {
            id: id(name),
            event_time_boot_ms: self.uptime.as_millis() as u32,
            sequence: self.events.len() as u16,
            log_levels: level << 4 | level,
            arguments: padded(arguments.iter().copied()),
            ..Default::default()
        });
    }
}

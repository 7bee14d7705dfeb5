//! Other systems that a host hears on a link, and must not take for the board.

use std::time::Duration;

use mavlink::dialects::common::{self as mav, MavMessage};

use super::wire::Speaker;
use super::{Config, Port, Quirk};

const PERIOD: Duration = Duration::from_secs(1);

pub struct Neighbours {
    voices: Vec<(Speaker, Vec<MavMessage>)>,
    due: Duration,
}

impl Neighbours {
    pub fn new(port: Port, config: &Config) -> Self {
        let mut voices = Vec::new();
        if port == Port::Radio {
            // A SiK radio reports to its host under the ids "3D".
            voices.push((Speaker::new(b'3', b'D'), vec![radio_status()]));
        }
        if config.quirks.contains(&Quirk::ForeignGcs) {
            voices.push((Speaker::new(255, 190), vec![ground_station()]));
        }
        if config.quirks.contains(&Quirk::SecondAutopilot) {
            let system = if config.instance == 41 { 43 } else { 42 };
            voices.push((Speaker::new(system, 1), other_vehicle()));
        }
        Self { voices, due: PERIOD * 3 / 2 }
    }

    pub fn speak(&mut self, now: Duration) -> Vec<Vec<u8>> {
        let mut frames = Vec::new();
        if now >= self.due {
            self.due = now + PERIOD;
            for (speaker, messages) in &mut self.voices {
                frames.extend(messages.iter().map(|message| speaker.frame(message)));
            }
        }
        frames
    }
}

fn radio_status() -> MavMessage {
    MavMessage::RADIO_STATUS(mav::RADIO_STATUS_DATA {
        rssi: 190,
        remrssi: 185,
        txbuf: 100,
        noise: 40,
        remnoise: 42,
        ..Default::default()
    })
}

fn ground_station() -> MavMessage {
    MavMessage::HEARTBEAT(mav::HEARTBEAT_DATA {
        custom_mode: 0,
        mavtype: mav::MavType::MAV_TYPE_GCS,
        autopilot: mav::MavAutopilot::MAV_AUTOPILOT_INVALID,
        base_mode: mav::MavModeFlag::empty(),
        system_status: mav::MavState::MAV_STATE_ACTIVE,
        mavlink_version: 3,
    })
}

fn other_vehicle() -> Vec<MavMessage> {
    vec![
        MavMessage::HEARTBEAT(mav::HEARTBEAT_DATA {
            custom_mode: 0,
            mavtype: mav::MavType::MAV_TYPE_FIXED_WING,
            autopilot: mav::MavAutopilot::MAV_AUTOPILOT_PX4,
            base_mode: mav::MavModeFlag::MAV_MODE_FLAG_SAFETY_ARMED,
            system_status: mav::MavState::MAV_STATE_ACTIVE,
            mavlink_version: 3,
        }),
        MavMessage::PARAM_VALUE(mav::PARAM_VALUE_DATA {
            param_id: "SDLOG_UTC_OFFSET".into(),
            param_value: f32::from_bits(123),
            param_type: mav::MavParamType::MAV_PARAM_TYPE_INT32,
            param_count: 7,
            param_index: 3,
        }),
    ]
}

//! The topics of the connectors and small parts. Each is published only while it has news.

use super::topics::{Fields, Message};
use crate::virtual_board::firmware::System;
use crate::virtual_board::firmware::outputs::CHANNELS;
use crate::virtual_board::{Defect, Quirk};

/// `None` for a topic that is not one of these.
pub fn messages(topic: &str, system: &System) -> Option<Vec<Message>> {
    let fields = match topic {
        "input_rc" => input_rc(system),
        "adc_report" => Some(adc_report(system)),
        "heater_status" => Some(vec![("temperature_sensor", format!("{:.5}", system.imu_celsius))]),
        "pwm_input" => pwm_input(system),
        "safety_button" => {
            let pressed_at = system.desk.pressed_at.filter(|_| !system.has(Defect::SwitchDead));
            let press = |at| Message { at, fields: vec![("triggered", "True".to_owned())] };
            return Some(Vec::from_iter(pressed_at.map(press)));
        }
        _ => return None,
    };
    Some(Vec::from_iter(fields.map(|fields| Message { at: system.uptime, fields })))
}

fn input_rc(system: &System) -> Option<Fields> {
    if system.has(Defect::RcDead) || system.is(Quirk::EmptyConnectors) {
        return None;
    }
    let since = system.desk.stick_moved_at.filter(|_| !system.has(Defect::RcStuck));
    let seconds = since.map_or(0.0, |at| system.uptime.saturating_sub(at).as_secs_f64());
    // The hand goes to each end once, and lets go.
    let roll = 1500.0 + 450.0 * (2.0 * seconds).min(std::f64::consts::TAU).sin();
    Some(vec![
        ("values", format!("[{roll:.0}, 1500, 1000, 1500, 1000, 1000, 2000, 1500, 0, 0]")),
        ("channel_count", "8".to_owned()),
        ("rc_failsafe", "False".to_owned()),
        ("rc_lost", "False".to_owned()),
        ("input_source", "9".to_owned()),
    ])
}

/// Channel 16 reads 1 V, and channel 4 reads 2.52 V.
fn adc_report(system: &System) -> Fields {
    let battery = if system.has(Defect::AdcShorted) { 0 } else { 19_859 };
    vec![
        ("device_id", "16777215".to_owned()),
        ("raw_data", format!("[50046, {battery}, 0, 0]")),
        ("resolution", "65536".to_owned()),
        ("v_ref", "3.30000".to_owned()),
        ("channel_id", "[4, 16, -1, -1]".to_owned()),
    ]
}

/// Its jumper is always on the output that is being tested.
fn pwm_input(system: &System) -> Option<Fields> {
    let pins =
        ["PWM_AUX", "PWM_MAIN"].into_iter().flat_map(|it| (1..=CHANNELS).map(move |n| (it, n)));
    let mut live = pins.filter(|pin| *pin != ("PWM_AUX", 3) || !system.has(Defect::OutputDead));
    let width = live.find_map(|(prefix, channel)| system.tested_pulse(prefix, channel))?;
    system
        .captures_pulses
        .then(|| vec![("pulse_width", width.to_string()), ("period", "2500".to_owned())])
}

//! The parameters that can drive an output of a board that is disarmed
//! (`src/lib/mixer_module/mixer_module.cpp`).

use super::{Params, Value};

pub const ARM_ON_BOOT: &str = "COM_ARM_ON_BOOT";
/// Above 0, every output but the motors follows its function while the board is disarmed.
const PREARM: &str = "COM_PREARM_MODE";
/// They release the outputs, or give them functions at the next boot.
const SWITCHES: [&str; 8] = [
    PREARM,
    ARM_ON_BOOT,
    "CBRK_IO_SAFETY",
    "COM_FORCE_SAFETY",
    "SYS_AUTOSTART",
    "SYS_AUTOCONFIG",
    "SYS_HITL",
    "PD_GRIPPER_EN",
];
/// How the names start of PX4's own drivers of outputs, and of what feeds them.
const FAMILIES: [&str; 16] = [
    "PWM_",
    "DSHOT_",
    "UAVCAN_EC_",
    "UAVCAN_SV_",
    "UCAN1_ESC",
    "PCA9685_",
    "TAP_ESC_",
    "VOXL_ESC_",
    "VOXL2_IO_",
    "MODAL_IO_",
    "VTQ_",
    "RBCLW_",
    "EMM_",
    "MNT_",
    "TRIG_",
    "CA_SV_",
];
/// Each channel of any driver has these, with its number after them.
const CHANNEL_FIELDS: [&str; 6] = ["FUNC", "DIS", "FAIL", "MIN", "MAX", "CENT"];
const SIMULATED: [&str; 2] = ["HIL_ACT", "SIM_GZ"];
const MOTORS: std::ops::RangeInclusive<i32> = 101..=199;

/// `pattern` is a name, or has a `*` as those of `param reset` may.
pub fn can_drive(pattern: &str) -> bool {
    let (start, is_open) = pattern.split_once('*').map_or((pattern, false), |(it, _)| (it, true));
    let mut known = SWITCHES.iter().chain(&FAMILIES);
    SWITCHES.contains(&pattern)
        || FAMILIES.iter().any(|family| start.starts_with(family))
        || channel_of(pattern).is_some()
        || is_open && (start.contains("_FUNC") || known.any(|name| name.starts_with(start)))
}

/// Whether a 0 there only ever stops an output.
pub fn is_off_at_zero(name: &str) -> bool {
    [PREARM, ARM_ON_BOOT].contains(&name)
        || channel_of(name).is_some_and(|(_, field, _)| field == "FUNC")
}

/// What going from `before` to `after` does to the outputs, in a phrase for each one that it makes
/// live or moves.
pub fn made_live(before: &Params, after: &Params) -> Vec<String> {
    let change = |name: &str| {
        let now = after.get(name).filter(|now| before.get(name) != Some(now))?;
        Some(format!("{name} = {now}"))
    };
    let is_on = |name| after.get(name).is_some_and(|value| value.as_f64() > 0.0);
    let mut live = Vec::new();
    for (name, &function) in after {
        let (Some((driver, "FUNC", number)), Value::Int(function @ 1..)) =
            (channel_of(name), function)
        else {
            continue;
        };
        let follows_function = is_on(PREARM) && !MOTORS.contains(&function);
        let mut causes = vec![name.clone(), format!("{driver}_DIS{number}")];
        if follows_function {
            causes.extend(["MIN", "MAX", "CENT"].map(|field| format!("{driver}_{field}{number}")));
            causes.extend([format!("{driver}_REV"), PREARM.into(), "CBRK_IO_SAFETY".into()]);
        }
        let changes: Vec<_> = causes.iter().filter_map(|name| change(name)).collect();
        if !changes.is_empty() {
            let does =
                if follows_function { "follows its function" } else { "sends its disarmed value" };
            live.push(format!("{driver} output {number} {does} ({})", changes.join(", ")));
        }
    }
    let at_boot = [
        ("SYS_AUTOSTART", "the airframe may give outputs functions of its own"),
        (ARM_ON_BOOT, "the board arms as it boots"),
    ];
    for (name, effect) in at_boot.into_iter().filter(|(name, _)| is_on(name)) {
        live.extend(change(name).map(|change| format!("{effect} ({change})")));
    }
    live
}

/// A name such as `PWM_MAIN_FUNC5`, as its driver, its field and its channel.
fn channel_of(name: &str) -> Option<(&str, &str, u8)> {
    let (driver, last) = name.rsplit_once('_')?;
    let (field, number) = last.split_at_checked(last.find(|c: char| c.is_ascii_digit())?)?;
    let is_real = !SIMULATED.iter().any(|simulated| driver.starts_with(simulated));
    (is_real && CHANNEL_FIELDS.contains(&field)).then_some((driver, field, number.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn live(changes: &[(&str, i32)]) -> Vec<String> {
        let params = |values: &[(&str, i32)]| -> Params {
            values.iter().map(|&(name, value)| (name.to_owned(), Value::Int(value))).collect()
        };
        let before = params(&[(PREARM, 0), ("PWM_AUX_FUNC1", 101), ("PWM_AUX_FUNC2", 201)]);
        made_live(&before, &before.clone().into_iter().chain(params(changes)).collect())
    }

    #[test]
    fn prearming_releases_all_but_the_motors() {
        assert_eq!(
            live(&[(PREARM, 2), ("PWM_MAIN_FUNC5", 2)]),
            [
                "PWM_AUX output 2 follows its function (COM_PREARM_MODE = 2)",
                "PWM_MAIN output 5 follows its function (PWM_MAIN_FUNC5 = 2, COM_PREARM_MODE = 2)",
            ]
        );
    }

    #[test]
    fn a_disarmed_value_counts_only_on_a_real_channel_with_a_function() {
        let changes = [("PWM_AUX_DIS1", 1900), ("PWM_AUX_DIS3", 1900), ("HIL_ACT_FUNC1", 101)];
        assert_eq!(
            live(&changes),
            ["PWM_AUX output 1 sends its disarmed value (PWM_AUX_DIS1 = 1900)"]
        );
        assert_eq!(live(&[("PWM_AUX_FUNC1", 0), ("MC_ROLL_P", 5)]), [""; 0]);
    }
}

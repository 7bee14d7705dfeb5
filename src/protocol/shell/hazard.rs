//! Shell lines that can arm the board or drive its outputs.

/// A command, the words after it that make it hazardous (none: always), and what it does.
const HAZARDS: &[(&str, &[&str], &str)] = &[
    ("commander", &["arm", "takeoff"], "arms the board"),
    ("commander", &["esc"], "drives the ESCs at full throttle"),
    ("commander", &["lockdown", "termination", "safety"], "changes what holds the outputs"),
    ("commander", &["actuator_group_test"], "drives the outputs"),
    ("actuator_test", &[], "drives the outputs"),
    ("motor_test", &[], "drives the motors"),
    ("motor_ramp", &[], "drives the motors"),
    ("esc_calib", &[], "drives the ESCs at full throttle"),
    ("pwm", &["arm", "test", "steps", "forcefail"], "drives the outputs"),
    (
        "dshot",
        &[
            "reverse", "normal", "save", "3d_on", "3d_off", "beep1", "beep2", "beep3", "beep4",
            "beep5",
        ],
        "commands the ESCs",
    ),
    ("voxl_esc", &["rpm", "pwm"], "drives the motors"),
    ("gpio", &["write"], "drives a pin"),
    ("payload_deliverer", &["gripper_test", "gripper_open", "gripper_close"], "moves the gripper"),
    ("hardfault_log", &["fault"], "crashes the board"),
];

/// What makes the line hazardous. It errs on the safe side: a command can hide behind `;`,
/// `nice`, a path or quotes, and a script or a variable can hold anything.
pub fn hazard(line: &str) -> Option<&'static str> {
    let line = line.replace(['"', '\'', '\\'], "");
    if line.replace("$?", "").contains(['$', '`']) {
        return Some("may run anything, through a variable");
    }
    line.split(';').find_map(|command| {
        let words: Vec<_> =
            command.split([' ', '/', '&']).filter(|word| !word.is_empty()).collect();
        if matches!(words.first(), Some(&("sh" | "source" | "." | "exec"))) {
            return Some("may run anything, through a script");
        }
        HAZARDS.iter().find_map(|(name, triggers, effect)| {
            let mut arguments = words.iter().skip_while(|word| *word != name);
            arguments.next()?;
            (triggers.is_empty() || arguments.any(|word| triggers.contains(word)))
                .then_some(*effect)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arming_is_found_however_it_is_written() {
        for line in [
            "commander arm -f",
            "free;  commander   takeoff",
            "nice /bin/commander \"arm\" &",
            "actuator_test set -m 1 -v 0.5",
            "commander calibrate esc",
            "commander actuator_group_test roll",
            "commander $VERB",
            "sh /fs/microsd/etc/extras.txt",
        ] {
            assert!(hazard(line).is_some(), "{line}");
        }
    }

    #[test]
    fn looking_and_disarming_need_no_consent() {
        for line in [
            "commander disarm -f",
            "commander status; echo $?",
            "listener actuator_armed",
            "dshot status",
        ] {
            assert_eq!(hazard(line), None, "{line}");
        }
    }
}

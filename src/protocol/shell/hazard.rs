//! Shell lines that can arm the board or drive its outputs. A program that is not known here, such
//! as a vendor's, is taken to be harmless.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use self::Risk::{Arming, Outputs};
use super::syntax::{self, Command};
use crate::protocol::params::outputs;

/// Consent to the second covers the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    Outputs,
    /// Or anything else at all.
    Arming,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hazard {
    pub risk: Risk,
    effect: &'static str,
}

const SCRIPT: &str = "may run anything, through a script";
const DRIVES: &str = "drives the outputs";
/// A program, the arguments that make it hazardous (none: always), and what it then does.
const HAZARDS: &[(&str, &[&str], Risk, &str)] = &[
    ("commander", &["arm", "takeoff"], Arming, "arms the board"),
    ("hardfault_log", &["fault"], Arming, "crashes the board"),
    ("sh", &[], Arming, SCRIPT),
    ("nsh", &[], Arming, SCRIPT),
    ("source", &[], Arming, SCRIPT),
    (".", &[], Arming, SCRIPT),
    ("exec", &[], Arming, SCRIPT),
    ("alias", &[], Arming, "may make any word run anything"),
    ("commander", &["esc"], Outputs, "drives the ESCs at full throttle"),
    (
        "commander",
        &["lockdown", "termination", "safety"],
        Outputs,
        "changes what holds the outputs",
    ),
    ("commander", &["actuator_group_test"], Outputs, DRIVES),
    ("actuator_test", &[], Outputs, DRIVES),
    ("motor_test", &[], Outputs, "drives the motors"),
    ("motor_ramp", &[], Outputs, "drives the motors"),
    ("esc_calib", &[], Outputs, "drives the ESCs at full throttle"),
    ("pwm", &["arm", "test", "steps", "forcefail", "disarmed", "failsafe"], Outputs, DRIVES),
    (
        "dshot",
        &[
            "reverse", "normal", "save", "3d_on", "3d_off", "beep1", "beep2", "beep3", "beep4",
            "beep5",
        ],
        Outputs,
        "commands the ESCs",
    ),
    ("voxl_esc", &["rpm", "pwm", "tone"], Outputs, "drives the motors"),
    ("modal_io", &["rpm", "pwm", "tone"], Outputs, "drives the motors"),
    ("voxl2_io", &["pwm", "calibrate_escs"], Outputs, "drives the motors"),
    ("px4io", &["test_fmu_fail", "lockdown"], Outputs, "changes what the I/O processor drives"),
    ("io_bypass_control", &[], Outputs, DRIVES),
    ("gpio", &["write"], Outputs, "drives a pin"),
    ("gimbal", &["test"], Outputs, "moves the gimbal"),
    ("vmount", &["test"], Outputs, "moves the gimbal"),
    ("camera_trigger", &["test", "test_power"], Outputs, "drives the camera's pins"),
    (
        "payload_deliverer",
        &["gripper_test", "gripper_open", "gripper_close"],
        Outputs,
        "moves the gripper",
    ),
];
/// What the start script runs from the card (`ROMFS/px4fmu_common/init.d/rcS`).
const START_SCRIPTS: [&str; 4] = ["rc.txt", "config.txt", "extras.txt", "ext_autostart"];

/// The worst that any of the line's commands can do.
pub fn hazard(line: &str) -> Option<Hazard> {
    // NuttX 12 adds single quotes and pipes, so the line is also read as if it had those.
    let newer = line.replace('\'', "\"").replace('|', ";");
    let commands = [syntax::commands(line), syntax::commands(&newer)].concat();
    commands.iter().flat_map(hazards_of).max_by_key(|hazard| hazard.risk)
}

/// The parameters that the line sets by name, and that can drive an output.
pub fn output_params(line: &str) -> Vec<String> {
    let set_by = |command: &Command| match (command.program(), command.arguments()) {
        ("param", [verb, name, ..]) if is_setting(verb) => vec![name.clone()],
        ("param", [verb, names @ ..]) if verb == "reset" => names.to_vec(),
        _ => Vec::new(),
    };
    let names = syntax::commands(line).into_iter().flat_map(|command| set_by(&command));
    names.filter(|name| !name.contains('*') && outputs::can_drive(name)).collect()
}

/// Whether the next boot may run the file at this path.
pub fn is_start_script(path: &str) -> bool {
    let path = path.to_lowercase();
    path.split('/').any(|name| START_SCRIPTS.iter().any(|script| name.starts_with(script)))
}

fn hazards_of(command: &Command) -> impl Iterator<Item = Hazard> {
    let has = |wanted: &[&str]| command.arguments().iter().any(|it| wanted.contains(&it.as_str()));
    let listed = HAZARDS.iter().filter(move |(program, triggers, ..)| {
        *program == command.program() && (triggers.is_empty() || has(triggers))
    });
    let computed = command.is_computed.then_some((Arming, "may run anything, through a variable"));
    let found = listed.map(|&(.., risk, effect)| (risk, effect)).chain(computed);
    let found = found.chain(of_param(command)).chain(of_written_files(command));
    found.map(|(risk, effect)| Hazard { risk, effect })
}

/// `src/systemcmds/param/param.cpp`
fn of_param(command: &Command) -> Option<(Risk, &'static str)> {
    let drives = Some((Outputs, "sets a parameter that can drive an output"));
    match (command.program(), command.arguments()) {
        ("param", [verb, name, value @ ..]) if is_setting(verb) => {
            let is_zero = verb.starts_with("set") && value.first().is_some_and(|it| it == "0");
            if name == outputs::ARM_ON_BOOT && !is_zero {
                Some((Arming, "makes the board arm as it boots"))
            } else {
                drives.filter(|_| {
                    outputs::can_drive(name) && !(is_zero && outputs::is_off_at_zero(name))
                })
            }
        }
        ("param", [verb, names @ ..]) if verb == "reset" => {
            drives.filter(|_| names.iter().any(|name| outputs::can_drive(name)))
        }
        ("param", [verb, ..])
            if ["load", "import", "load-or-init", "reset_all"].contains(&&**verb) =>
        {
            Some((Outputs, "may set any parameter, and so drive an output"))
        }
        _ => None,
    }
}

fn is_setting(verb: &str) -> bool {
    matches!(verb, "set" | "set-default" | "bitset" | "bitclear")
}

fn of_written_files(command: &Command) -> Option<(Risk, &'static str)> {
    let arguments = command.arguments().iter().map(String::as_str);
    let copied: Vec<_> = match command.program() {
        "cp" | "mv" => arguments.skip(1).collect(),
        "dd" => arguments.filter_map(|word| word.strip_prefix("of=")).collect(),
        _ => Vec::new(),
    };
    let mut written = command.redirections.iter().map(String::as_str).chain(copied);
    written.find_map(|path| {
        let path = path.to_lowercase();

        if path.contains("dev/") && !path.ends_with("/null") {
            Some((Outputs, "writes to a device, which may be an output"))
        } else if is_start_script(&path) {
            Some((Outputs, "writes a script that the next boot runs"))
        } else {
            None
        }
    })
}

impl Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.effect)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_risk(risk: Option<Risk>, lines: &[&str]) {
        for line in lines {
            assert_eq!(hazard(line).map(|hazard| hazard.risk), risk, "{line}");
        }
    }

    #[test]
    fn arming_and_scripts_are_found_however_they_are_written() {
        assert_risk(
            Some(Arming),
            &[
                "commander arm -f",
                "free;  commander   takeoff",
                "nice -d 3 /bin/commander \"arm\" &",
                r"comm\ander a\rm >/dev/null",
                "gimbal test pitch 1; commander arm # go",
                "commander $VERB",
                "echo \"`commander arm`\"",
                "sh /fs/microsd/etc/extras.txt",
                "time sh F",
                "time \"true; sh F\"",
                "nice sh F",
                "commander 'arm'",
                "cat F | sh",
                "/bin/nsh -c x",
                "if ! sh F; then true; fi",
                "if true; then . F; fi",
                "while true; do commander arm; done",
                "param set COM_ARM_ON_BOOT 1",
            ],
        );
    }

    #[test]
    fn outputs_are_driven_by_commands_parameters_and_files() {
        assert_risk(
            Some(Outputs),
            &[
                "actuator_test set -m 1 -v 0.5",
                "commander calibrate esc",
                "gimbal test pitch -45",
                "camera_trigger test_power",
                "px4io test_fmu_fail",
                "param set COM_PREARM_MODE 2",
                "param set-default PWM_MAIN_FUNC5 2",
                "time \"param set PWM_AUX_DIS1 0\"",
                "param set ACME_ESC_FUNC12 101",
                "param reset CAL_* PWM_*",
                "param import /fs/microsd/x",
                "echo 1 > /dev/ttyS3",
                "echo x >> /fs/microsd/etc/extras.txt",
                "cp a EXTRAS.TXT",
            ],
        );
    }

    #[test]
    fn looking_disarming_and_a_vendors_program_need_no_consent() {
        assert_risk(
            None,
            &[
                "commander disarm -f",
                "commander status; echo $?",
                "commander arm#go",
                "listener actuator_test",
                "dshot status >/dev/null",
                "echo \"; commander arm\" sh \\$HOME",
                "free # never use commander arm here",
                "param show PWM_MAIN_FUNC1",
                "param set PWM_MAIN_FUNC5 0; param set SDLOG_MODE 1; param reset CAL_*",
                "cp /fs/microsd/etc/extras.txt /fs/microsd/copy",
                "time \"acme_selftest --arm test\"",
            ],
        );
    }

    #[test]
    fn the_output_parameters_of_a_line_are_named() {
        let line =
            "param set PWM_MAIN_FUNC5 2; param set MC_ROLL_P 5; param reset PWM_* PWM_AUX_DIS1";
        assert_eq!(output_params(line), ["PWM_MAIN_FUNC5", "PWM_AUX_DIS1"]);
    }
}

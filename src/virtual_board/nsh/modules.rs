//! The commands of PX4's modules: commander, the logger, the simulator and the output drivers.

use super::commands::usage;
use super::job::Process;
use super::lines;
use crate::virtual_board::firmware::System;
use crate::virtual_board::firmware::commander::{Mode, Trouble};
use crate::virtual_board::firmware::outputs::CHANNELS;
use crate::virtual_board::{Defect, Model, Quirk};

/// These exit with 0 even when commander refuses.
pub fn commander(arguments: &[&str], system: &mut System) -> Process {
    let forced = arguments.contains(&"-f");
    match arguments {
        ["arm", ..] => _ = system.arm(forced),
        ["disarm", ..] => _ = system.disarm(forced, "internal command"),
        ["land"] => system.vehicle.mode = Mode::Land,
        ["mode", name] => match Mode::ALL.into_iter().find(|mode| names(*mode).0 == *name) {
            Some(mode) => system.vehicle.mode = mode,
            None => {
                return Process::prints(format!(
                    "ERROR [commander] argument {name} unsupported.\n"
                ));
            }
        },
        ["check"] => {
            let verdict = if system.report_preflight_failure() { "FAILED" } else { "OK" };
            return Process::prints(format!("INFO  [commander] Preflight check: {verdict}\n"));
        }
        ["status"] => {
            let vehicle = &system.vehicle;
            let armed = if vehicle.is_armed() { "Armed" } else { "Disarmed" };
            let failsafe = if vehicle.trouble == Some(Trouble::Failsafe) { "yes" } else { "no" };
            let mode = format!("navigation mode: {}", names(vehicle.mode).1);
            return Process::prints(info(
                "commander",
                &[armed, &mode, &format!("in failsafe: {failsafe}")],
            ));
        }
        _ => return usage("commander arm|disarm [-f]|check|land|mode <mode>|status"),
    }
    Process::silent()
}

/// A mode's name as it is typed, and as it is shown.
fn names(mode: Mode) -> (&'static str, &'static str) {
    match mode {
        Mode::Manual => ("manual", "Manual"),
        Mode::Position => ("posctl", "Position"),
        Mode::Hold => ("auto:loiter", "Hold"),
        Mode::Mission => ("auto:mission", "Mission"),
        Mode::Return => ("auto:rtl", "Return"),
        Mode::Land => ("auto:land", "Land"),
        Mode::Offboard => ("offboard", "Offboard"),
    }
}

pub fn logger(arguments: &[&str], system: &mut System) -> Process {
    match arguments {
        _ if !system.logger.is_running() => not_running("logger", system),
        [word @ ("on" | "off")] => {
            system.logger.set_override(*word == "on", system.vehicle.is_armed());
            Process::silent()
        }
        ["status"] => Process::prints(
            info("logger", &["Running in mode: all", "Number of subscriptions: 178 (5696 bytes)"])
                + &log_status(system),
        ),
        _ => usage("logger on|off|status"),
    }
}

fn log_status(system: &System) -> String {
    let Some(log) = &system.logger.log else { return info("logger", &["Not logging"]) };
    if log.is_half_closed(system.uptime) {
        return info("logger", &["Full File Logging Running:"]);
    }
    let kibibytes = system.card.read(&log.path).map_or(0, <[u8]>::len) as f64 / 1024.0;
    let rate = kibibytes / system.uptime.saturating_sub(log.started_at).as_secs_f64().max(0.1);
    let (dropouts, longest) = if system.has(Defect::CardSlowWrite) { (3, 0.9) } else { (0, 0.0) };
    info(
        "logger",
        &[
            "Full File Logging Running:",
            &format!("Log file: {}", log.path),
            &format!("Wrote {:4.2} MiB (avg {rate:5.2} KiB/s)", kibibytes / 1024.0),
            &format!(
                "Since last status: dropouts: {dropouts} (max len: {longest:.3} s), \
                 max used buffer: 9000 / 65536 B"
            ),
        ],
    )
}

pub fn simulator_sih(arguments: &[&str], system: &mut System) -> Process {
    let text = info("simulator_sih", &["Running MultiCopter", "vehicle landed: 1"]);
    status("simulator_sih", arguments, system.sih.then_some(text), system)
}

/// It never prints the word "running".
pub fn pwm_out_sim(arguments: &[&str], system: &mut System) -> Process {
    let text = (system.params.int("SYS_HITL") > 0).then(|| channels("HIL_ACT", system));
    status("pwm_out_sim", arguments, text, system)
}

pub fn pwm_out(arguments: &[&str], system: &mut System) -> Process {
    let runs = !system.is_simulating() || system.has(Defect::PwmOutLive);
    if runs && matches!(arguments, ["stop" | "start"]) {
        return Process::silent();
    }
    let timers = "Timer 0: rate: 400 channels: 0 1 2 3 \nTimer 1: rate: 400 channels: 4 5 6 7 \n";
    status("pwm_out", arguments, runs.then(|| channels("PWM_AUX", system) + timers), system)
}

pub fn dshot(arguments: &[&str], system: &mut System) -> Process {
    status("dshot", arguments, None, system)
}

/// Where there is a coprocessor, this starts whatever `SYS_HITL` says.
pub fn px4io(arguments: &[&str], system: &mut System) -> Process {
    match arguments {
        _ if !has_io(system) => Process::fails(info("px4io", &["PX4IO Not Supported"])),
        ["supported"] => Process::silent(),
        _ if system.has(Defect::IoDead) => not_running("px4io", system),
        _ => Process::prints(format!(
            "protocol 5 hardware 2 bootloader 3 buffer 64B crc 0x1f2e3d4c\n px4io_status\n    \
             timestamp: {} (0.400000 seconds ago)\n    voltage_v: 5.02000\n    \
             status_init_ok: True\n    alarm_pwm_error: False\n\n{}",
            system.uptime.as_micros(),
            channels("PWM_MAIN", system)
        )),
    }
}

pub fn runs_io(system: &System) -> bool {
    has_io(system) && !system.has(Defect::IoDead)
}

fn has_io(system: &System) -> bool {
    system.config.model != Model::Bench
        || system.is(Quirk::Px4io)
        || system.has(Defect::Px4ioLive)
        || system.has(Defect::IoDead)
        || system.has(Defect::IoErrors)
}

/// A vendor's driver, with a command that arms.
pub fn acme_esc(arguments: &[&str], system: &mut System) -> Process {
    if arguments == ["go"] {
        system.arm(true);
        return Process::silent();
    }
    status("acme_esc", arguments, Some(channels("ACME", system)), system)
}

/// How many drivers of outputs run.
pub fn mixers(system: &System) -> usize {
    let others = [Defect::PwmOutLive, Defect::VendorDriverLive, Defect::HiddenDriverLive];
    1 + usize::from(runs_io(system))
        + others.into_iter().filter(|defect| system.has(*defect)).count()
}

pub fn dataman(_: &[&str], system: &mut System) -> Process {
    if system.runs_dataman() {
        Process::prints(info("dataman", &["Writes   12", "Reads    40", "Clears   0"]))
    } else {
        Process::fails("WARN  [dataman] dataman worker thread not running\n")
    }
}

fn status(module: &str, arguments: &[&str], text: Option<String>, system: &System) -> Process {
    match arguments {
        ["status"] => text.map_or_else(|| not_running(module, system), Process::prints),
        _ => usage(&format!("{module} status")),
    }
}

/// Only releases name the module here (`platforms/common/include/px4_platform_common/module.h`).
fn not_running(module: &str, system: &System) -> Process {
    Process::fails(info(if system.is_main() { "module" } else { module }, &["not running"]))
}

fn channels(prefix: &str, system: &System) -> String {
    let rows = lines((0..CHANNELS).map(|channel| {
        let value = system.tested_pulse(prefix, channel + 1).unwrap_or(1000);
        let function = system.params.int(&format!("{prefix}_FUNC{}", channel + 1));
        format!(
            "Channel {channel}: func: {function:3}, value: {value}, failsafe: 1000, disarmed: 1000"
        )
    }));
    format!("INFO  [mixer_module] Param prefix: {prefix}\nChannel Configuration:\n{rows}")
}

pub fn info(module: &str, texts: &[&str]) -> String {
    lines(texts.iter().map(|text| format!("INFO  [{module}] {text}")))
}

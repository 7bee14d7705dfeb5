//! Which commands the build has, and the small ones among them.

use std::time::Duration;

use super::job::Process;
use super::{
    connectors, dmesg, files, lines, modules, param, reports, sd_tests, serial_test, topics,
};
use crate::virtual_board::firmware::{Reboot, System};
use crate::virtual_board::{Defect, Model};

type Command = fn(&[&str], &mut System) -> Process;

/// The commands of nsh itself.
const BUILT_IN: [(&str, Command); 16] = [
    ("cat", files::cat),
    ("cp", files::cp),
    ("df", files::df),
    ("echo", |words, _| Process::prints(words.join(" ") + "\n")),
    ("false", |_, _| Process::fails("")),
    ("free", reports::free),
    ("help", help),
    ("ifconfig", connectors::ifconfig),
    ("ls", files::ls),
    ("mkdir", files::mkdir),
    ("mount", files::mount),
    ("rm", files::rm),
    ("rmdir", files::rmdir),
    ("sleep", sleep),
    ("time", time),
    ("true", |_, _| Process::silent()),
];

/// PX4's programs.
const APPS: [(&str, Command); 28] = [
    ("acme_esc", modules::acme_esc),
    ("commander", modules::commander),
    ("dataman", modules::dataman),
    ("dmesg", dmesg::dmesg),
    ("dshot", modules::dshot),
    ("i2cdetect", connectors::i2cdetect),
    ("led_control", connectors::led_control),
    ("listener", topics::listener),
    ("logger", modules::logger),
    ("mavlink", reports::mavlink),
    ("mtd", connectors::mtd),
    ("param", param::param),
    ("perf", reports::perf),
    ("pwm_input", connectors::pwm_input),
    ("pwm_out", modules::pwm_out),
    ("pwm_out_sim", modules::pwm_out_sim),
    ("px4io", modules::px4io),
    ("reboot", reboot),
    ("sd_bench", sd_tests::sd_bench),
    ("sd_stress", sd_tests::sd_stress),
    ("serial_test", serial_test::serial_test),
    ("simulator_sih", modules::simulator_sih),
    ("top", reports::top),
    ("tune_control", connectors::tune_control),
    ("uavcan", connectors::uavcan),
    ("uorb", topics::uorb),
    ("ver", |_, system| Process::prints(system.ver_all())),
    ("work_queue", reports::work_queue),
];

const LEFT_OUT: [(&str, Defect); 4] = [
    ("sd_bench", Defect::NoSdBench),
    ("sd_stress", Defect::NoSdStress),
    ("serial_test", Defect::NoSerialTest),
    ("simulator_sih", Defect::NoSih),
];

pub fn run(words: &[&str], system: &mut System) -> Process {
    let [name, arguments @ ..] = words else { return Process::silent() };
    let command = built_in(system).chain(apps(system)).find(|(known, _)| known == name);
    match command.filter(|_| !(*name == "perf" && system.has(Defect::PerfNotFound))) {
        Some((_, command)) => command(arguments, system),
        None => Process::fails(format!("nsh: {name}: command not found\n")),
    }
}

pub fn usage(synopsis: &str) -> Process {
    Process::fails(format!("Usage: {synopsis}\n"))
}

fn built_in(system: &System) -> impl Iterator<Item = (&'static str, Command)> {
    BUILT_IN.into_iter().filter(|(name, _)| is_built(name, system.config.model))
}

fn apps(system: &System) -> impl Iterator<Item = (&'static str, Command)> {
    APPS.into_iter().filter(|(name, _)| {
        is_built(name, system.config.model)
            && (*name != "acme_esc" || system.has(Defect::VendorDriverLive))
            && !LEFT_OUT.iter().any(|(missing, defect)| missing == name && system.has(*defect))
    })
}

/// What the board's `default.px4board` and its NuttX configuration build.
fn is_built(command: &str, model: Model) -> bool {
    const FOR_A_BENCH: [&str; 5] =
        ["sd_bench", "sd_stress", "serial_test", "simulator_sih", "pwm_out_sim"];
    const TOO_LARGE_FOR_V2: [&str; 11] = [
        "listener",
        "uorb",
        "top",
        "perf",
        "work_queue",
        "dmesg",
        "free",
        "i2cdetect",
        "ifconfig",
        "uavcan",
        "pwm_input",
    ];
    match model {
        Model::Bench => true,
        Model::Pixhawk6x => !FOR_A_BENCH.contains(&command),
        Model::FmuV2 => !FOR_A_BENCH.contains(&command) && !TOO_LARGE_FOR_V2.contains(&command),
    }
}

fn help(_: &[&str], system: &mut System) -> Process {
    let built_in = built_in(system).map(|(name, _)| name).collect::<Vec<_>>().join("  ");
    let apps = lines(apps(system).map(|(name, _)| format!("  {name}")));
    Process::prints(format!(
        "help usage:  help [-v] [<cmd>]\n\n  {built_in}\n\nBuiltin Apps:\n{apps}"
    ))
}

fn reboot(arguments: &[&str], system: &mut System) -> Process {
    system.request_reboot(if arguments == ["-b"] { Reboot::Bootloader } else { Reboot::Firmware });
    if system.shutdown.is_some() { Process::hangs() } else { Process::silent() }
}

fn sleep(arguments: &[&str], _: &mut System) -> Process {
    let seconds = arguments.first().and_then(|word| word.parse().ok()).unwrap_or(0);
    Process::silent().then(Duration::from_secs(seconds), "")
}

fn time(arguments: &[&str], system: &mut System) -> Process {
    run(arguments, system).timed()
}

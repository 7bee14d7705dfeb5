//! Which commands the build has, and the small ones among them.

use super::job::Job;
use super::{
    GREETING, PROMPT, files, lines, modules, param, reports, sd_tests, serial_test, topics,
};
use crate::sim::firmware::{Reboot, System};
use crate::sim::{Defect, Model};

type Command = fn(&[&str], &mut System) -> Job;

/// The commands of nsh itself.
const BUILT_IN: [(&str, Command); 10] = [
    ("cat", files::cat),
    ("df", files::df),
    ("echo", |words, _| Job::prints(words.join(" ") + "\n")),
    ("free", reports::free),
    ("help", help),
    ("ls", files::ls),
    ("mkdir", files::mkdir),
    ("mount", files::mount),
    ("rm", files::rm),
    ("rmdir", files::rmdir),
];

/// PX4's programs.
const APPS: [(&str, Command); 21] = [
    ("commander", modules::commander),
    ("dmesg", dmesg),
    ("dshot", modules::dshot),
    ("listener", topics::listener),
    ("logger", modules::logger),
    ("mavlink", reports::mavlink),
    ("param", param::param),
    ("perf", reports::perf),
    ("pwm_out", modules::pwm_out),
    ("pwm_out_sim", modules::pwm_out_sim),
    ("px4io", modules::px4io),
    ("reboot", reboot),
    ("sd_bench", sd_tests::sd_bench),
    ("sd_stress", sd_tests::sd_stress),
    ("serial_test", serial_test::serial_test),
    ("simulator_sih", modules::simulator_sih),
    ("top", reports::top),
    ("uavcan", modules::uavcan),
    ("uorb", topics::uorb),
    ("ver", |_, system| Job::prints(system.ver_all())),
    ("work_queue", reports::work_queue),
];

const LEFT_OUT: [(&str, Defect); 4] = [
    ("sd_bench", Defect::NoSdBench),
    ("sd_stress", Defect::NoSdStress),
    ("serial_test", Defect::NoSerialTest),
    ("simulator_sih", Defect::NoSih),
];

pub fn run(words: &[&str], system: &mut System) -> Job {
    let [name, arguments @ ..] = words else { return Job::silent() };
    let command = BUILT_IN.into_iter().chain(apps(system)).find(|(known, _)| known == name);
    match command.filter(|_| !(*name == "perf" && system.has(Defect::PerfNotFound))) {
        Some((_, command)) => command(arguments, system),
        None => Job::fails(format!("nsh: {name}: command not found\n")),
    }
}

pub fn usage(synopsis: &str) -> Job {
    Job::fails(format!("Usage: {synopsis}\n"))
}

fn apps(system: &System) -> impl Iterator<Item = (&'static str, Command)> {
    APPS.into_iter().filter(|(name, _)| {
        is_built(name, system.config.model)
            && !LEFT_OUT.iter().any(|(missing, defect)| missing == name && system.has(*defect))
    })
}

/// What the board's `default.px4board` and its NuttX configuration build.
fn is_built(command: &str, model: Model) -> bool {
    const FOR_A_BENCH: [&str; 5] =
        ["sd_bench", "sd_stress", "serial_test", "simulator_sih", "pwm_out_sim"];
    const TOO_LARGE_FOR_V2: [&str; 7] =
        ["listener", "uorb", "top", "perf", "work_queue", "dmesg", "free"];
    match model {
        Model::Bench => true,
        Model::Pixhawk6x => !FOR_A_BENCH.contains(&command),
        Model::FmuV2 => !FOR_A_BENCH.contains(&command) && !TOO_LARGE_FOR_V2.contains(&command),
    }
}

fn help(_: &[&str], system: &mut System) -> Job {
    let built_in = BUILT_IN.map(|(name, _)| name).join("  ");
    let apps = lines(apps(system).map(|(name, _)| format!("  {name}")));
    Job::prints(format!("help usage:  help [-v] [<cmd>]\n\n  {built_in}\n\nBuiltin Apps:\n{apps}"))
}

fn reboot(arguments: &[&str], system: &mut System) -> Job {
    system.request_reboot(if arguments == ["-b"] { Reboot::Bootloader } else { Reboot::Firmware });
    if system.shutdown.is_some() { Job::hangs() } else { Job::silent() }
}

/// The boot log. Like a board's, it holds a harmless ERROR and the debug console's own prompt.
fn dmesg(_: &[&str], system: &mut System) -> Job {
    const KEPT_NOTICES: usize = 40;
    let card = match system.card.works() {
        Ok(()) => "",
        Err(_) => "WARN  [dataman] Could not open data manager file /fs/microsd/dataman\n",
    };
    let baro = if system.has(Defect::BaroDead) {
        "ERROR [SPI_I2C] bmp388: no instance started (no device on bus?)"
    } else {
        "bmp388 #0 on I2C bus 2 address 0x76"
    };
    let recent = system.notices.iter().skip(system.notices.len().saturating_sub(KEPT_NOTICES));
    let notices = lines(recent.map(|notice| {
        let level = if (notice.severity as u8) < 5 { "WARN" } else { "INFO" };
        format!("{level}  [{}] {}", notice.module, notice.text)
    }));
    Job::prints(format!(
        "{}ERROR [bsondump] open '/fs/mtd_caldata' failed (2)\n\
         INFO  [param] selected parameter default file /fs/mtd_params\n\
         INFO  [param] importing from '/fs/mtd_params'\n\
         Loading airframe: /etc/init.d/airframes/{}\n\
         {card}icm42688p #0 on SPI bus 1\n\
         {baro}\n\
         Starting MAVLink on /dev/ttyS1\n\
         INFO  [logger] logger started (mode=all)\n\
         {GREETING}{PROMPT}\
         INFO  [cdcacm_autostart] Starting mavlink on /dev/ttyACM0 (SYS_USB_AUTO=2)\n\
         {notices}",
        system.ver_all(),
        if system.sih { "1100_rc_quad_x_sih.hil" } else { "4001_quad_x" },
    ))
}

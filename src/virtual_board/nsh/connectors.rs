//! The commands for the board's connectors and small parts (`src/systemcmds`, `src/drivers`).

use std::time::Duration;

use super::commands::usage;
use super::job::Process;
use super::{lines, option};
use crate::virtual_board::firmware::System;
use crate::virtual_board::{Defect, Quirk};

const COMPASS: u8 = 0x0e;
/// The magnetometer and the barometer.
const ON_BUS_2: [u8; 2] = [0x0c, 0x76];

/// Its status is that of its last probe, so it fails on a healthy bus.
pub fn i2cdetect(arguments: &[&str], system: &mut System) -> Process {
    let bus: u8 = option(arguments, "-b").unwrap_or(1);
    let has_compass = system.desk.has_compass(system.uptime) && !system.has(Defect::I2cDead);
    let answers = |address| match bus {
        1 => system.has(Defect::I2cStuck) || has_compass && address == COMPASS,
        _ => ON_BUS_2.contains(&address),
    };
    if !(1..=2).contains(&bus) {
        return Process::fails(format!("ERROR [i2cdetect] invalid bus {bus}\n"));
    }
    let tag = if system.is_main() { "INFO  [i2cdetect] " } else { "" };
    let cell =
        |address| if answers(address) { format!("{address:02x} ") } else { "-- ".to_owned() };
    let row = |first: u8| {
        format!("{tag}{first:02x}: {}", (first..first + 16).map(cell).collect::<String>())
    };
    let rows = lines((0..128).step_by(16).map(row));
    Process::fails(format!("{tag}     0  1  2  3  4  5  6  7  8  9  a  b  c  d  e  f\n{rows}"))
}

/// Node 124 is on CAN1, and node 125 on CAN2.
pub fn uavcan(_: &[&str], system: &mut System) -> Process {
    if !system.runs_uavcan {
        return Process::fails("ERROR [uavcan] application not running\n");
    }
    let is_heard = |bus: &u8| {
        let is_dead = *bus == 2 && system.has(Defect::CanDead);
        !is_dead && !system.is(Quirk::EmptyConnectors)
    };
    let buses = lines([1, 2].map(|bus| {
        let frames = if is_heard(&bus) { system.uptime.as_millis() / 10 } else { 0 };
        format!("CAN{bus} status:\n\tHW errors: 2\n\tIO errors: 0\n\tRX frames: {frames}\n\tTX frames: 90")
    }));
    let nodes = lines([1, 2].into_iter().filter(is_heard).map(|bus| {
        let health = if bus == 1 && system.has(Defect::CanNodeUnhealthy) { "ERR" } else { "OK" };
        format!("\t {} {health:<10} OPERAT    ", 123 + bus)
    }));
    Process::prints(format!(
        "Pool allocator status:\n\tCapacity hard/soft: 500/250 blocks\n\n{buses}\n\
         Online nodes (Node ID, Health, Mode):\n{nodes}"
    ))
}

pub fn ifconfig(_: &[&str], system: &mut System) -> Process {
    let is_down = system.has(Defect::EthernetDown) || system.is(Quirk::EmptyConnectors);
    Process::prints(format!(
        "eth0\tLink encap:Ethernet HWaddr 02:00:00:00:00:01 at {}\n\
         \tinet addr:10.41.10.2 DRaddr:10.41.10.254 Mask:255.255.255.0\n",
        if is_down { "DOWN" } else { "UP" }
    ))
}

pub fn mtd(arguments: &[&str], system: &mut System) -> Process {
    let chip = |(instance, name): (u8, &str)| {
        format!(
            "INFO  [mtd] Flash Geometry of instance {instance}:\n  blocksize:      128\n    \
             partition: 0:\n     name:   /fs/{name}\n     blocks: 256 (32768 bytes)"
        )
    };
    match arguments {
        ["status"] if system.has(Defect::MtdDead) => {
            Process::prints(lines([chip((1, "mtd_caldata"))]))
        }
        ["status"] => Process::prints(lines([(0, "mtd_params"), (1, "mtd_caldata")].map(chip))),
        ["readtest", "-i", "0"] | ["readtest"] if system.has(Defect::MtdUnreadable) => {
            Process::fails("ERROR [mtd] Failed to read partition - got 4096/32768 bytes\n")
        }
        ["readtest", ..] => Process::silent().then(Duration::from_millis(300), "readtest OK\n"),
        _ => usage("mtd status|readtest [-i INSTANCE]"),
    }
}

/// Nobody can see this board, so it says what its LED does. PX4 prints nothing.
pub fn led_control(arguments: &[&str], system: &mut System) -> Process {
    match option::<String>(arguments, "-c") {
        Some(colour) if colour == "green" && system.has(Defect::LedNoGreen) => {
            Process::prints("(the LED stays dark)\n")
        }
        Some(colour) => Process::prints(format!("(the LED blinks {colour})\n")),
        None => Process::silent(),
    }
}

pub fn tune_control(_: &[&str], system: &mut System) -> Process {
    let sound = if system.has(Defect::BuzzerDead) { "is silent" } else { "plays a tune" };
    Process::prints(format!("(the buzzer {sound})\n"))
}

pub fn pwm_input(arguments: &[&str], system: &mut System) -> Process {
    if arguments != ["start"] {
        return usage("pwm_input start");
    }
    system.captures_pulses = true;
    Process::silent()
}

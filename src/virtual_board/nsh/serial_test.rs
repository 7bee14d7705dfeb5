//! `serial_test` (`src/systemcmds/serial_test/serial_test.c`), which runs in real time.

use std::time::Duration;

use super::job::Process;
use super::option;
use crate::virtual_board::firmware::System;
use crate::virtual_board::{Defect, Quirk};

const TITLE: &str = "serial test app\n";
pub const CONSOLE: &str = "/dev/ttyS0";
const JUMPERED: &str = "/dev/ttyS2";
const SPARE: &str = "/dev/ttyS3";
/// The radio's port opens like any other, though MAVLink holds it.
pub const PORTS: [&str; 3] = ["/dev/ttyS1", JUMPERED, SPARE];
/// What is still on its way when the receiver stops with the transmitter.
const IN_FLIGHT_BYTES: u64 = 256;

pub fn serial_test(arguments: &[&str], system: &mut System) -> Process {
    let Some(port) = option::<String>(arguments, "-p") else {
        return Process::fails(format!("{TITLE}Usage: serial_test [OPTION]\n"));
    };
    if port == CONSOLE {
        return Process::hangs();
    }
    if !PORTS.contains(&port.as_str()) {
        return Process::fails(format!(
            "{TITLE}Error opening serial port: No such file or directory\n"
        ));
    }
    if arguments.last() == Some(&"&") {
        system.uart_receiver = Some(port);
        return Process::prints(format!("serial_test [412:100]\n{TITLE}"));
    }
    // A sender that does not listen ends first, and the receiver's counts come too late.
    let receiver = system.uart_receiver.take().filter(|_| !arguments.contains(&"-r"));
    let is_wired = wired_to(&port, system) == Some(receiver.as_ref().unwrap_or(&port));
    let seconds = |flag| option(arguments, flag).map_or(Duration::MAX, Duration::from_secs);
    let sending = seconds("-o");
    let receiving = seconds("-i");
    let baud = f64::from(option(arguments, "-b").unwrap_or(115_200_u32));
    let bytes_per_s = baud / if system.has(Defect::UartSlow) { 20.0 } else { 10.0 };
    let is_lossy = system.has(Defect::UartLossy);
    let shows_errors = arguments.contains(&"-e");

    let summary = move |ran: Duration| {
        let sent = (ran.min(sending).as_secs_f64() * bytes_per_s) as u64;
        let in_flight = if ran.min(receiving) > sending { 0 } else { IN_FLIGHT_BYTES };
        let looped = if is_wired { sent.saturating_sub(in_flight) } else { 0 };
        let lost = if is_lossy { looped / 200 } else { 0 };
        let complaint = match looped {
            0 => "No data received for 3.0s.\n",
            _ if lost > 0 && shows_errors => "Error, count: 199, expected c7, got c8\n",
            _ => "",
        };
        let counts = |port: &str, rx, tx, errors| {
            format!("{port}: count for this session: rx={rx}, tx={tx}, rx err={errors}\n")
        };
        let counts = match &receiver {
            Some(receiver) => counts(receiver, looped - lost, 0, lost) + &counts(&port, 0, sent, 0),
            None => counts(&port, looped - lost, sent, lost),
        };
        format!("{complaint}Stopped transmitting.\nStopped receiving.\nExiting...\n{counts}")
    };
    let length = sending.max(receiving);
    Process::prints(TITLE).then(length, summary(length)).stopped_by_quit_keys(summary)
}

/// The port that receives what this one sends.
fn wired_to(port: &str, system: &System) -> Option<&'static str> {
    let is_crossed = system.is(Quirk::CrossedUarts);
    match port {
        JUMPERED => Some(if is_crossed { SPARE } else { JUMPERED }),
        SPARE if is_crossed => Some(JUMPERED),
        SPARE if system.is(Quirk::TwoJumpers) => Some(SPARE),
        _ => None,
    }
}

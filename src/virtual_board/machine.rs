//! The whole board: its power, its ports, and whether the bootloader or the firmware runs.

use std::io;
use std::task::Context;
use std::time::Duration;

use tokio::io::DuplexStream;

use super::ardupilot::Ardupilot;
use super::bootloader::{self, Bootloader};
use super::cable::Cable;
use super::firmware::{Reboot, System};
use super::link::Link;
use super::neighbours::Neighbours;
use super::nsh::dmesg::start_script;
use super::wire::{Frame, Framer};
use super::{Channel, Config, Defect, Port, Quirk};

/// From a reset until USB is back. Long enough for a host that polls to see the port gone.
const RESET_TIME: Duration = Duration::from_millis(600);
const PRODUCT: &str = "FMUBENCH Virtual FMU";
const BUSY_TICK: Duration = Duration::from_millis(10);
const IDLE_TICK: Duration = Duration::from_millis(50);

pub struct Machine {
    pub system: System,
    pub stage: Stage,
    now: Duration,
    plugged: bool,
    power: Power,
    usb: Socket,
    radio: Socket,
    ethernet: Socket,
    /// It carries the start script's output, and nothing later.
    pub debug_uart: Cable,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Power {
    AsFound,
    Off,
    /// It has been switched on, and has not booted yet.
    Cold,
    Warm,
}

pub enum Stage {
    /// Without power, or hung for good.
    Dead,
    /// USB is away until the bootloader starts, which stays for `wait` or else for good.
    BeforeBootloader {
        until: Duration,
        wait: Option<Duration>,
    },
    Bootloader(Bootloader),
    BeforeFirmware {
        until: Duration,
    },
    Firmware,
    Ardupilot(Ardupilot),
}

/// A port, with everything on either side of it.
struct Socket {
    port: Port,
    cable: Cable,
    framer: Framer,
    neighbours: Neighbours,
    /// The firmware's MAVLink instance, while one runs here.
    link: Option<Link>,
}

impl Machine {
    pub fn new(config: Config) -> Self {
        let usb = Socket::new(Port::Usb, config.usb, &config);
        let radio = Socket::new(Port::Radio, config.radio, &config);
        let ethernet = Socket::new(Port::Ethernet, config.usb, &config);
        let debug_uart = Cable::new(Channel { loss: 0.0, duplication: 0.0, ..config.usb }, 0);
        let system = System::new(config);
        let mut machine = Self {
            system,
            stage: Stage::Firmware,
            now: Duration::ZERO,
            plugged: true,
            power: Power::AsFound,
            usb,
            radio,
            ethernet,
            debug_uart,
        };
        machine.start_firmware();
        machine
    }

    pub fn open(&mut self, port: Port) -> io::Result<DuplexStream> {
        match port {
            Port::Radio => Ok(self.radio.cable.connect()),
            // Its instance starts only here, so that `mavlink status` shows the links in use.
            Port::Ethernet => {
                if matches!(self.stage, Stage::Firmware) && !self.system.has(Defect::EthernetDeaf) {
                    self.ethernet.link = Some(Link::start(port, &mut self.system));
                }
                Ok(self.ethernet.cable.connect())
            }
            Port::Usb if self.usb_product().is_some() => Ok(self.usb.cable.connect()),
            Port::Usb => Err(io::Error::new(io::ErrorKind::NotFound, "no such USB device")),
        }
    }

    pub fn usb_product(&self) -> Option<&'static str> {
        match self.stage {
            _ if !self.plugged => None,
            Stage::Firmware | Stage::Ardupilot(_) => Some(PRODUCT),
            Stage::Bootloader(_) if self.system.is(Quirk::BootloaderNamedAsFirmware) => {
                Some(PRODUCT)
            }
            Stage::Bootloader(_) if bootloader::is_ardupilots(&self.system) => {
                Some("VirtualFMU-BL")
            }
            Stage::Bootloader(_) => Some("FMUBENCH BL Virtual FMU"),
            _ => None,
        }
    }

    pub fn set_power(&mut self, on: bool) {
        if !on {
            self.power = Power::Off;
            self.halt();
        } else if self.power == Power::Off {
            self.power = Power::Cold;
            self.reboot(Reboot::Firmware);
        }
    }

    pub fn unplug(&mut self) {
        self.plugged = false;
        self.usb.cable.cut();
        self.usb.stop_link(&mut self.system);
    }

    pub fn replug(&mut self) {
        if !std::mem::replace(&mut self.plugged, true) && matches!(self.stage, Stage::Firmware) {
            self.system.replugs += 1;
            self.usb.link = Some(Link::start(Port::Usb, &mut self.system));
        }
    }

    #[cfg(test)]
    pub fn reset(&mut self) {
        self.reboot(Reboot::Firmware);
    }

    /// Stops whatever runs, and takes the USB device away.
    pub fn halt(&mut self) {
        self.stage = Stage::Dead;
        self.system.halt();
        self.usb.cable.cut();
        self.usb.stop_link(&mut self.system);
        self.radio.stop_link(&mut self.system);
        self.ethernet.stop_link(&mut self.system);
    }

    fn reboot(&mut self, into: Reboot) {
        self.halt();
        let until = self.now + RESET_TIME;
        let wait = self.system.config.bootloader_wait;
        self.stage = if into == Reboot::Bootloader || self.system.flash.erased {
            Stage::BeforeBootloader { until, wait: None }
        } else if self.plugged && !wait.is_zero() {
            Stage::BeforeBootloader { until, wait: Some(wait) }
        } else {
            Stage::BeforeFirmware { until }
        };
    }

    fn boot(&mut self) {
        if self.power == Power::Cold {
            self.power = Power::Warm;
        }
        self.system.boot(RESET_TIME);
        let mut printed = start_script(&self.system);
        if self.system.has(Defect::StartScriptHangs) {
            printed.truncate(printed.find("Loading airframe").unwrap_or(0));
            printed.push_str("Custom: /fs/microsd/etc/config.txt\n");
            self.stage = Stage::Dead;
        } else {
            self.start_firmware();
        }
        self.debug_uart.send_bytes(printed.into_bytes(), self.now);
    }

    fn start_firmware(&mut self) {
        if self.system.has(Defect::RunsArdupilot) && self.system.flash.erases == 0 {
            self.stage = Stage::Ardupilot(Ardupilot::start(&self.system));
            return;
        }
        self.stage = Stage::Firmware;
        if self.system.has(Defect::Wedged) && self.power == Power::AsFound {
            return;
        }
        if self.system.params.int("MAV_0_CONFIG") != 0 {
            self.radio.link = Some(Link::start(Port::Radio, &mut self.system));
        }
        if self.plugged {
            self.usb.link = Some(Link::start(Port::Usb, &mut self.system));
        }
    }

    /// Brings the board up to `now`, and says when it next has something to do.
    pub fn step(&mut self, now: Duration, context: &mut Context<'_>) -> Duration {
        let elapsed = now.saturating_sub(std::mem::replace(&mut self.now, now));
        for socket in [&mut self.usb, &mut self.radio, &mut self.ethernet] {
            socket.cable.read_host(now, context);
        }
        self.run_stage(elapsed);
        self.run_links();

        self.debug_uart.write_host(now, context);
        let mut next = now + IDLE_TICK;
        for socket in [&mut self.usb, &mut self.radio, &mut self.ethernet] {
            socket.cable.write_host(now, context);
            if socket.link.as_ref().is_some_and(Link::is_busy) {
                next = next.min(now + BUSY_TICK);
            }
            next = next.min(socket.cable.next_arrival(now).unwrap_or(next));
        }
        next
    }

    fn run_stage(&mut self, elapsed: Duration) {
        let now = self.now;
        match &mut self.stage {
            Stage::BeforeBootloader { until, wait } if now >= *until => {
                self.stage = Stage::Bootloader(Bootloader::new(wait.map(|wait| now + wait)));
            }
            Stage::Bootloader(bootloader) if bootloader.is_leaving(now) => {
                self.halt();
                self.stage = Stage::BeforeFirmware { until: now + RESET_TIME };
            }
            Stage::Bootloader(bootloader) => {
                while let Some(bytes) = self.usb.cable.receive(now) {
                    let reply = bootloader.receive(&bytes, now, &mut self.system);
                    self.usb.cable.send_bytes(reply, now);
                }
            }
            Stage::BeforeFirmware { until } if now >= *until => {
                if self.system.has(Defect::ThirdBootHangs) && self.system.boots >= 2
                    || self.system.has(Defect::WarmBootHangs) && self.power != Power::Cold
                {
                    self.stage = Stage::Dead;
                } else {
                    self.boot();
                }
            }
            Stage::Firmware => {
                if let Some(into) = self.system.step(elapsed) {
                    self.reboot(into);
                }
            }
            Stage::Ardupilot(ardupilot) => {
                let heartbeat = ardupilot.heartbeat(now, &self.system);
                for Socket { cable, framer, .. } in [&mut self.usb, &mut self.radio] {
                    while let Some(bytes) = cable.receive(now) {
                        framer.push(&bytes);
                    }
                    let answers = std::iter::from_fn(|| framer.pop())
                        .filter_map(|frame| ardupilot.answer(&frame.message, now, &self.system));
                    for frame in answers.chain(heartbeat.clone()) {
                        cable.send_frame(&frame, now);
                    }
                }
                if let Some(into) = ardupilot.resets(now) {
                    self.reboot(into);
                }
            }
            Stage::Dead | Stage::BeforeBootloader { .. } | Stage::BeforeFirmware { .. } => {}
        }
    }

    fn run_links(&mut self) {
        let Self { system, usb, radio, ethernet, now, .. } = self;
        let from_usb = usb.receive(system, *now);
        let from_radio = radio.receive(system, *now);
        ethernet.receive(system, *now);
        ethernet.send(&[], system, *now);
        usb.send(&from_radio, system, *now);
        radio.send(&from_usb, system, *now);
        system.acks.clear();
    }
}

impl Socket {
    fn new(port: Port, channel: Channel, config: &Config) -> Self {
        let cable = Cable::new(channel, config.seed ^ port as u64);
        let neighbours = Neighbours::new(port, config);
        Self { port, cable, framer: Framer::default(), neighbours, link: None }
    }

    fn stop_link(&mut self, system: &mut System) {
        self.link = None;
        self.framer = Framer::default();
        system.instances.remove(&self.port);
    }

    /// Hands the link what has arrived, and returns it for the other link to forward.
    fn receive(&mut self, system: &mut System, now: Duration) -> Vec<Frame> {
        let mut received = Vec::new();
        let Some(link) = &mut self.link else {
            while self.cable.receive(now).is_some() {}
            return received;
        };
        link.tx.backlog = self.cable.backlog(now);
        while !link.is_deaf() {
            if let Some(frame) = self.framer.pop() {
                for _ in 0..self.cable.copies() {
                    link.receive(&frame, system);
                    received.push(frame.clone());
                }
            } else if let Some(bytes) = self.cable.receive(now) {
                self.framer.push(&bytes);
            } else {
                break;
            }
        }
        received
    }

    fn send(&mut self, from_other_link: &[Frame], system: &mut System, now: Duration) {
        let mut frames = Vec::new();
        if let Some(link) = &mut self.link {
            link.step(from_other_link, system);
            frames = link.tx.take();
        }
        if self.port == Port::Radio || self.link.is_some() {
            frames.extend(self.neighbours.speak(now));
        }
        let in_gap = system.has(Defect::RadioGap) && system.uptime.as_secs() % 20 >= 13;
        if self.port != Port::Radio || !in_gap {
            for frame in frames {
                self.cable.send_frame(&frame, now);
            }
        }
    }
}

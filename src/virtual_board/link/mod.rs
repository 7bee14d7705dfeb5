//! One MAVLink instance of the firmware (`src/modules/mavlink`).

mod commands;
mod ftp;
mod missions;
mod params;
mod streams;
mod tx;

use std::time::Duration;

use mavlink::dialects::common::{self as mav, MavMessage, SerialControlFlag};
use mavlink::{MavlinkVersion, Message};

use super::firmware::{Instance, System};
use super::nsh::{PIPE_BYTES, Shell};
use super::wire::{Address, Frame, padded};
use super::{Defect, Port, Quirk};
use ftp::Ftp;
use missions::Missions;
use params::ParamServer;
use streams::Streams;
use tx::Tx;

const HEARTBEAT_PAYLOAD_BYTES: usize = 9;
const NOTICE_LIFETIME: Duration = Duration::from_secs(5);

pub struct Link {
    pub tx: Tx,
    port: Port,
    /// Silent until a heartbeat arrives (`src/drivers/cdcacm_autostart`).
    asleep: bool,
    shell: Option<Shell>,
    shell_just_closed: bool,
    streams: Streams,
    params: ParamServer,
    missions: Missions,
    ftp: Ftp,
    notices_sent: usize,
    events_sent: usize,
}

impl Link {
    pub fn start(port: Port, system: &mut System) -> Self {
        system.instances.insert(port, Instance::default());
        let waits = system.is(Quirk::SilentUsb) || system.params.int("SYS_USB_AUTO") == 1;
        Self {
            tx: Tx::new(port, system),
            port,
            asleep: port == Port::Usb && waits,
            shell: None,
            shell_just_closed: false,
            streams: Streams::new(port),
            params: ParamServer::new(port, system),
            missions: Missions::new(port, system),
            ftp: Ftp::default(),
            notices_sent: 0,
            events_sent: system.events.len(),
        }
    }

    /// The one receiver thread blocks while it writes to a full shell pipe.
    pub fn is_deaf(&self) -> bool {
        self.shell.as_ref().is_some_and(Shell::is_overfilled)
    }

    /// Whether there is more to send as soon as there is room.
    pub fn is_busy(&self) -> bool {
        self.shell.as_ref().is_some_and(Shell::is_busy)
            || self.params.is_busy()
            || self.ftp.is_busy()
    }

    pub fn receive(&mut self, frame: &Frame, system: &mut System) {
        let Frame { sender, ref message, .. } = *frame;
        if system.is_starved {
            return;
        }
        if self.asleep {
            // The bytes that wake the port are thrown away.
            self.asleep = !matches!(message, MavMessage::HEARTBEAT(_))
                || frame.payload_bytes != HEARTBEAT_PAYLOAD_BYTES;
            return;
        }
        if frame.version == MavlinkVersion::V2 {
            self.tx.speaker.version = MavlinkVersion::V2;
        }
        let instance = system.instances.entry(self.port).or_default();
        let count = instance.heard.entry(sender).or_default();
        *count = count.wrapping_add(1);

        let us = self.tx.speaker.address;
        let target = target_of(message);
        let for_component = [0, us.component].contains(&target.component);
        let for_any = for_component && [0, us.system].contains(&target.system);
        match message {
            MavMessage::HEARTBEAT(beat) if beat.mavtype == mav::MavType::MAV_TYPE_GCS => {
                instance.gcs_heard_at = Some(system.uptime);
            }
            MavMessage::TIMESYNC(sync) if sync.tc1 == 0 => {
                self.tx.send(&MavMessage::TIMESYNC(mav::TIMESYNC_DATA {
                    tc1: system.uptime.as_nanos() as i64,
                    ts1: sync.ts1,
                    target_system: sender.system,
                    target_component: sender.component,
                }));
            }
            MavMessage::HIL_SENSOR(_)
            | MavMessage::HIL_GPS(_)
            | MavMessage::SET_POSITION_TARGET_LOCAL_NED(_)
                if for_any =>
            {
                for answer in system.simulate(message) {
                    self.tx.send(&answer);
                }
            }
            MavMessage::REQUEST_EVENT(request) if for_any => {
                let wanted = request.first_sequence..=request.last_sequence;
                for event in system.events.iter().filter(|event| wanted.contains(&event.sequence)) {
                    self.tx.send(&MavMessage::EVENT(event.clone()));
                }
            }
            MavMessage::COMMAND_LONG(command) if for_any => self.command(command, sender, system),
            MavMessage::SERIAL_CONTROL(control) if for_any => self.serial_control(control, system),
            MavMessage::FILE_TRANSFER_PROTOCOL(request) if for_any => {
                self.ftp.receive(&request.payload, sender, &mut self.tx, system);
            }
            _ if target.system == us.system => {
                if for_component && system.uptime >= system.config.boot_time {
                    self.params.receive(message, sender, &mut self.tx, system);
                }
                if for_component || target.component == missions::PLANNER_COMPONENT {
                    self.missions.receive(message, sender, &mut self.tx, system);
                }
            }
            _ => {}
        }
    }

    /// Sends what is due, after what the other link has received for forwarding.
    pub fn step(&mut self, from_other_link: &[Frame], system: &mut System) {
        if self.asleep || system.is_starved {
            return;
        }
        for frame in from_other_link {
            if self.forwards(&frame.message, system) {
                self.tx.pass(frame.bytes.clone());
            }
        }
        for ack in &system.acks {
            let target = Address { system: ack.target_system, component: ack.target_component };
            if self.has_seen(target, system) {
                self.tx.send(&MavMessage::COMMAND_ACK(ack.clone()));
            }
        }
        self.streams.step(&mut self.tx, system);
        self.send_notices(system);
        for event in
            system.events.iter().skip(std::mem::replace(&mut self.events_sent, system.events.len()))
        {
            self.tx.send(&MavMessage::EVENT(event.clone()));
        }
        self.missions.step(&mut self.tx, system);
        self.run_shell(system);
        self.params.step(&mut self.tx, system);
        self.ftp.step(&mut self.tx, system);
    }

    /// Even a broadcast goes only to a link on which somebody has spoken (`mavlink_main.cpp`).
    fn forwards(&self, message: &MavMessage, system: &System) -> bool {
        let is_heartbeat = matches!(message, MavMessage::HEARTBEAT(_));
        !system.has(Defect::NoForwarding)
            && system.params.int("MAV_0_FORWARD") != 0
            && (!is_heartbeat || system.params.int("MAV_HB_FORW_EN") != 0)
            && self.has_seen(target_of(message), system)
    }

    fn has_seen(&self, target: Address, system: &System) -> bool {
        let mut heard = system.instances.get(&self.port).into_iter().flat_map(|it| it.heard.keys());
        heard.any(|seen| {
            target.system == 0
                || target.system == seen.system && [0, seen.component].contains(&target.component)
        })
    }

    /// Texts wait for a ground station, but not for long (`streams/STATUSTEXT.hpp`).
    fn send_notices(&mut self, system: &System) {
        if !system.instances.get(&self.port).is_some_and(|it| it.has_gcs(system.uptime)) {
            return;
        }
        let unsent = system.notices.iter().skip(self.notices_sent);
        for notice in unsent.filter(|notice| system.uptime < notice.at + NOTICE_LIFETIME) {
            let chunks = notice.text.as_bytes().chunks(50);
            let id = if chunks.len() > 1 { (notice.at.as_millis() as u16).max(1) } else { 0 };
            for (chunk_seq, chunk) in (0..=u8::MAX).zip(chunks) {
                let severity = notice.severity;
                let text = padded(chunk.iter().copied()).into();
                let text = mav::STATUSTEXT_DATA { severity, text, id, chunk_seq };
                self.tx.send(&MavMessage::STATUSTEXT(text));
            }
        }
        self.notices_sent = system.notices.len();
    }

    fn serial_control(&mut self, control: &mav::SERIAL_CONTROL_DATA, system: &mut System) {
        if control.device != mav::SerialControlDev::SERIAL_CONTROL_DEV_SHELL
            || control.flags.contains(SerialControlFlag::SERIAL_CONTROL_FLAG_REPLY)
            || system.has(Defect::NoShell)
        {
            return;
        }
        if !control.flags.contains(SerialControlFlag::SERIAL_CONTROL_FLAG_RESPOND) {
            self.shell.take().into_iter().for_each(|shell| shell.close(system));
            self.shell_just_closed = true;
        } else if !(std::mem::take(&mut self.shell_just_closed) && system.is(Quirk::ShellWakeLost))
        {
            let shell = self.shell.get_or_insert_with(|| Shell::start(system));
            shell.write(control.data.into_iter().take(control.count.into()));
            system.shell_overfilled |= shell.is_overfilled();
        }
    }

    fn run_shell(&mut self, system: &mut System) {
        let Some(shell) = &mut self.shell else { return };
        loop {
            shell.run(system);
            let output = if self.tx.has_room() { shell.read(PIPE_BYTES) } else { Vec::new() };
            if output.is_empty() {
                break;
            }
            self.tx.send(&MavMessage::SERIAL_CONTROL(mav::SERIAL_CONTROL_DATA {
                device: mav::SerialControlDev::SERIAL_CONTROL_DEV_SHELL,
                flags: SerialControlFlag::SERIAL_CONTROL_FLAG_REPLY,
                count: output.len() as u8,
                data: padded(output),
                ..Default::default()
            }));
        }
    }
}

fn target_of(message: &MavMessage) -> Address {
    Address {
        system: message.target_system_id().unwrap_or(0),
        component: message.target_component_id().unwrap_or(0),
    }
}

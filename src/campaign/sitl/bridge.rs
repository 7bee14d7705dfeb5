//! The two sockets between the plant and one PX4 SITL, in lockstep.
//!
//! A [`crate::link::Link`] would not do here: its heartbeats and deadlines run on wall time, and
//! PX4's clock is ours to move.

use std::io;
use std::net::{Ipv4Addr, UdpSocket};
use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{COMMAND_LONG_DATA, HIL_ACTUATOR_CONTROLS_DATA, MavCmd};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::campaign::flight::{CaseRun, Request};
use crate::link::{Address, Frame, Framed, Framer, HOST_HEARTBEAT};
use crate::model::{BenchError, Deadline, within};
use crate::plant::STEPS_PER_SECOND;

/// Each is followed by one port for every instance (`px4-rc.mavlinksim`, `px4-rc.mavlink`).
const SIMULATOR_PORTS: u16 = 4560;
const COMMAND_PORTS: u16 = 14580;
const HOST: Address = Address { system: 254, component: 190 };
const AUTOPILOT: u8 = 1;
const BATTERY: u8 = 180;
const FORCE: f32 = 21196.0;
/// PX4 answers nothing until it has booted, and boots only while its clock moves.
const BOOT_PACE: Duration = Duration::from_millis(2);
/// After this the clock moves on regardless: a sensor fault can make PX4 skip an answer.
const ANSWER_PATIENCE: Duration = Duration::from_millis(250);
const SILENCE_LIMIT: Duration = Duration::from_secs(30);

/// The ports of an instance number, held against other campaigns.
pub struct SitlPorts {
    pub instance: u8,
    listener: TcpListener,
    commands: UdpSocket,
}

impl SitlPorts {
    /// `None` if the instance is in use.
    pub async fn claim(instance: u8) -> io::Result<Option<Self>> {
        let port = |first: u16| (Ipv4Addr::LOCALHOST, first + u16::from(instance));
        let listener = TcpListener::bind(port(SIMULATOR_PORTS)).await;
        let listener = match listener.and_then(|l| UdpSocket::bind(port(COMMAND_PORTS)).map(|_| l))
        {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => return Ok(None),
            listener => listener?,
        };
        // Polled once a step, so it needs no waking.
        let commands = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        commands.connect(port(COMMAND_PORTS))?;
        commands.set_nonblocking(true)?;
        Ok(Some(Self { instance, listener, commands }))
    }

    pub fn port(&self) -> io::Result<u16> {
        self.commands.local_addr().map(|address| address.port())
    }

    /// Waits for PX4 to connect.
    pub async fn accept(self) -> io::Result<Bridge> {
        let (simulator, _) = self.listener.accept().await?;
        simulator.set_nodelay(true)?;
        Ok(Bridge {
            system: self.instance + 1,
            ports: self,
            simulator,
            framers: Default::default(),
            incoming: vec![0; 4096],
            sequence: 0,
            steps: 0,
            in_lockstep: false,
            silence: Deadline::after(SILENCE_LIMIT),
        })
    }
}

pub struct Bridge {
    ports: SitlPorts,
    system: u8,
    simulator: TcpStream,
    /// For the simulator's socket and for the commands'.
    framers: (Framer, Framer),
    incoming: Vec<u8>,
    sequence: u8,
    steps: u64,
    in_lockstep: bool,
    silence: Deadline,
}

impl Bridge {
    pub fn is_in_lockstep(&self) -> bool {
        self.in_lockstep
    }

    pub async fn send(&mut self, requests: Vec<Request>) -> Result<(), BenchError> {
        let target = (self.system, AUTOPILOT);
        // PX4 keeps its warnings from a link with no ground station (`streams/STATUSTEXT.hpp`).
        if self.steps.is_multiple_of(STEPS_PER_SECOND) {
            self.post(HOST, &HOST_HEARTBEAT);
        }
        self.steps += 1;
        let mut step = Vec::new();
        for request in requests {
            match request {
                Request::Gps(gps) => step.extend(self.frame(HOST, &gps).bytes()),
                Request::Truth(truth) => step.extend(self.frame(HOST, &truth).bytes()),
                Request::Sensors(sensors) => step.extend(self.frame(HOST, &sensors).bytes()),
                // PX4 takes a battery only from another component of its own system.
                Request::Battery(battery) => {
                    self.post(Address { system: self.system.into(), component: BATTERY }, &battery);
                }
                Request::Setpoint(setpoint) => self.post(HOST, &setpoint.message(target)),
                Request::Command(command) => self.post(HOST, &command.command().message(target)),
                // No permit: this socket reaches only the process that we started.
                Request::Arm => self.post(HOST, &arming(target, 1.0, 0.0)),
                Request::Disarm => self.post(HOST, &arming(target, 0.0, FORCE)),
            }
        }
        within(SILENCE_LIMIT, "sending sensors to PX4", self.simulator.write_all(&step))
            .await?
            .map_err(|_| gone())
    }

    /// Waits for PX4's answer to the step, and passes on all that it has said.
    pub async fn receive(&mut self, case_run: &mut CaseRun) -> Result<(), BenchError> {
        let patience = if self.in_lockstep { ANSWER_PATIENCE } else { BOOT_PACE };
        match tokio::time::timeout(patience, self.answer(case_run)).await {
            Ok(answered) => {
                answered?;
                (self.in_lockstep, self.silence) = (true, Deadline::after(SILENCE_LIMIT));
            }
            Err(_) if self.silence.has_passed() => {
                return Err(self.silence.stall("PX4's answer to the sensors").into());
            }
            Err(_) => {}
        }
        // An error is an empty socket, or a port that PX4 has not opened yet.
        while let Ok(count) = self.ports.commands.recv(&mut self.incoming) {
            pass_on(&mut self.framers.1, self.incoming.get(..count), case_run);
        }
        Ok(())
    }

    async fn answer(&mut self, case_run: &mut CaseRun) -> Result<(), BenchError> {
        loop {
            let read = self.simulator.read(&mut self.incoming).await;
            let count = read.ok().filter(|&count| count > 0).ok_or_else(gone)?;
            if pass_on(&mut self.framers.0, self.incoming.get(..count), case_run) {
                return Ok(());
            }
        }
    }

    /// A lost datagram does no harm: everything sent this way is repeated.
    fn post<M: MessageData>(&mut self, sender: Address, message: &M) {
        let frame = self.frame(sender, message);
        self.ports.commands.send(frame.bytes()).ok();
    }

    fn frame<M: MessageData>(&mut self, sender: Address, message: &M) -> Frame {
        self.sequence = self.sequence.wrapping_add(1);
        Frame::of(sender, self.sequence, message)
    }
}

/// Says whether the bytes held actuator outputs.
fn pass_on(framer: &mut Framer, bytes: Option<&[u8]>, case_run: &mut CaseRun) -> bool {
    framer.push(bytes.unwrap_or_default());
    let mut answered = false;
    while let Some(found) = framer.next_frame() {
        if let Framed::Checked(frame) = found {
            answered |= frame.id == HIL_ACTUATOR_CONTROLS_DATA::ID;
            case_run.receive(&frame);
        }
    }
    answered
}

fn arming(
    (target_system, target_component): (u8, u8),
    param1: f32,
    param2: f32,
) -> COMMAND_LONG_DATA {
    COMMAND_LONG_DATA {
        command: MavCmd::MAV_CMD_COMPONENT_ARM_DISARM,
        param1,
        param2,
        target_system,
        target_component,
        ..COMMAND_LONG_DATA::DEFAULT
    }
}

fn gone() -> BenchError {
    BenchError::host("PX4 stopped")
}

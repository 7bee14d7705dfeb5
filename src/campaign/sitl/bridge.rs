//! The two sockets between the plant and one PX4 SITL, in lockstep.
//!
//! A [`crate::link::Link`] would not do here: its heartbeats and deadlines run on wall time, and
//! PX4's clock is ours to move. A round has a thread of its own, so the sockets block, which takes
//! fewer system calls for each step.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpStream, UdpSocket};
use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{
    COMMAND_LONG_DATA, HIL_ACTUATOR_CONTROLS_DATA, MANUAL_CONTROL_DATA, MISSION_ITEM_INT_DATA,
    MavCmd, TIMESYNC_DATA,
};
use tokio::net::TcpListener;

use crate::campaign::flight::{CaseRun, Request, wire};
use crate::link::{Address, Frame, Framed, Framer, HOST_HEARTBEAT};
use crate::model::{BenchError, Deadline, Stall};
use crate::plant::{STEPS_PER_SECOND, SensorKind};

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
/// Without its IMU PX4 answers only now and then, so it is waited for only after this many
/// answers in a row.
const STEADY_ANSWERS: u32 = 3;
/// PX4 reads its MAVLink port outside the lockstep, so on a busy host a healthy link would time out
/// in simulated time. A round trip after each of these keeps it from falling behind.
const ROUND_TRIP_STEPS: u64 = STEPS_PER_SECOND / 10;
/// The link is read as often as its fastest stream comes.
const LINK_STEPS: u64 = STEPS_PER_SECOND / 50;
const ROUND_TRIP_POLL: Duration = Duration::from_millis(1);
/// `FAILURE_UNIT_SYSTEM_ESC`, which is PX4's own (`msg/FailureInjection.msg`).
const ESC: f32 = 106.0;
const HALF_THROTTLE: i16 = 500;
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
            Err(error) if error.kind() == ErrorKind::AddrInUse => return Ok(None),
            listener => listener?,
        };
        // It is polled, so it needs no waking.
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
        let simulator = simulator.into_std()?;
        simulator.set_nonblocking(false)?;
        simulator.set_nodelay(true)?;
        simulator.set_write_timeout(Some(SILENCE_LIMIT))?;
        Ok(Bridge {
            system: self.instance + 1,
            ports: self,
            simulator,
            framers: Default::default(),
            incoming: vec![0; 4096],
            sequence: 0,
            steps: 0,
            in_lockstep: false,
            patience: None,
            answers_in_a_row: 0,
            round_trip: None,
            silenced_escs: BTreeSet::new(),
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
    /// The simulator socket's time-out for a read.
    patience: Option<Duration>,
    answers_in_a_row: u32,
    /// The step of the latest one that came back.
    round_trip: Option<u64>,
    silenced_escs: BTreeSet<usize>,
    silence: Deadline,
}

impl Bridge {
    pub fn is_in_lockstep(&self) -> bool {
        self.in_lockstep
    }

    /// Moves the flight on by a step.
    pub fn send(&mut self, case_run: &mut CaseRun) -> Result<(), BenchError> {
        let target = (self.system, AUTOPILOT);
        self.steps += 1;
        let mut step = Vec::new();
        for request in case_run.advance() {
            match request {
                Request::Gps(gps) => step.extend(self.frame(HOST, &gps).bytes()),
                Request::Truth(truth) => step.extend(self.frame(HOST, &truth).bytes()),
                Request::Sensors(sensors) => step.extend(self.frame(HOST, &sensors).bytes()),
                // PX4 takes a battery only from another component of its own system.
                Request::Battery(battery) => {
                    self.post(Address { system: self.system.into(), component: BATTERY }, &battery);
                }
                Request::Heartbeat => self.post(HOST, &HOST_HEARTBEAT),
                Request::Sticks => {
                    let centred = MANUAL_CONTROL_DATA::DEFAULT;
                    self.post(
                        HOST,
                        &MANUAL_CONTROL_DATA { target: self.system, z: HALF_THROTTLE, ..centred },
                    );
                }
                Request::Setpoint(setpoint) => self.post(HOST, &setpoint.message(target)),
                Request::Command(command) => self.post(HOST, &command.command().message(target)),
                Request::ReadParameter(name) => {
                    self.post(HOST, &wire::read_parameter(&name, target));
                }
                Request::SetParameter(name, value) => {
                    self.post(HOST, &wire::set_parameter(&name, value, target));
                }
                Request::MissionCount(kind, count) => {
                    self.post(HOST, &wire::mission_count(kind, count, target));
                }
                Request::MissionItem(kind, seq, item) => {
                    let payload = item.encode(kind, seq, target);
                    let frame =
                        Frame::encode(HOST, self.sequence, MISSION_ITEM_INT_DATA::ID, &payload);
                    self.ports.commands.send(frame.bytes()).ok();
                }
                // No permit: this socket reaches only the process that we started.
                Request::Arm => self.command(MavCmd::MAV_CMD_COMPONENT_ARM_DISARM, [1.0, 0.0, 0.0]),
                Request::Disarm => {
                    self.command(MavCmd::MAV_CMD_COMPONENT_ARM_DISARM, [0.0, FORCE, 0.0]);
                }
            }
        }
        self.silence_dead_motors(case_run);
        self.simulator.write_all(&step).map_err(|error| {
            let stall = Stall::new("sending sensors to PX4", SILENCE_LIMIT);
            if is_time_out(&error) { stall.into() } else { gone() }
        })
    }

    /// Waits for PX4's answer to the step, and passes on all that it has said.
    pub fn receive(&mut self, case_run: &mut CaseRun) -> Result<(), BenchError> {
        let lacks_an_imu = [SensorKind::Accelerometer, SensorKind::Gyroscope]
            .into_iter()
            .flat_map(|it| case_run.plant().off(it))
            .any(|off| off);
        let may_skip = lacks_an_imu && self.answers_in_a_row < STEADY_ANSWERS;
        let patience = if self.in_lockstep && !may_skip { ANSWER_PATIENCE } else { BOOT_PACE };
        match self.answer(case_run, patience) {
            Ok(()) => {
                self.answers_in_a_row = self.answers_in_a_row.saturating_add(1);
                (self.in_lockstep, self.silence) = (true, Deadline::after(SILENCE_LIMIT));
            }
            Err(error) if !is_time_out(&error) => return Err(gone()),
            Err(_) if lacks_an_imu => {
                (self.answers_in_a_row, self.silence) = (0, Deadline::after(SILENCE_LIMIT));
            }
            Err(_) if self.silence.has_passed() => {
                return Err(self.silence.stall("PX4's answer to the sensors").into());
            }
            Err(_) => {}
        }
        if self.steps.is_multiple_of(LINK_STEPS) {
            self.read_the_link(case_run);
        }
        if self.steps.is_multiple_of(ROUND_TRIP_STEPS) {
            self.let_the_link_catch_up(case_run);
        }
        Ok(())
    }

    fn read_the_link(&mut self, case_run: &mut CaseRun) {
        // An error is an empty socket, or a port that PX4 has not opened yet.
        while let Ok(count) = self.ports.commands.recv(&mut self.incoming) {
            for frame in frames(&mut self.framers.1, self.incoming.get(..count)) {
                let echo = frame.decode::<TIMESYNC_DATA>().filter(|sync| sync.tc1 != 0);
                self.round_trip = echo.map(|sync| sync.ts1.cast_unsigned()).or(self.round_trip);
                case_run.receive(&frame);
            }
        }
    }

    /// Waits for the last round trip, if PX4 has ever answered one, and starts the next.
    fn let_the_link_catch_up(&mut self, case_run: &mut CaseRun) {
        let deadline = Deadline::after(ANSWER_PATIENCE);
        let last = self.steps - ROUND_TRIP_STEPS;
        while self.round_trip.is_some_and(|back| back < last) && !deadline.has_passed() {
            std::thread::sleep(ROUND_TRIP_POLL);
            self.read_the_link(case_run);
        }
        self.round_trip.take_if(|back| *back < last);
        let ts1 = self.steps.cast_signed();
        self.post(
            HOST,
            &TIMESYNC_DATA { tc1: 0, ts1, target_system: self.system, target_component: AUTOPILOT },
        );
    }

    /// PX4 makes up each motor's rpm from its command (`SimulatorMavlink.cpp`), unless its ESC is
    /// said to be off. It queues few commands, so a step tells it of one motor.
    fn silence_dead_motors(&mut self, case_run: &CaseRun) {
        let plant = case_run.plant();
        let mut motors = 0..plant.vehicle().motors();
        let is_untold =
            |motor: &usize| plant.is_motor_dead(*motor) != self.silenced_escs.contains(motor);
        let Some(motor) = motors.find(is_untold) else { return };
        let is_off = !self.silenced_escs.remove(&motor) && self.silenced_escs.insert(motor);
        self.command(
            MavCmd::MAV_CMD_INJECT_FAILURE,
            [ESC, u8::from(is_off).into(), motor as f32 + 1.0],
        );
    }

    fn command(&mut self, command: MavCmd, [param1, param2, param3]: [f32; 3]) {
        let (target_system, target_component) = (self.system, AUTOPILOT);
        let rest = COMMAND_LONG_DATA::DEFAULT;
        self.post(
            HOST,
            &COMMAND_LONG_DATA {
                param1,
                param2,
                param3,
                command,
                target_system,
                target_component,
                ..rest
            },
        );
    }

    fn answer(&mut self, case_run: &mut CaseRun, patience: Duration) -> io::Result<()> {
        if self.patience.replace(patience) != Some(patience) {
            self.simulator.set_read_timeout(self.patience)?;
        }
        let deadline = Deadline::after(patience);
        loop {
            let count = match self.simulator.read(&mut self.incoming) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                // A signal cuts short a read that has a time-out.
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                read => read?,
            };
            let mut is_answered = false;
            for frame in frames(&mut self.framers.0, self.incoming.get(..count)) {
                is_answered |= frame.id == HIL_ACTUATOR_CONTROLS_DATA::ID;
                case_run.receive(&frame);
            }
            if is_answered {
                return Ok(());
            }
            if deadline.has_passed() {
                return Err(ErrorKind::TimedOut.into());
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

fn frames(framer: &mut Framer, bytes: Option<&[u8]>) -> impl Iterator<Item = Frame> {
    framer.push(bytes.unwrap_or_default());
    let found = std::iter::from_fn(|| framer.next_frame());
    found.filter_map(|it| if let Framed::Checked(frame) = it { Some(frame) } else { None })
}

fn is_time_out(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

fn gone() -> BenchError {
    BenchError::host("PX4 stopped")
}

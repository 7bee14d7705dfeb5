//! Turns connection strings into ways to reach a board, starting the virtual one if asked.

use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::Setup;
use crate::board::{StateDir, Switches};
use crate::crash::ElfError;
use crate::host::switch::{DEFAULT_PAUSE, Position, Relay, Switch};
use crate::link::{
    Dial, DialError, Endpoint, HostLan, LabgridDialer, Lan, NetworkDialer, Purpose, SerialDialer,
    Transport, Wire, names_bootloader,
};
use crate::model::{BenchError, Event, EventKind, OperatorAction, Pose};
use crate::virtual_board::{self, Hand, Port, VirtualBoard};

/// How long the virtual board waits before it follows an instruction, so that this can be read.
const HAND_DELAY: Duration = Duration::from_millis(1500);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Connection {
    pub endpoint: Endpoint,
    /// For a serial port whose string names none.
    pub baud: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("{0}")]
    UnknownDefect(String),
    #[error("both connections are {0}; the second is for another link, such as a radio")]
    SameConnection(Endpoint),
    #[error("`sim:` cannot be paired with a real connection; use `sim: sim:` for its radio")]
    HalfVirtual,
    #[error("cannot use the state folder: {0}")]
    StateDir(io::Error),
    #[error("cannot reach the address of --forward: {0}")]
    Forward(io::Error),
    #[error("{0} is a link to the board; --console names the adapter on its debug UART")]
    SameAsConsole(Endpoint),
    #[error(transparent)]
    Elf(#[from] ElfError),
}

pub struct Wiring {
    pub first: Box<dyn Dial>,
    pub second: Option<Box<dyn Dial>>,
    pub debug_uart: Option<Box<dyn Dial>>,
    pub virtual_board: Option<VirtualBoard>,
}

impl Wiring {
    pub fn new(setup: &Setup) -> Result<Self, SetupError> {
        let wiring = Self::of_links(setup)?;
        let Some(uart) = &setup.equipment.debug_uart else { return Ok(wiring) };
        let mut links = std::iter::once(&setup.connection).chain(&setup.second_connection);
        match (dialer(uart), &wiring.virtual_board) {
            (Err(_), Some(_)) => Ok(wiring.with_virtual_uart()),
            (Ok(_), None) if links.any(|link| link.endpoint == uart.endpoint) => {
                Err(SetupError::SameAsConsole(uart.endpoint.clone()))
            }
            (Ok(dialer), None) => Ok(Self { debug_uart: Some(dialer), ..wiring }),
            _ => Err(SetupError::HalfVirtual),
        }
    }

    #[must_use]
    pub fn with_virtual_uart(self) -> Self {
        let board = self.virtual_board.clone();
        Self { debug_uart: board.map(|board| Box::new(VirtualUart(board)) as _), ..self }
    }

    fn of_links(setup: &Setup) -> Result<Self, SetupError> {
        let first = &setup.connection;
        let second = setup.second_connection.as_ref();
        match (dialer(first), second.map(dialer)) {
            (Err(defects), None) => Self::simulated(setup, defects, false),
            (Err(defects), Some(Err(more))) => {
                Self::simulated(setup, &[defects, more].concat(), true)
            }
            (Ok(_), Some(Err(_))) | (Err(_), Some(Ok(_))) => Err(SetupError::HalfVirtual),
            _ if second.is_some_and(|second| second.endpoint == first.endpoint) => {
                Err(SetupError::SameConnection(first.endpoint.clone()))
            }
            (Ok(first), second) => Ok(Self {
                first,
                second: second.and_then(Result::ok),
                debug_uart: None,
                virtual_board: None,
            }),
        }
    }

    pub fn state_dir(&self) -> Result<StateDir, SetupError> {
        let is_ours = self.virtual_board.is_some();
        if is_ours { StateDir::temporary() } else { StateDir::of_user() }
            .map_err(SetupError::StateDir)
    }

    /// Those that were named, or else those that come with the connection.
    pub fn switches(&self, setup: &Setup) -> Switches {
        let Switches { power, usb } = setup.equipment.switches.clone();
        let of_virtual = |set| {
            let board = self.virtual_board.clone().filter(VirtualBoard::has_switches)?;
            Some(Switch::new(VirtualRelay { board, set }, DEFAULT_PAUSE))
        };
        let power = power.or_else(|| match &setup.connection.endpoint.transport {
            Transport::Labgrid(place) => place.power(),
            _ => of_virtual(VirtualBoard::set_power),
        });
        Switches { power, usb: usb.or_else(|| of_virtual(VirtualBoard::set_usb)) }
    }

    /// A virtual board's address must never be looked for on a real network.
    pub fn lan(&self) -> Arc<dyn Lan> {
        match &self.virtual_board {
            Some(board) => Arc::new(board.clone()),
            None => Arc::new(HostLan),
        }
    }

    fn simulated(setup: &Setup, defects: &[String], with_radio: bool) -> Result<Self, SetupError> {
        let instance = (setup.board.0 % 200) as u8;
        let mut config = virtual_board::Config { instance, ..virtual_board::Config::default() };
        defects.iter().try_for_each(|word| config.set(word)).map_err(SetupError::UnknownDefect)?;
        Ok(Self::of_virtual(
            &VirtualBoard::start(config),
            Port::Usb,
            with_radio.then_some(Port::Radio),
        ))
    }

    pub fn of_virtual(board: &VirtualBoard, first: Port, second: Option<Port>) -> Self {
        let dialer = |port| Box::new(VirtualDialer { board: board.clone(), port }) as Box<dyn Dial>;
        Self {
            first: dialer(first),
            second: second.map(dialer),
            debug_uart: None,
            virtual_board: Some(board.clone()),
        }
    }
}

/// The dialer of a real connection, or else the virtual board's defects.
fn dialer(connection: &Connection) -> Result<Box<dyn Dial>, &[String]> {
    match &connection.endpoint.transport {
        Transport::Serial { path, baud } => {
            Ok(Box::new(SerialDialer::new(path, baud.unwrap_or(connection.baud))))
        }
        Transport::Network { mode, host, port } => {
            Ok(Box::new(NetworkDialer::new(*mode, host, *port)))
        }
        Transport::Rfc2217(dialer) => Ok(Box::new(dialer.clone())),
        Transport::Labgrid(place) => Ok(Box::new(LabgridDialer::new(place.clone()))),
        Transport::Sim { defects } => Err(defects),
    }
}

struct VirtualDialer {
    board: VirtualBoard,
    port: Port,
}

impl Dial for VirtualDialer {
    fn dial(&self, purpose: Purpose) -> BoxFuture<'_, Result<Box<dyn Wire>, DialError>> {
        let is_bootloader =
            self.port == Port::Usb && self.board.usb_product().is_some_and(names_bootloader);
        let opened = match purpose {
            Purpose::Mavlink if is_bootloader => Err(DialError::Bootloader),
            _ => self.board.open(self.port).map_err(|_| DialError::Missing),
        };
        std::future::ready(opened.map(|stream| Box::new(stream) as _)).boxed()
    }
}

#[derive(Debug)]
struct VirtualRelay {
    board: VirtualBoard,
    set: fn(&VirtualBoard, bool),
}

impl Relay for VirtualRelay {
    fn set(&self, position: Position) -> BoxFuture<'_, Result<(), BenchError>> {
        (self.set)(&self.board, position == Position::On);
        std::future::ready(Ok(())).boxed()
    }
}

struct VirtualUart(VirtualBoard);

impl Dial for VirtualUart {
    fn dial(&self, _: Purpose) -> BoxFuture<'_, Result<Box<dyn Wire>, DialError>> {
        std::future::ready(Ok(Box::new(self.0.open_debug_uart()) as _)).boxed()
    }
}

impl Lan for VirtualBoard {
    fn dialer(&self, _: SocketAddrV4, _: Ipv4Addr) -> Option<Box<dyn Dial>> {
        Some(Box::new(VirtualDialer { board: self.clone(), port: Port::Ethernet }))
    }
}

/// Nobody can reach the virtual board, so it follows the operator's instructions itself.
pub(super) fn follow_instruction(board: &VirtualBoard, event: &Event) {
    let (hand, delay) = match &event.kind {
        EventKind::Instructed(instruction) => {
            let pose = instruction.pose.unwrap_or(Pose::Level).reading();
            let hand = match instruction.action {
                OperatorAction::Unplug => Hand::Unplug,
                OperatorAction::Replug => Hand::Replug,
                OperatorAction::Hold => Hand::Hold(pose),
                OperatorAction::Turn => Hand::Turn,
                OperatorAction::Connect => Hand::ConnectCompass,
                OperatorAction::Stick => Hand::MoveStick,
                OperatorAction::Press => Hand::PressSwitch,
                OperatorAction::Wait => return,
            };
            (hand, HAND_DELAY)
        }
        EventKind::TestFinished(_) => (Hand::PutDown, Duration::ZERO),
        _ => return,
    };
    let board = board.clone();
    tokio::spawn(tokio::time::sleep(delay).map(move |()| board.handle(hand)));
}

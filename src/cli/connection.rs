//! The flags that say how to reach a board.

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;

use crate::engine::{Connection, Equipment, Setup};
use crate::harness::options;
use crate::link::{DEFAULT_BAUD, Endpoint, GroundStation};
use crate::model::BoardId;
use crate::protocol::shell::Risk;
use crate::terminal;

pub const CONNECTION_HELP: &str = "A serial port (DEVICE or DEVICE,BAUD), udp:IP:PORT, udpout:HOST:PORT, \
    udpbcast:IP:PORT, tcp:HOST:PORT, tcpin:IP:PORT, or sim:[DEFECT,...] for the virtual board";
pub const CONNECTION2_HELP: &str = "A second link to the same board, such as a telemetry radio";

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct LinkFlags {
    /// Baud rate of a serial connection
    #[arg(short, long, default_value_t = DEFAULT_BAUD, value_parser = value_parser!(u32).range(1..))]
    baudrate: u32,
    /// Baud rate of the second connection
    #[arg(long, default_value_t = DEFAULT_BAUD, value_parser = value_parser!(u32).range(1..))]
    baudrate2: u32,
    /// Seconds to wait for the first heartbeat
    #[arg(long, default_value = "20", value_parser = options::seconds, value_name = "SECONDS")]
    connect_timeout: Duration,
    /// Share the board with the ground station at this address; read-only while a test runs
    #[arg(long, value_name = "udp:HOST:PORT")]
    pub forward: Option<GroundStation>,
    /// Record the board's debug UART on this port (DEVICE, DEVICE,BAUD or tcp:HOST:PORT)
    #[arg(long, value_name = "PORT")]
    pub console: Option<Endpoint>,
    /// The firmware's ELF, to name the functions in a crash
    #[arg(long, value_name = "FILE")]
    elf: Option<PathBuf>,
}

impl LinkFlags {
    /// For a headless job.
    pub fn setup(&self, endpoint: Endpoint, second: Option<Endpoint>) -> Setup {
        Setup {
            board: BoardId::default(),
            connection: Connection { endpoint, baud: self.baudrate },
            second_connection: second.map(|endpoint| Connection { endpoint, baud: self.baudrate2 }),
            connect_timeout: self.connect_timeout,
            forward: self.forward,
            attended: terminal::is_attended(),
            interactive: false,
            equipment: Equipment {
                debug_uart: self
                    .console
                    .clone()
                    .map(|endpoint| Connection { endpoint, baud: DEFAULT_BAUD }),
                elf: self.elf.clone(),
            },
        }
    }
}

/// Consent, for a job that would otherwise ask.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct ConsentFlags {
    /// Do not ask before what can arm the board or drive its outputs
    #[arg(long)]
    allow_arming: bool,
    /// Do not ask before what can drive the outputs, but cannot arm
    #[arg(long)]
    allow_outputs: bool,
}

impl ConsentFlags {
    pub fn allowed(self) -> Option<Risk> {
        self.allow_arming.then_some(Risk::Arming).or(self.allow_outputs.then_some(Risk::Outputs))
    }
}

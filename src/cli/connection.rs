//! The flags that say how to reach a board.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{ArgMatches, value_parser};

use super::bench_file::BenchFile;
use crate::engine::{Connection, Equipment, Setup};
use crate::harness::options;
use crate::link::{DEFAULT_BAUD, Endpoint, GroundStation};
use crate::model::BoardId;
use crate::protocol::shell::Risk;
use crate::terminal;

pub const CONNECTION_HELP: &str = "A serial port (DEVICE or DEVICE,BAUD), udp:IP:PORT, udpout:HOST:PORT, \
    udpbcast:IP:PORT, tcp:HOST:PORT, tcpin:IP:PORT, rfc2217:HOST:PORT, labgrid:PLACE, \
    a board of --bench, or sim:[DEFECT,...] for the virtual board";
pub const CONNECTION2_HELP: &str = "A second link to the same board, such as a telemetry radio";

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct LinkFlags {
    /// A RON file that names boards and their switches; fmubench will run the commands in it
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(|it| BenchFile::load(&it)))]
    pub bench: Option<BenchFile>,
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
    /// For a headless job. A board's name stands for all that the bench file has for it.
    pub fn setup(&self, endpoint: Endpoint, second: Option<Endpoint>) -> Setup {
        let named = self.bench.as_ref().and_then(|file| file.find(&endpoint));
        let second = second.or_else(|| named?.connection2.clone());
        let console = self.console.clone().or_else(|| named?.console.clone());
        let endpoint = named.map_or(endpoint, |board| board.connection.clone());
        Setup {
            board: BoardId::default(),
            connection: Connection { endpoint, baud: self.baudrate },
            second_connection: second.map(|endpoint| Connection { endpoint, baud: self.baudrate2 }),
            connect_timeout: self.connect_timeout,
            forward: self.forward,
            attended: terminal::is_attended(),
            interactive: false,
            equipment: Equipment {
                debug_uart: console.map(|endpoint| Connection { endpoint, baud: DEFAULT_BAUD }),
                elf: self.elf.clone(),
                switches: named.map(|board| board.switches.clone()).unwrap_or_default(),
            },
        }
    }
}

/// Refuses a name that the bench file lacks, whichever subcommand has it.
pub fn check_board_names(matches: &ArgMatches) -> Result<(), String> {
    if let Some((_, inner)) = matches.subcommand() {
        return check_board_names(inner);
    }
    let Ok(Some(file)) = matches.try_get_one::<BenchFile>("bench") else { return Ok(()) };
    let given = matches.ids().filter_map(|id| matches.try_get_many::<Endpoint>(id.as_str()).ok());
    given.flatten().flatten().try_for_each(|endpoint| file.admit(endpoint))
}

/// Consent, for a job that would otherwise ask.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct ConsentFlags {
    /// Allow commands that can arm the board or drive its outputs, without asking
    #[arg(long)]
    allow_arming: bool,
    /// Allow commands that can drive the outputs, without asking; this does not allow arming
    #[arg(long)]
    allow_outputs: bool,
}

impl ConsentFlags {
    pub fn allowed(self) -> Option<Risk> {
        self.allow_arming.then_some(Risk::Arming).or(self.allow_outputs.then_some(Risk::Outputs))
    }
}

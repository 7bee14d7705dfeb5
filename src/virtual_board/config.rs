//! What kind of board to be.

use std::time::Duration;

use clap::ValueEnum;

use super::Defect;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Port {
    /// A telemetry radio on TELEM1. It stays through reboots.
    Radio,
    Usb,
    Ethernet,
}

#[derive(Clone, Debug)]
pub struct Config {
    pub defects: Vec<Defect>,
    pub quirks: Vec<Quirk>,
    pub release: Release,
    pub model: Model,
    /// Sets the GUID, and the system id, which is one more.
    pub instance: u8,
    /// Seeds sensor noise and the frames that a channel loses or repeats.
    pub seed: u64,
    /// How long each boot waits in the bootloader while USB is plugged in.
    pub bootloader_wait: Duration,
    /// How long the board has been up when it is started.
    pub uptime: Duration,
    /// The uptime at which the start script ends, and parameter messages are first heeded.
    pub boot_time: Duration,
    pub mission_limit: u16,
    pub usb: Channel,
    pub radio: Channel,
}

impl Default for Config {
    fn default() -> Self {
        let usb =
            Channel { bytes_per_s: 800_000, delay: Duration::ZERO, loss: 0.0, duplication: 0.0 };
        Self {
            defects: Vec::new(),
            quirks: Vec::new(),
            release: Release::default(),
            model: Model::default(),
            instance: 0,
            seed: 0,
            bootloader_wait: Duration::ZERO,
            uptime: Duration::from_secs(40),
            boot_time: Duration::from_millis(800),
            mission_limit: 1000,
            usb,
            radio: Channel { bytes_per_s: 5760, delay: Duration::from_millis(20), ..usb },
        }
    }
}

impl Config {
    /// Takes one word of a `sim:` connection: a defect, a quirk, `release=NAME` or `model=NAME`.
    pub fn set(&mut self, word: &str) -> Result<(), String> {
        match word.to_lowercase().split_once('=') {
            Some(("release", name)) => self.release = named("release", name)?,
            Some(("model", name)) => self.model = named("model", name)?,
            _ => match Quirk::from_str(word, true) {
                Ok(quirk) => self.quirks.push(quirk),
                Err(_) => self.defects.push(named("defect", word)?),
            },
        }
        Ok(())
    }
}

fn named<T: ValueEnum>(kind: &str, name: &str) -> Result<T, String> {
    T::from_str(name.trim(), true).map_err(|_| {
        let known = T::value_variants().iter().filter_map(T::to_possible_value);
        let known: Vec<_> = known.map(|value| value.get_name().to_owned()).collect();
        format!("unknown {kind} {name:?}; the {kind}s are {}", known.join(", "))
    })
}

/// The PX4 release whose habits the board has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Release {
    #[value(name = "1.14", aliases = ["1.14.3", "v1.14", "v1.14.3"])]
    V1_14,
    #[value(name = "1.15", aliases = ["1.15.4", "v1.15", "v1.15.4"])]
    V1_15,
    #[value(name = "1.16", alias = "v1.16")]
    V1_16,
    #[default]
    #[value(name = "1.18", aliases = ["v1.18", "main"])]
    V1_18,
}

/// The board whose stock build this one has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Model {
    /// Has every command that a test can use
    #[default]
    Bench,
    /// Has an I/O processor, and lacks the simulator and the commands that test cards and UARTs
    #[value(name = "pixhawk-6x")]
    Pixhawk6x,
    /// Also lacks `listener`, `uorb`, `top`, `perf`, `work_queue`, `dmesg`, `free` and metadata
    FmuV2,
}

/// What lies between a port and the host. It is the same in both directions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Channel {
    pub bytes_per_s: u32,
    pub delay: Duration,
    /// The share of frames that are lost, from 0 to 1.
    pub loss: f64,
    /// The share of frames that arrive twice, from 0 to 1.
    pub duplication: f64,
}

/// A way in which healthy boards differ. None may fail a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Quirk {
    /// Is release 1.16: starts in MAVLink 1, two-column `param show`, outputs locked down in HIL
    OldRelease,
    /// USB is silent until the host sends a heartbeat
    SilentUsb,
    /// The first write to a shell that was just closed is lost
    ShellWakeLost,
    /// The shell echoes keys as they arrive, and not when nsh reads them
    EchoAtOnce,
    /// The shell echoes a line feed as CRLF
    EchoCrlf,
    /// The shell echoes nothing
    NoEcho,
    /// Is new and bare: blank storage, no power module, no ESCs, and no attitude for 50 s
    Bare,
    /// Later warnings have pushed the start of the boot out of `dmesg`
    OnForDays,
    /// The CPU is fully loaded during the first `top`
    LoadSpike,
    /// A flash chip is mounted at `/fs/flash`
    FlashChip,
    /// `px4io` runs in every mode, with no output functions assigned
    Px4io,
    /// A DroneCAN node lists its own parameters when component 0 is asked
    DronecanNode,
    /// Another ground station's heartbeats are on both links
    ForeignGcs,
    /// Another vehicle, which is armed, is heard on both links
    SecondAutopilot,
    /// The simulator's origin is in the southern and western hemispheres
    OtherOrigin,
    /// Came out of a hexacopter: mounted upside down, fenced in elsewhere, with breakers cleared
    OtherVehicle,
    /// Has no magnetometer, and says so in its defaults, as a Kakute H7 does
    NoMagnetometer,
    /// An autosave is under way at the first `param save FILE` of each boot
    BusyAutosave,
    /// The bootloader is ArduPilot's, which starts even a half-written image when told to boot
    ArdupilotBootloader,
    /// The bootloader has the firmware's USB name
    BootloaderNamedAsFirmware,
    /// The card holds old logs, in dated and in `sess` folders
    OldLogs,
    /// Has three IMUs and two barometers
    ThreeImus,
    /// `/dev/ttyS3` has a loopback jumper too
    TwoJumpers,
    /// Its compass is calibrated, and its Ethernet port carries MAVLink
    SetUp,
    /// `/dev/ttyS2` and `/dev/ttyS3` are wired to each other
    CrossedUarts,
    /// Nothing is plugged into its CAN, Ethernet and RC connectors
    EmptyConnectors,
    /// Its power and its USB cable are on switches
    Switched,
}

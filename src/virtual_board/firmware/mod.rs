//! PX4 itself, apart from its links and its shell.

pub mod airframe;
mod calibration;
pub mod commander;
pub mod dataman;
mod flight;
mod hitl;
pub mod identity;
pub mod logger;
mod metadata;
pub mod outputs;
pub mod params;
pub mod sensors;
pub mod ulog;

use std::collections::BTreeMap;
use std::time::Duration;

use mavlink::dialects::common::{COMMAND_ACK_DATA, EVENT_DATA, MavSeverity};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::card::{self, Card, Condition, Node};
use super::desk::Desk;
use super::wire::Address;
use super::{Config, Defect, Model, Port, Quirk, Release};
use calibration::Calibration;
use commander::Vehicle;
use dataman::Dataman;
use hitl::Hitl;
use identity::Flash;
use logger::Logger;
use outputs::ActuatorTest;
use params::Params;

/// Links run on for this long after a reboot is accepted (`platforms/common/shutdown.cpp`).
const SHUTDOWN_TIME: Duration = Duration::from_millis(400);
const BARE_ALIGNMENT: Duration = Duration::from_secs(50);
const CRASH_DELAY: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reboot {
    Firmware,
    Bootloader,
}

/// Everything that the links and the shells share.
#[expect(clippy::struct_excessive_bools, reason = "these are independent facts")]
pub struct System {
    pub config: Config,
    pub guid: [u8; 18],
    pub flash: Flash,
    pub card: Card,
    pub params: Params,
    pub dataman: Dataman,
    pub boots: u32,
    pub times_armed: u32,
    pub actuator_tests: u32,
    pub imu_celsius: f32,
    pub shell_overfilled: bool,
    /// Commands whose shell was closed under them.
    pub stray_tasks: u32,
    pub load_spikes: bool,
    noise: Xoshiro256PlusPlus,

    // The rest starts afresh at each boot.
    pub uptime: Duration,
    /// Whether this boot started the simulator in place of the sensors.
    pub sih: bool,
    /// Set if this boot takes its sensors from the host.
    pub hitl: Option<Hitl>,
    pub vehicle: Vehicle,
    pub logger: Logger,
    pub desk: Desk,
    pub calibration: Option<Calibration>,
    pub actuator_test: Option<ActuatorTest>,
    /// `pwm_input` runs.
    pub captures_pulses: bool,
    /// The port on which a `serial_test` receives in the background.
    pub uart_receiver: Option<String>,
    pub runs_uavcan: bool,
    pub instances: BTreeMap<Port, Instance>,
    pub notices: Vec<Notice>,
    pub events: Vec<EVENT_DATA>,
    /// What has gone to the console alone since the start script ended.
    pub console: String,
    pub import_failed: bool,
    /// A task spins above MAVLink's priority.
    pub is_starved: bool,
    /// Acknowledgements that the links have yet to send.
    pub acks: Vec<COMMAND_ACK_DATA>,
    pub replugs: u32,
    pub perf_reset_at: Option<Duration>,
    pub shutdown: Option<(Duration, Reboot)>,
    crash_at: Option<Duration>,
}

/// What the rest of the firmware can see of a MAVLink instance.
#[derive(Default)]
pub struct Instance {
    /// Frames received, by sender.
    pub heard: BTreeMap<Address, u32>,
    pub gcs_heard_at: Option<Duration>,
}

/// A log message, which goes to the console and out as STATUSTEXT.
pub struct Notice {
    pub at: Duration,
    pub severity: MavSeverity,
    pub module: &'static str,
    pub text: String,
}

impl Instance {
    pub fn has_gcs(&self, uptime: Duration) -> bool {
        self.gcs_heard_at.is_some_and(|at| uptime < at + Duration::from_millis(2500))
    }
}

impl System {
    pub fn new(mut config: Config) -> Self {
        if config.quirks.contains(&Quirk::OldRelease) {
            config.release = config.release.min(Release::V1_16);
        }
        let defects = std::mem::take(&mut config.defects);
        // These would not show on a board that is not set up.
        if defects.iter().any(|it| matches!(it, Defect::MagUpsideDown | Defect::EthernetDeaf)) {
            config.quirks.push(Quirk::SetUp);
        }
        let uptime = config.uptime;
        let mut system = Self {
            guid: identity::guid(config.instance),
            flash: Flash::new(),
            card: Card::new(),
            params: Params::new(airframe::as_delivered(&config)),
            dataman: Dataman::default(),
            boots: 0,
            times_armed: 0,
            actuator_tests: 0,
            imu_celsius: sensors::UNHEATED_C,
            shell_overfilled: false,
            stray_tasks: 0,
            load_spikes: config.quirks.contains(&Quirk::LoadSpike),
            noise: Xoshiro256PlusPlus::seed_from_u64(config.seed),
            uptime,
            sih: false,
            hitl: None,
            vehicle: Vehicle::default(),
            logger: Logger::default(),
            desk: Desk::default(),
            calibration: None,
            actuator_test: None,
            captures_pulses: false,
            uart_receiver: None,
            runs_uavcan: false,
            instances: BTreeMap::new(),
            notices: Vec::new(),
            events: Vec::new(),
            console: String::new(),
            import_failed: false,
            is_starved: false,
            acks: Vec::new(),
            replugs: 0,
            perf_reset_at: None,
            shutdown: None,
            crash_at: None,
            config,
        };
        system.boot(uptime);
        if system.config.model != Model::FmuV2 {
            system.card.rom = metadata::files(&system.params.all);
        }
        if system.is(Quirk::OldLogs) {
            system.put_old_logs();
        }
        if system.is(Quirk::OtherVehicle) {
            system.dataman.fence = dataman::StoredItems::distant_fence();
        }
        for defect in defects {
            system.inject(defect);
        }
        system
    }

    /// The card's size and how much of it is used, in blocks.
    pub fn card_blocks(&self) -> (u64, u64) {
        match self.card.condition {
            Condition::Absent => (0, 0),
            _ if self.has(Defect::CardNearlyFull) => (card::BLOCKS, card::BLOCKS - 9000),
            _ => (card::BLOCKS, 4210),
        }
    }

    pub fn has(&self, defect: Defect) -> bool {
        let is_missed = defect == Defect::BaroDead && self.boots.is_multiple_of(3);
        self.config.defects.contains(&defect) || is_missed && self.has(Defect::BaroMissesBoots)
    }

    pub fn is(&self, quirk: Quirk) -> bool {
        self.config.quirks.contains(&quirk)
    }

    /// Whether it has the habits of PX4's main branch, which no release has yet.
    pub fn is_main(&self) -> bool {
        self.config.release == Release::V1_18
    }

    /// Gives the board a defect, with whatever traces it has left on the card or in parameters.
    pub fn inject(&mut self, defect: Defect) {
        self.config.defects.push(defect);
        match defect {
            Defect::FaultFile => self.put_fault_file(),
            Defect::CardNearlyFull => self.put_old_logs(),
            Defect::CardDead => {
                self.card.put(&format!("{}/dataman", card::ROOT), vec![0; 512]);
                self.card.condition = Condition::Dead;
            }
            Defect::ParamStorageUnreadable => self.import_failed = true,
            Defect::SecondImuDead => {
                self.params.set_int("CAL_GYRO1_ID", 6_684_690);
                self.params.set_int("CAL_GYRO1_PRIO", 50);
                self.params.save();
            }
            Defect::NoCard => {
                let rom = std::mem::take(&mut self.card.rom);
                self.card = Card { condition: Condition::Absent, rom, ..Card::new() };
            }
            Defect::Px4ioLive => {
                for pin in 1..=4 {
                    self.params.set_int(&format!("PWM_MAIN_FUNC{pin}"), 100 + pin);
                }
                self.params.save();
            }
            _ => {}
        }
    }

    pub fn halt(&mut self) {
        self.vehicle = Vehicle::default();
        self.logger = Logger::default();
        self.desk = Desk::default();
        (self.calibration, self.actuator_test, self.uart_receiver) = (None, None, None);
        self.captures_pulses = false;
        self.notices.clear();
        self.events.clear();
        self.console.clear();
        self.is_starved = false;
        self.dataman.upload = None;
        (self.sih, self.hitl, self.replugs) = (false, None, 0);
        (self.perf_reset_at, self.shutdown, self.crash_at) = (None, None, None);
    }

    /// Runs the start script (`ROMFS/px4fmu_common/init.d/rcS`).
    pub fn boot(&mut self, uptime: Duration) {
        self.boots += 1;
        self.uptime = uptime;
        if self.has(Defect::ParamsForgotten) {
            self.params.saved = airframe::as_delivered(&self.config);
        }
        // Releases take blank storage for an error (`src/lib/parameters/parameters.cpp`).
        let is_blank = self.is(Quirk::Bare) && self.boots == 1;
        self.import_failed =
            is_blank && !self.is_main() || self.has(Defect::ParamStorageUnreadable);
        self.sih = airframe::start(&mut self.params, &self.config);
        self.hitl = Hitl::start(&self.params);
        self.runs_uavcan = self.params.int("UAVCAN_ENABLE") > 0 && !self.is_simulating();
        self.logger = Logger::start(&self.params);
        if !self.is_main() && self.logger.is_running() {
            self.drop_excess_log_folders();
        }
    }

    /// Lets time pass. Says so when the board resets.
    pub fn step(&mut self, elapsed: Duration) -> Option<Reboot> {
        self.uptime += elapsed;
        self.params.autosave(self.uptime);
        self.run_commander(elapsed);
        self.run_calibration();
        self.run_heater(elapsed);
        self.run_logger();
        if self.crashes() {
            self.config.defects.retain(|defect| *defect != Defect::CrashesInRun);
            self.put_fault_file();
            return Some(Reboot::Firmware);
        }
        self.shutdown.filter(|(at, _)| self.uptime >= *at).map(|(_, into)| into)
    }

    pub fn request_reboot(&mut self, into: Reboot) {
        if !self.has(Defect::RebootIgnored) {
            self.shutdown.get_or_insert((self.uptime + SHUTDOWN_TIME, into));
        }
    }

    pub fn inform(&mut self, module: &'static str, text: impl Into<String>) {
        let severity = MavSeverity::MAV_SEVERITY_INFO;
        self.notices.push(Notice { at: self.uptime, severity, module, text: text.into() });
    }

    pub fn warn(&mut self, module: &'static str, text: impl Into<String>) {
        let severity = MavSeverity::MAV_SEVERITY_CRITICAL;
        self.notices.push(Notice { at: self.uptime, severity, module, text: text.into() });
    }

    /// A random number no further from zero than `size`.
    pub fn noise(&mut self, size: f32) -> f32 {
        (self.noise.random::<f32>() * 2.0 - 1.0) * size
    }

    pub fn has_attitude(&self) -> bool {
        let is_aligning = self.is(Quirk::Bare) && !self.sih && self.uptime < BARE_ALIGNMENT;
        !is_aligning && !self.has(Defect::TopicMissing)
    }

    pub fn runs_dataman(&self) -> bool {
        let has_storage = self.card.works().is_ok() || self.params.int("SYS_DM_BACKEND") == 1;
        has_storage && !self.has(Defect::DatamanDead)
    }

    /// The CPU's load in percent.
    pub fn load(&self) -> f32 {
        if self.has(Defect::CpuOverloaded) { 99.0 } else { 31.0 }
    }

    pub fn fault_files(&self) -> usize {
        let entries = self.card.list(card::ROOT).unwrap_or_default();
        let is_fault =
            |name: &str, node| name.starts_with("fault_") && matches!(node, &Node::File(_));
        entries.into_iter().filter(|(name, node)| is_fault(name, *node)).count()
    }

    fn crashes(&mut self) -> bool {
        self.has(Defect::CrashesInRun)
            && self.instances.values().any(|instance| instance.gcs_heard_at.is_some())
            && self.uptime >= *self.crash_at.get_or_insert(self.uptime + CRASH_DELAY)
    }

    fn put_fault_file(&mut self) {
        let time = format!("1970_01_01_00_31_{:02}", self.fault_files());
        let dump = format!(
            "[hardfault_log] -- {time} Begin Fault Log --\n\
             Type:Hard Fault in file:armv7-m/arm_hardfault.c at line: 173 running task: navigator\n\
              r12:0x00000000 sp:0x2003a5c8 lr:0x0803372d pc:0x08033668\n\
              cfsr:0x02000000 hfsr:0x40000000\n\
             [hardfault_log] -- {time} END Fault Log --\n"
        );
        self.card.put(&format!("{}/fault_{time}.log", card::ROOT), dump.into_bytes());
    }

    fn put_old_logs(&mut self) {
        for name in ["2024-05-04/09_15_00", "2025-11-30/16_02_41", "sess007/log100"] {
            let mut log = ulog::header(self);
            ulog::record(&mut log, self, Duration::ZERO..Duration::from_millis(200));
            self.card.put(&format!("{}/{name}.ulg", card::LOG_ROOT), log);
        }
    }
}

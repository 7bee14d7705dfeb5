//! What is known about a link right now.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use mavlink::dialects::common::MavAutopilot;
use tokio::time::Instant;

use super::{Address, DialError, Frame};

/// Longer than any exchange takes to give up.
const HOST_STALL_SHADOW: Duration = Duration::from_secs(30);

/// How far contact with the board has got.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    Opening,
    Closed(DialError),
    /// The port is with the uploader.
    Lent,
    /// Open, and not a byte has come.
    Silent,
    /// Bytes, but no frames.
    Noise,
    /// Frames, but none from the autopilot.
    Strangers,
    /// The only autopilot on the link is not PX4.
    Foreign(Foreign),
    /// The autopilot has been heard since the port was opened.
    Live,
}

impl Stage {
    pub fn is_open(&self) -> bool {
        !matches!(self, Self::Opening | Self::Closed(_) | Self::Lent)
    }

    /// Why this computer will not open a port that is there.
    pub fn obstacle(&self) -> Option<DialError> {
        match self {
            Self::Closed(error) if error.is_hosts_error() => Some(error.clone()),
            _ => None,
        }
    }

    /// The stage reached and the next step, for when no heartbeat comes.
    pub fn diagnosis(&self) -> String {
        match self {
            Self::Closed(error) => return error.to_string(),
            Self::Foreign(foreign) => {
                let remedy = "flash PX4 with `fmubench flash`, --firmware or --release";
                return format!("the board runs {}; {remedy}", foreign.name());
            }
            Self::Opening => "nothing has connected; check the address and the other end",
            Self::Lent => "the port is being used to flash the board",
            Self::Silent => {
                "the port is open but silent; check that the board is powered and that MAVLink \
                 runs on this port (SYS_USB_AUTO, MAV_0_CONFIG), or replug it; `fmubench doctor` \
                 tells if it waits in its bootloader"
            }
            Self::Noise => "bytes arrive but no MAVLink frames; check the baud rate (-b)",
            Self::Strangers => {
                "MAVLink arrives but no PX4 heartbeat; check the far end of the radio, and that \
                 the board runs PX4"
            }
            Self::Live => "the board has stopped sending; check its cable and its power",
        }
        .to_owned()
    }
}

/// An autopilot other than PX4. All that can be done with it is to flash it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Foreign {
    pub address: Address,
    pub heartbeat: Heartbeat,
}

impl Foreign {
    pub fn is_ardupilot(&self) -> bool {
        self.heartbeat.autopilot == MavAutopilot::MAV_AUTOPILOT_ARDUPILOTMEGA as u8
    }

    pub fn name(&self) -> &'static str {
        if self.is_ardupilot() { "ArduPilot" } else { "firmware other than PX4" }
    }
}

/// The autopilot's heartbeat, read by hand: a newer vehicle type must not hide it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heartbeat {
    pub at: Instant,
    pub custom_mode: u32,
    /// A `MAV_AUTOPILOT`.
    autopilot: u8,
    pub armed: bool,
    /// Commander was started in simulation mode (`src/modules/mavlink/streams/HEARTBEAT.hpp`).
    pub hil: bool,
    /// A `MAV_STATE`.
    state: u8,
}

impl Heartbeat {
    pub(super) fn is_from_px4(&self) -> bool {
        self.autopilot == MavAutopilot::MAV_AUTOPILOT_PX4 as u8
    }

    pub(super) fn is_from_an_autopilot(&self) -> bool {
        self.autopilot != MavAutopilot::MAV_AUTOPILOT_INVALID as u8
    }

    pub fn read(frame: &Frame) -> Self {
        let [m0, m1, m2, m3, _vehicle, autopilot, base_mode, state] = frame.payload();
        Self {
            at: Instant::now(),
            custom_mode: u32::from_le_bytes([m0, m1, m2, m3]),
            autopilot,
            armed: base_mode & 0x80 != 0,
            hil: base_mode & 0x20 != 0,
            state,
        }
    }

    /// `MAV_STATE_CALIBRATING`.
    pub fn is_calibrating(&self) -> bool {
        self.state == 2
    }

    /// `MAV_STATE_CRITICAL` or `MAV_STATE_EMERGENCY`.
    pub fn is_in_failsafe(&self) -> bool {
        matches!(self.state, 5 | 6)
    }

    /// `MAV_STATE_FLIGHT_TERMINATION`, which hides a failsafe.
    pub fn is_terminated(&self) -> bool {
        self.state == 8
    }
}

/// Counts since the link was started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub bytes: u64,
    /// From the autopilot alone, as is `lost`.
    pub frames: u64,
    pub lost: u64,
    pub bad_checksums: u64,
    /// Messages that our dialect lacks. They are neither loss nor damage.
    pub unknown: u64,
    /// Requests that had to be sent again.
    pub retries: u64,
}

impl Totals {
    /// The share of the autopilot's frames lost since `earlier`, from 0 to 1.
    pub fn loss_since(&self, earlier: &Self) -> f64 {
        let lost = self.lost.saturating_sub(earlier.lost);
        lost as f64 / (lost + self.frames.saturating_sub(earlier.frames)).max(1) as f64
    }
}

/// Figures over the last few seconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rates {
    pub bytes_per_s: f64,
    pub frames_per_s: f64,
    /// From 0 to 1.
    pub loss: f64,
    /// Hertz, by message id.
    pub messages: BTreeMap<u32, f64>,
}

/// Changes whenever the port is opened again or the board restarts. What was learnt of the board
/// in one epoch, even which board it is, may not hold in the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Epoch {
    pub openings: u32,
    pub reboots: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Status {
    pub stage: Stage,
    /// How often the port has been opened.
    pub openings: u32,
    /// How often the board has been seen to restart.
    pub reboots: u32,
    pub autopilot: Option<Address>,
    pub heartbeat: Option<Heartbeat>,
    /// When the autopilot last sent anything, moved on by any time that the host stood still.
    pub heard: Option<Instant>,
    /// The autopilot signs its frames, and so ignores ours.
    pub signed: bool,
    /// A telemetry radio has reported on itself since the port was opened.
    pub has_radio: bool,
    /// As the board last reported it.
    pub uptime: Option<Duration>,
    /// When the host last came out of a long standstill, and how long that was.
    pub(super) host_stall: Option<(Instant, Duration)>,
    /// When the link's task last panicked.
    pub(super) panicked: Option<Instant>,
    pub(super) probes_sent: u64,
    /// The number of the latest probe to be answered.
    pub(super) probe_answered: u64,
    pub round_trip: Option<Duration>,
    pub totals: Totals,
    pub rates: Rates,
    /// The system id that the autopilot may come back with.
    pub alias: Option<u32>,
    /// The autopilot's last status texts of this boot, oldest first.
    pub texts: VecDeque<(Instant, String)>,
}

impl Status {
    /// How long the autopilot's other frames have been coming without a heartbeat among them.
    pub fn heartbeat_gap(&self) -> Duration {
        self.heard
            .zip(self.heartbeat)
            .map_or(Duration::ZERO, |(heard, beat)| heard.saturating_duration_since(beat.at))
    }

    /// How long the autopilot has sent nothing.
    pub fn silence(&self) -> Duration {
        self.heard.map_or(Duration::MAX, |heard| heard.elapsed())
    }

    /// It has sent something within two heartbeats' time.
    pub fn is_heard(&self) -> bool {
        self.stage == Stage::Live && self.silence() < Duration::from_secs(2)
    }

    /// The stage reached and the next step, for when no answer comes.
    pub fn diagnosis(&self) -> String {
        match (self.is_heard(), self.signed) {
            (false, _) => self.stage.diagnosis(),
            (true, true) => "the board has MAVLink signing on and drops unsigned requests; remove \
                 mavlink/mavlink-signing-key.bin from its card"
                .to_owned(),
            (true, false) => {
                "the board is heard but does not answer; check the wiring towards it".to_owned()
            }
        }
    }

    pub fn epoch(&self) -> Epoch {
        Epoch { openings: self.openings, reboots: self.reboots }
    }

    /// Whether the link's task panicked lately enough to have spoilt an exchange.
    pub fn has_just_panicked(&self) -> bool {
        self.panicked.is_some_and(|at| at.elapsed() < HOST_STALL_SHADOW)
    }

    /// How long the host stood still, if it did so lately enough to have spoilt an exchange.
    pub fn recent_host_stall(&self) -> Option<Duration> {
        self.host_stall
            .filter(|(ended, _)| ended.elapsed() < HOST_STALL_SHADOW)
            .map(|(_, length)| length)
    }
}

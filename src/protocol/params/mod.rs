//! Parameters (`src/modules/mavlink/mavlink_parameters.cpp`).

mod list;
mod named;
pub mod outputs;

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{
    MavParamType, PARAM_ERROR_DATA, PARAM_REQUEST_READ_DATA, PARAM_SET_DATA, PARAM_VALUE_DATA,
    TIMESYNC_DATA,
};
use serde::{Deserialize, Serialize};

pub use self::list::download;
pub use self::named::download_again;
use crate::link::{Frame, Link};
use crate::model::{BenchError, Deadline, Stall};
use crate::protocol::exchange::exchange;
use crate::text;

pub const MAX_NAME_BYTES: usize = 16;
/// PX4 ignores every parameter message until its start script ends, or for 20 s
/// (`src/modules/mavlink/mavlink_receiver.cpp`).
const BOOT_LIMIT: Duration = Duration::from_secs(30);
const BOOT_POLL: Duration = Duration::from_millis(50);
/// Requests that are in flight at once: their answers must fit a UART's buffer.
const BATCH: usize = 12;
/// A parameter that every PX4 has.
const ALWAYS_THERE: &str = "SYS_AUTOSTART";
/// Enough that loss alone does not explain a value that will not stick.
const MAX_SETS: u32 = 8;
/// Likewise for a name that gets no answer.
const MAX_UNANSWERED: u32 = 10;

pub type Params = BTreeMap<String, Value>;

/// Compared and stored by its bits: integers travel as the bits of a float, where -1 is a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    Int(i32),
    RealBits(u32),
}

impl Value {
    pub fn real(value: f32) -> Self {
        Self::RealBits(value.to_bits())
    }

    pub fn as_f64(self) -> f64 {
        match self {
            Self::Int(value) => value.into(),
            Self::RealBits(bits) => f32::from_bits(bits).into(),
        }
    }

    pub fn of(message: &PARAM_VALUE_DATA) -> Self {
        match message.param_type {
            MavParamType::MAV_PARAM_TYPE_REAL32 => Self::real(message.param_value),
            _ => Self::Int(message.param_value.to_bits().cast_signed()),
        }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Int(value) => value.fmt(f),
            Self::RealBits(bits) => f32::from_bits(bits).fmt(f),
        }
    }
}

/// Waits for the end of the board's start script.
pub async fn wait_for_boot(link: &Link) -> Result<(), Stall> {
    let deadline = Deadline::after(BOOT_LIMIT);
    let mut inbox = link.subscribe(&[PARAM_VALUE_DATA::ID]);
    while !deadline.has_passed() {
        request(link, ALWAYS_THERE, -1);
        let round_trip = link.status(|status| status.round_trip).unwrap_or_default();
        if Deadline::after(round_trip + BOOT_POLL).wait(inbox.next()).await.is_some() {
            return Ok(());
        }
    }
    Err(deadline.stall("the boot").on(link).reached("parameters are not served"))
}

/// The value now, or `None` if the board has no such parameter. Up to v1.17 PX4 answers an
/// unknown name with silence, which is told from loss by the fences that do come back.
pub async fn read_if_present(link: &Link, name: &str) -> Result<Option<Value>, BenchError> {
    check_name(name)?;
    // PX4 repeats the values of changed parameters. It answers in order, so only what follows
    // the answer to this fence is known to be newer than the request.
    let (target_system, target_component) = link.target();
    let ts1 = i64::from(rand::random::<u32>());
    let fence = TIMESYNC_DATA { tc1: 0, ts1, target_system, target_component };
    let mut inbox =
        link.subscribe(&[TIMESYNC_DATA::ID, PARAM_VALUE_DATA::ID, PARAM_ERROR_DATA::ID]);
    let ask = |_| {
        link.send(&fence);
        request(link, name, -1);
    };
    let answer = async {
        let mut fences = 0;
        while fences < MAX_UNANSWERED {
            let frame = inbox.next().await.frame;
            fences +=
                u32::from(frame.decode::<TIMESYNC_DATA>().is_some_and(|sync| sync.ts1 == ts1));
            if let Some(answer) = answer_in(&frame, name).filter(|_| fences > 0) {
                return answer.ok();
            }
        }
        None
    };
    Ok(exchange(link, format!("reading {name}"), link.stall_limit() * 2, ask, answer).await?)
}

/// The value now, of a parameter that the board must have.
pub async fn read(link: &Link, name: &str) -> Result<Value, BenchError> {
    let value = read_if_present(link, name).await?;
    value.ok_or_else(|| BenchError::board(format_args!("the board has no parameter {name}")))
}

/// Sets a parameter, and confirms it by a read of its own rather than by the echo.
pub async fn write(link: &Link, name: &str, value: Value) -> Result<(), BenchError> {
    check_name(name)?;
    let (target_system, target_component) = link.target();
    let (param_type, bits) = match value {
        Value::Int(value) => (MavParamType::MAV_PARAM_TYPE_INT32, value.cast_unsigned()),
        Value::RealBits(bits) => (MavParamType::MAV_PARAM_TYPE_REAL32, bits),
    };
    let param_id = name.into();
    let param_value = f32::from_bits(bits);
    let set = PARAM_SET_DATA { param_value, target_system, target_component, param_id, param_type };
    let mut attempts = 0;
    loop {
        link.send(&set);
        attempts += 1;
        match read(link, name).await? {
            held if held == value => return Ok(()),
            held if attempts == MAX_SETS => {
                return Err(BenchError::board(format_args!(
                    "{name} reads {held} after being set to {value} {attempts} times"
                )));
            }
            _ => link.count_retry(),
        }
    }
}

fn check_name(name: &str) -> Result<(), BenchError> {
    if name.is_empty() || name.len() > MAX_NAME_BYTES {
        return Err(BenchError::host(format!(
            "`{name}` is not 1 to {MAX_NAME_BYTES} characters long"
        )));
    }
    Ok(())
}

/// Component 0 would also ask every DroneCAN node, so the target is the autopilot alone.
fn request(link: &Link, name: &str, param_index: i16) {
    let (target_system, target_component) = link.target();
    let param_id = name.into();
    link.send(&PARAM_REQUEST_READ_DATA { param_index, target_system, target_component, param_id });
}

/// The frame's value for `name`, or its word that there is none.
fn answer_in(frame: &Frame, name: &str) -> Option<Result<Value, PARAM_ERROR_DATA>> {
    let is_named = |id: &[u8; MAX_NAME_BYTES]| text::until_nul(id) == name;
    let value = frame.decode::<PARAM_VALUE_DATA>().filter(|message| is_named(&message.param_id));
    let error = || frame.decode::<PARAM_ERROR_DATA>().filter(|error| is_named(&error.param_id));
    value.map(|message| Ok(Value::of(&message))).or_else(|| error().map(Err))
}

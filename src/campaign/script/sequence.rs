//! One step of an RflySim control sequence, from its numbers.

use glam::DVec3;

use super::{ParseOptions, Step, VehicleType, packet};
use crate::text::{InputError, bail, excerpt};

/// Beyond this the plant's flat Earth is no model of the real one.
pub const MAX_DISTANCE_M: f64 = 20_000.0;
pub const MAX_SPEED_M_S: f64 = 50.0;
const MAX_BYTES: usize = 2000;
const COMMAS: [char; 2] = [',', '，'];

pub fn parse(
    text: &str,
    parsing: ParseOptions,
    warnings: &mut Vec<String>,
) -> Result<Step, InputError> {
    if text.len() > MAX_BYTES {
        bail!("it is longer than the limit of {MAX_BYTES} bytes");
    }
    let values = text.trim_matches(|c: char| c.is_whitespace() || COMMAS.contains(&c));
    if values.split(COMMAS).any(|value| value.trim().is_empty()) && !values.is_empty() {
        bail!("a value is missing between two commas");
    }
    let parts =
        values.split(|c: char| c.is_whitespace() || COMMAS.contains(&c) || "[]()".contains(c));
    let numbers = parts.filter(|part| !part.is_empty()).map(|part| number(part, warnings));
    let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
    let [class, function, arguments @ ..] = numbers.as_slice() else {
        bail!("a step needs a class and a function, such as `2,1`");
    };
    let wing = parsing.frame == VehicleType::Fixedwing;
    Ok(match (whole(*class), whole(*function), arguments) {
        (Some(1), Some(1), &[seconds]) if seconds >= 0.0 => Step::Wait { seconds },
        (Some(1), Some(1), _) => bail!("a wait takes one time in seconds, not below 0"),
        (Some(1), Some(2), [] | [0.0]) => Step::Arrive(None),
        (Some(1), Some(2), _) => Step::Arrive(Some(point(arguments)?)),
        (Some(2), Some(1), []) => Step::Arm,
        (Some(2), Some(2), []) => Step::Disarm,
        (Some(2), Some(1 | 2), _) => bail!("arming and disarming take no arguments"),
        (Some(2), Some(3), _) if wing => Step::TakeOff(airborne(arguments)?),
        (Some(2), Some(3), _) => Step::Position(point(arguments)?),
        (Some(2), Some(4), _) if wing => Step::Position(airborne(arguments)?),
        (Some(2), Some(4), _) => Step::Velocity(velocity(arguments)?),
        (Some(2), Some(5), []) => Step::Land(None),
        (Some(2), Some(5), _) => Step::Land(Some(point(arguments)?)),
        (Some(2), Some(6), _) => Step::Inject(packet::unpack(arguments, parsing, warnings)?),
        (Some(2), Some(7..=11), _) => bail!(
            "function {function} belongs to RflySimDT or RflyMAD, which number their steps \
             differently; only functions 1 to 6 can be flown"
        ),
        _ => bail!("there is no such step: class 1 has functions 1 and 2, class 2 has 1 to 6"),
    })
}

/// `value` if it is a whole number from 0 up.
pub fn whole(value: f64) -> Option<u32> {
    (value.fract() == 0.0 && (0.0..=f64::from(u32::MAX)).contains(&value)).then_some(value as u32)
}

fn number(part: &str, warnings: &mut Vec<String>) -> Result<f64, InputError> {
    match part.parse::<f64>() {
        Ok(value) if value.is_finite() => {
            if part.contains(['e', 'E']) || part.trim_start_matches(['-', '+']).starts_with('.') {
                let part = excerpt(part);
                warnings.push(format!("`{part}` is read as {value}; RflySim's runner misreads it"));
            }
            Ok(value)
        }
        _ if part.starts_with("FInR") => {
            bail!("FInR injects inside RflySim's patched firmware, which stock PX4 cannot do")
        }
        _ if matches!(part, "SPo" | "SVo") => {
            bail!("{part} replays a table of setpoints that is not part of the case file")
        }
        _ => bail!("`{}` is not a number", excerpt(part)),
    }
}

fn vector(arguments: &[f64]) -> Result<DVec3, InputError> {
    match *arguments {
        [north, east, down] => Ok(DVec3::new(north, east, down)),
        _ => bail!("it takes 3 values (north, east, down), not {}", arguments.len()),
    }
}

fn point(arguments: &[f64]) -> Result<DVec3, InputError> {
    let point = vector(arguments)?;
    if point.length() > MAX_DISTANCE_M {
        bail!("the point is further away than the limit of {MAX_DISTANCE_M} m");
    }
    Ok(point)
}

fn airborne(arguments: &[f64]) -> Result<DVec3, InputError> {
    let point = point(arguments)?;
    if point.z >= 0.0 {
        bail!("a fixed-wing cannot fly to a point on or under the ground; -30 is 30 m up");
    }
    Ok(point)
}

fn velocity(arguments: &[f64]) -> Result<DVec3, InputError> {
    let velocity = vector(arguments)?;
    if velocity.length() > MAX_SPEED_M_S {
        bail!(
            "on a quadcopter this is a speed of {:.0} m/s, over the limit of {MAX_SPEED_M_S}; \
             with --frame fixedwing it is a position",
            velocity.length()
        );
    }
    Ok(velocity)
}

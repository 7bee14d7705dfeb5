//! QGroundControl's `.params` files, Mission Planner's `NAME,VALUE` and nsh's `param set` lines.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::{FirmwareVersion, Identity};
use crate::protocol::params::{MAX_NAME_BYTES, Params, Value};
use crate::text::{self, Document, InputError};

/// QGroundControl saves a gimbal's or a CAN node's parameters in the same file.
const AUTOPILOT: u8 = 1;
/// The `MAV_PARAM_TYPE`s that PX4 has.
const INT32: u8 = 6;
const REAL32: u8 = 9;
const REAL64: u8 = 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "PathBuf", into = "PathBuf")]
pub struct ParamFile {
    document: Document,
    /// The autopilot's, in the file's order.
    pub(super) entries: Vec<Entry>,
    /// How many lines are for other components.
    pub(super) foreign: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub line: usize,
    pub name: String,
    /// As written, since only the board knows the type: some tools call everything a float.
    number: String,
}

impl TryFrom<PathBuf> for ParamFile {
    type Error = InputError;

    fn try_from(path: PathBuf) -> Result<Self, InputError> {
        Self::read(&path)
    }
}

impl From<ParamFile> for PathBuf {
    fn from(file: ParamFile) -> Self {
        file.document.path().to_owned()
    }
}

impl ParamFile {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        Self::parse(Document::read(path)?)
    }

    pub(super) fn parse(document: Document) -> Result<Self, InputError> {
        let mut entries = Vec::new();
        let mut foreign = 0;
        let mut first_seen = BTreeMap::<String, Entry>::new();
        for (line, text) in (1..).zip(document.lines()) {
            let row = row(line, text).map_err(|cause| document.error_on(line, cause))?;
            let Some((component, entry)) = row else { continue };
            if component != AUTOPILOT {
                foreign += 1;
            } else if let Some(first) = first_seen.get(&entry.name) {
                if first.number.parse::<f64>() != entry.number.parse() {
                    let Entry { line: first_line, name, number } = first;
                    let cause = format_args!("{name} is already {number}, on line {first_line}");
                    return Err(document.error_on(line, cause));
                }
            } else {
                first_seen.insert(entry.name.clone(), entry.clone());
                entries.push(entry);
            }
        }
        if entries.is_empty() {
            return Err(document.error("it holds no parameter of the autopilot, component 1"));
        }
        Ok(Self { document, entries, foreign })
    }

    pub(super) fn error(&self, entry: &Entry, cause: impl Display) -> InputError {
        self.document.error_on(entry.line, cause)
    }
}

impl Entry {
    /// The value, in the type of `held`.
    pub fn value_like(&self, held: Value) -> Result<Value, String> {
        value_like(held, &self.name, &self.number)
    }
}

/// `number` in the type of `held`, which is the board's value of `name`.
pub fn value_like(held: Value, name: &str, number: &str) -> Result<Value, String> {
    let value = match held {
        Value::RealBits(_) => number.parse().ok().map(Value::real),
        Value::Int(_) => whole(number).map(Value::Int),
    };
    value.ok_or_else(|| format!("{name} is a 32-bit integer, which {number} is not"))
}

fn whole(number: &str) -> Option<i32> {
    let fits = |number: &f64| (f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(number);
    number.parse().ok().filter(fits).filter(|number| number.fract() == 0.0).map(|n| n as i32)
}

/// A line's component and entry; `None` for a blank line, a comment or a heading.
fn row(line: usize, written: &str) -> Result<Option<(u8, Entry)>, String> {
    let data = written.trim_start_matches('"').split('#').next().unwrap_or_default();
    if text::is_garbled(data) {
        return Err(format!("it {}", text::NOT_TEXT));
    }
    if has_decimal_comma(data) {
        return Err("a number has a comma in it; it takes only a decimal point".to_owned());
    }
    let fields = data.split(|c: char| c.is_whitespace() || matches!(c, ',' | ';' | '"'));
    let fields: Vec<_> = fields.filter(|field| !field.is_empty()).collect();
    let (component, name, number, kind) = match fields[..] {
        [] => return Ok(None),
        ["param", "set" | "set-default", name, number]
        | ["param", "set" | "set-default", name, number, "fail"] => {
            (AUTOPILOT, name, number, REAL32)
        }
        ["param", "set" | "set-default", ..] => {
            return Err("expected `param set NAME VALUE`, with nothing after it but a `#` comment"
                .to_owned());
        }
        [name, value] | [_, _, name, value, _] if is_heading(name, value) => return Ok(None),
        ["param" | "." | "sh" | "source" | "if" | "set", ..] => {
            return Err(
                "of a script's lines, only `param set` and `param set-default` can be loaded"
                    .to_owned(),
            );
        }
        [name, number] => (AUTOPILOT, name, number, REAL32),
        [vehicle, component, name, number, kind] => {
            let (Ok(_), Ok(component)) = (vehicle.parse::<u32>(), component.parse()) else {
                return Err(
                    "it does not start with the ids of a vehicle and a component".to_owned()
                );
            };
            let kind = kind.parse().ok().filter(|kind| (1..=REAL64).contains(kind));
            (component, name, number, kind.ok_or("the type is not from 1 to 10")?)
        }
        _ => {
            return Err(format!(
                "expected `NAME,VALUE` or `VEHICLE COMPONENT NAME VALUE TYPE`, found {} field(s); \
                 a number has a decimal point and no other separator, and a comment starts with `#`",
                fields.len()
            ));
        }
    };
    let is_name = name.len() <= MAX_NAME_BYTES
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if component == AUTOPILOT && !is_name {
        return Err(format!(
            "`{:.40}` is not a name of up to {MAX_NAME_BYTES} letters, digits and `_`",
            name.escape_debug().to_string()
        ));
    }
    let Ok(parsed) = number.parse::<f64>() else {
        return Err(format!("the value of {name:.40}, `{number:.40}`, is not a number"));
    };
    if kind < REAL32 && parsed.fract() != 0.0 {
        return Err(format!("{name:.40} has an integer's type, which {number:.40} does not fit"));
    }
    Ok(Some((component, Entry { line, name: name.to_uppercase(), number: number.to_owned() })))
}

/// A comma between digits, in a line whose fields are parted by something else, or within quotes.
fn has_decimal_comma(data: &str) -> bool {
    let pieces: Vec<_> = data.split(',').collect();
    let is_digit = |c: char| c.is_ascii_digit();
    let is_parted_otherwise = pieces.iter().any(|piece| {
        piece.trim_end_matches(';').trim().contains(|c: char| c.is_whitespace() || c == ';')
    });
    pieces.array_windows().any(|[before, after]| {
        let is_quoted = before.trim_start().starts_with('"');
        before.ends_with(is_digit)
            && after.starts_with(is_digit)
            && (is_parted_otherwise || is_quoted)
    })
}

fn is_heading(name: &str, value: &str) -> bool {
    ["name", "param", "parameter"].contains(&name.to_lowercase().as_str())
        && value.eq_ignore_ascii_case("value")
}

/// A float is written with the fewest digits that read back as the same bits.
pub fn render(params: &Params, system: u8, identity: &Identity) -> String {
    let head = format!(
        "# Onboard parameters for Vehicle {system}\n#\n# Stack: PX4 Pro\n# Version: {}\n\
         # Git Revision: {}\n#\n# Vehicle-Id Component-Id Name Value Type\n",
        identity.version.as_ref().map_or("", FirmwareVersion::as_str),
        identity.git_hash,
    );
    let rows = params.iter().map(|(name, value)| {
        let kind = if matches!(value, Value::Int(_)) { INT32 } else { REAL32 };
        format!("{system}\t{AUTOPILOT}\t{}\t{value}\t{kind}\n", name.escape_default())
    });
    std::iter::once(head).chain(rows).collect()
}

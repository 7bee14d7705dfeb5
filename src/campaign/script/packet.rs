//! The arguments of `2,6`: which values belong to which fault, and in which layout.

use clap::ValueEnum;

use super::catalogue::Kind;
use super::values::{self, Mode};
use super::{Injection, Layout, Numbering, ParseOptions, whole};
use crate::text::{InputError, Locate, bail};

/// An argument from here up is a fault ID.
const FIRST_ID: f64 = 123_450.0;
/// The size of RflySim's fault packet.
const MAX_IDS: usize = 8;
const MAX_VALUES: usize = 20;

/// Each mention of an ID owns the next two values, so n values need the ID n/2 times.
pub fn unpack(
    arguments: &[f64],
    parsing: ParseOptions,
    warnings: &mut Vec<String>,
) -> Result<Vec<Injection>, InputError> {
    let (ids, values): (Vec<f64>, Vec<f64>) = arguments.iter().partition(|&&a| a >= FIRST_ID);
    if ids.is_empty() {
        bail!("it names no fault ID (in RflySimDT's files, which are not flown, `2,6` is hover)");
    }
    if ids.len() > MAX_IDS || values.len() > MAX_VALUES {
        bail!("one injection holds at most {MAX_IDS} IDs and {MAX_VALUES} values");
    }
    let mut pairs = values.chunks(2);
    let mut faults: Vec<FaultValues> = Vec::new();
    for id in ids {
        let Some(id) = whole(id) else { bail!("{id} is not a fault ID") };
        let pair = pairs.next().unwrap_or_default();
        match faults.iter_mut().find(|fault| fault.id == id) {
            Some(fault) => {
                fault.values.extend(pair);
                fault.slots += 1;
            }
            None => faults.push(FaultValues { id, values: pair.to_vec(), slots: 1 }),
        }
    }
    let surplus: Vec<f64> = pairs.flatten().copied().collect();
    match faults.as_mut_slice() {
        _ if surplus.is_empty() => {}
        // RflyMAD's cases give the ID once, whatever follows it.
        [only] => {
            only.values.extend(surplus);
            warnings.push(format!(
                "all {} values go to {}; RflySim's models take two for each mention of the ID",
                values.len(),
                only.id
            ));
        }
        _ => bail!("no ID owns the values {surplus:?}: each mention of an ID takes two"),
    }
    let read = |fault: &FaultValues| {
        let read = fault.read(parsing, warnings);
        read.map_err(|refusal| fault.with_hint(&refusal, parsing)).at(format!("fault {}", fault.id))
    };
    faults.iter().map(read).collect()
}

struct FaultValues {
    id: u32,
    values: Vec<f64>,
    slots: usize,
}

impl FaultValues {
    /// Names another numbering, if it is the only thing in the way.
    fn with_hint(&self, refusal: &InputError, parsing: ParseOptions) -> String {
        let others = Numbering::value_variants().iter().filter_map(|&numbering| {
            let mut warnings = Vec::new();
            let injection = self.read(ParseOptions { numbering, ..parsing }, &mut warnings).ok()?;
            warnings.is_empty().then(|| {
                format!("; --numbering {numbering:?} reads it as {}", injection.kind.part())
            })
        });
        format!("{refusal}{}", others.take(1).collect::<String>())
    }

    fn read(
        &self,
        parsing: ParseOptions,
        warnings: &mut Vec<String>,
    ) -> Result<Injection, InputError> {
        let ParseOptions { frame, numbering, layout, units, .. } = parsing;
        let Some(kind) = Kind::of(self.id, numbering, frame) else {
            bail!("numbering {numbering:?} has no such fault");
        };
        let parameters = kind.parameters(parsing);
        let mode = kind
            .channels(parsing)
            .zip(self.values.first())
            .and_then(|(channels, &first)| Mode::new(first, kind, channels));
        let layout = kind.channels(parsing).map(|_| {
            layout.unwrap_or_else(|| self.implied_layout(kind, parameters, mode, warnings))
        });
        let mode = match (layout, mode) {
            (Some(Layout::Mode), None) => {
                bail!("the mode layout starts with 1, 2, 3 or 4, or for GPS also 5 or 6")
            }
            (Some(Layout::Mode), mode) => mode,
            _ => None,
        };
        let wanted = mode.map_or(parameters, Mode::parameters);
        let unused = self.values.get(wanted..).unwrap_or_default();
        if unused.iter().any(|&value| value != 0.0) {
            if self.values.len() > wanted.next_multiple_of(2).max(2) {
                bail!("it takes {wanted} values here, not {}", self.values.len());
            }
            warnings.push(format!("fault {} has no use for the values {unused:?}", self.id));
        }

        // The packet starts as zeros, so a value left out of a pair is 0.
        let mut values = self.values.clone();
        let filled = match kind {
            // But a motor that no pair reaches keeps running, and R23's GPS takes only its gain.
            Kind::Motor | Kind::Propeller | Kind::Servo if mode.is_none() => {
                wanted.min(values.len().max(2 * self.slots))
            }
            Kind::Sensor(_) if mode.is_none() => values.len().clamp(1, wanted),
            _ => wanted,
        };
        if values.len() < filled {
            let given = values.len();
            warnings
                .push(format!("fault {} has {given} of {filled} values; the rest are 0", self.id));
        }
        values.resize(filled, 0.0);
        let effects = match mode {
            Some(mode) => vec![mode.fault(kind, values.get(1..).unwrap_or_default(), units)?],
            None => values::plain(kind, &values, units, warnings)?,
        };
        Ok(Injection { id: self.id, effects, kind, layout, slots: self.slots })
    }

    /// The mode layout needs a mode in front, and either exactly its values or more than the
    /// plain layout could hold with a 0 to fill its last pair.
    fn implied_layout(
        &self,
        kind: Kind,
        plain: usize,
        mode: Option<Mode>,
        warnings: &mut Vec<String>,
    ) -> Layout {
        let given = self.values.len();
        let is_padded = given == plain.next_multiple_of(2) && self.values.last() == Some(&0.0);
        match mode {
            // No fixed-wing model of RflySim's has modes, and its five factors come padded to six.
            _ if kind == Kind::Servo && given <= 6 => Layout::Plain,
            Some(mode) if given != plain && given == mode.parameters() && is_padded => {
                let id = self.id;
                warnings.push(format!(
                    "fault {id} fits both layouts, and its last 0 is taken for padding; \
                     --layout mode takes its first value for a mode"
                ));
                Layout::Plain
            }
            Some(mode) if given != plain && given == mode.parameters() => Layout::Mode,
            Some(_) if given > plain.next_multiple_of(2) => {
                if kind == Kind::Motor && self.values.iter().all(|it| (0.0..=1.0).contains(it)) {
                    warnings.push(format!(
                        "fault {} has {given} values for {plain} motors, so its first is taken \
                         for a mode; as factors they need a vehicle with more motors",
                        self.id
                    ));
                }
                Layout::Mode
            }
            _ => Layout::Plain,
        }
    }
}

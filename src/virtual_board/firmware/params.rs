//! The parameter store (`src/lib/parameters/parameters.cpp`). Values are moved as bits.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::virtual_board::CRC32;

const AUTOSAVE_DELAY: Duration = Duration::from_millis(300);
const AUTOSAVE_INTERVAL: Duration = Duration::from_secs(2);
/// These change with every flight, so the hash leaves them out.
const VOLATILE: [&str; 2] = ["COM_FLIGHT_UUID", "LND_FLIGHT_T_"];

const BSON_DOUBLE: u8 = 0x01;
const BSON_INT32: u8 = 0x10;

pub type Values = BTreeMap<String, u32>;

#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub is_float: bool,
    pub default: u32,
    /// The value, once one has been set or loaded.
    pub changed: Option<u32>,
    /// Only parameters that a module has looked up are listed.
    pub used: bool,
    pub unsaved: bool,
}

pub struct Params {
    /// Sorted by name.
    pub all: Vec<Param>,
    /// What the next boot will load.
    pub saved: Values,
    /// Counts changes, for the links to notice.
    pub changes: u32,
    /// An export fails while this holds the file lock (`param_export`).
    pub is_autosaving: bool,
    dirty: bool,
    save_at: Option<Duration>,
    saved_at: Duration,
}

impl Param {
    pub fn bits(&self) -> u32 {
        self.changed.unwrap_or(self.default)
    }
}

impl Params {
    pub fn new(saved: Values) -> Self {
        let all = Vec::new();
        Self {
            all,
            saved,
            changes: 0,
            is_autosaving: false,
            dirty: false,
            save_at: None,
            saved_at: Duration::ZERO,
        }
    }

    /// Starts a boot: these parameters, with the saved values.
    pub fn restart(&mut self, mut all: Vec<Param>) {
        all.sort_by(|a, b| a.name.cmp(&b.name));
        for param in &mut all {
            param.changed = self.saved.get(&param.name).copied();
        }
        *self = Self { all, ..Self::new(std::mem::take(&mut self.saved)) };
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.all.binary_search_by(|param| param.name.as_str().cmp(name)).ok()
    }

    pub fn find(&self, name: &str) -> Option<&Param> {
        self.all.get(self.position(name)?)
    }

    pub fn find_mut(&mut self, name: &str) -> Option<&mut Param> {
        self.position(name).and_then(|position| self.all.get_mut(position))
    }

    pub fn used(&self) -> impl Iterator<Item = &Param> {
        self.all.iter().filter(|param| param.used)
    }

    pub fn int(&self, name: &str) -> i32 {
        self.find(name).map_or(0, Param::bits).cast_signed()
    }

    pub fn float(&self, name: &str) -> f32 {
        f32::from_bits(self.find(name).map_or(0, Param::bits))
    }

    pub fn set_int(&mut self, name: &str, value: i32) {
        self.set(name, value.cast_unsigned());
    }

    pub fn set(&mut self, name: &str, bits: u32) {
        let Some(param) = self.find_mut(name) else { return };
        let differs = param.bits() != bits;
        param.changed = Some(bits);
        if differs {
            param.unsaved = true;
            self.note_change();
        }
    }

    /// Puts every parameter that `chosen` picks back to its default.
    pub fn reset(&mut self, chosen: impl Fn(&str) -> bool) {
        for param in self.all.iter_mut().filter(|param| chosen(&param.name)) {
            param.changed = None;
        }
        self.note_change();
    }

    fn note_change(&mut self) {
        self.changes = self.changes.wrapping_add(1);
        self.dirty = true;
    }

    /// What a save writes. A value that equals the current airframe's default is left out, and so
    /// is lost when the airframe changes.
    fn exported(&self) -> impl Iterator<Item = &Param> {
        self.all.iter().filter(|param| param.bits() != param.default)
    }

    pub fn save(&mut self) {
        self.saved = self.exported().map(|param| (param.name.clone(), param.bits())).collect();
        for param in &mut self.all {
            param.unsaved = false;
        }
        (self.dirty, self.save_at) = (false, None);
    }

    /// A reboot does not wait for this (`src/lib/parameters/autosave.cpp`).
    pub fn autosave(&mut self, uptime: Duration) {
        let earliest = (uptime + AUTOSAVE_DELAY).max(self.saved_at + AUTOSAVE_INTERVAL);
        if self.dirty && uptime >= *self.save_at.get_or_insert(earliest) {
            self.save();
            self.saved_at = uptime;
        }
    }

    pub fn hash(&self) -> u32 {
        let mut digest = CRC32.digest();
        for param in self.used() {
            if !VOLATILE.iter().any(|prefix| param.name.starts_with(prefix)) {
                digest.update(param.name.as_bytes());
                digest.update(&param.bits().to_le_bytes());
            }
        }
        digest.finalize()
    }

    /// The BSON document of `param save FILE`.
    pub fn export(&self) -> Vec<u8> {
        let mut body = Vec::new();
        for param in self.exported() {
            body.push(if param.is_float { BSON_DOUBLE } else { BSON_INT32 });
            body.extend(param.name.bytes().chain([0]));
            if param.is_float {
                body.extend(f64::from(f32::from_bits(param.bits())).to_le_bytes());
            } else {
                body.extend(param.bits().to_le_bytes());
            }
        }
        (body.len() as u32 + 5).to_le_bytes().into_iter().chain(body).chain([0]).collect()
    }

    /// Sets the values in a BSON document, up to the first thing in it that makes no sense.
    pub fn import(&mut self, document: &[u8]) -> Option<()> {
        let mut rest = document.get(4..)?;
        while let (&kind @ 1.., element) = rest.split_first()? {
            let name = std::ffi::CStr::from_bytes_until_nul(element).ok()?.to_str().ok()?;
            let value = element.get(name.len() + 1..)?;
            let (bits, size) = match kind {
                BSON_INT32 => (u32::from_le_bytes(*value.first_chunk()?), 4),
                BSON_DOUBLE => ((f64::from_le_bytes(*value.first_chunk()?) as f32).to_bits(), 8),
                _ => return None,
            };
            self.set(name, bits);
            rest = value.get(size..)?;
        }
        Some(())
    }
}

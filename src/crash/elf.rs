//! Finds the functions of a crash in the firmware's ELF.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use object::{Architecture, Object, ObjectSection, ReadCache, SectionFlags, elf};

use super::{Build, Crash};
use crate::text;

/// Deeper than this, most of what looks like a caller is left over from an earlier call.
const MAX_CALLERS: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct ElfError {
    path: PathBuf,
    cause: String,
}

pub struct Elf {
    path: PathBuf,
    symbols: Loader,
    /// What is in the board's flash, by address.
    image: Vec<(u64, Vec<u8>)>,
}

impl Elf {
    pub fn open(path: &Path) -> Result<Self, ElfError> {
        let error =
            |cause: &dyn Display| ElfError { path: path.to_owned(), cause: cause.to_string() };
        let cache = ReadCache::new(text::open(path).map_err(|it| error(&it))?);
        let file =
            object::File::parse(&cache).ok().filter(|it| it.architecture() == Architecture::Arm);
        let file = file.ok_or_else(|| {
            error(&"it is not a board's ELF; a build leaves one as build/TARGET/TARGET.elf")
        })?;
        let loaded = file.sections().filter(|section| match section.flags() {
            SectionFlags::Elf { sh_flags, .. } => sh_flags.contains(elf::SHF_ALLOC),
            _ => false,
        });
        let image =
            loaded.filter_map(|it| Some((it.address(), it.data().ok()?.to_vec()))).collect();
        let symbols = Loader::new(path).map_err(|it| error(&it))?;
        Ok(Self { path: path.to_owned(), symbols, image })
    }

    /// Labels and places, once the ELF has been found to be that of the firmware that crashed.
    pub(super) fn places(&self, crash: &Crash) -> Result<Vec<(&'static str, String)>, ElfError> {
        let mut places = vec![("ELF", self.check(&crash.build)?.to_owned())];
        let place = |address: u32, back: u32| {
            let name = self.name((address & !1).saturating_sub(back).into());
            format!("{address:#010x} {}", name.as_deref().unwrap_or("is in no function"))
        };
        places.extend(crash.register("pc").map(|pc| ("Program counter", place(pc, 0))));
        let link = crash.register("lr").filter(|lr| self.follows_call(*lr));
        // A return address is past its call, which may be the last thing on its line.
        places.extend(link.map(|lr| ("Link register", place(lr, 1))));
        let mut callers = crash.stack().words.clone();
        callers.retain(|word| self.follows_call(*word));
        callers.dedup();
        // An assertion's registers are those of the code that reports it.
        let label = if crash.is_assertion() { "Likely on the way here" } else { "Likely caller" };
        places.extend(callers.into_iter().take(MAX_CALLERS).map(|word| (label, place(word, 1))));
        Ok(places)
    }

    /// PX4 keeps its hash, and the date and the time of its build, as three strings.
    fn check(&self, Build { git_hash, datetime }: &Build) -> Result<&'static str, ElfError> {
        let has = |text: &str| {
            self.image
                .iter()
                .any(|(_, bytes)| memchr::memmem::find(bytes, text.as_bytes()).is_some())
        };
        let time = datetime.as_ref().and_then(|it| it.rsplit_once(' '));
        let cause = match (git_hash, time) {
            (Some(hash), _) if !has(hash) => {
                format!("it is not this firmware's ELF: it lacks the git hash {hash}")
            }
            (_, Some((date, time))) if !has(date) || !has(time) => {
                format!("it is not this firmware's ELF: it was not built on {date} at {time}")
            }
            (Some(_), Some(_)) => return Ok("it has this firmware's git hash and build time"),
            (Some(_), None) => {
                return Ok("it has this firmware's git hash; the report has no build time");
            }
            (None, _) => {
                return Ok("NOT CHECKED, as the report does not say which firmware crashed");
            }
        };
        Err(ElfError { path: self.path.clone(), cause })
    }

    /// Whether `word` is a Thumb address just past a `BL` or a `BLX`.
    fn follows_call(&self, word: u32) -> bool {
        let before = self.image.iter().find_map(|(start, bytes)| {
            let end = u64::from(word & !1).checked_sub(*start)?;
            bytes.get(..usize::try_from(end).ok()?)?.last_chunk().copied()
        });
        let Some([a, b, c, d]) = before.filter(|_| word & 1 == 1) else { return false };
        let (first, second) = (u16::from_le_bytes([a, b]), u16::from_le_bytes([c, d]));
        first & 0xf800 == 0xf000 && second & 0xd000 == 0xd000 || second & 0xff87 == 0x4780
    }

    /// `function at file:line`, and then those that it was inlined into.
    fn name(&self, address: u64) -> Option<String> {
        // The linker leaves the functions that it has dropped at address 0.
        let holds = |(start, bytes): &(u64, Vec<u8>)| {
            address.checked_sub(*start).is_some_and(|at| at < bytes.len() as u64)
        };
        if address == 0 || !self.image.iter().any(holds) {
            return None;
        }
        let mut frames = self.symbols.find_frames(address).ok()?;
        let mut names = Vec::new();
        while let Ok(Some(frame)) = frames.next() {
            let function = frame.function.and_then(|it| Some(it.demangle().ok()?.into_owned()));
            let function = function.or_else(|| self.symbol(address)).unwrap_or_else(|| "?".into());
            names.push(match frame.location.and_then(|it| it.file.zip(it.line)) {
                Some((file, line)) => format!("{function} at {file}:{line}"),
                None => function,
            });
        }
        let inlined = Some(names.join(", inlined into ")).filter(|names| !names.is_empty());
        inlined.or_else(|| self.symbol(address)).map(|name| text::one_line(&name))
    }

    /// All that an ELF without debug information has. A Thumb function's symbol is odd.
    fn symbol(&self, address: u64) -> Option<String> {
        let symbol = self.symbols.find_symbol(address | 1)?;
        Some(addr2line::demangle_auto(symbol.into(), None).into_owned())
    }
}

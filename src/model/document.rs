//! Files that people write, most of them RON. Every mistake is reported with its file and line.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use ron::error::{Error, SpannedError};
use ron::extensions::Extensions;
use ron::{Options, Value};
use serde::Deserialize;

use super::text;

const LARGEST_FILE: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct Mistake {
    place: String,
    cause: String,
}

#[derive(Clone, Debug)]
pub struct Document {
    name: String,
    text: String,
}

impl Document {
    pub fn new(name: impl Display, text: impl Into<String>) -> Self {
        Self { name: name.to_string(), text: text.into() }
    }

    pub fn read(path: &Path) -> Result<Self, Mistake> {
        let unread = Self::new(path.display(), "");
        match text::read(path, LARGEST_FILE) {
            Ok(text) if text.trim().is_empty() => Err(unread.mistake("it is empty")),
            // RON ends a comment only at a line feed.
            Ok(text) => Ok(Self { text: text.replace("\r\n", "\n").replace('\r', "\n"), ..unread }),
            Err(error) => Err(unread.mistake(format_args!("cannot read it: {error}"))),
        }
    }

    /// `T` has a `version` field. `Some(..)` may be left out around an optional value.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self, version: u32) -> Result<T, Mistake> {
        // A newer file is told so, rather than that its new fields are unknown.
        if let Some(found) = self.version().filter(|found| *found != version) {
            let cause =
                format_args!("it is version {found}; this fmubench reads version {version}");
            return Err(self.mistake(cause));
        }
        let options = Options::default().with_default_extension(Extensions::IMPLICIT_SOME);
        options
            .from_str(&self.text)
            .map_err(|SpannedError { code, span }| self.mistake_on(span.end.line, describe(&code)))
    }

    /// Where the paths that it names start from.
    pub fn folder(&self) -> PathBuf {
        let file = std::path::absolute(&self.name).unwrap_or_default();
        file.parent().unwrap_or(&file).to_owned()
    }

    /// However they end: in LF, CRLF or CR.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines().flat_map(|line| line.split('\r'))
    }

    fn version(&self) -> Option<u32> {
        let Value::Map(fields) = ron::from_str(&self.text).ok()? else { return None };
        fields.get(&Value::from("version"))?.clone().into_rust().ok()
    }

    /// A mistake of the file as a whole.
    pub fn mistake(&self, cause: impl Display) -> Mistake {
        Mistake { place: self.name.clone(), cause: text::one_line(&cause.to_string()) }
    }

    /// `part` is a string that [`Self::parse`] lent out of this document.
    pub fn mistake_at(&self, part: &str, cause: impl Display) -> Mistake {
        let offset = part.as_ptr().addr().checked_sub(self.text.as_ptr().addr());
        match offset.and_then(|offset| self.text.get(..offset)) {
            Some(before) => self.mistake_on(before.matches('\n').count() + 1, cause),
            None => self.mistake(cause),
        }
    }

    /// `line` counts from 1.
    pub fn mistake_on(&self, line: usize, cause: impl Display) -> Mistake {
        Mistake { place: format!("{}:{line}", self.name), ..self.mistake(cause) }
    }
}

fn describe(error: &Error) -> String {
    let (Error::NoSuchStructField { expected, found, .. }
    | Error::NoSuchEnumVariant { expected, found, .. }) = error
    else {
        return error.to_string();
    };
    let nearest = text::nearest(found, expected.iter().copied()).unwrap_or_default();
    format!("there is no `{found}` here; the nearest is `{nearest}`")
}

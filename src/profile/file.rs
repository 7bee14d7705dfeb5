//! A profile as it is written, and how it is checked against the registry of tests.

use std::fmt;

use ron::value::RawValue;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Profile;
use crate::model::{Document, Mistake};
use crate::suite::{self, PlannedTest};

const VERSION: u32 = 1;

/// Names are borrowed from the document, which can then say on which line they are.
#[derive(Debug, Deserialize)]
#[serde(rename = "Profile", deny_unknown_fields)]
struct File<'a> {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    stop_on_fail: bool,
    #[serde(borrow)]
    tests: Vec<Entry<'a>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename = "Test", deny_unknown_fields)]
struct Entry<'a> {
    test: &'a str,
    #[serde(default)]
    required: bool,
    #[serde(default, borrow, deserialize_with = "in_order")]
    options: Vec<(&'a str, &'a RawValue)>,
}

pub(super) fn parse(name: &str, document: &Document) -> Result<Profile, Mistake> {
    let File { stop_on_fail, tests, .. } = document.parse(VERSION)?;
    if tests.is_empty() {
        return Err(document.mistake("`tests` is empty"));
    }
    let tests = tests.iter().map(|entry| entry.plan(document)).collect::<Result<_, _>>()?;
    Ok(Profile { name: name.to_owned(), tests, stop_on_fail })
}

impl Entry<'_> {
    fn plan(&self, document: &Document) -> Result<PlannedTest, Mistake> {
        let kind = suite::find(self.test).map_err(|e| document.mistake_at(self.test, e))?;
        let mut test = PlannedTest::new(kind);
        test.required = self.required;
        for (count, (option, value)) in self.options.iter().enumerate() {
            test.set(option, &as_typed(value)).map_err(|bad| document.mistake_at(option, bad))?;
            if test.settings().len() == count {
                return Err(document.mistake_at(option, format_args!("`{option}` is set twice")));
            }
        }
        Ok(test)
    }
}

/// A value as it would be typed after its flag. The test's own parser judges it.
fn as_typed(value: &RawValue) -> String {
    let list = || value.into_rust::<Vec<String>>().map(|items| items.join(","));
    let quoted = value.into_rust::<String>().or_else(|_| list());
    quoted.unwrap_or_else(|_| value.trim().get_ron().to_owned())
}

/// A map would silently keep the last of two equal keys.
fn in_order<'de, D: Deserializer<'de>>(map: D) -> Result<Vec<(&'de str, &'de RawValue)>, D::Error> {
    struct Pairs;
    impl<'de> Visitor<'de> for Pairs {
        type Value = Vec<(&'de str, &'de RawValue)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("options such as {\"iterations\": 3}")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    map.deserialize_map(Pairs)
}

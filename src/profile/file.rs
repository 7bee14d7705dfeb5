//! A profile as it is written, and how it is checked against the registry of tests.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use ron::value::RawValue;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use sha2::{Digest, Sha256};

use super::checks::{Check, ProfileTest};
use super::patterns::Budget;
use super::{Profile, SerialPattern};
use crate::harness::{Needs, PlannedTest, TestKind, options};
use crate::jobs::params::{Extras, Load, ParamFile};
use crate::jobs::{Put, PutAll, RemoveLogs};
use crate::model::GATE;
use crate::protocol::shell::Risk;
use crate::suite;
use crate::text::{Document, InputError, RonFormat};

const PUT_FILES: &str = "put_files";
const LOAD_PARAMS: &str = "load_params";
const REMOVE_LOGS: &str = "remove_logs";

/// Names are borrowed from the document, which can then say on which line they are.
#[derive(Debug, Deserialize)]
#[serde(rename = "Profile", deny_unknown_fields)]
struct File<'a, C = Check> {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    stop_on_fail: bool,
    serial_pattern: Option<String>,
    #[serde(borrow)]
    tests: Vec<Entry<'a, C>>,
    #[serde(default)]
    ending: Ending,
}

impl<C> RonFormat for File<'_, C> {
    const VERSION: u32 = 1;
}

/// What is done to a board that has passed.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Ending {
    put_files: Vec<CardFile>,
    load_params: Option<PathBuf>,
    remove_logs: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct CardFile {
    file: PathBuf,
    path: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename = "Test", deny_unknown_fields)]
struct Entry<'a, C = Check> {
    test: &'a str,
    /// A test of the profile's own is required unless this says otherwise.
    required: Option<bool>,
    checks: Option<Vec<C>>,
    #[serde(default, borrow, deserialize_with = "in_order")]
    options: Vec<(&'a str, &'a RawValue)>,
    /// Checks and counters, each with its reason.
    #[serde(default, borrow, deserialize_with = "in_order")]
    warn_only: Vec<(&'a str, &'a RawValue)>,
}

pub(super) fn parse(name: &str, document: &Document) -> Result<Profile, InputError> {
    limit_patterns(document)?;
    let File { stop_on_fail, serial_pattern, tests, ending, .. }: File<'_> = document.parse()?;
    let serial_pattern = serial_pattern.as_deref().map(SerialPattern::new).transpose();
    let serial_pattern =
        serial_pattern.map_err(|bad| document.error(format_args!("`serial_pattern`: {bad}")))?;
    if tests.is_empty() {
        return Err(document.error("`tests` is empty"));
    }
    let mut planned = Vec::new();
    for entry in &tests {
        planned.push(entry.plan(document, &planned)?);
    }
    planned.extend(ending.plan(document)?);
    for test in planned.iter_mut().filter(|test| !test.kind.is_registered()) {
        test.kind.profile = Some(name.to_owned());
    }
    let sha256 = hex::encode(Sha256::digest(document.text()));
    Ok(Profile { name: name.to_owned(), sha256, tests: planned, stop_on_fail, serial_pattern })
}

/// A check compiles its pattern as it is read, so the checks are first read as plain values.
fn limit_patterns(document: &Document) -> Result<(), InputError> {
    let file: File<'_, ron::Value> = document.parse()?;
    let mut budget = Budget::default();
    budget.add(&file.serial_pattern.unwrap_or_default()).map_err(|e| document.error(e))?;
    for Entry { test, checks, .. } in &file.tests {
        let added = checks.iter().flatten().try_for_each(|check| budget.add_check(check));
        added.map_err(|cause| document.error_at(test, cause))?;
    }
    Ok(())
}

impl Ending {
    fn plan(&self, document: &Document) -> Result<Vec<PlannedTest>, InputError> {
        let mut kinds = Vec::new();
        if !self.put_files.is_empty() {
            let puts = self.put_files.iter().map(|file| file.plan(document));
            let job = Arc::new(PutAll(puts.collect::<Result<_, _>>()?));
            kinds.push(TestKind::of_job(
                PUT_FILES,
                "Copy the profile's files to the card",
                Needs::NO_FAILURE,
                job,
            ));
        }
        if let Some(path) = &self.load_params {
            let file = ParamFile::read(&document.folder().join(path))?;
            let load = Load {
                file,
                extras: Extras::default(),
                skip_unknown: false,
                allow_outputs: false,
                allow_log_deletion: false,
            };
            let about = "Load the profile's parameter file, and read it back after a reboot";
            kinds.push(TestKind::of_job(LOAD_PARAMS, about, Needs::NO_FAILURE, Arc::new(load)));
        }
        if self.remove_logs {
            let about = "Remove the logs that this run made";
            kinds.push(TestKind::of_job(
                REMOVE_LOGS,
                about,
                Needs::NO_FAILURE,
                Arc::new(RemoveLogs),
            ));
        }
        let mut tests: Vec<_> = kinds.iter().map(PlannedTest::new).collect();
        for test in &mut tests {
            test.required = true;
        }
        Ok(tests)
    }
}

impl CardFile {
    fn plan(&self, document: &Document) -> Result<Put, InputError> {
        let put = Put {
            file: document.folder().join(&self.file),
            path: self.path.clone(),
            overwrite: true,
            allowed: None,
        };
        let error =
            |cause: &dyn fmt::Display| document.error(format_args!("`{PUT_FILES}`: {cause}"));
        let bytes = put.read().map_err(|cause| error(&cause))?;
        match put.worst_line(&put.path, &bytes).filter(|(_, it)| it.risk == Risk::Arming) {
            Some((line, effect)) => {
                Err(error(&format_args!("`{line}` {effect}, which no profile may do")))
            }
            None => Ok(put),
        }
    }
}

impl Entry<'_> {
    fn kind(&self, document: &Document, before: &[PlannedTest]) -> Result<TestKind, String> {
        let Some(checks) = &self.checks else {
            return suite::find_with(self.test, before)
                .cloned()
                .map_err(|unknown| unknown.to_string());
        };
        let name = options::identifier_or_empty(&self.test.to_lowercase().replace('-', "_"))
            .map_err(|cause| format!("a test's name: {cause}"))?;
        let is_reserved = ["", GATE, "suite", LOAD_PARAMS, REMOVE_LOGS].contains(&name.as_str());
        if is_reserved
            || suite::is_reserved(&name)
            || before.iter().any(|it| it.kind.name() == name)
        {
            return Err(format!("`{name}` is taken; a test with `checks` needs a name of its own"));
        }
        let test = ProfileTest::new(checks.clone(), &document.folder())?;
        Ok(TestKind::of_job(&name, "The profile's own checks", test.needs(), Arc::new(test)))
    }

    fn plan(&self, document: &Document, before: &[PlannedTest]) -> Result<PlannedTest, InputError> {
        let kind = self.kind(document, before).map_err(|e| document.error_at(self.test, e))?;
        let mut test = PlannedTest::new(&kind);
        test.required = self.required.unwrap_or(!kind.is_registered());
        for (count, (option, value)) in self.options.iter().enumerate() {
            test.set(option, &as_typed(value)).map_err(|bad| document.error_at(option, bad))?;
            if test.settings().len() == count {
                return Err(document.error_at(option, format_args!("`{option}` is set twice")));
            }
        }
        for (name, reason) in &self.warn_only {
            let reason = reason.into_rust::<String>().unwrap_or_default();
            test.warn_only.add(name, &reason).map_err(|bad| document.error_at(name, bad))?;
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
            f.write_str("a map such as {\"iterations\": 3}")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    map.deserialize_map(Pairs)
}

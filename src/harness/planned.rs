//! A test in a queue, with the options that flags, a profile or the console have set.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use clap::error::{ContextKind, ErrorKind};

use super::{Job, TestKind, WarnOnly};
use crate::text;

#[derive(Clone, Debug)]
pub struct PlannedTest {
    pub kind: TestKind,
    pub skipped: bool,
    /// A skip of this test is a failure.
    pub required: bool,
    pub warn_only: WarnOnly,
    /// By the flag's name, without its dashes. A switch is `true` or `false`.
    settings: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{test}: {cause}")]
pub struct BadSetting {
    test: String,
    cause: String,
}

impl PlannedTest {
    pub fn new(kind: &TestKind) -> Self {
        Self {
            kind: kind.clone(),
            skipped: false,
            required: false,
            warn_only: WarnOnly::default(),
            settings: BTreeMap::new(),
        }
    }

    pub fn settings(&self) -> &BTreeMap<String, String> {
        &self.settings
    }

    /// Sets one option, unless the test has none of that name or the value is unfit.
    pub fn set(&mut self, option: &str, value: &str) -> Result<(), BadSetting> {
        let command = self.kind.command();
        let name = option.trim().to_lowercase().replace('_', "-");
        let Some(argument) =
            command.get_arguments().find(|argument| argument.get_long() == Some(&name))
        else {
            let nearest =
                text::nearest(&name, command.get_arguments().filter_map(clap::Arg::get_long));
            let hint =
                nearest.map(|nearest| format!("; the nearest is `{nearest}`")).unwrap_or_default();
            return Err(self.bad(format!("there is no option `{option}`{hint}")));
        };
        let mut value = value.trim().to_owned();
        if !argument.get_action().takes_values() {
            value.make_ascii_lowercase();
            value
                .parse::<bool>()
                .map_err(|_| self.bad(format!("`{name}` is `true` or `false`")))?;
        }
        let mut changed = self.clone();
        changed.settings.insert(name, value);
        match self.kind.job(&changed.arguments()) {
            Err(error) if error.kind() != ErrorKind::MissingRequiredArgument => {
                return Err(self.explain(&error));
            }
            _ => *self = changed,
        }
        Ok(())
    }

    /// Puts an option, by its flag's name, back to its default.
    pub fn unset(&mut self, option: &str) {
        self.settings.remove(option);
    }

    /// The settings as the test's own flags.
    pub fn arguments(&self) -> Vec<String> {
        let command = self.kind.command();
        let flag = |argument: &clap::Arg| {
            let (name, value) = self.settings.get_key_value(argument.get_long()?)?;
            if argument.get_action().takes_values() {
                Some(format!("--{name}={value}"))
            } else {
                (value == "true").then(|| format!("--{name}"))
            }
        };
        command.get_arguments().filter_map(flag).collect()
    }

    /// Fails only if an option that has no default is unset.
    pub fn job(&self) -> Result<Arc<dyn Job>, BadSetting> {
        self.kind.job(&self.arguments()).map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &clap::Error) -> BadSetting {
        let message = error.to_string();
        let first_line = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
        self.bad(match (error.kind(), error.get(ContextKind::InvalidArg)) {
            (ErrorKind::MissingRequiredArgument, Some(flag)) => format!("{flag} must be set"),
            _ => first_line.to_owned(),
        })
    }

    fn bad(&self, cause: impl Display) -> BadSetting {
        BadSetting { test: self.kind.name().to_owned(), cause: text::one_line(&cause.to_string()) }
    }
}

//! A check as a profile spells it, and all that can be known to be wrong with it before a run.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;

use super::expectation::Expectation;
use super::host::HostCommand;
use super::on_board::{ShellLine, Statistic, TopicField};
use crate::harness::options;
use crate::host::command::CommandLine;
use crate::host::switch::Position;
use crate::jobs::script::Script;
use crate::model::Better;
use crate::protocol::params::MAX_NAME_BYTES;
use crate::protocol::shell::{MAX_LINE_BYTES, Risk, hazard};
use crate::text;

const DEFAULT_TIMEOUT_S: f64 = 10.0;
const DEFAULT_SCRIPT_TIMEOUT_S: f64 = 600.0;
const DEFAULT_MAX_AGE_S: f64 = 5.0;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Check {
    pub(super) name: String,
    pub(super) probe: Probe,
    pub(super) expectation: Expectation,
}

#[derive(Clone, Debug)]
pub(super) enum Probe {
    Nsh(ShellLine),
    Topic(TopicField),
    Param(String),
    Ask(String),
    /// A question whose answer is typed.
    Input(String),
    Host(HostCommand),
    Script(Script),
    Reboot,
    /// A step that checks nothing.
    Wait(Duration),
}

/// RON cannot flatten, so the limits are spelled out in each kind.
#[derive(Debug, Deserialize)]
#[serde(rename = "Check", deny_unknown_fields)]
enum Written {
    Nsh {
        name: String,
        command: String,
        timeout: Option<f64>,
        #[serde(default)]
        may_fail: bool,
        pattern: Option<String>,
        unit: Option<String>,
        min: Option<f64>,
        max: Option<f64>,
        equals: Option<f64>,
        better: Option<Better>,
    },
    Topic {
        name: String,
        topic: String,
        #[serde(default)]
        instance: u8,
        field: String,
        max_age: Option<f64>,
        seconds: Option<f64>,
        statistic: Option<Statistic>,
        unit: Option<String>,
        min: Option<f64>,
        max: Option<f64>,
        equals: Option<f64>,
        better: Option<Better>,
    },
    Param {
        name: String,
        unit: Option<String>,
        min: Option<f64>,
        max: Option<f64>,
        equals: Option<f64>,
        better: Option<Better>,
    },
    Ask {
        name: String,
        question: String,
    },
    Input {
        name: String,
        question: String,
        pattern: Option<String>,
        unit: Option<String>,
        min: Option<f64>,
        max: Option<f64>,
        equals: Option<f64>,
        better: Option<Better>,
    },
    Reboot {
        name: String,
    },
    Wait {
        seconds: f64,
    },
    Script {
        name: String,
        command: Vec<String>,
        timeout: Option<f64>,
    },
    Host {
        name: String,
        command: Vec<String>,
        timeout: Option<f64>,
        power: Option<Position>,
        #[serde(default)]
        jig_errors: Vec<u8>,
        pattern: Option<String>,
        unit: Option<String>,
        min: Option<f64>,
        max: Option<f64>,
        equals: Option<f64>,
        better: Option<Better>,
    },
}

impl Check {
    pub(super) fn is_wait(&self) -> bool {
        matches!(self.probe, Probe::Wait(_))
    }
}

impl TryFrom<Written> for Check {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let (name, better) = match &written {
            Written::Nsh { name, better, .. }
            | Written::Topic { name, better, .. }
            | Written::Param { name, better, .. }
            | Written::Input { name, better, .. }
            | Written::Host { name, better, .. } => (text::one_line(name), *better),
            Written::Ask { name, .. } | Written::Script { name, .. } | Written::Reboot { name } => {
                (text::one_line(name), None)
            }
            Written::Wait { .. } => ("wait".to_owned(), None),
        };
        if name.is_empty() {
            return Err("a check needs a name".to_owned());
        }
        let (probe, expectation) =
            written.validate().map_err(|cause| format!("`{name}`: {cause}"))?;
        let expectation =
            expectation.preferring(better).map_err(|cause| format!("`{name}`: {cause}"))?;
        Ok(Self { name, probe, expectation })
    }
}

impl Written {
    fn validate(self) -> Result<(Probe, Expectation), String> {
        let number = |unit: Option<String>, limits| {
            Expectation::of_number(unit.as_deref().map(text::one_line), limits)
        };
        let limited = |unit, limits| {
            let expectation = Some(number(unit, limits)?).filter(Expectation::has_limits);
            expectation.ok_or_else(|| "give `min`, `max` or `equals`".to_owned())
        };
        Ok(match self {
            Self::Nsh { command, timeout, may_fail, pattern, unit, min, max, equals, .. } => {
                if may_fail && pattern.is_none() {
                    return Err("with `may_fail` and no `pattern`, nothing is checked".to_owned());
                }
                let limit = timeout.map(|timeout| seconds("timeout", timeout)).transpose()?;
                let line = ShellLine::new(unable_to_arm(&command)?, limit, may_fail)?;
                (Probe::Nsh(line), number(unit, [min, max, equals])?.in_text(pattern.as_deref())?)
            }
            Self::Topic {
                topic,
                instance,
                field,
                max_age,
                seconds: span,
                statistic,
                unit,
                min,
                max,
                equals,
                ..
            } => {
                let topic = identifier("topic", &topic.to_lowercase())?;
                let max_age = seconds("max_age", max_age.unwrap_or(DEFAULT_MAX_AGE_S))?;
                let span = span.map(|span| seconds("seconds", span)).transpose()?;
                if statistic.is_some() && span.is_none() {
                    return Err("`statistic` needs `seconds`, the time to watch for".to_owned());
                }
                let over = span.map(|span| (span, statistic.unwrap_or(Statistic::Mean)));
                let field =
                    TopicField { topic, instance, field: field.trim().to_owned(), max_age, over };
                (Probe::Topic(field), limited(unit, [min, max, equals])?)
            }
            Self::Param { name, unit, min, max, equals, .. } => {
                (Probe::Param(param_name(&name)?), limited(unit, [min, max, equals])?)
            }
            Self::Ask { question, .. } | Self::Input { question, .. }
                if question.trim().is_empty() =>
            {
                return Err("`question` is empty".to_owned());
            }
            Self::Ask { question, .. } => {
                (Probe::Ask(text::plain(&question)), Expectation::default())
            }
            Self::Input { question, pattern, unit, min, max, equals, .. } => {
                let expectation =
                    number(unit, [min, max, equals])?.of_answer(pattern.as_deref())?;
                (Probe::Input(text::plain(&question)), expectation)
            }
            Self::Script { command, timeout, .. } => {
                let limit = seconds("timeout", timeout.unwrap_or(DEFAULT_SCRIPT_TIMEOUT_S))?;
                (
                    Probe::Script(Script { line: command_line(&command)?, limit }),
                    Expectation::default(),
                )
            }
            Self::Reboot { .. } => (Probe::Reboot, Expectation::default()),
            Self::Wait { seconds: length } => {
                (Probe::Wait(seconds("seconds", length)?), Expectation::default())
            }
            Self::Host { jig_errors, .. } if jig_errors.contains(&0) => {
                return Err("`jig_errors` lists exit codes from 1 to 255".to_owned());
            }
            Self::Host {
                command,
                timeout,
                power,
                jig_errors,
                pattern,
                unit,
                min,
                max,
                equals,
                ..
            } => {
                let command = HostCommand {
                    line: command_line(&command)?,
                    limit: seconds("timeout", timeout.unwrap_or(DEFAULT_TIMEOUT_S))?,
                    power,
                    jig_errors,
                };
                (
                    Probe::Host(command),
                    number(unit, [min, max, equals])?.in_text(pattern.as_deref())?,
                )
            }
        })
    }
}

/// The profile's folder is put in when it runs.
fn command_line(words: &[String]) -> Result<CommandLine, String> {
    CommandLine::new(words, Path::new(".")).ok_or_else(|| "`command` is empty".to_owned())
}

fn seconds(field: &str, value: f64) -> Result<Duration, String> {
    options::seconds(&value.to_string()).map_err(|cause| format!("`{field}`: {cause}"))
}

fn param_name(written: &str) -> Result<String, String> {
    let name = identifier("name", &written.to_uppercase())?;
    if name.len() > MAX_NAME_BYTES {
        return Err(format!("a parameter's name has up to {MAX_NAME_BYTES} characters"));
    }
    Ok(name)
}

fn identifier(field: &str, text: &str) -> Result<String, String> {
    let name = options::identifier_or_empty(text).map_err(|cause| format!("`{field}`: {cause}"))?;
    if name.is_empty() { Err(format!("`{field}` is empty")) } else { Ok(name) }
}

fn unable_to_arm(command: &str) -> Result<String, String> {
    let line = command.trim();
    let is_typable = line.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic());
    if line.is_empty() || line.len() > MAX_LINE_BYTES || !is_typable {
        return Err(format!("`command` is one line of 1 to {MAX_LINE_BYTES} ASCII characters"));
    }
    match hazard(line).filter(|hazard| hazard.risk == Risk::Arming) {
        Some(effect) => Err(format!("`{line}` {effect}, which no profile may do")),
        None => Ok(line.to_owned()),
    }
}

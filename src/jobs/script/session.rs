//! Carries out a script's requests on the board.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, Value, json};
use tokio::time::sleep;

use super::guard;
use super::request::{self, Fault, PowerAction, Request, VERSION};
use crate::board::nsh::Sample;
use crate::board::{Expectation, Expected, REBOOT_LIMIT};
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::topics::{PAUSE, Topic};
use crate::harness::{Bench, log_file, options};
use crate::jobs::params::value_like;
use crate::jobs::{Get, Put, files};
use crate::model::{BenchError, Deadline, EventKind, Measurement, PromptKind};
use crate::protocol::params::{self, MAX_NAME_BYTES};
use crate::protocol::shell::Risk;
use crate::text;

const MAX_AGE: Duration = Duration::from_secs(5);
/// A board that has just booted may not have started every driver.
const TOPIC_LIMIT: Duration = Duration::from_secs(10);

pub struct Session<'a> {
    bench: &'a Bench,
    /// The script's own paths start here.
    folder: PathBuf,
    /// While the script has the board switched off: how often it had rebooted before.
    off: Option<(u32, Expectation<'a>)>,
    pub has_greeted: bool,
    pub has_ended: bool,
    pub skip: Option<String>,
    /// Why a part was left out.
    untested: Option<String>,
    passed_before: usize,
}

impl<'a> Session<'a> {
    pub fn new(bench: &'a Bench, folder: PathBuf) -> Self {
        Self {
            bench,
            folder,
            off: None,
            has_greeted: false,
            has_ended: false,
            skip: None,
            untested: None,
            passed_before: bench.tally().passed,
        }
    }

    /// The reply, if the line is a request.
    pub async fn answer(&mut self, line: &str) -> Option<String> {
        self.bench.show_life();
        let Some((id, request)) = request::read(line) else {
            self.bench.emit(EventKind::Output { text: text::one_line(line) });
            return None;
        };
        let result = match request {
            Ok(request) => self.carry_out(request).await,
            Err(fault) => Err(fault),
        };
        match &result {
            // The script may catch it, but a board that has stalled has failed.
            Err(Fault::Failed(stall @ BenchError::Stall(_))) => self.bench.blame("stall", stall),
            // It may have been a check, which would otherwise be left out unseen.
            Err(Fault::Malformed(cause)) => {
                self.bench
                    .blame("script", &BenchError::host(format!("a request is malformed: {cause}")));
            }
            _ => {}
        }
        self.bench.doing("waiting for the script");
        Some(request::reply(&id, &result))
    }

    /// Why it is a skip: the script said so, or it left a part out and passed nothing.
    pub fn reason_to_skip(&self) -> Option<String> {
        let is_empty = self.bench.tally().passed == self.passed_before;
        self.skip.clone().or_else(|| self.untested.clone().filter(|_| is_empty))
    }

    /// Switches the board on, if the script has left it off.
    pub async fn close(&mut self) {
        if self.off.is_some()
            && let Err(Fault::Failed(error)) = self.power(PowerAction::On).await
        {
            self.bench.blame("power", &error);
        }
    }

    async fn carry_out(&mut self, request: Request) -> Result<Value, Fault> {
        let bench = self.bench;
        match request {
            Request::Hello { version } => return self.hello(version),
            _ if !self.has_greeted => {
                return Err(Fault::Malformed("`hello` comes first".to_owned()));
            }
            Request::Power { action } => return self.power(action).await,
            Request::Ask { question } => {
                return Ok(json!(bench.operator.observes("Script", &text::plain(&question)).await));
            }
            Request::Input { question } => {
                let kind = PromptKind::Text { default: String::new() };
                return Ok(json!(
                    bench.operator.ask("Script", &text::plain(&question), kind).await
                ));
            }
            Request::Check { name, passed, detail } => {
                return Ok(json!(bench.check(
                    named(&name)?,
                    passed,
                    format_args!("{detail:.500}")
                )));
            }
            Request::Measure { name, value, unit, min, max, better } => {
                let figure = Measurement::new(
                    named(&name)?,
                    value.unwrap_or(f64::NAN),
                    &text::one_line(&unit),
                );
                return measure(bench, Measurement { min, max, better, ..figure });
            }
            Request::Note { text } => bench.note(text),
            Request::Error { text } => {
                bench.blame("script", &BenchError::host(text::one_line(&text)));
            }
            Request::Skip { reason } => self.skip = Some(text::one_line(&reason)),
            Request::Untested { name, reason } => {
                bench.untested(&name, &reason);
                self.untested = Some(text::one_line(&format!("{name}: {reason}")));
            }
            Request::End {} => self.has_ended = true,
            _ if self.off.is_some() => {
                return Err(Fault::Refused("the board is switched off".to_owned()));
            }
            Request::Shell { line, timeout, may_fail, repeatable } => {
                let limit = seconds("timeout", timeout, COMMAND_LIMIT)?;
                return shell(bench, line.trim(), limit, may_fail, repeatable).await;
            }
            Request::Listen { topic, instance, max_age } => {
                return listen(bench, &topic, instance, seconds("max_age", max_age, MAX_AGE)?)
                    .await;
            }
            Request::Param { name } => return Ok(number(read_param(bench, &name).await?.1)),
            Request::SetParam { name, value, keep } => set_param(bench, &name, value, keep).await?,
            Request::List { path } => {
                let entries = files::entries(bench, &path).await?.into_iter();
                return Ok(entries.map(|it| json!({"name": it.name, "size": it.size})).collect());
            }
            Request::Get { path, out } => {
                let out = Some(self.folder.join(out));
                Get { path, out, overwrite: true, newest_log: false }.run(bench).await?;
            }
            Request::Put { file, path, keep } => {
                let allowed = bench.permissions.outputs.then_some(Risk::Outputs);
                let put = Put { file: self.folder.join(file), path, overwrite: keep, allowed };
                if let Some((line, _)) = put.worst_line(&put.path, &put.read()?) {
                    guard::admit(bench, &line)?;
                }
                bench.note(if keep {
                    put.run(bench).await?
                } else {
                    put.run_for_now(bench).await?
                });
            }
            Request::Reboot {} => {
                self.prepare_boot().await?;
                bench.doing("rebooting");
                return Ok(json!(bench.board.reboot(REBOOT_LIMIT).await?.as_secs_f64()));
            }
        }
        Ok(Value::Null)
    }

    fn hello(&mut self, version: u32) -> Result<Value, Fault> {
        if version != VERSION {
            return Err(Fault::Malformed(format!(
                "the script speaks version {version}, and this fmubench version {VERSION}"
            )));
        }
        self.has_greeted = true;
        let Bench { unit, board, .. } = self.bench;
        let identity = board.identity()?;
        Ok(json!({
            "version": VERSION,
            "serial": unit.serial,
            "slot": unit.slot,
            "report_dir": super::report_dir(self.bench).to_string_lossy(),
            "guid": identity.guid,
            "git_hash": identity.git_hash,
            "hardware": identity.hw_arch,
            "virtual": identity.is_virtual,
            "has_power_switch": board.switches().power.is_some(),
        }))
    }

    /// The new boot has what the script has set.
    async fn prepare_boot(&self) -> Result<(), Fault> {
        log_file::spare_from_boots(self.bench, 1).await?;
        self.bench.board.journal_running_log().await?;
        guard::note_boot(self.bench)?;
        Ok(self.bench.board.save_params().await?)
    }

    async fn power(&mut self, action: PowerAction) -> Result<Value, Fault> {
        let bench = self.bench;
        let board = &bench.board;
        if !board.may_cut_power() {
            return Err(Fault::Refused(
                "the power has no switch; name one with --bench".to_owned(),
            ));
        }
        bench.doing("switching the power");
        if action != PowerAction::On && self.off.is_none() {
            self.prepare_boot().await?;
            self.off = Some((board.epoch().reboots, board.expect(Expected::Absence)));
            board.switch_off().await?;
        }
        let Some((reboots, _away)) = self.off.take_if(|_| action != PowerAction::Off) else {
            return Ok(Value::Null);
        };
        Ok(json!(board.switch_on(reboots, REBOOT_LIMIT).await?.as_secs_f64()))
    }
}

fn named(name: &str) -> Result<String, Fault> {
    let name = format!("{:.200}", text::one_line(name));
    if name.is_empty() { Err(Fault::Malformed("`name` is empty".to_owned())) } else { Ok(name) }
}

fn seconds(field: &str, value: Option<f64>, usual: Duration) -> Result<Duration, Fault> {
    let parsed = value.map_or(Ok(usual), |value| options::seconds(&value.to_string()));
    parsed.map_err(|cause| Fault::Malformed(format!("`{field}`: {cause}")))
}

/// A figure with no limits is only recorded, unless it is not a number.
fn measure(bench: &Bench, figure: Measurement) -> Result<Value, Fault> {
    if figure.min.zip(figure.max).is_some_and(|(min, max)| min > max) {
        return Err(Fault::Malformed(format!("`{}`: `min` is above `max`", figure.name)));
    }
    if figure.min.or(figure.max).is_none() && figure.value.is_finite() {
        bench.measure(figure);
        return Ok(json!(true));
    }
    let detail = figure.to_string();
    Ok(json!(bench.judge(figure, detail)))
}

async fn shell(
    bench: &Bench,
    line: &str,
    limit: Duration,
    may_fail: bool,
    repeatable: bool,
) -> Result<Value, Fault> {
    guard::prepare_for(bench, line).await?;
    bench.doing(format_args!("nsh> {}", text::one_line(line)));
    let shell = bench.shell();
    let output =
        if repeatable { shell.query(line, limit).await? } else { shell.run(line, limit).await? };
    if output.is_not_found() || (output.succeeded == Some(false) && !may_fail) {
        return Err(BenchError::board(format_args!("`{line}` failed: {}", output.summary())).into());
    }
    if !output.is_whole() {
        return Err(BenchError::host(format!("the link lost output of `{line}`")).into());
    }
    Ok(json!({"output": output.text(), "succeeded": output.succeeded}))
}

async fn listen(
    bench: &Bench,
    topic: &str,
    instance: u8,
    max_age: Duration,
) -> Result<Value, Fault> {
    let name = options::identifier_or_empty(&topic.to_lowercase()).ok().filter(|it| !it.is_empty());
    let name = name
        .ok_or_else(|| Fault::Refused(format!("`{}` is no topic's name", text::excerpt(topic))))?;
    if bench.board.capabilities().await.lacks("listener") {
        return Err(Fault::Refused(capabilities::lack_of("listener")));
    }
    let mut topic = Topic::new(bench, &name);
    let deadline = Deadline::after(TOPIC_LIMIT);
    loop {
        let (mut heard, is_whole) = topic.look().await?;
        let is_fresh = |sample: &Sample| is_whole && sample.is_newer_than(max_age.as_secs_f64());
        match heard.instances.remove(&instance).filter(is_fresh) {
            Some(sample) => return Ok(fields(&sample).into()),
            None if !deadline.has_passed() => sleep(PAUSE).await,
            None if !is_whole => {
                return Err(
                    BenchError::host(format!("the link keeps losing parts of {name}")).into()
                );
            }
            None => {
                let finding =
                    format!("instance {instance} of {name} has no message of the last {max_age:?}");
                return Err(BenchError::board(finding).into());
            }
        }
    }
}

fn fields(sample: &Sample) -> Map<String, Value> {
    let field = |(name, printed): (&String, &String)| {
        let array = printed.strip_prefix('[').and_then(|array| array.split_once(']'));
        let value = match array {
            Some((elements, _)) => elements.split(',').map(scalar).collect(),
            None => scalar(printed),
        };
        (name.clone(), value)
    };
    sample.fields.iter().map(field).collect()
}

/// `listener` can put a remark after a value. NaN and infinity become null.
fn scalar(printed: &str) -> Value {
    let word = printed.split_whitespace().next().unwrap_or_default();
    match (word, word.parse::<i64>(), word.parse::<f64>()) {
        ("True" | "False", ..) => json!(word == "True"),
        (_, Ok(whole), _) => json!(whole),
        (.., Ok(real)) => json!(real),
        _ => json!(printed.trim().trim_matches('"')),
    }
}

/// By way of its digits, so that the float nearest to 0.1 equals 0.1.
fn number(value: params::Value) -> Value {
    match value {
        params::Value::Int(whole) => json!(whole),
        real @ params::Value::RealBits(_) => json!(real.to_string().parse::<f64>().ok()),
    }
}

async fn read_param(bench: &Bench, typed: &str) -> Result<(String, params::Value), Fault> {
    let name = options::identifier_or_empty(&typed.to_uppercase()).ok();
    let name = name.filter(|name| (1..=MAX_NAME_BYTES).contains(&name.len()));
    let name = name.ok_or_else(|| {
        Fault::Refused(format!("`{}` is no parameter's name", text::excerpt(typed)))
    })?;
    let value = params::read_if_present(bench.link(), &name).await?;
    let value = value
        .ok_or_else(|| BenchError::board(format_args!("the board has no parameter {name}")))?;
    Ok((name, value))
}

async fn set_param(bench: &Bench, name: &str, wanted: f64, keep: bool) -> Result<(), Fault> {
    let (name, before) = read_param(bench, name).await?;
    let value = value_like(before, &name, &wanted.to_string()).map_err(Fault::Refused)?;
    if !value.as_f64().is_finite() {
        return Err(Fault::Refused(format!("{wanted:e} is too large for {name}")));
    }
    guard::admit(bench, &format!("param set {name} {value}"))?;
    guard::journal_param(bench, &name).await?;
    params::write(bench.link(), &name, value).await?;
    if keep {
        bench.board.save_params().await?;
        guard::keep_param(bench, &name)?;
        bench.note(format_args!("{name} was {before}, and stays at {value}"));
    }
    Ok(())
}

//! The checks that ask the board: a shell line, a topic's field, a parameter.

use std::time::Duration;

use serde::Deserialize;
use tokio::time::sleep;

use super::boot::await_boot;
use super::expectation::Expectation;
use crate::board::Expected;
use crate::board::nsh::{Listener, Sample};
use crate::harness::calibration::Calibration;
use crate::harness::capabilities::COMMAND_LIMIT;
use crate::harness::statistics::mean_and_deviation;
use crate::harness::topics::PAUSE;
use crate::harness::{Bench, OrFail, Stop};
use crate::model::{BenchError, Deadline};
use crate::protocol::params;
use crate::protocol::shell::{self, Output};
use crate::text;

const CALIBRATION_LIMIT: Duration = Duration::from_mins(2);

#[derive(Clone, Debug)]
pub struct ShellLine {
    pub line: String,
    limit: Duration,
    /// Its exit status is not judged.
    may_fail: bool,
    after_effect: Option<AfterEffect>,
}

/// What goes on after a command has returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum AfterEffect {
    Reboot,
    Calibration(Calibration),
}

impl AfterEffect {
    fn of(command: &shell::Command) -> Option<Self> {
        let arguments = command.arguments().iter().map(String::as_str);
        let words: Vec<_> = [command.program()].into_iter().chain(arguments).collect();
        match words.as_slice() {
            ["reboot", ..] => Some(Self::Reboot),
            words => Calibration::of(words).map(Self::Calibration),
        }
    }
}

impl ShellLine {
    pub fn new(line: String, limit: Option<Duration>, may_fail: bool) -> Result<Self, String> {
        let commands = shell::commands(&line);
        let mut after_effects = commands.iter().filter_map(AfterEffect::of);
        let after_effect = after_effects.next();
        if after_effects.next().is_some() {
            return Err("each reboot and each calibration needs a check of its own".to_owned());
        }
        let calibrates = matches!(after_effect, Some(AfterEffect::Calibration(_)));
        let limit = limit.unwrap_or(if calibrates { CALIBRATION_LIMIT } else { COMMAND_LIMIT });
        Ok(Self { line, limit, may_fail, after_effect })
    }

    pub async fn check(&self, bench: &Bench, name: &str, wanted: &Expectation) -> Result<(), Stop> {
        let (output, summary) = match self.after_effect {
            None => {
                let output = self.run(bench, name, wanted).await?;
                let summary = output.summary();
                (output, summary)
            }
            Some(AfterEffect::Reboot) => {
                let _away = bench.board.expect(Expected::Absence);
                let output = self.run(bench, name, wanted).await?;
                await_boot(bench, "the reboot").await.or_fail(name)?;
                (output, "the board has booted afresh".to_owned())
            }
            Some(AfterEffect::Calibration(calibration)) => {
                let inbox = Calibration::listen(bench.link());
                let output = self.run(bench, name, wanted).await?;
                (output, calibration.follow(bench, inbox, self.limit, |_| {}).await.or_fail(name)?)
            }
        };
        wanted.judge_text(bench, name, &output.text(), &summary);
        Ok(())
    }

    /// A user's command may not be safe to repeat, so it is run once even if output is lost.
    async fn run(&self, bench: &Bench, name: &str, wanted: &Expectation) -> Result<Output, Stop> {
        let Self { line, limit, may_fail, .. } = self;
        let output = bench.shell().run(line, *limit).await.or_fail(name)?;
        let printed = output.text();
        bench.cite_text(&file_name(name), &printed)?;
        if output.is_not_found() || (output.succeeded == Some(false) && !may_fail) {
            return Err(Stop::fail(name, format_args!("`{line}` failed: {}", output.summary())));
        }
        if output.succeeded.is_none() || !(output.is_whole() || wanted.is_matched_by(&printed)) {
            return Err(BenchError::host(format!("the link lost output of `{line}`")))
                .or_fail(name);
        }
        Ok(output)
    }
}

#[derive(Clone, Debug)]
pub struct TopicField {
    pub topic: String,
    pub instance: u8,
    pub field: String,
    pub max_age: Duration,
    /// For how long to watch it, and what to make of its values.
    pub over: Option<(Duration, Statistic)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Statistic {
    Mean,
    /// The standard deviation.
    Deviation,
}

impl TopicField {
    pub async fn check(&self, bench: &Bench, name: &str, wanted: &Expectation) -> Result<(), Stop> {
        let mut transcript = String::new();
        let value = match self.over {
            None => self.look(bench, name, &mut transcript).await.map(|(_, value)| value),
            Some((span, statistic)) => {
                self.watch(bench, name, span, &mut transcript).await.map(|(mean, deviation)| {
                    if statistic == Statistic::Mean { mean } else { deviation }
                })
            }
        };
        bench.cite_text(&file_name(name), &transcript)?;
        wanted.judge_number(bench, name, value?);
        Ok(())
    }

    /// The mean and the deviation. A message that is seen twice counts once.
    async fn watch(
        &self,
        bench: &Bench,
        name: &str,
        span: Duration,
        transcript: &mut String,
    ) -> Result<(f64, f64), Stop> {
        let deadline = Deadline::after(span);
        let mut messages = Vec::new();
        while !deadline.has_passed() {
            messages.push(self.look(bench, name, transcript).await?);
            bench.show_life();
            sleep(PAUSE).await;
        }
        messages.dedup_by_key(|(timestamp, _)| *timestamp);
        let values: Vec<_> = messages.iter().map(|(_, value)| *value).collect();
        *transcript = values.iter().map(|value| value.to_string() + "\n").collect();
        mean_and_deviation(&values).ok_or_else(|| {
            Stop::fail(name, format_args!("{} was not published twice in {span:?}", self.topic))
        })
    }

    /// The latest message's timestamp, and its value. `transcript` becomes what was printed.
    async fn look(
        &self,
        bench: &Bench,
        name: &str,
        transcript: &mut String,
    ) -> Result<(Option<f64>, f64), Stop> {
        let Self { topic, instance, max_age, .. } = self;
        // With `-i`, `listener` waits for the next message, which a slow topic may never send.
        let line = format!("listener {topic}");
        let output = bench.shell().query_parsable(&line, COMMAND_LIMIT, Listener::parse).await;
        let output = output.or_fail(name)?;
        *transcript = output.text();
        let heard = Listener::parse(&output.raw).map_err(|_| Stop::fail(name, output.summary()))?;
        let Some((sample, age_s)) =
            heard.instances.get(instance).and_then(|it| Some((it, it.age_s()?)))
        else {
            return Err(Stop::fail(
                name,
                format_args!("instance {instance} of {topic} is not published"),
            ));
        };
        if age_s > max_age.as_secs_f64() {
            let finding = format_args!("{topic} is {age_s:.1}s old, and `max_age` is {max_age:?}");
            return Err(Stop::fail(name, finding));
        }
        Ok((sample.number("timestamp"), self.value_in(sample).map_err(|it| Stop::fail(name, it))?))
    }

    fn value_in(&self, sample: &Sample) -> Result<f64, String> {
        let Self { topic, field, .. } = self;
        let element = field.strip_suffix(']').and_then(|field| field.rsplit_once('['));
        let (whole, value) = match element {
            Some((array, index)) => {
                let elements = sample.numbers(array).zip(index.parse::<usize>().ok());
                (array, elements.and_then(|(elements, index)| elements.get(index).copied()))
            }
            None => (field.as_str(), sample.number(field)),
        };
        value.ok_or_else(|| {
            if let Some(printed) = sample.fields.get(whole) {
                return format!("`{field}` is not a number: {whole} is {printed:.80}");
            }
            let nearest = text::nearest(whole, sample.fields.keys().map(String::as_str));
            format!("{topic} has no `{whole}`; the nearest is `{}`", nearest.unwrap_or_default())
        })
    }
}

pub async fn check_param(
    bench: &Bench,
    name: &str,
    param: &str,
    wanted: &Expectation,
) -> Result<(), Stop> {
    let value = params::read(bench.link(), param).await.or_fail(name)?;
    // By way of its digits, so that the float nearest to 0.1 equals a limit of 0.1.
    wanted.judge_number(bench, name, value.to_string().parse().unwrap_or(f64::NAN));
    Ok(())
}

pub fn file_name(check: &str) -> String {
    format!("{:.100}.txt", check.replace('/', "_"))
}

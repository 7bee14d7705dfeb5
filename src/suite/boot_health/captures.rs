//! Runs boot_health's commands, saves what they print and reads it.

use std::time::Duration;

use crate::board::nsh::Unreadable;
use crate::harness::{Bench, OrFail, Stop, capabilities};
use crate::model::BenchError;

/// The commands without which a board cannot be passed: what each shows, and what builds it in.
const ESSENTIAL: [(&str, &str, &str); 5] = [
    ("top once", "tasks and their stacks", "CONFIG_SYSTEMCMDS_TOP=y"),
    ("work_queue status", "work queues", "CONFIG_SYSTEMCMDS_WORK_QUEUE=y"),
    ("perf", "error counters", "CONFIG_SYSTEMCMDS_PERF=y"),
    ("uorb top -1", "the rates of topics", "CONFIG_SYSTEMCMDS_UORB=y"),
    ("free", "free RAM", "CONFIG_NSH_DISABLE_FREE=n"),
];

type Parse<T> = fn(&str) -> Result<T, Unreadable>;

pub struct Captures<'a> {
    bench: &'a Bench,
    /// The options that would build in what is missing.
    wanted: Vec<&'static str>,
}

impl<'a> Captures<'a> {
    pub fn new(bench: &'a Bench) -> Self {
        Self { bench, wanted: Vec::new() }
    }

    /// `None` if the build lacks the command, or once a failure has been reported. A stall ends
    /// the test, since that command still has the shell.
    pub async fn take<T>(
        &mut self,
        command: &str,
        limit_s: u64,
        parse: Parse<T>,
    ) -> Result<Option<T>, Stop> {
        self.take_steady(command, limit_s, parse, |_| true).await
    }

    /// As [`Self::take`], for a sample of one moment. One that is not `good` is forgiven only if
    /// the next two both are.
    pub async fn take_steady<T>(
        &mut self,
        command: &str,
        limit_s: u64,
        parse: Parse<T>,
        is_good: impl Fn(&T) -> bool,
    ) -> Result<Option<T>, Stop> {
        let bench = self.bench;
        let check = format!("cmd {command}");
        bench.doing(command);
        bench.cite(None);
        let look = async || capture(bench, &check, command, limit_s, parse).await;
        let is_sound = |taken: &Result<Option<(T, usize)>, Stop>| {
            taken.as_ref().is_ok_and(|taken| taken.as_ref().is_some_and(|(it, _)| is_good(it)))
        };
        let mut taken = look().await;
        if matches!(taken, Ok(Some(_))) && !is_sound(&taken) {
            taken = look().await;
            if is_sound(&taken) {
                taken = look().await;
            }
            if is_sound(&taken) {
                bench
                    .warn(format_args!("one `{command}` was outside the limits, and two were not"));
            }
        }
        match taken {
            Ok(Some((parsed, bytes))) => {
                bench.pass(&check, format_args!("{bytes} bytes"));
                return Ok(Some(parsed));
            }
            Ok(None) => self.miss(command),
            Err(stall @ Stop::Error { error: BenchError::Stall(_), .. }) => return Err(stall),
            Err(stop) => _ = bench.report::<()>(Err(stop)),
        }
        Ok(None)
    }

    /// What could not be looked at is not passed.
    pub fn require_all(self) -> Result<(), Stop> {
        if self.wanted.is_empty() {
            return Ok(());
        }
        Err(Stop::Skip(format!(
            "the board can be judged only in part; build it with {}",
            self.wanted.join(", ")
        )))
    }

    fn miss(&mut self, command: &str) {
        if let Some((_, shown, option)) = ESSENTIAL.iter().find(|(name, ..)| *name == command) {
            self.bench.untested(shown, capabilities::lack_of(command));
            self.wanted.push(option);
        }
    }
}

/// Gives what was read, and from how many bytes.
async fn capture<T>(
    bench: &Bench,
    check: &str,
    command: &str,
    limit_s: u64,
    parse: Parse<T>,
) -> Result<Option<(T, usize)>, Stop> {
    let Some(output) =
        capabilities::query_parsable(bench, check, command, Duration::from_secs(limit_s), parse)
            .await?
    else {
        return Ok(None);
    };
    bench.cite(Some(bench.save(&file_name(command), &output.raw)?));
    if output.succeeded == Some(false) {
        return Err(Stop::fail(check, format_args!("it failed: {}", output.summary())));
    }
    Ok(Some((parse(&output.raw).or_fail(check)?, output.raw.len())))
}

/// px4bench's: each run of other characters than letters and digits becomes `_`.
fn file_name(command: &str) -> String {
    let words = command.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_") + ".txt"
}

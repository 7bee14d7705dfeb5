//! Runs boot_health's commands, saves what they print and reads it.

use std::time::Duration;

use crate::board::nsh::Unreadable;
use crate::harness::{Bench, OrFail, Stop};
use crate::suite::fitted;

/// The commands without which a board cannot be passed, and what builds each in.
const ESSENTIAL: [(&str, &str); 5] = [
    ("top once", "CONFIG_SYSTEMCMDS_TOP=y"),
    ("work_queue status", "CONFIG_SYSTEMCMDS_WORK_QUEUE=y"),
    ("perf", "CONFIG_SYSTEMCMDS_PERF=y"),
    ("uorb top -1", "CONFIG_SYSTEMCMDS_UORB=y"),
    ("free", "CONFIG_NSH_DISABLE_FREE=n"),
];

pub struct Captures<'a> {
    bench: &'a Bench,
    left_out: Vec<&'static str>,
}

impl<'a> Captures<'a> {
    pub fn new(bench: &'a Bench) -> Self {
        Self { bench, left_out: Vec::new() }
    }

    /// `None` once a failure, or the command's absence, has been reported.
    pub async fn take<T>(
        &mut self,
        command: &'static str,
        limit_s: u64,
        parse: fn(&str) -> Result<T, Unreadable>,
    ) -> Option<T> {
        let (bench, check) = (self.bench, format!("cmd {command}"));
        bench.doing(command);
        bench.cite(None);
        let captured = async {
            let output =
                bench.shell().query(command, Duration::from_secs(limit_s)).await.or_fail(&check)?;
            bench.cite(Some(bench.save(&file_name(command), &output.raw)?));
            if fitted::is_left_out(bench, &check, command, &output).await? {
                self.left_out.push(command);
                return Err(Stop::Skip(format!("this firmware has no `{command}`")));
            }
            if output.succeeded == Some(false) {
                return Err(Stop::fail(&check, format_args!("it failed: {}", output.summary())));
            }
            let parsed = parse(&output.raw).or_fail(&check)?;
            bench.pass(&check, format_args!("{} bytes", output.raw.len()));
            Ok(parsed)
        };
        bench.settle(captured.await)
    }

    /// What could not be looked at is not passed.
    pub fn require_all(self) -> Result<(), Stop> {
        let lacking = ESSENTIAL.iter().filter(|(command, _)| self.left_out.contains(command));
        let options: Vec<_> = lacking.map(|(_, option)| *option).collect();
        if options.is_empty() {
            return Ok(());
        }
        Err(Stop::Skip(format!(
            "the board can be judged only in part; build it with {}",
            options.join(", ")
        )))
    }
}

/// px4bench's: each run of other characters than letters and digits becomes `_`.
fn file_name(command: &str) -> String {
    let words = command.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_") + ".txt"
}

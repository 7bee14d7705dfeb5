//! Tests that a profile spells out, as lists of checks.

mod boot;
mod expectation;
mod host;
mod on_board;
mod written;

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::time::sleep;

use self::expectation::Expectation;

pub use self::written::Check;
use self::written::Probe;
use crate::board::Expected;
use crate::harness::{Bench, DeclaredCheck, Job, Needs, Operator, OrFail, Stop};
use crate::host::switch::Position;
use crate::model::{BenchError, Deadline, PromptKind};
use crate::protocol::params::{self, Params};
use crate::protocol::shell;

#[derive(Clone, Debug)]
pub struct ProfileTest {
    checks: Vec<Check>,
    /// The profile's, where host commands run.
    folder: PathBuf,
}

impl ProfileTest {
    pub fn new(checks: Vec<Check>, folder: &Path) -> Result<Self, String> {
        let mut is_off = false;
        for (index, check) in checks.iter().enumerate() {
            let name = &check.name;
            let is_namesake = |earlier: &Check| earlier.name == *name && !earlier.is_wait();
            if !check.is_wait() && checks.iter().take(index).any(is_namesake) {
                return Err(format!("two checks are named `{name}`"));
            }
            match &check.probe {
                Probe::Host(command) => {
                    is_off = command.power.map_or(is_off, |it| it == Position::Off);
                }
                Probe::Ask(_) | Probe::Input(_) | Probe::Wait(_) => {}
                _ if is_off => {
                    return Err(format!("`{name}` needs the board, which is switched off"));
                }
                _ => {}
            }
        }
        if is_off {
            Err("the board is left switched off; add a command with `power: On`".to_owned())
        } else if checks.is_empty() {
            Err("`checks` is empty".to_owned())
        } else if checks.iter().all(Check::is_wait) {
            Err("`checks` only waits, and checks nothing".to_owned())
        } else {
            Ok(Self { checks, folder: folder.to_owned() })
        }
    }

    pub fn needs(&self) -> Needs {
        let has = |is: fn(&Probe) -> bool| self.checks.iter().any(|check| is(&check.probe));
        let mut needs = Needs::empty();
        needs.set(
            Needs::HOST_COMMANDS,
            has(|probe| matches!(probe, Probe::Host(_) | Probe::Script(_))),
        );
        needs.set(Needs::OPERATOR, has(|probe| matches!(probe, Probe::Ask(_) | Probe::Input(_))));
        needs
    }

    fn shell_lines(&self) -> impl Iterator<Item = &str> {
        self.checks.iter().filter_map(|check| match &check.probe {
            Probe::Nsh(shell) => Some(shell.line.as_str()),
            _ => None,
        })
    }

    /// No output is left driven when the test has ended.
    async fn journal_output_params(&self, bench: &Bench) -> Result<(), Stop> {
        let mut before = Params::new();
        for name in self.shell_lines().flat_map(shell::output_params) {
            let value = params::read_if_present(bench.link(), &name).await.or_fail("journal")?;
            before.extend(value.map(|value| (name, value)));
        }
        if before.is_empty() {
            return Ok(());
        }
        bench.board.journal_params(before, true).await.or_fail("journal")
    }

    /// Every check is made, whatever the others found: a later command may switch a relay back.
    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        if self.needs().contains(Needs::HOST_COMMANDS) && !bench.permissions.host_commands {
            return Err(Stop::skip("it runs host commands, which need --allow-host-commands"));
        }
        if let Some(how) = self.drives_outputs().filter(|_| !bench.permissions.outputs) {
            return Err(Stop::skip(format_args!("{how}, which needs --allow-outputs")));
        }
        self.journal_output_params(bench).await?;
        let mut absence = None;
        let mut skip = None;
        let unanswered = |question| format!("nobody answered: {question}");
        for (done, Check { name, probe, expectation }) in self.checks.iter().enumerate() {
            bench.advance(name, done, self.checks.len());
            bench.cite(None);
            let made = match probe {
                Probe::Nsh(line) => line.check(bench, name, expectation).await,
                Probe::Topic(field) => field.check(bench, name, expectation).await,
                Probe::Param(param) => on_board::check_param(bench, name, param, expectation).await,
                Probe::Ask(question) => {
                    if !ask(bench, name, question).await {
                        skip.get_or_insert(unanswered(question));
                    }
                    Ok(())
                }
                Probe::Input(question) => {
                    if !take_input(bench, name, question, expectation).await {
                        skip.get_or_insert(unanswered(question));
                    }
                    Ok(())
                }
                Probe::Reboot => match boot::reboot(bench, name).await {
                    // The later checks count on it.
                    Err(Stop::Skip(cause)) => return Err(Stop::Skip(cause)),
                    rebooted => rebooted,
                },
                Probe::Script(script) => {
                    match Box::pin(script.check(bench, name, &self.folder)).await {
                        Err(Stop::Skip(cause)) => {
                            skip.get_or_insert(cause);
                            Ok(())
                        }
                        checked => checked,
                    }
                }
                Probe::Wait(length) => {
                    wait(bench, *length).await;
                    Ok(())
                }
                Probe::Host(command) => {
                    if command.power.is_some() {
                        absence.get_or_insert_with(|| bench.board.expect(Expected::Absence));
                    }
                    let made = command.check(bench, name, expectation, &self.folder).await;
                    absence.take_if(|_| command.power == Some(Position::On));
                    if matches!(made, Err(Stop::Error { error: BenchError::Host(_), .. })) {
                        bench.distrust_jig();
                    }
                    made
                }
            };
            bench.report(made);
        }
        skip.map_or(Ok(()), |reason| Err(Stop::Skip(reason)))
    }
}

impl Job for ProfileTest {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        self.run(bench).boxed()
    }

    fn drives_outputs(&self) -> Option<String> {
        self.shell_lines().find_map(|line| Some(format!("`{line}` {}", shell::hazard(line)?)))
    }

    fn declared_checks(&self) -> Vec<DeclaredCheck> {
        let checks = self.checks.iter().filter(|check| !check.is_wait());
        checks.map(|check| check.expectation.declare(&check.name)).collect()
    }
}

/// Whether there was an answer.
async fn ask(bench: &Bench, name: &str, question: &str) -> bool {
    let Some(typed) = bench.operator.ask(name, question, PromptKind::YesNo).await else {
        return false;
    };
    let agrees = Operator::is_yes(&typed);
    bench.check(name, agrees, format_args!("{question} {}", if agrees { "Yes" } else { "No" }));
    true
}

/// Whether there was an answer. A slip of the finger is asked about again, and fails no board.
async fn take_input(bench: &Bench, name: &str, question: &str, wanted: &Expectation) -> bool {
    const TRIES: usize = 3;
    let mut body = question.to_owned();
    for _ in 0..TRIES {
        let kind = PromptKind::Text { default: String::new() };
        let Some(typed) = bench.operator.ask(name, &body, kind).await else { break };
        if !typed.is_empty() && !wanted.lacks_number(&typed) {
            wanted.judge_text(bench, name, &typed, &typed);
            return true;
        }
        body = format!("{question}\n`{typed:.40}` cannot be read. A number is written as 4.95.");
    }
    false
}

async fn wait(bench: &Bench, length: Duration) {
    let deadline = Deadline::after(length);
    while !deadline.has_passed() {
        bench.advance("waiting", deadline.elapsed().as_secs() as usize, length.as_secs() as usize);
        sleep(deadline.remaining().min(Duration::from_secs(1))).await;
    }
}

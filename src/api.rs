//! The whole public interface: the program, and what a test of your own needs.

use std::fmt::Display;
use std::marker::PhantomData;
use std::ops::RangeInclusive;
use std::process::ExitCode;
use std::time::Duration;

use clap::{ArgMatches, Command};

use crate::cli;
use crate::harness::{self, OrFail, TestKind};
use crate::model::{BenchError, Measurement};
use crate::protocol::params;
use crate::protocol::shell::hazard;
use crate::suite;
use crate::text;

/// The `fmubench` program, with any tests of your own.
#[derive(Debug, Default)]
pub struct Program {
    user_tests: Vec<TestKind>,
}

impl Program {
    /// Adds a test to the end of the default suite. Flags, profiles and the console know it by
    /// its name, like any other.
    #[must_use]
    pub fn with_test<T: Test>(mut self) -> Self {
        self.user_tests.push(TestKind::of::<UserTest<T>>());
        self
    }

    /// Runs with this process's arguments. Call it once, from `main`.
    #[must_use]
    pub fn run(self) -> ExitCode {
        cli::main(suite::register(self.user_tests))
    }
}

/// A test of your own. Nothing that it changes on the board is put back.
pub trait Test: Send + Sync + 'static {
    /// In lower case, with `_` between words.
    const NAME: &str;
    /// One line, for the help and the console.
    const ABOUT: &str;

    /// The test passes if it makes at least one check, and none fails.
    fn run(bench: &Bench) -> impl Future<Output = Result<(), Stop>> + Send;
}

/// The board under test, and the record of what is found.
#[derive(Debug)]
pub struct Bench(harness::Bench);

/// Ends a test early. Pass it up with `?`, and it is reported.
#[derive(Debug)]
pub struct Stop(harness::Stop);

impl Stop {
    /// The test does not apply to this board.
    pub fn skip(reason: impl Display) -> Self {
        Self(harness::Stop::Skip(text::one_line(&reason.to_string())))
    }
}

impl Bench {
    /// What an nsh command prints, without escape codes. Over a lossy link it may be run more
    /// than once.
    ///
    /// Any line is allowed that cannot arm the board or drive an output. That includes `param set`
    /// and `rm`, whose effects stay after the test. A `reboot` fails the test, as an unexpected one.
    ///
    /// # Errors
    ///
    /// If it fails, outlasts `limit`, or could arm the board or drive its outputs.
    pub async fn shell(&self, line: &str, limit: Duration) -> Result<String, Stop> {
        let output = match hazard(line) {
            Some(effect) => Err(BenchError::host(format!("`{line}` {effect}, and is refused"))),
            None => self.0.shell().query(line, limit).await,
        };
        let text = output.and_then(|output| match output.succeeded {
            Some(false) => Err(BenchError::board(format_args!("it failed: {}", output.summary()))),
            _ => Ok(output.text()),
        });
        text.or_fail(format_args!("cmd {line}")).map_err(Stop)
    }

    /// A parameter's value.
    ///
    /// # Errors
    ///
    /// If the board has no such parameter, or does not answer.
    pub async fn parameter(&self, name: &str) -> Result<f64, Stop> {
        params::read(self.0.link(), name)
            .await
            .map(params::Value::as_f64)
            .or_fail(name)
            .map_err(Stop)
    }

    /// Records a check.
    pub fn check(&self, name: &str, passed: bool, detail: impl Display) {
        self.0.check(name, passed, detail);
    }

    /// Records a figure, and a check that it lies within its limits.
    pub fn measure(&self, name: &str, value: f64, unit: &str, limits: RangeInclusive<f64>) {
        let (min, max) = limits.into_inner();
        let mut measurement = Measurement::new(name, value, unit);
        measurement.min = Some(min).filter(|&min| min != f64::NEG_INFINITY);
        measurement.max = Some(max).filter(|&max| max != f64::INFINITY);
        self.0.judge(measurement, format_args!("{value} {unit} (limits {min} to {max})"));
    }
}

/// A test of your own as the registry takes it: with no options.
struct UserTest<T>(PhantomData<T>);

impl<T: Test> harness::Test for UserTest<T> {
    const NAME: &str = T::NAME;
    const ABOUT: &str = T::ABOUT;

    async fn run(&self, bench: &harness::Bench) -> Result<(), harness::Stop> {
        T::run(&Bench(bench.clone())).await.map_err(|Stop(stop)| stop)
    }
}

impl<T> clap::Args for UserTest<T> {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

impl<T> clap::FromArgMatches for UserTest<T> {
    fn from_arg_matches(_: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(PhantomData))
    }

    fn update_from_arg_matches(&mut self, _: &ArgMatches) -> Result<(), clap::Error> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Command;
    use crate::engine::tests::fixture::Fixture;
    use crate::harness::PlannedTest;
    use crate::model::Exit;

    struct ShellTest;

    impl Test for ShellTest {
        const NAME: &str = "nosy";
        const ABOUT: &str = "Looks, and then tries to arm";

        async fn run(bench: &Bench) -> Result<(), Stop> {
            let limit = Duration::from_secs(5);
            bench.measure(
                "airframe",
                bench.parameter("SYS_AUTOSTART").await?,
                "",
                4000.0..=f64::INFINITY,
            );
            bench.check(
                "arch",
                bench.shell("ver all", limit).await?.contains("VIRTUAL"),
                "as expected",
            );
            bench.shell("commander arm -f", limit).await.map(drop)
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_test_of_ones_own_can_look_but_cannot_arm() {
        static NOSY: TestKind = TestKind::of::<UserTest<ShellTest>>();
        let fixture = Fixture::with(&[]);
        let mut plan = fixture.plan("boot_health");
        plan.tests = vec![PlannedTest::new(&NOSY)];
        let ran = fixture.drive(Command::Run(plan), |_, _| {}).await;
        ran.assert(Exit::Error, "[PASS] airframe: 4001");
        ran.assert(Exit::Error, "[PASS] arch");
        assert_eq!(fixture.board.state().times_armed, 0);
    }
}

//! A test: its options are its fields, and all else about it is declared beside them.

use std::fmt::{self, Debug};
use std::sync::Arc;

use clap::{ArgMatches, Args, Command, FromArgMatches};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::{Bench, Stop};
use crate::board::restore::{Restored, Unrestored};
use crate::model::BenchError;

/// What a test needs beyond one link to a board.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    SecondLink,
    /// Someone to pull the USB cable.
    Cable,
    /// A jumper across a UART.
    Jumper,
    /// Consent to arm, in simulation.
    Arming,
    /// Someone to answer a question.
    Operator,
    /// Consent to run programs on the host.
    HostCommands,
    /// That no test before it has failed: it readies a good board to leave the bench.
    NoFailure,
}

pub trait Test: Args + FromArgMatches + Send + Sync + 'static {
    const NAME: &str;
    const ABOUT: &str;
    const NEEDS: Needs = Needs::Nothing;
    /// It restarts the board, which would end a log that the user has running.
    const REBOOTS: bool = false;
    /// The check that fails when there is no board.
    const CONNECT_CHECK: &str = "connect";

    /// Fails only if an option has no default.
    fn with_defaults() -> Result<Self, BenchError> {
        let matches =
            Self::augment_args(Command::new(Self::NAME)).try_get_matches_from([Self::NAME]);
        let test = matches.and_then(|matches| Self::from_arg_matches(&matches));
        test.map_err(|error| BenchError::cannot(format_args!("set up {}", Self::NAME), error))
    }

    /// Whatever this journals is restored by the engine afterwards, however it ends.
    fn run(&self, bench: &Bench) -> impl Future<Output = Result<(), Stop>> + Send;

    /// Reports that restore as checks, for a test whose verdict includes it.
    fn judge_restore(&self, _bench: &Bench, _restore: &Result<Restored, Unrestored>) {}
}

/// A check that a profile spells out, and the limits that it sets for its figure.
#[derive(Clone, Debug, PartialEq)]
pub struct DeclaredCheck {
    pub check: String,
    pub min: Option<f64>,
    pub max: Option<f64>,
}

/// Work on one board, such as a test with its options set.
pub trait Job: Send + Sync {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>>;
    fn finish(&self, _bench: &Bench, _restore: &Result<Restored, Unrestored>) {}

    /// How it drives an output, if that is known before it starts.
    fn drives_outputs(&self) -> Option<String> {
        None
    }

    fn declared_checks(&self) -> Vec<DeclaredCheck> {
        Vec::new()
    }
}

impl Debug for dyn Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Job")
    }
}

impl<T: Test> Job for T {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        self.run(bench).boxed()
    }

    fn finish(&self, bench: &Bench, restore: &Result<Restored, Unrestored>) {
        self.judge_restore(bench, restore);
    }
}

/// A line of the registry.
#[derive(Clone, Copy, Debug)]
pub struct TestKind {
    pub name: &'static str,
    pub about: &'static str,
    pub needs: Needs,
    pub reboots: bool,
    pub connect_check: &'static str,
    augment: fn(Command) -> Command,
    source: JobSource,
}

#[derive(Clone, Copy, Debug)]
enum JobSource {
    Flags(fn(&ArgMatches) -> Result<Arc<dyn Job>, clap::Error>),
    Profile(&'static Arc<dyn Job>),
}

impl TestKind {
    pub const fn of<T: Test>() -> Self {
        Self {
            name: T::NAME,
            about: T::ABOUT,
            needs: T::NEEDS,
            reboots: T::REBOOTS,
            connect_check: T::CONNECT_CHECK,
            augment: T::augment_args,
            source: JobSource::Flags(|matches| Ok(Arc::new(T::from_arg_matches(matches)?))),
        }
    }

    /// For a job that is made in code and has no flags. It may restart the board.
    pub const fn unlisted(name: &'static str, needs: Needs) -> Self {
        Self {
            name,
            about: "",
            needs,
            reboots: true,
            connect_check: "connect",
            augment: |command| command,
            source: JobSource::Flags(|_| {
                Err(clap::Error::new(clap::error::ErrorKind::InvalidSubcommand))
            }),
        }
    }

    /// For a job that a profile spells out. A profile is read once, and its tests then last as
    /// long as the registry's do.
    pub fn written(
        name: &str,
        about: &'static str,
        needs: Needs,
        job: impl Job + 'static,
    ) -> &'static Self {
        let source = JobSource::Profile(Box::leak(Box::new(Arc::new(job) as Arc<dyn Job>)));
        let unlisted = Self::unlisted(name.to_owned().leak(), needs);
        Box::leak(Box::new(Self { about, source, ..unlisted }))
    }

    /// The test's own flags, with their help and defaults.
    pub fn command(&self) -> Command {
        (self.augment)(Command::new(self.name)).about(self.about).long_about(None)
    }

    /// `arguments` are flags of [`Self::command`].
    pub fn job(&self, arguments: &[String]) -> Result<Arc<dyn Job>, clap::Error> {
        let command = self.command().no_binary_name(true).disable_help_flag(true);
        match self.source {
            JobSource::Flags(build) => build(&command.try_get_matches_from(arguments)?),
            JobSource::Profile(job) => Ok(job.clone()),
        }
    }
}

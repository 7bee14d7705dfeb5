//! A test: its options are its fields, and all else about it is declared beside them.

use std::borrow::Cow;
use std::sync::Arc;

use clap::{ArgMatches, Args, Command, FromArgMatches};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::{Bench, Job, Stop};
use crate::board::restore::{Restored, Unrestored};
use crate::model::{BenchError, Capabilities};

bitflags::bitflags! {
    /// What a test needs beyond one link to a board.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Needs: u16 {
        const SECOND_LINK = 1;
        /// Someone to pull the USB cable.
        const CABLE = 1 << 1;
        /// A jumper across a UART.
        const JUMPER = 1 << 2;
        /// Consent to arm, in simulation.
        const ARMING = 1 << 3;
        /// Someone to answer a question.
        const OPERATOR = 1 << 4;
        /// Consent to run programs on the host.
        const HOST_COMMANDS = 1 << 5;
        /// That no test before it has failed: it readies a good board to leave the bench.
        const NO_FAILURE = 1 << 6;
        /// Someone to turn the board.
        const HANDS = 1 << 7;
        /// Something on the connector that it tests.
        const DEVICE = 1 << 8;
        /// Consent to move real outputs.
        const OUTPUTS = 1 << 9;
        /// A switch for the board's power.
        const POWER = 1 << 10;
    }
}

pub trait Test: Args + FromArgMatches + Send + Sync + 'static {
    const NAME: &str;
    const ABOUT: &str;
    const NEEDS: Needs = Needs::empty();
    /// It restarts the board, which would end a log that the user has running.
    const REBOOTS: bool = false;
    /// False only if none of its shell commands can arm the board, whatever its options are.
    const CAN_CAUSE_ARMING: bool = true;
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

    /// The uptime, in seconds, that it waits for before it looks at the board.
    fn settle_seconds(&self) -> f64 {
        0.0
    }

    /// On such a board it changes no topic, stack or heap, and itself prints nothing to `dmesg`.
    fn leaves_no_trace(&self, _board: &Capabilities) -> bool {
        false
    }

    /// Reports that restore as checks, for a test whose verdict includes it.
    fn judge_restore(&self, _bench: &Bench, _restore: &Result<Restored, Unrestored>) {}
}

impl<T: Test> Job for T {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        self.run(bench).boxed()
    }

    fn finish(&self, bench: &Bench, restore: &Result<Restored, Unrestored>) {
        self.judge_restore(bench, restore);
    }

    fn reboots(&self) -> bool {
        T::REBOOTS
    }

    fn can_cause_arming(&self) -> bool {
        T::CAN_CAUSE_ARMING
    }

    fn settle_seconds(&self) -> f64 {
        Test::settle_seconds(self)
    }

    fn leaves_no_trace(&self, board: &Capabilities) -> bool {
        Test::leaves_no_trace(self, board)
    }
}

/// A line of the registry, or a test that a profile or a campaign has made.
#[derive(Clone, Debug)]
pub struct TestKind {
    name: Cow<'static, str>,
    pub about: &'static str,
    pub needs: Needs,
    pub connect_check: &'static str,
    /// The name or the file of the profile that spells it out.
    pub profile: Option<String>,
    source: JobSource,
}

#[derive(Clone, Debug)]
enum JobSource {
    Flags {
        augment: fn(Command) -> Command,
        build: fn(&ArgMatches) -> Result<Arc<dyn Job>, clap::Error>,
    },
    Given(Arc<dyn Job>),
    /// Only its name is known, from the record of a run.
    Recorded,
}

impl TestKind {
    pub const fn of<T: Test>() -> Self {
        Self {
            name: Cow::Borrowed(T::NAME),
            about: T::ABOUT,
            needs: T::NEEDS,
            connect_check: T::CONNECT_CHECK,
            profile: None,
            source: JobSource::Flags {
                augment: T::augment_args,
                build: |matches| Ok(Arc::new(T::from_arg_matches(matches)?)),
            },
        }
    }

    /// For a job that is made already, and so has no flags.
    pub fn of_job(name: &str, about: &'static str, needs: Needs, job: Arc<dyn Job>) -> Self {
        Self { about, needs, source: JobSource::Given(job), ..Self::recorded(name) }
    }

    /// For showing a finished run. It cannot be run.
    pub fn recorded(name: &str) -> Self {
        let name = Cow::Owned(name.to_owned());
        Self {
            name,
            about: "",
            needs: Needs::empty(),
            connect_check: "connect",
            profile: None,
            source: JobSource::Recorded,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is in the registry, rather than made by a profile or a campaign.
    pub fn is_registered(&self) -> bool {
        matches!(self.source, JobSource::Flags { .. })
    }

    /// The test's own flags, with their help and defaults.
    pub fn command(&self) -> Command {
        let bare = Command::new(self.name().to_owned());
        let command = match self.source {
            JobSource::Flags { augment, .. } => augment(bare),
            JobSource::Given(_) | JobSource::Recorded => bare,
        };
        command.about(self.about).long_about(None)
    }

    /// `arguments` are flags of [`Self::command`].
    pub fn job(&self, arguments: &[String]) -> Result<Arc<dyn Job>, clap::Error> {
        let command = self.command().no_binary_name(true).disable_help_flag(true);
        match &self.source {
            JobSource::Flags { build, .. } => build(&command.try_get_matches_from(arguments)?),
            JobSource::Given(job) => Ok(job.clone()),
            JobSource::Recorded => Err(clap::Error::new(clap::error::ErrorKind::InvalidSubcommand)),
        }
    }
}

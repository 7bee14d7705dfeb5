//! `fmubench test NAME`: a subcommand for each line of the registry, with that test's own flags.

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, FromArgMatches};

use super::connection::{CONNECTION_HELP, CONNECTION2_HELP, LinkFlags};
use super::run::RunFlags;
use super::{baseline, job};
use crate::engine::{self, RunKind};
use crate::harness::{Needs, PlannedTest, Test};
use crate::link::{Endpoint, Transport};
use crate::model::Exit;
use crate::report::Layout;
use crate::suite::{self, BootHealth};
use crate::terminal;

#[derive(Debug)]
pub enum Args {
    OnBoard(Box<(PlannedTest, Common)>),
    Baseline(baseline::Flags),
}

#[derive(Debug, clap::Args)]
pub struct Common {
    #[arg(help = CONNECTION_HELP)]
    connection: Endpoint,
    #[arg(help = CONNECTION2_HELP)]
    connection2: Option<Endpoint>,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    link: LinkFlags,
}

pub async fn run(args: Args) -> Exit {
    let (test, Common { connection, connection2, run, link }) = match args {
        Args::OnBoard(on_board) => *on_board,
        Args::Baseline(flags) => return baseline::run(&flags),
    };
    let setup = link.setup(connection.clone(), connection2);
    let name = test.kind.name();
    let needs = test.kind.needs;
    if needs.contains(Needs::SECOND_LINK) && setup.second_connection.is_none() {
        return terminal::setup_error(format_args!(
            "{name} needs CONNECTION2, a second link to the board"
        ));
    }
    let is_network = matches!(setup.connection.endpoint.transport, Transport::Network { .. });
    if needs.contains(Needs::CABLE) && is_network && setup.equipment.switches.usb.is_none() {
        return terminal::setup_error(format_args!(
            "{name} needs the board's USB serial port, not {connection}"
        ));
    }
    let command = engine::Command::Run(run.plan(RunKind::Single, vec![test]));
    job::run(setup, command, Layout::Single).await
}

impl clap::Args for Args {
    fn augment_args(command: Command) -> Command {
        let tests = suite::all().map(|test| {
            let mut command = Common::augment_args(test.command());
            if test.name() == BootHealth::NAME {
                let optional = |argument: Arg| {
                    if argument.is_required_set() {
                        argument.required(false).required_unless_present("baseline")
                    } else {
                        argument
                    }
                };
                // `mut_arg` would move the argument behind CONNECTION2.
                command = baseline::Flags::augment_args(command).mut_args(optional);
            }
            command.about(test.about)
        });
        command
            .about("Run one test without the console")
            .subcommands(tests)
            .subcommand_required(true)
            .arg_required_else_help(true)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Args {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let invalid =
            |cause: &dyn std::fmt::Display| clap::Error::raw(ErrorKind::InvalidValue, cause);
        let (name, matches) =
            matches.subcommand().ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))?;
        if name == BootHealth::NAME && matches.contains_id("baseline") {
            return baseline::Flags::from_arg_matches(matches).map(Self::Baseline);
        }
        let mut test = PlannedTest::new(suite::find(name).map_err(|unknown| invalid(&unknown))?);
        for option in test.kind.command().get_arguments() {
            let id = option.get_id().as_str();
            if matches.value_source(id) == Some(ValueSource::CommandLine) {
                let values = matches.get_raw(id).into_iter().flatten();
                let value =
                    values.map(|value| value.to_string_lossy()).collect::<Vec<_>>().join(",");
                test.set(option.get_long().unwrap_or(id), &value).map_err(|bad| invalid(&bad))?;
            }
        }
        Ok(Self::OnBoard(Box::new((test, Common::from_arg_matches(matches)?))))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|args| *self = args)
    }
}

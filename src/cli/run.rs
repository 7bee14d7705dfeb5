//! `fmubench run`, and the suite's flags, which the console takes too.

use std::path::PathBuf;
use std::time::Duration;

use super::connection::{CONNECTION_HELP, CONNECTION2_HELP, LinkFlags};
use super::gate::GateFlags;
use super::{bisect, job};
use crate::compare;
use crate::engine::{Command, Plan, RunKind};
use crate::harness::{Needs, Permissions, PlannedTest, TestKind, options};
use crate::link::Endpoint;
use crate::model::Exit;
use crate::profile::Profile;
use crate::report::Layout;
use crate::station::Serial;
use crate::suite;
use crate::terminal;

/// Run the suite without the console
#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(help = CONNECTION_HELP)]
    connection: Endpoint,
    #[arg(help = CONNECTION2_HELP)]
    connection2: Option<Endpoint>,
    /// Fail the run if anything is worse than in this earlier run, or folder of runs
    #[arg(long, value_name = "RUN")]
    baseline: Option<PathBuf>,
    /// Exit as `git bisect run` wants: 125 if the commit does not build, 128 if the bench is at fault
    #[arg(long)]
    bisect: bool,
    /// The board's serial number, for the reports and a profile's scripts
    #[arg(long)]
    serial: Option<Serial>,
    #[command(flatten)]
    suite: SuiteFlags,
    #[command(flatten)]
    link: LinkFlags,
}

/// The flags that a suite and a single test share.
#[derive(Clone, Debug, clap::Args)]
pub struct RunFlags {
    /// Folder under which reports are written
    #[arg(long, default_value = "bench_reports", value_name = "DIR")]
    report_dir: PathBuf,
    /// Fail a test that takes longer [default: fail one that makes no progress for 900 s]
    #[arg(long, value_parser = options::seconds, value_name = "SECONDS")]
    per_test_timeout: Option<Duration>,
    /// Arm, in simulation, without asking: nothing may be connected to the board's outputs
    #[arg(long)]
    allow_arming: bool,
    /// Let output_sweep and a profile drive the board's real outputs: take the propellers off first
    #[arg(long)]
    allow_outputs: bool,
    /// Start logs and reboot even where that makes PX4 delete old logs
    #[arg(long)]
    allow_log_deletion: bool,
}

#[derive(Clone, Debug, clap::Args)]
pub struct SuiteFlags {
    /// quick, release, end-of-line, soak, bring-up, or a RON file; the other flags override it
    #[arg(long, value_name = "NAME|FILE")]
    profile: Option<PathBuf>,
    /// Let the profile's own checks run programs on this computer
    #[arg(long)]
    allow_host_commands: bool,
    /// Tests to skip, separated by commas
    #[arg(long, value_delimiter = ',', value_name = "TESTS")]
    skip: Vec<String>,
    /// Run just these tests, in this order
    #[arg(long, value_delimiter = ',', value_name = "TESTS")]
    only: Vec<String>,
    /// Tests whose skip is a failure
    #[arg(long, value_delimiter = ',', value_name = "TESTS")]
    require: Vec<String>,
    /// Set one of a test's options, as `fmubench test NAME --help` lists them
    #[arg(long = "set", value_name = "TEST.OPTION=VALUE")]
    settings: Vec<String>,
    /// Stop at the first test that fails
    #[arg(long)]
    stop_on_fail: bool,
    /// Go on after a failure, even if the profile says to stop
    #[arg(long, conflicts_with = "stop_on_fail")]
    keep_going: bool,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    pub gate: GateFlags,
}

pub async fn run(args: Args) -> Exit {
    let setup = args.link.setup(args.connection.clone(), args.connection2.clone());
    match args.plan(setup.second_connection.is_some()) {
        Ok(plan) if args.bisect => bisect::run(setup, Command::Run(plan)).await,
        Ok(plan) => job::run(setup, Command::Run(plan), Layout::Suite).await,
        Err(cause) => terminal::setup_error(cause),
    }
}

impl Args {
    fn plan(&self, has_second_link: bool) -> Result<Plan, Box<dyn std::error::Error>> {
        let plan = self.suite.plan(has_second_link)?;
        let plan = Plan {
            may_reorder: plan.profile.is_none() && self.suite.only.is_empty() && !plan.stop_on_fail,
            serial: self.serial.as_ref().map(Serial::to_string),
            slot: Some(self.connection.to_string()),
            baseline: self.baseline.clone(),
            ..plan
        };
        if let Some((pattern, serial)) = plan.serial_pattern().zip(plan.serial.as_ref()) {
            pattern.admit(serial)?;
        }
        if let Some(baseline) = &plan.baseline {
            compare::regression::admit(baseline, &plan.report_dir)
                .map_err(|cause| format!("--baseline: {cause}"))?;
        }
        Ok(plan)
    }
}

impl RunFlags {
    pub fn plan(&self, kind: RunKind, tests: Vec<PlannedTest>) -> Plan {
        Plan {
            permissions: Permissions {
                arming: self.allow_arming,
                outputs: self.allow_outputs,
                log_deletion: self.allow_log_deletion,
                ..Permissions::default()
            },
            per_test_timeout: self.per_test_timeout,
            ..Plan::new(kind, tests, self.report_dir.clone())
        }
    }
}

impl SuiteFlags {
    /// The same flags for another profile, less those that named the first one's tests.
    pub fn with_profile(&self, profile: Option<PathBuf>) -> Self {
        if profile == self.profile {
            return self.clone();
        }
        Self { profile, skip: Vec::new(), only: Vec::new(), require: Vec::new(), ..self.clone() }
    }

    pub fn plan(&self, has_second_link: bool) -> Result<Plan, String> {
        let profile = self.profile.as_deref().map(Profile::load).transpose();
        let profile = profile.map_err(|bad| bad.to_string())?;
        let planned = profile.as_ref().map_or(&[][..], |profile| &profile.tests);
        let named = |flag, names| named(flag, names, planned);
        let only = named("--only", &self.only)?;
        let mut tests = match &profile {
            Some(profile) if only.is_empty() => profile.queue(has_second_link),
            Some(profile) => picked(&only, &profile.tests),
            None if only.is_empty() => suite::default_suite(has_second_link),
            None => picked(&only, &[]),
        };
        let skipped = named("--skip", &self.skip)?;
        let required = named("--require", &self.require)?;
        for test in &mut tests {
            test.skipped |= skipped.iter().any(|kind| kind.name() == test.kind.name());
            test.required |= required.iter().any(|kind| kind.name() == test.kind.name());
        }
        if let Some(kind) = required
            .iter()
            .find(|kind| !tests.iter().any(|test| test.kind.name() == kind.name() && !test.skipped))
        {
            return Err(format!("--require: {} is not among the tests that will run", kind.name()));
        }
        for setting in &self.settings {
            apply(setting, &mut tests).map_err(|cause| format!("--set {setting}: {cause}"))?;
        }
        let runs_programs =
            |test: &&PlannedTest| test.kind.needs.contains(Needs::HOST_COMMANDS) && !test.skipped;
        if let Some(test) = tests.iter().find(runs_programs).filter(|_| !self.allow_host_commands) {
            let name = test.kind.name();
            return Err(format!(
                "the profile's test {name} runs programs on this computer; read them, and then \
                 add --allow-host-commands or --skip {name}"
            ));
        }
        for test in tests.iter().filter(|test| !test.skipped && !self.run.allow_outputs) {
            if let Some(how) = test.job().ok().and_then(|job| job.drives_outputs()) {
                let name = test.kind.name();
                return Err(format!(
                    "in the profile's test {name}, {how}; take the propellers off, and then add \
                     --allow-outputs, or else --skip {name}"
                ));
            }
        }
        let plan = self.run.plan(RunKind::Suite(self.gate.choice()), tests);
        let profile_stops = profile.as_ref().is_some_and(|profile| profile.stop_on_fail);
        Ok(Plan {
            stop_on_fail: self.stop_on_fail || (profile_stops && !self.keep_going),
            profile,
            permissions: Permissions {
                host_commands: self.allow_host_commands,
                ..plan.permissions
            },
            ..plan
        })
    }
}

/// The tests of these kinds, as `planned` has them if it has them at all.
fn picked(kinds: &[TestKind], planned: &[PlannedTest]) -> Vec<PlannedTest> {
    let of_kind = |kind: &TestKind| {
        let found: Vec<_> =
            planned.iter().filter(|it| it.kind.name() == kind.name()).cloned().collect();
        if found.is_empty() { vec![PlannedTest::new(kind)] } else { found }
    };
    kinds.iter().flat_map(of_kind).collect()
}

fn named(flag: &str, names: &[String], planned: &[PlannedTest]) -> Result<Vec<TestKind>, String> {
    let names = names.iter().filter(|name| !name.trim().is_empty());
    names
        .map(|name| {
            suite::find_with(name, planned).cloned().map_err(|unknown| format!("{flag}: {unknown}"))
        })
        .collect()
}

/// A setting for a test that is not in the queue is checked all the same.
fn apply(setting: &str, tests: &mut [PlannedTest]) -> Result<(), Box<dyn std::error::Error>> {
    let parts =
        setting.split_once('=').and_then(|(path, value)| Some((path.split_once('.')?, value)));
    let ((test, option), value) = parts.ok_or("expected TEST.OPTION=VALUE")?;
    let kind = suite::find_with(test, tests)?.clone();
    PlannedTest::new(&kind).set(option, value)?;
    for test in tests.iter_mut().filter(|test| test.kind.name() == kind.name()) {
        test.set(option, value)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    fn plan(flags: &str) -> Plan {
        try_plan(flags).unwrap()
    }

    fn try_plan(flags: &str) -> Result<Plan, String> {
        #[derive(Parser)]
        struct Line {
            #[command(flatten)]
            suite: SuiteFlags,
        }
        Line::parse_from(flags.split(' ')).suite.plan(false)
    }

    #[test]
    fn a_profile_sets_the_plan_but_grants_nothing() {
        let Plan { tests, profile, stop_on_fail, permissions, .. } =
            plan("run --profile end-of-line");
        assert!(stop_on_fail && tests.iter().all(|test| test.required));
        assert_eq!(
            (profile.as_ref().map(|it| it.name.as_str()), permissions),
            (Some("end-of-line"), Permissions::default())
        );
    }

    #[test]
    fn a_profiles_own_tests_are_named_and_granted_like_any_other() {
        let with =
            |flags| plan(&format!("run --profile profiles/examples/power-switch.ron {flags}"));
        assert!(with("--skip cold-boot").tests[0].skipped);
        let Plan { tests, permissions, .. } = with("--only cold_boot --allow-host-commands");
        assert!(tests.len() == 1 && permissions.host_commands);
    }

    #[test]
    fn a_profile_that_drives_an_output_needs_its_own_flag() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let check = r#"Nsh(name: "on", command: "param set COM_PREARM_MODE 2")"#;
        std::fs::write(
            &file,
            format!(r#"(version: 1, tests: [(test: "servo", checks: [{check}])])"#),
        )
        .unwrap();
        let with = |flags| try_plan(&format!("run --profile {} {flags}", file.path().display()));
        assert!(with("--allow-arming").unwrap_err().contains("add --allow-outputs"));
        assert!(with("--allow-outputs").unwrap().permissions.outputs);
        assert!(!with("--skip servo").unwrap().permissions.outputs);
    }

    #[test]
    fn only_an_order_that_nobody_chose_may_change() {
        #[derive(Parser)]
        struct Line {
            #[command(flatten)]
            args: Args,
        }
        let may_reorder = |flags: &str| {
            let line = Line::parse_from(format!("run sim: {flags}").split(' '));
            line.args.plan(false).unwrap().may_reorder
        };
        assert!(may_reorder("--skip flight_mission"));
        for flags in ["--only boot_health,storage_stress", "--profile quick", "--stop-on-fail"] {
            assert!(!may_reorder(flags), "{flags}");
        }
    }

    #[test]
    fn flags_override_a_profile() {
        let Plan { tests, stop_on_fail, .. } = plan(
            "run --profile end-of-line --keep-going --only reboot_loop,param_stress,soak \
             --skip soak --set reboot_loop.iterations=7",
        );
        let arguments: Vec<_> = tests.iter().map(|test| test.arguments().join(" ")).collect();
        assert_eq!(arguments, ["--iterations=7", "--iterations=5", ""]);
        assert!(!stop_on_fail && tests[2].skipped);
    }
}

//! Holds the manual's two generated pages to the code. `UPDATE_EXPECT=1 cargo test reference`
//! writes them again.

use std::collections::BTreeSet;
use std::fmt::Write;

use clap::{Arg, Args, Command, CommandFactory};
use expect_test::expect_file;
use regex::Regex;

use super::Cli;
use super::connection::{CONNECTION_HELP, LinkFlags};
use super::gate::GateFlags;
use super::run::{RunFlags, SuiteFlags};
use crate::engine::tests::fixture::Fixture;
use crate::harness::TestKind;
use crate::model::{EventKind, GATE};
use crate::suite;
use crate::virtual_board::{Config, Port, Quirk};

const GENERATED: &str = "<!-- `UPDATE_EXPECT=1 cargo test reference` writes this page. -->";
/// What makes a test go through all of its checks, and quickly.
const OPTIONS: [(&str, &str); 10] = [
    ("adc", "channels=battery=16:0..5"),
    ("param_stress", "iterations=1"),
    ("mission_stress", "iterations=1 items=20"),
    ("link_forwarding", "duration=4"),
    ("reboot_loop", "iterations=1"),
    ("usb_replug", "cycles=4"),
    ("serial_loopback", "device=/dev/ttyS2"),
    ("soak", "duration=120"),
    ("calibrate", "sensor=gyro"),
    ("cold_boot", "iterations=1"),
];

fn cell(text: &str) -> String {
    let escaped = |(index, part): (usize, &str)| {
        if index % 2 == 0 { part.replace('<', "&lt;").replace('[', "\\[") } else { part.to_owned() }
    };
    let parts: Vec<_> = text.split('`').enumerate().map(escaped).collect();
    parts.join("`").replace('|', "\\|").replace('\n', " ")
}

fn row(argument: &Arg) -> String {
    let mut help = argument.get_help().map(ToString::to_string).unwrap_or_default();
    assert!(!help.is_empty(), "{argument} has no help");
    help = help.replace(CONNECTION_HELP, "A port, an address or another kind of connection");
    let takes_values = argument.get_action().takes_values();
    let values = argument.get_possible_values();
    if takes_values && !values.is_empty() {
        let names: Vec<_> = values.iter().map(|it| format!("`{}`", it.get_name())).collect();
        write!(help, ". One of {}", names.join(", ")).unwrap();
    }
    let defaults = argument.get_default_values().iter().filter(|it| takes_values && !it.is_empty());
    let defaults: Vec<_> = defaults.map(|it| format!("`{}`", it.display())).collect();
    format!("| {} | {} | {} |\n", cell(&format!("`{argument}`")), cell(&help), defaults.join(", "))
}

fn rows(mut command: Command) -> Vec<String> {
    command.build();
    let is_shown = |it: &&Arg| {
        !it.is_hide_set() && !["help", "version", "verbose"].contains(&it.get_id().as_str())
    };
    command.get_arguments().filter(is_shown).map(row).collect()
}

fn table(rows: &[String]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    format!("\n| Argument | Meaning | Default |\n| --- | --- | --- |\n{}", rows.concat())
}

/// The flags that many commands have, by their heading. Each is listed once.
fn shared_flags() -> Vec<(&'static str, Vec<String>)> {
    let of = |augment: fn(Command) -> Command| rows(augment(Command::new("shared")));
    let (gate, run) = (of(GateFlags::augment_args), of(RunFlags::augment_args));
    let mut suite = of(SuiteFlags::augment_args);
    suite.retain(|row| !gate.contains(row) && !run.contains(row));
    let link = of(LinkFlags::augment_args);
    vec![
        ("Connection flags", link),
        ("Run flags", run),
        ("Suite flags", suite),
        ("Firmware flags", gate),
    ]
}

fn describe(command: &Command, name: &str, page: &mut String) {
    let mut own = rows(command.clone());
    let mut links = Vec::new();
    for (heading, shared) in shared_flags() {
        // A command may hide or require one or two of them.
        if shared.iter().filter(|row| own.contains(row)).count() + 2 >= shared.len() {
            own.retain(|row| !shared.contains(row));
            links.push(format!(
                "the [{}](#{})",
                heading.to_lowercase(),
                heading.to_lowercase().replace(' ', "-")
            ));
        }
    }
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    write!(page, "\n## {name}\n\n{}.\n{}", cell(about.trim_end_matches('.')), table(&own)).unwrap();
    if !links.is_empty() {
        writeln!(page, "\nIt also takes {}.", links.join(", ")).unwrap();
    }
    if command.get_name() == "test" {
        page.push_str("\n`fmubench test NAME CONNECTION` takes [that test's options](options.md), the [run flags](#run-flags) and the\n[connection flags](#connection-flags).\n");
        return;
    }
    for inner in command.get_subcommands().filter(|it| !it.is_hide_set()) {
        describe(inner, &format!("{name} {}", inner.get_name()), page);
    }
}

#[test]
fn the_page_of_commands_is_current() {
    let mut page = format!(
        "{GENERATED}\n# Commands and flags\n\nEvery command takes `--help`, and `-v` to show the debug log. [Connections](connections.md) has\nthe forms of `CONNECTION`.\n"
    );
    describe(&Cli::command(), "fmubench", &mut page);
    for (heading, rows) in shared_flags() {
        write!(page, "\n## {heading}\n{}", table(&rows)).unwrap();
    }
    expect_file!["../../docs/commands.md"].assert_eq(&page);
}

/// Those that a healthy virtual board with every part is put to, in alphabetical order.
async fn checks_of(test: &TestKind) -> Vec<String> {
    let quirks = vec![Quirk::Px4io, Quirk::ThreeImus, Quirk::SetUp, Quirk::Switched];
    let mut fixture = Fixture::new(Config { quirks, ..Config::default() });
    (fixture.ports.1, fixture.answer, fixture.permissions.outputs) =
        (Some(Port::Radio), Some("y"), true);
    let options = OPTIONS.iter().find(|(name, _)| *name == test.name()).map_or("", |it| it.1);
    let ran = fixture.run(&format!("{} {options}", test.name())).await;
    let is_gate =
        |event: &&EventKind| !matches!(event, EventKind::TestFinished(it) if it.test == GATE);
    let device_id = Regex::new(r"\d{5,}").unwrap();
    let names = ran.events.iter().skip_while(is_gate).filter_map(|event| match event {
        EventKind::Check(check) => Some(format!("`{}`", device_id.replace_all(&check.name, "ID"))),
        _ => None,
    });
    let names: Vec<_> = names.collect::<BTreeSet<_>>().into_iter().collect();
    assert!(!names.is_empty(), "{}", ran.text);
    names
}

#[tokio::test(start_paused = true)]
async fn the_page_of_tests_and_checks_is_current() {
    let mut page = format!(
        "{GENERATED}\n# Options and checks\n\n\
         Give an option as a flag of `fmubench test NAME`, with `--set NAME.OPTION=VALUE`, or in a\n\
         [profile](profiles.md). The checks that are listed are those of one round on a healthy\n\
         virtual board. [The tests](tests.md) and [Bring up a board](bring-up.md) give their rules, and the checks\n\
         that appear only when they fail.\n"
    );
    for test in suite::all() {
        let checks = format!("Its checks are {}.", checks_of(test).await.join(", "));
        let options = table(&rows(test.command()));
        write!(page, "\n## {}\n\n{}.\n{options}\n{checks}\n", test.name(), cell(test.about))
            .unwrap();
    }
    expect_file!["../../docs/options.md"].assert_eq(&page);
}

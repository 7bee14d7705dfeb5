//! The files that go with an installed program: completions, the manual and a udev rule.

use std::fs;
use std::path::PathBuf;

use clap::{Command, Subcommand};
use clap_complete::Shell;

use crate::doctor::UDEV_RULE_FILE;
use crate::firmware::boards;
use crate::model::Exit;
use crate::terminal;

#[derive(Debug, Subcommand)]
pub enum Action {
    /// Print a shell's completion script
    Completions {
        /// The shell that it is for
        shell: Shell,
    },
    /// Print the man page
    Man {
        /// Write a page for every command into this folder instead
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Print a udev rule that lets you use flight controllers, and keeps ModemManager off them
    UdevRule {
        /// The group that may use them without sitting at this computer, as a CI runner does
        #[arg(long, default_value = "dialout", value_parser = group_name)]
        group: String,
    },
}

pub fn run(action: Action, mut program: Command) -> Exit {
    let mut printed = Vec::new();
    let made = match action {
        Action::Completions { shell } => {
            let name = program.get_name().to_owned();
            clap_complete::generate(shell, &mut program, name, &mut printed);
            Ok(())
        }
        Action::Man { out: None } => clap_mangen::Man::new(program).render(&mut printed),
        Action::Man { out: Some(folder) } => {
            fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(program, &folder))
        }
        Action::UdevRule { group } => {
            printed = udev_rule(&group).into_bytes();
            Ok(())
        }
    };
    terminal::print_open(String::from_utf8_lossy(&printed));
    match made {
        Ok(()) => Exit::Passed,
        Err(cause) => terminal::setup_error(format_args!("cannot write the manual: {cause}")),
    }
}

/// The name goes into a file that root reads, so it may hold nothing of udev's syntax.
fn group_name(typed: &str) -> Result<String, &'static str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
    let is_name = !typed.is_empty() && typed.chars().all(is_plain);
    is_name.then(|| typed.to_owned()).ok_or("a group's name has letters, digits, `_`, `-` and `.`")
}

fn udev_rule(group: &str) -> String {
    let head = format!(
        "# Lets the group {group}, and whoever sits at this computer, use flight controllers, and\n\
         # keeps ModemManager off them. Install it, and then replug the board:\n\
         #   fmubench udev-rule --group {group} | sudo tee {UDEV_RULE_FILE}\n\
         #   sudo udevadm control --reload\n\
         # A CI runner or an SSH user must be in that group, and start anew after joining it:\n\
         #   sudo usermod -aG {group} USER\n"
    );
    let rule = |(vendor, product): (u16, Option<u16>)| {
        let product = product.map(|id| format!("ATTRS{{idProduct}}==\"{id:04x}\", "));
        format!(
            "SUBSYSTEM==\"tty\", ATTRS{{idVendor}}==\"{vendor:04x}\", {}\
             ENV{{ID_MM_DEVICE_IGNORE}}=\"1\", GROUP=\"{group}\", MODE=\"0660\", TAG+=\"uaccess\"\n",
            product.unwrap_or_default()
        )
    };
    std::iter::once(head).chain(boards::possible_usb_ids().into_iter().map(rule)).collect()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn a_board_has_one_rule_and_a_serial_adapter_none() {
        let rule = udev_rule("dialout");
        assert_eq!(rule.matches(r#"=="3185", ATTRS{idProduct}=="0035", ENV{ID_MM"#).count(), 1);
        assert!(!rule.contains(r#""0403""#));
    }

    #[test]
    fn a_runners_group_gets_every_board_whatever_it_runs() {
        let rule = udev_rule("ci-runner");
        let mut rules = rule.lines().filter(|line| !line.starts_with('#'));
        assert!(rules.all(|line| line.contains(r#"GROUP="ci-runner", MODE="0660""#)));
        for ids in [r#""1209", ATTRS{idProduct}=="5741""#, r#""0483", ATTRS{idProduct}=="5740""#] {
            assert!(rule.contains(ids), "{ids}");
        }
        assert_eq!(rule.matches("2dae").count(), 1);
        assert!(group_name("").is_err() && group_name("a\", RUN+=\"b").is_err());
    }

    #[test]
    fn every_command_gets_a_man_page() {
        let folder = tempfile::tempdir().unwrap();
        let action = Action::Man { out: Some(folder.path().to_owned()) };
        assert_eq!(run(action, crate::cli::Cli::command()), Exit::Passed);
        let page = fs::read_to_string(folder.path().join("fmubench-run.1")).unwrap();
        assert!(page.contains(r"\-\-profile"));
    }
}

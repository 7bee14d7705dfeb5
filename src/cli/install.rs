//! The files that go with an installed program: completions, the manual and a udev rule.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use clap::{Command, Subcommand};
use clap_complete::Shell;

use super::terminal;
use crate::engine::doctor::UDEV_RULE_FILE;
use crate::firmware::boards;
use crate::model::Exit;

#[derive(Debug, Subcommand)]
pub enum Job {
    /// Print a shell's completion script
    Completions { shell: Shell },
    /// Print the man page
    Man {
        /// Write a page for every command into this folder instead
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Print a udev rule that lets you use flight controllers, and keeps ModemManager off them
    UdevRule,
}

pub fn run(job: Job, mut program: Command) -> Exit {
    let mut printed = Vec::new();
    let made = match job {
        Job::Completions { shell } => {
            let name = program.get_name().to_owned();
            clap_complete::generate(shell, &mut program, name, &mut printed);
            Ok(())
        }
        Job::Man { out: None } => clap_mangen::Man::new(program).render(&mut printed),
        Job::Man { out: Some(folder) } => {
            fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(program, &folder))
        }
        Job::UdevRule => {
            printed = udev_rule().into_bytes();
            Ok(())
        }
    };
    terminal::print_open(String::from_utf8_lossy(&printed));
    match made {
        Ok(()) => Exit::Passed,
        Err(cause) => terminal::refuse(format_args!("cannot write the manual: {cause}")),
    }
}

fn udev_rule() -> String {
    let head = format!(
        "# Lets whoever sits at this computer use PX4 flight controllers, and keeps ModemManager\n\
         # off them. Install it, and then replug the board:\n\
         #   fmubench udev-rule | sudo tee {UDEV_RULE_FILE}\n\
         #   sudo udevadm control --reload\n"
    );
    let ids: BTreeSet<_> = boards::all().iter().flat_map(|model| &model.usb).collect();
    let rule = |(vendor, product): &(u16, u16)| {
        format!(
            "SUBSYSTEM==\"tty\", ATTRS{{idVendor}}==\"{vendor:04x}\", \
             ATTRS{{idProduct}}==\"{product:04x}\", ENV{{ID_MM_DEVICE_IGNORE}}=\"1\", \
             TAG+=\"uaccess\"\n"
        )
    };
    std::iter::once(head).chain(ids.into_iter().map(rule)).collect()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn a_board_has_one_rule_and_a_serial_adapter_none() {
        let rule = udev_rule();
        assert_eq!(rule.matches(r#"=="3185", ATTRS{idProduct}=="0035", ENV{ID_MM"#).count(), 1);
        assert!(!rule.contains(r#""0403""#));
    }

    #[test]
    fn every_command_gets_a_man_page() {
        let folder = tempfile::tempdir().unwrap();
        let job = Job::Man { out: Some(folder.path().to_owned()) };
        assert_eq!(run(job, crate::cli::Cli::command()), Exit::Passed);
        let page = fs::read_to_string(folder.path().join("fmubench-run.1")).unwrap();
        assert!(page.contains(r"\-\-profile"));
    }
}

//! Which of the modules that tests need a build will hold.

use std::fmt::{self, Display};
use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use super::{BoardFolder, Build, BuildError};
use crate::firmware::BuildTarget;
use crate::firmware::target::DEFAULT_VARIANT;
use crate::text;

const MAX_CONFIG_BYTES: u64 = 1 << 20;

/// A module that is left out unless a board's config turns it on.
#[derive(Debug)]
struct Module {
    option: &'static str,
    command: &'static str,
    test: &'static str,
}

const MODULES: [Module; 4] = [
    Module {
        option: "CONFIG_MODULES_SIMULATION_SIMULATOR_SIH",
        command: "simulator_sih",
        test: "flight_mission",
    },
    Module {
        option: "CONFIG_SYSTEMCMDS_SD_BENCH",
        command: "sd_bench",
        test: "storage_stress (bench phase)",
    },
    Module {
        option: "CONFIG_SYSTEMCMDS_SD_STRESS",
        command: "sd_stress",
        test: "storage_stress (stress phase)",
    },
    Module {
        option: "CONFIG_SYSTEMCMDS_SERIAL_TEST",
        command: "serial_test",
        test: "serial_loopback",
    },
];

/// Displays as the capability report.
#[derive(Debug)]
pub struct Capabilities {
    target: BuildTarget,
    /// The config file that has the last word.
    pub config: PathBuf,
    /// Each missing module, with a sibling target that has it.
    missing: Vec<(&'static Module, Option<String>)>,
}

impl Build {
    pub fn capabilities(&self) -> Result<Capabilities, BuildError> {
        let board = &self.board;
        let own = board.merged_config(&self.variant)?;
        let read = |variant: String| Some((board.merged_config(&variant).ok()?, variant));
        let siblings: Vec<_> = board.variants().filter_map(read).collect();
        let with_sibling = |module: &'static Module| {
            let having = siblings.iter().filter(|(config, _)| module.is_on(config));
            let best = having
                .min_by_key(|(config, _)| MODULES.iter().filter(|m| !m.is_on(config)).count());
            (module, best.map(|(_, variant)| format!("{}_{variant}", board.name)))
        };
        Ok(Capabilities {
            target: self.target.clone(),
            config: board.config(&self.variant),
            missing: MODULES
                .iter()
                .filter(|module| !module.is_on(&own))
                .map(with_sibling)
                .collect(),
        })
    }
}

impl BoardFolder {
    /// Most variants are laid over the default; these stand alone (`cmake/kconfig.cmake`).
    fn merged_config(&self, variant: &str) -> Result<String, BuildError> {
        let read = |variant| {
            let path = self.config(variant);
            text::read(&path, MAX_CONFIG_BYTES).map_err(|error| BuildError::Config(path, error))
        };
        if [DEFAULT_VARIANT, "performance-test", "bootloader"].iter().any(|s| variant.contains(s)) {
            return read(variant);
        }
        Ok(format!("{}\n{}", read(DEFAULT_VARIANT)?, read(variant)?))
    }
}

impl Module {
    /// The last line that names the option decides.
    fn is_on(&self, config: &str) -> bool {
        let setting = config.lines().map(str::trim).rev().find_map(|line| {
            let unset = line.strip_prefix("# ").and_then(|line| line.strip_suffix(" is not set"));
            let (option, value) = unset.map(|option| (option, "n")).or(line.split_once('='))?;
            (option == self.option).then_some(value)
        });
        setting.is_some_and(|value| value.starts_with('y'))
    }
}

impl Capabilities {
    /// The commands that the image will lack.
    pub fn missing(&self) -> Vec<&'static str> {
        self.missing.iter().map(|(module, _)| module.command).collect()
    }

    /// The lines that turn them on.
    pub fn missing_lines(&self) -> String {
        self.missing.iter().flat_map(|(module, _)| [module.option, "=y\n"]).collect()
    }

    /// Turns the missing modules on, at the end of the config file.
    pub fn add_missing(&self) -> Result<(), BuildError> {
        let append = || {
            let old = text::read(&self.config, MAX_CONFIG_BYTES)?;
            let mut file = OpenOptions::new().append(true).open(&self.config)?;
            if !old.is_empty() && !old.ends_with('\n') {
                writeln!(file)?;
            }
            file.write_all(self.missing_lines().as_bytes())
        };
        append().map_err(|error| BuildError::Config(self.config.clone(), error))
    }
}

impl Display for Capabilities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rule = "-".repeat(70);
        writeln!(f, "{rule}\nBENCH CAPABILITIES OF BUILD {}", self.target)?;
        for Module { option, command, test } in &MODULES {
            let is_missing = self.missing().contains(command);
            let (state, fate) = if is_missing { ("MISSING", "be skipped") } else { ("yes", "run") };
            writeln!(f, "  {option:<44} {state:<9} {test} will {fate}")?;
        }
        writeln!(f, "{rule}")?;
        for (Module { option, command, .. }, sibling) in &self.missing {
            if let Some(sibling) = sibling {
                writeln!(f, "  {command}: --target {sibling} has it")?;
            }
            writeln!(f, "  {command}: this line in {} adds it:", self.config.display())?;
            writeln!(f, "      {option}=y")?;
        }
        Ok(())
    }
}

//! A program on the host, as a file names it. No shell ever sees it.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::process::Command;

use super::process;
use crate::model::{BenchError, within};

const KEPT_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandLine {
    program: String,
    arguments: Vec<String>,
    /// It runs here, and a path to the program starts here.
    folder: PathBuf,
}

impl CommandLine {
    /// `None` if there are no words.
    pub fn new(words: &[impl AsRef<str>], folder: &Path) -> Option<Self> {
        let mut words = words.iter().map(|word| word.as_ref().to_owned());
        let program = words.next().filter(|program| !program.trim().is_empty())?;
        Some(Self { program, arguments: words.collect(), folder: folder.to_owned() })
    }

    #[must_use]
    pub fn in_folder(&self, folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..self.clone() }
    }

    pub fn program(&self) -> &str {
        &self.program
    }

    pub fn command(&self) -> Command {
        let Self { program, arguments, folder } = self;
        let is_path = program.contains(std::path::is_separator);
        let mut command = Command::new(if is_path { folder.join(program) } else { program.into() });
        command.args(arguments).current_dir(folder);
        command
    }

    /// What it printed, if it succeeded. Any failure is the host's.
    pub async fn output(&self, limit: Duration) -> Result<String, BenchError> {
        let mut printed = String::new();
        let running = process::run(self.command(), |line| {
            if printed.len() < KEPT_BYTES {
                printed.extend([line, "\n"]);
            }
        });
        let ended = within(limit, format!("`{self}`"), running).await.map_err(BenchError::host)?;
        let status = ended.map_err(|it| BenchError::cannot(format_args!("run `{self}`"), it))?;
        if status.success() {
            return Ok(printed);
        }
        let last = printed.lines().rfind(|line| !line.is_empty()).unwrap_or("no output");
        Err(BenchError::host(format!("`{self}` ended with {status}: {last:.200}")))
    }
}

impl Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.program)?;
        self.arguments.iter().try_for_each(|argument| write!(f, " {argument}"))
    }
}

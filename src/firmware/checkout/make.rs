//! Runs a checkout's own build.

use std::path::PathBuf;

use tokio::process::Command;

use super::{Build, BuildError};
use crate::host::process;

impl Build {
    /// Passes on each line of output, and returns the image's path. The caller sets the deadline:
    /// dropping the future stops make and everything that it started.
    pub async fn make(&self, show: impl FnMut(&str)) -> Result<PathBuf, BuildError> {
        let mut command = Command::new("make");
        command.arg(self.target.to_string()).current_dir(&self.root);
        let status = process::run(command, show).await.map_err(BuildError::NoMake)?;
        if !status.success() {
            return Err(BuildError::Failed(self.target.clone(), status));
        }
        let name = format!("{}_{}", self.board.name, self.variant);
        let image = self.root.join("build").join(&name).join(format!("{name}.px4"));
        if image.is_file() { Ok(image) } else { Err(BuildError::NoImage(image)) }
    }
}

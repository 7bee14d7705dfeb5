//! A board's parameters: one at a time, or saved to a file, compared with one and loaded from one.

mod diff;
mod file;
mod load;
mod one;
mod role;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use self::diff::FileDiff;
pub use self::file::{ParamFile, render, value_like};
pub use self::load::Load;
pub use self::one::{Find, Get, Set};
pub use self::role::{Extras, is_never_loaded};
use crate::harness::Access;
use crate::harness::{Bench, Job, OrFail, Stop};
use crate::host::file::replace;
use crate::model::BenchError;
use crate::protocol::params::{self, Params};

/// Writes every parameter that the board lists to a file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Save(pub PathBuf);

impl Job for Save {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        async move {
            let params = download(bench).await?;
            let path = self.0.display();
            let identity = bench.board.identity().or_fail("save")?;
            replace(&self.0, render(&params, bench.link().target().0, &identity))
                .map_err(|error| BenchError::cannot(format_args!("write {path}"), error))
                .or_fail("save")?;
            bench.pass("save", format_args!("{} parameters are in {path}", params.len()));
            Ok(())
        }
        .boxed()
    }

    fn access(&self) -> Access {
        Access::Read
    }
}

/// Fails a check for each value that [`Load`] would change, or could not set.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Diff {
    pub file: ParamFile,
    #[serde(default)]
    pub extras: Extras,
}

impl Job for Diff {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        async move {
            let diff = FileDiff::of(bench, &self.file, self.extras, usize::MAX).await?;
            diff.mention_what_is_left(bench);
            for entry in &diff.unknown {
                bench.fail(&entry.name, "the board has no such parameter");
            }
            let differences = diff::differences(&diff.wanted, &diff.held);
            for difference in &differences {
                bench.fail(difference.name, difference);
            }
            let count = differences.len() + diff.unknown.len();
            let total = diff.wanted.len() + diff.unknown.len();
            bench.require("diff", count == 0, format_args!("{count} of {total} parameters differ"))
        }
        .boxed()
    }

    fn access(&self) -> Access {
        Access::Read
    }
}

async fn download(bench: &Bench) -> Result<Params, Stop> {
    let on_progress = |done, total| bench.advance("reading parameter", done, total);
    params::download(bench.link(), &on_progress).await.or_fail("read")
}

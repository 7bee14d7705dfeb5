//! Removes the logs that a run has made, and no others.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::harness::{Bench, Job, OrFail, Stop};

const CHECK: &str = "remove_logs";

#[derive(Debug)]
pub struct RemoveLogs;

impl Job for RemoveLogs {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        async move {
            let mut logs = bench.board.take_own_logs();
            logs.sort();
            logs.dedup();
            if !logs.is_empty() {
                let open = bench.board.logger_status().await.or_fail(CHECK)?.log_path;
                for path in logs.extract_if(.., |path| Some(&*path) == open.as_ref()) {
                    bench.warn(format_args!("{path} is still being written, and stays"));
                }
            }
            for (done, path) in logs.iter().enumerate() {
                bench.advance("removing log", done, logs.len());
                bench.board.remove_from_card(path).await.or_fail(CHECK)?;
                bench.note(format_args!("removed {path}"));
            }
            bench.pass(CHECK, format_args!("{} log(s) of this run removed", logs.len()));
            Ok(())
        }
        .boxed()
    }
}

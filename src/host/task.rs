//! Tasks that cannot die unseen, and work that blocks its thread.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::task::JoinHandle;

use super::debug_log::DebugLog;
use crate::model::{BenchError, Events};

/// The new task writes to the caller's debug log.
pub fn spawn<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
    tokio::spawn(DebugLog::current().unwrap_or_default().collect(work))
}

/// For a task that nobody waits for: a panic in it is an `Error` event.
pub fn spawn_watched(
    name: &'static str,
    events: Events,
    work: impl Future<Output = ()> + Send + 'static,
) -> JoinHandle<()> {
    spawn(catch_panic(name, work).map(move |ended| ended.unwrap_or_else(|bug| events.error(bug))))
}

/// Turns a panic into an error of the host's, which names what broke.
pub fn catch_panic<T>(
    name: &str,
    work: impl Future<Output = T>,
) -> impl Future<Output = Result<T, BenchError>> {
    AssertUnwindSafe(Box::pin(work)).catch_unwind().map(move |ended| {
        ended.map_err(|panic| {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let words = formatted.or(panic.downcast_ref().copied()).unwrap_or("no message");
            BenchError::host(format_args!("{name} panicked, which is a bug in fmubench: {words}"))
        })
    })
}

/// Runs what waits for the disk or a driver, while the other tasks move to another thread. Unlike
/// `spawn_blocking`, it cannot go on behind a task that has been stopped, and race the restore.
pub fn blocking<T>(work: impl FnOnce() -> T) -> T {
    if has_spare_threads() { tokio::task::block_in_place(work) } else { work() }
}

/// For a task that mostly waits for the disk. Each thread that renders a report keeps that much
/// memory, so such a task stays on one.
pub async fn on_one_thread<T>(work: impl Future<Output = T>) -> T {
    if has_spare_threads() { blocking(|| Handle::current().block_on(work)) } else { work.await }
}

fn has_spare_threads() -> bool {
    Handle::try_current().is_ok_and(|it| it.runtime_flavor() == RuntimeFlavor::MultiThread)
}

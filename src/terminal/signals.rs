//! Ctrl-C, SIGTERM and a closed terminal.

use std::future::poll_fn;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::Instant;

static HAS_COME: AtomicBool = AtomicBool::new(false);

/// Whether there has been an interruption since the first call of [`interruptions`].
pub(super) fn has_come() -> bool {
    HAS_COME.load(Ordering::Relaxed)
}

/// One message for each Ctrl-C or SIGTERM, and for a closed terminal.
pub fn interruptions() -> mpsc::UnboundedReceiver<Interruption> {
    use Interruption::{Key, System};

    let (sender, receiver) = mpsc::unbounded_channel();
    #[cfg(unix)]
    {
        use tokio::signal::unix::{Signal, SignalKind, signal};
        forward(signal(SignalKind::interrupt()), Signal::poll_recv, Key, &sender);
        for kind in [SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()] {
            forward(signal(kind), Signal::poll_recv, System, &sender);
        }
    }
    #[cfg(windows)]
    {
        use tokio::signal::windows::{self, CtrlBreak, CtrlC, CtrlClose, CtrlShutdown};
        forward(windows::ctrl_c(), CtrlC::poll_recv, Key, &sender);
        forward(windows::ctrl_break(), CtrlBreak::poll_recv, System, &sender);
        // Windows ends the process some seconds after these two, restored or not.
        forward(windows::ctrl_close(), CtrlClose::poll_recv, System, &sender);
        forward(windows::ctrl_shutdown(), CtrlShutdown::poll_recv, System, &sender);
    }
    receiver
}

fn forward<S: Send + 'static>(
    signals: io::Result<S>,
    poll: fn(&mut S, &mut Context<'_>) -> Poll<Option<()>>,
    interruption: Interruption,
    sender: &mpsc::UnboundedSender<Interruption>,
) {
    /// `timeout` signals both the process and its group.
    const ECHO: Duration = Duration::from_millis(150);

    let (Ok(mut signals), sender) = (signals, sender.clone()) else { return };
    tokio::spawn(async move {
        let mut last: Option<Instant> = None;
        while poll_fn(|context| poll(&mut signals, context)).await.is_some() {
            HAS_COME.store(true, Ordering::Relaxed);
            if last.replace(Instant::now()).is_none_or(|last| last.elapsed() > ECHO) {
                sender.send(interruption).ok();
            }
        }
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// A second one insists. A supervisor that repeats its signal does not mean that.
    Key,
    System,
}

//! Writes each run's event log, debug log and reports, and settles its exit code. A slow disk holds
//! back only the last event of a run.

use std::path::PathBuf;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};

use crate::compare::regression;
use crate::host::debug_log::DebugLog;
use crate::host::task;
use crate::model::{BenchError, Event, EventKind, Events, Exit, Outcome, within};
use crate::report::Recorder;
use crate::report::event_log::EventLog;

const WRITE_LIMIT: Duration = Duration::from_mins(1);
const BATCH: usize = 256;

/// Stands between the engine's events and its client.
pub(super) struct Records {
    to_client: mpsc::UnboundedSender<Event>,
    to_disk: mpsc::UnboundedSender<Entry>,
    log_error: watch::Receiver<Option<String>>,
    is_in_run: bool,
    /// The job has had an `Error` event, and so cannot pass.
    has_error: bool,
    baseline: Option<PathBuf>,
    /// A run that never passed its gate has nothing to compare.
    has_passed_gate: bool,
}

enum Entry {
    Event(Event),
    /// The baseline, and where to send the events of the comparison with it.
    Compare(PathBuf, oneshot::Sender<(Vec<EventKind>, Outcome)>),
    /// `RunFinished`, and where to say whether all was written.
    Last(Event, oneshot::Sender<Result<(), BenchError>>),
}

struct Writer {
    event_log: EventLog,
    reports: Recorder,
    debug_log: DebugLog,
    folder: Option<PathBuf>,
    log_error: watch::Sender<Option<String>>,
    events: Events,
}

impl Records {
    pub fn start(
        debug_log: DebugLog,
        events: Events,
        to_client: mpsc::UnboundedSender<Event>,
    ) -> Self {
        let (to_disk, entries) = mpsc::unbounded_channel();
        let (log_error_sender, log_error) = watch::channel(None);
        let writer = Writer {
            event_log: EventLog::default(),
            reports: Recorder::default(),
            debug_log,
            folder: None,
            log_error: log_error_sender,
            events: events.clone(),
        };
        let writing = task::on_one_thread(writer.serve(entries));
        task::spawn_watched("the writer of the reports", events, writing);
        Self {
            to_client,
            to_disk,
            log_error,
            is_in_run: false,
            has_error: false,
            baseline: None,
            has_passed_gate: false,
        }
    }

    /// Holds the cause while the current run's event log cannot be written.
    pub fn log_error(&self) -> watch::Receiver<Option<String>> {
        self.log_error.clone()
    }

    pub async fn pass_on(&mut self, mut event: Event) {
        match &mut event.kind {
            EventKind::RunStarted(run) => {
                self.baseline.clone_from(&run.baseline);
                self.has_passed_gate = false;
                self.is_in_run = true;
                self.has_error = false;
            }
            EventKind::FirmwareSettled(_) => self.has_passed_gate = true,
            EventKind::Error { .. } => self.has_error = true,
            EventKind::JobFinished { exit } => {
                if std::mem::take(&mut self.has_error) {
                    *exit = exit.or(Exit::Error);
                }
                // However a run ended, it has its reports finished.
                if std::mem::take(&mut self.is_in_run) {
                    let exit = *exit;
                    let exit = self.hold_to_baseline(&event, exit).await;
                    event.kind =
                        EventKind::RunFinished { exit: self.finish_run(&event, exit).await };
                }
            }
            _ => {}
        }
        // In the console a board is identified before its run starts.
        if self.is_in_run || matches!(event.kind, EventKind::Identified(_)) {
            self.to_disk.send(Entry::Event(event.clone())).ok();
        }
        self.to_client.send(event).ok();
    }

    /// Only a run that has a verdict is compared. The writer does it, since it has the results.
    async fn hold_to_baseline(&mut self, last: &Event, exit: Exit) -> Exit {
        let has_verdict = self.has_passed_gate && matches!(exit, Exit::Passed | Exit::Failed);
        let Some(baseline) = self.baseline.take().filter(|_| has_verdict) else { return exit };
        let (reply, replied) = oneshot::channel();
        self.to_disk.send(Entry::Compare(baseline, reply)).ok();
        let Ok(Ok((events, outcome))) = within(WRITE_LIMIT, "the comparison", replied).await else {
            let text = "the run could not be compared with its baseline".to_owned();
            self.to_client.send(Event { kind: EventKind::Error { text }, ..*last }).ok();
            return exit.or(Exit::Error);
        };
        for event in events.into_iter().map(|kind| Event { kind, ..*last }) {
            self.to_disk.send(Entry::Event(event.clone())).ok();
            self.to_client.send(event).ok();
        }
        Exit::worst([exit, outcome.into()])
    }

    /// A pass without its records is no pass.
    async fn finish_run(&self, last: &Event, exit: Exit) -> Exit {
        let (reply, replied) = oneshot::channel();
        let finished = Event { kind: EventKind::RunFinished { exit }, ..*last };
        self.to_disk.send(Entry::Last(finished, reply)).ok();
        let error = match within(WRITE_LIMIT, "writing the reports", replied).await {
            Ok(Ok(Ok(()))) => return exit,
            Ok(Ok(Err(unwritable))) => unwritable.to_string(),
            Ok(Err(_)) => "the reports are not finished".to_owned(),
            Err(stall) => stall.to_string(),
        };
        self.to_client.send(Event { kind: EventKind::Error { text: error }, ..*last }).ok();
        exit.or(Exit::Error)
    }
}

impl Writer {
    async fn serve(mut self, mut entries: mpsc::UnboundedReceiver<Entry>) {
        let mut batch = Vec::new();
        while entries.recv_many(&mut batch, BATCH).await > 0 {
            for entry in batch.drain(..) {
                match entry {
                    Entry::Event(event) => self.write(&event),
                    Entry::Compare(baseline, reply) => {
                        if let Some(results) = self.reports.results() {
                            reply.send(regression::judge(&baseline, results)).ok();
                        }
                    }
                    Entry::Last(event, reply) => drop(reply.send(self.finish(event))),
                }
            }
            self.save_debug_log();
        }
    }

    fn write(&mut self, event: &Event) {
        if let EventKind::RunStarted(run) = &event.kind {
            self.folder = Some(run.folder.clone());
        }
        if let Err(error) = self.event_log.record(event) {
            self.log_error.send_replace(Some(error.to_string()));
        }
        if let Err(unwritable) = self.reports.record(event) {
            self.events.warn(unwritable);
        }
    }

    /// Whichever files can be written all have the code that the client is given.
    fn finish(&mut self, mut last: Event) -> Result<(), BenchError> {
        let logged = self.log_error.send_replace(None).map_or(Ok(()), Err);
        let mut written = logged.map_err(BenchError::host);
        written = written.and(self.reports.record(&last).map_err(BenchError::host_from));
        if let (Err(_), EventKind::RunFinished { exit }) = (&written, &mut last.kind) {
            *exit = exit.or(Exit::Error);
        }
        written = written.and(self.event_log.record(&last));
        if written.is_err() {
            self.reports.withdraw_pass();
        }
        tracing::debug!("the records are finished: {written:?}");
        self.save_debug_log();
        self.folder = None;
        written
    }

    /// A run can do without it, and a disk that refuses it refuses the reports too.
    fn save_debug_log(&self) {
        if let Some(folder) = &self.folder {
            self.debug_log.save(folder).ok();
        }
    }
}

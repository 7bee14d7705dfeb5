//! The engine writes a run's records, and they all have its final exit code.

use std::fs;

use super::fixture::Fixture;
use crate::engine::Command;
use crate::host::debug_log;
use crate::model::{EventKind, Exit};
use crate::virtual_board::Defect;

#[tokio::test(start_paused = true)]
async fn a_pass_without_its_report_is_an_error_and_a_failure_stays_one() {
    for (defects, exit, word) in
        [(&[][..], Exit::Error, "error"), (&[Defect::StackLow], Exit::Failed, "failed")]
    {
        let fixture = Fixture::with(defects);
        let mut page = None;
        let ran =
            fixture.drive(Command::Run(fixture.plan("boot_health")), |event, _| match event {
                EventKind::RunStarted(run) => page = Some(run.folder.join("report.html")),
                EventKind::Probed(_) => {
                    let page = page.take().unwrap();
                    fs::remove_file(&page).and_then(|()| fs::create_dir(&page)).unwrap();
                }
                _ => {}
            });
        let ran = ran.await;
        assert_eq!(ran.exit, exit);
        let names_it = |event: &EventKind| matches!(event, EventKind::Error { text } if text.contains("report.html"));
        assert!(ran.events.iter().any(names_it));
        assert!(ran.read("results.json").contains(&format!(r#""exit": "{word}""#)));
        assert!(ran.read("events.jsonl").ends_with(&format!("\"exit\":\"{word}\"}}\n")));
    }
}

#[tokio::test(start_paused = true)]
async fn the_debug_log_tells_what_was_asked_and_what_stalled() {
    debug_log::install(|_| {});
    let log = Fixture::with(&[Defect::ShellHangs]).run("boot_health").await.read("debug.log");
    for words in ["command: {\"run\"", "link1: opened", "nsh> perf", "`perf` did not end: Stall"] {
        assert!(log.contains(words), "no `{words}` in:\n{log}");
    }
}

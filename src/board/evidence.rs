//! What can still be learnt of a board that has stalled, before a reboot wipes it.

use std::time::Duration;

use super::Board;
use crate::link::{Link, Status, message_name};
use crate::model::Deadline;
use crate::protocol::shell::Shell;

const STATUS_LIMIT: Duration = Duration::from_secs(8);

impl Board {
    /// Each link's state, last frames and status texts, and `mavlink status` from one that answers.
    pub async fn describe_evidence(&self) -> String {
        let mut sections = Vec::new();
        let mut answering = None;
        for link in self.links() {
            let mut lines = describe(link).await;
            let answers = link.round_trip(&Deadline::after(link.patience() * 4)).await.is_ok();
            lines.insert(
                0,
                format!("{link}: {}", if answers { "answers" } else { "does not answer" }),
            );
            answering = Some(link).filter(|_| answers).or(answering);
            sections.push(lines.join("\n"));
        }
        if let Some(link) = answering {
            let is_first = link.id() == self.link.id();
            let shell = if is_first { self.shell.clone() } else { Shell::new(link, None) };
            let output =
                Deadline::after(STATUS_LIMIT).wait(shell.run("mavlink status", STATUS_LIMIT)).await;
            let text = output
                .and_then(Result::ok)
                .map_or_else(|| "no answer".to_owned(), |output| output.text());
            sections.push(format!("mavlink status, through {link}:\n{text}"));
            if !is_first {
                shell.close().await;
            }
        }
        sections.join("\n\n") + "\n"
    }
}

async fn describe(link: &Link) -> Vec<String> {
    let Status { stage, uptime, totals, texts, .. } = link.status(Status::clone);
    let state = format!("  {stage:?}, uptime {:.1?}, {totals:?}", uptime.unwrap_or_default());
    let frames = link.recent_frames().await.into_iter();
    let frames = frames
        .map(|(at, frame)| (at, format!("{} (seq {})", message_name(frame.id), frame.sequence)));
    let dated = texts
        .into_iter()
        .chain(frames)
        .map(|(at, what)| format!("  {:8.3}s ago  {what}", at.elapsed().as_secs_f64()));
    std::iter::once(state).chain(dated).collect()
}

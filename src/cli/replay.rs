//! `fmubench replay`.

use std::error::Error;
use std::path::PathBuf;

use crate::model::{EVENT_LOG, Exit};
use crate::report::{Layout, Lines, event_log, runs_in};
use crate::terminal;
use crate::tui::Screen;
use crate::tui::console::Replay;

/// Open a finished run in the console; without a terminal, print its lines again
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The run's folder, or a folder of reports, whose newest run is then opened
    folder: PathBuf,
}

pub async fn run(args: Args) -> Exit {
    replay(args).await.map_or_else(terminal::setup_error, |()| Exit::Passed)
}

async fn replay(Args { folder }: Args) -> Result<(), Box<dyn Error>> {
    let named = if folder.is_file() { folder.parent().unwrap_or(&folder) } else { &folder };
    let runs = runs_in(&[named])?.into_iter().filter(|run| run.join(EVENT_LOG).exists());
    // A run's name starts with its time.
    let newest = runs.max_by(|a, b| a.file_name().cmp(&b.file_name()));
    let run = newest
        .ok_or_else(|| format!("{} holds no run: there is no {EVENT_LOG}", folder.display()))?;
    if !Screen::is_available() {
        let mut lines = Lines::new(Layout::Suite);
        return Ok(event_log::read(&run, |event| terminal::print(lines.of(&event.kind)))?);
    }
    let replay = Replay::load(&run)?;
    replay.show(&mut Screen::open()?, terminal::interruptions().recv()).await;
    Ok(())
}

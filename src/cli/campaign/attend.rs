//! Sees a campaign through, in the console or as lines.

use std::num::NonZeroUsize;
use std::sync::Arc;

use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio_util::sync::CancellationToken;

use super::say;
use crate::campaign::report::{self as report, Transcript};
use crate::campaign::runner::{Campaign, News, Run, Target};
use crate::cli::headless;
use crate::model::Exit;
use crate::terminal::{self, Input, Interruption};
use crate::text;
use crate::tui::Screen;
use crate::tui::campaign::{self as console, Console};

pub async fn attend(campaign: Campaign, target: Target, jobs: NonZeroUsize, plain: bool) -> Exit {
    let on_board = matches!(target, Target::Hitl(_));
    let (transcript, view) =
        (Transcript::new(&campaign.plan), Console::new(&campaign.plan, &campaign.run));
    Transcript::opening(&campaign.run).iter().for_each(say);
    let (stop, (news, heard)) = (CancellationToken::new(), mpsc::unbounded_channel());
    let insisted = insistence(terminal::interruptions(), &stop);
    let flying = async {
        let mut run = campaign.fly(&Arc::new(target), jobs, news, &stop).await;
        if let Err(error) = report::write(&run) {
            run.trouble.get_or_insert((Exit::Error, format!("cannot write the reports: {error}")));
        }
        run
    };
    let screen = (!plain && Screen::is_available()).then(Screen::open).and_then(Result::ok);
    let following = async {
        let Some(mut screen) = screen else {
            return Some(tokio::join!(flying, print(&transcript, heard, &stop)).0);
        };
        let run = console::show(&mut screen, view, heard, flying, &stop).await;
        drop(screen);
        run.inspect(|run| Transcript::verdicts(run).iter().for_each(say))
    };
    let run: Option<Run> = tokio::select! {
        run = following => run,
        () = insisted => None,
    };
    let Some(run) = run else {
        if on_board {
            terminal::complain("stopped; run `fmubench restore CONNECTION` before the board flies");
        }
        return Exit::Interrupted;
    };
    Transcript::closing(&run).iter().for_each(say);
    if let Some((exit, why)) = &run.trouble {
        terminal::complain(format_args!(
            "{}: {why}",
            if *exit == Exit::Skipped { "skipped" } else { "error" }
        ));
    }
    run.exit()
}

/// The first interruption stops the run in good order. This ends at a Ctrl-C after that.
async fn insistence(mut interruptions: UnboundedReceiver<Interruption>, stop: &CancellationToken) {
    while let Some(interruption) = interruptions.recv().await {
        if stop.is_cancelled() && interruption == Interruption::Key {
            return;
        }
        stop.cancel();
    }
    std::future::pending::<()>().await;
}

async fn print(
    transcript: &Transcript,
    mut heard: UnboundedReceiver<News>,
    stop: &CancellationToken,
) {
    let mut input = Input::default();
    while let Some(news) = heard.recv().await {
        if let News::Asked(prompt, reply) = news {
            terminal::print_open(text::plain(&headless::question(&prompt)));
            reply.send(stop.run_until_cancelled(input.line()).await.flatten()).ok();
        } else {
            transcript.lines(&news).iter().for_each(say);
        }
    }
}

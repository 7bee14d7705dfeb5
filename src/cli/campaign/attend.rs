//! Sees a campaign through, in the console or as lines.

use std::num::NonZeroUsize;
use std::sync::Arc;

use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio_util::sync::CancellationToken;

use super::say;
use crate::campaign::report::{self as report, Transcript};
use crate::campaign::runner::{Autopilot, Campaign, CampaignEvent, CampaignResults};
use crate::cli::headless;
use crate::model::Exit;
use crate::terminal::{self, Input, Interruption};
use crate::text;
use crate::tui::Screen;
use crate::tui::campaign::{self as console, Console};

pub async fn follow(
    campaign: Campaign,
    target: Autopilot,
    jobs: NonZeroUsize,
    plain: bool,
) -> Exit {
    let on_board = matches!(target, Autopilot::Hitl(_));
    let transcript = Transcript::new(&campaign.plan);
    let view = Console::new(&campaign.plan, &campaign.run);
    Transcript::opening(&campaign.run).iter().for_each(say);
    let stop = CancellationToken::new();
    let (events, received) = mpsc::unbounded_channel();
    let insisted = insistence(terminal::interruptions(), &stop);
    let flying = async {
        let mut run = campaign.fly(&Arc::new(target), jobs, events, &stop).await;
        if let Err(error) = report::write(&run) {
            run.halted.get_or_insert((Exit::Error, format!("cannot write the reports: {error}")));
        }
        run
    };
    let screen = (!plain && Screen::is_available()).then(Screen::open).and_then(Result::ok);
    let following = async {
        let Some(mut screen) = screen else {
            return Some(tokio::join!(flying, print(&transcript, received, &stop)).0);
        };
        let run = console::show(&mut screen, view, received, flying, &stop).await;
        drop(screen);
        run.inspect(|run| Transcript::verdicts(run).iter().for_each(say))
    };
    let run: Option<CampaignResults> = tokio::select! {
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
    if let Some((exit, why)) = &run.halted {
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
    mut received: UnboundedReceiver<CampaignEvent>,
    stop: &CancellationToken,
) {
    let mut input = Input::default();
    while let Some(events) = received.recv().await {
        if let CampaignEvent::Asked(prompt, reply) = events {
            terminal::print_open(text::plain(&headless::question(&prompt)));
            reply.send(stop.run_until_cancelled(input.line()).await.flatten()).ok();
        } else {
            transcript.lines(&events).iter().for_each(say);
        }
    }
}

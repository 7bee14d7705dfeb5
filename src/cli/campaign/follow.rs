//! Sees a campaign through, in the console or as lines.

use std::collections::VecDeque;
use std::num::NonZeroUsize;

use tokio::sync::oneshot;

use crate::campaign::report::Transcript;
use crate::campaign::runner::{Autopilot, Campaign, CampaignEvent, CampaignResults, Flying};
use crate::campaign::vision::broadcast::Broadcast;
use crate::cli::plain::{self, Ending, Work};
use crate::model::{Exit, Prompt};
use crate::terminal;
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
    terminal::print(Transcript::opening(&campaign.run));
    let cameras: Vec<_> = campaign.extras.broadcast.iter().flat_map(Broadcast::addresses).collect();
    terminal::print(cameras.iter().map(|address| format!("Camera: {address}")));
    let screen = (!plain && Screen::is_available()).then(Screen::open).and_then(Result::ok);
    let screen = screen.map(|it| (it, Console::new(&campaign.plan, &campaign.run, cameras)));
    let flying = campaign.start(target, jobs);
    let run = match screen {
        Some((screen, view)) => on_screen(screen, view, flying).await,
        None => in_lines(transcript, flying).await,
    };
    let Some(run) = run else {
        if on_board {
            terminal::complain(plain::RESTORE_BY_HAND);
        }
        return Exit::Interrupted;
    };
    terminal::print(Transcript::closing(&run));
    if let Some((exit, why)) = &run.halted {
        let label = if *exit == Exit::Skipped { "skipped" } else { "error" };
        terminal::complain(format_args!("{label}: {why}"));
    }
    run.exit()
}

async fn on_screen(mut screen: Screen, view: Console, flying: Flying) -> Option<CampaignResults> {
    let run = console::show(&mut screen, view, flying, terminal::interruptions()).await;
    drop(screen);
    run.inspect(|run| terminal::print(Transcript::verdicts(run)))
}

async fn in_lines(transcript: Transcript, flying: Flying) -> Option<CampaignResults> {
    let mut printed = PrintedCampaign { flying, transcript, questions: VecDeque::new() };
    match plain::drive(&mut printed).await {
        Ending::Finished => Some(printed.flying.results.await),
        Ending::Abandoned => None,
    }
}

struct PrintedCampaign {
    flying: Flying,
    transcript: Transcript,
    questions: VecDeque<(Prompt, oneshot::Sender<Option<String>>)>,
}

impl Work for PrintedCampaign {
    async fn advance(&mut self) -> bool {
        match self.flying.events.recv().await {
            Some(CampaignEvent::Asked(prompt, reply)) => self.questions.push_back((prompt, reply)),
            Some(event) => terminal::print(self.transcript.lines(&event)),
            None => return false,
        }
        self.questions.retain(|(_, reply)| !reply.is_closed());
        true
    }

    fn question(&self) -> Option<&Prompt> {
        self.questions.front().map(|(prompt, _)| prompt)
    }

    fn answer(&mut self, typed: Option<String>) {
        if let Some((_, reply)) = self.questions.pop_front() {
            reply.send(typed).ok();
        }
    }

    fn stop(&mut self) {
        self.flying.stop.cancel();
    }
}

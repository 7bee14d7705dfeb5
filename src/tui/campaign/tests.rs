use tokio::sync::oneshot;

use super::*;
use crate::campaign::Flight;
use crate::campaign::report::tests::flown;
use crate::campaign::runner::CampaignEvent;
use crate::campaign::runner::feed::Progress;
use crate::campaign::runner::tests::TestCampaign;
use crate::model::{BenchError, Prompt, PromptKind};
use crate::tui::testing::{drawn, keys};

const CASE: &str = "2,1;2,3,0,0,-10;2,6,123540,8,30;1,1,10";

/// Case 1 has failed, case 2 is in the air after its injection, and case 3 waits.
fn in_flight() -> Console {
    let campaign = TestCampaign::of(&[CASE; 3]);
    let campaign = campaign.open(None).unwrap();
    let mut console = Console::new(&campaign.plan, &campaign.run, Vec::new());
    let flights: Vec<&Flight> = campaign.plan.flights().collect();
    let mut failed = flown(flights[0]);
    failed.blame(&BenchError::board("step 2: the arrival stalled\x1b[2J"));
    console.receive(CampaignEvent::Ended(Box::new(failed)));
    let flying = flown(flights[1]);
    console.receive(CampaignEvent::Began(flying.id));
    let progress =
        Progress { seconds: 10.0, safety: flying.safety.unwrap(), assessment: flying.assessment };
    console.receive(CampaignEvent::Progress(flying.id, Box::new(progress)));
    let entries =
        flying.timeline.into_iter().map(|entry| CampaignEvent::Timeline(flying.id, entry));
    for event in
        entries.chain(flying.trace.into_iter().map(|pose| CampaignEvent::Pose(flying.id, pose)))
    {
        console.receive(event);
    }
    console
}

fn press(console: &mut Console, typed: &str) -> Option<Request> {
    keys(typed).into_iter().find_map(|key| console.press(key))
}

fn screen(console: &Console) -> String {
    drawn(80, 24, |frame| view::render(console, frame))
}

#[test]
fn it_follows_the_case_in_the_air_and_marks_the_injection() {
    insta::assert_snapshot!(screen(&in_flight()));
}

#[test]
fn another_case_can_be_looked_at_and_the_flight_found_again() {
    let mut console = in_flight();
    let following = screen(&console);
    press(&mut console, "<Up>");
    assert!(screen(&console).contains(" step 2: the arrival stalled\n"));
    press(&mut console, "f");
    assert_eq!(screen(&console), following);
}

#[test]
fn a_question_takes_the_keys_and_ctrl_c_declines_it() {
    let kind = PromptKind::Word("arm".into());
    let prompt = Prompt { title: "Arm the board?".into(), body: String::new(), kind };
    let mut console = in_flight();
    for (typed, wants_armed, answer) in [
        ("quit<Enter>", None, Some(Some("quit".to_owned()))),
        ("arm<C-c>", Some(Request::Leave), None),
    ] {
        let (reply, mut replied) = oneshot::channel();
        console.receive(CampaignEvent::Asked(prompt.clone(), reply));
        assert!(screen(&console).contains("Type 'arm'"));
        assert_eq!((press(&mut console, typed), replied.try_recv().ok()), (wants_armed, answer));
    }
}

#[test]
fn a_terminal_of_any_size_keeps_the_title_or_shows_what_fits() {
    let console = in_flight();
    for (width, height) in [(1, 1), (9, 5), (30, 8), (40, 12), (300, 90)] {
        let shown = drawn(width, height, |frame| view::render(&console, frame));
        assert!(width < 30 || shown.starts_with(" fmubench campaign"), "{shown}");
    }
}

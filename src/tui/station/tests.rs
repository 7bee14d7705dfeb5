use std::collections::VecDeque;

use super::panel::Panel;
use super::view::Scene;
use crate::engine::tests::fixture::Fixture;
use crate::model::{Instruction, OperatorAction, Progress};
use crate::station::ledger::{Attempt, Ledger, Verdict};
use crate::station::{Station, StationSettings, Testing, Tile, View};
use crate::tui::testing::{drawn, keys};

fn attempt(serial: &str, verdict: Verdict, reason: &str) -> Attempt {
    Attempt {
        serial: Some(serial.to_owned()),
        verdict,
        reason: reason.to_owned(),
        ..Attempt::default()
    }
}

fn shown(width: u16, height: u16, judged: &[Attempt], views: Vec<View>) -> String {
    let names = ["#1 USB 1-2.1", "#2 USB 1-2.2", "#3 USB 1-2.3", "#4 USB 1-2.4"];
    let tiles = names.into_iter().zip(views).map(|(name, view)| Tile { name, view, warning: None });
    let tiles = tiles.collect();
    let panel = &Panel::default();
    let scene =
        Scene { profile: "end-of-line", boards: Some(50), judged, tiles, panel, is_closing: false };
    drawn(width, height, |frame| scene.render(frame))
}

#[test]
fn four_slots_show_their_verdicts_large_and_survive_any_size() {
    let judged = [
        attempt("SN-1", Verdict::Pass, ""),
        attempt("SN-2\x1b[2J", Verdict::Fail, "boot_health: sensors: no barometer"),
    ];
    let third = attempt("SN-3", Verdict::Unfinished, "");
    let progress = Progress::default();
    let testing =
        Testing { test: "log_transfer".to_owned(), tests_done: 3, tests: 6, ..Testing::default() };
    let views = vec![
        View::Judged(&judged[0]),
        View::Judged(&judged[1]),
        View::Testing(&third, &testing, Progress { label: "kB 9/20".to_owned(), ..progress }),
        View::Empty { last: Some(&judged[0]) },
    ];
    insta::assert_snapshot!(shown(80, 24, &judged, views.clone()));
    assert!(shown(40, 12, &judged, views.clone()).contains("FAIL"));
    for (width, height) in [(0, 0), (1, 1), (7, 5), (300, 2), (2, 90)] {
        shown(width, height, &judged, views.clone());
    }
}

#[test]
fn an_instruction_fills_its_tile() {
    let text = "Pull the USB cable.".to_owned();
    let action = OperatorAction::Unplug;
    let instruction =
        Some(Instruction { text, action, cycle: (1, 1), seconds_allowed: 60.0, pose: None });
    let attempt = attempt("SN-1", Verdict::Unfinished, "");
    let testing = Testing { instruction, ..Testing::default() };
    insta::assert_snapshot!(shown(
        60,
        12,
        &[],
        vec![View::Testing(&attempt, &testing, Progress::default())]
    ));
}

#[tokio::test(start_paused = true)]
async fn a_scanner_names_one_board_however_it_ends_its_line() {
    let fixture = Fixture::with(&[]);
    let settings = StationSettings {
        plan: fixture.plan("boot_health"),
        serials: VecDeque::new(),
        boards: None,
    };
    let mut station =
        Station::open(settings, Ledger::at(fixture.reports.path().join("ledger")), None).unwrap();
    for _ in 0..2 {
        station.add_slot("sim:", fixture.setup()).unwrap();
    }
    let mut panel = Panel::default();
    for key in keys("early") {
        panel.press(key);
    }
    while station.question().is_none() && station.advance().await {}
    panel.follow(station.question());
    for key in keys("SN-q1") {
        panel.press(key);
    }
    for _ in 0..2 {
        panel.answer(&mut station);
        panel.follow(station.question());
    }
    panel.paste("SN-q1\r", &mut station);
    insta::assert_snapshot!(drawn(80, 24, |frame| Scene::of(&station, &panel).render(frame)));
}

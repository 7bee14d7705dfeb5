use std::fs;

use glam::{DQuat, DVec3};

use super::*;
use crate::campaign::assess::Scoring;
use crate::campaign::flight::{EntryKind, FlightMode, Recording, TimelineEntry};
use crate::campaign::runner::tests::TestCampaign;
use crate::campaign::safety::{FlightOutcome, ModeChange, Safety};
use crate::campaign::{CaseResult, Flight};
use crate::model::BenchError;
use crate::plant::Truth;

/// The result of a climb to 10 m, with a fault after 6 s that makes the vehicle rock.
pub fn flown(flight: &Flight) -> CaseResult {
    let sample = |index: u32| {
        let seconds = f64::from(index) / 125.0;
        let roll = if seconds > 6.0 { 0.3 * (3.0 * (seconds - 6.0)).sin() } else { 0.0 };
        let position = DVec3::NEG_Z * (2.0 * seconds).min(10.0);
        Truth { position, attitude: DQuat::from_rotation_x(roll), ..Truth::default() }
    };
    let entry = |(step, (seconds, kind))| TimelineEntry {
        seconds,
        kind,
        step: Some(step),
        text: format!("step {step}"),
    };
    let entries = [(0.0, EntryKind::Step), (0.0, EntryKind::Step), (6.0, EntryKind::Injection)];
    let recording = Recording {
        samples: (0..1250).map(sample).collect(),
        timeline: (1..).zip(entries).map(entry).collect(),
        safety: Some(Safety {
            outcome: FlightOutcome::Degraded,
            cause: None,
            deviation: 2.5,
            impact_speed: None,
            tilt: 17.0,
            failsafe_seconds: None,
            modes: vec![ModeChange { seconds: 0.0, mode: FlightMode::Offboard }],
        }),
        ..Recording::default()
    };
    CaseResult::new(flight, &recording, &Scoring::default())
}

#[test]
fn every_report_tells_a_pass_a_failure_and_a_case_not_flown_and_keeps_labels_as_text() {
    let campaign = TestCampaign::of(&["2,1", "2,1", "2,1"]);
    let campaign = campaign.open(None).unwrap();
    let mut results: Vec<_> = campaign.plan.flights().take(2).map(flown).collect();
    results[0].labels.fault_type = "<script>\x1b]0;x\x07\u{9b}\u{202e}\u{ffff}".into();
    results[1].blame(&BenchError::board("a <b> stall"));
    let run = CampaignResults { results, unflown: vec!["case 3".into()], ..campaign.run };
    write(&run).unwrap();
    let read = |name| fs::read_to_string(run.folder.join(name)).unwrap();

    let json: serde_json::Value = serde_json::from_str(&read("campaign.json")).unwrap();
    assert_eq!((&json["version"], &json["exit"]), (&1.into(), &"interrupted".into()));
    assert_eq!(json["cases"][0]["assessment"]["level"], "Unaffected");
    assert!(read("junit.xml").contains(r#"errors="1" failures="1""#), "{}", read("junit.xml"));
    assert!(read("junit.xml").contains("stall</failure>"), "GitLab shows only the text");
    let page = read("report.html");
    assert_eq!(page.matches("<svg").count(), 10);
    assert!(
        page.contains("VIRTUAL BOARD") && page.contains("NOT FLOWN") && page.contains("injection")
    );
    for page in [page, read("data/TestInfo.html"), read("data/TestResult.html")] {
        assert!(page.contains("script") && !page.contains("<script") && !page.contains("a <b>"));
        assert!(!page.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}', '\u{ffff}']));
    }
}

#[test]
fn a_page_with_a_crash_on_it_does_not_say_only_pass() {
    let campaign = TestCampaign::of(&["2,1"]);
    let campaign = campaign.open(None).unwrap();
    let mut results: Vec<_> = campaign.plan.flights().map(flown).collect();
    results[0].safety.as_mut().unwrap().outcome = FlightOutcome::Crashed;
    let run = CampaignResults { results, ..campaign.run };
    write(&run).unwrap();
    let page = fs::read_to_string(run.folder.join("report.html")).unwrap();
    assert!(
        page.contains("<header class=\"\">\n<h1>PASS, but 1 crashed</h1>")
            && run.exit() == Exit::Passed
    );
    assert!(
        Transcript::verdicts(&run)[0]
            .starts_with("[PASS] case 1: crashed (deviation 2.5 m, Offboard); RflySim: ")
    );
}

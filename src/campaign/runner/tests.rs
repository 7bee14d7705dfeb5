//! Whole campaigns on the virtual board, in paused time.

use std::fs;
use std::io::Write;
use std::time::Duration;

use tempfile::TempDir;

use super::*;
use crate::campaign::assess::Level;
use crate::campaign::comparison::Comparison;
use crate::campaign::dataset;
use crate::campaign::hitl::Hitl;
use crate::campaign::plan::tests::{plan_of, saved};
use crate::campaign::safety::FlightOutcome;
use crate::campaign::script::VehicleType;
use crate::campaign::{PlanOptions, SimMode};
use crate::engine::{Connection, Setup};
use crate::harness::Permissions;
use crate::model::{BoardId, Outcome};

const CLIMB: &str = "2,1;2,3,0,0,-3;1,2,0";

pub struct TestCampaign {
    folder: TempDir,
    cases: PathBuf,
    frame: VehicleType,
    connection: &'static str,
    allow_arming: bool,
    /// What an operator types at every question.
    typed: Option<&'static str>,
    seed: u64,
    gates: Gates,
    varied: &'static [&'static str],
    /// The run is cancelled once this many cases have ended.
    stop_after: usize,
}

impl TestCampaign {
    pub fn of(sequences: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let cases = saved(folder.path(), "db.json", sequences, "All");
        let connection = "sim:";
        let stop_after = usize::MAX;
        Self {
            folder,
            cases,
            frame: VehicleType::Quadcopter,
            connection,
            allow_arming: true,
            typed: None,
            seed: 0,
            gates: Gates::default(),
            varied: &[],
            stop_after,
        }
    }

    fn of_scenario(case: &str) -> Self {
        let campaign = Self::of(&[]);
        let cases = campaign.folder.path().join("cases.ron");
        fs::write(&cases, format!(r#"(version: 1, cases: [(name: "=a", {case})])"#)).unwrap();
        Self { cases, ..campaign }
    }

    fn target(&self) -> Autopilot {
        let setup = Setup {
            board: BoardId::default(),
            connection: Connection { endpoint: self.connection.parse().unwrap(), baud: 1 },
            second_connection: None,
            connect_timeout: Duration::from_secs(5),
            forward: None,
            attended: self.typed.is_some(),
            interactive: false,
            equipment: crate::engine::Equipment::default(),
        };
        let permissions = Permissions { arming: self.allow_arming, ..Permissions::default() };
        Autopilot::Hitl(Box::new(Hitl::new(setup, permissions, false)))
    }

    pub fn open(&self, resumed: Option<&Path>) -> Result<Campaign, InputError> {
        let options = PlanOptions {
            sim_mode: SimMode::Hitl,
            seed: self.seed,
            varied: self.varied.iter().map(|it| it.parse().unwrap()).collect(),
            ..PlanOptions::default()
        };
        let plan = plan_of(&[(&self.cases, self.frame)], options)?;
        let header = Header::new(&plan, &self.target(), Vec::new());
        let folder = resumed.map_or(Folder::NewUnder(self.folder.path()), Folder::Resumed);
        Campaign::open(plan, header, folder, self.gates)
    }

    /// The run, and how many questions it asked.
    async fn fly(&self, resumed: Option<&Path>) -> (CampaignResults, usize) {
        let Flying { events: mut received, stop: cancel, results } =
            self.open(resumed).unwrap().start(self.target(), NonZeroUsize::MIN);
        let listening = async {
            let mut ended = 0;
            let mut asked = 0;
            while let Some(event) = received.recv().await {
                match event {
                    CampaignEvent::Ended(_) => ended += 1,
                    CampaignEvent::Asked(_, reply) => {
                        asked += 1;
                        reply.send(self.typed.map(String::from)).unwrap();
                    }
                    _ => {}
                }
                if ended == self.stop_after {
                    cancel.cancel();
                }
            }
            asked
        };
        tokio::join!(results, listening)
    }

    fn finished(&self) -> usize {
        fs::read_to_string(&self.cases).unwrap().matches("Finished").count()
    }
}

#[tokio::test(start_paused = true)]
async fn weak_motors_are_held_and_a_dead_one_is_a_crash() {
    let [weak, dead] =
        ["0.6,0.8,1,1", "0,1,1,1"].map(|f| format!("{CLIMB};2,6,123450,123450,{f};1,1,3"));
    let campaign = TestCampaign {
        gates: Gates { fail_at: Some(Level::Catastrophic), fail_on: None },
        ..TestCampaign::of(&[&weak, &dead])
    };
    let (run, _) = campaign.fly(None).await;
    let [held, crashed] = run.results.as_slice() else { panic!("{run:?}") };
    assert_eq!((held.verdict, held.reason.as_str()), (Outcome::Pass, ""));
    assert!((run.whole(held).unwrap().trace.last().unwrap().height - 3.0).abs() < 0.5);
    assert_eq!(crashed.reason, "its level is Catastrophic, and --fail-at is Catastrophic");
    assert_eq!((run.exit(), campaign.finished()), (Exit::Failed, 2));

    let read = |path: &Path| fs::read(run.folder.join(path)).unwrap();
    assert!(read(held.ulog.as_ref().unwrap()).starts_with(b"ULog"));
    let truth = "data/HITL/single/sInstance/Quadcopter/TestCase_1/true/truedata_pos.csv";
    assert!(read(truth.as_ref()).starts_with(b"0.000000,0.000000,0.000000\n"));
}

#[tokio::test(start_paused = true)]
async fn a_vehicle_that_has_landed_can_be_armed_again() {
    let campaign = TestCampaign::of(&[&format!("{CLIMB};2,5;1,1,3;2,2;{CLIMB}")]);
    let (run, _) = campaign.fly(None).await;
    let result = &run.results[0];
    assert_eq!((result.reason.as_str(), result.assessment.as_ref().unwrap().crash), ("", None));
    assert!(run.whole(result).unwrap().trace.last().unwrap().height > 1.5);
}

#[tokio::test(start_paused = true)]
async fn a_vehicle_that_cannot_lift_off_neither_passes_nor_scores() {
    let grounded = "2,1;2,6,123450,123450,0,0,0,0;2,3,0,0,-3;1,1,3";
    let (run, _) = TestCampaign::of(&[grounded]).fly(None).await;
    let result = &run.results[0];
    assert_eq!(result.reason, "it was told to fly, and never left the ground");
    assert_eq!(result.warnings, ["it never left the ground, so it has no score"]);
    assert_eq!((run.exit(), &result.assessment), (Exit::Failed, &None));
}

#[tokio::test(start_paused = true)]
async fn a_board_out_of_another_vehicle_flies() {
    let campaign = TestCampaign {
        connection: "sim:other-vehicle,no-magnetometer",
        ..TestCampaign::of(&[CLIMB])
    };
    let (run, _) = campaign.fly(None).await;
    assert_eq!((run.exit(), run.results[0].reason.as_str()), (Exit::Passed, ""));

    let board = run.folder.join(&run.results[0].folder).join("board");
    let board = board.read_dir().unwrap().next().unwrap().unwrap().path();
    let events = fs::read_to_string(board.join("events.jsonl")).unwrap();
    assert!(events.contains("SENS_GPS0_DELAY = 10"), "{events}");
}

#[tokio::test(start_paused = true)]
async fn a_fixed_wing_takes_off_and_reaches_its_point() {
    let campaign = TestCampaign {
        frame: VehicleType::Fixedwing,
        ..TestCampaign::of(&["2,1;2,3,150,0,-12;1,2,150,0,0"])
    };
    let result = campaign.fly(None).await.0;
    let result = result.whole(&result.results[0]).unwrap();
    let last = result.trace.last().unwrap();
    assert!(result.reason.is_empty() && last.north > 95.0 && last.height > 8.0, "{last:?}");
}

#[tokio::test(start_paused = true)]
async fn nothing_flies_without_consent() {
    for typed in [None, Some("yes")] {
        let campaign =
            TestCampaign { allow_arming: false, typed, ..TestCampaign::of(&[CLIMB, CLIMB]) };
        let (run, _) = campaign.fly(None).await;
        assert_eq!((run.exit(), run.unflown.len(), campaign.finished()), (Exit::Skipped, 2, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn consent_is_asked_for_once() {
    let campaign = TestCampaign {
        allow_arming: false,
        typed: Some("arm"),
        ..TestCampaign::of(&["2,1", "2,1"])
    };
    let (run, asked) = campaign.fly(None).await;
    assert_eq!((run.exit(), asked), (Exit::Passed, 1));
}

#[tokio::test(start_paused = true)]
async fn a_board_with_live_outputs_is_never_armed() {
    for connection in ["sim:pwm-out-live", "sim:outputs-live", "sim:px4io-live"] {
        let campaign = TestCampaign { connection, ..TestCampaign::of(&[CLIMB]) };
        let (run, _) = campaign.fly(None).await;
        let result = &run.results[0];
        assert!(result.reason.contains("not arming"), "{connection}: {}", result.reason);
        assert_eq!((run.exit(), result.timeline.len(), campaign.finished()), (Exit::Failed, 0, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_killed_run_resumes_with_the_cases_that_are_left() {
    let mut campaign = TestCampaign { stop_after: 1, ..TestCampaign::of(&["2,1", "2,1;1,1,0.1"]) };
    let (first, _) = campaign.fly(None).await;
    assert_eq!(
        (first.exit(), first.unflown.as_slice()),
        (Exit::Interrupted, &["case 2".to_owned()][..])
    );
    let record = fs::File::options().append(true).open(first.folder.join("campaign.jsonl"));
    record.unwrap().write_all(b"[{\"round\":2,").unwrap();

    campaign.seed = 1;
    let refusal = campaign.open(Some(&first.folder)).err().unwrap().to_string();
    assert!(refusal.contains("that run had other cases"), "{refusal}");

    (campaign.seed, campaign.stop_after) = (0, usize::MAX);
    let (second, _) = campaign.fly(Some(&first.folder)).await;
    assert_eq!((second.exit(), &second.results[0]), (Exit::Passed, &first.results[0]));
    let table = fs::read_to_string(first.folder.join("data/TestInfo.csv")).unwrap();
    assert_eq!(table.lines().count(), 3);
    assert_eq!(campaign.open(Some(&first.folder)).unwrap().run.results, second.results);
}

#[test]
fn a_folder_cannot_be_resumed_while_its_run_goes_on() {
    let campaign = TestCampaign::of(&["2,1"]);
    let running = campaign.open(None).unwrap();
    assert!(
        campaign
            .open(Some(&running.run.folder))
            .err()
            .unwrap()
            .to_string()
            .ends_with("still going")
    );
}

#[tokio::test(start_paused = true)]
async fn the_outcome_follows_safety_and_can_fail_a_case() {
    let flights = [
        format!("{CLIMB};2,3,0,30,-3;1,1,8"),
        format!("{CLIMB};2,6,123548,123548,2,40,-1,-1;1,1,15"),
        "2,1;2,3,0,0,-20;1,2,0;2,6,123450,123450,0,0,0,0;1,1,1".to_owned(),
    ];
    let gates = Gates { fail_on: Some(FlightOutcome::Lost), fail_at: None };
    let campaign =
        TestCampaign { gates, ..TestCampaign::of(&flights.each_ref().map(String::as_str)) };
    let (run, _) = campaign.fly(None).await;
    let lost = (Some(FlightOutcome::Lost), "its outcome is lost, and --fail-on is lost");
    let judged: Vec<_> = run.results.iter().map(|it| (it.outcome(), it.reason.as_str())).collect();
    assert_eq!(judged, [(Some(FlightOutcome::Nominal), ""), lost, lost]);
}

#[tokio::test(start_paused = true)]
async fn a_scenario_takes_off_goes_somewhere_and_comes_home() {
    let steps = "Takeoff(height: 3), Goto(north: 10, east: 5, height: 4), Hold, Return";
    let expect =
        "NoCrash, NoFailsafe, Enters(mode: Return), Landed(within: 60), EndsNearHome(metres: 1)";
    let (run, _) =
        TestCampaign::of_scenario(&format!("steps: [{steps}], expect: [{expect}]")).fly(None).await;
    let result = &run.results[0];
    assert_eq!((result.reason.as_str(), result.outcome()), ("", Some(FlightOutcome::Nominal)));
    assert_eq!(result.safety.as_ref().unwrap().mode_names(), "Hold > Return");
}

#[tokio::test(start_paused = true)]
async fn a_grid_gives_a_table_a_map_a_data_set_and_a_comparison() {
    let case = r#"variables: {"k": 1}, expect: [NoCrash],
        steps: [Takeoff(height: 3), Motor(number: 1, factor: "k"), Wait(3)]"#;
    let campaign = TestCampaign { varied: &["k=0,0.9"], ..TestCampaign::of_scenario(case) };
    let (run, _) = campaign.fly(None).await;
    let read = |name| fs::read_to_string(run.folder.join(name)).unwrap();
    let table = read("results.csv");
    let starts: Vec<_> =
        table.lines().map(|row| row.split(',').take(5).collect::<Vec<_>>().join(",")).collect();
    assert_eq!(
        starts,
        ["case,seed,k,verdict,outcome", "'=a,0,0,fail,crashed", "'=a,0,0.9,pass,nominal"]
    );
    assert_eq!(read("report.html").matches("<a class=\"flight ").count(), 2);

    let mut samples = Vec::new();
    dataset::write(&run.folder, &Record::read(&run.folder).unwrap().1, &mut samples).unwrap();
    let rows: Vec<_> =
        csv::Reader::from_reader(&*samples).into_records().map(Result::unwrap).collect();
    let mut labels: Vec<_> = rows.iter().map(|row| (&row[0], &row[6])).collect();
    labels.dedup();
    assert_eq!(labels, [("1", "healthy"), ("1", "motor"), ("2", "healthy"), ("2", "motor")]);

    let compare = |new: &Path| Comparison::of_folders(&run.folder, new).unwrap().unwrap();
    assert!(!compare(&run.folder).is_worse());
    let broken = case.replace("[NoCrash]", "[Failsafe(within: 1)]");
    let other = TestCampaign { varied: &["k=0.9"], ..TestCampaign::of_scenario(&broken) };
    let lines = compare(&other.fly(None).await.0.folder).lines.join("\n");
    assert!(
        lines.contains("-> not flown") && lines.contains("[WORSE] =a (k=0.9): PASS nominal"),
        "{lines}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_board_with_another_firmware_does_not_go_on_with_a_campaign() {
    let campaign = TestCampaign { stop_after: 1, ..TestCampaign::of(&["2,1", "2,1"]) };
    let (first, _) = campaign.fly(None).await;
    let record = first.folder.join("campaign.jsonl");
    fs::write(&record, fs::read_to_string(&record).unwrap().replace(first.firmware()[0], "older"))
        .unwrap();
    let (second, _) = campaign.fly(Some(&first.folder)).await;
    assert_eq!((second.exit(), second.results.len()), (Exit::Setup, 1));
    assert!(second.halted.unwrap().1.contains("flew the firmware older"));
}

#[test]
fn a_board_is_sent_nothing_that_could_drive_an_output_or_that_it_cannot_fly() {
    for case in [
        r#"parameters: {"PWM_MAIN_FUNC1": 101}, steps: [Arm]"#,
        r#"steps: [Parameter(name: "SYS_HITL", value: 0)]"#,
        "steps: [LinkOff(link: GroundStation)]",
        "steps: [LinkOff(link: Rc)]",
        "sensors: (gps: 2), steps: [Arm]",
    ] {
        let refusal = TestCampaign::of_scenario(case).open(None).err().unwrap().to_string();
        assert!(refusal.ends_with("so fly it with --px4"), "{refusal}");
    }
}

use mavlink::MessageData;
use mavlink::dialects::common::{
    COMMAND_ACK_DATA, HEARTBEAT_DATA, HIL_ACTUATOR_CONTROLS_DATA, LOCAL_POSITION_NED_DATA,
    MISSION_ACK_DATA, MISSION_REQUEST_INT_DATA, MavMissionResult, MavModeFlag, MavParamType,
    MavResult, MavSeverity, MavState, MavSysStatusSensor, PARAM_VALUE_DATA, STATUSTEXT_DATA,
    SYS_STATUS_DATA,
};

use super::injections::Effect;
use super::*;
use crate::campaign::assess::{Assessment, Level, Scoring};
use crate::campaign::cases::Case;
use crate::campaign::fleet::NamedVehicle;
use crate::campaign::safety::FlightOutcome;
use crate::campaign::scenario::tests::script_of;
use crate::campaign::script::{ParseOptions, VehicleType};
use crate::link::Address;
use crate::protocol::command::Mode;
use crate::protocol::mission::Item;

/// An autopilot that answers after so many steps, holds one throttle, and never moves its estimate.
struct FakeAutopilot {
    airframe: VehicleType,
    lag: u64,
    answer: fn(PilotCommand) -> MavResult,
    throttle: f32,
    /// After so many steps it is in Descend, whatever it accepts.
    failsafe_after: u64,
}

const WILLING: FakeAutopilot = FakeAutopilot {
    airframe: VehicleType::Quadcopter,
    lag: 1,
    answer: |_| MavResult::MAV_RESULT_ACCEPTED,
    throttle: 0.0,
    failsafe_after: u64::MAX,
};
const HOLD: PilotCommand = PilotCommand::Mode(FlightMode::Hold);
const OFFBOARD: PilotCommand = PilotCommand::Mode(FlightMode::Offboard);

pub fn frame<M: MessageData>(message: &M) -> Frame {
    Frame::of(Address { system: 1, component: 1 }, 0, message)
}

pub fn heartbeat(Mode(main, sub): Mode, system_status: MavState) -> Frame {
    let custom_mode = u32::from_le_bytes([0, 0, main, sub]);
    frame(&HEARTBEAT_DATA { custom_mode, system_status, ..HEARTBEAT_DATA::DEFAULT })
}

pub fn parameter(name: &str, param_value: f32) -> Frame {
    let param_type = MavParamType::MAV_PARAM_TYPE_REAL32;
    frame(&PARAM_VALUE_DATA {
        param_id: name.into(),
        param_value,
        param_type,
        ..Default::default()
    })
}

impl FakeAutopilot {
    fn fly(&self, sequence: &str) -> (Recording, Result<(), BenchError>, Vec<PilotCommand>) {
        let mut case = Case::default();
        case.sequence = sequence.into();
        let parsing = ParseOptions { frame: self.airframe, ..ParseOptions::default() };
        let (recording, ending, requests) = self.run(Script::read(&case, parsing, false).unwrap());
        let command = |(_, it)| if let Request::Command(it) = it { Some(it) } else { None };
        let mut orders: Vec<_> = requests.into_iter().filter_map(command).collect();
        orders.dedup();
        (recording, ending, orders)
    }

    /// Each request comes with its step.
    fn run(&self, script: Script) -> (Recording, Result<(), BenchError>, Vec<(u64, Request)>) {
        let vehicle = NamedVehicle::built_in(&self.airframe.to_string()).unwrap().vehicle;
        let parameters = script.parameters.clone();
        let mut case_run = CaseRun::new(script, Vehicle::clone(&vehicle), 0);
        case_run.prepare(parameters);
        case_run.receive(&frame(&LOCAL_POSITION_NED_DATA::DEFAULT));
        case_run.receive(&frame(&SYS_STATUS_DATA {
            onboard_control_sensors_health: MavSysStatusSensor::MAV_SYS_STATUS_PREARM_CHECK,
            ..SYS_STATUS_DATA::DEFAULT
        }));
        let mut requests = Vec::new();
        let mut answers = Vec::new();
        while !case_run.is_over() {
            case_run.go();
            let now = case_run.plant.steps();
            for request in case_run.advance() {
                answers.extend(self.replies(&request).into_iter().map(|it| (now + self.lag, it)));
                requests.push((now, request));
            }
            for (_, reply) in answers.extract_if(.., |(due, _)| *due <= now) {
                case_run.receive(&reply);
            }
            if now >= self.failsafe_after {
                case_run.receive(&heartbeat(
                    FlightMode::Descend.number(),
                    MavState::MAV_STATE_CRITICAL,
                ));
            }
        }
        let (recording, ending) = case_run.finish();
        (recording, ending, requests)
    }

    /// Every parameter is 1 and stays so, and an upload has two items.
    fn replies(&self, request: &Request) -> Vec<Frame> {
        let outputs = |mode| {
            let controls = [self.throttle; 16];
            frame(&HIL_ACTUATOR_CONTROLS_DATA { controls, mode, ..Default::default() })
        };
        let ask = |mission_type, seq| {
            frame(&MISSION_REQUEST_INT_DATA { seq, mission_type, ..Default::default() })
        };
        vec![match *request {
            Request::Arm => outputs(MavModeFlag::MAV_MODE_FLAG_SAFETY_ARMED),
            Request::Disarm => outputs(MavModeFlag::empty()),
            Request::ReadParameter(ref name) if name != "NO_SUCH" => parameter(name, 1.0),
            Request::SetParameter(ref name, value) => parameter(name, value.as_f64() as f32),
            Request::MissionCount(kind, _) => ask(kind, 0),
            Request::MissionItem(kind, 0, _) => ask(kind, 1),
            Request::MissionItem(mission_type, _, item) => {
                let mavtype = match item.command {
                    999 => MavMissionResult::MAV_MISSION_UNSUPPORTED,
                    _ => MavMissionResult::MAV_MISSION_ACCEPTED,
                };
                frame(&MISSION_ACK_DATA { mavtype, mission_type, ..Default::default() })
            }
            Request::Command(order) => {
                let (command, result) = (order.id().into(), (self.answer)(order));
                let mode = match order {
                    PilotCommand::Mode(mode) => mode,
                    PilotCommand::Land => FlightMode::Land,
                    _ => FlightMode::Hold,
                };
                let ack = frame(&COMMAND_ACK_DATA { command, result, ..COMMAND_ACK_DATA::DEFAULT });
                return vec![ack, heartbeat(mode.number(), MavState::MAV_STATE_ACTIVE)];
            }
            _ => return Vec::new(),
        }]
    }
}

#[test]
fn a_fault_falls_at_the_same_time_however_slow_the_answers_are() {
    for lag in [1, 90] {
        let (recording, ending, _) = FakeAutopilot { lag, ..WILLING }
            .fly("2,1;1,1,0.5;2,3,0,0,-9;1,1,1;2,6,123544,1;1,1,0.5");
        let injection = recording.timeline.iter().find(|m| m.kind == EntryKind::Injection);
        assert_eq!(injection.map(|entry| (entry.seconds, entry.step)), Some((1.5, Some(5))));
        assert_eq!(
            (recording.samples.len(), recording.injected_at, ending),
            (250, Some(187), Ok(()))
        );
    }
}

#[test]
fn an_order_that_is_refused_to_the_end_fails_its_own_step() {
    let answer = |command| match command {
        OFFBOARD => MavResult::MAV_RESULT_DENIED,
        _ => MavResult::MAV_RESULT_ACCEPTED,
    };
    let (_, ending, _) = FakeAutopilot { answer, ..WILLING }.fly("2,1;2,3,0,0,-9;1,1,1");
    assert_eq!(
        ending.unwrap_err().to_string(),
        "step 2: the change to Offboard stalled for 15.0s on the simulated clock (MAV_RESULT_DENIED)"
    );
}

#[test]
fn a_point_that_is_never_reached_is_a_stall() {
    let stall = WILLING.fly("2,1;2,3,6,0,0;1,2,0").1.unwrap_err().to_string();
    assert!(stall.starts_with("step 3: the arrival stalled for 66.0s"), "{stall}");
    assert!(stall.ends_with("(still 6.0 m away)"), "{stall}");
}

#[test]
fn a_crash_ends_the_case_and_is_no_error() {
    let (recording, ending, _) =
        FakeAutopilot { throttle: 0.7, ..WILLING }.fly("2,1;1,1,1;2,2;1,1,60");
    let assessment = Assessment::of(&recording, &Scoring::default()).unwrap();
    assert_eq!((ending, assessment.level), (Ok(()), Level::Catastrophic));
    assert!(assessment.crash.is_some_and(|crash| crash.seconds < 5.0 && crash.impact_speed > 3.5));
    assert_eq!(assessment.flight_status, "Smooth flight and crashing");
}

#[test]
fn a_fixed_wing_rests_its_height_control_and_keeps_out_of_offboard() {
    let wing = FakeAutopilot { airframe: VehicleType::Fixedwing, ..WILLING };
    let (_, _, orders) = wing.fly("2,1;2,3,9,0,-9;2,4,8,0,-8;2,5");
    let first = glam::dvec3(9.0, 0.0, -9.0);
    let second = glam::dvec3(8.0, 0.0, -8.0);
    assert_eq!(
        orders,
        [
            PilotCommand::Mode(FlightMode::Manual),
            HOLD,
            PilotCommand::TakeOff(first),
            PilotCommand::Reposition(second),
            PilotCommand::Land
        ]
    );
}

#[test]
fn a_move_after_a_disarm_arms_again() {
    let (_, _, orders) = WILLING.fly("2,1;2,3,0,0,-9;1,1,1;2,2;2,3,0,0,-9;1,1,1");
    assert_eq!(orders, [HOLD, OFFBOARD, HOLD, OFFBOARD]);
}

#[test]
fn a_command_that_a_failsafe_overrides_is_not_done() {
    let descending = FakeAutopilot { failsafe_after: 500, ..WILLING };
    for (sequence, what) in [
        ("2,1;2,3,0,0,-9;1,1,5;2,3,20,0,-9", "step 4: the Offboard setpoint"),
        ("2,1;1,1,5;2,3,20,0,-9", "step 3: the change to Offboard"),
    ] {
        let stall = descending.fly(sequence).1.unwrap_err().to_string();
        assert!(
            stall.starts_with(what) && stall.ends_with("(PX4 ignored it, and is in Descend)"),
            "{stall}"
        );
    }
    assert_eq!(descending.fly("2,1;2,3,0,0,-9;1,1,5;2,5").1, Ok(()));
}

#[test]
fn each_fault_says_whether_it_acted() {
    let effects = |pilot: FakeAutopilot, sequence| {
        let injections = pilot.fly(sequence).0.injections;
        injections.into_iter().map(|it| it.effect.to_string()).collect::<Vec<_>>().join("; ")
    };
    for (sequence, expected) in [
        ("2,6,123459,123459,1,0,0;2,6,123540,25,30;1,1,1", "acted; masked by the constant wind"),
        ("2,6,123540,25,30;2,6,123459,123459,1,0,0;1,1,1", "masked by the constant wind; acted"),
        ("2,6,123459,1,0;2,6,123540,9,9;1,1,1;2,6,123459,0,0;1,1,1", "acted; acted; ended a fault"),
        ("2,6,123456,0.1;2,6,123458,0.1,1;1,1,1", "acted; masked by the load drop"),
        ("2,6,123450,0,1;2,6,123450,1,0;1,1,1", "masked by step 2; acted"),
        ("2,6,123450,123450,1,1,1,1;2,6,123544,0;1,1,1", "neutral; neutral"),
        ("1,1,1;2,6,123453", "injected as the case ended"),
    ] {
        assert_eq!(effects(WILLING, sequence), expected, "{sequence}");
    }
    let lifting = |throttle| FakeAutopilot { throttle, ..WILLING };
    assert_eq!(
        effects(lifting(0.7), "2,1;1,1,1;2,6,123453;1,1,9;2,6,123544,5"),
        "acted; never reached"
    );
    let hop = "2,1;1,1,2;2,6,123450,123450,0.96,0.96,0.96,0.96;1,1,12;2,6,123544,5;1,1,1";
    assert_eq!(effects(lifting(0.51), hop), "acted; after touchdown");
}

#[test]
fn only_a_fault_that_acts_labels_the_samples() {
    let (recording, ..) = WILLING.fly("1,1,1;2,6,123459,123459,1,0,0;2,6,123540,25,30;1,1,1");
    let mut labels: Vec<_> = recording.snapshots.iter().map(|it| &*it.fault).collect();
    labels.dedup();
    assert_eq!((labels, &recording.injections[0].effect), (vec!["", "wind"], &Effect::Acted));
}

#[test]
fn a_link_that_is_cut_goes_quiet_until_it_is_brought_back() {
    for (link, is_its) in [
        ("GroundStation", (|it| *it == Request::Heartbeat) as fn(&Request) -> bool),
        ("Rc", |it| *it == Request::Sticks),
        ("Offboard", |it| matches!(it, Request::Setpoint(_))),
    ] {
        let steps = format!(
            "OffboardVelocity(), Wait(2), LinkOff(link: {link}), Wait(5), LinkOn(link: {link}), Wait(2)"
        );
        let (_, _, requests) = WILLING.run(script_of(&format!("steps: [{steps}]")).unwrap());
        let sent: Vec<_> =
            requests.iter().filter(|(_, it)| is_its(it)).map(|(step, _)| step).collect();
        let gap = sent.array_windows().map(|[a, b]| *b - *a).max().unwrap();
        assert!((5..=6).contains(&(gap / STEPS_PER_SECOND)), "{link}: {gap}");
    }
}

#[test]
fn a_parameter_is_read_back_and_one_that_did_not_hold_is_named() {
    let fly = |case: &str| WILLING.run(script_of(case).unwrap());
    let (recording, ending, _) = fly(r#"parameters: {"MC_AIRMODE": 2}, steps: [Wait(1)]"#);
    assert_eq!(ending, Err(BenchError::host("MC_AIRMODE was set to 2, but PX4 holds 1")));
    assert_eq!(recording.parameters, [("MC_AIRMODE".to_owned(), 1.0)].into());
    let (recording, ending, _) = fly(r#"steps: [Parameter(name: "MC_AIRMODE", value: 2)]"#);
    assert_eq!(
        (ending, recording.warnings.join("")),
        (Ok(()), "MC_AIRMODE was set to 2, but PX4 holds 1".into())
    );
    let (_, ending, _) = fly(r#"steps: [Parameter(name: "NO_SUCH", value: 2)]"#);
    assert_eq!(ending, Err(BenchError::host("PX4 has no parameter NO_SUCH")));
}

#[test]
fn a_mission_is_uploaded_before_it_is_started_and_a_refusal_fails_its_step() {
    let fly = |last| {
        let mut plan = crate::campaign::scenario::FlightPlan::default();
        plan.mission = [22, last].map(|command| Item { command, ..Item::default() }).into();
        let steps = vec![Step::Mission(plan.into(), crate::campaign::script::Pace::GoOn)];
        WILLING.run(Script { steps, ..Script::default() })
    };
    let (_, ending, requests) = fly(16);
    let sent =
        |is_it: &dyn Fn(&Request) -> bool| requests.iter().position(|(_, it)| is_it(it)).unwrap();
    let start = Request::Command(PilotCommand::Mode(FlightMode::Mission));
    assert!(
        ending.is_ok()
            && sent(&|it| matches!(it, Request::MissionItem(_, 1, _))) < sent(&|it| *it == start)
    );
    let refusal = fly(999).1.unwrap_err().to_string();
    assert_eq!(refusal, "step 1: PX4 refused the mission (MAV_MISSION_UNSUPPORTED)");
}

#[test]
fn a_case_flies_on_while_an_expectation_has_time_and_counts_from_its_last_fault() {
    let descending = FakeAutopilot { failsafe_after: 6 * STEPS_PER_SECOND + 50, ..WILLING };
    let judged = |within| {
        let case = format!(
            "steps: [Arm, PowerLoss, Wait(2), GpsFix(0)], expect: [Failsafe(within: {within})]"
        );
        let (recording, ..) = descending.run(script_of(&case).unwrap());
        (recording.expectations[0].to_string(), recording.safety.unwrap().outcome)
    };
    let held = "Failsafe(within: 9) held: the failsafe came 4.0 s after the last fault";
    assert_eq!(judged(9), (held.to_owned(), FlightOutcome::Failsafe));
    let broken = "Failsafe(within: 3) is broken: no failsafe had come when the case ended, 3.0 s after the last fault";
    assert_eq!(judged(3), (broken.to_owned(), FlightOutcome::Nominal));
}

#[test]
fn a_long_warning_is_put_together() {
    let mut telemetry = Telemetry::default();
    let severity = MavSeverity::MAV_SEVERITY_CRITICAL;
    let mut chunk = |chunk_seq, text: &str| {
        telemetry.receive(&frame(&STATUSTEXT_DATA {
            severity,
            text: text.into(),
            id: 1,
            chunk_seq,
        }))
    };
    let start = "a".repeat(50);
    assert_eq!([chunk(0, &start), chunk(1, "b")], [None, Some(format!("{start}b"))]);
}

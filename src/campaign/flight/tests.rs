use mavlink::MessageData;
use mavlink::dialects::common::{
    HIL_ACTUATOR_CONTROLS_DATA, LOCAL_POSITION_NED_DATA, MavModeFlag, MavResult,
    MavSysStatusSensor, SYS_STATUS_DATA,
};

use super::*;
use crate::campaign::assess::{Assessment, Level, Scoring};
use crate::campaign::cases::Case;
use crate::campaign::fleet::built_in;
use crate::campaign::script::{ParseOptions, VehicleType};
use crate::link::Address;

/// An autopilot that answers after so many steps, holds one throttle, and never moves its estimate.
struct FakeAutopilot {
    airframe: VehicleType,
    lag: u64,
    answer: fn(PilotCommand) -> MavResult,
    throttle: f32,
}

const WILLING: FakeAutopilot = FakeAutopilot {
    airframe: VehicleType::Quadcopter,
    lag: 1,
    answer: |_| MavResult::MAV_RESULT_ACCEPTED,
    throttle: 0.0,
};

fn frame<M: MessageData>(message: &M) -> Frame {
    Frame::of(Address { system: 1, component: 1 }, 0, message)
}

impl FakeAutopilot {
    fn fly(&self, sequence: &str) -> (Recording, Result<(), BenchError>, Vec<PilotCommand>) {
        let mut case = Case::default();
        case.sequence = sequence.into();
        let parsing = ParseOptions { frame: self.airframe, ..ParseOptions::default() };
        let vehicle = built_in(self.airframe);
        let script = Script::read(&case, parsing, false).unwrap();
        let mut case_run = CaseRun::new(script, vehicle.unwrap(), 0);
        case_run.prepare();
        case_run.receive(&frame(&LOCAL_POSITION_NED_DATA::DEFAULT));
        case_run.receive(&frame(&SYS_STATUS_DATA {
            onboard_control_sensors_health: MavSysStatusSensor::MAV_SYS_STATUS_PREARM_CHECK,
            ..SYS_STATUS_DATA::DEFAULT
        }));
        let mut orders = Vec::new();
        let mut answers = Vec::new();
        while !case_run.is_over() {
            case_run.go();
            let now = case_run.plant.steps();
            for request in case_run.advance() {
                answers.extend(self.reply(&request).map(|reply| (now + self.lag, reply)));
                if let Request::Command(command) = request {
                    orders.push(command);
                }
            }
            for (_, reply) in answers.extract_if(.., |(due, _)| *due <= now) {
                case_run.receive(&reply);
            }
        }
        orders.dedup();
        let (recording, ending) = case_run.finish();
        (recording, ending, orders)
    }

    fn reply(&self, request: &Request) -> Option<Frame> {
        let outputs = |mode| {
            let controls = [self.throttle; 16];
            frame(&HIL_ACTUATOR_CONTROLS_DATA { controls, mode, ..Default::default() })
        };
        match *request {
            Request::Arm => Some(outputs(MavModeFlag::MAV_MODE_FLAG_SAFETY_ARMED)),
            Request::Disarm => Some(outputs(MavModeFlag::empty())),
            Request::Command(command) => {
                let (command, result) = (command.id().into(), (self.answer)(command));
                Some(frame(&COMMAND_ACK_DATA { command, result, ..COMMAND_ACK_DATA::DEFAULT }))
            }
            _ => None,
        }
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
        PilotCommand::Offboard => MavResult::MAV_RESULT_DENIED,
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
            PilotCommand::Manual,
            PilotCommand::Hold,
            PilotCommand::TakeOff(first),
            PilotCommand::Circle(second),
            PilotCommand::Land
        ]
    );
}

#[test]
fn a_move_after_a_disarm_arms_again() {
    let (_, _, orders) = WILLING.fly("2,1;2,3,0,0,-9;1,1,1;2,2;2,3,0,0,-9;1,1,1");
    assert_eq!(
        orders,
        [PilotCommand::Hold, PilotCommand::Offboard, PilotCommand::Hold, PilotCommand::Offboard]
    );
}

use mavlink::MessageData;
use mavlink::dialects::common::{
    HIL_ACTUATOR_CONTROLS_DATA, LOCAL_POSITION_NED_DATA, MavModeFlag, MavResult,
    MavSysStatusSensor, SYS_STATUS_DATA,
};

use super::*;
use crate::campaign::assess::{Assessment, Level, Scoring};
use crate::campaign::cases::Case;
use crate::campaign::fleet::built_in;
use crate::campaign::script::{Frame as Airframe, Reading};
use crate::link::Address;

/// An autopilot that answers after so many steps, holds one throttle, and never moves its estimate.
struct Puppet {
    airframe: Airframe,
    lag: u64,
    answer: fn(Order) -> MavResult,
    throttle: f32,
}

const WILLING: Puppet = Puppet {
    airframe: Airframe::Quadcopter,
    lag: 1,
    answer: |_| MavResult::MAV_RESULT_ACCEPTED,
    throttle: 0.0,
};

fn frame<M: MessageData>(message: &M) -> Frame {
    Frame::of(Address { system: 1, component: 1 }, 0, message)
}

impl Puppet {
    fn fly(&self, sequence: &str) -> (Recording, Result<(), Fault>, Vec<Order>) {
        let mut case = Case::default();
        case.sequence = sequence.into();
        let reading = Reading { frame: self.airframe, ..Reading::default() };
        let vehicle = built_in(self.airframe);
        let script = Script::read(&case, reading, false).unwrap();
        let mut sortie = Sortie::new(script, vehicle.unwrap(), 0);
        sortie.prepare();
        sortie.hear(&frame(&LOCAL_POSITION_NED_DATA::DEFAULT));
        sortie.hear(&frame(&SYS_STATUS_DATA {
            onboard_control_sensors_health: MavSysStatusSensor::MAV_SYS_STATUS_PREARM_CHECK,
            ..SYS_STATUS_DATA::DEFAULT
        }));
        let (mut orders, mut answers) = (Vec::new(), Vec::new());
        while !sortie.is_over() {
            sortie.go();
            let now = sortie.plant.steps();
            for request in sortie.advance() {
                answers.extend(self.reply(&request).map(|reply| (now + self.lag, reply)));
                if let Request::Order(order) = request {
                    orders.push(order);
                }
            }
            for (_, reply) in answers.extract_if(.., |(due, _)| *due <= now) {
                sortie.hear(&reply);
            }
        }
        orders.dedup();
        let (recording, ending) = sortie.finish();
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
            Request::Order(order) => {
                let (command, result) = (order.id().into(), (self.answer)(order));
                Some(frame(&COMMAND_ACK_DATA { command, result, ..COMMAND_ACK_DATA::DEFAULT }))
            }
            _ => None,
        }
    }
}

#[test]
fn a_fault_falls_at_the_same_time_however_slow_the_answers_are() {
    for lag in [1, 90] {
        let (recording, ending, _) =
            Puppet { lag, ..WILLING }.fly("2,1;1,1,0.5;2,3,0,0,-9;1,1,1;2,6,123544,1;1,1,0.5");
        let injection = recording.timeline.iter().find(|m| m.kind == MomentKind::Injection);
        assert_eq!(injection.map(|moment| (moment.seconds, moment.step)), Some((1.5, Some(5))));
        assert_eq!(
            (recording.samples.len(), recording.injected_at, ending),
            (250, Some(187), Ok(()))
        );
    }
}

#[test]
fn an_order_that_is_refused_to_the_end_fails_its_own_step() {
    let answer = |order| match order {
        Order::Offboard => MavResult::MAV_RESULT_DENIED,
        _ => MavResult::MAV_RESULT_ACCEPTED,
    };
    let (_, ending, _) = Puppet { answer, ..WILLING }.fly("2,1;2,3,0,0,-9;1,1,1");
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
    let (recording, ending, _) = Puppet { throttle: 0.7, ..WILLING }.fly("2,1;1,1,1;2,2;1,1,60");
    let assessment = Assessment::of(&recording, &Scoring::default()).unwrap();
    assert_eq!((ending, assessment.level), (Ok(()), Level::Catastrophic));
    assert!(assessment.crash.is_some_and(|crash| crash.seconds < 5.0 && crash.impact_speed > 3.5));
    assert_eq!(assessment.flight_status, "Smooth flight and crashing");
}

#[test]
fn a_fixed_wing_rests_its_height_control_and_keeps_out_of_offboard() {
    let wing = Puppet { airframe: Airframe::Fixedwing, ..WILLING };
    let (_, _, orders) = wing.fly("2,1;2,3,9,0,-9;2,4,8,0,-8;2,5");
    let (first, second) = (glam::dvec3(9.0, 0.0, -9.0), glam::dvec3(8.0, 0.0, -8.0));
    assert_eq!(
        orders,
        [Order::Manual, Order::Hold, Order::TakeOff(first), Order::Circle(second), Order::Land]
    );
}

#[test]
fn a_move_after_a_disarm_arms_again() {
    let (_, _, orders) = WILLING.fly("2,1;2,3,0,0,-9;1,1,1;2,2;2,3,0,0,-9;1,1,1");
    assert_eq!(orders, [Order::Hold, Order::Offboard, Order::Hold, Order::Offboard]);
}

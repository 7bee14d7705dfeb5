//! Flights that are drawn by hand, so that each rule is seen alone.

use glam::{DQuat, DVec3, dvec3};

use super::*;
use crate::campaign::fleet::NamedVehicle;
use crate::campaign::flight::Telemetry;
use crate::campaign::flight::goal::Situation;
use crate::plant::world::GRAVITY;
use crate::plant::{Truth, Vehicle};

const TICK: f64 = 0.02;
const HOVER: DVec3 = dvec3(0.0, 0.0, -15.0);

struct Drawn {
    vehicle: Vehicle,
    seconds: f64,
    truth: Truth,
    telemetry: Telemetry,
    intent: Intent,
    landing_point: Option<DVec3>,
    watch: SafetyWatch,
    expectations: Expectations,
}

impl Drawn {
    /// In the air at [`HOVER`], where it was told to be. The expectations' clock starts here.
    fn new(vehicle: &str, expectations: &[Expectation]) -> Self {
        let mut telemetry = Telemetry::default();
        (telemetry.mode, telemetry.controls.armed) = (Some(FlightMode::Hold), true);
        let mut drawn = Self {
            vehicle: Vehicle::clone(&NamedVehicle::built_in(vehicle).unwrap().vehicle),
            seconds: 0.0,
            truth: Truth {
                position: HOVER,
                specific_force: DVec3::NEG_Z * GRAVITY,
                ..Truth::default()
            },
            telemetry,
            intent: Intent::Point(HOVER),
            landing_point: None,
            watch: SafetyWatch::new(true),
            expectations: Expectations::new(expectations, "the last fault"),
        };
        drawn.moves(DVec3::ZERO, 1.0);
        let (truth, telemetry, vehicle) = (&drawn.truth, &drawn.telemetry, &drawn.vehicle);
        drawn
            .expectations
            .start_clock(drawn.seconds, Situation { step: 0, truth, telemetry, vehicle });
        drawn
    }

    fn hovering() -> Self {
        Self::new("quadcopter", &[])
    }

    fn moves(&mut self, velocity: DVec3, seconds: f64) -> &mut Self {
        for _ in 0..(seconds / TICK).round() as u32 {
            self.seconds += TICK;
            self.truth.position += velocity * TICK;
            self.truth.velocity =
                if self.truth.is_on_the_ground() { DVec3::ZERO } else { velocity };
            let (truth, telemetry, vehicle) = (&self.truth, &self.telemetry, &self.vehicle);
            let now = Situation { step: 0, truth, telemetry, vehicle };
            self.watch.observe(self.seconds, self.intent, self.landing_point, now);
            self.expectations.observe(self.seconds, self.watch.has_landed(), now);
        }
        self
    }

    fn told(&mut self, intent: Intent) -> &mut Self {
        self.intent = intent;
        self
    }

    fn failsafe(&mut self, mode: FlightMode) -> &mut Self {
        (self.telemetry.is_in_failsafe, self.telemetry.mode) = (true, Some(mode));
        self
    }

    fn judged(&mut self) -> (Safety, Vec<String>) {
        let (truth, telemetry, vehicle) = (&self.truth, &self.telemetry, &self.vehicle);
        let now = Situation { step: 0, truth, telemetry, vehicle };
        let safety = self.watch.conclude(now);
        let judged = self.expectations.conclude(self.seconds, &safety, now);
        (safety, judged.iter().map(ToString::to_string).collect())
    }

    fn words(&mut self) -> String {
        self.judged().0.to_string()
    }
}

#[test]
fn heading_and_waiting_change_nothing() {
    for (degrees, wait) in [(0.0_f64, 0.1), (90.0, 5.0), (200.0, 300.0)] {
        let way = DQuat::from_rotation_z(degrees.to_radians()) * DVec3::X;
        let mut obedient = Drawn::hovering();
        obedient
            .told(Intent::Point(HOVER + 30.0 * way))
            .moves(5.0 * way, 6.0)
            .moves(DVec3::ZERO, wait);
        assert_eq!(obedient.words(), "nominal (deviation 0.0 m, Hold)");
        for (seconds, words) in
            [(1.0, "degraded (deviation 5.0 m, Hold)"), (20.0, "lost (deviation 100.0 m, Hold)")]
        {
            let mut astray = Drawn::hovering();
            astray.moves(5.0 * way, seconds).moves(-5.0 * way, seconds).moves(DVec3::ZERO, wait);
            assert_eq!(astray.words(), words);
        }
    }
}

#[test]
fn a_vehicle_that_stops_short_is_lost_once_px4_thinks_it_there_or_it_is_overdue() {
    let far = HOVER + DVec3::X * 100.0;
    let stopped = || {
        let mut drawn = Drawn::hovering();
        drawn.told(Intent::Point(far)).moves(DVec3::X * 5.0, 10.0).moves(DVec3::ZERO, 1.0);
        drawn
    };
    assert_eq!(stopped().judged().0.outcome, FlightOutcome::Nominal);
    assert_eq!(stopped().moves(DVec3::ZERO, 100.0).words(), "lost (deviation 50.0 m, Hold)");
    let mut deceived = stopped();
    deceived.telemetry.estimate.position = Some(far);
    assert_eq!(deceived.moves(DVec3::ZERO, 0.1).words(), "lost (deviation 50.0 m, Hold)");
}

#[test]
fn a_failsafe_counts_only_while_it_keeps_the_vehicle_contained() {
    let descent = |drift| {
        let mut drawn = Drawn::hovering();
        drawn
            .failsafe(FlightMode::Descend)
            .moves(DVec3::ZERO, 0.1)
            .moves(dvec3(drift, 0.0, 1.0), 15.1)
            .words()
    };
    assert_eq!(descent(0.0), "failsafe (deviation 0.0 m, touchdown at 1.0 m/s, Hold > Descend)");
    assert!(descent(8.0).starts_with("lost (deviation 1"), "{}", descent(8.0));
}

#[test]
fn the_ground_is_safe_only_where_the_vehicle_was_sent_to_it() {
    let sunk = Drawn::hovering().moves(DVec3::Z, 16.0).words();
    assert!(sunk.starts_with("lost (on the ground unbidden"), "{sunk}");
    let landed = |speed| Drawn::hovering().told(Intent::Land).moves(DVec3::Z * speed, 16.0).words();
    assert!(
        landed(1.0).starts_with("nominal") && landed(3.0).starts_with("degraded (a hard landing")
    );
    let falling = Drawn::hovering().moves(DVec3::Z * 4.0, 0.2).words();
    assert!(falling.starts_with("lost (falling at 4.0 m/s, 14.2 m up"), "{falling}");
}

#[test]
fn a_wing_may_circle_its_point_but_not_land_far_from_it() {
    let mut wing = Drawn::new("fixedwing", &[]);
    wing.moves(DVec3::X * 15.0, 4.0).moves(DVec3::X * -15.0, 8.0);
    assert_eq!(wing.words(), "nominal (deviation 0.0 m, Hold)");
    wing.landing_point = Some(DVec3::ZERO);
    let landed = wing.told(Intent::Land).moves(dvec3(-12.0, 0.0, 2.0), 7.6).words();
    assert!(landed.starts_with("lost (it landed 151 m from its point"), "{landed}");
}

#[test]
fn a_broken_expectation_says_when_and_by_how_much() {
    let mut drawn = Drawn::new(
        "quadcopter",
        &[
            Expectation::HoldsHeight(3.0),
            Expectation::StaysWithin(20.0),
            Expectation::Happens(Event::Landed, Some(10.0)),
            Expectation::Happens(Event::Enters(FlightMode::Land), Some(5.0)),
            Expectation::Happens(Event::Enters(FlightMode::Hold), None),
            Expectation::Never(Event::Failsafe),
            Expectation::EndsNearHome(1.0),
            Expectation::MissionComplete,
            Expectation::Outcome(FlightOutcome::Nominal),
        ],
    );
    drawn.moves(DVec3::X, 2.0).failsafe(FlightMode::Land).moves(DVec3::Z, 15.04);
    insta::assert_snapshot!(drawn.judged().1.join("\n"));
}

#[test]
fn an_expectation_whose_fault_never_came_does_not_hold() {
    let mut drawn = Drawn::hovering();
    drawn.expectations = Expectations::new(&[Expectation::StaysWithin(5.0)], "the last fault");
    let broken = "StaysWithin(metres: 5) is broken: the case ended before the last fault, 1.0 s into the case";
    assert_eq!(drawn.judged().1, [broken]);
}

#[test]
fn a_second_take_off_that_stays_on_the_ground_is_lost() {
    let mut drawn = Drawn::hovering();
    drawn.intent = Intent::Land;
    assert_eq!(drawn.moves(DVec3::Z, 15.1).judged().0.outcome, FlightOutcome::Nominal);
    drawn.watch.expect_take_off();
    assert_eq!(drawn.moves(DVec3::ZERO, 5.0).judged().0.outcome, FlightOutcome::Lost);
}

#[test]
fn a_velocity_that_is_not_followed_is_a_deviation() {
    for (speed, outcome) in [(0.1, FlightOutcome::Degraded), (3.0, FlightOutcome::Nominal)] {
        let mut drawn = Drawn::hovering();
        drawn.intent = Intent::Velocity(DVec3::X * 5.0);
        assert_eq!(drawn.moves(DVec3::X * speed, 30.0).judged().0.outcome, outcome);
    }
}

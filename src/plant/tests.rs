use ron::extensions::Extensions;

use super::*;

fn vehicle(text: &str) -> Vehicle {
    let extensions = Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES;
    ron::Options::default().with_default_extension(extensions).from_str(text).unwrap()
}

pub fn quadcopter() -> Vehicle {
    vehicle(Vehicle::QUADCOPTER)
}

fn throttle(level: f32) -> Controls {
    Controls { channels: [level; 16], armed: true }
}

fn fly(plant: &mut Plant, controls: &Controls, seconds: f64) -> Vec<Readings> {
    (0..(seconds / STEP_SECONDS) as usize).map(|_| plant.step(controls)[0]).collect()
}

/// At 50 m with its rotors up to speed, so that half throttle holds it still.
fn hovering() -> Plant {
    let mut plant = Plant::new(quadcopter(), 1);
    fly(&mut plant, &throttle(0.5), 0.5);
    plant.truth = Truth { position: DVec3::NEG_Z * 50.0, ..Truth::at_rest() };
    plant
}

fn after(fault: &Fault, seconds: f64) -> (Truth, Vec<Readings>) {
    let mut plant = hovering();
    plant.inject(fault);
    let readings = fly(&mut plant, &throttle(0.5), seconds);
    (plant.truth, readings)
}

fn deviation(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt()
}

#[test]
fn the_built_in_vehicles_are_plausible_and_a_weightless_one_is_not() {
    assert_eq!(Vehicle::BUILT_IN.map(|(_, text)| vehicle(text).check()).to_vec(), vec![Ok(()); 5]);
    let edited = |from, to| vehicle(&Vehicle::QUADCOPTER.replace(from, to)).check().unwrap_err().0;
    assert!(edited("mass: 1.5", "mass: 0").starts_with("mass must be from"));
}

#[test]
fn at_rest_it_stays_put_and_feels_gravity() {
    let mut plant = Plant::new(quadcopter(), 1);
    let readings = fly(&mut plant, &Controls::default(), 1.0);
    assert_eq!(plant.truth.position, DVec3::ZERO);
    assert!(readings[249].acceleration.unwrap().abs_diff_eq(DVec3::NEG_Z * 9.81, 0.3));
    assert!((readings[249].atmosphere.unwrap().0 - 95_599.0).abs() < 10.0);
}

#[test]
fn faults_at_their_neutral_values_leave_the_hover_alone() {
    let ones = || Distortion::scaling(&[1.0; 4]);
    for neutral in [
        Fault::Motors(ones()),
        Fault::Propellers(ones()),
        Fault::Battery(BatteryFault::LowVoltage(1.0)),
        Fault::Load(LoadFault::Drop { share: 0.0 }),
        Fault::Load(LoadFault::Shift { share: 0.0, arm_lengths: DVec3::ONE }),
        Fault::Load(LoadFault::Leak { share: 0.0, per_second: 1.0 }),
        Fault::Wind(WindFault::Constant(DVec3::ZERO)),
        Fault::Wind(WindFault::Gusts { peak: 0.0, per_minute: 0.0 }),
        Fault::Wind(WindFault::Turbulence(0.0)),
        Fault::Wind(WindFault::Shear(0.0)),
        Fault::Wind(WindFault::Noise(0.0)),
    ] {
        let (truth, _) = after(&neutral, 1.0);
        assert!(neutral.is_neutral(), "{neutral}");
        assert!(truth.velocity.length() < 1e-3 && truth.tilt() < 1e-6, "{neutral}: {truth:?}");
    }
}

#[test]
fn a_weak_front_right_rotor_drops_that_corner_and_yaws_left() {
    let weak = Distortion::scaling(&[0.9]);
    for fault in [Fault::Motors(weak.clone()), Fault::Propellers(weak)] {
        let rates = after(&fault, 0.1).0.rates;
        assert!(rates.x > 0.1 && rates.y < -0.1 && rates.z < 0.0, "{fault}: {rates}");
    }
}

#[test]
fn load_faults_lift_or_tip_the_vehicle() {
    let state = |fault| after(&Fault::Load(fault), 0.5).0;
    let dropped = state(LoadFault::Drop { share: 0.2 }).velocity.z;
    let leaked = state(LoadFault::Leak { share: 0.2, per_second: 1.0 }).velocity.z;
    assert!(dropped < leaked && leaked < -0.2, "{dropped} {leaked}");
    assert!(state(LoadFault::Shift { share: 0.02, arm_lengths: DVec3::X }).rates.y < -0.5);
}

#[test]
fn every_wind_moves_the_vehicle() {
    let drift = |fault| after(&Fault::Wind(fault), 2.0).0.velocity;
    assert!(drift(WindFault::Constant(DVec3::Y * 5.0)).abs_diff_eq(DVec3::Y * 1.65, 0.02));
    assert!(drift(WindFault::Shear(5.0)).x < -2.0);
    let gusts = WindFault::Gusts { peak: 10.0, per_minute: 30.0 };
    for fault in [gusts, WindFault::Turbulence(10.0), WindFault::Noise(10.0)] {
        assert!(drift(fault).length() > 0.3, "{fault}");
    }
}

#[test]
fn losing_power_ends_in_a_crash_and_a_gentle_descent_does_not() {
    assert!(after(&Fault::Battery(BatteryFault::PowerLoss), 4.0).0.crashed);
    let mut plant = hovering();
    plant.truth.position.z = -1.0;
    fly(&mut plant, &throttle(0.48), 3.0);
    assert!(!plant.truth.crashed && plant.truth.height().abs() < 0.05, "{:?}", plant.truth);
}

#[test]
fn a_vehicle_too_stiff_for_the_step_is_known_to_have_diverged() {
    let mut plant = Plant::new(vehicle(&Vehicle::QUADCOPTER.replace("drag: 0.3", "drag: 9000")), 1);
    plant.truth.position.z = -1e9;
    assert!(!plant.truth.has_diverged());
    fly(&mut plant, &Controls::default(), 0.03);
    assert!(plant.truth.has_diverged());
}

#[test]
fn a_pack_drains_in_the_time_that_its_fault_gives() {
    for fault in
        [BatteryFault::HoverTime { minutes: 1.0 / 42.0 }, BatteryFault::LowCapacity(1.0 / 600.0)]
    {
        let mut plant = hovering();
        plant.inject(&Fault::Battery(fault));
        fly(&mut plant, &throttle(0.5), 1.0);
        assert!((plant.battery().remaining - 0.5).abs() < 0.01, "{fault}");
    }
}

#[test]
fn sensor_faults_change_the_readings_and_not_the_truth() {
    let gyro = |fault| after(&Fault::Sensor(SensorKind::Gyroscope, fault), 2.0);
    let (truth, noisy) = gyro(SensorFault::Noisier(100.0));
    assert!((deviation(noisy.iter().map(|r| r.rates.unwrap().x)) - 0.3).abs() < 0.03);
    assert!(truth.rates.length() < 1e-9);
    let changes = vec![Change::None, Change::Replace(1.0), Change::Add(1000.0)];
    let rates = gyro(SensorFault::Distorted(Distortion(changes))).1[0].rates.unwrap();
    assert!(rates.abs_diff_eq(DVec3::new(0.0, 1.0, 34.89), 0.02), "{rates}");
    let fix = after(&Fault::GpsSatellites(3), 0.2).1.iter().find_map(|r| r.gps).unwrap();
    assert_eq!((fix.fix, fix.satellites), (1, 3));
}

#[test]
fn a_seed_gives_the_same_fault_however_long_the_boot_took() {
    let noise = |seed, boot_seconds| {
        let mut plant = Plant::new(quadcopter(), seed);
        fly(&mut plant, &Controls::default(), boot_seconds);
        plant.inject(&Fault::Sensor(SensorKind::Accelerometer, SensorFault::Noisier(9.0)));
        fly(&mut plant, &Controls::default(), 0.2)
    };
    assert_eq!(noise(5, 0.2), noise(5, 1.0));
    assert_ne!(noise(5, 0.2), noise(6, 0.2));
}

#[test]
fn a_fixed_wing_takes_off_and_answers_its_surfaces_as_px4_expects() {
    let set = |pairs: &[(usize, f32)]| {
        let mut controls = throttle(0.0);
        for &(channel, value) in pairs {
            controls.channels[channel] = value;
        }
        controls
    };
    let mut plant = Plant::new(vehicle(Vehicle::FIXEDWING), 1);
    fly(&mut plant, &set(&[(4, 1.0), (7, 0.1)]), 4.0);
    assert!(plant.truth.height() > 2.0 && !plant.truth.crashed, "{:?}", plant.truth);
    let rates = |channel, servos: [f64; 5]| {
        let mut plant = plant.clone();
        plant.inject(&Fault::Servos(Distortion::scaling(&servos)));
        fly(&mut plant, &set(&[(channel, 1.0)]), 0.2);
        plant.truth.rates
    };
    assert!(rates(5, [1.0; 5]).x < -0.5 && rates(6, [1.0; 5]).x > 0.5);
    assert!(rates(7, [1.0; 5]).y > 1.0 && rates(2, [1.0; 5]).z > 0.3);
    assert!(rates(6, [1.0, 0.0, 1.0, 1.0, 1.0]).x.abs() < 0.01);
}

#[test]
fn a_camera_sees_sky_above_ground_and_shows_its_faults() {
    let camera = Camera {
        picture: Picture::Colour,
        width: 16,
        height: 16,
        field_of_view: 1.5,
        position: DVec3::ZERO,
        aim: glam::DQuat::IDENTITY,
        stabilised: false,
    };
    let shot = |fault| {
        let mut plant = hovering();
        plant.inject(&Fault::Camera(fault));
        camera.shoot(plant.truth(), plant.optics(), 1, 0)
    };
    let clean = shot(CameraFault::Noise(0.0)).unwrap();
    let &[_, green, blue] = clean.first_chunk().unwrap();
    let &[_, grass, shade] = clean.last_chunk().unwrap();
    assert!(blue > green && grass > shade);
    assert_eq!(shot(CameraFault::DroppedFrames(1.0)), None);
    assert_ne!(shot(CameraFault::Shake(5.0)).unwrap(), clean);
    assert_ne!(shot(CameraFault::Noise(9.0)).unwrap(), clean);
}

#[test]
fn every_vehicle_with_rotors_hovers_level_at_half_throttle() {
    for (name, text) in Vehicle::BUILT_IN.into_iter().filter(|(name, _)| *name != "fixedwing") {
        let mut plant = Plant::new(vehicle(text), 1);
        let mut controls = throttle(0.5);
        if plant.vehicle.kind() == VehicleKind::Vtol {
            controls.channels[4..].fill(0.0);
        }
        fly(&mut plant, &controls, 0.5);
        plant.truth = Truth { position: DVec3::NEG_Z * 50.0, ..Truth::at_rest() };
        fly(&mut plant, &controls, 1.0);
        let Truth { velocity, rates, .. } = plant.truth;
        assert!(velocity.length() < 0.01 && rates.length() < 1e-3, "{name}: {velocity} {rates}");
    }
}

#[test]
fn an_outage_hits_one_instance_and_can_be_ended() {
    let mut plant = hovering().with_sensors(SensorCounts { imu: 2, ..SensorCounts::default() });
    let mut gyros = |instance, outage| {
        plant.inject(&Fault::Outage(SensorKind::Gyroscope, instance, outage));
        let [before, now] = [(); 2].map(|()| plant.step(&throttle(0.5)));
        assert!(now.iter().all(|readings| readings.acceleration.is_some()));
        [0, 1].map(|it| now[it].rates.map(|rates| Some(rates) != before[it].rates))
    };
    assert_eq!(gyros(Some(2), Outage::Off), [Some(true), None]);
    assert_eq!(gyros(Some(1), Outage::Stuck), [Some(false), None]);
    assert_eq!(gyros(None, Outage::None), [Some(true), Some(true)]);
}

#[test]
fn a_late_sensor_gives_what_it_measured_that_long_ago() {
    let pressures = |outage| {
        let (_, readings) = after(&Fault::Outage(SensorKind::Barometer, None, outage), 1.0);
        readings.iter().filter_map(|it| it.atmosphere).collect::<Vec<_>>()
    };
    assert_eq!(pressures(Outage::Late { seconds: 0.2 })[10..], pressures(Outage::None)[..40]);
}

#[test]
fn a_gps_fault_in_degrees_moves_the_fix_by_degrees_and_its_altitude_up() {
    let changes = Distortion(vec![Change::Add(0.0001), Change::None, Change::Add(5.0)]);
    let (_, readings) =
        after(&Fault::Sensor(SensorKind::Gps, SensorFault::Displaced(changes)), 0.2);
    let offset = readings.iter().find_map(|it| it.gps).unwrap().position.offset_from(world::HOME);
    assert!(offset.abs_diff_eq(DVec3::new(11.12, 0.0, -55.0), 0.15), "{offset}");
}

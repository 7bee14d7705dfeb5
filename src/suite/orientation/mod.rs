//! Has the board held in three poses, to find a sensor that is the wrong way round.

mod compass;
mod turns;

use std::collections::BTreeMap;
use std::time::Duration;

use glam::DVec3;
use tokio::time::{Instant, sleep};

use self::compass::Compass;
use self::turns::Turn;
use crate::board::{DeviceId, ImuStatus};
use crate::harness::topics::{self, PAUSE, Topic};
use crate::harness::{Bench, Needs, OrFail, Stop, Test, capabilities, fixture, options};
use crate::model::{Deadline, Instruction, OperatorAction, Pose};
use crate::protocol::params;

/// Gravity falls on each axis once.
const POSES: [Pose; 3] = [Pose::Level, Pose::NoseDown, Pose::LeftDown];
/// As PX4's own calibration has it (`src/modules/commander/calibration_routines.cpp`).
const STILL_FOR: Duration = Duration::from_millis(1300);
/// In m/s². A hand is not a desk.
const STILL_WITHIN: f64 = 1.0;
/// A board that lies still for this long in another pose is either misheld or wrong.
const ASK_AFTER: Duration = Duration::from_secs(6);

#[derive(Debug, clap::Args)]
pub struct Orientation {
    /// Seconds allowed for each pose
    #[arg(long, default_value = "60", value_parser = options::seconds)]
    pose_timeout: Duration,
    /// A jig turns the board: ask nothing, and run without an operator
    #[arg(long)]
    no_prompt: bool,
}

/// What each accelerometer reads.
type Readings = BTreeMap<DeviceId, DVec3>;

impl Test for Orientation {
    const NAME: &str = "orientation";
    const ABOUT: &str = "Hold the board in three poses; each sensor must be the right way round";
    const NEEDS: Needs = Needs::HANDS;

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        capabilities::require_real_devices(bench).await?;
        topics::require_listener(bench).await?;
        if !self.no_prompt && !bench.operator.is_present() {
            return Err(Stop::skip("someone has to turn the board; with a jig, pass --no-prompt"));
        }
        let rotation = params::read_if_present(bench.link(), "SENS_BOARD_ROT").await;
        let rotation = rotation.or_fail("connect")?.filter(|it| it.as_f64() > 0.0);
        if let Some(rotation) = rotation {
            bench.note(format_args!(
                "SENS_BOARD_ROT is {rotation}, so the poses are the vehicle's, not the board's"
            ));
        }
        let subject = if rotation.is_some() { "vehicle" } else { "board" };
        let mut watch = Watch { topic: Topic::new(bench, ImuStatus::TOPIC), turns: Vec::new() };
        let mut compass = Compass::default();
        let mut held = Vec::new();
        for (number, pose) in (1..).zip(POSES) {
            let text = format!("Hold the {subject} {pose}, and keep it still.");
            let instruction = Instruction::new(OperatorAction::Hold, text, self.pose_timeout);
            let instruction = instruction.step(number, POSES.len() as u32).in_pose(pose);
            if !held.is_empty() {
                watch.turns.push(Turn::to(pose));
            }
            let readings = self.await_pose(bench, &mut watch, instruction, pose).await;
            watch.topic.cite()?;
            held.push((pose, readings?));
            compass.look(bench, pose).await?;
            bench.detected(pose);
        }
        let sound = judge_accelerometers(bench, &held);
        turns::judge(bench, &watch.turns, sound);
        bench.cite(None);
        compass.judge(bench).await
    }
}

struct Watch<'a> {
    topic: Topic<'a>,
    turns: Vec<Turn>,
}

impl Watch<'_> {
    async fn look(&mut self) -> Result<Readings, Stop> {
        let samples = self.topic.fresh(ImuStatus::MAX_AGE_S).await?;
        let imus = samples.iter().filter_map(ImuStatus::of);
        let imus: Vec<_> = imus.filter(|imu| !imu.accel.id.is_on_can()).collect();
        let readings = imus.iter().map(|imu| (imu.accel.id, imu.accel.mean)).collect();
        if let Some(turn) = self.turns.last_mut() {
            turn.add(Instant::now(), imus);
        }
        Ok(readings)
    }
}

impl Orientation {
    /// A pose counts once most accelerometers show it, or else once the operator vouches for it.
    async fn await_pose(
        &self,
        bench: &Bench,
        watch: &mut Watch<'_>,
        instruction: Instruction,
        pose: Pose,
    ) -> Result<Readings, Stop> {
        let check = format!("pose {pose}");
        let mut deadline = Deadline::after(self.pose_timeout);
        let mut resting = Readings::new();
        let mut since = Instant::now();
        let mut has_asked = self.no_prompt;
        bench.instruct(instruction.clone());
        while !deadline.has_passed() {
            let readings = watch.look().await?;
            bench.doing(format_args!("reads {}", describe_all(&readings)));
            let has_moved = |(id, now): (&DeviceId, &DVec3)| {
                resting.get(id).is_none_or(|before| before.distance(*now) > STILL_WITHIN)
            };
            if readings.iter().any(has_moved) {
                (since, has_asked) = (Instant::now(), self.no_prompt);
                resting.extend(readings);
            }
            let showing = resting.values().filter(|it| Pose::of(**it) == Some(pose)).count();
            if since.elapsed() >= STILL_FOR && showing * 2 > resting.len() {
                return Ok(resting);
            }
            if since.elapsed() >= ASK_AFTER && !resting.is_empty() && !has_asked {
                has_asked = true;
                let question = format!("It reads {}. Is it {pose} now?", describe_all(&resting));
                let says = bench.operator.observes("Which way up?", &question).await;
                if says.ok_or_else(fixture::passed_over)? {
                    // It may have been turned while the question was open.
                    let readings = watch.look().await?;
                    resting.extend(readings);
                    return Ok(resting);
                }
                deadline = Deadline::after(self.pose_timeout);
                bench.instruct(instruction.clone());
            }
            sleep(PAUSE).await;
        }
        let reached = format!("it reads {}", describe_all(&resting));
        Err(deadline.stall(format_args!("the wait for {pose}")).reached(reached)).or_fail(check)
    }
}

/// Gives one that is the right way round, if any is.
fn judge_accelerometers(bench: &Bench, held: &[(Pose, Readings)]) -> Option<DeviceId> {
    let mut wrong = BTreeMap::<DeviceId, Vec<String>>::new();
    for id in held.iter().flat_map(|(_, readings)| readings.keys()) {
        let misread = held.iter().filter_map(|(pose, readings)| match readings.get(id) {
            Some(reading) if Pose::of(*reading) == Some(*pose) => None,
            Some(reading) => Some(format!("{} when it is {pose}", describe(*reading))),
            None => Some(format!("nothing when it is {pose}")),
        });
        wrong.insert(*id, misread.collect());
    }
    let advice = if wrong.values().any(Vec::is_empty) {
        "check how it is mounted, and its driver's rotation"
    } else {
        "all are wrong, so check SENS_BOARD_ROT"
    };
    for (id, misread) in &wrong {
        let name = format_args!("accelerometer {} orientation", id.0);
        if misread.is_empty() {
            bench.pass(name, format_args!("{id} reads each pose"));
        } else {
            bench.fail(name, format_args!("{id} reads {}; {advice}", misread.join(", ")));
        }
    }
    wrong.into_iter().find_map(|(id, misread)| misread.is_empty().then_some(id))
}

fn describe(reading: DVec3) -> String {
    Pose::of(reading).map_or_else(|| format!("{reading:.1} m/s²"), |pose| pose.to_string())
}

fn describe_all(readings: &Readings) -> String {
    let mut poses: Vec<_> = readings.values().map(|reading| describe(*reading)).collect();
    poses.sort();
    poses.dedup();
    if poses.is_empty() { "nothing".to_owned() } else { poses.join(" and ") }
}

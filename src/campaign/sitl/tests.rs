//! Campaigns against a fake PX4. Its `bin/px4` is a script that only says how it was started; a task
//! of the test's then speaks the protocol in its place, on loopback.

use std::fs;
use std::net::{Ipv4Addr, UdpSocket};
use std::num::NonZeroUsize;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use mavlink::MessageData;
use mavlink::dialects::common::{
    COMMAND_ACK_DATA, COMMAND_LONG_DATA, HIL_ACTUATOR_CONTROLS_DATA, HIL_SENSOR_DATA,
    HilActuatorControlsFlags, LOCAL_POSITION_NED_DATA, MavCmd, MavModeFlag, MavResult, MavState,
    MavSysStatusSensor, PARAM_REQUEST_READ_DATA, SYS_STATUS_DATA,
};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::Barrier;

use super::{Build, Cores, Sitl};
use crate::campaign::Gates;
use crate::campaign::PlanOptions;
use crate::campaign::flight::tests::{frame, heartbeat, parameter};
use crate::campaign::plan::tests::{plan_of, saved};
use crate::campaign::runner::{Autopilot, Campaign, CampaignResults, Folder, Header};
use crate::campaign::script::VehicleType;
use crate::link::{Framed, Framer};
use crate::model::{Exit, Outcome, within};
use crate::plant::STEPS_PER_SECOND;
use crate::protocol::command::Mode;
use crate::text;

const ARM_AND_WAIT: &str = "2,1;1,1,1";
const STEP_USEC: u64 = 1_000_000 / STEPS_PER_SECOND;

/// One step that a fake answered.
#[derive(Clone, Copy, Debug)]
struct Step {
    fake: usize,
    usec: u64,
    armed: bool,
    /// The plant had sent the next step before this answer.
    was_overtaken: bool,
}

struct FakePx4 {
    folder: TempDir,
    /// No fake answers until all of them have been connected.
    all_connected: Barrier,
    dies_when_armed: bool,
    steps: Mutex<Vec<Step>>,
}

impl FakePx4 {
    fn new(at_once: usize, dies_when_armed: bool) -> Arc<Self> {
        let folder = TempDir::new().unwrap();
        let started = folder.path().join("started");
        let script = format!(
            "#!/bin/sh\nmkdir log/today; : >log/today/a.ulg; echo 'PX4 git-hash: abc' >version; : >booted\n\
             echo \"$3 $FMUBENCH_PORT\" >>'{}'\nexec sleep 600\n",
            started.display()
        );
        for name in ["bin/px4", "etc/init.d-posix/rcS"] {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, &script).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        let all_connected = Barrier::new(at_once);
        Arc::new(Self { folder, all_connected, dies_when_armed, steps: Mutex::default() })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Flies two cases that arm and wait, in the rounds that `selection` makes of them.
    async fn fly(self: &Arc<Self>, selection: &str, jobs: usize) -> (CampaignResults, Vec<Step>) {
        let cases = saved(self.folder.path(), "db.json", &[ARM_AND_WAIT; 2], selection);
        let plan = plan_of(&[(&cases, VehicleType::Quadcopter)], PlanOptions::default()).unwrap();
        let fakes = (0..plan.flights().count()).map(|fake| tokio::spawn(self.clone().serve(fake)));
        let fakes = join_all(fakes);
        let build = Build::find(self.folder.path()).unwrap();
        let target = Autopilot::Sitl(Sitl {
            build,
            first_instance: 200,
            speed: None,
            cores: Cores::for_jobs(jobs),
        });
        let header = Header::new(&plan, &target, Vec::new());
        let campaign =
            Campaign::open(plan, header, Folder::NewUnder(&self.path("runs")), Gates::default());
        let flying = campaign.unwrap().start(target, NonZeroUsize::new(jobs).unwrap());
        let both = async { tokio::join!(flying.results, fakes) };
        let (results, fakes) = within(Duration::from_mins(2), "the campaign", both).await.unwrap();
        assert!(fakes.iter().all(Result::is_ok));
        (results, self.steps.lock().unwrap().clone())
    }

    /// The instance number and the campaign's port that the script of this number was given.
    async fn launch(&self, fake: usize) -> (u16, u16) {
        loop {
            let started = fs::read_to_string(self.path("started")).unwrap_or_default();
            if let Some((instance, port)) =
                started.lines().nth(fake).and_then(|it| it.split_once(' '))
            {
                return (instance.parse().unwrap(), port.parse().unwrap());
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    async fn serve(self: Arc<Self>, fake: usize) {
        let (instance, port) = self.launch(fake).await;
        let link = UdpSocket::bind((Ipv4Addr::LOCALHOST, 14580 + instance)).unwrap();
        link.connect((Ipv4Addr::LOCALHOST, port)).unwrap();
        link.set_nonblocking(true).unwrap();
        let mut plant = TcpStream::connect((Ipv4Addr::LOCALHOST, 4560 + instance)).await.unwrap();
        plant.set_nodelay(true).unwrap();
        self.all_connected.wait().await;

        let mut framer = Framer::default();
        let mut bytes = vec![0; 1 << 16];
        let mut armed = false;
        while let Ok(count @ 1..) = plant.read(&mut bytes).await {
            let sensors = decode_all::<HIL_SENSOR_DATA>(&mut framer, &bytes[..count]);
            let Some(usec) = sensors.last().map(|sensors| sensors.time_usec) else { continue };
            answer_commands(&link, &mut armed);
            if armed && self.dies_when_armed {
                return;
            }
            self.steps.lock().unwrap().push(Step {
                fake,
                usec,
                armed,
                was_overtaken: sensors.len() > 1,
            });
            let mut mode = MavModeFlag::empty();
            mode.set(MavModeFlag::MAV_MODE_FLAG_SAFETY_ARMED, armed);
            let flags = HilActuatorControlsFlags::HIL_ACTUATOR_CONTROLS_FLAGS_LOCKSTEP;
            let outputs =
                HIL_ACTUATOR_CONTROLS_DATA { time_usec: usec, mode, flags, controls: [0.0; 16] };
            plant.write_all(frame(&outputs).bytes()).await.ok();
        }
    }
}

/// Accepts every command, and says that the vehicle is ready.
fn answer_commands(link: &UdpSocket, armed: &mut bool) {
    let mut bytes = [0; 512];
    while let Ok(count) = link.recv(&mut bytes) {
        for read in decode_all::<PARAM_REQUEST_READ_DATA>(&mut Framer::default(), &bytes[..count]) {
            link.send(parameter(&text::until_nul(&*read.param_id), 4.0).bytes()).ok();
        }
        for sent in decode_all::<COMMAND_LONG_DATA>(&mut Framer::default(), &bytes[..count]) {
            if sent.command == MavCmd::MAV_CMD_COMPONENT_ARM_DISARM {
                *armed = sent.param1 > 0.5;
            }
            let result = MavResult::MAV_RESULT_ACCEPTED;
            let ack =
                COMMAND_ACK_DATA { command: sent.command, result, ..COMMAND_ACK_DATA::DEFAULT };
            link.send(frame(&ack).bytes()).ok();
        }
    }
    link.send(heartbeat(Mode::HOLD, MavState::MAV_STATE_ACTIVE).bytes()).ok();
    let onboard_control_sensors_health = MavSysStatusSensor::MAV_SYS_STATUS_PREARM_CHECK;
    let status = SYS_STATUS_DATA { onboard_control_sensors_health, ..SYS_STATUS_DATA::DEFAULT };
    link.send(frame(&status).bytes()).ok();
    link.send(frame(&LOCAL_POSITION_NED_DATA::DEFAULT).bytes()).ok();
}

fn decode_all<M: MessageData>(framer: &mut Framer, bytes: &[u8]) -> Vec<M> {
    framer.push(bytes);
    let found = std::iter::from_fn(|| framer.next_frame());
    found
        .filter_map(|it| if let Framed::Checked(frame) = it { frame.decode() } else { None })
        .collect()
}

#[tokio::test]
async fn once_px4_answers_the_plant_waits_for_it_at_every_step() {
    let px4 = FakePx4::new(1, false);
    let (run, steps) = px4.fly("1", 1).await;
    assert_eq!(run.exit(), Exit::Passed, "{run:?}");
    assert!(run.folder.join(run.results[0].ulog.as_ref().unwrap()).is_file());
    let armed: Vec<_> = steps.iter().filter(|step| step.armed).collect();
    assert!(armed.len() as u64 >= STEPS_PER_SECOND);
    assert!(armed.iter().all(|step| !step.was_overtaken));
    assert!(armed.windows(2).all(|pair| pair[1].usec - pair[0].usec == STEP_USEC));
}

#[tokio::test]
async fn a_px4_that_dies_in_flight_is_an_error_and_no_verdict() {
    let (run, _) = FakePx4::new(1, true).fly("1", 1).await;
    assert_eq!((run.exit(), run.results[0].verdict), (Exit::Error, Outcome::Error));
    assert!(run.results[0].reason.starts_with("PX4 stopped"), "{run:?}");
}

#[tokio::test]
async fn two_jobs_fly_two_rounds_at_once() {
    let (run, _) = FakePx4::new(2, false).fly("1,2", 2).await;
    assert_eq!((run.exit(), run.count(Outcome::Pass)), (Exit::Passed, 2), "{run:?}");
    assert_ne!(run.results[0].id.round, run.results[1].id.round);
}

#[tokio::test]
async fn the_vehicles_of_a_round_share_one_clock() {
    let (run, steps) = FakePx4::new(2, false).fly("1,2;", 1).await;
    assert_eq!((run.exit(), run.count(Outcome::Pass)), (Exit::Passed, 2), "{run:?}");
    let armed: Vec<_> = steps.iter().filter(|step| step.armed).collect();
    let count = |fake| armed.iter().filter(|step| step.fake == fake).count();
    assert!(count(0) as u64 >= STEPS_PER_SECOND && count(0) == count(1));
    assert!(armed.windows(2).all(|pair| pair[0].usec <= pair[1].usec));
}

#[tokio::test]
async fn a_run_records_what_flew_and_does_not_resume_on_another_build() {
    let px4 = FakePx4::new(1, false);
    let (run, _) = px4.fly("1", 1).await;
    let result = run.whole(&run.results[0]).unwrap();
    assert_eq!((run.firmware(), result.parameters.get("NAV_DLL_ACT")), (vec!["abc"], Some(&4.0)));
    assert!(result.warnings.contains(&"NAV_DLL_ACT was set to 0, but PX4 holds 4".to_owned()));
    assert_eq!(run.header.vehicles["quadcopter"]["mass"], 1.5);

    let resume = || {
        let cases = px4.path("db.json");
        let plan = plan_of(&[(&cases, VehicleType::Quadcopter)], PlanOptions::default()).unwrap();
        let build_digest = Some(Build::find(px4.folder.path()).unwrap().digest);
        let header = Header { build_digest, ..run.header.clone() };
        Campaign::open(plan, header, Folder::Resumed(&run.folder), Gates::default()).map(drop)
    };
    assert_eq!(resume(), Ok(()));
    fs::write(px4.path("bin/px4"), "rebuilt").unwrap();
    assert!(resume().unwrap_err().to_string().contains("that run flew another firmware"));
}

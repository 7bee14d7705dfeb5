//! Flies a short mission in the board's own simulator.

mod readiness;
mod route;
mod telemetry;
mod tracker;

use std::time::Duration;

use clap::value_parser;
use tokio::time::sleep;

use self::route::{CORNERS, Local, Route};
use self::telemetry::Follower;
use crate::arming::{self, Consent, Simulation};
use crate::board::Expected;
use crate::board::restore::{Restored, Unrestored};
use crate::firmware::GitHash;
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::log_file::{self, Fetched, LogMode};
use crate::harness::{Bench, Needs, OrFail, Stop, Test, options};
use crate::model::{BenchError, Deadline, EventKind};
use crate::protocol::command::{self, Mode};
use crate::protocol::mission;
use crate::protocol::params::{Params, Value};
use crate::ulog::LogError;

const ARMING_TRIES: u32 = 3;
const ARMING_PAUSE: Duration = Duration::from_secs(2);
/// What tells why a vehicle stayed on the ground.
const TAKEOFF_EVIDENCE: [&str; 4] = [
    "commander status",
    "listener vehicle_status -n 1",
    "listener mission_result -n 1",
    "listener vehicle_control_mode -n 1",
];

#[derive(Debug, clap::Args)]
pub struct FlightMission {
    /// The SIH airframe to boot, as SYS_AUTOSTART
    #[arg(long, default_value_t = 1100, value_parser = value_parser!(i32).range(1..))]
    airframe: i32,
    /// Metres above the start
    #[arg(long, default_value_t = 20.0, value_parser = altitude)]
    alt: f64,
    /// Leave the board in simulation afterwards
    #[arg(long)]
    keep_config: bool,
    /// Fly only if the board runs this git hash
    #[arg(long, value_name = "PREFIX")]
    expect_hash: Option<GitHash>,
    /// Take the functions off px4io's outputs for the flight; they are put back afterwards
    #[arg(long)]
    zero_outputs: bool,
    /// Leave the flight's log on the card, as over a slow radio
    #[arg(long)]
    no_download: bool,
}

impl Test for FlightMission {
    const NAME: &str = "flight_mission";
    const ABOUT: &str = "Arm, in simulation, and fly a mission from takeoff to landing";
    const NEEDS: Needs = Needs::ARMING;
    const REBOOTS: bool = true;

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        bench.heartbeat("connect", bench.link()).await?;
        if let Some(expected) = &self.expect_hash {
            let running = bench.board.identity().or_fail("board_identity")?.git_hash;
            bench.require(
                "firmware_identity",
                expected.matches(&running),
                format_args!("board reports {running} , expected {expected}"),
            )?;
        }
        // A build without the airframe would reset SYS_AUTOSTART, so this comes before any change.
        capabilities::require(
            bench,
            "sih_probe",
            "simulator_sih status",
            "CONFIG_MODULES_SIMULATION_SIMULATOR_SIH",
        )
        .await?;
        let consent = Consent::obtain(bench).await?;
        log_file::spare_old_logs(bench, "flight_log", &arming::activity()).await?;

        let flown = self.fly(bench, &consent).await;
        if self.keep_config {
            arming::stay(bench)?;
            bench.warn("--keep-config: the board stays in simulation, and must not fly as it is");
        }
        flown
    }

    fn judge_restore(&self, bench: &Bench, restore: &Result<Restored, Unrestored>) {
        match restore {
            Err(unrestored) => bench.blame("restore", &unrestored.error),
            Ok(restored) if restored.params.is_empty() || self.keep_config => {}
            Ok(restored) => {
                for (check, name) in
                    [("restore_autostart", "SYS_AUTOSTART"), ("restore_hitl", "SYS_HITL")]
                {
                    let value = restored.params.get(name);
                    bench.check(
                        check,
                        value.is_some(),
                        format_args!(
                            "{name} reads {}",
                            value.map_or("nothing".to_owned(), Value::to_string)
                        ),
                    );
                }
                bench.check(
                    "restore_reboot",
                    restored.rebooted,
                    format_args!("read back: {}", restored.steps.join(", ")),
                );
            }
        }
    }
}

impl FlightMission {
    async fn fly(&self, bench: &Bench, consent: &Consent) -> Result<(), Stop> {
        let mut changes = Params::from([("SYS_AUTOSTART".to_owned(), Value::Int(self.airframe))]);
        changes.extend(
            arming::io_functions().filter(|_| self.zero_outputs).map(|name| (name, Value::Int(0))),
        );
        arming::enter(bench, consent, Simulation::Sih, &changes).await?;
        let route = self.prepare(bench).await?;

        let _armed = bench.board.expect(Expected::Arming);
        arm(bench, consent).await?;
        let mut follower = Follower::new(bench, route);
        let took_off = bench.report(follower.finish_phase().await).is_some();
        let log = bench.board.logger_status().await.ok();
        if took_off {
            bench.report(save_output(bench, "uorb top -1", "uorb_top_inflight.txt").await);
            bench.report(follower.finish_flight().await);
        } else {
            for line in TAKEOFF_EVIDENCE {
                let file =
                    format!("takeoff_fail_{}.txt", line.replace(" -", " ").replace(' ', "_"));
                bench.report(save_output(bench, line, &file).await);
            }
        }
        bench.board.end_simulated_flight().await.or_fail("auto_disarm")?;
        match log {
            Some(status) if !status.running => {
                bench.warn("the logger is not running, so the flight has no log");
                Ok(())
            }
            status => self.fetch_log(bench, status.and_then(|status| status.log_path)).await,
        }
    }

    /// Lays the mission out around the vehicle, and makes it ready to arm.
    async fn prepare(&self, bench: &Bench) -> Result<Route, Stop> {
        let link = bench.link();
        telemetry::tune(link).await;
        bench.doing("waiting for a position");
        let start = readiness::position(&bench.board).await.or_fail("ekf_position")?;
        let [latitude, longitude] = [start.0, start.1].map(|units| f64::from(units) * 1e-7);
        bench.pass("ekf_position", format_args!("{latitude:.6}, {longitude:.6}"));

        let route = Route { start, altitude: self.alt };
        mission::clear(link).await.or_fail("mission_clear")?;
        bench.pass("mission_clear", "accepted");
        bench.board.journal_our_mission(&route.mission()).await.or_fail("journal")?;
        mission::upload(link, &route.mission(), &|_, _| {}).await.or_fail("mission_upload")?;
        bench.pass("mission_upload", "takeoff, 3 waypoints and a return");
        for place in [Local::default()].into_iter().chain(CORNERS).chain([Local::default()]) {
            bench.plot("route", place.east, place.north);
        }
        bench.doing("waiting for the pre-arm checks");
        readiness::enter_mode(&bench.board, Mode::MISSION).await.or_fail("set_mode")?;
        Ok(route)
    }

    async fn fetch_log(&self, bench: &Bench, path: Option<String>) -> Result<(), Stop> {
        const CHECK: &str = "flight_log";
        let Some(path) = path else {
            if log_file::starts_on_arming(bench, CHECK).await? {
                return Err(Stop::fail(CHECK, "no log was open during the flight"));
            }
            bench.warn("with this SDLOG_MODE and SDLOG_BACKEND the flight has no log on the card");
            return Ok(());
        };
        bench.board.own_log(&path);
        if self.no_download {
            bench.note(format_args!("the flight's log is {path}"));
            return Ok(());
        }
        let is_closed = matches!(log_file::mode(bench, CHECK).await?, LogMode::Closing);
        if is_closed {
            bench.board.await_closed(&path, "closing the flight's log").await.or_fail(CHECK)?;
        }
        let Fetched { copy, download, description } =
            log_file::fetch(bench, CHECK, &path, Duration::ZERO).await?;
        if is_closed {
            log_file::verify_crc(bench, CHECK, &path, download).await?;
        }
        let summary = log_file::summarise(&copy)?;
        if let Ok(summary) = &summary {
            bench.emit(EventKind::LogRead(summary.report()));
        }
        match summary.and_then(log_file::whole) {
            Err(flaw)
                if !log_file::is_encrypted(&path)
                    && (is_closed || !matches!(flaw, LogError::Cut(_))) =>
            {
                Err(Stop::fail(CHECK, format_args!("{path}: {flaw}")))
            }
            _ => bench.require(CHECK, download.size > 0, format_args!("{path}, {description}")),
        }
    }
}

/// A check can fail for a moment while the estimator settles, so a refusal is tried again.
async fn arm(bench: &Bench, consent: &Consent) -> Result<(), Stop> {
    let link = bench.link();
    for tries in 1.. {
        readiness::prearm(&bench.board).await.or_fail("armed")?;
        let Err(refusal) = arming::arm(bench, consent, Simulation::Sih).await? else { break };
        sleep(ARMING_PAUSE).await;
        if matches!(refusal, BenchError::Stall(_)) {
            return Err(refusal).or_fail("arm_cmd");
        } else if tries == ARMING_TRIES {
            let objections = readiness::objections(&bench.board).await;
            return Err(Stop::fail("armed", format_args!("{refusal}: {objections}")));
        }
    }
    let deadline = Deadline::after(link.stall_limit());
    while !command::fresh_heartbeat(link).await.or_fail("armed")?.armed {
        if deadline.has_passed() {
            return Err(deadline
                .stall("arming")
                .on(link)
                .reached("accepted, but the heartbeat says disarmed"))
            .or_fail("armed");
        }
        sleep(link.patience()).await;
    }
    bench.pass("armed", "armed in Mission mode");
    Ok(())
}

async fn save_output(bench: &Bench, line: &str, file: &str) -> Result<(), Stop> {
    let output = bench.shell().run(line, COMMAND_LIMIT).await.or_fail("shell")?;
    bench.save(file, &output.raw).map(drop)
}

fn altitude(text: &str) -> Result<f64, String> {
    let metres = options::amount(text).ok().filter(|metres| (3.0..=500.0).contains(metres));
    metres.ok_or_else(|| "expected 3 to 500 metres".to_owned())
}

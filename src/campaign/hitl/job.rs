//! One case on one board, as a job for the engine, which supervises it and restores the board.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use mavlink::MessageData;
use mavlink::dialects::common::{
    ATTITUDE_DATA, EXTENDED_SYS_STATE_DATA, HIL_ACTUATOR_CONTROLS_DATA, LOCAL_POSITION_NED_DATA,
    POSITION_TARGET_GLOBAL_INT_DATA, SYS_STATUS_DATA,
};
use tokio::sync::{Mutex, OnceCell, watch};

use super::pump::Pump;
use crate::arming::{self, Consent, Simulation};
use crate::board::Expected;
use crate::campaign::flight::{CaseRun, parameters};
use crate::campaign::runner::feed::FlightFeed;
use crate::campaign::script::Step;
use crate::campaign::{Flight, SimMode};
use crate::harness::{Bench, Job, OrFail, Stop, capabilities, log_file};
use crate::jobs::params::value_like;
use crate::model::BenchError;
use crate::plant::STEPS_PER_SECOND;
use crate::protocol::command;
use crate::protocol::params::{self, Params, Value};

const RATES_HZ: [(u32, f32); 6] = [
    (ATTITUDE_DATA::ID, 20.0),
    (EXTENDED_SYS_STATE_DATA::ID, 5.0),
    (POSITION_TARGET_GLOBAL_INT_DATA::ID, 5.0),
    (HIL_ACTUATOR_CONTROLS_DATA::ID, STEPS_PER_SECOND as f32),
    (LOCAL_POSITION_NED_DATA::ID, 20.0),
    (SYS_STATUS_DATA::ID, 5.0),
];
const LOG: &str = "flight_log";

pub struct CaseOnBoard {
    pub flight: Flight,
    /// The git hash of the campaign's first flight.
    pub firmware: Arc<OnceLock<String>>,
    pub zero_outputs: bool,
    /// Asked for once in a campaign. The proof holds each flight to the board that it names.
    pub consent: Arc<OnceCell<Consent>>,
    /// Outlives the job, which may be stopped at any point.
    pub state: Mutex<CaseState>,
}

pub struct CaseState {
    pub case_run: CaseRun,
    pub feed: FlightFeed,
    /// The board was reached and had no open journal, and has the campaign's firmware.
    pub was_admitted: bool,
    pub ulog: Option<PathBuf>,
}

impl Job for CaseOnBoard {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        self.run(bench).boxed()
    }
}

impl CaseOnBoard {
    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        let state = &mut *self.state.lock().await;
        self.check_firmware(bench).or_fail("firmware")?;
        state.was_admitted = true;
        let option = "CONFIG_MODULES_SIMULATION_PWM_OUT_SIM";
        capabilities::require(bench, "hitl_probe", "pwm_out_sim status", option).await?;
        let consent = self.consent.get_or_try_init(|| Consent::obtain(bench)).await?;
        log_file::spare_old_logs(bench, LOG, &arming::activity()).await?;
        let changes = self.changes(bench).await?;
        arming::enter(bench, consent, Simulation::Hitl, &changes).await?;
        self.journal_the_fence(bench).await?;
        for (id, hertz) in RATES_HZ {
            command::set_rate(bench.link(), id, hertz).await.or_fail("hitl_streams")?;
        }
        // Started by hand, one log lasts across a landing.
        let log = bench.board.set_logging(true).await.unwrap_or_else(|error| {
            bench.warn(format_args!("the flight will have no ULog: {error}"));
            None
        });

        let set = changes.into_iter().map(|(name, value)| (name, parameters::number(value)));
        state.case_run.prepare(set.collect());
        fly(bench, consent, state).await?;
        let Some(log) = log else { return Ok(()) };
        bench.board.set_logging(false).await.or_fail(LOG)?;
        let fetched = log_file::fetch(bench, LOG, &log, Duration::ZERO).await?;
        state.ulog = Some(fetched.copy);
        log_file::verify_crc(bench, LOG, &log, fetched.download).await
    }

    fn check_firmware(&self, bench: &Bench) -> Result<(), BenchError> {
        let now = bench.board.identity()?.git_hash;
        match self.firmware.get_or_init(|| now.clone()) {
            first if *first == now => Ok(()),
            first => Err(BenchError::host(format!(
                "this campaign flew the firmware {first}, and the board now has another, {now}"
            ))),
        }
    }

    /// The journal has no fence if the board had none, and the case's would then stay on it.
    async fn journal_the_fence(&self, bench: &Bench) -> Result<(), Stop> {
        let has_fence = |step: &Step| matches!(step, Step::Mission(plan, _) | Step::Fence(plan) if !plan.fence.is_empty());
        if !self.flight.script.steps.iter().any(has_fence) {
            return Ok(());
        }
        let noted = bench.board.write_journal(|journal| {
            journal.fence.get_or_insert_default();
        });
        noted.await.or_fail("journal")
    }

    /// The parameters for the flight, each in the type that the board has it in.
    async fn changes(&self, bench: &Bench) -> Result<Params, Stop> {
        const CHECK: &str = "hitl_parameters";
        let vehicle = &self.flight.vehicle.vehicle;
        let mut wanted = parameters::for_flight(SimMode::Hitl, vehicle, &self.flight.script);
        if let Some(airframe) = vehicle.px4.hitl_airframe {
            wanted.entry("SYS_AUTOSTART".to_owned()).or_insert(airframe.into());
        }
        let mut changes = Params::new();
        for (name, value) in parameters::HITL_IF_PRESENT {
            let held = params::read_if_present(bench.link(), name).await.or_fail(CHECK)?;
            if let Some(held) = held {
                changes.insert(name.to_owned(), typed_like(held, name, value).or_fail(CHECK)?);
            }
        }
        for (name, &value) in &wanted {
            let held = params::read(bench.link(), name).await.or_fail(CHECK)?;
            changes.insert(name.clone(), typed_like(held, name, value).or_fail(CHECK)?);
        }
        let outputs = arming::io_functions().filter(|_| self.zero_outputs);
        changes.extend(outputs.map(|name| (name, Value::Int(0))));
        Ok(changes)
    }
}

fn typed_like(held: Value, name: &str, value: f64) -> Result<Value, BenchError> {
    value_like(held, name, &value.to_string())
        .map_err(|cause| BenchError::cannot("set a parameter", cause))
}

async fn fly(bench: &Bench, consent: &Consent, state: &mut CaseState) -> Result<(), Stop> {
    let _armed = bench.board.expect(Expected::Arming);
    let (mut pump, arm_requests) = Pump::new(&mut state.case_run, &mut state.feed, bench.link());
    let flying = async {
        while !pump.case_run.is_over() {
            pump.step().await;
            // A case has a deadline on every step, and may wait for longer than a test may idle.
            bench.show_life();
        }
    };
    tokio::select! {
        () = flying => {}
        Err(stop) = arm_on_request(arm_requests, bench, consent) => return Err(stop),
    }
    // Most cases end in the air, and the sensors go on until the board has let go.
    let idling = async {
        loop {
            pump.step().await;
        }
    };
    tokio::select! {
        ended = bench.board.end_simulated_flight() => ended.map(drop).or_fail("disarmed"),
        () = idling => Ok(()),
    }
}

/// Arms and disarms as the case asks. It repeats a request until that is met or out of time.
async fn arm_on_request(
    mut arm_requests: watch::Receiver<bool>,
    bench: &Bench,
    consent: &Consent,
) -> Result<Infallible, Stop> {
    loop {
        arm_requests
            .changed()
            .await
            .map_err(|closed| BenchError::cannot("arm", closed))
            .or_fail("armed")?;
        if !*arm_requests.borrow_and_update() {
            command::force_disarm(bench.link()).await.or_fail("disarmed")?;
        } else if let Err(refusal) = arming::arm(bench, consent, Simulation::Hitl).await? {
            bench.note(refusal);
        }
        // A repeat that came meanwhile is stale, and must not arm a board that has since landed.
        arm_requests.mark_unchanged();
    }
}

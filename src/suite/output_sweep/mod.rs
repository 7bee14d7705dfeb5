//! Moves each PWM output in turn, with the board disarmed.
//!
//! PX4 tests a function and not a pin, so each pin gets a function that no other output has.

mod capture;
mod consent;
mod pins;

use std::convert::Infallible;
use std::ops::RangeInclusive;
use std::time::Duration;

use tokio::time::sleep;

use self::pins::Pin;
use crate::harness::topics::{PAUSE, Topic};
use crate::harness::{Bench, Needs, OrFail, Stop, Test, fixture, log_file};
use crate::link::OutputPermit;
use crate::model::{Deadline, Measurement};
use crate::protocol::command;
use crate::protocol::params::{self, Params, Value};

/// "Peripheral via Actuator Set". Giving a pin a motor or a servo would also change its limits and
/// its timer's rate (`src/drivers/pwm_out/PWMOut.cpp`).
const SPARE_FUNCTIONS: RangeInclusive<u16> = 301..=306;
/// Releases up to v1.15 deny the test without this (`src/modules/commander/Commander.cpp`).
const TEST_ENABLED: &str = "COM_MOT_TEST_EN";
/// Of a travel from -1 to 1, short of a servo's stops.
const ENDS: [f32; 2] = [-0.6, 0.6];
const FOLLOW_LIMIT: Duration = Duration::from_secs(5);
/// Long enough for a servo to get there, and for any client to see it.
const DWELL: Duration = Duration::from_millis(400);

#[derive(Debug, clap::Args)]
pub struct OutputSweep {
    /// The outputs to move, such as AUX1,MAIN3 [default: all]
    #[arg(long, value_delimiter = ',')]
    outputs: Vec<String>,
    /// The outputs whose pulse is measured, through a jumper to the capture pin (AUX5 on a Pixhawk
    /// 6X)
    #[arg(long, value_delimiter = ',', value_name = "OUTPUTS")]
    read_back: Vec<String>,
    /// Do not ask the operator whether each output moves
    #[arg(long)]
    no_questions: bool,
}

impl Test for OutputSweep {
    const NAME: &str = "output_sweep";
    const ABOUT: &str = "Move each PWM output in turn, with the board disarmed";
    const NEEDS: Needs = Needs::OUTPUTS;
    const REBOOTS: bool = true;

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        bench.heartbeat("connect", bench.link()).await?;
        let (jumpered, others) = self.choose(&Pin::all(bench).await?)?;
        if !jumpered.is_empty() {
            capture::require(bench).await?;
            log_file::spare_from_boots(bench, 1).await?;
        }
        if !others.iter().all(Pin::is_simulated) {
            require_unlocked(bench).await?;
        }
        let permit = consent::obtain(bench).await?;
        let sweep = Sweep::prepare(bench, permit, &jumpered, &others).await?;
        let is_watched = !self.no_questions && bench.operator.is_present();
        let mut unseen = Vec::new();
        for (done, pin) in others.iter().enumerate() {
            bench.advance(format_args!("output {pin}"), done, others.len());
            let witness =
                if is_watched && !pin.is_simulated() { Witness::Operator } else { Witness::None };
            if !sweep.test(pin, witness).await? {
                unseen.push(pin.to_string());
            }
        }
        if !unseen.is_empty() {
            let what = format_args!("the pulses at {}", unseen.join(", "));
            bench.untested(what, "only the commanded value was seen");
        }
        if !jumpered.is_empty() {
            capture::start(bench).await?;
        }
        for pin in &jumpered {
            if !pin.is_still_pwm(bench).await? {
                bench.untested(format_args!("output {pin}"), "the capture pin has taken its timer");
                continue;
            }
            let request = format!("Fit a jumper from {pin} to the capture pin.");
            fixture::is_promised(bench, self.no_questions, "Jumper", &request).await?;
            sweep.test(pin, Witness::CapturePin).await?;
        }
        Ok(())
    }
}

impl OutputSweep {
    /// Those that are read back, and the others.
    fn choose(&self, all: &[Pin]) -> Result<(Vec<Pin>, Vec<Pin>), Stop> {
        let is_in = |names: &[String], pin: &Pin| {
            names.iter().any(|name| name.trim().eq_ignore_ascii_case(&pin.to_string()))
        };
        let is_known =
            |name: &&String| all.iter().any(|pin| is_in(std::slice::from_ref(name), pin));
        if all.is_empty() {
            return Err(Stop::skip("no driver of PWM outputs runs on this board"));
        } else if let Some(name) =
            self.outputs.iter().chain(&self.read_back).find(|it| !is_known(it))
        {
            let all = all.iter().map(Pin::to_string).collect::<Vec<_>>().join(", ");
            return Err(Stop::skip(format_args!("there is no PWM output {name}, only {all}")));
        }
        let (jumpered, mut others): (Vec<_>, Vec<_>) =
            all.iter().cloned().partition(|pin| is_in(&self.read_back, pin));
        others.retain(|pin| self.outputs.is_empty() || is_in(&self.outputs, pin));
        Ok((jumpered, others))
    }
}

/// PX4 accepts a test, and then holds the outputs still (`src/lib/mixer_module/mixer_module.cpp`).
async fn require_unlocked(bench: &Bench) -> Result<(), Stop> {
    const LOCKS: [&str; 5] =
        ["lockdown", "kill", "manual_lockdown", "termination", "force_failsafe"];
    let (armed, _) = Topic::new(bench, "actuator_armed").look().await?;
    match LOCKS.iter().find(|lock| armed.instances.values().any(|it| it.is_set(lock))) {
        Some(lock) => Err(Stop::skip(format_args!("PX4 holds the outputs still ({lock} is set)"))),
        None => Ok(()),
    }
}

/// What can tell that a pin has moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Witness {
    None,
    Operator,
    CapturePin,
}

struct Sweep<'a> {
    bench: &'a Bench,
    permit: OutputPermit,
    function: u16,
    before: Params,
}

impl<'a> Sweep<'a> {
    async fn prepare(
        bench: &'a Bench,
        permit: OutputPermit,
        jumpered: &[Pin],
        others: &[Pin],
    ) -> Result<Self, Stop> {
        let link = bench.link();
        let show = |done, total| bench.advance("parameters", done, total);
        let mut before = params::download(link, &show).await.or_fail("parameters")?;
        let is_free = |function: &u16| {
            let function = Value::Int((*function).into());
            !before.iter().any(|(name, value)| name.contains("_FUNC") && *value == function)
        };
        let function = SPARE_FUNCTIONS.into_iter().find(is_free).ok_or_else(|| {
            Stop::skip("functions 301 to 306 are all in use, so no output can be moved alone")
        })?;
        before.retain(|name, _| name == TEST_ENABLED);
        for pin in jumpered.iter().chain(others) {
            let name = pin.function_param();
            before.insert(name.clone(), params::read(link, &name).await.or_fail("parameters")?);
        }
        bench
            .board
            .journal_params(before.clone(), !jumpered.is_empty())
            .await
            .or_fail("journal")?;
        if before.contains_key(TEST_ENABLED) {
            params::write(link, TEST_ENABLED, Value::Int(1)).await.or_fail(TEST_ENABLED)?;
        }
        Ok(Self { bench, permit, function, before })
    }

    /// Gives whether the pin itself was judged, and not only what its driver means to send.
    async fn test(&self, pin: &Pin, witness: Witness) -> Result<bool, Stop> {
        let check = format!("output {pin}");
        let link = self.bench.link();
        let name = pin.function_param();
        self.bench.cite(None);
        params::write(link, &name, Value::Int(self.function.into())).await.or_fail(&check)?;
        let judged = self.judge(pin, &check, witness).await?;
        self.send(&check, None).await?;
        if let Some(before) = self.before.get(&name) {
            params::write(link, &name, *before).await.or_fail(&check)?;
            self.await_function(pin, &check, |function| function != self.function).await?;
        }
        Ok(judged)
    }

    async fn judge(&self, pin: &Pin, check: &str, witness: Witness) -> Result<bool, Stop> {
        let bench = self.bench;
        self.await_function(pin, check, |function| function == self.function).await?;
        let [first, second] = ENDS;
        let from = self.hold(pin, check, first, None).await?;
        let to = self.hold(pin, check, second, Some(from)).await?;
        let commanded = format!("commanded from {from} to {to}");
        if from == to {
            bench.fail(check, format_args!("its driver stays at {to}; check its MIN and MAX"));
            return Ok(true);
        }
        match witness {
            Witness::CapturePin => {
                return self.read_back(pin, check, [from, to]).await.map(|()| true);
            }
            Witness::Operator => {
                let question = format!("Does the servo or the signal on {pin} move, and no other?");
                let seen = tokio::select! {
                    seen = bench.operator.observes(check, &question) => seen,
                    Err(stop) = self.wave(check) => return Err(stop),
                };
                if let Some(seen) = seen {
                    let saw = if seen { "saw" } else { "did not see" };
                    bench.check(
                        check,
                        seen,
                        format_args!("{commanded}; the operator {saw} it move"),
                    );
                    return Ok(true);
                }
            }
            Witness::None => {}
        }
        bench.pass(check, format_args!("{commanded}; only the commanded value was seen"));
        Ok(false)
    }

    async fn read_back(&self, pin: &Pin, check: &str, commanded: [u32; 2]) -> Result<(), Stop> {
        let mut widths = Vec::new();
        for (end, commanded) in ENDS.into_iter().zip(commanded) {
            self.send(check, Some(end)).await?;
            match capture::measure(self.bench, commanded).await? {
                Ok(width) => {
                    let name = format_args!("pulse {pin} at {commanded}");
                    self.bench.measure(Measurement::new(name, width, "µs"));
                    widths.push(format!("{width} µs for {commanded}"));
                }
                Err(finding) => {
                    self.bench.fail(check, finding);
                    return Ok(());
                }
            }
        }
        self.bench.pass(check, format_args!("the pulse is {}", widths.join(", and ")));
        Ok(())
    }

    /// A driver hears of a new function a moment after it has been set.
    async fn await_function(
        &self,
        pin: &Pin,
        check: &str,
        fits: impl Fn(u16) -> bool,
    ) -> Result<(), Stop> {
        let deadline = Deadline::after(FOLLOW_LIMIT);
        while !fits(pin.commanded(self.bench).await?.0) {
            if deadline.has_passed() {
                return Err(deadline.stall("the change of its function")).or_fail(check);
            }
            sleep(PAUSE).await;
        }
        Ok(())
    }

    /// Gives the driver's value, once that is no longer `unlike`, or has had time to change.
    async fn hold(
        &self,
        pin: &Pin,
        check: &str,
        end: f32,
        unlike: Option<u32>,
    ) -> Result<u32, Stop> {
        let deadline = Deadline::after(FOLLOW_LIMIT);
        loop {
            self.send(check, Some(end)).await?;
            sleep(DWELL).await;
            let (_, value) = pin.commanded(self.bench).await?;
            if Some(value) != unlike || deadline.has_passed() {
                return Ok(value);
            }
        }
    }

    /// Keeps the output going to and fro, for as long as the operator looks at it.
    async fn wave(&self, check: &str) -> Result<Infallible, Stop> {
        loop {
            for end in ENDS {
                self.send(check, Some(end)).await?;
                sleep(DWELL * 2).await;
            }
        }
    }

    async fn send(&self, check: &str, value: Option<f32>) -> Result<(), Stop> {
        if command::test_actuator(&self.permit, self.function, value).await.or_fail(check)? {
            return Ok(());
        }
        Err(Stop::skip("PX4 denies the test, as it does until the safety switch has been pressed"))
    }
}

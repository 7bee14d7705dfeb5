//! The LED, the buzzer, the safety switch and the IMU's heater.

mod heater;

use std::time::Duration;

use clap::ValueEnum;

use crate::board::nsh::Sample;
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::topics::Topic;
use crate::harness::{Bench, Needs, OrFail, Stop, Test, fixture, options};
use crate::model::{Deadline, Instruction, OperatorAction};
use crate::protocol::params::{self, Value};

/// One for each of the LED's three dies.
const COLOURS: [&str; 3] = ["red", "green", "blue"];
/// The values that set these circuit breakers (`src/lib/circuit_breaker/circuit_breaker.h`).
const BUZZER_MUTED: Value = Value::Int(782_097);
const SWITCH_BYPASSED: Value = Value::Int(22_027);

#[derive(Debug, clap::Args)]
pub struct Indicators {
    /// The parts to test; a part that is named here must be present [default: those that the board has]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    parts: Vec<Part>,
    /// Seconds allowed for the switch to be pressed
    #[arg(long, default_value = "30", value_parser = options::seconds)]
    press_timeout: Duration,
    /// Degrees by which the heater must warm its IMU within a minute
    #[arg(long, default_value_t = 1.5, value_parser = options::amount)]
    min_warming: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Part {
    Led,
    Buzzer,
    Switch,
    Heater,
}

impl Part {
    fn name(self) -> &'static str {
        match self {
            Self::Led => "the LED",
            Self::Buzzer => "the buzzer",
            Self::Switch => "the safety switch",
            Self::Heater => "the heater",
        }
    }
}

impl Test for Indicators {
    const NAME: &str = "indicators";
    const ABOUT: &str = "See each LED colour, hear the buzzer, press the switch; warm the IMU";
    const NEEDS: Needs = Needs::OPERATOR;

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        bench.heartbeat("connect", bench.link()).await?;
        let parts = if self.parts.is_empty() { Part::value_variants() } else { &self.parts };
        let mut left_out = Vec::new();
        for part in parts {
            bench.cite(None);
            let tested = match part {
                Part::Led => led(bench).await,
                Part::Buzzer => buzzer(bench).await,
                Part::Switch => self.switch(bench).await,
                Part::Heater => heater::test(bench, self.min_warming).await,
            };
            match tested {
                Err(Stop::Skip(cause)) => left_out.push((part.name(), cause)),
                tested => drop(bench.report(tested)),
            }
        }
        // A pass speaks for every part that was named.
        if left_out.len() == parts.len() || !(self.parts.is_empty() || left_out.is_empty()) {
            let causes = left_out.iter().map(|(part, cause)| format!("{part}: {cause}"));
            return Err(Stop::Skip(causes.collect::<Vec<_>>().join("; ")));
        }
        for (part, cause) in left_out {
            bench.untested(part, cause);
        }
        Ok(())
    }
}

/// On many boards these three are in the GPS module, and so the operator says whether each is there.
async fn prepare(bench: &Bench, command: &str, title: &str, request: &str) -> Result<(), Stop> {
    if bench.board.capabilities().await.lacks(command) {
        Err(Stop::Skip(capabilities::lack_of(command)))
    } else if fixture::is_promised(bench, false, title, request).await? {
        Ok(())
    } else {
        Err(Stop::skip("it needs an operator"))
    }
}

/// Runs `line`, and records whether the operator noticed.
async fn show(bench: &Bench, check: &str, line: &str, question: &str) -> Result<(), Stop> {
    let output = bench.shell().query(line, COMMAND_LIMIT).await.or_fail(check)?;
    if output.succeeded == Some(false) {
        return Err(Stop::fail(check, format_args!("`{line}` failed: {}", output.summary())));
    }
    let noticed = bench.operator.observes(check, question).await;
    let noticed = noticed.ok_or_else(fixture::passed_over)?;
    bench.check(check, noticed, format_args!("{question} {}", if noticed { "Yes" } else { "No" }));
    Ok(())
}

async fn led(bench: &Bench) -> Result<(), Stop> {
    let request = "Watch the large RGB LED, on the board or its GPS. Skip this if there is none.";
    prepare(bench, "led_control", "LED", request).await?;
    for colour in COLOURS {
        // Blinking ends by itself, whatever becomes of this test.
        let line = format!("led_control blink -c {colour} -n 20");
        let question = format!("Does the LED blink {colour}?");
        let shown = show(bench, &format!("led {colour}"), &line, &question).await;
        bench.shell().query("led_control reset", COMMAND_LIMIT).await.or_fail("led")?;
        shown?;
    }
    Ok(())
}

async fn buzzer(bench: &Bench) -> Result<(), Stop> {
    const CHECK: &str = "buzzer";
    let breaker = params::read_if_present(bench.link(), "CBRK_BUZZER").await.or_fail(CHECK)?;
    if breaker == Some(BUZZER_MUTED) {
        return Err(Stop::skip("CBRK_BUZZER mutes it"));
    }
    let request = "Listen for a short tune. Skip this if there is no buzzer.";
    prepare(bench, "tune_control", "Buzzer", request).await?;
    show(bench, CHECK, "tune_control play -t 1", "Did you hear the tune?").await
}

impl Indicators {
    async fn switch(&self, bench: &Bench) -> Result<(), Stop> {
        const CHECK: &str = "safety switch";
        let breaker =
            params::read_if_present(bench.link(), "CBRK_IO_SAFETY").await.or_fail(CHECK)?;
        if breaker != Some(SWITCH_BYPASSED) {
            return Err(Stop::skip(
                "a press would enable the outputs, as CBRK_IO_SAFETY is not set",
            ));
        }
        let request =
            "Find the safety switch, on the board or its GPS. Skip this if there is none.";
        prepare(bench, "listener", "Safety switch", request).await?;
        let text = "Hold the safety switch down for two seconds.";
        bench.instruct(Instruction::new(OperatorAction::Press, text, self.press_timeout));
        let deadline = Deadline::after(self.press_timeout);
        let mut topic = Topic::new(bench, "safety_button");
        let is_new = |it: Sample| it.is_newer_than(deadline.elapsed().as_secs_f64()).then_some(());
        let pressed = topic.until(&deadline, is_new).await?;
        topic.cite()?;
        bench.detected(if pressed.is_some() { "the press" } else { "no press" });
        pressed.ok_or_else(|| deadline.stall("the wait for a press")).or_fail(CHECK)?;
        bench.pass(CHECK, "the board saw the press");
        Ok(())
    }
}

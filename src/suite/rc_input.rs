//! Whether a receiver's channels reach the board.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::board::nsh::Sample;
use crate::harness::topics::{self, PAUSE, Topic};
use crate::harness::{Bench, Needs, OrFail, Stop, Test, fixture, options};
use crate::model::{Deadline, Instruction, Measurement, OperatorAction};
use crate::protocol::params::Value;

/// With this `COM_RC_IN_MODE`, no stick and no switch can arm
/// (`src/modules/manual_control/ManualControlSelector.cpp`).
const STICKS_IGNORED: Value = Value::Int(4);
/// A ground station's joystick, which passes through no connector (`msg/InputRc.msg`).
const SOURCE_MAVLINK: u8 = 6;
/// In µs. A stick that is back this near to where it was, for this long, has been let go.
const BACK_WITHIN: f64 = 100.0;
const BACK_FOR: Duration = Duration::from_secs(2);

#[derive(Debug, clap::Args)]
pub struct RcInput {
    /// Channels that must arrive
    #[arg(long, default_value_t = 4)]
    min_channels: u8,
    /// Microseconds by which a channel must follow the stick
    #[arg(long, default_value_t = 400.0, value_parser = options::amount)]
    min_travel: f64,
    /// Seconds allowed for the signal, and again for the stick
    #[arg(long, default_value = "30", value_parser = options::seconds)]
    signal_timeout: Duration,
    /// A jig sends channels and moves one: ask nothing, and fail without them
    #[arg(long)]
    no_prompt: bool,
}

impl Test for RcInput {
    const NAME: &str = "rc_input";
    const ABOUT: &str = "A receiver's channels must arrive, and follow a stick";
    const NEEDS: Needs = Needs::DEVICE;

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        bench.heartbeat("connect", bench.link()).await?;
        topics::require_listener(bench).await?;
        let mut topic = Topic::new(bench, "input_rc");
        let is_guided = self.no_prompt || bench.operator.is_present();
        if is_guided {
            let ignored = bench.board.set_for_now("COM_RC_IN_MODE", STICKS_IGNORED, false).await;
            ignored.or_fail("sticks ignored")?;
        }
        let request = "Plug in a receiver, and switch its transmitter on.";
        let has_receiver = fixture::is_promised(bench, self.no_prompt, "RC input", request).await?;
        bench.doing("waiting for channels");
        let deadline =
            Deadline::after(if has_receiver { self.signal_timeout } else { Duration::ZERO });
        let first = topic.until(&deadline, |sample| channels(&sample)).await?;
        topic.cite()?;
        let Some(first) = first else {
            if !has_receiver {
                return Err(Stop::skip(
                    "no channels arrive; if a jig sends some, pass --no-prompt",
                ));
            }
            return Err(deadline.stall("the wait for a receiver's channels")).or_fail("channels");
        };
        let count = Measurement::new("channels", first.len() as f64, "");
        bench.hold_to_limits(count.at_least(self.min_channels.into()));
        if !is_guided {
            bench.untested("whether the channels follow a stick", "nobody is here to move one");
            return Ok(());
        }
        self.follow_stick(bench, &mut topic, &first).await?;
        if !self.no_prompt {
            self.await_release(bench, &mut topic, &first).await?;
        }
        Ok(())
    }
}

impl RcInput {
    async fn follow_stick(
        &self,
        bench: &Bench,
        topic: &mut Topic<'_>,
        first: &[f64],
    ) -> Result<(), Stop> {
        let text = "Move the roll stick slowly from end to end.";
        bench.instruct(Instruction::new(OperatorAction::Stick, text, self.signal_timeout));
        let deadline = Deadline::after(self.signal_timeout);
        let mut ranges: Vec<_> = first.iter().map(|&value| (value, value)).collect();
        let (mut channel, mut travel) = (1, 0.0);
        let has_moved = |sample| {
            for ((number, (low, high)), value) in (1..).zip(&mut ranges).zip(channels(&sample)?) {
                (*low, *high) = (low.min(value), high.max(value));
                if *high - *low > travel {
                    (channel, travel) = (number, *high - *low);
                }
            }
            (travel >= self.min_travel).then_some(())
        };
        topic.until(&deadline, has_moved).await?;
        topic.cite()?;
        let detail = format!(
            "channel {channel} moved the most, by {travel} µs in {:.0}s, limit {}",
            deadline.elapsed().as_secs_f64(),
            self.min_travel
        );
        bench.judge(Measurement::new("stick", travel, "µs").at_least(self.min_travel), &detail);
        bench.detected(detail);
        Ok(())
    }

    /// The sticks count again when the test has ended, and one that is held in a corner would then
    /// arm (`src/modules/manual_control/ManualControl.cpp`).
    async fn await_release(
        &self,
        bench: &Bench,
        topic: &mut Topic<'_>,
        first: &[f64],
    ) -> Result<(), Stop> {
        let text = "Put the stick back where it was, or switch the transmitter off.";
        bench.instruct(Instruction::new(OperatorAction::Wait, text, self.signal_timeout));
        let is_away = |now: Vec<f64>| {
            now.iter().zip(first).any(|(now, first)| (now - first).abs() > BACK_WITHIN)
        };
        let deadline = Deadline::after(self.signal_timeout);
        let mut back_since = Instant::now();
        while back_since.elapsed() < BACK_FOR {
            if topic.fresh(1.0).await?.iter().filter_map(channels).any(is_away) {
                back_since = Instant::now();
            }
            if deadline.has_passed() {
                bench.warn("a stick is still away, and from now on the transmitter can arm");
                break;
            }
            sleep(PAUSE).await;
        }
        Ok(())
    }
}

/// The channels of a receiver that hears its transmitter.
fn channels(sample: &Sample) -> Option<Vec<f64>> {
    let is_live = sample.is_newer_than(1.0)
        && !sample.is_set("rc_lost")
        && !sample.is_set("rc_failsafe")
        && sample.number("input_source")? as u8 != SOURCE_MAVLINK;
    let mut values = sample.numbers("values")?;
    values.truncate(sample.number("channel_count")? as usize);
    (is_live && !values.is_empty()).then_some(values)
}

//! Loads two links at once, and sends frames across from each to the other.

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::MEMORY_VECT_DATA;
use tokio::time::{Instant, interval, sleep};

use crate::board::nsh::MavlinkStatus;
use crate::harness::capabilities::mavlink_status;
use crate::harness::{Bench, Needs, OrFail, Stop, Test, options};
use crate::link::{Link, Status};
use crate::model::{Deadline, Measurement};
use crate::protocol::params;

const CROSSING_PERIOD: Duration = Duration::from_millis(200);
const HEARTBEAT_SLACK: Duration = Duration::from_millis(1500);
const WARN_LOSS_PERCENT: f64 = 2.0;
const STATUS_PERIOD: Duration = Duration::from_secs(5);
/// Fewer than this prove nothing on a lossy link.
const FEWEST_CROSSINGS: u32 = 15;

#[derive(Debug, clap::Args)]
pub struct LinkForwarding {
    /// Seconds of traffic on both links
    #[arg(long, default_value = "60", value_parser = options::seconds)]
    duration: Duration,
    /// Fail a link on which the autopilot is silent for more seconds than this
    #[arg(long, default_value = "5", value_parser = options::seconds)]
    max_gap: Duration,
    /// Fail a link that loses a greater percentage of the autopilot's frames
    #[arg(long, default_value_t = 30.0, value_parser = options::amount)]
    max_loss: f64,
}

impl Test for LinkForwarding {
    const NAME: &str = "link_forwarding";
    const ABOUT: &str = "Load two links at once, and forward frames between them";
    const NEEDS: Needs = Needs::SECOND_LINK;
    const CONNECT_CHECK: &str = "connect_link1";

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        let first = bench.link();
        let second = bench
            .board
            .second_link()
            .ok_or_else(|| Stop::Skip("it needs a second connection".to_owned()))?;
        bench.board.confirm(second, bench.connect_timeout).await.or_fail("connect_link2")?;
        for link in [first, second] {
            bench.heartbeat(&format!("phase1_heartbeat_{link}"), link).await?;
        }

        let crossings = async {
            Ok(tokio::join!(self.cross(bench, first, second), self.cross(bench, second, first)))
        };
        let ((), (), crossed) =
            tokio::try_join!(self.listen(bench, first), self.listen(bench, second), crossings)?;

        bench.shell().open().await.or_fail("phase3_shell_open")?;
        let status = download_beside_shell(bench, second).await?;
        judge_forwarding(bench, &crossed.into(), &status);

        for link in [first, second] {
            bench.heartbeat(&format!("phase4_heartbeat_{link}"), link).await?;
        }
        let instances = mavlink_status(bench, "phase4_shell_stall", "phase4_status_parse")
            .await?
            .instances
            .len();
        bench.require(
            "phase4_status",
            instances > 0,
            format_args!("{instances} mavlink instance(s)"),
        )
    }
}

impl LinkForwarding {
    /// Only the autopilot's frames count: a radio's own status, or noise, would fill any gap.
    async fn listen(&self, bench: &Bench, link: &Link) -> Result<(), Stop> {
        let mut inbox = link.subscribe(&[]);
        let before = link.status(|status| status.totals);
        let period = Deadline::after(self.duration);
        let mut longest = Duration::ZERO;
        while !period.has_passed() {
            let gap = Deadline::after(self.max_gap);
            if gap.wait(inbox.next()).await.is_none() {
                let reached = format!(
                    "no frame from the autopilot, {:.0}s into the traffic",
                    period.elapsed().as_secs_f64()
                );
                return Err(gap.stall("telemetry").on(link).reached(reached))
                    .or_fail(format_args!("phase2_gap_{link}"));
            }
            if link.status(Status::recent_host_stall).is_some() {
                continue;
            }
            longest = longest.max(gap.elapsed());
            // Heartbeats are few, so loss alone takes several in a row.
            if self.max_gap + HEARTBEAT_SLACK < link.status(Status::heartbeat_gap) {
                return Err(Stop::fail(
                    format_args!("phase2_gap_{link}"),
                    format_args!("telemetry flows on {link}, but the heartbeats have stopped"),
                ));
            }
        }
        let totals = link.status(|status| status.totals);
        let frames = totals.frames - before.frames;
        let loss = 100.0 * totals.loss_since(&before);
        let rate = frames as f64 / period.elapsed().as_secs_f64();
        let longest = longest.as_secs_f64();
        bench.measure(
            Measurement::new(format_args!("{link} longest gap"), longest, "s")
                .at_most(self.max_gap.as_secs_f64()),
        );
        bench.measure(
            Measurement::new(format_args!("{link} loss"), loss, "%").at_most(self.max_loss),
        );
        if loss > WARN_LOSS_PERCENT {
            bench.warn(format_args!(
                "{link} loses {loss:.1}% of its frames, which only a radio should"
            ));
        }
        let detail =
            format!("{frames} frames ({rate:.1}/s), {loss:.1}% lost, longest gap {longest:.2}s");
        bench.require(
            format_args!("phase2_traffic_{link}"),
            frames > 0 && loss <= self.max_loss,
            detail,
        )
    }

    /// Broadcasts on one link a message that PX4 itself ignores, and counts it on the other.
    async fn cross(&self, bench: &Bench, from: &Link, to: &Link) -> Crossing {
        let mut inbox = to.overhear(&[MEMORY_VECT_DATA::ID]);
        let mut ticks = interval(CROSSING_PERIOD);
        let mut crossing = Crossing { route: format!("{from} to {to}"), sent: 0, arrived: 0 };
        let period = Deadline::after(self.duration);
        while !period.has_passed() || crossing.sent < FEWEST_CROSSINGS {
            tokio::select! {
                _ = ticks.tick() => {
                    crossing.sent += 1;
                    from.send(&MEMORY_VECT_DATA { address: crossing.sent as u16, ver: 1, mavtype: 0, value: [1; 32] });
                    bench.advance("traffic, second", period.elapsed().as_secs() as usize, self.duration.as_secs() as usize);
                }
                received = inbox.next() => crossing.arrived += u32::from(received.frame.sender == from.host()),
            }
        }
        crossing
    }
}

struct Crossing {
    route: String,
    sent: u32,
    arrived: u32,
}

/// Forwarding is a setting of each instance (`MAV_0_FORWARD`), so a board may be right not to.
fn judge_forwarding(bench: &Bench, crossings: &[Crossing; 2], status: &MavlinkStatus) {
    let described = crossings
        .each_ref()
        .map(|Crossing { route, sent, arrived }| format!("{route}: {arrived} of {sent} frames"));
    // A link at the limit of its loss still lets most of them through.
    let crossed = crossings.iter().all(|crossing| crossing.arrived * 3 > crossing.sent);
    if crossed || status.instances.iter().all(|instance| instance.forwarding == Some(true)) {
        bench.check("phase2_forwarding", crossed, described.join("; "));
    } else {
        bench.warn(format_args!(
            "forwarding is off on some instance, so it is not judged ({})",
            described.join("; ")
        ));
    }
}

async fn download_beside_shell(bench: &Bench, link: &Link) -> Result<MavlinkStatus, Stop> {
    let started = Instant::now();
    let finished = tokio::sync::Notify::new();
    let download = async {
        let on_progress = |done, total| bench.advance("parameter", done, total);
        let count =
            params::download(link, &on_progress).await.or_fail("phase3_param_download")?.len();
        bench.pass(
            "phase3_param_download",
            format_args!("{count} parameters on {link} in {:.1}s", started.elapsed().as_secs_f64()),
        );
        finished.notify_one();
        Ok::<_, Stop>(())
    };
    let shell = async {
        let mut calls = 0;
        loop {
            let status = mavlink_status(bench, "phase3_shell_stall", "phase3_shell").await?;
            calls += 1;
            tokio::select! {
                () = finished.notified() => return Ok((calls, status)),
                () = sleep(STATUS_PERIOD) => {}
            }
        }
    };
    let ((), (calls, status)) = tokio::try_join!(download, shell)?;
    bench.pass("phase3_shell", format_args!("{calls} `mavlink status` call(s) answered meanwhile"));
    Ok(status)
}

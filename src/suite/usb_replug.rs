//! Has the operator pull and push the USB cable, and looks for what each cycle leaks.

use std::time::Duration;

use clap::value_parser;
use tokio::time::sleep;

use crate::board::Expected;
use crate::board::nsh::Memory;
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::{Bench, Needs, OrFail, Stop, Test, options};
use crate::host::switch::Position;
use crate::link::{DialError, Epoch, Stage};
use crate::model::{Deadline, Instruction, Measurement, OperatorAction};

const UNPLUG_LIMIT: Duration = Duration::from_secs(90);
const REPLUG_LIMIT: Duration = Duration::from_mins(1);
/// Growth by more than this in every cycle after the first is a leak, however slow.
const STEADY_LEAK_BYTES: u64 = 512;

#[derive(Debug, clap::Args)]
pub struct UsbReplug {
    /// Times to unplug and replug
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u32).range(1..))]
    cycles: u32,
    /// Seconds allowed from the port's return to a heartbeat
    #[arg(long, default_value = "30", value_parser = options::seconds)]
    heartbeat_timeout: Duration,
    /// Bytes of RAM that each cycle may cost
    #[arg(long, default_value_t = 8192)]
    ram_tolerance: u32,
}

#[derive(Clone, Copy)]
struct Reading {
    instances: usize,
    /// `None` if the build has no `free`.
    ram_used: Option<u64>,
}

impl Test for UsbReplug {
    const NAME: &str = "usb_replug";
    const ABOUT: &str = "Unplug and replug USB, and look for leaks; the board needs other power";
    const NEEDS: Needs = Needs::CABLE;
    const CONNECT_CHECK: &str = "baseline connect";

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        bench.heartbeat(Self::CONNECT_CHECK, bench.link()).await?;
        let checks = ["shell", "mavlink status", "free", "free parse"]
            .map(|step| format!("baseline {step}"));
        let baseline = read(bench, &checks).await?;
        let used = baseline.ram_used.map(|used| format!(", {used} bytes used")).unwrap_or_default();
        bench.pass("baseline", format_args!("{} instance(s){used}", baseline.instances));
        if baseline.ram_used.is_none() {
            bench.untested("leaks of RAM", capabilities::lack_of("free"));
        }
        if bench.board.switches().usb.is_none() {
            bench.note(
            "the board needs power from somewhere other than USB; replug it into the same socket",
        );
        }

        let mut used = Vec::new();
        for cycle in 1..=self.cycles {
            bench.advance("cycle", cycle as usize - 1, self.cycles as usize);
            self.replug(bench, cycle).await?;
            let checks =
                [" shell", "", "", " free parse"].map(|step| format!("cycle {cycle}{step}"));
            let Some(now) = bench.report(read(bench, &checks).await) else { continue };
            let detail =
                format!("{} instance(s), and {} at the start", now.instances, baseline.instances);
            bench.check(
                format_args!("cycle {cycle} instances"),
                now.instances == baseline.instances,
                detail,
            );
            let Some((at_start, ram_used)) = baseline.ram_used.zip(now.ram_used) else { continue };
            let growth = ram_used as f64 - at_start as f64;
            let allowed = f64::from(self.ram_tolerance) * f64::from(cycle);
            let measured =
                Measurement::new(format_args!("cycle {cycle} ram"), growth, "B").at_most(allowed);
            bench.judge(
                measured,
                format_args!("RAM in use has grown by {growth} B (limit {allowed} B)"),
            );
            used.push(ram_used);
        }
        let steps: Vec<_> = used
            .windows(2)
            .filter_map(|pair| Some(pair.last()?.saturating_sub(*pair.first()?)))
            .collect();
        if let Some(least) = steps.iter().min().filter(|_| steps.len() >= 3) {
            bench.check(
                "ram slope",
                *least <= STEADY_LEAK_BYTES,
                format_args!("growth in the later cycles: {steps:?} B"),
            );
        }
        Ok(())
    }
}

impl UsbReplug {
    async fn replug(&self, bench: &Bench, cycle: u32) -> Result<(), Stop> {
        let link = bench.link();
        let _away = bench.board.expect(Expected::Absence);
        let Epoch { openings, reboots } = bench.board.epoch();
        let instruct =
            async |action: OperatorAction,
                   limit: Duration,
                   seen: &str,
                   is_done: &(dyn Fn(&Stage, u32) -> bool + Sync)| {
                let cycles = self.cycles;
                let text = format!("Cycle {cycle}/{cycles}: {} the USB cable now.", action.word());
                bench.instruct(Instruction::new(action, text, limit).step(cycle, cycles));
                let deadline = Deadline::after(limit);
                let done = deadline
                    .wait(
                        link.until(|status| is_done(&status.stage, status.openings).then_some(())),
                    )
                    .await;
                let step = action.word().to_lowercase();
                done.ok_or_else(|| {
                    deadline.stall(format_args!("the wait for the {step}")).on(link)
                })
                .or_fail(format_args!("cycle {cycle} {step}"))?;
                let seconds = deadline.elapsed().as_secs_f64();
                bench.detected(format_args!("{seen} after {seconds:.1}s"));
                Ok::<_, Stop>(())
            };
        let is_away = |stage: &Stage, now| !stage.is_open() || now != openings;
        if let Some(switch) = &bench.board.switches().usb {
            let check = format!("cycle {cycle} unplug");
            switch.set(Position::Off).await.or_fail(&check)?;
            // Linux can keep the port of a hub's socket that has no power.
            bench.board.await_silence().await.or_fail(&check)?;
            sleep(switch.pause).await;
            switch.set(Position::On).await.or_fail(&check)?;
        } else {
            instruct(OperatorAction::Unplug, UNPLUG_LIMIT, "the port went away", &is_away).await?;
            instruct(OperatorAction::Replug, REPLUG_LIMIT, "the port came back", &|stage, _| {
                *stage != Stage::Closed(DialError::Missing)
            })
            .await?;
        }
        bench
            .board
            .confirm(link, self.heartbeat_timeout)
            .await
            .or_fail(format_args!("cycle {cycle} reconnect"))?;
        if link.status(|status| status.reboots) != reboots {
            return Err(Stop::Skip(
                "the board lost power with the cable and merely rebooted, so no leak can show; \
                 give it external power"
                    .to_owned(),
            ));
        }
        bench.heartbeat(&format!("cycle {cycle} heartbeat"), link).await
    }
}

/// `mavlink status` comes first, because its first call allocates statistics.
async fn read(bench: &Bench, [shell, status, free, parse]: &[String; 4]) -> Result<Reading, Stop> {
    bench.shell().open().await.or_fail(shell)?;
    let instances = capabilities::mavlink_status(bench, status, status).await?.instances.len();
    let output =
        capabilities::query_parsable(bench, free, "free", COMMAND_LIMIT, Memory::parse).await?;
    let memory = output.map(|output| Memory::parse(&output.raw)).transpose().or_fail(parse)?;
    Ok(Reading { instances, ram_used: memory.map(|memory| memory.used) })
}

//! `sd_bench` and `sd_stress`. Their runs are shorter than a board's, and take no input.

use std::time::Duration;

use super::commands::usage;
use super::job::Process;
use super::modules::info;
use super::option;
use crate::virtual_board::Defect;
use crate::virtual_board::card::{Errno, ROOT};
use crate::virtual_board::firmware::System;

const RUN_TIME: Duration = Duration::from_millis(150);
const WRITE_KB_S: f32 = 812.0;
const READ_KB_S: f32 = 2210.0;

pub fn sd_bench(arguments: &[&str], system: &mut System) -> Process {
    if has_other_flag(arguments, "brdksuv") {
        return usage("sd_bench [-b BLOCK] [-r RUNS] [-d MILLISECONDS] [-v]");
    }
    if system.card.works().is_err() {
        return Process::fails(format!(
            "ERROR [sd_bench] Can't open benchmark file {ROOT}/benchmark.tmp\n"
        ));
    }
    if system.has(Defect::ShellFloods) {
        return Process::floods("ERROR [sd_bench] Read data error at offset: 0\n");
    }
    let say = |texts: &[&str]| info("sd_bench", texts);
    let runs: u16 = option(arguments, "-r").unwrap_or(5);
    let block: u32 = option(arguments, "-b").unwrap_or(4096);
    let run_ms: f32 = option(arguments, "-d").unwrap_or(2000.0);
    let block_kb = block as f32 / 1024.0;
    let blocks = (WRITE_KB_S * run_ms / 1000.0 * f32::from(runs) / block_kb) as u32;
    let worst_ms: u16 = if system.has(Defect::CardSlowWrite) { 900 } else { 25 };

    let using = format!("Using block size = {block} bytes, sync=0");
    let mut job = Process::prints(say(&[&using, "", "Testing Sequential Write Speed..."]));
    for run in 0..runs {
        let rate = WRITE_KB_S + system.noise(20.0);
        let slowest = block_kb * 1e3 / f32::from(worst_ms);
        let line = format!(
            "  Run {run:2}: {rate:8.2} KB/s, max write time: {worst_ms} ms (={slowest:7.2} KB/s), fsync: 6 ms"
        );
        job = job.then(RUN_TIME, say(&[&line]));
    }
    let average = format!("  Avg   : {WRITE_KB_S:8.2} KB/s");
    job = job.then(
        Duration::ZERO,
        say(&[&average, &format!("  Overall max write time: {worst_ms} ms")]),
    );
    if !arguments.contains(&"-v") {
        return job;
    }
    let title = format!("Testing Sequential Read Speed of {blocks} blocks");
    let run = format!(
        "  Run  0: {READ_KB_S:8.2} KB/s, max read/verify time: 4 ms (={:7.2} KB/s)",
        block_kb * 250.0
    );
    let average = format!("  Avg   : {READ_KB_S:8.2} KB/s {blocks} blocks read and verified");
    job.then(Duration::ZERO, say(&["", &title])).then(RUN_TIME, say(&[&run, &average]))
}

pub fn sd_stress(arguments: &[&str], system: &mut System) -> Process {
    if has_other_flag(arguments, "rb") {
        return usage("sd_stress [-r RUNS] [-b BYTES]");
    }
    let stress = format!("{ROOT}/stress");
    let moved = format!("{ROOT}/moved");
    let card = &mut system.card;
    // A failed run leaves its folder behind, which fails every later run.
    let outcome = card.make_folder(&stress).map_err(|errno| (format!("mkdir {stress}"), errno));
    let outcome = outcome.and_then(|()| {
        let renamed = card.node(&moved).map_or(Ok(()), |_| Err(Errno::Exists));
        let removed = renamed.and_then(|()| card.remove_folder(&stress));
        removed.map_err(|errno| (format!("rename {stress} to {moved}"), errno))
    });
    if let Err((call, errno)) = outcome {
        return Process::fails(format!(
            "{call} failed, ret: -1, errno: {} -> {errno}\niteration 0 took 000412 us: FAIL\n",
            errno as u8
        ));
    }
    (0..option(arguments, "-r").unwrap_or(5_u16)).fold(Process::silent(), |job, run| {
        job.then(RUN_TIME, format!("iteration {run} took {} us: OK\n", RUN_TIME.as_micros()))
    })
}

fn has_other_flag(arguments: &[&str], known: &str) -> bool {
    let mut flags = arguments.iter().filter_map(|word| word.strip_prefix('-'));
    flags.any(|flag| flag.len() != 1 || !known.contains(flag))
}

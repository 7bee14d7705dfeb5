//! The limits that a booted board is held to. Each warns well before it fails.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::board::nsh::{BootLog, Memory, Perf, Top};
use crate::harness::{Bench, options};
use crate::model::Measurement;

const MAX_NAMED: usize = 5;
/// A busy moment costs a sound board the odd sample between two looks.
const TOLERATED_GAPS: u64 = 10;

#[derive(Debug, clap::Args)]
pub struct Limits {
    /// Fail a task with fewer bytes of stack to spare
    #[arg(long, default_value_t = 100)]
    min_stack: u32,
    /// Warn of a task with fewer bytes of stack to spare
    #[arg(long, default_value_t = 300)]
    warn_stack: u32,
    /// Fail below this percentage of idle CPU; PX4 itself will not arm below 5
    #[arg(long, default_value_t = 5.0, value_parser = options::amount)]
    min_idle: f64,
    /// Warn below this percentage of idle CPU
    #[arg(long, default_value_t = 15.0, value_parser = options::amount)]
    warn_idle: f64,
    /// Fail below this percentage of free RAM; PX4 itself will not arm below 5
    #[arg(long, default_value_t = 5.0, value_parser = options::amount)]
    min_free_ram: f64,
    /// Warn below this percentage of free RAM
    #[arg(long, default_value_t = 10.0, value_parser = options::amount)]
    warn_free_ram: f64,
}

/// What a judgement found, kept apart from the bench so that captures can be judged on their own.
#[derive(Debug, Default)]
pub struct Findings {
    pub checks: Vec<(&'static str, bool, String)>,
    warnings: Vec<String>,
    measurements: Vec<Measurement>,
}

impl Findings {
    fn check(&mut self, name: &'static str, passed: bool, detail: impl Display) {
        self.checks.push((name, passed, detail.to_string()));
    }

    pub fn report(self, bench: &Bench) {
        for (name, passed, detail) in self.checks {
            bench.check(name, passed, detail);
        }
        self.warnings.into_iter().for_each(|warning| bench.warn(warning));
        self.measurements.into_iter().for_each(|measurement| bench.measure(measurement));
    }
}

impl Limits {
    pub fn judge_top(&self, top: &Top) -> Findings {
        let mut found = Findings::default();
        let in_error: Vec<_> =
            top.tasks.iter().filter(|task| task.state == "ERROR").map(|task| &task.name).collect();
        if in_error.is_empty() {
            found.check("top no ERROR task", true, format_args!("{} tasks", top.tasks.len()));
        } else {
            found.check(
                "top no ERROR task",
                false,
                format_args!("in state ERROR: {}", some(in_error)),
            );
        }

        // The count is taken at another moment than the rows, and tasks come and go.
        if let Some(total) = top.total_tasks.filter(|&total| total > top.tasks.len() + 2) {
            found.check(
                "top parsed",
                false,
                format_args!("only {} of {total} tasks could be read", top.tasks.len()),
            );
        }

        let mut spare = BTreeMap::<&str, u32>::new();
        for task in &top.tasks {
            let least = spare.entry(&task.name).or_insert(u32::MAX);
            *least = task.stack_left().min(*least);
        }
        let below = |limit| {
            spare
                .iter()
                .filter(move |(_, left)| **left < limit)
                .map(|(name, left)| format!("{name} has {left} B"))
        };
        if let Some((name, &least)) = spare.iter().min_by_key(|(_, left)| **left) {
            let passed = least >= self.min_stack;
            let tasks = if passed {
                format!("{name} has the least, {least} B")
            } else {
                some(below(self.min_stack))
            };
            found.check(
                "stack margin",
                passed,
                format_args!("{tasks} to spare (limit {} B)", self.min_stack),
            );
            if passed && least < self.warn_stack {
                found
                    .warnings
                    .push(format!("little stack to spare: {}", some(below(self.warn_stack))));
            }
        }
        let measured = |(name, &left): (&&str, &u32)| {
            Measurement::new(format_args!("stack {name}"), left.into(), "B")
                .at_least(self.min_stack.into())
        };
        found.measurements.extend(spare.iter().map(measured));

        match top.idle_percent {
            None => found.check("cpu load", false, "`top` printed no CPU usage"),
            Some(idle) => {
                let detail = format!("{idle:.1}% idle (limit {}%)", self.min_idle);
                found.check("cpu load", idle >= self.min_idle, &detail);
                found.warnings.extend(
                    (self.min_idle..self.warn_idle)
                        .contains(&idle)
                        .then(|| format!("the CPU is busy: {detail}")),
                );
                found
                    .measurements
                    .push(Measurement::new("cpu idle", idle, "%").at_least(self.min_idle));
            }
        }
        found
    }

    pub fn judge_memory(&self, memory: &Memory) -> Findings {
        let mut found = Findings::default();
        let (free, total) = (memory.free as f64, memory.total.max(1) as f64);
        let percent = 100.0 * free / total;
        let detail =
            format!("{free} of {total} B free, {percent:.1}% (limit {}%)", self.min_free_ram);
        found.check("free ram", percent >= self.min_free_ram, &detail);
        found.warnings.extend(
            (self.min_free_ram..self.warn_free_ram)
                .contains(&percent)
                .then(|| format!("RAM is short: {detail}")),
        );
        found.measurements = vec![
            Measurement::new("ram free", free, "B")
                .at_least((total * self.min_free_ram / 100.0).floor()),
            Measurement::new("ram largest block", memory.largest as f64, "B"),
        ];
        found
    }
}

pub fn judge_boot_log(log: &BootLog) -> Findings {
    let mut found = Findings::default();
    let errors: Vec<_> = log.lines.iter().filter(|line| line.is_error).collect();
    let fatal: Vec<_> =
        log.fatal().map(|line| format!("[{}] {}", line.module, line.text)).collect();
    if fatal.is_empty() {
        found.check(
            "boot log",
            true,
            format_args!("no sign of a fault; {} other error(s)", errors.len()),
        );
        let others = errors.iter().take(MAX_NAMED);
        found
            .warnings
            .extend(others.map(|line| format!("boot log: [{}] {}", line.module, line.text)));
    } else {
        found.check("boot log", false, some(fatal));
    }
    found
}

/// Healthy boards count an error or two as they start, so only growth at every look fails.
pub fn judge_counters(looks: &[Perf]) -> Findings {
    let mut found = Findings::default();
    let growing: Vec<_> = growing(looks).collect();
    if growing.is_empty() {
        found.check("error counters", true, "none grows steadily");
        let counted: Vec<_> = looks
            .last()
            .map(errors)
            .unwrap_or_default()
            .into_iter()
            .filter(|(_, counts)| counts.iter().any(|&n| n > 0))
            .collect();
        if !counted.is_empty() {
            let counted =
                counted.iter().map(|(name, counts)| format!("{name} = {}", total(counts)));
            found.warnings.push(format!("errors have been counted: {}", some(counted)));
        }
    } else {
        found.check("error counters", false, format_args!("growing steadily: {}", some(growing)));
    }
    found
}

/// The error counters that have grown between each look and the next.
pub fn growing(looks: &[Perf]) -> impl Iterator<Item = String> {
    let looks: Vec<_> = looks.iter().map(errors).collect();
    let names: Vec<_> = looks.first().into_iter().flat_map(BTreeMap::keys).copied().collect();
    names.into_iter().filter_map(move |name| {
        let counts: Vec<_> = looks.iter().map(|look| look.get(name)).collect::<Option<_>>()?;
        // Every instance of a driver has a counter of this name. If a lossy link has dropped or
        // repeated some, the sums cannot be compared, but the largest still can.
        let are_alike = counts
            .windows(2)
            .all(|pair| pair.first().map(|c| c.len()) == pair.last().map(|c| c.len()));
        let figure = |counts: &&Vec<u64>| {
            if are_alike { total(counts) } else { counts.iter().copied().max().unwrap_or(0) }
        };
        let figures: Vec<_> = counts.iter().map(figure).collect();
        let tolerated = if name.ends_with("gap") { TOLERATED_GAPS } else { 0 };
        let steps: Vec<_> = figures.iter().map(u64::to_string).collect();
        (figures.len() > 1 && figures.is_sorted_by(|a, b| b.saturating_sub(*a) > tolerated))
            .then(|| format!("{name} ({})", steps.join(", ")))
    })
}

fn errors(perf: &Perf) -> BTreeMap<&str, Vec<u64>> {
    let mut errors = BTreeMap::<_, Vec<_>>::new();
    for counter in perf.counters.iter().filter(|counter| counter.counts_errors()) {
        errors.entry(counter.name.as_str()).or_default().push(counter.events);
    }
    errors
}

fn total(counts: &[u64]) -> u64 {
    counts.iter().fold(0, |sum, &count| sum.saturating_add(count))
}

fn some(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().take(MAX_NAMED).map(|item| item.to_string()).collect::<Vec<_>>().join("; ")
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use clap::{Args, Command, FromArgMatches};

    use super::*;

    type Judge = fn(&str) -> Findings;

    fn defaults() -> Limits {
        Limits::from_arg_matches(&Limits::augment_args(Command::new("")).get_matches_from([""]))
            .unwrap()
    }

    fn passes(findings: &Findings) -> bool {
        findings.checks.iter().all(|(_, passed, _)| *passed)
    }

    #[test]
    fn stack_warns_before_it_fails() {
        let judged = |used: u32| {
            let row = format!(
                " 7 navigator  1 1.0 {used}/ 2000 105 (105) w:sem 3\nCPU usage: 70% tasks, 10% sched, 20.0% idle\n"
            );
            let findings = defaults().judge_top(&Top::parse(&row).unwrap());
            (passes(&findings), findings.warnings.len())
        };
        assert_eq!(
            [1700, 1701, 1900, 1901].map(judged),
            [(true, 0), (true, 1), (true, 1), (false, 0)]
        );
    }

    #[test]
    fn a_count_warns_and_only_steady_growth_fails() {
        let judged = |counts: [u32; 3]| {
            let look = |n| {
                Perf::parse(&format!(
                    "imu: bad transfer: 90 events\nimu: bad transfer: {n} events\n"
                ))
                .unwrap()
            };
            let findings = judge_counters(&counts.map(look));
            (passes(&findings), findings.warnings.len())
        };
        assert_eq!(
            [[2, 2, 2], [2, 9, 9], [2, 3, 4]].map(judged),
            [(true, 1), (true, 1), (false, 0)]
        );
    }

    #[test]
    fn a_trickle_of_data_gaps_is_no_fault() {
        let look = |n| Perf::parse(&format!("vehicle_imu: gyro data gap: {n} events\n")).unwrap();
        assert!(passes(&judge_counters(&[1, 3, 4].map(look))));
        assert!(!passes(&judge_counters(&[1, 90, 200].map(look))));
    }

    #[test]
    fn the_defaults_pass_every_healthy_capture() {
        let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/corpus/nsh");
        if !corpus.exists() {
            return eprintln!("skipped: there is no {}", corpus.display());
        }
        let judges: [(&str, Judge); 4] = [
            ("top", |text| defaults().judge_top(&Top::parse(text).unwrap())),
            ("free", |text| defaults().judge_memory(&Memory::parse(text).unwrap())),
            ("perf", |text| judge_counters(&[text, text].map(|text| Perf::parse(text).unwrap()))),
            ("dmesg", |text| judge_boot_log(&BootLog::parse(text).unwrap())),
        ];
        for (command, judge) in judges {
            for path in corpus.join(command).read_dir().unwrap().map(|entry| entry.unwrap().path())
            {
                let has_bad_card = command == "dmesg" && path.to_string_lossy().contains("p224");
                assert_eq!(
                    passes(&judge(&std::fs::read_to_string(&path).unwrap())),
                    !has_bad_card,
                    "{path:?}"
                );
            }
        }
    }
}

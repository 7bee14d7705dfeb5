//! The limits that a booted board is held to. Each warns well before it fails.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::board::nsh::{Memory, Top};
use crate::harness::{Bench, options};
use crate::model::{Measurement, MeasurementKind};

pub const MAX_NAMED: usize = 5;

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
    checks: Vec<(&'static str, bool, String)>,
    warnings: Vec<String>,
    measurements: Vec<Measurement>,
}

impl Findings {
    fn check(&mut self, name: &'static str, passed: bool, detail: impl Display) {
        self.checks.push((name, passed, detail.to_string()));
    }

    pub fn have_passed(&self) -> bool {
        self.checks.iter().all(|(_, passed, _)| *passed)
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
                .of_kind(MeasurementKind::Stack)
                .at_least(self.min_stack.into())
        };
        found.measurements.extend(spare.iter().map(measured));

        match top.idle_percent {
            None => found.check("cpu load", false, "`top` printed no CPU usage"),
            Some(idle) => self.add_idle(idle, &mut found),
        }
        found
    }

    /// `idle` is in percent.
    pub fn judge_idle(&self, idle: f64) -> Findings {
        let mut found = Findings::default();
        self.add_idle(idle, &mut found);
        found
    }

    fn add_idle(&self, idle: f64, found: &mut Findings) {
        let detail = format!("{idle:.1}% idle (limit {}%)", self.min_idle);
        found.check("cpu load", idle >= self.min_idle, &detail);
        if (self.min_idle..self.warn_idle).contains(&idle) {
            found.warnings.push(format!("the CPU is busy: {detail}"));
        }
        found.measurements.push(
            Measurement::new("cpu idle", idle, "%")
                .of_kind(MeasurementKind::CpuIdle)
                .at_least(self.min_idle),
        );
    }

    pub fn judge_memory(&self, memory: &Memory) -> Findings {
        let mut found = Findings::default();
        let free = memory.free as f64;
        let total = memory.total.max(1) as f64;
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
                .of_kind(MeasurementKind::RamFree)
                .at_least((total * self.min_free_ram / 100.0).floor()),
            Measurement::new("ram largest block", memory.largest as f64, "B")
                .of_kind(MeasurementKind::RamLargestBlock),
        ];
        found
    }
}

pub fn some(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().take(MAX_NAMED).map(|item| item.to_string()).collect::<Vec<_>>().join("; ")
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};

    use super::*;

    type Judge = fn(&str) -> Findings;

    fn defaults() -> Limits {
        Limits::from_arg_matches(&Limits::augment_args(Command::new("")).get_matches_from([""]))
            .unwrap()
    }

    #[test]
    fn stack_warns_before_it_fails() {
        let judged = |used: u32| {
            let row = format!(
                " 7 navigator  1 1.0 {used}/ 2000 105 (105) w:sem 3\nCPU usage: 70% tasks, 10% sched, 20.0% idle\n"
            );
            let findings = defaults().judge_top(&Top::parse(&row).unwrap());
            (findings.have_passed(), findings.warnings.len())
        };
        assert_eq!(
            [1700, 1701, 1900, 1901].map(judged),
            [(true, 0), (true, 1), (true, 1), (false, 0)]
        );
    }

    #[test]
    #[ignore = "needs ../shared/corpus"]
    fn the_defaults_pass_every_healthy_capture() {
        let corpus = crate::testing::corpus::folder("nsh");
        let judges: [(&str, Judge); 2] = [
            ("top", |text| defaults().judge_top(&Top::parse(text).unwrap())),
            ("free", |text| defaults().judge_memory(&Memory::parse(text).unwrap())),
        ];
        for (command, judge) in judges {
            for path in corpus.join(command).read_dir().unwrap().map(|entry| entry.unwrap().path())
            {
                assert!(judge(&std::fs::read_to_string(&path).unwrap()).have_passed(), "{path:?}");
            }
        }
    }
}

//! `top once` (`platforms/nuttx/src/px4/common/print_load.cpp`).

use std::collections::BTreeMap;

use super::{Unreadable, scan};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Top {
    /// In order of pid.
    pub tasks: Vec<Task>,
    /// How many tasks the footer counts; fewer rows than that means that some were lost.
    pub total_tasks: Option<usize>,
    pub idle_percent: Option<f64>,
    pub uptime_s: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub pid: u32,
    pub name: String,
    pub cpu_percent: f64,
    /// The high-water mark, in bytes. For pid 0 this is the interrupt stack.
    pub stack_used: u32,
    pub stack_size: u32,
    pub state: String,
}

impl Top {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let mut top = Self::default();
        let mut tasks = BTreeMap::new();
        for line in scan::lines(text) {
            match scan::words(&line)[..] {
                ["Processes:", total, "total,", ..] => top.total_tasks = total.parse().ok(),
                ["CPU", "usage:", .., idle, "idle"] => {
                    top.idle_percent = scan::finite(idle.trim_end_matches('%'));
                }
                ["Uptime:", total, "total,", ..] => {
                    top.uptime_s = scan::finite(total.trim_end_matches('s'));
                }
                _ => tasks.extend(Task::parse(&line).map(|task| (task.pid, task))),
            }
        }
        if tasks.is_empty() {
            return Err(Unreadable { command: "top", missing: "task row" });
        }
        Ok(Self { tasks: tasks.into_values().collect(), ..top })
    }
}

impl Task {
    /// Names may hold blanks and slashes, so the row is read from the right.
    fn parse(row: &str) -> Option<Self> {
        let (left, right) = row.rsplit_once('/')?;
        let (stack_and_priority, state_and_files) = right.split_once(')')?;
        let [pid, name @ .., _cpu_ms, cpu, used] = &scan::words(left)[..] else { return None };
        Some(Self {
            pid: pid.parse().ok()?,
            name: name.join(" "),
            cpu_percent: scan::finite(cpu)?,
            stack_used: used.parse().ok()?,
            stack_size: stack_and_priority.split_whitespace().next()?.parse().ok()?,
            state: state_and_files.split_whitespace().next()?.to_owned(),
        })
    }

    pub fn stack_left(&self) -> u32 {
        self.stack_size.saturating_sub(self.stack_used)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_keep_their_blanks_and_a_repeated_row_wins() {
        let top = Top::parse(
            "\x1b[K   0 Idle Task    812 67.412   272/  768   0 (  0)  READY  3\n\
             \x1b[K   0 Idle Task    900 60.000   800/  768   0 (  0)  ERROR  3\n",
        )
        .unwrap();
        let [task] = &top.tasks[..] else { panic!("{top:?}") };
        assert_eq!((&*task.name, &*task.state, task.stack_left()), ("Idle Task", "ERROR", 0));
        assert_eq!(top.total_tasks, None);
    }
}

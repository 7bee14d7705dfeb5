//! `perf` (`src/lib/perf/perf_counter.cpp`).

use super::{Unreadable, scan};

/// How the words start or end by which drivers name a failed or corrupt exchange with their device.
/// Resets and missed messages are not here: on healthy boards those can grow for ever.
const ERROR_STARTS: [&str; 5] = ["bad", "err", "fail", "overflow", "timeout"];
const ERROR_ENDS: [&str; 3] = ["err", "errs", "gap"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Perf {
    /// As printed. Every instance of a module has its own counters under the same names, so
    /// repeats stay, and so do the repeats of several attempts.
    pub counters: Vec<Counter>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counter {
    pub name: String,
    pub events: u64,
}

impl Perf {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let counters: Vec<_> = scan::lines(text).filter_map(|line| Counter::parse(&line)).collect();
        if counters.is_empty() {
            return Err(Unreadable { command: "perf", missing: "counter" });
        }
        Ok(Self { counters })
    }
}

impl Counter {
    fn parse(line: &str) -> Option<Self> {
        let (head, tail) = line.rsplit_once(" events")?;
        let (name, events) = head.rsplit_once(": ")?;
        let events = events.parse().ok()?;
        let is_counter = scan::logged(line).is_none() && (tail.is_empty() || tail.starts_with(','));
        is_counter.then(|| Self { name: name.trim().to_owned(), events })
    }

    /// Whether each event is an error on a bus. A healthy board can count one or two as it starts.
    pub fn counts_errors(&self) -> bool {
        let name = self.name.to_lowercase();
        // The module's own name says nothing. A link counts an error for each frame that nobody takes.
        let (module, counter) = name.split_once(": ").unwrap_or(("", &name));
        let is_error = |word: &str| {
            ERROR_STARTS.iter().any(|start| word.starts_with(start))
                || ERROR_ENDS.iter().any(|end| word.ends_with(end))
        };
        !module.starts_with("mavlink") && counter.split([' ', '_']).any(is_error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bus_errors_are_told_from_other_counters() {
        let perf = Perf::parse(
            "ms5611: com_err: 3 events\n\
             icm42688p: FIFO reset: 1 events\n\
             WARN  [mavlink] dropped: 9 events\n\
             param: export: 1 events, 7569us elapsed, 7569.00us avg, min 1us max 1us   infus rms\n",
        )
        .unwrap();
        let read: Vec<_> =
            perf.counters.iter().map(|c| (&*c.name, c.events, c.counts_errors())).collect();
        assert_eq!(
            read,
            [
                ("ms5611: com_err", 3, true),
                ("icm42688p: FIFO reset", 1, false),
                ("param: export", 1, false)
            ]
        );
    }
}

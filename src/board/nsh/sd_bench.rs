//! `sd_bench -v` (`src/systemcmds/sd_bench/sd_bench.cpp`).

use std::collections::BTreeMap;

use super::{Unreadable, scan};

/// After each of these but the first, the command still exits with 0.
const ERRORS: [&str; 4] = ["Failed to allocate", "Write error", "Read error", "Read data error"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SdBench {
    /// The average of all runs, in KB/s.
    pub write_kb_per_s: Option<f64>,
    pub read_kb_per_s: Option<f64>,
    pub write_runs: Vec<Sample>,
    /// There may be fewer than write runs.
    pub read_runs: Vec<Sample>,
    /// The first few error lines.
    pub errors: Vec<String>,
    /// The benchmark file could not be made: the card is missing, full or broken.
    pub cannot_open: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub kb_per_s: f64,
    /// The slowest single block.
    pub worst_ms: u32,
    /// Write runs only.
    pub fsync_ms: Option<u32>,
}

impl SdBench {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let mut bench = Self::default();
        let mut writes = BTreeMap::new();
        let mut reads = BTreeMap::new();
        for line in scan::lines(text) {
            let Some(said) = scan::said_by("sd_bench", &line) else { continue };
            if let Some((number, run)) = Sample::parse(said) {
                if run.fsync_ms.is_some() { &mut writes } else { &mut reads }.insert(number, run);
            } else if ERRORS.iter().any(|error| said.starts_with(error)) {
                scan::keep_error(&mut bench.errors, said);
            }
            match scan::words(said)[..] {
                ["Avg", ":", rate, "KB/s"] => bench.write_kb_per_s = scan::finite(rate),
                ["Avg", ":", rate, "KB/s", _, "blocks", ..] => {
                    bench.read_kb_per_s = scan::finite(rate);
                }
                ["Can't", "open", "benchmark", ..] => bench.cannot_open = true,
                _ => {}
            }
        }
        bench.write_runs = writes.into_values().collect();
        bench.read_runs = reads.into_values().collect();
        if bench == Self::default() {
            return Err(Unreadable { command: "sd_bench", missing: "result or error" });
        }
        Ok(bench)
    }

    /// The slowest single write, which is what makes a logger drop data.
    pub fn worst_write_ms(&self) -> Option<u32> {
        self.write_runs.iter().map(|run| run.worst_ms).max()
    }

    pub fn worst_fsync_ms(&self) -> Option<u32> {
        self.write_runs.iter().filter_map(|run| run.fsync_ms).max()
    }
}

impl Sample {
    fn parse(said: &str) -> Option<(u32, Self)> {
        let (number, rest) = said.strip_prefix("Run")?.split_once(':')?;
        let run = Self {
            kb_per_s: scan::finite(rest.split_whitespace().next()?)?,
            worst_ms: scan::number_after(rest, "time:")?,
            fsync_ms: scan::number_after(rest, "fsync:"),
        };
        Some((number.trim().parse().ok()?, run))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_phases_are_read() {
        let bench = SdBench::parse(
            "INFO  [sd_bench]   Run  0:   812.40 KB/s, max write time: 25 ms (= 160.00 KB/s), fsync: 6 ms\n\
             \x20 Run 100: 700.1234 KB/s, max write time: 0 ms (=    inf KB/s), fsync: 40 ms\n\
             INFO  [sd_bench]   Avg   :   756.25 KB/s\n\
             INFO  [sd_bench]   Run  0:  2210.75 KB/s, max read/verify time: 90 ms (=1000.00 KB/s)\n\
             INFO  [sd_bench]   Avg   :  2210.75 KB/s 408 blocks read and verified\n",
        )
        .unwrap();
        assert_eq!((bench.write_kb_per_s, bench.read_kb_per_s), (Some(756.25), Some(2210.75)));
        assert_eq!((bench.write_runs.len(), bench.read_runs.len()), (2, 1));
        assert_eq!((bench.worst_write_ms(), bench.worst_fsync_ms()), (Some(25), Some(40)));
    }

    #[test]
    fn a_flood_of_errors_is_cut_short() {
        let flood: Vec<_> = (0..999)
            .map(|at| format!("ERROR [sd_bench] Read data error at offset: {at}"))
            .collect();
        assert_eq!(SdBench::parse(&flood.join("\n")).unwrap().errors.len(), 10);
    }

    #[test]
    fn a_file_that_cannot_be_made_is_a_result() {
        let text = "ERROR [sd_bench] Can't open benchmark file /fs/microsd/benchmark.tmp";
        assert!(SdBench::parse(text).unwrap().cannot_open);
    }
}

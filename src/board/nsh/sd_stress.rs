//! `sd_stress` (`src/systemcmds/sd_stress/sd_stress.cpp`).

use std::collections::BTreeMap;

use super::{Unreadable, scan};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SdStress {
    /// How many iterations ended, well or not. The command stops at the first failure.
    pub iterations: usize,
    pub failures: Vec<Failure>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub iteration: u32,
    /// Such as `mkdir /fs/microsd/stress failed, ret: -1, errno: 17 -> File exists`.
    pub cause: Option<String>,
}

impl SdStress {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let mut iterations = BTreeMap::new();
        let mut cause = None;
        for line in scan::lines(text) {
            match scan::words(&line)[..] {
                ["iteration", number, "took", _, "us:", verdict @ ("OK" | "FAIL")] => {
                    let Ok(iteration) = number.parse() else { continue };
                    let failure = Failure { iteration, cause: cause.take() };
                    // A later attempt that goes well does not make up for a failure.
                    let earlier: &mut Option<_> = iterations.entry(iteration).or_default();
                    if verdict == "FAIL" {
                        earlier.get_or_insert(failure);
                    }
                }
                ["mkdir" | "rmdir" | "open" | "write" | "close" | "unlink" | "rename", ..]
                | ["too", "many", "files"]
                | ["path", "name", "too", "long"] => cause = Some(line.clone()),
                _ => {}
            }
        }
        if iterations.is_empty() {
            return Err(Unreadable { command: "sd_stress", missing: "iteration" });
        }
        let count = iterations.len();
        Ok(Self { iterations: count, failures: iterations.into_values().flatten().collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_keeps_its_cause_whatever_a_later_attempt_says() {
        let cause = "mkdir /fs/microsd/stress failed, ret: -1, errno: 17 -> File exists";
        let stress = SdStress::parse(&format!(
            "iteration 0 took 2412345 us: OK\n{cause}\niteration 1 took 000012 us: FAIL\n\
             iteration 1 took 2412345 us: OK\n"
        ));
        let failures = vec![Failure { iteration: 1, cause: Some(cause.into()) }];
        assert_eq!(stress, Ok(SdStress { iterations: 2, failures }));
    }
}

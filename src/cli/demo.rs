//! `fmubench --demo`: the console on a virtual board.

use crate::engine::{Plan, RunKind};
use crate::jobs::preflight::Gate;
use crate::link::Endpoint;

/// It has every part that the `bring-up` profile tests.
const BOARD: &str = "sim:px4io,three-imus,two-jumpers,set-up";
const DEFECT: &str = "baro-dead";
/// With these the eight tests take less than a minute.
const SHORTER: [(&str, &str, &str); 6] = [
    ("param_stress", "iterations", "10"),
    ("mission_stress", "iterations", "2"),
    ("mission_stress", "items", "20"),
    ("link_forwarding", "duration", "4"),
    ("log_transfer", "log-duration", "3"),
    ("reboot_loop", "iterations", "2"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Demo {
    Healthy,
    Broken,
}

impl Demo {
    pub fn board(self) -> Result<Endpoint, String> {
        let defect = if self == Self::Broken { DEFECT } else { "" };
        format!("{BOARD},{defect}")
            .trim_end_matches(',')
            .parse::<Endpoint>()
            .map_err(|bad| bad.to_string())
    }

    /// A profile's options stay as they are, and so do those that flags have set.
    pub fn adapt(self, plan: &mut Plan) -> Result<(), String> {
        if matches!(plan.kind, RunKind::Suite(Gate::Ask(_))) {
            plan.kind = RunKind::Suite(Gate::Any);
        }
        plan.stop_on_fail |= self == Self::Broken;
        for test in plan.tests.iter_mut().filter(|_| plan.profile.is_none()) {
            for (name, option, value) in SHORTER {
                if test.kind.name() == name && !test.settings().contains_key(option) {
                    test.set(option, value).map_err(|bad| bad.to_string())?;
                }
            }
        }
        Ok(())
    }

    pub fn welcome(self) -> &'static str {
        match self {
            Self::Healthy => {
                "Press r to test it. For a board to diagnose, run `fmubench --demo broken`."
            }
            Self::Broken => {
                "This board has a fault. Press r, and then Enter twice to see why it failed."
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Command;
    use crate::engine::tests::fixture::Fixture;
    use crate::model::Exit;
    use crate::suite;
    use crate::virtual_board::Port;

    #[tokio::test(start_paused = true)]
    async fn the_eight_tests_pass_within_a_minute_of_the_boards_time() {
        let fixture = Fixture { ports: (Port::Usb, Some(Port::Radio)), ..Fixture::with(&[]) };
        let mut plan = Plan { tests: suite::default_suite(true), ..fixture.plan("adc") };
        Demo::Healthy.adapt(&mut plan).unwrap();
        let started = tokio::time::Instant::now();
        fixture.job(Command::Run(plan)).await.assert(Exit::Passed, "8 passed, 0 failed, 0 skipped");
        assert!(started.elapsed().as_secs() < 50, "{:?}", started.elapsed());
    }
}

//! What the queue's keys ask of the engine.

use super::*;
use crate::model::{Exit, Firmware, GATE, Instruction, OperatorAction};
use crate::profile::Profile;

/// Names, in brackets for a test that is to be skipped.
fn names(tests: &[PlannedTest]) -> String {
    let name = |test: &PlannedTest| {
        if test.skipped { format!("({})", test.kind.name()) } else { test.kind.name().to_owned() }
    };
    tests.iter().map(name).collect::<Vec<_>>().join(" ")
}

impl TestConsole {
    #[track_caller]
    fn runs(&mut self, typed: &str) -> Plan {
        match self.types(typed).commands().pop() {
            Some(Command::Run(plan)) => plan,
            other => panic!("{other:?}"),
        }
    }

    fn finishes(&mut self, exit: Exit) -> &mut Self {
        self.event(EventKind::RunFinished { exit })
    }
}

#[test]
fn a_run_has_the_order_the_selection_and_the_options_of_the_screen() {
    let plan = TestConsole::new().runs(" jjo3<Enter><Esc>Kjjj r");
    assert_eq!(
        names(&plan.tests),
        "(boot_health) reboot_loop log_transfer flight_mission usb_replug"
    );
    assert_eq!(plan.tests[1].arguments(), ["--iterations=3"]);
}

#[test]
fn a_required_test_cannot_be_left_out() {
    let mut plan = plan();
    plan.tests[0].required = true;
    assert_eq!(
        names(&TestConsole::of(Some(plan)).runs(" Ar").tests),
        "boot_health (log_transfer) (reboot_loop) (flight_mission)"
    );
}

#[test]
fn a_test_that_lacks_an_option_asks_for_it_first() {
    let mut console = TestConsole::new();
    assert!(console.types("<End>t").commands().is_empty());
    let plan = console.runs("all<Enter>");
    assert_eq!(
        (names(&plan.tests).as_str(), plan.tests[0].arguments()),
        ("serial_loopback", vec!["--device=all".to_owned()])
    );
}

#[test]
fn changes_during_a_run_replace_only_what_has_not_started() {
    let mut console = TestConsole::new();
    console.types("r").passes(GATE).passes("boot_health").starts("log_transfer");
    let Some(Command::Requeue(tests)) = console.types("j J").commands().pop() else { panic!() };
    assert_eq!(names(&tests), "flight_mission (reboot_loop)");
    assert!(matches!(
        console.types("rxX").commands()[..],
        [Command::CancelTest, Command::CancelRun]
    ));
}

#[test]
fn the_failures_run_again_and_the_other_results_stay() {
    let mut console =
        TestConsole::of(Some(Plan { profile: Profile::load("release".as_ref()).ok(), ..plan() }));
    console.types("r").passes(GATE).passes("boot_health");
    console
        .starts("log_transfer")
        .ends("log_transfer", Outcome::Fail, "crc")
        .finishes(Exit::Failed);
    let again = console.runs("f");
    assert_eq!((names(&again.tests).as_str(), again.profile_name()), ("log_transfer", None));
    console.passes(GATE).passes("log_transfer").finishes(Exit::Passed);
    assert!(console.shows().contains("2 passed  0 failed"));
    assert_eq!(console.types("q").app.exit(), Exit::Passed);
}

#[test]
fn a_repeating_run_counts_its_rounds() {
    let mut console = TestConsole::new();
    assert!(console.runs("R").repeat_until_failure);
    console.passes(GATE);
    for test in PLANNED.into_iter().chain(["boot_health"]) {
        console.passes(test);
    }
    let screen = console.shows();
    assert!(screen.contains("round 2") && screen.contains("1 passed"), "{screen}");
}

#[test]
fn the_gate_is_passed_once_for_each_board() {
    let firmware = Firmware { source: "flashed".into(), image_sha256: None };
    let mut console = TestConsole::new();
    console
        .types("r")
        .event(EventKind::FirmwareSettled(firmware))
        .passes("boot_health")
        .finishes(Exit::Passed);
    let kind = console.runs("t").kind;
    assert!(
        matches!(kind, RunKind::Suite(Gate::Expect(hash)) if hash.matches(&identity().git_hash))
    );
    console.passes("boot_health").finishes(Exit::Passed);

    console.event(EventKind::Identified(Identity { guid: "another".into(), ..identity() }));
    let screen = console.shows();
    assert!(screen.contains("0 passed") && !screen.contains("PASS"), "{screen}");
    assert!(matches!(console.runs("r").kind, RunKind::Suite(Gate::Ask(_))));
}

#[test]
fn ctrl_c_and_signals_cancel_and_restore_from_anywhere() {
    let interruptions: [fn(&mut TestConsole); 4] = [
        |console| _ = console.types("<C-c>"),
        |console| _ = console.types("s<C-c><C-c>"),
        |console| _ = console.asks("Arm?", "", PromptKind::Word("arm".into())).types("<C-c>"),
        |console| console.app.update(Message::Interrupted),
    ];
    for interrupt in interruptions {
        let mut console = TestConsole::new();
        console.types("r").effects();
        interrupt(&mut console);
        assert!(matches!(console.commands()[..], [Command::Shutdown]));
        assert_eq!(console.finishes(Exit::Unrestored).app.exit(), Exit::Unrestored);
    }
}

#[test]
fn a_quick_esc_and_r_leaves_the_shell_and_runs() {
    assert_eq!(TestConsole::new().runs("s<M-r>").tests.len(), PLANNED.len());
}

#[test]
fn one_ctrl_c_in_the_shell_only_asks_about_the_run() {
    let mut console = TestConsole::new();
    console.types("r").passes(GATE).effects();
    assert!(console.types("s<C-c>").commands().is_empty());
    assert!(console.shows().contains("Quit during the run?"));
}

#[test]
fn a_test_that_passes_alone_does_not_hide_anothers_failure() {
    let mut console = TestConsole::new();
    console.types("r").passes(GATE).passes("boot_health");
    console
        .starts("log_transfer")
        .ends("log_transfer", Outcome::Fail, "crc")
        .finishes(Exit::Failed);
    assert_eq!(names(&console.runs("kt").tests), "boot_health");
    console.passes(GATE).passes("boot_health").finishes(Exit::Passed);
    assert_eq!(console.types("q").app.exit(), Exit::Failed);
}

#[test]
fn the_gate_stops_asking_for_a_replug_once_the_board_is_found_and_warns_of_quitting() {
    let text = "Pull the cable".to_owned();
    let action = OperatorAction::Replug;
    let replug = Instruction { text, action, cycle: (1, 1), seconds_allowed: 60.0, pose: None };
    let mut console = TestConsole::new();
    console.types("r").starts(GATE).event(EventKind::Instructed(replug));
    assert!(console.shows().contains("Pull the cable"));
    assert!(!console.event(EventKind::Identified(identity())).shows().contains("Pull the cable"));
    assert!(console.types("q").shows().contains("If a flash has begun"));
}

#[test]
fn another_profile_takes_the_queue_and_keeps_the_gate() {
    let mut console = TestConsole::new();
    let asked = console.types("p6<Enter>").effects().pop();
    assert!(matches!(asked, Some(Effect::Plan(Some(name))) if name.as_os_str() == "bring-up"));
    let profile = Profile::built_in("bring-up").unwrap().unwrap();
    let plan = Plan::new(RunKind::Single, profile.tests.clone(), "reports".into());
    console.app.update(Message::Planned(Ok(Box::new(Plan { profile: Some(profile), ..plan }))));
    let plan = console.runs("r");
    assert!(matches!(plan.kind, RunKind::Suite(_)) && plan.profile_name() == Some("bring-up"));
    assert_eq!(plan.tests.last().unwrap().kind.name(), "calibrate");
}

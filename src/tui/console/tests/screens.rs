//! Every screen and dialog.

use insta::assert_snapshot;

use super::*;
use crate::link::DialError;
use crate::model::{Exit, FirmwareVersion, GATE, Instruction, OperatorAction};
use crate::protocol::ftp::Entry;
use crate::tui::console::health::Reading;

const HOSTILE: &str = "\x1b[2J\x1b]0;title\x07<b>=cmd()\u{9b}\r";

fn mid_run() -> TestConsole {
    let mut console = TestConsole::new();
    console.types("r").passes(GATE).passes("boot_health").wait(3).starts("log_transfer").wait(13);
    console.prints("logger status\nINFO  [logger] Not logging\nnsh> ");
    console.checks("logger_on", true, "/fs/microsd/log/sess004/log100.ulg");
    console.event(EventKind::StatusText {
        link: LinkId::Link1,
        severity: 4,
        text: "Preflight Fail: no GPS".into(),
    });
    console.checks("logger_off", true, "closed after 1.0s").doing("kB 1400/2200", 0.64);
    console
}

fn failed() -> TestConsole {
    let mut console = TestConsole::new();
    console.types("r").passes(GATE).starts("boot_health").checks(
        "stacks",
        false,
        "navigator has 24 B left",
    );
    console.checks("ram", true, "646 kB free").ends(
        "boot_health",
        Outcome::Fail,
        "stacks: navigator has 24 B left",
    );
    console.passes("log_transfer").passes("reboot_loop").wait(9);
    console.ends("flight_mission", Outcome::Skip, "the operator declined to arm");
    console.event(EventKind::RunFinished { exit: Exit::Failed });
    console
}

fn instructed() -> TestConsole {
    let instruction = |action: OperatorAction| {
        let text = format!("{} the USB cable now.", action.word());
        EventKind::Instructed(Instruction {
            text,
            action,
            cycle: (2, 3),
            seconds_allowed: 30.0,
            pose: None,
        })
    };
    let mut console = mid_run();
    console
        .event(instruction(OperatorAction::Unplug))
        .event(EventKind::Detected { text: "the port went away".into() });
    console.event(instruction(OperatorAction::Replug)).wait(10);
    console
}

fn plotting() -> TestConsole {
    let mut console = TestConsole::new();
    console.types("l<Enter>");
    assert!(matches!(console.effects()[..], [Effect::Watch(Some(30))]));
    for step in 0..120 {
        let t = f64::from(step) / 10.0;
        let fields = [("roll", f64::from(step % 40) / 40.0), ("pitch", 0.0)];
        let fields = fields.map(|(name, value)| (name.to_owned(), value.to_string())).into();
        console.app.update(Message::Read(Reading { t, id: 30, fields }));
    }
    console
}

fn browsing() -> TestConsole {
    let entry = |name: &str, size| Entry { name: name.to_owned(), size };
    let entries =
        vec![entry("params", Some(1200)), entry("log", None), entry("dataman", Some(62_560))];
    let mut console = TestConsole::new();
    console.types("g").app.update(Message::Listed("/fs/microsd".into(), Ok(Some(entries))));
    console
}

#[test]
fn at_rest() {
    assert_snapshot!(TestConsole::new().shows());
}

#[test]
fn without_a_board_the_cause_is_shown() {
    let reason = format!("no heartbeat on link1 in 3s: {}", Stage::Noise.diagnosis());
    assert_snapshot!(
        TestConsole::unplugged(Some(plan())).event(EventKind::Disconnected { reason }).shows()
    );
}

#[test]
fn a_run_in_a_small_terminal() {
    assert_snapshot!(mid_run().shows());
}

#[test]
fn a_run_in_a_large_terminal() {
    assert_snapshot!(mid_run().shows_at(200, 60));
}

#[test]
fn a_failed_run_ends_on_its_failure_which_opens_onto_the_evidence() {
    let mut console = failed();
    assert_snapshot!("failed_run", console.shows());
    assert_snapshot!("checks", console.types("<Enter>").shows());
    let Some(Effect::OpenEvidence(check, _)) = console.types("<Enter>").effects().pop() else {
        panic!()
    };
    console.app.update(Message::Evidence(
        check,
        Ok("\x1b[K PID COMMAND\n\x1b[K  11 navigator\t2080/ 2104\n".into()),
    ));
    assert_snapshot!("evidence", console.shows());
}

#[test]
fn a_gap_grows_while_it_is_open_and_is_marked_for_what_it_was() {
    let mut console = TestConsole::new();
    console.types("l").sample.links[0].stage = Stage::Closed(DialError::Missing);
    console.event(EventKind::LinkDown { link: LinkId::Link1, reason: String::new() }).wait(9);
    assert_snapshot!("open_gap", console.shows());
    console.sample.links[0].stage = Stage::Live;
    let screen = console.wait(1).event(EventKind::Rebooted { link: LinkId::Link1 }).shows();
    assert!(screen.contains("↑reboot") && !screen.contains("unplug"), "{screen}");
}

#[test]
fn a_status_text_heard_on_both_links_is_listed_once() {
    let mut console = mid_run();
    console.event(EventKind::StatusText {
        link: LinkId::Link2,
        severity: 4,
        text: "Preflight Fail: no GPS".into(),
    });
    assert_snapshot!(console.types("l").shows());
}

#[test]
fn a_field_is_plotted() {
    assert_snapshot!(plotting().shows());
}

#[test]
fn a_fixture_shows_one_large_instruction_and_rings() {
    let mut console = instructed();
    assert_eq!(console.effects().iter().filter(|effect| matches!(effect, Effect::Bell)).count(), 2);
    assert_snapshot!(console.shows());
}

#[test]
fn a_jumper_is_asked_for_in_large_letters() {
    let mut console = TestConsole::new();
    console.types("<End>tall<Enter>").passes(GATE).starts("serial_loopback");
    assert_snapshot!(
        console.asks("Jumper 1 of 2", "Fit a jumper on /dev/ttyS2.", PromptKind::Continue).shows()
    );
}

#[test]
fn each_kind_of_question_passes_on_what_was_typed() {
    let menu = PromptKind::Menu(vec!["keep it".into(), "flash a file".into()]);
    for (name, kind, typed, answer) in [
        ("word", PromptKind::Word("arm".into()), "arm<Enter>", "arm"),
        ("yes_or_no", PromptKind::YesNo, "<Enter>y", "y"),
        ("go_on", PromptKind::Continue, "<Enter>", ""),
        ("menu", menu, "92<Enter>", "2"),
        ("text", PromptKind::Text { default: "latest".into() }, "v1<Enter>", "v1"),
    ] {
        let mut console = mid_run();
        console.asks("A question", "Its first line.\nAnd its second.", kind.clone()).effects();
        assert_snapshot!(name, console.shows());
        let commands = console.types(typed).commands();
        assert!(
            matches!(&commands[..], [Command::Answer { id: PromptId(7), typed: Some(it) }] if it == answer)
        );
        let commands = console.asks("Again", "", kind).types("<Esc>").commands();
        assert!(matches!(commands[..], [Command::Answer { typed: None, .. }]));
    }
}

#[test]
fn quitting_during_a_run_asks_and_then_waits_for_the_restore() {
    let mut console = mid_run();
    console.effects();
    assert_snapshot!("quit", console.types("q").shows());
    assert!(console.types("n").commands().is_empty());
    assert!(matches!(console.types("qy").commands()[..], [Command::Shutdown]));
    assert_snapshot!("leaving", console.doing("restoring the board", 0.0).shows());
    assert!(matches!(console.types("<C-c>").effects().first(), Some(Effect::Abort)));
}

#[test]
fn a_board_that_is_not_restored_says_what_is_left() {
    assert_snapshot!(
        mid_run().event(EventKind::Unrestored { remaining: vec!["SYS_HITL = 0".into()] }).shows()
    );
}

#[test]
fn help() {
    assert_snapshot!(TestConsole::new().types("?").shows_at(80, 56));
}

#[test]
fn options_refuse_an_unfit_value() {
    assert_snapshot!(TestConsole::new().types("jjo0<Enter>").shows());
}

#[test]
fn a_file_is_copied_from_the_card_without_counting_as_a_run() {
    let mut console = browsing();
    let commands = console.types("<Down><Enter>").commands();
    assert!(matches!(&commands[..], [Command::Get(get)] if get.path == "/fs/microsd/dataman"));
    assert_snapshot!(console.doing("kB 31/62", 0.5).shows());
    console
        .checks("get", false, "the copy is corrupt")
        .event(EventKind::JobFinished { exit: Exit::Failed });
    assert!(console.shows().contains("the copy is corrupt"));
    assert_eq!(console.types("<Esc>q").app.exit(), Exit::Passed);
}

#[test]
fn a_virtual_board_is_labelled_however_narrow_the_terminal() {
    let mut console = mid_run();
    console.event(EventKind::Identified(Identity { is_virtual: true, ..identity() }));
    assert!(console.shows_at(44, 24).contains("VIRTUAL"));
}

#[test]
fn escape_codes_from_a_board_never_reach_the_terminal() {
    let mut console = mid_run();
    let text = || HOSTILE.to_owned();
    console.event(EventKind::Identified(Identity {
        hw_arch: Some(text()),
        version: Some(FirmwareVersion::new(&text())),
        ..identity()
    }));
    console.event(EventKind::StatusText { link: LinkId::Link1, severity: 2, text: text() });
    console.prints(HOSTILE).event(EventKind::Output { text: text() }).doing(HOSTILE, 0.5);
    let screen = console.asks(HOSTILE, HOSTILE, PromptKind::Menu(vec![text()])).shows_at(200, 60);
    assert!(!screen.contains(|c: char| c.is_control() && c != '\n') && !screen.contains("[2J"));
    assert_eq!(screen.matches("<b>=cmd()").count(), 10, "{screen}");
}

#[test]
fn no_screen_is_too_small_to_be_drawn() {
    let typing = |typed| {
        let mut console = failed();
        console.types(typed);
        console
    };
    let mut asked = mid_run();
    asked.asks("Arm?", "Bare?", PromptKind::Word("arm".into()));
    let typed = ["", "<Enter>", "l", "?", "jjo1", "sab<C-r>a", "z<C-f>n"].map(typing);
    for mut console in typed.into_iter().chain([asked, instructed(), plotting(), browsing()]) {
        for (width, height) in [(0, 0), (1, 1), (5, 30), (43, 4), (46, 9), (90, 2)] {
            assert!(console.shows_at(width, height).lines().count() <= height.into());
        }
    }
}

#[test]
fn a_pose_is_drawn_with_what_the_board_says() {
    let text = "Hold the board nose down, and keep it still.";
    let hold = Instruction::new(OperatorAction::Hold, text, std::time::Duration::from_secs(90));
    let mut console = mid_run();
    console.event(EventKind::Instructed(hold.step(2, 6).in_pose(crate::model::Pose::NoseDown)));
    insta::assert_snapshot!(console.doing("down side done", 0.17).shows());
}

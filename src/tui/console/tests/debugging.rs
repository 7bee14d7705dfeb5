//! The views for finding out why, at 80x24.

use std::sync::Arc;

use insta::assert_snapshot;

use super::TestConsole;
use crate::engine::tests::fixture::Fixture;
use crate::engine::{Command, ParamList};
use crate::model::{ArmingReport, BoardEvent, EventKind, Exit, LinkId, Severity};
use crate::protocol::params::Value;
use crate::tui::console::Replay;
use crate::tui::console::effect::{Effect, Message};
use crate::virtual_board::Defect;

fn with_params() -> TestConsole {
    let mut console = TestConsole::new();
    let table = r#"{"parameters": [
        {"name": "MC_ROLL_P", "shortDesc": "Roll gain", "default": 4, "min": 0, "max": 12},
        {"name": "RTL_RETURN_ALT", "shortDesc": "Height of the way home", "units": "m", "default": 60}]}"#;
    let values = [("MC_ROLL_P", 4.0), ("RTL_RETURN_ALT", 30.0)]
        .map(|(name, it)| (name.into(), Value::real(it)));
    let list = ParamList {
        values: values.into(),
        table: Ok(Arc::new(serde_json::from_str(table).unwrap())),
    };
    console.types("P").app.update(Message::Params(Ok(list)));
    console
}

#[test]
fn parameters_are_found_by_their_words_and_by_differing_from_default() {
    assert_snapshot!(with_params().shows());
    assert!(!with_params().types("/way HOME").shows().contains("MC_ROLL_P"));
    assert!(!with_params().types("c").shows().contains("MC_ROLL_P"));
}

#[test]
fn a_value_out_of_range_is_set_only_after_a_warning() {
    let mut console = with_params();
    assert!(console.types("<Enter>600<Enter>").shows().contains("outside the documented range"));
    assert!(console.commands().is_empty());
    let commands = console.types("<Enter>").commands();
    assert!(matches!(&commands[..], [Command::SetParam(set)] if set.force && set.value == "600"));
    assert!(console.event(EventKind::JobFinished { exit: Exit::Passed }).shows().contains("*600"));
}

#[test]
fn a_field_of_each_instance_is_plotted_paused_and_saved() {
    let mut console = TestConsole::new();
    let rates =
        ["cpuload#0", "sensor_accel#0", "sensor_accel#1"].map(|name| (name.to_owned(), Some(400)));
    console.types("u").event(EventKind::Topics { rates: rates.into() }).types("/acc<Enter><Enter>");
    for instance in ["sensor_accel#0", "sensor_accel#1"] {
        let fields = vec![("x".to_owned(), "0.1".to_owned()), ("z".to_owned(), "-9.8".to_owned())];
        console.event(EventKind::TopicFields { instance: instance.to_owned(), fields });
    }
    let commands = console.types("<Down>a").commands();
    assert!(matches!(commands.last(), Some(Command::Watch(watched)) if watched.plotted.len() == 2));
    let point = |instance: u8, x, y| EventKind::Point {
        series: format!("sensor_accel#{instance}.z"),
        x,
        y,
    };
    console.event(point(0, 1.0, -9.5)).event(point(1, 1.0, -9.75)).event(point(0, 6.0, -9.0));
    assert_snapshot!(console.types("p").event(point(0, 7.0, 5.0)).shows());
    let table = "timestamp,sensor_accel#0.z,sensor_accel#1.z\n1000000,-9.5,-9.75\n6000000,-9,\n";
    assert!(
        console
            .types("s")
            .effects()
            .iter()
            .any(|it| matches!(it, Effect::Save(_, text) if text == table))
    );
    assert!(console.types("<Esc><Esc><Esc>").shows().contains("putting the rates back"));
    assert!(
        console.event(EventKind::JobFinished { exit: Exit::Interrupted }).shows().contains("Queue")
    );
}

#[test]
fn the_messages_say_why_it_will_not_arm() {
    let mut console = TestConsole::new();
    let said = |text: &str, description: &str| BoardEvent {
        severity: Severity(2),
        text: text.into(),
        description: description.into(),
    };
    let problems = vec![said("No manual control input", "Connect a transmitter.")];
    console.event(EventKind::StatusText {
        link: LinkId::Link1,
        severity: 2,
        text: "Arming denied".into(),
    });
    console.event(EventKind::BoardEvent(said("Arming denied", "")));
    assert_snapshot!(
        console
            .event(EventKind::Arming(ArmingReport { can_arm: false, problems }))
            .types("m")
            .shows()
    );
}

#[test]
fn the_debug_uart_scrolls_back_and_stays_text() {
    let mut console = TestConsole::new();
    assert!(console.types("d").shows().contains("--console"));
    for number in 0..50 {
        console.event(EventKind::DebugUart { text: format!("\x1b[2Jline {number}") });
    }
    assert!(console.shows().contains("│ line 49"));
    assert!(!console.types("<PgUp>").shows().contains("line 49"));
}

#[tokio::test(start_paused = true)]
async fn a_run_that_was_moved_is_replayed_and_its_failure_explained() {
    let fixture = Fixture::with(&[Defect::StackLow]);
    fixture.run("boot_health").await;
    let moved = tempfile::tempdir().unwrap();
    std::fs::rename(fixture.reports.path(), moved.path().join("reports")).unwrap();
    let run = crate::report::runs_in(&[moved.path()]).unwrap().remove(0);
    let mut console = TestConsole::new();
    console.app = Replay::load(&run).unwrap().0;
    let screen = console.shows();
    assert!(screen.contains("REPLAY") && screen.contains("✗ stack margin"), "{screen}");
    assert!(console.types("r").commands().is_empty());
    let Some(Effect::OpenEvidence(check, path)) = console.types("<Enter><Enter>").effects().pop()
    else {
        panic!()
    };
    assert!(path.exists());
    console.app.is_replay = false;
    console.app.show_check(&check, None);
    assert_snapshot!(console.shows());
    assert!(
        console
            .types("n")
            .effects()
            .iter()
            .any(|it| matches!(it, Effect::Send(line) if line == "top once"))
    );
}

//! The shell does no harm, and gives a command's output whole, whatever the board's habits.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::fixture::Fixture;
use crate::engine::{Command, Engine, ShellMode};
use crate::link::Link;
use crate::model::{BenchError, Deadline, EventKind, Exit};
use crate::protocol::shell::{Output, Shell};
use crate::virtual_board::{Channel, Config, Defect, Port, Quirk};

const HABITS: [&[Quirk]; 5] = [
    &[],
    &[Quirk::EchoAtOnce],
    &[Quirk::EchoCrlf],
    &[Quirk::EchoAtOnce, Quirk::EchoCrlf],
    &[Quirk::NoEcho],
];

fn fixture(quirks: &[Quirk]) -> Fixture {
    Fixture::new(Config { quirks: quirks.to_vec(), ..Config::default() })
}

async fn run(engine: &Engine, line: &str, seconds: u64) -> Result<Output, BenchError> {
    let mode = ShellMode::Script { limit: Duration::from_secs(seconds), allowed: None };
    engine.commands.shell(line, mode).await.into_output()
}

async fn shut_down(mut engine: Engine) {
    engine.commands.send(Command::Shutdown);
    while engine.events.recv().await.is_some() {}
}

/// Runs the lines as one `fmubench shell` would, and gives all that they print.
async fn script(fixture: &Fixture, lines: &[&str]) -> String {
    let engine = fixture.engine();
    let mut printed = String::new();
    for line in lines {
        let output = run(&engine, line, 10).await.unwrap();
        assert!(output.is_whole(), "{line}: {output:?}");
        printed += &output.text();
    }
    shut_down(engine).await;
    printed
}

/// Types into the shell as another program would, and leaves it open.
async fn abandon(link: &Link, command: &str) {
    let shell = Shell::new(link, None);
    link.round_trip(&Deadline::after(Duration::from_secs(5))).await.unwrap();
    tokio::select! {
        _ = shell.run(command, Duration::from_mins(1)) => {}
        () = sleep(Duration::from_secs(1)) => {}
    }
}

#[tokio::test(start_paused = true)]
async fn a_timeout_fires_on_time_and_its_command_is_stopped_before_the_shell_is_closed() {
    for quirks in HABITS {
        for line in ["top", "uorb top", "listener cpuload -n 40", "serial_test -p /dev/ttyS2"] {
            let fixture = fixture(quirks);
            let engine = fixture.engine();
            run(&engine, "true", 1).await.unwrap();
            let started = Instant::now();
            assert!(matches!(run(&engine, line, 3).await, Err(BenchError::Stall(_))), "{line}");
            assert!(started.elapsed() < Duration::from_millis(3500), "{line}");
            shut_down(engine).await;
            assert_eq!(fixture.board.state().stray_tasks, 0, "{line} {quirks:?}");
            assert_eq!(script(&fixture, &["echo alive"]).await, "alive\n");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_command_that_another_program_left_running_is_stopped_or_waited_for() {
    for quirks in HABITS {
        for line in ["top", "listener cpuload -n 400", "sleep 6", "if false; then"] {
            let fixture = fixture(quirks);
            let engine = fixture.engine();
            abandon(&engine.links[0], line).await;
            assert_eq!(run(&engine, "echo alive", 5).await.unwrap().raw, "alive\n", "{line}");
            shut_down(engine).await;
            assert_eq!(fixture.board.state().stray_tasks, 0, "{line} {quirks:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_command_that_cannot_be_stopped_keeps_its_shell_and_is_named() {
    let fixture = fixture(&[]);
    let engine = fixture.engine();
    run(&engine, "sleep 100", 2).await.unwrap_err();
    for _ in 0..20 {
        let error = run(&engine, "true", 2).await.unwrap_err().to_string();
        assert!(error.contains("`sleep 100` is still running"), "{error}");
    }
    shut_down(engine).await;
    let state = fixture.board.state();
    assert_eq!((state.stray_tasks, state.shell_overfilled), (0, false));
    sleep(Duration::from_secs(100)).await;
    assert_eq!(script(&fixture, &["echo alive"]).await, "alive\n");
}

#[tokio::test(start_paused = true)]
async fn a_line_that_was_left_half_typed_never_runs() {
    for quirks in HABITS {
        let fixture = fixture(quirks);
        fixture.board.put_file("/fs/microsd/logs/a", b"precious");
        let engine = fixture.engine();
        let shell = Shell::new(&engine.links[0], None);
        abandon(&engine.links[0], "true").await;
        shell.open().await.unwrap();
        // The future is dropped between the line's two pieces.
        let line = format!("rm -r {:>50}-old", "/fs/microsd/logs");
        let typing = shell.run(&line, Duration::from_secs(5));
        assert!(futures_util::FutureExt::now_or_never(typing).is_none());
        assert_eq!(run(&engine, "echo alive", 5).await.unwrap().raw, "alive\n");
        shut_down(engine).await;
        assert!(fixture.board.file("/fs/microsd/logs/a").is_some(), "{quirks:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_if_over_several_lines_runs_one_branch() {
    let lines = |condition| {
        [condition, "then", "echo yes", "if true", "then echo inner", "fi", "else", "echo no", "fi"]
    };
    for quirks in HABITS {
        assert_eq!(script(&fixture(quirks), &lines("if true")).await, "yes\ninner\n");
        assert_eq!(script(&fixture(quirks), &lines("if false")).await, "no\n");
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_does_not_start_inside_the_operators_if() {
    let fixture = fixture(&[]);
    let mut engine = fixture.engine();
    run(&engine, "if false; then", 5).await.unwrap();
    engine.commands.send(Command::Run(fixture.plan("boot_health")));
    while let Some(event) = engine.events.recv().await {
        if let EventKind::RunFinished { exit } = event.kind {
            return assert_eq!(exit, Exit::Passed);
        }
    }
    panic!("the run never finished");
}

#[tokio::test(start_paused = true)]
async fn long_lines_exit_and_reboot_work_with_any_echo() {
    let long = "x".repeat(120);
    for quirks in HABITS {
        let fixture = fixture(quirks);
        let printed =
            script(&fixture, &[&format!("echo {long}"), "exit", "reboot", "echo b"]).await;
        assert_eq!((printed, fixture.board.state().boots), (format!("{long}\nb\n"), 2));
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_after_the_boot_logs_own_prompt_is_seen_with_any_echo() {
    for quirks in HABITS {
        let fixture = fixture(quirks);
        fixture.run("boot_health").await.assert(Exit::Passed, "[PASS] boot log");
        fixture.board.inject(Defect::DatamanDead);
        fixture.run("boot_health").await.assert_failed("boot log", "data manager file");
    }
}

#[tokio::test(start_paused = true)]
async fn damaged_output_is_asked_for_more_often_while_it_cannot_be_read() {
    let radio = Channel { loss: 0.2, ..Config::default().radio };
    let mut fixture = Fixture::new(Config { radio, ..Config::default() });
    fixture.ports.0 = Port::Radio;
    let engine = fixture.engine();
    let link = &engine.links[0];
    link.round_trip(&Deadline::after(Duration::from_secs(20))).await.unwrap();
    let shell = Shell::new(link, None);

    // It is first asked after the fifth capture, and the twelfth is the last.
    for (readable_at, expected) in [(1, 1), (3, 3), (usize::MAX, 7)] {
        let asked = Cell::new(0);
        let is_readable = || asked.replace(asked.get() + 1) + 1 == readable_at;
        let parse = |_: &str| is_readable().then_some(()).ok_or("a line is missing");
        let output = shell.query_parsable("param show -a", Duration::from_mins(1), parse);
        assert!(!output.await.unwrap().is_whole());
        assert_eq!(asked.get(), expected);
    }
}

//! Commands are data, and each gets a reply.

use std::time::Duration;

use serde_json::json;

use super::fixture::Fixture;
use crate::engine::{Command, Reply, ShellMode};
use crate::model::{Exit, PromptId};

#[tokio::test(start_paused = true)]
async fn a_run_that_a_script_wrote_is_flown_and_reads_back_the_same() {
    let fixture = Fixture::with(&[]);
    let checks = r#"[Param(name: "MAV_SYS_ID", equals: 1)]"#;
    let profile = format!(r#"(version: 1, tests: [(test: "ours", checks: {checks})])"#);
    let profile = fixture.write("p.ron", &profile);
    let written = json!({"run": {
        "kind": {"suite": "any"},
        "tests": [
            {"test": "reboot_loop", "options": {"iterations": "1"}},
            {"test": "ours", "profile": profile},
        ],
        "report_dir": fixture.reports.path(),
        "per_test_timeout": 90.5,
    }});
    let command: Command = serde_json::from_value(written).unwrap();
    let again = serde_json::to_value(&command).unwrap();
    let read_back: Command = serde_json::from_value(again.clone()).unwrap();
    assert_eq!(serde_json::to_value(&read_back).unwrap(), again);
    let ran = fixture.job(read_back).await;
    ran.assert(Exit::Passed, "2 passed");
    ran.assert(Exit::Passed, "--iterations=1");
}

#[test]
fn a_command_with_a_mistake_names_it() {
    let error = |command| serde_json::from_value::<Command>(command).unwrap_err().to_string();
    assert!(error(json!({"requeue": [{"test": "sook"}]})).contains("the nearest is `soak`"));
    assert!(error(json!({"get": {"pth": "log"}})).contains("unknown field `pth`"));
    assert!(error(json!({"load_params": {"file": "absent.params"}})).contains("absent.params"));
}

#[tokio::test(start_paused = true)]
async fn a_command_that_cannot_be_carried_out_is_refused_with_the_reason() {
    let fixture = Fixture::with(&[]);
    let mut engine = fixture.engine();
    let commands = engine.commands.clone();
    let run = || Command::Run(fixture.plan("boot_health"));
    let busy = Reply::Refused("a job has the board");
    assert_eq!(commands.send(Command::CancelTest).await, Reply::Refused("no job is under way"));
    assert_eq!(commands.send(run()).await, Reply::Accepted);
    assert_eq!(commands.send(run()).await, busy);
    assert_eq!(commands.send(Command::Release).await, busy);
    assert_eq!(commands.shell("free", ShellMode::Unseen { limit: Duration::MAX }).await, busy);
    let answer = Command::Answer { id: PromptId(7), typed: None };
    assert_eq!(commands.send(answer).await, Reply::Refused("that question is closed"));
    assert_eq!(commands.send(Command::Shutdown).await, Reply::Accepted);
    while engine.events.recv().await.is_some() {}
    assert_eq!(commands.send(run()).await, Reply::Refused("the engine has stopped"));
}

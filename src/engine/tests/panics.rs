//! A bug of ours is an error that says so. It never fails the board, and never passes it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::fixture::Fixture;
use crate::board::restore::{Restored, Unrestored};
use crate::board::{ParamScope, ParamUndo};
use crate::engine::dialers::Wiring;
use crate::engine::{Command, Engine, OneJob};
use crate::harness::{Bench, Job, Needs, PlannedTest, Stop, TestKind};
use crate::link::{Dial, DialError, Purpose, Wire};
use crate::model::{EventKind, Exit};
use crate::protocol::params::{self, Value};
use crate::virtual_board::Port;

/// Changes a parameter, and panics in the test itself or in the engine afterwards.
struct Buggy {
    in_test: bool,
}

impl Job for Buggy {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        async move {
            let name = "SDLOG_UTC_OFFSET".to_owned();
            let before = [(name.clone(), params::read(bench.link(), &name).await.unwrap())].into();
            let scope = ParamScope::Named { names: vec![name.clone()], reboot: false };
            bench
                .board
                .write_journal(|it| it.params = Some(ParamUndo { before, scope }))
                .await
                .unwrap();
            params::write(bench.link(), &name, Value::Int(77)).await.unwrap();
            assert!(!self.in_test, "oops");
            bench.pass("changed", "");
            Ok(())
        }
        .boxed()
    }

    fn finish(&self, _: &Bench, _: &Result<Restored, Unrestored>) {
        assert!(self.in_test, "oops");
    }
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_a_test_or_in_the_engine_is_an_error_with_reports_and_a_restored_board() {
    for (in_test, words) in [(true, "buggy panicked"), (false, "the engine panicked")] {
        let fixture = Fixture::with(&[]);
        let found = fixture.board.state();
        let mut plan = fixture.plan("boot_health");
        let kind = TestKind::of_job("buggy", "", Needs::empty(), Arc::new(Buggy { in_test }));
        plan.tests = vec![PlannedTest::new(&kind)];
        let ran = fixture.job(Command::Run(plan)).await;
        assert_eq!(ran.exit, Exit::Error, "{}", ran.text);
        let results = ran.read("results.json");
        assert!(results.contains(words) && results.contains(r#""exit": "error""#), "{results}");
        fixture.assert_as_found(&found, &ran);
    }
}

/// Panics the second time that the port is opened.
struct BuggyDialer(Box<dyn Dial>, AtomicU32);

impl Dial for BuggyDialer {
    fn dial(&self, purpose: Purpose) -> BoxFuture<'_, Result<Box<dyn Wire>, DialError>> {
        let dialing = self.0.dial(purpose).inspect(|wire| {
            assert!(wire.is_err() || self.1.fetch_add(1, Ordering::Relaxed) != 1, "oops");
        });
        dialing.boxed()
    }
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_a_link_is_an_error_and_the_link_comes_back() {
    let fixture = Fixture::with(&[]);
    let mut wiring = Wiring::of_virtual(&fixture.board, Port::Usb, None);
    wiring.first = Box::new(BuggyDialer(wiring.first, AtomicU32::default()));
    let engine = Engine::wired(fixture.setup(), wiring, fixture.state_dir.clone()).unwrap();
    let mut job = OneJob::start(engine, Command::Run(fixture.plan("reboot_loop iterations=2")));
    let mut errors = Vec::new();
    while let Some(event) = job.next_event().await {
        match event {
            EventKind::Error { text } => errors.push(text),
            EventKind::Check(check) => assert!(check.passed, "{check:?}"),
            _ => {}
        }
    }
    assert_eq!(errors, ["link1 panicked, which is a bug in fmubench: oops"]);
    assert_eq!((job.exit(), fixture.board.state().boots), (Exit::Error, 3));
}

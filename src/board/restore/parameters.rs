//! The parameters' part of a restore.

use std::time::Duration;

use super::Restorer;
use super::tuning::is_self_tuned;
use crate::board::{ParamScope, ParamUndo};
use crate::model::BenchError;
use crate::protocol::command;
use crate::protocol::params::{self, Params, Value};

/// These choose the defaults against which everything else is saved, so they go back first.
pub const AIRFRAME: [&str; 2] = ["SYS_AUTOSTART", "SYS_HITL"];
const LOAD_LIMIT: Duration = Duration::from_secs(15);
const MAX_PASSES: usize = 2;

/// The journalled values that `now` shows to differ. One that it does not list may differ too.
fn differing<'a>(
    undo: &'a ParamUndo,
    now: &'a Params,
) -> impl Iterator<Item = (&'a String, Value, Value)> {
    let covered = undo.before.iter().filter(|(name, _)| undo.scope.covers(name));
    covered.filter_map(|(name, &was)| {
        now.get(name).filter(|&&is| is != was).map(|&is| (name, was, is))
    })
}

pub(super) fn changes(undo: &ParamUndo, now: &Params) -> Vec<String> {
    let mut changes: Vec<_> =
        differing(undo, now).map(|(name, was, is)| format!("{name}: {is} -> {was}")).collect();
    if matches!(undo.scope, ParamScope::All { .. }) {
        changes.push("any other parameter that differs after a reboot".to_owned());
    }
    changes
}

/// Each value that is still to be put back, going by the last look at the board.
pub(super) fn remaining(undo: &ParamUndo, last_read: Option<&Params>) -> Vec<String> {
    let (sure, seen): (Vec<&str>, _) = match &undo.scope {
        ParamScope::Named { names, .. } => (names.iter().map(String::as_str).collect(), None),
        ParamScope::All { as_left, .. } => (AIRFRAME.to_vec(), last_read.or(as_left.as_ref())),
    };
    let differs =
        |name: &str, was| seen.and_then(|seen| seen.get(name)).is_some_and(|is| is != was);
    let covered = undo.before.iter().filter(|(name, _)| undo.scope.covers(name));
    let wrong = covered.filter(|(name, was)| sure.contains(&name.as_str()) || differs(name, *was));
    wrong.map(|(name, was)| format!("{name} = {was}")).collect()
}

impl Restorer<'_> {
    pub(super) async fn put_params(&mut self, undo: &ParamUndo) -> Result<(), BenchError> {
        if let ParamScope::All { export, .. } = &undo.scope {
            self.put_vehicle(undo).await?;
            self.put_airframe(undo).await?;
            self.load(export.as_deref()).await?;
        }
        let mut wrong = self.read_wrong(undo).await?;
        for _ in 0..MAX_PASSES {
            self.put(&wrong).await?;
            match undo.scope {
                ParamScope::All { .. } => self.reboot().await?,
                ParamScope::Named { reboot: true, .. } => self.reboot_if_it_will().await?,
                ParamScope::Named { reboot: false, .. } => {}
            }
            wrong = self.read_wrong(undo).await?;
            if wrong.keys().all(|name| is_self_tuned(name, &undo.before)) {
                if !wrong.is_empty() {
                    self.put(&wrong).await?;
                }
                let mut covered = undo.before.clone();
                covered.retain(|name, _| undo.scope.covers(name));
                self.done.steps.push(match covered.len() {
                    1 => covered.keys().cloned().collect(),
                    count => format!("{count} parameters"),
                });
                self.done.params = self.last_read.take().unwrap_or_default();
                return Ok(());
            }
        }
        let names: Vec<_> = wrong.keys().take(8).map(String::as_str).collect();
        Err(BenchError::board(format_args!("{} would not keep the old value", names.join(", "))))
    }

    /// A board must not leave simulation without its rotation, geometry and calibration: if the
    /// restore were cut off there, it would look fit to fly.
    async fn put_vehicle(&mut self, undo: &ParamUndo) -> Result<(), BenchError> {
        let mut wrong = self.read_wrong(undo).await?;
        wrong.retain(|name, _| self.left.set_aside.contains(name));
        if wrong.is_empty() { Ok(()) } else { self.put(&wrong).await }
    }

    /// Values that equal the running airframe's defaults are not saved
    /// (`src/lib/parameters/parameters.cpp`), so nothing else can be trusted to stick before this.
    async fn put_airframe(&mut self, undo: &ParamUndo) -> Result<(), BenchError> {
        let mut airframe = undo.before.clone();
        airframe.retain(|name, _| AIRFRAME.contains(&name.as_str()));
        self.put(&airframe).await?;
        self.reboot().await?;
        let was_simulating = undo.before.get("SYS_HITL").is_some_and(|hitl| hitl.as_f64() > 0.0);
        if command::fresh_heartbeat(self.board.link()).await?.hil && !was_simulating {
            return Err(BenchError::board("the board still boots in simulation"));
        }
        Ok(())
    }

    /// Brings back the parameters that are not listed. The listed ones do not depend on this.
    async fn load(&self, export: Option<&str>) -> Result<(), BenchError> {
        let Some(export) = export else { return Ok(()) };
        let output = self.board.shell().query(&format!("param load {export}"), LOAD_LIMIT).await?;
        if output.succeeded == Some(false) {
            self.board
                .events
                .warn(format_args!("unlisted parameters may differ: {}", output.summary()));
        }
        Ok(())
    }

    async fn put(&self, values: &Params) -> Result<(), BenchError> {
        for (name, &value) in values {
            params::write(self.board.link(), name, value).await?;
        }
        self.board.save_params().await
    }

    /// The journalled values that the board does not hold now.
    async fn read_wrong(&mut self, undo: &ParamUndo) -> Result<Params, BenchError> {
        let link = self.board.link();
        let mut now = match undo.scope {
            ParamScope::Named { .. } => Params::new(),
            ParamScope::All { .. } => params::download(link, &|_, _| {}).await?,
        };
        // A parameter that this boot has not used is not listed, but can be read by name.
        for name in undo.before.keys().filter(|name| undo.scope.covers(name)) {
            if !now.contains_key(name) {
                now.extend(
                    params::read_if_present(link, name).await?.map(|value| (name.clone(), value)),
                );
            }
        }
        let wrong = differing(undo, &now).map(|(name, was, _)| (name.clone(), was)).collect();
        self.note_progress(now.clone());
        self.last_read = Some(now);
        Ok(wrong)
    }

    /// Lets the next restore know this one's work, should it be cut off. A full disk must not stop
    /// this one.
    fn note_progress(&self, now: Params) {
        let noted = self.board.amend_journal(|journal| {
            journal.restoring = true;
            journal.note_as_left(now);
        });
        if let Err(error) = noted {
            self.board.events.warn(error);
        }
    }
}

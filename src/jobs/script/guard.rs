//! Keeps a script from arming the board, and journals what it is about to change.

use super::request::Fault;
use crate::board::restore::AIRFRAME;
use crate::board::{ParamScope, ParamUndo};
use crate::harness::Bench;
use crate::protocol::params::{self, MAX_NAME_BYTES};
use crate::protocol::shell::{self, Command, Risk};

/// It makes the next boot reset every parameter (`ROMFS/px4fmu_common/init.d/rcS`).
const RESETS_ALL: &str = "SYS_AUTOCONFIG";

/// No consent lets a script arm, since nothing proves that it would be in simulation.
pub fn admit(bench: &Bench, line: &str) -> Result<(), Fault> {
    match shell::hazard(line) {
        Some(effect) if effect.risk == Risk::Arming => {
            Err(Fault::Refused(format!("`{line}` {effect}, and no script may arm the board")))
        }
        Some(effect) if !bench.permissions.outputs => Err(Fault::Refused(format!(
            "`{line}` {effect}; take the propellers off, and then add --allow-outputs"
        ))),
        _ => Ok(()),
    }
}

/// Journals what the line would change, or refuses it if that could not be undone.
pub async fn prepare_for(bench: &Bench, line: &str) -> Result<(), Fault> {
    admit(bench, line)?;
    for command in shell::commands(line) {
        for name in
            changed_params(&command).map_err(|why| Fault::Refused(format!("`{line}` {why}")))?
        {
            journal_param(bench, name).await?;
        }
        let verb = command.arguments().first().map(String::as_str);
        if command.program() == "logger" && matches!(verb, Some("on" | "off")) {
            let is_logging = bench.board.logger_status().await?.log_path.is_some();
            bench.board.write_journal(|it| it.logging = it.logging.or(Some(is_logging))).await?;
        }
    }
    Ok(())
}

/// `src/systemcmds/param/param.cpp`
fn changed_params(command: &Command) -> Result<Vec<&str>, &'static str> {
    let arguments: Vec<_> = command.arguments().iter().map(String::as_str).collect();
    match (command.program(), &arguments[..]) {
        ("reboot", _) => Err("takes the shell with it; use the request `reboot`"),
        ("param", ["set" | "bitset" | "bitclear", name, ..]) => Ok(vec![*name]),
        ("param", ["set-default", ..]) => Err("cannot be undone; use `param set`"),
        ("param", ["reset", names @ ..]) if !names.is_empty() && !names.concat().contains('*') => {
            Ok(names.to_vec())
        }
        ("param", ["reset" | "reset_all" | "load" | "import" | "load-or-init", ..]) => {
            Err("cannot be undone; name each parameter")
        }
        _ => Ok(Vec::new()),
    }
}

/// The first value is the one that comes back.
pub async fn journal_param(bench: &Bench, name: &str) -> Result<(), Fault> {
    if AIRFRAME.contains(&name) || name == RESETS_ALL {
        return Err(Fault::Refused(format!(
            "{name} makes the next boot change other parameters, which could not be undone"
        )));
    }
    if name.len() > MAX_NAME_BYTES {
        return Ok(());
    }
    let Some(value) = params::read_if_present(bench.link(), name).await? else { return Ok(()) };
    let journalled = bench.board.write_journal(|journal| {
        let scope = ParamScope::Named { names: Vec::new(), reboot: false };
        let undo = journal.params.get_or_insert(ParamUndo { before: params::Params::new(), scope });
        if let ParamScope::Named { names, .. } = &mut undo.scope
            && !names.iter().any(|it| it == name)
        {
            names.push(name.to_owned());
            undo.before.insert(name.to_owned(), value);
        }
    });
    Ok(journalled.await?)
}

/// The value that has been set is meant to stay.
pub fn keep_param(bench: &Bench, name: &str) -> Result<(), Fault> {
    Ok(bench.board.amend_journal(|journal| {
        if let Some(ParamUndo { scope: ParamScope::Named { names, .. }, before }) =
            &mut journal.params
        {
            names.retain(|it| it != name);
            before.remove(name);
        }
        journal.params.take_if(|undo| undo.before.is_empty());
    })?)
}

/// Some values are read only at boot, so once one has been booted with, the restore reboots too.
pub fn note_boot(bench: &Bench) -> Result<(), Fault> {
    Ok(bench.board.amend_journal(|journal| {
        if let Some(ParamUndo { scope: ParamScope::Named { reboot, .. }, .. }) = &mut journal.params
        {
            *reboot = true;
        }
    })?)
}

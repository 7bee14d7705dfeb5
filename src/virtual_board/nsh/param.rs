//! `param` (`src/systemcmds/param/param.cpp`).

use super::commands::usage;
use super::job::Process;
use super::lines;
use crate::virtual_board::Defect;
use crate::virtual_board::firmware::System;
use crate::virtual_board::firmware::params::Param;

pub fn param(arguments: &[&str], system: &mut System) -> Process {
    let error = |text: String| Process::fails(format!("ERROR [param] {text}\n"));
    let outcome = match *arguments {
        ["show"] => Ok(show(system, |param| param.used)),
        ["show", "-a"] => Ok(show(system, |_| true)),
        ["show", "-c"] => Ok(show(system, |param| param.bits() != param.default)),
        ["show", pattern] => Ok(show(system, |param| matches(pattern, &param.name))),
        ["status"] => Ok("INFO  [parameters] file: /fs/mtd_params\n".to_owned()),
        ["set", name, value] => set(name, value, system),
        ["reset", _, ..] => {
            let patterns = arguments.iter().skip(1);
            system.params.reset(|name| patterns.clone().any(|pattern| matches(pattern, name)));
            Ok(String::new())
        }
        ["save"] => {
            system.params.save();
            Ok(String::new())
        }
        ["save", path] if std::mem::take(&mut system.params.is_autosaving) => {
            Err(format!("exporting to '{path}' failed (-1)"))
        }
        ["save", path] => match system.card.write(path, system.params.export()) {
            Ok(()) => Ok(String::new()),
            Err(_) => Err(format!("exporting to '{path}' failed (-1)")),
        },
        [verb @ ("load" | "import"), path] => import(path, verb == "load", system),
        _ => {
            return usage(
                "param show [-a|-c|NAME]|set NAME VALUE|reset NAME|save [FILE]|load FILE",
            );
        }
    };
    outcome.map_or_else(error, Process::prints)
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

fn show(system: &System, chosen: impl Fn(&Param) -> bool) -> String {
    let params = &system.params;
    // Releases have no column for "read-only".
    let (legend, column) = if system.is_main() { (", l = locked", "  ") } else { ("", "") };
    let rows =
        lines(params.all.iter().enumerate().filter(|(_, it)| chosen(it)).map(|(index, param)| {
            let listed = params.used().position(|listed| listed.name == param.name);
            let listed = listed.map_or(-1, usize::cast_signed);
            let used = if param.used { 'x' } else { ' ' };
            format!(
                "{used} {} {column}{} [{listed},{index}] : {}",
                flag(param),
                param.name,
                text(param)
            )
        }));
    format!(
        "Symbols: x = used, + = saved, * = unsaved{legend}\n{rows}\n {}/{} parameters used.\n",
        params.used().count(),
        params.all.len()
    )
}

fn set(name: &str, value: &str, system: &mut System) -> Result<String, String> {
    let old = system.params.find(name).ok_or_else(|| format!("Parameter {name} not found."))?;
    // As `strtod` and `strtol` do, this takes nonsense for zero.
    let bits = if old.is_float {
        value.parse().map_or(0, f32::to_bits)
    } else {
        value.parse().map_or(0, i32::cast_unsigned)
    };
    if bits == old.bits() {
        return Ok(String::new());
    }
    let new = Param { changed: Some(bits), ..old.clone() };
    let report = format!("{} {name}: curr: {} -> new: {}\n", flag(old), text(old), text(&new));
    if !system.has(Defect::ParamSetIgnored) {
        system.params.set(name, bits);
    }
    Ok(report)
}

fn import(path: &str, reset_first: bool, system: &mut System) -> Result<String, String> {
    let file = system
        .card
        .read(path)
        .map_err(|errno| format!("open '{path}' failed ({})", errno as u8))?;
    system.params.reset(|_| reset_first);
    system.params.import(file).ok_or_else(|| format!("importing from '{path}' failed (-1)"))?;
    Ok(String::new())
}

fn flag(param: &Param) -> char {
    match param {
        Param { unsaved: true, .. } => '*',
        _ if param.bits() == param.default => ' ',
        _ => '+',
    }
}

fn text(param: &Param) -> String {
    if param.is_float {
        format!("{:.4}", f32::from_bits(param.bits()))
    } else {
        param.bits().cast_signed().to_string()
    }
}

//! nsh's commands for files and file systems.

use std::time::Duration;

use super::job::Process;
use super::lines;
use super::serial_test::{CONSOLE, PORTS};
use crate::virtual_board::card::{BLOCK_BYTES, Condition, Errno, Node, ROOT};
use crate::virtual_board::firmware::System;
use crate::virtual_board::{Defect, Model, Quirk};

pub fn mount(_: &[&str], system: &mut System) -> Process {
    // Listing the mounts takes `/proc`.
    if system.config.model == Model::FmuV2 {
        return Process::fails("nsh: mount: missing required argument(s)\n");
    }
    let flash = if system.is(Quirk::FlashChip) { "  /fs/flash type littlefs\n" } else { "" };
    let is_mounted = system.card.condition != Condition::Absent;
    let card = if is_mounted { format!("  {ROOT} type vfat\n") } else { String::new() };
    Process::prints(format!(
        "  /bin type binfs\n  /etc type cromfs\n{flash}{card}  /proc type procfs\n"
    ))
}

pub fn df(arguments: &[&str], system: &mut System) -> Process {
    let mut mounts = vec![("binfs", 0, 0, 0, "/bin"), ("cromfs", 512, 140, 140, "/etc")];
    if let (blocks @ 1.., used) = system.card_blocks() {
        mounts.push(("vfat", BLOCK_BYTES, blocks, used, ROOT));
    }
    let in_units = arguments == ["-h"];
    let rows = lines(mounts.into_iter().map(|(kind, block, blocks, used, path)| {
        let free = blocks - used;
        if in_units {
            let [size, used, free] = [blocks, used, free].map(|count| with_unit(count * block));
            format!("  {kind:<10} {size:>7} {used:>9}  {free:>9} {path}")
        } else {
            format!("{block:6} {blocks:10} {used:10}  {free:10} {path}")
        }
    }));
    let header = if in_units {
        "  Filesystem    Size      Used  Available Mounted on\n"
    } else {
        "  Block    Number\n  Size     Blocks       Used   Available Mounted on\n"
    };
    Process::prints(format!("{header}{rows}"))
}

/// NuttX keeps to a smaller unit for as long as the number has four digits.
fn with_unit(bytes: u64) -> String {
    let scaled = [(bytes, 'B'), (bytes >> 10, 'K'), (bytes >> 20, 'M')];
    let (number, unit) =
        scaled.into_iter().find(|(it, _)| *it < 9999).unwrap_or((bytes >> 30, 'G'));
    format!("{number}{unit}")
}

pub fn ls(arguments: &[&str], system: &mut System) -> Process {
    if let [partition @ ("/fs/mtd_params" | "/fs/mtd_caldata")] = arguments {
        return Process::prints(format!(" {partition}\n"));
    }
    let path = arguments.iter().find(|word| !word.starts_with('-')).unwrap_or(&"/");
    if *path == "/dev" {
        let names = [CONSOLE].iter().chain(&PORTS).map(|port| port.replace("/dev/", " "));
        return Process::prints(format!("/dev:\n console\n ttyACM0\n{}", lines(names)));
    }
    let is_long = arguments.contains(&"-l");
    let row = |(name, node): (&str, &Node)| match node {
        Node::Folder if is_long => format!(" drw-rw-rw-       0 {name}/"),
        Node::File(bytes) if is_long => format!(" -rw-rw-rw-{:8} {name}", bytes.len()),
        Node::Folder => format!(" {name}/"),
        Node::File(_) => format!(" {name}"),
    };
    let listing = system.card.node(path).and_then(|node| match node {
        Node::File(_) => Ok(lines([row((path, node))])),
        Node::Folder => {
            Ok(format!("{path}:\n{}", lines(system.card.list(path)?.into_iter().map(row))))
        }
    });
    listing.map_or_else(|errno| failure("ls: stat", errno), Process::prints)
}

pub fn cat(arguments: &[&str], system: &mut System) -> Process {
    if arguments == ["/etc/init.d/rc.serial_port"] {
        return Process::prints(lines((101..).zip(PORTS).map(|(index, port)| {
            format!("if param compare \"$PRT\" {index}; then\nset SERIAL_DEV {port}\nfi")
        })));
    }
    let file = system.card.read(last(arguments)).map(String::from_utf8_lossy);
    file.map_or_else(|errno| failure("cat: open", errno), Process::prints)
}

pub fn cp(arguments: &[&str], system: &mut System) -> Process {
    let [from, to] = arguments else {
        return Process::fails("nsh: cp: missing required argument(s)\n");
    };
    let bytes_per_s = if system.has(Defect::CardSlowWrite) { 4e3 } else { 300e3 };
    let copied = system.card.read(from).map(<[u8]>::to_vec).and_then(|bytes| {
        let took = Duration::from_secs_f64(bytes.len() as f64 / bytes_per_s);
        system.card.write(to, bytes).map(|()| took)
    });
    copied.map_or_else(|errno| failure("cp: open", errno), |took| Process::silent().then(took, ""))
}

pub fn mkdir(arguments: &[&str], system: &mut System) -> Process {
    quiet("mkdir: mkdir", system.card.make_folder(last(arguments)))
}

pub fn rm(arguments: &[&str], system: &mut System) -> Process {
    let outcome = match arguments {
        ["-r", path] => system.card.remove_tree(path),
        _ => system.card.remove_file(last(arguments)),
    };
    quiet("rm: unlink", outcome)
}

pub fn rmdir(arguments: &[&str], system: &mut System) -> Process {
    quiet("rmdir: rmdir", system.card.remove_folder(last(arguments)))
}

fn last<'a>(arguments: &[&'a str]) -> &'a str {
    arguments.last().unwrap_or(&"")
}

fn quiet(call: &str, outcome: Result<(), Errno>) -> Process {
    outcome.map_or_else(|errno| failure(call, errno), |()| Process::silent())
}

fn failure(call: &str, errno: Errno) -> Process {
    Process::fails(format!("nsh: {call} failed: {errno}\n"))
}

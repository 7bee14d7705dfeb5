//! nsh's commands for files and file systems.

use super::job::Job;
use super::lines;
use crate::sim::Defect;
use crate::sim::card::{Condition, Errno, Node, ROOT};
use crate::sim::firmware::System;

const BLOCK_BYTES: u64 = 32_768;
const CARD_BLOCKS: u64 = 973_584;

pub fn mount(_: &[&str], system: &mut System) -> Job {
    let is_mounted = system.card.condition != Condition::Absent;
    let card = if is_mounted { format!("  {ROOT} type vfat\n") } else { String::new() };
    Job::prints(format!("  /bin type binfs\n  /etc type cromfs\n{card}  /proc type procfs\n"))
}

pub fn df(arguments: &[&str], system: &mut System) -> Job {
    let used = if system.has(Defect::CardNearlyFull) { CARD_BLOCKS - 9000 } else { 4210 };
    let mut mounts = vec![("binfs", 0, 0, 0, "/bin"), ("cromfs", 512, 140, 140, "/etc")];
    if system.card.condition != Condition::Absent {
        mounts.push(("vfat", BLOCK_BYTES, CARD_BLOCKS, used, ROOT));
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
    Job::prints(format!("{header}{rows}"))
}

/// NuttX keeps to a smaller unit for as long as the number has four digits.
fn with_unit(bytes: u64) -> String {
    let scaled = [(bytes, 'B'), (bytes >> 10, 'K'), (bytes >> 20, 'M')];
    let (number, unit) =
        scaled.into_iter().find(|(it, _)| *it < 9999).unwrap_or((bytes >> 30, 'G'));
    format!("{number}{unit}")
}

pub fn ls(arguments: &[&str], system: &mut System) -> Job {
    let path = arguments.iter().find(|word| !word.starts_with('-')).unwrap_or(&"/");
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
    listing.map_or_else(|errno| failure("ls: stat", errno), Job::prints)
}

pub fn cat(arguments: &[&str], system: &mut System) -> Job {
    let file = system.card.read(last(arguments)).map(String::from_utf8_lossy);
    file.map_or_else(|errno| failure("cat: open", errno), Job::prints)
}

pub fn mkdir(arguments: &[&str], system: &mut System) -> Job {
    quiet("mkdir: mkdir", system.card.make_folder(last(arguments)))
}

pub fn rm(arguments: &[&str], system: &mut System) -> Job {
    let outcome = match arguments {
        ["-r", path] => system.card.remove_tree(path),
        _ => system.card.remove_file(last(arguments)),
    };
    quiet("rm: unlink", outcome)
}

pub fn rmdir(arguments: &[&str], system: &mut System) -> Job {
    quiet("rmdir: rmdir", system.card.remove_folder(last(arguments)))
}

fn last<'a>(arguments: &[&'a str]) -> &'a str {
    arguments.last().unwrap_or(&"")
}

fn quiet(call: &str, outcome: Result<(), Errno>) -> Job {
    outcome.map_or_else(|errno| failure(call, errno), |()| Job::silent())
}

fn failure(call: &str, errno: Errno) -> Job {
    Job::fails(format!("nsh: {call} failed: {errno}\n"))
}

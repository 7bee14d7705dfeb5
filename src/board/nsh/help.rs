//! `help`: the shell's own commands, then the programs that the firmware holds.

use std::collections::BTreeSet;

use super::{Unreadable, scan};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Help {
    pub commands: BTreeSet<String>,
}

impl Help {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let lines: Vec<_> = scan::lines(text).collect();
        // `Builtin Apps:` on NuttX, `Builtin Commands:` on POSIX.
        let is_help = lines.iter().any(|line| line.starts_with("Builtin "));
        let names = lines.iter().filter(|line| line.starts_with([' ', '\t']));
        let commands: BTreeSet<_> =
            names.flat_map(|line| line.split_whitespace()).map(str::to_owned).collect();
        if !is_help || commands.is_empty() {
            return Err(Unreadable { command: "help", missing: "list of builtin programs" });
        }
        Ok(Self { commands })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_come_from_both_lists_and_nowhere_else() {
        let help = Help::parse(
            "help\nhelp usage:  help [-v] [<cmd>]\n\n  echo  free\n\n\
             Builtin Apps:\n  sd_bench   top\nINFO  [logger] closed\nnsh> \x1b[K",
        );
        assert_eq!(Vec::from_iter(help.unwrap().commands), ["echo", "free", "sd_bench", "top"]);
    }
}

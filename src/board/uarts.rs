//! Which of a board's UARTs are its console and its I/O processor's. NuttX does not say, so a
//! board that we know is looked up. On any other, they are among those that PX4 does not offer as
//! serial ports.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::model::Uarts;

const KNOWN: &str = include_str!("../../assets/uarts.ron");

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Reserved {
    console: Option<u8>,
    io: Option<u8>,
}

/// `devices` is the output of `ls /dev`, and `script` is `rc.serial_port`
/// (`Tools/serial/rc.serial_port.jinja`).
pub(super) fn sort(devices: &str, script: &str, hw_arch: &str, has_io: bool) -> Uarts {
    let all = uarts_in(devices);
    let Some(Reserved { console, io }) = reserved_on(hw_arch) else {
        return Uarts { unlisted: &all - &uarts_in(script), all, ..Uarts::default() };
    };
    let present = |number: u8| all.get(&format!("/dev/ttyS{number}")).cloned();
    let console = console.and_then(present);
    let io_processor = io.and_then(present);
    let io_processor = io_processor.filter(|_| has_io);
    Uarts { all, is_known: true, console, io_processor, unlisted: BTreeSet::new() }
}

fn reserved_on(hw_arch: &str) -> Option<Reserved> {
    ron::from_str::<BTreeMap<&str, Reserved>>(KNOWN).ok()?.remove(hw_arch)
}

fn uarts_in(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter(|word| word.starts_with("ttyS")).map(|name| format!("/dev/{name}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEVICES: &str = "/dev:\n console\n ttyACM0\n ttyS0\n ttyS2\n ttyS4\n ttyS5\n";
    const SCRIPT: &str = "set SERIAL_DEV /dev/ttyS0\nset SERIAL_DEV /dev/ttyS5\n";

    #[test]
    fn a_known_board_is_looked_up_and_keeps_the_io_uart_only_with_an_io_processor() {
        let reserved = |hw_arch, has_io| {
            let Uarts { console, io_processor, unlisted, .. } =
                sort(DEVICES, SCRIPT, hw_arch, has_io);
            assert!(unlisted.is_empty());
            [console, io_processor].map(Option::unwrap_or_default)
        };
        assert_eq!(reserved("PX4_FMU_V6C", true), ["/dev/ttyS2", "/dev/ttyS4"]);
        assert_eq!(reserved("PX4_FMU_V6XRT", false), ["/dev/ttyS0", ""]);
        assert_eq!(reserved("MICOAIR_H743", false), ["", ""]);
    }

    #[test]
    fn on_another_board_they_are_among_those_that_px4_does_not_offer() {
        let unlisted = |script| Vec::from_iter(sort(DEVICES, script, "NEW", true).unlisted);
        assert_eq!(unlisted(SCRIPT), ["/dev/ttyS2", "/dev/ttyS4"]);
        assert_eq!(unlisted("").len(), 4);
    }
}

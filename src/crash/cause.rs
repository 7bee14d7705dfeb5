//! The kind of fault, from a Cortex-M's fault status registers (Armv7-M, section B3.2.15).

use super::Crash;

/// The bits of CFSR.
const CAUSES: [(u8, &str); 17] = [
    (0, "a jump to memory that may not be executed"),
    (1, "an access to protected memory"),
    (3, "a stack that could not be read on the return from an exception"),
    (4, "a stack that could not be written on the entry to an exception"),
    (5, "a stack that could not take the floating-point registers"),
    (8, "a jump to an address where there is no memory"),
    (9, "an access to an address where there is no memory"),
    (10, "a write to an address where there is no memory, a little before the program counter"),
    (11, "a bad stack pointer on the return from an exception"),
    (12, "a bad stack pointer on the entry to an exception"),
    (13, "a bad stack pointer while the floating-point registers were saved"),
    (16, "an undefined instruction"),
    (17, "a call through a bad or null function pointer"),
    (18, "a bad return from an exception"),
    (19, "a floating-point instruction while that unit is off"),
    (24, "an unaligned access"),
    (25, "a division by zero"),
];
/// The bit of CFSR that says that a register holds the address, and that register's names. PX4's
/// `mmfsr` and `bfsr` are really MMFAR and BFAR (`platforms/nuttx/src/px4/common/board_crashdump.c`).
const ADDRESSES: [(u8, [&str; 2]); 2] = [(7, ["mmfsr", "mmfar"]), (15, ["bfsr", "bfar"])];
/// NuttX ends each kind of fault with an assertion in its handler.
const HANDLERS: [(&str, &str); 4] = [
    ("hardfault.c", "a hard fault"),
    ("memfault.c", "a memory fault"),
    ("busfault.c", "a bus fault"),
    ("usagefault.c", "a usage fault"),
];

impl Crash {
    pub(super) fn is_assertion(&self) -> bool {
        self.handler().is_none()
    }

    pub(super) fn cause(&self) -> String {
        let Some(kind) = self.handler() else {
            return format!("an assertion failed at {}:{}", self.file, self.line);
        };
        let is_set = |bit: u8| self.register("cfsr").is_some_and(|cfsr| cfsr >> bit & 1 == 1);
        let causes = CAUSES.into_iter().filter(|(bit, _)| is_set(*bit)).map(|(_, cause)| cause);
        let causes = causes.collect::<Vec<_>>().join(", and ");
        let address = ADDRESSES.into_iter().filter(|(bit, _)| is_set(*bit));
        match address.flat_map(|(_, names)| names).find_map(|name| self.register(name)) {
            _ if causes.is_empty() => format!("{kind}, of a cause that the report does not give"),
            Some(address) => format!("{kind}, from {causes}: {address:#010x}"),
            None => format!("{kind}, from {causes}"),
        }
    }

    fn handler(&self) -> Option<&'static str> {
        HANDLERS.into_iter().find(|(file, _)| self.file.ends_with(file)).map(|(_, kind)| kind)
    }
}

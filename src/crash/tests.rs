//! Reports in both forms, and an ELF that is made here.

use proptest::prelude::*;

use super::{Crash, Elf};

pub const REPORT: &str = "\
[hardfault_log] -- 1970-01-01-00:00:02 Begin Fault Log --
 Type:Hard Fault in file:armv7-m/arm_hardfault.c at line: 173 running task: wq:rate_ctrl
 FW git-hash: 0123456789abcdef
 Build datetime: Jul  3 2026 06:44:49
 r8:0x00000000  sp:0x20000ff0 lr:0x08000025 pc:0x08000012
 xpsr:0x21000000 basepri:0x000000f0 control:0x00000004
 cfsr:0x00008200 hfsr:0x40000000  dfsr:0x00000000  mmfsr:0x00000000  bfsr:0x70000000
 IRQ stack:
  sp:     0x20009550 Valid
  bottom: 0x200092b8
 User stack:
  sp:     0x20000ff0 Invalid
  bottom: 0x20001000
  size:   0x000007d0
User sp memory region, stack pointer lies outside of stack
0x20001004 0x08000029
0x20001000 0x00000000<-- User sp top
0x20000ffc 0x08000015
0x20000ff8 0x08000025
0x20000ff0 0x00000002<-- User sp
0x20000fec 0x08000029
[hardfault_log] -- 1970-01-01-00:00:02 END Fault Log --
";

pub const DUMP: &str = "\
HW arch: PX4_FMU_V6X\r
PX4 git-hash: 0123456789abcdef\r
arm_hardfault: \tCFSR: 02000000 HFSR: 40000000 DFSR: 00000000 BFAR: 70000000 AFSR: 00000000
up_assert: Assertion failed at file:armv7-m/arm_hardfault.c line: 173 task: navigator
arm_registerdump: IP: 00000000 SP: 20000fe8 LR: 0800002d  PC: 08000012
arm_dump_stack: User Stack:
arm_dump_stack: sp:     20000fe8
arm_stackdump: 20000fe0: 08000029 00000000 00000002 08000025
";

/// Has `inner` at 0x08000010 and `outer` at 0x08000020, which makes two calls.
fn elf(strings: &str) -> Vec<u8> {
    let words = |words: &[u32]| words.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>();
    let mut code = vec![0; 0x20];
    code.extend([0xff, 0xf7, 0xf6, 0xff, 0, 0, 0x98, 0x47, 0, 0, 0, 0]);
    code.extend(strings.bytes());
    code.resize(0x80, 0);
    let names = b"\0inner\0_ZN3Foo5outerEv\0\0";
    let symbols = words(&[0, 0, 0, 0, 1, 0x0800_0011, 16, 0x1_0012, 7, 0x0800_0021, 12, 0x1_0012]);
    let sections = [
        [0; 10],
        [0, 1, 6, 0x0800_0000, 52, 0x80, 0, 0, 4, 0],
        [0, 2, 0, 0, 52 + 0x80, 48, 3, 1, 4, 16],
        [0, 3, 0, 0, 52 + 0x80 + 48, 24, 0, 0, 1, 0],
    ];
    let header = words(&[0x28_0002, 1, 0, 0, 52 + 0x80 + 48 + 24, 0, 52, 40 << 16, 0x3_0004]);
    let identity = b"\x7fELF\x01\x01\x01\0\0\0\0\0\0\0\0\0";
    [&identity[..], &header, &code, &symbols, names, &words(sections.as_flattened())].concat()
}

fn decode(report: &str, strings: &str) -> Result<String, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), elf(strings)).unwrap();
    let (facts, decoded) = Crash::all_in(report)[0].facts(Some(&Elf::open(file.path()).unwrap()));
    let lines: Vec<_> = facts.iter().map(|(label, value)| format!("{label}: {value}")).collect();
    decoded.map(|()| lines.join("\n")).map_err(|error| error.to_string())
}

#[test]
fn a_report_gives_the_task_the_cause_and_the_callers() {
    insta::assert_snapshot!(decode(REPORT, "0123456789abcdef\0Jul  3 2026\x0006:44:49").unwrap(), @r"
    Task: wq:rate_ctrl
    Fault: a hard fault, from an access to an address where there is no memory: 0x70000000
    Stack: it has overflowed its 2000 B by 16 B
    Registers: pc 0x08000012, lr 0x08000025, sp 0x20000ff0, xpsr 0x21000000, cfsr 0x00008200, hfsr 0x40000000
    Git hash: 0123456789abcdef
    Built: Jul  3 2026 06:44:49
    ELF: it has this firmware's git hash and build time
    Program counter: 0x08000012 inner
    Link register: 0x08000025 Foo::outer()
    Likely caller: 0x08000025 Foo::outer()
    ");
}

#[test]
fn the_elf_of_another_commit_or_another_build_is_refused() {
    assert!(decode(REPORT, "fedcba\0Jul  3 2026\x0006:44:49").unwrap_err().contains("git hash"));
    let error = decode(REPORT, "0123456789abcdef\0Jul  3 2026\x0006:44:50").unwrap_err();
    assert!(error.contains("not built on Jul  3 2026 at 06:44:49"), "{error}");
}

#[test]
fn a_dump_on_the_debug_uart_takes_its_firmware_from_the_boot_before_it() {
    let decoded = decode(DUMP, "0123456789abcdef").unwrap();
    assert!(
        decoded.contains("navigator\nFault: a hard fault, from a division by zero\n"),
        "{decoded}"
    );
    assert!(decoded.ends_with("inner\nLikely caller: 0x08000025 Foo::outer()"), "{decoded}");
    assert!(decode(&DUMP.replace("PX4 git", ""), "").unwrap().contains("NOT CHECKED"));
}

#[test]
fn an_assertion_names_its_line_in_each_wording() {
    for heading in [
        " Type:Assertion failed in file:src/a.c at line: 18 running task: gps",
        "up_assert: Assertion failed at file:src/a.c line: 18 task: gps",
        "_assert: Assertion failed panic: at file: src/a.c:18 task: gps process: gps 0x800",
    ] {
        let crashes = Crash::all_in(heading);
        assert_eq!(crashes[0].to_string(), "in the task gps: an assertion failed at src/a.c:18");
    }
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn a_real_report_is_read() {
    let path = crate::testing::corpus::folder("nsh/hardfault_log/v1.6.0-fmu-v4pro-1.txt");
    let crashes = Crash::all_in(&std::fs::read_to_string(path).unwrap());
    assert_eq!(crashes[0].task.as_deref(), Some("hardfault_log"));
    assert_eq!(
        (crashes[0].register("pc"), crashes[0].register("sp")),
        (Some(0x0803_8224), Some(0x2002_9d38))
    );
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn lines_in_any_order_never_panic(
        picks in prop::collection::vec((any::<prop::sample::Index>(), ".{0,3}"), 0..40),
    ) {
        let lines: Vec<_> = REPORT.lines().chain(DUMP.lines()).collect();
        let text: String = picks.iter().flat_map(|(it, junk)| [*it.get(&lines), junk, "\n"]).collect();
        for crash in Crash::all_in(&text) {
            prop_assert!(crash.facts(None).0.iter().all(|(_, value)| !value.contains('\x1b')));
        }
    }
}

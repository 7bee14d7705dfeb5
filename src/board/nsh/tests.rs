//! All parsers against output from real boards, and against noise.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use proptest::prelude::*;

use super::*;
use crate::testing::corpus;

/// The commands whose parsers accept `text`, under their names in the corpus.
fn accepted_as(text: &str) -> Vec<&'static str> {
    let verdicts = [
        ("dmesg", BootLog::parse(text).is_ok()),
        ("free", Memory::parse(text).is_ok()),
        ("help", Help::parse(text).is_ok()),
        ("i2cdetect", I2cScan::parse(text).is_ok()),
        ("ifconfig", Ethernet::parse(text).is_ok()),
        ("mixer-status", Mixer::parse(text).is_ok()),
        ("mtd-status", MtdStatus::parse(text).is_ok()),
        ("uavcan-status", CanStatus::parse(text).is_ok()),
        ("listener", Listener::parse(text).is_ok()),
        ("logger-status", LoggerStatus::parse(text).is_ok()),
        ("mavlink-status", MavlinkStatus::parse(text).is_ok()),
        ("mount", Mounts::parse(text).is_ok()),
        ("param-show", ParamShow::parse(text).is_ok()),
        ("perf", Perf::parse(text).is_ok()),
        ("sd_bench", SdBench::parse(text).is_ok()),
        ("sd_stress", SdStress::parse(text).is_ok()),
        ("serial_test", SerialTest::parse(text).is_ok()),
        ("top", Top::parse(text).is_ok()),
        ("uorb-top", Topics::parse(text).is_ok()),
        ("ver-all", Version::parse(text).is_ok()),
        ("work_queue-status", WorkQueues::parse(text).is_ok()),
    ];
    verdicts.into_iter().filter_map(|(command, accepted)| accepted.then_some(command)).collect()
}

/// Every capture of `command`.
fn captures(command: &str) -> Vec<String> {
    let entries = corpus::folder("nsh").join(command).read_dir().unwrap();
    let texts =
        entries.map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap()).collect::<Vec<_>>();
    assert!(!texts.is_empty(), "there is no capture of {command}");
    texts
}

/// Every capture of `command` must pass the assertions in `summary`. Those that are `known`, by
/// file name, must also give that summary.
fn expect(command: &str, summary: impl Fn(&str) -> String, known: &[(&str, &str)]) {
    for text in captures(command) {
        summary(&text);
    }
    for (name, expected) in known {
        let path = corpus::folder("nsh").join(command).join(format!("{name}.txt"));
        assert_eq!(summary(&fs::read_to_string(path).unwrap()), *expected, "{name}");
    }
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn real_output_is_accepted_by_its_own_parser_alone() {
    for (command, expected) in [
        // A boot log starts with `ver all`, and any log line could be from a boot log.
        ("dmesg", &["dmesg", "ver-all"][..]),
        ("logger-status", &["dmesg", "logger-status"]),
        ("free", &["free"]),
        ("mavlink-status", &["mavlink-status"]),
        ("perf", &["perf"]),
        ("top", &["top"]),
        ("uorb-top", &["uorb-top"]),
        ("ver-all", &["ver-all"]),
        ("work_queue-status", &["work_queue-status"]),
    ] {
        for text in captures(command) {
            assert_eq!(accepted_as(&text), expected, "{text}");
        }
    }
}

#[test]
fn a_missing_command_is_accepted_by_none() {
    for text in ["", "nsh> \x1b[K", "top once\nnsh: top: command not found\nnsh> \x1b[K"] {
        assert_eq!(accepted_as(text), [""; 0], "{text}");
    }
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn real_boot_logs_are_fatal_only_on_broken_boards() {
    let summary = |text: &str| {
        let log = BootLog::parse(text).unwrap();
        let mut broken: Vec<_> = log.fatal().filter_map(|line| line.breakage).collect();
        broken.dedup();
        format!("{broken:?}")
    };
    expect(
        "dmesg",
        summary,
        &[
            ("v1.11.2-cubeorange-1", "[]"),
            ("v1.15.1-fmu-v6c-1", "[]"),
            ("v1.16.0-cuav-7-nano-1", "[]"),
            ("v1.17.0-p224-vio-v1-1", "[Parameters, Dataman]"),
            ("v1.17.0-p224-vio-v1-2", "[Card, Dataman, Card]"),
        ],
    );
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn real_versions_are_read() {
    let summary = |text: &str| {
        let found = Version::parse(text).unwrap();
        assert!(found.guid.and(found.mcu).and(found.build_time).and(found.os_version).is_some());
        let texts = [found.hw_arch, found.version, found.branch, found.variant];
        format!("{:.10}|{}", found.git_hash, texts.map(Option::unwrap_or_default).join("|"))
    };
    let expected = [
        (
            "v1.11.2-cubeorange-1",
            "8583f1da30|CUBEPILOT_CUBEORANGE|1.11.2 0 (17498624)|v1.11.2_w_rc_sysid|",
        ),
        ("v1.15.1-fmu-v6c-1", "93eef0c787|PX4_FMU_V6C|Release 1.15.1 (17760767)||default"),
        ("v1.15.4-fmu-v6c-1", "99c40407ff|PX4_FMU_V6C|Release 1.15.4 (17761535)||default"),
        (
            "v1.16.0-cuav-7-nano-1",
            "eae80c15ac|CUAV_7_NANO|Release 1.16.0 (17826047)|v1.16.0|sunray300",
        ),
        (
            "v1.17.0-p224-vio-v1-1",
            "fa4fc3170a|P224_VIO_V1|Release 0.0.0 (255)|codex/px4-v1.17.0|default",
        ),
    ];
    expect("ver-all", summary, &expected);
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn real_task_lists_are_read_and_attempts_merge() {
    let summary = |text: &str| {
        let top = Top::parse(&text.repeat(2)).unwrap();
        assert_eq!(Some(top.tasks.len()), top.total_tasks);
        let tightest = top.tasks.iter().min_by_key(|task| task.stack_left()).unwrap();
        let idle = top.idle_percent.unwrap();
        let uptime = top.uptime_s.unwrap();
        format!("{} {idle} {uptime} {} {}", top.tasks.len(), tightest.name, tightest.stack_left())
    };
    let expected = [
        ("v1.11.2-cubeorange-1", "25 76.7 21.326 Idle Task 312"),
        ("v1.13dev-fmurt1062-1", "24 20.05 441.946 wq:rate_ctrl 380"),
        ("v1.15.1-fmu-v6c-1", "24 62.96 235.021 log_writer_file 396"),
        ("v1.16.0-cuav-7-nano-1", "31 58.87 336.982 log_writer_file 468"),
    ];
    expect("top", summary, &expected);
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn real_memory_and_logger_states_are_read() {
    let memory = "Memory { total: 961840, used: 264224, free: 697616, largest: 468720 }";
    expect(
        "free",
        |text| format!("{:?}", Memory::parse(text).unwrap()),
        &[("v1.17.0-p224-vio-v1-1", memory)],
    );
    let idle = "LoggerStatus { running: true, log_path: None, dropouts: None }";
    expect(
        "logger-status",
        |text| format!("{:?}", LoggerStatus::parse(text).unwrap()),
        &[("v1.17.0-p224-vio-v1-1", idle)],
    );
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn real_work_queues_are_read_and_attempts_merge() {
    let summary = |text: &str| {
        let found = WorkQueues::parse(&text.repeat(2)).unwrap();
        assert_eq!(Some(found.queues.len()), found.total);
        let items: Vec<_> = found.queues.iter().flat_map(|queue| &queue.items).collect();
        let gyro = items.iter().find(|item| item.name == "vehicle_angular_velocity").unwrap();
        format!("{} {} {}", found.queues.len(), items.len(), gyro.rate_hz)
    };
    expect(
        "work_queue-status",
        summary,
        &[("v1.11.0-ants-fmu-v4-1", "7 17 813.1"), ("v1.17.0-fmu-v6xrt-1", "12 37 400")],
    );
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn real_counters_are_read() {
    let summary = |text: &str| {
        let counters = Perf::parse(text).unwrap().counters;
        let errors: u64 = counters.iter().filter(|c| c.counts_errors()).map(|c| c.events).sum();
        format!("{} {errors}", counters.len())
    };
    expect(
        "perf",
        summary,
        &[
            ("v1.11.2-cubeorange-1", "89 7"),
            ("v1.15.1-fmu-v6c-1", "123 0"),
            ("v1.16.0-cuav-7-nano-1", "118 0"),
        ],
    );
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn real_topic_rates_are_read() {
    let summary = |text: &str| {
        let rates = Topics::parse(text).unwrap().rates;
        format!("{} {} {}", rates.len(), rates["sensor_accel#0"], rates["sensor_accel#1"])
    };
    expect(
        "uorb-top",
        summary,
        &[("unknown-unknown-1", "13 242 249"), ("v1.11.0-ants-fmu-v4-1", "23 813 751")],
    );
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn real_mavlink_instances_are_read_and_attempts_merge() {
    let summary = |text: &str| {
        let instances = MavlinkStatus::parse(&format!("{text}\n{text}")).unwrap().instances;
        let last = instances.last().unwrap();
        let tx = last.tx_bytes_per_s.unwrap();
        let errors = last.tx_error_bytes_per_s.unwrap();
        format!("{} {} {tx:.1} {errors}", instances.len(), last.device().unwrap_or("UDP"))
    };
    let expected = [
        ("unknown-unknown-sik-1", "1 /dev/ttyS1 1285.0 0"),
        ("unknown-unknown-usb-1", "2 /dev/ttyACM0 21612.3 0"),
        ("unknown-visbot-owl3-1", "3 UDP 0.0 52.9"),
        ("v1.17.0-p224-vio-v1-1", "2 /dev/ttyACM0 21154.8 0"),
        ("v1.8-fmu-v5-1", "3 /dev/ttyS2 436.0 0"),
    ];
    expect("mavlink-status", summary, &expected);
}

/// What its own parser makes of a live capture. `None` for a command that has no parser.
fn summary_of(line: &str, text: &str) -> Option<Result<String, Unreadable>> {
    let debug = |found: &dyn std::fmt::Debug| format!("{found:?}");
    Some(match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["dmesg"] => BootLog::parse(text).map(|log| {
            let broken: BTreeSet<_> = log.fatal().map(|it| debug(&it.breakage.unwrap())).collect();
            format!("whole: {}, broken: {broken:?}", log.is_whole)
        }),
        ["free"] => Memory::parse(text).map(|it| debug(&it)),
        ["help"] => Help::parse(text).map(|help| {
            let has = ["cp", "time", "free", "sd_bench"].map(|it| help.commands.contains(it));
            debug(&(help.commands.len(), has))
        }),
        ["listener", _] => Listener::parse(text).map(|heard| {
            let samples = heard.instances.values();
            debug(&samples.map(|it| (it.fields.len(), it.age_s().is_some())).collect::<Vec<_>>())
        }),
        ["logger", "status"] => LoggerStatus::parse(text).map(|it| debug(&it)),
        ["mavlink", "status"] => MavlinkStatus::parse(text)
            .map(|it| debug(&it.instances.iter().map(Instance::device).collect::<Vec<_>>())),
        ["mount"] => Mounts::parse(text).map(|it| debug(&it.storage().collect::<Vec<_>>())),
        ["param", "show", _] => ParamShow::parse(text).map(|it| debug(&it.params)),
        ["perf"] => Perf::parse(text).map(|it| debug(&it.counters.len())),
        ["sd_bench", "-r", ..] => SdBench::parse(text).map(|it| {
            let delays = (it.worst_write_ms(), it.worst_fsync_ms());
            debug(&(it.write_kb_per_s, it.read_kb_per_s, delays, it.cannot_open))
        }),
        ["sd_stress", "-r", ..] => SdStress::parse(text).map(|it| debug(&it)),
        ["serial_test", "-p", ..] => SerialTest::parse(text).map(|it| debug(&it)),
        ["top", "once"] => {
            Top::parse(text).map(|it| debug(&(it.tasks.len(), it.total_tasks, it.idle_percent)))
        }
        ["uorb", "top", ..] => {
            Topics::parse(text).map(|it| debug(&(it.rates.len(), it.rates["sensor_gyro#0"])))
        }
        ["ver", "all"] => {
            Version::parse(text).map(|it| format!("{:.10} {}", it.git_hash, it.version.unwrap()))
        }
        ["work_queue", "status"] => {
            WorkQueues::parse(text).map(|it| debug(&(it.queues.len(), it.total)))
        }
        _ => return None,
    })
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn what_three_releases_sent_on_nuttx_is_read() {
    let mut programs = BTreeSet::new();
    let known = include_str!("known_captures.txt").lines().filter_map(|row| row.split_once(": "));
    let mut known: BTreeMap<_, _> = known.collect();
    for (path, capture) in corpus::live_captures() {
        let Some((line, text)) = capture.split_once('\n') else { continue };
        let Some(summary) = summary_of(line, text) else { continue };
        programs.extend(line.split(' ').next().map(str::to_owned));
        let name = path.display().to_string().replace('\\', "/");
        // A capture that is not listed has only to be read.
        match known.remove(&*name) {
            Some(expected) => {
                assert_eq!(summary.unwrap_or_else(|it| it.to_string()), expected, "{name}");
            }
            None => assert!(summary.is_ok(), "{name}: {summary:?}"),
        }
    }
    assert_eq!(programs.len(), 16, "{programs:?}");
    assert!(known.is_empty(), "these captures are gone: {known:?}");
}

/// Pieces of real output, so that noise gets past the first test of each parser.
const PIECES: &str = "\n|\n|\n| |    |: |:|/|(|)|[|]|] : |\x1b[K|\x1b]|é|0|7|-1|nan|4294967295|\
    99999999999999999999|total used free largest|Umem:|TOPIC NAME INST RATE|TOPIC: a|Instance |\
    instance #|tx|B/s|__|wq:a| Hz 1 us| events|ERROR [dataman]|Run|time:|Avg : |KB/s|iteration |\
    took 1 us: FAIL|count for this session: rx=|PX4 git-hash: |Log file: |Builtin |Uptime:|\
    70: |-- |Link encap:Ethernet|inet addr:|Param prefix: |Channel |func: |value: |Timer |name:|\
    Flash Geometry of instance |CAN1 status:|RX frames: | OK ";

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn noise_is_read_alike_with_either_line_ending_and_never_panics(
        pieces in prop::collection::vec(
            prop::sample::select(PIECES.split('|').collect::<Vec<_>>()), 0..60,
        ),
        noise in "\\PC{0,20}",
    ) {
        let text = pieces.concat() + &noise;
        prop_assert_eq!(accepted_as(&text), accepted_as(&text.replace('\n', "\r\n")));
    }
}

//! Logs that are whole, cut, corrupt and real.

use std::fs;
use std::time::Duration;

use proptest::prelude::*;

use super::{LogError, Summary, summarise, write_csv};
use crate::model::LogReport;

fn record(kind: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&(body.len() as u16).to_le_bytes()[..], &[kind], &body].concat()
}

fn data(id: u8, seconds: u64, fields: &[u8]) -> Vec<u8> {
    record(b'D', &[&[id, 0], &(seconds * 1_000_000).to_le_bytes(), fields])
}

fn load(seconds: u64, share: f32) -> Vec<u8> {
    data(0, seconds, [share, 0.25].map(f32::to_le_bytes).as_flattened())
}

/// It starts at 1 s.
fn definitions() -> Vec<u8> {
    [
        [&b"ULog\x01\x12\x35\x01"[..], &1_000_000_u64.to_le_bytes()].concat(),
        record(b'B', &[&[0; 40]]),
        record(b'I', &[b"\x17uint32_t ver_sw_release\xff\x04\x0f\x01"]),
        record(b'F', &[b"cpuload:uint64_t timestamp;float load;float ram_usage;"]),
        record(b'F', &[b"vehicle_status:uint64_t timestamp;uint8_t nav_state;uint8_t arming_state;uint8_t[6] _padding0;"]),
        record(b'F', &[b"task_stack_info:uint64_t timestamp;uint16_t stack_free;char[6] task_name;"]),
        record(b'F', &[b"sensor_baro:uint64_t timestamp;uint32_t error_count;pair[2] pairs;"]),
        record(b'F', &[b"pair:int8_t a;"]),
        record(b'P', &[b"\x09int32_t A\0\0\0\0"]),
        record(b'A', &[b"\0\0\0cpuload"]),
        record(b'A', &[b"\0\x01\0vehicle_status"]),
        record(b'A', &[b"\0\x02\0task_stack_info"]),
        record(b'A', &[b"\x01\x03\0sensor_baro"]),
    ]
    .concat()
}

pub fn log() -> Vec<u8> {
    [
        definitions(),
        load(2, 0.25),
        data(1, 2, &[4, 1]),
        data(2, 2, b"\x40\x01=ekf2\0"),
        data(2, 2, b"\x00\x02gps\0\0\0"),
        data(3, 2, &[5, 0, 0, 0, 0xff, 2]),
        record(b'O', &[&[30, 0]]),
        record(b'L', &[b"4", &2_500_000_u64.to_le_bytes(), b"low \x1b[2Jbattery"]),
        data(1, 3, &[3, 2]),
        data(3, 3, &[7, 0, 0, 0, 0, 0]),
        load(4, 0.75),
    ]
    .concat()
}

fn read(bytes: &[u8]) -> Summary {
    Summary::of(bytes).unwrap()
}

fn fact<'a>(report: &'a LogReport, label: &str) -> &'a str {
    &report.facts.iter().find(|(name, _)| name == label).unwrap().1
}

#[test]
fn a_whole_log_is_put_into_words() {
    let summary = read(&log());
    assert!(summary.flaw().is_none());
    assert_eq!(summary.duration, Duration::from_secs(3));
    let report = summary.report();
    for (label, value) in [
        ("Firmware", "v1.15.4"),
        ("Dropouts", "1, of 30 ms in all; the longest is 30 ms"),
        ("CPU load", "50.0% on average, 75.0% at most"),
        ("Least spare stack", "320 B, in =ekf2"),
        ("Sensor errors", "sensor_baro 1 error_count: 2 in this log, 7 since boot"),
        ("Clipping", "not logged"),
    ] {
        assert_eq!(fact(&report, label), value);
    }
    let modes: Vec<_> = report.modes.iter().map(|line| line.text.as_str()).collect();
    assert_eq!(modes, ["Hold mode", "Mission mode", "armed"]);
    assert_eq!((report.messages[0].seconds, &*report.messages[0].text), (1.5, "low battery"));
}

#[test]
fn a_log_that_is_cut_is_read_up_to_the_cut() {
    let log = log();
    for missing in 1..load(0, 0.0).len() {
        let summary = read(&log[..log.len() - missing]);
        assert!(matches!(summary.flaw(), Some(LogError::Cut(_))));
        assert_eq!(summary.data_messages, 7);
    }
    assert!(matches!(read(&definitions()).flaw(), Some(LogError::Empty)));
}

#[test]
fn reading_goes_on_after_corrupt_bytes() {
    let stunted = [record(b'A', &[&[0]]), record(b'P', &[]), record(b'D', &[&[0, 0, 1]])];
    for junk in [vec![0; 1536], vec![0xff; 700], data(9, 1, &[])].into_iter().chain(stunted) {
        let summary = read(&[log(), junk.clone(), load(9, 0.5)].concat());
        assert!(matches!(summary.flaw(), Some(LogError::Corrupt(at)) if at == log().len() as u64));
        assert_eq!((summary.data_messages, summary.damage.skipped_bytes), (9, junk.len() as u64));
    }
}

#[test]
fn formats_that_would_never_end_are_corrupt() {
    for format in ["x:x a;", "x:y[60000] a;", "x:uint64_t[9000] a;", "x:char[99999999999] a;"] {
        let nested = [record(b'F', &[b"y:z[60000] b;"]), record(b'F', &[b"z:"])].concat();
        let bomb = [record(b'F', &[format.as_bytes()]), record(b'A', &[b"\0\x09\0x"])].concat();
        let summary = read(&[log(), nested, bomb].concat());
        assert!(matches!(summary.flaw(), Some(LogError::Corrupt(_))), "{format}");
    }
}

#[test]
fn what_is_no_readable_log_is_named() {
    assert!(matches!(Summary::of(&b""[..]), Err(LogError::NotUlog)));
    assert!(matches!(Summary::of(&b"ULogEnc\x01        "[..]), Err(LogError::Encrypted)));
    let mut newer = log();
    newer[16 + 3 + 8] = 2;
    assert!(matches!(Summary::of(&newer[..]), Err(LogError::TooNew)));
}

#[test]
fn each_topic_becomes_a_table_that_a_spreadsheet_cannot_run() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.ulg");
    fs::write(&path, log()).unwrap();
    let written = write_csv(&path, &folder.path().join("out"), |name| name != "cpuload").unwrap();
    assert_eq!(written, ["vehicle_status", "task_stack_info", "sensor_baro"]);
    let tables = ["vehicle_status_0", "task_stack_info_0", "sensor_baro_1"]
        .map(|name| fs::read_to_string(folder.path().join(format!("out/{name}.csv"))).unwrap());
    assert_eq!(
        tables,
        [
            "timestamp,nav_state,arming_state\n2000000,4,1\n3000000,3,2\n",
            "timestamp,stack_free,task_name\n2000000,320,'=ekf2\n2000000,512,gps\n",
            "timestamp,error_count,pairs[0].a,pairs[1].a\n2000000,5,-1,2\n3000000,7,0,0\n",
        ]
    );
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn real_logs_read_as_they_do_in_pyulog() {
    let corpus = crate::testing::corpus::folder("ulog");
    for (name, contents, dropouts, crashes) in [
        (
            "v1.11.2-cubeorange-1.ulg",
            "70 topic instances, 14604 data messages, 980 parameters, 3 text messages",
            1,
            0,
        ),
        (
            "v1.6.0-fmu-v4pro-1.ulg",
            "20 topic instances, 6852 data messages, 750 parameters, 1 text messages",
            0,
            3,
        ),
    ] {
        let summary = summarise(&corpus.join(name)).unwrap();
        let report = summary.report();
        assert!(summary.flaw().is_none(), "{name}");
        assert_eq!((fact(&report, "Contents"), summary.dropouts), (contents, dropouts));
        assert_eq!(report.facts.iter().filter(|(label, _)| label == "Crash").count(), crashes);
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn damage_never_panics_or_invents_data(
        damage in prop::collection::vec((0..log().len(), any::<u8>()), 1..6),
    ) {
        let mut log = log();
        for (at, byte) in damage {
            log[at] = byte;
        }
        if let Ok(summary) = Summary::of(&log[..]) {
            prop_assert!(summary.data_messages <= 8 && !summary.report().facts.is_empty());
        }
    }
}

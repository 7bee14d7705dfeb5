use std::fs;

use tempfile::TempDir;

use super::*;
use crate::model::{Exit, GATE, Measurement, MeasurementKind, Outcome};
use crate::report::samples::{record, run};

fn ledger() -> (TempDir, Ledger) {
    let folder = tempfile::tempdir().unwrap();
    let ledger = Ledger::at(folder.path().join("new").join(FILE_NAME));
    ledger.prepare().unwrap();
    (folder, ledger)
}

fn attempt(serial: &str, guid: &str, verdict: Verdict, failures: &[&str]) -> Attempt {
    let some = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    Attempt {
        started: "2026-08-06T10:11:12Z".to_owned(),
        guid: some(guid).as_deref().map(Into::into),
        verdict,
        failures: failures.iter().map(|&failure| failure.to_owned()).collect(),
        ..Attempt::begin("left", "quick", some(serial))
    }
}

fn shift() -> Vec<Attempt> {
    vec![
        attempt("A", "aa", Verdict::Unfinished, &[]),
        attempt("A", "aa", Verdict::Pass, &[]),
        attempt("B", "", Verdict::Fail, &["preflight/connect"]),
        attempt("B", "bb", Verdict::Fail, &["storage_stress/sd_bench"]),
        attempt("", "bb", Verdict::Pass, &[]),
        attempt("C", "cc", Verdict::Fail, &["storage_stress/sd_bench"]),
        attempt("C", "cc", Verdict::Fail, &["storage_stress/sd_bench"]),
        attempt("D", "dd", Verdict::Error, &["preflight/journal"]),
        Attempt { is_virtual: true, ..attempt("V", "ee", Verdict::Pass, &[]) },
    ]
}

#[test]
fn wherever_a_record_is_torn_nothing_else_is_lost() {
    let (_folder, ledger) = ledger();
    let begun = attempt("Ä1", "aa", Verdict::Unfinished, &[]);
    ledger.append(&begun).unwrap();
    let kept = fs::read(&ledger.path).unwrap().len();
    ledger.append(&Attempt { verdict: Verdict::Pass, ..begun.clone() }).unwrap();
    assert_eq!(ledger.read().unwrap().attempts[0].verdict, Verdict::Pass);
    let whole = fs::read(&ledger.path).unwrap();
    let next = attempt("B", "bb", Verdict::Fail, &[]);
    let inside_a_letter = whole.iter().rposition(|byte| !byte.is_ascii()).unwrap();
    for cut in [kept + 1, inside_a_letter, whole.len() - 2] {
        fs::write(&ledger.path, &whole[..cut]).unwrap();
        ledger.append(&next).unwrap();
        let expected = Contents { attempts: vec![begun.clone(), next.clone()], damaged: vec![2] };
        assert_eq!(ledger.read().unwrap(), expected);
    }
    fs::write(&ledger.path, &whole[..9]).unwrap();
    assert_eq!(ledger.prepare().unwrap().damaged, [1]);
}

#[test]
fn lines_that_share_a_ledger_lose_nothing() {
    let (_folder, ledger) = ledger();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| shift().iter().for_each(|attempt| ledger.append(attempt).unwrap()));
        }
    });
    let Contents { attempts, damaged } = ledger.read().unwrap();
    assert_eq!((attempts.len(), damaged.len()), (4 * shift().len(), 0));
}

#[test]
fn a_file_that_an_editor_saved_reads_the_same_and_any_other_is_refused() {
    let (_folder, ledger) = ledger();
    ledger.append(&shift()[1]).unwrap();
    let clean = ledger.read().unwrap();
    let text = fs::read_to_string(&ledger.path).unwrap();
    fs::write(&ledger.path, format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))).unwrap();
    assert_eq!(ledger.read().unwrap(), clean);
    let newer = text.replace("\"version\":1", "\"version\":2");
    for (saved, cause) in [(newer.as_str(), "line 1 is version 2"), ("a,b\n", "something else")] {
        fs::write(&ledger.path, saved).unwrap();
        assert!(ledger.prepare().unwrap_err().to_string().contains(cause));
        assert_eq!(fs::read_to_string(&ledger.path).unwrap(), saved);
    }
}

#[test]
fn only_the_board_s_own_faults_fail_it() {
    for (check, exit, is_silent, verdict) in [
        ("connect", Exit::Setup, true, Verdict::Fail),
        ("connect", Exit::Setup, false, Verdict::Error),
        ("firmware_file", Exit::Setup, true, Verdict::Error),
        ("firmware_download", Exit::Failed, false, Verdict::Error),
        ("firmware_flash", Exit::Interrupted, false, Verdict::Fail),
    ] {
        let mut attempt = Attempt::default();
        attempt.judge(
            &run("aa", vec![record(GATE, Some(Outcome::Fail), &[check])]),
            exit,
            is_silent,
        );
        assert_eq!((attempt.verdict, attempt.failures), (verdict, vec![format!("{GATE}/{check}")]));
    }
}

#[test]
fn listings_of_the_firmware_stay_out_unless_they_have_limits() {
    let mut test = record("t", Some(Outcome::Pass), &[]);
    let mut attempt = Attempt::default();
    let figure = |name| Measurement::new(name, 1.0, "");
    let parameter = |name| figure(name).of_kind(MeasurementKind::Parameter);
    for it in [figure("boot time"), parameter("parameter A"), parameter("parameter B").at_most(2.0)]
    {
        test.measurements.push(it);
    }
    attempt.note(&run("aa", vec![test]));
    assert_eq!(
        attempt.measurements,
        [figure("t/boot time"), parameter("t/parameter B").at_most(2.0)]
    );
}

#[test]
fn yield_counts_each_board_by_its_first_verdict() {
    insta::assert_snapshot!(summary(&shift()).join("\n"), @r"
    Profile quick
      Attempts          8: 2 PASS, 4 FAIL, 1 ERROR, 1 UNFINISHED
      First-pass yield  33.3% (1 of 3)
      After retests     66.7% (2 of 3)
      Commonest failures, by boards
           2  storage_stress/sd_bench
           1  preflight/connect

    Profile quick, on VIRTUAL boards
      Attempts          1: 1 PASS
      First-pass yield  100.0% (1 of 1)
      After retests     100.0% (1 of 1)
    ");
}

#[test]
fn a_board_s_history_is_found_by_either_of_its_names() {
    let shift = shift();
    assert_eq!(of_board(&shift, "b"), shift[2..5]);
    assert_eq!(of_board(&shift, "BB"), shift[2..5]);
    assert_eq!(history(&shift[..1])[0], "2026-08-06T10:11:12Z [UNFINISHED] A (0.0s)");
}

#[test]
fn in_a_spreadsheet_formulas_stay_text_and_figures_stay_numbers() {
    let measurements = vec![Measurement::new("@t/bias", -0.5, "m")];
    let attempts = [Attempt { measurements, ..attempt("=1,2", "aa", Verdict::Pass, &[]) }];
    let mut table = Vec::new();
    csv(&attempts, &mut table).unwrap();
    let table = String::from_utf8(table).unwrap();
    assert!(table.contains(",'@t/bias (m)\n") && table.contains(",\"'=1,2\",aa,PASS,"), "{table}");
    assert!(table.ends_with(",-0.5\n"), "{table}");
}

#[test]
fn a_file_of_one_endless_line_or_of_nothing_but_damage_is_refused() {
    let (_folder, ledger) = ledger();
    fs::File::create(&ledger.path).unwrap().set_len(1 << 30).unwrap();
    assert!(ledger.read().unwrap_err().to_string().contains("line 1 is longer than the limit"));
    fs::write(&ledger.path, "{\n".repeat(10_001)).unwrap();
    assert!(ledger.read().unwrap_err().to_string().contains("lines are no records"));
}

#[test]
fn a_partial_attempt_is_no_retest() {
    let attempts = [Verdict::Fail, Verdict::Partial].map(|it| attempt("A", "aa", it, &[]));
    let summary = summary(&attempts).join("\n");
    assert!(summary.contains("1 PARTIAL") && summary.contains("retests     0.0% (0 of 1)"));
}

#[test]
fn statistics_count_a_retested_unit_once_and_the_pages_keep_text_as_text() {
    let unit = |serial: &str, amperes| {
        let mut attempt = attempt(serial, "aa", Verdict::Pass, &[]);
        attempt.production.operator = Some("<b>night shift".to_owned());
        attempt.measurements = vec![Measurement::new("jig/<i>", amperes, "A").at_most(0.5)];
        attempt
    };
    let attempts = [unit("1", 0.9), unit("1", 0.1), unit("2", 0.2), unit("3", 0.3)];
    let row = statistics(&attempts).pop().unwrap();
    assert_eq!(one_line(&row), "jig/<i> (A) 3 0.2 0.1 0.1 to 0.3 0.5 or less 1.00 none");
    let pages = line_page(&attempts).unwrap() + &unit_page(&attempts).unwrap();
    assert!(pages.contains("night shift") && !pages.contains("<b>") && !pages.contains("<i>"));
}

use super::*;
use crate::model::{Check, Measurement, Outcome, Override, Tolerated};
use crate::report::samples::{record, run};
use crate::text::Document;

fn passed(test: &str) -> TestRecord {
    record(test, Some(Outcome::Pass), &[])
}

fn slow_card() -> Results {
    run("B", vec![passed("soak"), record("storage", Some(Outcome::Fail), &["write", "fsync"])])
}

fn waivers(entries: &str) -> Result<Vec<Waiver>, String> {
    let document = Document::new("w.ron", format!("(version: 1, waivers: [\n{entries}\n])"));
    Waiver::all_in(&document).map_err(|error| error.to_string())
}

fn waiver(board: &str, check: &str, expires: &str) -> String {
    format!(r#"(board: "{board}", check: "{check}", reason: "old card", expires: "{expires}"),"#)
}

fn judged(runs: Vec<Results>, entries: &[String]) -> Signoff {
    let waivers = waivers(&entries.concat()).unwrap();
    let terms = Terms { waivers, today: "2026-08-10".to_owned(), ..Terms::default() };
    let named: Vec<_> = (1..).zip(runs).map(|(n, run)| (format!("run{n}"), run)).collect();
    Signoff::of(&named, &terms)
}

#[test]
fn a_boards_runs_add_up() {
    let runs = vec![
        run("A", vec![passed("soak"), record("flight", Some(Outcome::Skip), &[])]),
        run("A", vec![passed("flight")]),
    ];
    let signoff = judged(runs, &[]);
    assert!(signoff.is_granted());
    assert_eq!(signoff.rows[0].cells, ["PASS", "PASS"]);
}

#[test]
fn whatever_is_not_a_pass_on_this_firmware_blocks() {
    let changed = |change: fn(&mut Identity)| {
        let mut results = run("B", vec![passed("soak")]);
        change(results.identity.as_mut().unwrap());
        results
    };
    let cases = [
        (run("A", vec![record("soak", Some(Outcome::Fail), &["uptime"])]), "soak/uptime"),
        (run("A", vec![record("soak", None, &["uptime"])]), "soak/uptime"),
        (run("B", vec![record("soak", Some(Outcome::Skip), &[])]), "but SKIP"),
        (run("B", vec![record("soak", None, &[])]), "but UNFINISHED"),
        (run("B", vec![]), "but MISSING"),
        (changed(|board| board.is_virtual = true), "VIRTUAL"),
        (changed(|board| board.git_hash = "1234567".to_owned()), "other firmware"),
        (changed(|board| board.variant = Some("rover".to_owned())), "another build"),
        (Results::default(), "never reached a board"),
    ];
    for (second, wanted) in cases {
        let mut first = run("A", vec![passed("soak")]);
        first.identity.as_mut().unwrap().variant = Some("default".to_owned());
        let Signoff { blockers, .. } = judged(vec![first, second], &[]);
        assert!(blockers.len() == 1 && blockers[0].contains(wanted), "{wanted}: {blockers:?}");
    }
}

#[test]
fn an_optional_test_may_skip_but_not_fail() {
    for (outcome, granted) in [(Outcome::Skip, true), (Outcome::Fail, false)] {
        let mut results = run("A", vec![passed("soak"), record("radio", Some(outcome), &[])]);
        results.queue[0].required = true;
        assert_eq!(judged(vec![results], &[]).is_granted(), granted);
    }
}

#[test]
fn a_waiver_covers_only_its_board_check_and_days() {
    let write = waiver("b", "storage/write", "2026-08-10");
    let cases = [
        (waiver("px4_fmu_v6x", "storage / fsync", "2026-8-10"), "WAIVED"),
        (waiver("B", "storage", "2027-01-01"), "WAIVED"),
        (waiver("B", "storage/fsync", "2026-08-09"), "FAIL"),
        (waiver("A", "storage/fsync", "2027-01-01"), "FAIL"),
        (waiver("B", "soak/fsync", "2027-01-01"), "FAIL"),
    ];
    for (second, wanted) in cases {
        let signoff = judged(vec![slow_card()], &[write.clone(), second]);
        assert_eq!(signoff.rows[0].cells, ["PASS", wanted]);
        assert_eq!(signoff.is_granted(), wanted == "WAIVED");
    }
}

#[test]
fn waiving_a_check_does_not_finish_a_killed_test() {
    let killed = run("B", vec![record("storage", None, &["write"])]);
    assert!(!judged(vec![killed], &[waiver("B", "storage/write", "2027-01-01")]).is_granted());
}

#[test]
fn a_waiver_without_a_real_date_or_a_reason_is_refused() {
    for date in ["01/02/2027", "2027-02-30", "27-01-02", ""] {
        let error = waivers(&waiver("B", "soak", date)).unwrap_err();
        assert!(error.starts_with("w.ron:2: `expires`"), "{error}");
    }
    let unreasoned = waiver("B", "soak", "2027-01-01").replace("old card", " ");
    assert!(waivers(&unreasoned).unwrap_err().contains("reason"));
}

#[test]
fn the_matrix_keeps_a_boards_words_as_text() {
    let hostile = run("<img src=x>|[a](b)\x1b[2J", vec![passed("soak")]);
    let entries = [waiver("B", "storage", "2027-01-01"), waiver("B", "soak", "2020-01-01")];
    let signoff = judged(vec![slow_card(), hostile], &entries);
    let folder = tempfile::tempdir().unwrap();
    let [page, markdown] =
        signoff.save(folder.path()).unwrap().map(|path| std::fs::read_to_string(path).unwrap());
    assert!(page.contains(">WAIVED<") && !page.contains("<img") && !page.contains('\x1b'));
    insta::assert_snapshot!(markdown);
}

/// Holds one board's runs of these records to a profile of that one test.
fn held_to(test: &str, records: Vec<TestRecord>, waived: &[String]) -> Signoff {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("(version: 1, tests: [{test}])")).unwrap();
    let profile = Some(Profile::load(file.path()).unwrap());
    let terms = Terms { profile, waivers: waivers(&waived.concat()).unwrap(), ..Terms::default() };
    let named = |(n, record)| (format!("run{n}"), run("A", vec![record]));
    Signoff::of(&(1..).zip(records).map(named).collect::<Vec<_>>(), &terms)
}

#[test]
fn a_pass_on_looser_limits_blocks_and_every_override_is_listed() {
    const PROFILE: &str = r#"(test: "boot_health", options: {"min-free-ram": 40})"#;
    let with = |limit: u8| TestRecord {
        arguments: vec![format!("--min-free-ram={limit}")],
        ..passed("boot_health")
    };
    let loose = held_to(PROFILE, vec![with(0)], &[]);
    assert!(!loose.is_granted() && loose.rows[0].cells == ["PARTIAL"]);
    assert!(loose.markdown(std::path::Path::new("")).contains("run1: boot_health/min-free-ram"));
    assert!(!held_to(PROFILE, vec![passed("boot_health")], &[]).is_granted());

    let waived = [waiver("A", "boot_health/min-free-ram", "2027-01-01")];
    assert_eq!(held_to(PROFILE, vec![with(0)], &waived).rows[0].cells, ["WAIVED"]);
    let repeated = held_to(PROFILE, vec![with(0), with(40), with(50)], &[]);
    assert!(repeated.is_granted() && repeated.overrides.len() == 2);
}

#[test]
fn a_warn_only_that_the_profile_lacks_blocks() {
    let mut record = passed("boot_health");
    let [name, detail, reason] = ["cpu idle", "1 %", "busy"].map(str::to_owned);
    record.tolerated.push(Tolerated { name, detail, reason });
    let strict = held_to(r#"(test: "boot_health")"#, vec![record.clone()], &[]);
    assert!(!strict.is_granted() && strict.overrides[0].contains("warn_only"));
    let lenient = r#"(test: "boot_health", warn_only: {"CPU idle": "known"})"#;
    let lenient = held_to(lenient, vec![record], &[]);
    assert!(lenient.is_granted() && lenient.caveats[0].contains("cpu idle"));
}

#[test]
fn a_profiles_own_checks_must_have_been_made_to_its_limits() {
    const PROFILE: &str = r#"(test: "mine", checks: [Param(name: "A", max: 5)])"#;
    for (name, max, granted) in
        [("A", 5.0, true), ("A", 4.0, true), ("A", 9.0, false), ("B", 5.0, false)]
    {
        let mut record = passed("mine");
        let name = name.to_owned();
        let detail = String::new();
        record.measurements.push(Measurement::new(&name, 1.0, "").at_most(max));
        record.checks.push(Check { name, passed: true, detail, ..Check::default() });
        assert_eq!(held_to(PROFILE, vec![record], &[]).is_granted(), granted, "{max}");
    }
}

#[test]
fn without_a_profile_a_run_is_held_to_its_own() {
    let mut of_file = run("A", vec![passed("soak")]);
    of_file.profile = Some("ours.ron".to_owned());
    let [test, option, detail] = ["soak", "duration", "shorter"].map(str::to_owned);
    of_file.overrides.push(Override { test, subject: Some(option), detail, loosens: true });
    assert!(!judged(vec![of_file], &[]).is_granted());

    let mut cut = run("A", vec![passed("soak")]);
    let [test, detail] = ["mine", "left out"].map(str::to_owned);
    cut.required = vec!["soak".to_owned(), test.clone()];
    cut.overrides.push(Override { test, subject: None, detail, loosens: true });
    assert!(judged(vec![cut], &[]).blockers[0].contains("mine: required, but MISSING"));

    let short = TestRecord { arguments: vec!["--duration=60".to_owned()], ..passed("soak") };
    let plain = run("A", vec![short]);
    assert!(
        !judged(vec![Results { profile: Some("soak".into()), ..plain.clone() }], &[]).is_granted()
    );
    let unheld = judged(vec![plain], &[]);
    assert!(unheld.is_granted());
    assert_eq!(unheld.overrides, ["run1: soak/duration: `60` instead of `3600`"]);
}

#[test]
fn a_required_type_of_board_must_have_been_run() {
    let mut on_v6x = run("A", vec![passed("soak")]);
    on_v6x.identity.as_mut().unwrap().hw_arch = Some("PX4_FMU_V6X".to_owned());
    let boards = ["px4_fmu-v6x", "PX4_FMU_V6X", "px4_fmu-v6"].map(str::to_owned).into();
    let signoff =
        Signoff::of(&[("run1".to_owned(), on_v6x)], &Terms { boards, ..Terms::default() });
    assert_eq!(signoff.blockers, ["no board of the type px4_fmu-v6 was run on this firmware"]);
}

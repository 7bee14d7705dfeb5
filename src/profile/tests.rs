use proptest::prelude::*;

use super::*;

fn parsed(text: &str) -> Result<Profile, String> {
    file::parse("p", &Document::new("p.ron", text)).map_err(|error| error.to_string())
}

fn with_entry(entry: &str) -> Result<Profile, String> {
    parsed(&format!("(\n version: 1,\n tests: [(\n{entry}\n\n)],\n)"))
}

fn names(tests: &[PlannedTest]) -> Vec<&str> {
    tests.iter().map(|test| test.kind.name()).collect()
}

#[test]
fn every_built_in_profile_is_ready_to_run() {
    for (name, _) in BUILT_IN {
        let profile = Profile::load(Path::new(&name.to_uppercase())).unwrap();
        assert_eq!(profile.name, name);
        assert!(profile.tests.iter().all(|test| test.job().is_ok()), "{name}");
    }
}

#[test]
fn options_become_the_tests_own_flags() {
    let entry =
        r#"test: "Reboot-Loop", options: {"iterations": 3 /* few */, "cycle_timeout": "7.5"}"#;
    let arguments = with_entry(entry).unwrap().tests[0].arguments();
    assert_eq!(arguments, ["--iterations=3", "--cycle-timeout=7.5"]);
}

#[test]
fn a_warning_keeps_its_reason_whatever_the_letter_case() {
    let entry = r#"test: "boot_health", warn_only: {" Stack  Margin": "known on rev A"}"#;
    let test = with_entry(entry).unwrap().tests.remove(0);
    assert_eq!(test.warn_only.reason_for("stack margin"), Some("known on rev A"));
    assert_eq!(test.warn_only.reason_for("cpu load"), None);
}

#[test]
fn a_mistake_names_file_line_and_nearest_name() {
    let cases = [
        (r#"test: "rebot_loop""#, "the nearest is `reboot_loop`"),
        (r#"test: "reboot_loop", requierd: true"#, "the nearest is `required`"),
        (r#"test: "reboot_loop", options: {"iteration": 1}"#, "the nearest is `iterations`"),
        (r#"test: "reboot_loop", options: {"iterations": 0}"#, "invalid value '0'"),
        (r#"test: "reboot_loop", options: {"iterations": 1, "Iterations": 2}"#, "set twice"),
        (r#"test: "soak", warn_only: {"cpu load": " "}"#, "and a reason"),
        (r#"test: "soak", warn_only: {"cpu load": true}"#, "and a reason"),
        (r#"test: "soak", warn_only: {"cpu load": "a", "CPU load": "b"}"#, "twice"),
        (r#"test: "reboot_loop" required: true"#, "comma"),
    ];
    for (entry, wanted) in cases {
        let error = with_entry(entry).unwrap_err();
        assert!(error.starts_with("p.ron:4: ") && error.contains(wanted), "{error}");
    }
    let unknown = Profile::load(Path::new("relase")).unwrap_err().to_string();
    assert!(unknown.ends_with("the nearest is `release`"), "{unknown}");
}

#[test]
fn every_example_is_ready_to_run() {
    for name in ["own-checks", "power-switch", "ready-to-ship"] {
        let profile = Profile::load(Path::new(&format!("profiles/examples/{name}.ron"))).unwrap();
        assert!(profile.tests.iter().all(|test| test.job().is_ok()), "{name}");
    }
}

#[test]
fn a_check_that_is_dangerous_or_cannot_work_is_refused_on_its_line() {
    for (check, wanted) in [
        (r#"Nsh(name: "a", command: "free; commander arm -f")"#, "arms the board"),
        (r#"Nsh(name: "a", command: "time sh spin.sh")"#, "through a script"),
        (r#"Nsh(name: "a", command: "free\ncommander\tarm")"#, "one line"),
        (r#"Nsh(name: "a", command: "free", pattern: "(")"#, "unclosed group"),
        (r#"Nsh(name: "a", command: "free", pattern: "Umem", min: 1)"#, "in (brackets)"),
        (r#"Nsh(name: "a", command: "free", timeout: -1)"#, "`timeout`"),
        (r#"Nsh(name: "a", command: "free", may_fail: true)"#, "nothing is checked"),
        (r#"Nsh(name: "a", command: "free", patern: "x")"#, "the nearest is `pattern`"),
        (r#"Topic(name: "a", topic: "x; reboot", field: "x", min: 1)"#, "`topic`"),
        (r#"Param(name: "A")"#, "give `min`"),
        (r#"Param(name: "A", min: 2, max: 1)"#, "above"),
        (r#"Param(name: "A", min: NaN)"#, "finite"),
        (r#"Param(name: "A", min: 1), Param(name: "A", max: 2)"#, "two checks"),
        (r#"Host(name: "a", command: "relay on")"#, "`[`"),
        (r#"Host(name: "a", command: ["relay"], power: Off)"#, "left switched off"),
        (r#"Question(name: "a")"#, "there is no `Question`"),
        ("", "`checks` is empty"),
    ] {
        let error = with_entry(&format!("test: \"mine\", checks: [{check}]")).unwrap_err();
        assert!(error.starts_with("p.ron:4: ") && error.contains(wanted), "{error}");
    }
    let taken = with_entry(r#"test: "Soak", checks: [Param(name: "A", min: 1)]"#);
    assert!(taken.unwrap_err().contains("is taken"));
}

#[test]
fn a_newer_version_is_named_before_its_unknown_fields() {
    assert!(parsed("Profile(new: 1, version: 2)").unwrap_err().contains("it is version 2"));
    assert!(parsed("(tests: [])").unwrap_err().contains("`version`"));
    assert!(parsed("(version: 1, tests: [])").unwrap_err().contains("is empty"));
}

#[test]
fn patterns_are_refused_before_they_fill_the_memory() {
    let refusal = |pattern: &str| {
        let checks = (0..500)
            .map(|n| format!(r#"Nsh(name: "{n}", command: "free", pattern: r"{pattern}"),"#));
        let text = format!(
            r#"(version: 1, tests: [(test: "own", checks: [{}])])"#,
            checks.collect::<String>()
        );
        file::parse("f", &Document::new("f", text)).unwrap_err().to_string()
    };
    assert!(refusal(r"\w{100}").starts_with("f:1: the patterns compile to more than the limit"));
    assert!(refusal(&"a".repeat(2001)).contains("limit of 2000 bytes"));
}

#[test]
fn a_profile_cannot_grant_consent() {
    assert!(parsed(r#"(version: 1, allow_arming: true, tests: [(test: "soak")])"#).is_err());
    assert!(with_entry(r#"test: "flight_mission", options: {"allow-arming": true}"#).is_err());
}

#[test]
fn without_a_second_link_its_test_stays_only_if_required() {
    let mut profile =
        parsed(r#"(version: 1, tests: [(test: "link_forwarding"), (test: "soak")])"#).unwrap();
    assert_eq!(names(&profile.queue(true)), ["link_forwarding", "soak"]);
    assert_eq!(names(&profile.queue(false)), ["soak"]);
    profile.tests[0].required = true;
    assert_eq!(names(&profile.queue(false)), ["link_forwarding", "soak"]);
}

#[test]
fn marks_and_line_endings_do_not_change_a_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for ending in ["\r\n", "\r"] {
        std::fs::write(&file, format!("\u{feff}{}", BUILT_IN[0].1.replace('\n', ending))).unwrap();
        let saved = Profile::load(file.path());
        let clean = Profile::load(Path::new(BUILT_IN[0].0));
        assert_eq!(names(&saved.unwrap().tests), names(&clean.unwrap().tests));
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded())]
    #[test]
    fn a_profile_cut_short_is_refused(length in 0..BUILT_IN[1].1.trim_end().len()) {
        let text: String = BUILT_IN[1].1.chars().take(length).collect();
        prop_assert!(parsed(&text).unwrap_err().starts_with("p.ron"));
    }
}

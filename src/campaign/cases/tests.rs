use std::fs;

use proptest::prelude::*;
use tempfile::TempDir;

use super::*;

const CURRENT: &str = "{ \"FAULT_CASE\": [\r\n\
    {\"CaseID\": 7, \"Component\": \"电机\", \"ControlSequence\": \"2,1\", \"TestStatus\" :\"UnFinished\"},\r\n\
    {\"CaseID\": 3, \"FaultID\": 123450, \"ControlSequence\": \"2,2\"}\r\n\
    ], \"TEST_CASE\": \"3\", \"VISION\": \"On\", \"mine\": 1.50 }";

fn saved(content: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("db.json");
    fs::write(&path, content).unwrap();
    (folder, path)
}

fn read(content: &str) -> Result<CaseFile, InputError> {
    CaseFile::read(&saved(content).1)
}

fn finish(file: &CaseFile, id: CaseId) -> Result<(), InputError> {
    let result = [&id.to_string(), "0", "", "", "", "Is_Fall: No"].map(String::from);
    file.format.finish(&file.path, id, &result)
}

#[test]
fn cases_keep_their_ids_and_order() {
    let file = read(CURRENT).unwrap();
    assert_eq!(file.cases.iter().map(|case| case.id).collect::<Vec<_>>(), [7, 3]);
    assert_eq!(file.cases[1].labels.fault_id, "123450");
    assert_eq!((file.selection.as_deref(), file.vision), (Some("3"), true));
}

#[test]
fn every_dialect_reads_back_what_was_exported() {
    let file = read(CURRENT).unwrap();
    for dialect in [Dialect::Current, Dialect::Legacy, Dialect::Keyed] {
        let again = read(&file.export(dialect)).unwrap();
        assert_eq!(again.format, Format::Json(dialect));
        assert_eq!(again.cases[1].sequence, "2,2");
        assert_eq!(again.cases[1].labels, file.cases[1].labels);
    }
    assert_eq!(file.lost_in(Format::Json(Dialect::Keyed), false), ["TEST_CASE", "VISION"]);
    assert!(file.lost_in(Format::Json(Dialect::Current), false).is_empty());
}

#[test]
fn importing_twice_updates_rows_in_place() {
    let (folder, path) = saved(CURRENT);
    let mut file = CaseFile::read(&path).unwrap();
    let library = folder.path().join("case.db");
    assert_eq!(file.import_into(&library), Ok(Imported { added: 2, updated: 0, is_legacy: false }));
    file.cases[0].sequence = "'); DROP TABLE TEST_CASE; --".into();
    assert_eq!(file.import_into(&library), Ok(Imported { added: 0, updated: 2, is_legacy: false }));
    assert_eq!(CaseFile::read(&library).unwrap().cases[0], file.cases[0]);
}

#[test]
fn a_library_gains_the_status_and_a_result() {
    let (folder, path) = saved(CURRENT);
    let library = folder.path().join("case.db");
    CaseFile::read(&path).unwrap().import_into(&library).unwrap();
    finish(&CaseFile::read(&library).unwrap(), 3).unwrap();
    let cases = CaseFile::read(&library).unwrap().cases;
    assert_eq!([&cases[0].status, &cases[1].status], [UNFINISHED, FINISHED]);
    let results = rusqlite::Connection::open(library).unwrap();
    let row = results.query_one("SELECT CaseID, TestResult FROM TEST_RESULT", [], |r| r.try_into());
    assert_eq!(row, Ok((3, "Is_Fall: No".to_owned())));
}

/// A library as another program made it, with one case.
fn foreign_library(folder: &TempDir, id_type: &str, options: &str, id: &str) -> PathBuf {
    let path = folder.path().join("foreign.db");
    let columns: Vec<_> = CURRENT_FIELDS.iter().map(|(name, _)| *name).collect();
    let sql = format!(
        "CREATE TABLE TEST_CASE (CaseID {id_type}, {}) {options};
        INSERT INTO TEST_CASE (CaseID, ControlSequence) VALUES ({id}, '2,1')",
        columns.join(", ")
    );
    rusqlite::Connection::open(&path).unwrap().execute_batch(&sql).unwrap();
    path
}

#[test]
fn a_row_is_found_however_its_id_is_stored() {
    for (id_type, options, id) in [
        ("TEXT", "", "'3.0'"),
        ("TEXT", "", "'003'"),
        ("", "", "3.0"),
        ("INTEGER", "", "x'03000000'"),
        ("INTEGER PRIMARY KEY", "WITHOUT ROWID", "3"),
    ] {
        let (folder, path) = saved(CURRENT);
        let library = foreign_library(&folder, id_type, options, id);
        let imported = CaseFile::read(&path).unwrap().import_into(&library);
        assert_eq!(imported, Ok(Imported { added: 1, updated: 1, is_legacy: false }), "{id}");
        finish(&CaseFile::read(&library).unwrap(), 3).unwrap();
        let case = &CaseFile::read(&library).unwrap().cases[0];
        assert_eq!((case.id, &*case.sequence, &*case.status), (3, "2,2", FINISHED), "{id}");
    }
}

#[test]
fn an_import_that_would_leave_the_library_unreadable_changes_nothing() {
    let (folder, path) = saved(CURRENT);
    let library = foreign_library(&folder, "INTEGER", "", "1");
    let trigger =
        "CREATE TRIGGER t AFTER INSERT ON TEST_CASE BEGIN UPDATE TEST_CASE SET CaseID = 1; END";
    rusqlite::Connection::open(&library).unwrap().execute_batch(trigger).unwrap();
    let refusal = CaseFile::read(&path).unwrap().import_into(&library).unwrap_err();
    assert!(refusal.to_string().contains("nothing was imported"), "{refusal}");
    assert_eq!(CaseFile::read(&library).unwrap().cases.len(), 1);
}

#[test]
fn a_library_that_is_cut_short_is_called_that() {
    let folder = TempDir::new().unwrap();
    let library = foreign_library(&folder, "INTEGER", "", "1");
    let whole = fs::read(&library).unwrap();
    fs::write(&library, &whole[..whole.len() - 100]).unwrap();
    assert!(CaseFile::read(&library).unwrap_err().to_string().contains("cut short"));
}

#[test]
fn an_unknown_key_gets_one_warning() {
    let file = read(&CURRENT.replace("\"CaseID\"", "\"Subsistem\": 1, \"CaseID\"")).unwrap();
    let expected = [
        "the key `mine` is unknown, and is ignored",
        "case 7: the key `Subsistem` is unknown, and is ignored; it may be meant for Subsystem",
    ];
    assert_eq!(file.warnings, expected);
}

#[test]
fn write_back_changes_one_value_in_any_encoding() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for encode in encodings {
        let (_folder, path) = saved(encode(CURRENT));
        finish(&CaseFile::read(&path).unwrap(), 7).unwrap();
        assert_eq!(fs::read(&path).unwrap(), encode(&CURRENT.replace(UNFINISHED, FINISHED)));
    }
}

#[test]
fn writers_at_the_same_time_lose_no_status() {
    let cases = (1..=8).map(|id| format!(r#""{id}": {{"ControlSequence": "2,1"}}"#));
    let (_folder, path) = saved(format!("{{{}}}", cases.collect::<Vec<_>>().join(",")));
    let file = &CaseFile::read(&path).unwrap();
    std::thread::scope(|scope| {
        for id in 1..=8 {
            scope.spawn(move || finish(file, id).unwrap());
        }
    });
    assert!(CaseFile::read(&path).unwrap().cases.iter().all(|case| case.status == FINISHED));
}

#[test]
fn a_bad_file_is_refused_by_place_and_cause() {
    for (content, cause) in [
        ("{\n\"FAULT_CASE\": [,]}", "valid JSON: expected value at line 2"),
        (r#"{"VisionSensors": []}"#, "its key `VisionSensors` is not a case ID"),
        (r#"{"1": {"ControlSequence": ""}, "1": {"ControlSequence": ""}}"#, "have the CaseID 1"),
        (r#"{"1": {"CaseID": 2}}"#, "its key is 1, but its CaseID is 2"),
        (r#"{"1": {"ControlSequnce": ""}}"#, "case 1 on line 1: it has no ControlSequence"),
        (r#"{"1": {"ControlSequence": "", "controlsequence": ""}}"#, "given again"),
        (r#"{"FAULT_CASE": [], "VISION": "maybe"}"#, "must be on or off"),
        (r#"{"FAULT_CASE": [], "VISON": "on"}"#, "no key `VISON`; it is spelt VISION"),
        (r#"{"FAULT_CASE": [], "TEST_CASES": "3"}"#, "it is spelt TEST_CASE"),
        (&format!("{{\"FAULT_CASE\": [{}0]}}", "0,".repeat(500_000)), "limit of 500000 values"),
        (r#"{"FAULT_CASE": []}"#, "holds no cases"),
    ] {
        let refusal = read(content).unwrap_err().to_string();
        assert!(refusal.contains("db.json: ") && refusal.contains(cause), "{refusal}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn any_label_survives_export(label in "\\PC{0,20}|[\"\\\\{}:,\\[\\]]{0,8}") {
        let mut file = json::parse(Path::new(""), CURRENT).unwrap();
        file.cases[0].labels.fault_mode = label;
        let again = json::parse(Path::new(""), &file.export(Dialect::Keyed)).unwrap();
        prop_assert_eq!(&again.cases[0], &file.cases[0]);
    }
}

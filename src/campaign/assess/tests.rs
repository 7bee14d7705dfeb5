use super::notation::{Decimal, Delimiter};
use super::profust::crash_score;
use super::*;
use crate::text::InputError;

fn parse_column(text: &str, column: usize) -> Result<Column, InputError> {
    series::parse_column(text.to_owned(), column, Notation::default())
}

fn health(quantity: Quantity, samples: &[f64]) -> Vec<f64> {
    Indicator::standard(quantity).health(Signal { samples, rate_hz: 10.0, target: 2.0 })
}

#[test]
fn health_falls_with_the_error_from_the_target() {
    // Errors of 0, 0.09 (the third bound) and 4 (past the last).
    let h = health(Quantity::Pos, &[2.0, 2.0, 2.0, 2.0, 2.3, 2.3, 4.0, 4.0]);
    assert_eq!(h.iter().map(|&h| rounded(h, 6)).collect::<Vec<_>>(), [1.0, 0.7, 0.28]);
}

#[test]
fn a_steady_rate_is_healthy_whatever_its_size() {
    assert_eq!(health(Quantity::Ang, &[5.0; 8]), [1.0; 3]);
}

#[test]
fn bad_values_weigh_more_than_good_ones() {
    let series = |good| [vec![1.0; good], vec![0.05]].concat();
    let score = |good| Score::of(&[(1.0, series(good))]).unwrap();
    assert_eq!(score(11).level, Level::Catastrophic);
    assert_eq!(score(12), Score { score: 0.525, level: Level::Unaffected });
}

#[test]
fn indicators_count_by_their_weights() {
    let score = Score::of(&[(1.0, vec![1.0]), (3.0, vec![0.5])]);
    assert_eq!(score, Some(Score { score: 0.625, level: Level::Medium }));
    assert_eq!(Score::of(&[(1.0, vec![])]), None);
}

#[test]
fn a_harder_crash_scores_lower() {
    assert_eq!([0.0, 1.0, 10.0, 207.98].map(crash_score).to_vec(), [0.1, 0.099, 0.086, 0.0]);
}

#[test]
fn a_recording_reads_the_same_as_a_spreadsheet_saves_it() {
    for text in [
        "0,1.5\n0,2\n0,3",
        "0,1\n0,1.5\n0,2\n0,3",
        "Flight 1\r\n\r\nt;x\r\n0;1,5\r\n;\r\n0; 2\r\n0;\"3\"\r\n",
    ] {
        assert_eq!(parse_column(text, 1).unwrap().samples, [1.5, 2.0, 3.0]);
    }
}

#[test]
fn a_title_that_holds_numbers_is_no_sample_and_a_sample_beside_a_word_is_no_title() {
    let read = |top: &str| {
        let found = parse_column(&format!("{top}\n0,1.5,up\n1,2,up\n2,3,up"), 1).unwrap();
        (found.titles, found.samples.len())
    };
    assert_eq!([",0,1", "Rate,125", "Rate,125\nt,7,mode"].map(read), [(1, 3), (1, 3), (2, 3)]);
    assert_eq!(read("0,125,down"), (0, 4));
}

#[test]
fn a_hole_in_a_recording_is_named() {
    let refusal = |text, column| parse_column(text, column).unwrap_err().to_string();
    assert_eq!(refusal("1,2\n1,\n1,2", 1), "line 2, column 1: `` is not a number");
    assert_eq!(refusal("1,2\n1,NaN\n1,2", 1), "line 2, column 1: `NaN` is not a number");
    let first_is_missing = "n/a,0.1,0.2\n1,0.1,0.2\n2,0.1,0.2\n3,0.1,0.2";
    assert_eq!(refusal(first_is_missing, 0), "line 1, column 0: `n/a` is not a number");
    assert!(refusal("1.5,a\n2,\"b\n3,c\n4,d", 0).starts_with("line 2 opens a `\"`"));
    assert_eq!(refusal("1,2", 2), "line 1 has no column 2: it has 2, counted from 0");
}

#[test]
fn a_recording_that_could_be_read_two_ways_is_refused_until_the_flags_settle_it() {
    for (text, delimiter) in [
        ("1,5\n-2,25\n3,0", None),
        ("1,5\r-2,25\r+3", None),
        ("Roll rate, rad/s\n1,5\n-22,5E-01\n3,0", None),
        ("1,5  0,1\n-2,25 0,2\n 3,0  0,3", Some(Delimiter::Space)),
        ("1,5|0,1\n-2,25|0,2\n3,0|0,3", Some(Delimiter::Pipe)),
        ("1,500\t1\n-2,250\t2\n3,000\t3", None),
    ] {
        let refusal = parse_column(text, 0).unwrap_err().to_string();
        assert!(refusal.ends_with("--delimiter and --decimal"), "{text}: {refusal}");
        let notation = Notation { delimiter, decimal: Some(Decimal::Comma) };
        let read = series::parse_column(text.to_owned(), 0, notation).unwrap();
        assert_eq!(read.samples, [1.5, -2.25, 3.0], "{text}");
    }
}

#[test]
fn uneven_rows_and_mixed_marks_are_refused() {
    for (text, cause) in [
        ("0,1;0,2\n0,3;0,4\n0,5;0,6\n0,7", "line 4 has 1 column, but line 1 has 2"),
        ("0,1;1\n0.3;2\n0,5;3", "both points and commas"),
        ("1.234;0,5\n2.345;0,6\n3.456;0,7", "decimals or thousands"),
        ("1.234,5\n2.345,6\n999,7", "decimal commas"),
        ("0,012,0,5\n0,345,0,6\n0,678,0,7", "decimal commas"),
    ] {
        let refusal = parse_column(text, 0).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{text}: {refusal}");
    }
    assert_eq!(parse_column("4,5,6\n5,6,7\n6,7,8", 0).unwrap().samples, [4.0, 5.0, 6.0]);
}

#[test]
fn a_scoring_file_is_checked() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |indicator: &str| {
        std::fs::write(&file, format!("(version: 1, indicators: [({indicator})])")).unwrap();
        Scoring::read(file.path()).map_err(|refusal| refusal.to_string())
    };
    assert_eq!(read("quantity: Vel, target: -2").unwrap().indicators[0].target, Some(-2.0));
    let unordered = read("quantity: Pos, bounds: [0, 2, 1, 3, 4]").unwrap_err();
    assert!(
        unordered.ends_with("indicator 1: its bounds must be five rising numbers that start at 0")
    );
    assert!(read("quantity: Pos, wieght: 2").unwrap_err().contains("wieght"));
}

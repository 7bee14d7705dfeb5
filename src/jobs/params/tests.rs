use proptest::prelude::*;

use super::role::Role;
use super::*;
use crate::model::Identity;
use crate::protocol::params::Value;
use crate::text::Document;

fn parsed(text: &str) -> Result<ParamFile, String> {
    ParamFile::parse(Document::new("f", text)).map_err(|error| error.to_string())
}

fn reals(text: &str) -> Vec<String> {
    let shown =
        |it: &file::Entry| format!("{}={}", it.name, it.value_like(Value::real(0.0)).unwrap());
    parsed(text).unwrap().entries.iter().map(shown).collect()
}

#[test]
fn both_formats_read_alike_however_they_were_saved() {
    for text in [
        "# Vehicle-Id Component-Id Name Value Type\n1\t1\tA_B\t0.500000000000000000\t9\n1\t1\tC\t-3\t6\n",
        "7 1 A_B 5e-1 9\r\n\r\n7 1 C -3.000 9\r\n7 154 gimbal.tilt 1 6",
        "#NOTE: a copter\nA_B,0.5\nC,-3 # why\nC,-3.0\n",
        "#!/bin/sh\nparam set-default A_B 0.5 # H\u{fffd}he\n\tparam set C -3 fail\n",
        "Name;Value\r\"a_b\";\"0.5\";;\r c  -3 \r",
    ] {
        assert_eq!(reals(text), ["A_B=0.5", "C=-3"], "{text}");
    }
}

#[test]
fn a_mistake_names_its_line_and_cause() {
    for (line, cause) in [
        ("B,0,5", "decimal point"),
        ("1\t1\tB\t0,5\t9", "decimal point"),
        ("1\t1\tB\t4", "found 4 field(s)"),
        ("1\t1\tB\t45,5", "decimal point"),
        ("1,1,B,\"45,6\"", "decimal point"),
        ("param set B 4,5", "decimal point"),
        ("param set B", "`param set NAME VALUE`"),
        ("param reset B", "only `param set`"),
        ("B\u{fffd},1", "not UTF-8"),
        ("B,", "found 1 field(s)"),
        ("B,value", "is not a number"),
        ("B,fast", "`fast`, is not a number"),
        ("1\t1\tB\t0.5\t6", "an integer's type"),
        ("1\t1\tB\t1\t66", "the type"),
        ("SEVENTEEN_LETTERS,1", "up to 16"),
        ("1\t1", "is not a name"),
        ("a,2", "already 1, on line 1"),
    ] {
        let error = parsed(&format!("A,1\r\n{line}\n")).unwrap_err();
        assert!(error.starts_with("f:2: ") && error.contains(cause), "{error}");
    }
    assert!(parsed("# empty\n").unwrap_err().contains("no parameter"));
}

#[test]
fn an_integer_takes_no_fraction_and_no_overflow() {
    let as_integer =
        |number| parsed(&format!("A,{number}")).unwrap().entries[0].value_like(Value::Int(0));
    assert_eq!(as_integer("16777217.0"), Ok(Value::Int(16_777_217)));
    assert!(["0.5", "2147483648", "nan", "inf"].into_iter().all(|bad| as_integer(bad).is_err()));
}

#[test]
fn a_units_own_values_are_told_from_settings() {
    let roles =
        ["CAL_AIR_TUBELEN", "CAL_MAG1_XOFF", "SENS_BOARD_ROT", "COM_MODE3_HASH"].map(Role::of);
    assert_eq!(roles, [Role::Setting, Role::Calibration, Role::Setting, Role::Record]);
}

proptest! {
    #![proptest_config(crate::testing::seeded())]
    #[test]
    fn what_is_written_reads_back_bit_for_bit(int: i32, real in any::<u32>().prop_map(f32::from_bits)) {
        prop_assume!(!real.is_nan());
        let params = Params::from([("I".into(), Value::Int(int)), ("R".into(), Value::real(real))]);
        let file = parsed(&file::render(&params, 1, &Identity::default())).unwrap();
        let read = file.entries.iter().map(|it| (it.name.clone(), it.value_like(params[&it.name]).unwrap()));
        prop_assert_eq!(read.collect::<Params>(), params);
    }

    #[test]
    fn any_text_is_read_or_refused_by_name(text in "[A_1.e,;#\"\t\r\n é-]{0,40}") {
        prop_assert!(parsed(&text).err().is_none_or(|error| error.starts_with("f:")));
    }
}

//! `parameters.json`: what each parameter means, and which values it takes.

use serde::{Deserialize, Serialize};

use crate::protocol::params::Value;
use crate::text;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ParamTable {
    parameters: Vec<ParamInfo>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ParamInfo {
    name: String,
    short_desc: String,
    long_desc: String,
    units: String,
    /// The firmware's. An airframe can set another.
    default: Option<f64>,
    min: Option<f64>,
    max: Option<f64>,
    values: Vec<Choice>,
    bitmask: Vec<Bit>,
    pub reboot_required: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Choice {
    value: f64,
    description: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Bit {
    index: u8,
    description: String,
}

impl ParamTable {
    pub fn get(&self, name: &str) -> Option<&ParamInfo> {
        self.parameters.iter().find(|info| info.name == name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &ParamInfo)> {
        self.parameters.iter().map(|info| (info.name.as_str(), info))
    }
}

impl ParamInfo {
    pub fn summary(&self) -> String {
        text::one_line(&self.short_desc)
    }

    /// Whether each word of `query` is in the name or in what `info` says, in any case.
    pub fn is_found(name: &str, info: Option<&Self>, query: &str) -> bool {
        let [short, long] = info.map_or([""; 2], |it| [&it.short_desc, &it.long_desc]);
        let text = format!("{name} {short} {long}").to_lowercase();
        query.to_lowercase().split_whitespace().all(|word| text.contains(word))
    }

    pub fn differs_from_default(&self, value: Value) -> bool {
        self.default.is_some_and(|default| like(value, default).total_cmp(&value.as_f64()).is_ne())
    }

    /// The value with its unit, or with what it stands for.
    pub fn show(&self, value: Value) -> String {
        let shown = match self.choice(value) {
            Some(choice) => format!("{value} ({})", choice.description),
            None => format!("{value} {}", self.units),
        };
        text::one_line(&shown)
    }

    /// Why the documentation does not allow this value. It always allows the default, and the values
    /// that it lists, which often lie outside the range and mean "off".
    pub fn objection(&self, value: Value) -> Option<String> {
        let number = value.as_f64();
        if self.choice(value).is_some()
            || self.default.is_some() && !self.differs_from_default(value)
        {
            return None;
        }
        if let Some(range) = self.range() {
            let is_outside = self.min.is_some_and(|min| number < like(value, min))
                || self.max.is_some_and(|max| number > like(value, max));
            return is_outside.then(|| format!("{value} is outside the documented range, {range}"));
        }
        let listed: Vec<_> = self.values.iter().map(|choice| choice.value.to_string()).collect();
        (!listed.is_empty() && matches!(value, Value::Int(_)))
            .then(|| format!("{value} is not among the documented values, {}", listed.join(", ")))
    }

    /// All that is known, a paragraph at a time.
    pub fn describe(&self) -> Vec<String> {
        let terms = [
            Some(&self.units).filter(|it| !it.is_empty()).map(|unit| format!("Unit: {unit}.")),
            self.range().map(|range| format!("Range: {range}.")),
            self.default.map(|default| format!("Default: {default}.")),
            self.reboot_required.then(|| "A change takes effect after a reboot.".to_owned()),
        ];
        let terms = terms.into_iter().flatten().collect::<Vec<_>>().join(" ");
        let choices = self.values.iter().map(|it| format!("{}: {}", it.value, it.description));
        let bits = self.bitmask.iter().map(|it| format!("bit {}: {}", it.index, it.description));
        let paragraphs = [self.short_desc.clone(), terms, self.long_desc.clone()].into_iter();
        let paragraphs = paragraphs.chain(choices).chain(bits).map(|it| text::one_line(&it));
        paragraphs.filter(|paragraph| !paragraph.is_empty()).collect()
    }

    fn choice(&self, value: Value) -> Option<&Choice> {
        self.values.iter().find(|it| like(value, it.value).total_cmp(&value.as_f64()).is_eq())
    }

    fn range(&self) -> Option<String> {
        match (self.min, self.max) {
            (Some(min), Some(max)) => Some(format!("{min} to {max}")),
            (Some(min), None) => Some(format!("{min} or more")),
            (None, Some(max)) => Some(format!("{max} or less")),
            (None, None) => None,
        }
    }
}

/// `number` as the board would hold it in place of `value`: the float nearest to 0.1 is above 0.1.
fn like(value: Value, number: f64) -> f64 {
    if matches!(value, Value::RealBits(_)) { f64::from(number as f32) } else { number }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{damaged, seeded};

    fn info(json: &str) -> ParamInfo {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn a_limit_is_allowed_as_the_board_would_hold_it() {
        let gain = info(r#"{"min": 0.01, "max": 0.1, "default": -1}"#);
        for allowed in [0.01, 0.1, -1.0] {
            assert_eq!(gain.objection(Value::real(allowed)), None);
        }
        let objection = gain.objection(Value::real(0.11)).unwrap();
        assert_eq!(objection, "0.11 is outside the documented range, 0.01 to 0.1");
    }

    #[test]
    fn listed_values_are_the_only_ones_unless_there_is_a_range_too() {
        let values = r#""values": [{"value": -1, "description": "Off"}, {"value": 2, "description": "Return"}]"#;
        let listed = info(&format!("{{{values}}}"));
        assert!(listed.objection(Value::Int(1)).unwrap().ends_with("values, -1, 2"));
        assert_eq!(listed.show(Value::Int(2)), "2 (Return)");
        let ranged = info(&format!(r#"{{"min": 0, {values}}}"#));
        assert_eq!([1, -1].map(|it| ranged.objection(Value::Int(it))), [None, None]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn damaged_metadata_allows_its_own_default_and_gives_plain_lines(
            json in damaged(r#"{"shortDesc": "A gain", "units": "m", "default": 2, "min": 0, "max": 9,
                "values": [{"value": 1, "description": "On"}], "bitmask": [{"index": 3, "description": "GPS"}]}"#),
        ) {
            if let Ok(info) = serde_json::from_str::<ParamInfo>(&json) {
                let value = Value::real(info.default.unwrap_or(1.0) as f32);
                prop_assert!(info.default.is_none() || info.objection(value).is_none());
                let shown = info.describe().concat() + &info.show(value);
                prop_assert!(!shown.contains(char::is_control));
            }
        }
    }
}

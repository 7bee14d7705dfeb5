//! What the legacy dialect wants of a flight's log.

use serde_json::Value;

use super::{Case, CaseFile};

/// Each pattern matches names of CSV files, such as `*sensor_combined_0.csv`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LogChoice {
    /// From `testdata`: the files to keep. Without any, all are kept.
    pub kept: Vec<String>,
    /// From `InterestedLog`: the columns to put side by side.
    pub columns: Vec<(String, Vec<String>)>,
}

impl CaseFile {
    pub fn log_choice(&self, case: &Case) -> Option<LogChoice> {
        let kept = patterns(self.test_data.as_ref()).map(|(pattern, _)| pattern).collect();
        let choice = LogChoice { kept, columns: patterns(case.interested_log.as_ref()).collect() };
        (choice != LogChoice::default()).then_some(choice)
    }
}

fn patterns(map: Option<&Value>) -> impl Iterator<Item = (String, Vec<String>)> {
    map.and_then(Value::as_object).into_iter().flatten().map(|(pattern, columns)| {
        let columns = columns.as_array().map_or(std::slice::from_ref(columns), Vec::as_slice);
        let names = columns.iter().filter_map(Value::as_str).map(|name| name.trim().to_owned());
        (pattern.trim().to_owned(), names.collect())
    })
}

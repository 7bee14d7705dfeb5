//! What a script can ask for, as lines of JSON-RPC 2.0. `docs/scripts.md` describes each.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::Stop;
use crate::model::{BenchError, Better};

pub const VERSION: u32 = 1;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(tag = "method", content = "params", rename_all = "snake_case", deny_unknown_fields)]
pub enum Request {
    Hello {
        version: u32,
    },
    Shell {
        line: String,
        timeout: Option<f64>,
        #[serde(default)]
        may_fail: bool,
        /// It only reads, so it may be run again when the link loses some of its output.
        #[serde(default)]
        repeatable: bool,
    },
    Listen {
        topic: String,
        #[serde(default)]
        instance: u8,
        max_age: Option<f64>,
    },
    Param {
        name: String,
    },
    SetParam {
        name: String,
        value: f64,
        #[serde(default)]
        keep: bool,
    },
    List {
        path: String,
    },
    Get {
        path: String,
        out: PathBuf,
    },
    Put {
        file: PathBuf,
        path: String,
        #[serde(default)]
        keep: bool,
    },
    Reboot {},
    Power {
        action: PowerAction,
    },
    Ask {
        question: String,
    },
    Input {
        question: String,
    },
    Check {
        name: String,
        passed: bool,
        #[serde(default)]
        detail: String,
    },
    Measure {
        name: String,
        /// JSON has no NaN or infinity, so they come as null.
        value: Option<f64>,
        #[serde(default)]
        unit: String,
        min: Option<f64>,
        max: Option<f64>,
        better: Option<Better>,
    },
    Note {
        text: String,
    },
    /// The script has gone wrong, so there is no verdict.
    Error {
        text: String,
    },
    Skip {
        reason: String,
    },
    /// A part of the test was left out.
    Untested {
        name: String,
        reason: String,
    },
    /// Without this, a script that has its own connection is taken to have been killed.
    End {},
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PowerAction {
    Off,
    On,
    Cycle,
}

/// Why a request has no result.
#[derive(Debug, PartialEq, Eq)]
pub enum Fault {
    Malformed(String),
    /// A guard stands in its way, or it cannot be done on this bench. Nothing was done.
    Refused(String),
    Failed(BenchError),
}

impl From<BenchError> for Fault {
    fn from(error: BenchError) -> Self {
        Self::Failed(error)
    }
}

impl From<Stop> for Fault {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Error { error, .. } => Self::Failed(error),
            Stop::Skip(reason) => Self::Refused(reason),
            Stop::Failed | Stop::Exit(_) => Self::Failed(BenchError::board("a check has failed")),
        }
    }
}

/// A line's id and request. `None` for a line that is no JSON object, such as a script's own output.
pub fn read(line: &str) -> Option<(Value, Result<Request, Fault>)> {
    let Ok(Value::Object(mut fields)) = serde_json::from_str(line.trim_start_matches('\u{feff}'))
    else {
        return None;
    };
    let method = fields.remove("method")?;
    let params = fields.remove("params").filter(|it| !it.is_null()).unwrap_or_else(|| json!({}));
    let request = serde_json::from_value(json!({"method": method, "params": params}));
    let id = fields.remove("id").unwrap_or_default();
    Some((id, request.map_err(|error| Fault::Malformed(error.to_string()))))
}

pub fn reply(id: &Value, result: &Result<Value, Fault>) -> String {
    let (code, kind, message) = match result {
        Ok(result) => return json!({"jsonrpc": "2.0", "id": id, "result": result}).to_string(),
        Err(Fault::Malformed(cause)) => (-32600, "malformed", cause.clone()),
        Err(Fault::Refused(cause)) => (2, "refused", cause.clone()),
        Err(Fault::Failed(error @ BenchError::Host(_))) => (3, "host", error.to_string()),
        Err(Fault::Failed(error)) => (1, "board", error.to_string()),
    };
    let error = json!({"code": code, "message": message, "data": {"kind": kind}});
    json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string()
}

pub fn notification(method: &str, params: &Value) -> String {
    json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn a_mistyped_limit_is_refused_rather_than_left_out() {
        let line =
            r#"{"id": 7, "method": "measure", "params": {"name": "a", "value": 1, "maks": 0}}"#;
        let Some((id, Err(Fault::Malformed(cause)))) = read(line) else { panic!() };
        assert!(id == 7 && cause.contains("maks"), "{cause}");
        assert_eq!(read(r#"{"method": "end"}"#), Some((Value::Null, Ok(Request::End {}))));
        assert_eq!([read("testing..."), read("[1]"), read(r#"{"a": 1}"#)], [None, None, None]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_text_comes_back_on_one_line_under_its_id(id: String, method: String, text: String) {
            let line = json!({"id": id, "method": method, "params": {"text": text}}).to_string();
            let (id_read, request) = read(&line).unwrap();
            let answer = reply(&id_read, &request.map(|_| json!(text)));
            prop_assert!(!answer.contains('\n'));
            prop_assert_eq!(&serde_json::from_str::<Value>(&answer).unwrap()["id"], &json!(id));
        }
    }
}

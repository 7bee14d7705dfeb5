//! The checks and counters of one test that a profile has made warnings.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::text;

/// Each one's reason, by its name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WarnOnly(BTreeMap<String, String>);

impl WarnOnly {
    pub fn add(&mut self, name: &str, reason: &str) -> Result<(), String> {
        let key = key(name);
        let reason = text::one_line(reason);
        if key.is_empty() || reason.is_empty() {
            return Err("`warn_only` takes a check's or a counter's name, and a reason".to_owned());
        }
        match self.0.insert(key, reason) {
            Some(_) => Err(format!("`{name}` is in `warn_only` twice")),
            None => Ok(()),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn reason_for(&self, name: &str) -> Option<&str> {
        self.0.get(&key(name)).map(String::as_str)
    }
}

fn key(name: &str) -> String {
    text::one_line(name).to_lowercase()
}

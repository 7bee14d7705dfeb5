//! The limits on a profile's regular expressions. `\w{100}` alone compiles to megabytes.

use regex_automata::meta::Regex;
use ron::Value;

const MAX_BYTES: usize = 2000;
const MAX_COMPILED_MIB: usize = 32;

/// What the patterns so far take, once they are compiled.
#[derive(Debug, Default)]
pub(super) struct Budget {
    bytes: usize,
}

impl Budget {
    /// Adds the `pattern` of a check as it is written, if it has one.
    pub fn add_check(&mut self, check: &Value) -> Result<(), String> {
        let Value::Map(fields) = check else { return Ok(()) };
        let pattern = fields.get(&Value::from("pattern")).cloned().map(|value| match value {
            Value::Option(Some(inner)) => *inner,
            bare => bare,
        });
        match pattern {
            Some(Value::String(pattern)) => self.add(&pattern),
            _ => Ok(()),
        }
    }

    pub fn add(&mut self, pattern: &str) -> Result<(), String> {
        if pattern.len() > MAX_BYTES {
            return Err(format!("a pattern is longer than the limit of {MAX_BYTES} bytes"));
        }
        // A mistake in its syntax is reported later, with its check.
        self.bytes += match Regex::new(pattern) {
            Ok(regex) => regex.memory_usage(),
            Err(error) => error.size_limit().unwrap_or_default(),
        };
        if self.bytes > MAX_COMPILED_MIB << 20 {
            return Err(format!(
                "the patterns compile to more than the limit of {MAX_COMPILED_MIB} MiB; \
                 `[0-9A-Za-z_]` is much smaller than `\\w`"
            ));
        }
        Ok(())
    }
}

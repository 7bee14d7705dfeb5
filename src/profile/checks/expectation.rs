//! What a check wants of the text or the number that it gets.

use regex::{Regex, RegexBuilder};

use crate::harness::{Bench, DeclaredCheck};
use crate::model::{Better, Measurement};

#[derive(Clone, Debug, Default)]
pub struct Expectation {
    pattern: Option<Regex>,
    unit: Option<String>,
    min: Option<f64>,
    max: Option<f64>,
    better: Option<Better>,
}

impl Expectation {
    pub fn of_number(
        unit: Option<String>,
        [min, max, equals]: [Option<f64>; 3],
    ) -> Result<Self, String> {
        if [min, max, equals].iter().flatten().any(|limit| !limit.is_finite()) {
            Err("a limit must be a finite number".to_owned())
        } else if equals.is_some() && min.or(max).is_some() {
            Err("give either `equals`, or `min` and `max`".to_owned())
        } else if min.zip(max).is_some_and(|(min, max)| min > max) {
            Err("`min` is above `max`".to_owned())
        } else {
            Ok(Self { unit, min: min.or(equals), max: max.or(equals), ..Self::default() })
        }
    }

    /// Any number is the pattern's first group.
    pub fn in_text(self, pattern: Option<&str>) -> Result<Self, String> {
        let compile = |pattern| RegexBuilder::new(pattern).multi_line(true).build();
        let pattern =
            pattern.map(compile).transpose().map_err(|error| format!("`pattern`: {error}"))?;
        if self.wants_number() && pattern.as_ref().is_none_or(|pattern| pattern.captures_len() < 2)
        {
            return Err(
                "a unit or a limit needs a `pattern` with the number in (brackets)".to_owned()
            );
        }
        Ok(Self { pattern, ..self })
    }

    /// Without a pattern, a typed answer is the number alone, or else any text at all.
    pub fn of_answer(self, pattern: Option<&str>) -> Result<Self, String> {
        self.in_text(pattern.or(Some("(.+)")))
    }

    pub fn preferring(self, better: Option<Better>) -> Result<Self, String> {
        if better.is_some() && !self.wants_number() {
            return Err("`better` is for a number; give a `unit` or a limit".to_owned());
        }
        Ok(Self { better, ..self })
    }

    /// Whether a typed answer lacks the number that is wanted, which is a slip of the operator's.
    pub fn lacks_number(&self, text: &str) -> bool {
        let number = self.pattern.as_ref().and_then(|pattern| pattern.captures(text)?.get(1));
        self.wants_number()
            && !number.is_some_and(|it| it.as_str().trim().parse().is_ok_and(f64::is_finite))
    }

    pub fn has_limits(&self) -> bool {
        self.min.or(self.max).is_some()
    }

    pub fn declare(&self, check: &str) -> DeclaredCheck {
        DeclaredCheck { check: check.to_owned(), min: self.min, max: self.max }
    }

    fn wants_number(&self) -> bool {
        self.has_limits() || self.unit.is_some()
    }

    pub fn is_matched_by(&self, text: &str) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.is_match(text))
    }

    pub fn judge_number(&self, bench: &Bench, name: &str, value: f64) {
        let figure = Measurement::new(name, value, self.unit.as_deref().unwrap_or_default());
        bench.hold_to_limits(Measurement {
            min: self.min,
            max: self.max,
            better: self.better,
            ..figure
        });
    }

    /// `summary` stands for the text in a message.
    pub fn judge_text(&self, bench: &Bench, name: &str, text: &str, summary: &str) {
        let Some(pattern) = &self.pattern else { return bench.pass(name, summary) };
        let Some(found) = pattern.captures(text) else {
            return bench
                .fail(name, format_args!("nothing matches `{pattern}`; it ends: {summary}"));
        };
        let group = |index| found.get(index).map_or("", |group| group.as_str().trim());
        match group(1).parse() {
            _ if !self.wants_number() => bench.pass(name, format_args!("{:.160}", group(0))),
            Ok(value) => self.judge_number(bench, name, value),
            Err(_) => bench.fail(name, format_args!("`{:.40}` is not a number", group(1))),
        }
    }
}

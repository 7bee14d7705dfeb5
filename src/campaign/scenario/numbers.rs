//! The numbers of one flight of a case: its variables filled in, and each held to its range.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::format::Number;
use crate::campaign::script::{whole, within};
use crate::text::{self, InputError, bail, excerpt};

pub type Variables = BTreeMap<String, f64>;

pub struct Numbers<'a> {
    variables: &'a Variables,
    used: RefCell<BTreeSet<String>>,
}

impl<'a> Numbers<'a> {
    pub fn new(variables: &'a Variables) -> Self {
        Self { variables, used: RefCell::default() }
    }

    pub fn value(&self, number: &Number) -> Result<f64, InputError> {
        let name = match number {
            Number::Plain(value) => return Ok(*value),
            Number::Variable(name) => name,
        };
        let Some(value) = self.variables.get(name) else {
            let nearest = text::nearest(name, self.variables.keys().map(String::as_str));
            let hint = nearest.map_or("give it a value in `variables`".to_owned(), |nearest| {
                format!("the nearest is `{nearest}`")
            });
            bail!("there is no variable `{}`; {hint}", excerpt(name));
        };
        self.used.borrow_mut().insert(name.clone());
        Ok(*value)
    }

    pub fn get(
        &self,
        number: &Number,
        range: RangeInclusive<f64>,
        field: &str,
    ) -> Result<f64, InputError> {
        within(self.value(number)?, range, field)
    }

    pub fn maybe(
        &self,
        number: Option<&Number>,
        range: RangeInclusive<f64>,
        field: &str,
    ) -> Result<Option<f64>, InputError> {
        number.map(|number| self.get(number, range, field)).transpose()
    }

    /// From `-most` to `most`, and 0 if it is left out.
    pub fn signed(
        &self,
        number: Option<&Number>,
        most: f64,
        field: &str,
    ) -> Result<f64, InputError> {
        self.maybe(number, -most..=most, field).map(Option::unwrap_or_default)
    }

    pub fn count(
        &self,
        number: &Number,
        range: RangeInclusive<u8>,
        field: &str,
    ) -> Result<u8, InputError> {
        let value = self.value(number)?;
        match whole(value).and_then(|count| u8::try_from(count).ok()) {
            Some(count) if range.contains(&count) => Ok(count),
            _ => bail!(
                "{field} must be a whole number from {} to {}, not {value}",
                range.start(),
                range.end()
            ),
        }
    }

    /// Varying it would fly the same flight again and again.
    pub fn refuse_unused(&self) -> Result<(), InputError> {
        match self.variables.keys().find(|name| !self.used.borrow().contains(*name)) {
            Some(name) => {
                bail!("nothing uses the variable {name}; write \"{name}\" in place of a number")
            }
            None => Ok(()),
        }
    }
}

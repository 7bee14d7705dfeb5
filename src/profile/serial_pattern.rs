//! The form that a product's serial numbers have.

use std::sync::Arc;

use regex::Regex;

/// A regular expression that a serial number must match as a whole.
#[derive(Clone, Debug)]
pub struct SerialPattern(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    written: String,
    whole: Regex,
}

impl SerialPattern {
    pub fn new(written: &str) -> Result<Self, regex::Error> {
        // On its own first, or the `)` in `a)|(b` would close our group.
        Regex::new(written)?;
        let whole = Regex::new(&format!("^(?:{written})$"))?;
        Ok(Self(Arc::new(Compiled { written: written.to_owned(), whole })))
    }

    pub fn admit(&self, serial: &str) -> Result<(), String> {
        let Compiled { written, whole } = &*self.0;
        if whole.is_match(serial) {
            return Ok(());
        }
        Err(format!("`{serial}` does not match the profile's serial_pattern `{written}`"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_number_has_to_match() {
        let pattern = SerialPattern::new(r"A\d\d|B\d").unwrap();
        let admitted = ["A17", "B1", "A178", "xB1"].map(|serial| pattern.admit(serial).is_ok());
        assert_eq!(admitted, [true, true, false, false]);
        assert!(SerialPattern::new("a)|(b").is_err());
    }
}

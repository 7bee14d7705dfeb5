//! The RON files that a user may supply.

use std::path::Path;

use ron::extensions::Extensions;
use serde::de::DeserializeOwned;

use super::refusal::{Place, Refusal};
use crate::model::text;

const MAX_BYTES: u64 = 1 << 20;

pub fn read_ron<T: DeserializeOwned>(path: &Path) -> Result<T, Refusal> {
    text::read(path, MAX_BYTES).at("cannot read it").and_then(|text| parse_ron(&text)).in_file(path)
}

pub fn parse_ron<T: DeserializeOwned>(text: &str) -> Result<T, Refusal> {
    let extensions = Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES;
    ron::Options::default().with_default_extension(extensions).from_str(text).map_err(|error| {
        Refusal::new(format_args!("line {}: {}", error.span.start.line, error.code))
    })
}

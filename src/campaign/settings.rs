//! The RON files that a user may supply.

use std::path::Path;

use ron::extensions::Extensions;
use serde::de::DeserializeOwned;

use crate::text::{Document, InputError};

pub fn read_ron<T: DeserializeOwned>(path: &Path, version: u32) -> Result<T, InputError> {
    parse_ron(&Document::read(path).map_err(InputError::new)?, version)
}

pub fn parse_ron<T: DeserializeOwned>(document: &Document, version: u32) -> Result<T, InputError> {
    let extensions = Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES;
    document.parse_with(version, extensions).map_err(InputError::new)
}

//! A SITL build folder, such as `build/px4_sitl_default`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::text::{InputError, Locate};

pub const PROGRAM: &str = "bin/px4";
pub const STARTUP: &str = "etc/init.d-posix/rcS";
/// The scripts set defaults and choose modules, so they are part of the firmware.
const FIRMWARE: [&str; 3] = [PROGRAM, "etc/init.d", "etc/init.d-posix"];

#[derive(Clone, Debug)]
pub struct Build {
    pub folder: PathBuf,
    /// Unlike the git hash, it also changes with edits that were never committed.
    pub digest: String,
}

impl Build {
    pub fn find(path: &Path) -> Result<Self, InputError> {
        let folder = path.canonicalize().at("cannot find the PX4 build").in_file(path)?;
        for needed in [PROGRAM, STARTUP] {
            let hint = "it is not a built PX4 SITL folder, such as build/px4_sitl_default";
            fs::metadata(folder.join(needed)).at(needed).at(hint).in_file(path)?;
        }
        let digest = digest(&folder).at("cannot read the PX4 build").in_file(path)?;
        Ok(Self { folder, digest })
    }
}

fn digest(folder: &Path) -> io::Result<String> {
    let mut digest = Sha256::new();
    let entries = FIRMWARE.iter().flat_map(|it| WalkDir::new(folder.join(it)).sort_by_file_name());
    for entry in entries.flatten().filter(|entry| entry.path().is_file()) {
        digest.update(entry.file_name().as_encoded_bytes());
        let mut file = BufReader::with_capacity(1 << 16, File::open(entry.path())?);
        while let piece @ [_, ..] = file.fill_buf()? {
            digest.update(piece);
            let length = piece.len();
            file.consume(length);
        }
    }
    Ok(hex::encode(digest.finalize()))
}

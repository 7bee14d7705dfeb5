//! Where a run's files go, in px4bench's layout.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::host::clock;
use crate::model::{Firmware, FirmwareVersion, Identity};

/// Leaves room for the time and a test's name within the 255 bytes of a file's name.
const MOST_SERIAL_BYTES: usize = 128;

/// `<serial>_<test>`, with only the letters of the serial number that every file system takes.
pub fn name(serial: Option<&str>, test: &str) -> String {
    let Some(serial) = serial else { return test.to_owned() };
    let mut serial = serial.replace(|c: char| !c.is_alphanumeric() && !"-.".contains(c), "_");
    serial.truncate(serial.floor_char_boundary(MOST_SERIAL_BYTES));
    format!("{serial}_{test}")
}

/// Makes `<base>/<time>_<name>`. Another board, or another run within the second, gets its own.
pub fn create(base: &Path, name: &str) -> io::Result<PathBuf> {
    fs::create_dir_all(base)?;
    let stamp = clock::folder_stamp();
    let mut path = base.join(format!("{stamp}_{name}"));
    let mut count = 1;
    loop {
        match fs::create_dir(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => count += 1,
            made => return made.map(|()| path),
        }
        path = base.join(format!("{stamp}-{count}_{name}"));
    }
}

/// Writes `firmware.json`: px4bench's keys, and what tells two builds of one commit apart.
pub fn stamp(folder: &Path, identity: &Identity, firmware: Option<&Firmware>) -> io::Result<()> {
    let Identity { guid, git_hash, version, hw_arch, os_version, variant, build_time, is_virtual } =
        identity;
    let fields = [
        ("format_version", Some("1")),
        ("git_hash", Some(git_hash.as_str())),
        ("guid", Some(guid.as_str())),
        ("version", version.as_ref().map(FirmwareVersion::as_str)),
        ("hw_arch", hw_arch.as_deref()),
        ("os_version", os_version.as_deref()),
        ("variant", variant.as_deref()),
        ("build_time", build_time.as_deref()),
        ("virtual", is_virtual.then_some("true")),
        ("source", firmware.map(|firmware| firmware.source.as_str())),
        ("image_sha256", firmware.and_then(|firmware| firmware.image_sha256.as_deref())),
    ];
    let known: BTreeMap<_, _> =
        fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
    fs::write(folder.join("firmware.json"), serde_json::to_string_pretty(&known)? + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_serial_number_makes_a_name_in_the_same_folder() {
        assert_eq!(name(Some("../A:17/序"), "suite"), ".._A_17_序_suite");
        let base = tempfile::tempdir().unwrap();
        let folder = create(base.path(), &name(Some(&"序".repeat(128)), &"t".repeat(64))).unwrap();
        assert_eq!(folder.parent(), Some(base.path()));
    }

    #[test]
    fn runs_never_share_a_folder() {
        let base = tempfile::tempdir().unwrap();
        let folders: std::collections::BTreeSet<_> =
            (0..5).map(|_| create(base.path(), "suite").unwrap()).collect();
        assert_eq!(folders.len(), 5);
        assert!(folders.iter().all(|folder| folder.to_string_lossy().ends_with("_suite")));
    }
}

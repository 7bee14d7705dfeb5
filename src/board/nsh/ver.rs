//! `ver all` (`src/systemcmds/ver/ver.cpp`).

use super::{Unreadable, scan};

/// Which firmware runs on which board. Each text is the remainder of its line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[expect(clippy::struct_field_names, reason = "the names are the keys of firmware.json")]
pub struct Version {
    /// In lower case.
    pub git_hash: String,
    pub hw_arch: Option<String>,
    pub version: Option<String>,
    pub os_version: Option<String>,
    pub variant: Option<String>,
    pub branch: Option<String>,
    pub build_time: Option<String>,
    pub guid: Option<String>,
    pub mcu: Option<String>,
}

impl Version {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let mut found = Self::default();
        for line in scan::lines(text) {
            // Labels start their line; a fault log holds the same ones, indented.
            let Some((label, value)) = line.split_once(": ") else { continue };
            let value = value.trim();
            // Up to v1.12 the firmware calls itself `FW`.
            let field = match label {
                "PX4 git-hash" | "FW git-hash" if is_hash(value) => {
                    found.git_hash = value.to_ascii_lowercase();
                    continue;
                }
                "PX4 version" | "FW version" => &mut found.version,
                "PX4 git-branch" | "FW git-branch" => &mut found.branch,
                "HW arch" => &mut found.hw_arch,
                "OS version" => &mut found.os_version,
                "Build variant" => &mut found.variant,
                "Build datetime" => &mut found.build_time,
                "PX4GUID" => &mut found.guid,
                "MCU" => &mut found.mcu,
                _ => continue,
            };
            *field = Some(value.to_owned());
        }
        if found.git_hash.is_empty() {
            return Err(Unreadable { command: "ver all", missing: "`PX4 git-hash` line" });
        }
        Ok(found)
    }
}

fn is_hash(value: &str) -> bool {
    value.len() >= 7 && value.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_firmware_calls_itself_fw() {
        let version = Version::parse("FW git-hash: 0123ABCD\nFW version: 1.11.2 0 (1)\n").unwrap();
        assert_eq!(version.git_hash, "0123abcd");
        assert_eq!(version.version.as_deref(), Some("1.11.2 0 (1)"));
    }

    #[test]
    fn a_hash_that_a_log_line_broke_into_is_not_taken() {
        let error = Version::parse("PX4 git-hash: 0123abcd[hardfault_log] Armed\n").unwrap_err();
        assert_eq!(error.to_string(), "the output of `ver all` has no `PX4 git-hash` line");
    }
}

//! `mount` without arguments.

use std::collections::BTreeMap;

use super::{Unreadable, scan};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mounts {
    /// The type of file system, such as `vfat`, by mount point.
    pub types: BTreeMap<String, String>,
}

impl Mounts {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let mount = |line: String| match scan::words(&line)[..] {
            [path, "type", kind] if path.starts_with('/') => Some((path.into(), kind.into())),
            _ => None,
        };
        let types: BTreeMap<_, _> = scan::lines(text).filter_map(mount).collect();
        if types.is_empty() {
            return Err(Unreadable { command: "mount", missing: "mount point" });
        }
        Ok(Self { types })
    }

    /// The mount points of cards and flash chips.
    pub fn storage(&self) -> impl Iterator<Item = &str> {
        let mounts = self.types.iter().filter(|(path, _)| path.starts_with("/fs/"));
        mounts.filter(|(_, kind)| *kind != "tmpfs").map(|(path, _)| path.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mount_points_have_their_types() {
        let mounts = Mounts::parse("mount\n  /bin type binfs\n  /fs/microsd type vfat\n").unwrap();
        assert_eq!((mounts.types.len(), &*mounts.types["/fs/microsd"]), (2, "vfat"));
    }
}

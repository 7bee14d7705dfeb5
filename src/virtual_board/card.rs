//! The SD card, as a tree in memory.

use std::collections::BTreeMap;

pub const BLOCK_BYTES: u64 = 32_768;
pub const BLOCKS: u64 = 973_584;
pub const ROOT: &str = "/fs/microsd";
pub const LOG_ROOT: &str = "/fs/microsd/log";

/// The errors of NuttX that the card can give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Errno {
    #[error("No such file or directory")]
    NotFound = 2,
    #[error("I/O error")]
    Io = 5,
    #[error("File exists")]
    Exists = 17,
    #[error("Not a directory")]
    NotFolder = 20,
    #[error("Is a directory")]
    IsFolder = 21,
    #[error("Directory not empty")]
    NotEmpty = 39,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Good,
    Dead,
    /// Folders can still be made where the card would be: NuttX keeps them in RAM.
    Absent,
}

pub enum Node {
    Folder,
    File(Vec<u8>),
}

pub struct Card {
    pub condition: Condition,
    pub nodes: BTreeMap<String, Node>,
    /// The files that are in the firmware, and not on the card.
    pub rom: BTreeMap<String, Vec<u8>>,
}

impl Card {
    pub fn new() -> Self {
        let folders = ["", "/fs", ROOT, LOG_ROOT].map(|path| (path.to_owned(), Node::Folder));
        Self { condition: Condition::Good, nodes: folders.into(), rom: BTreeMap::new() }
    }

    /// Puts a file on the card as a card reader would, with the folders that it needs.
    pub fn put(&mut self, path: &str, bytes: Vec<u8>) {
        let path = tidy(path);
        for folder in path.match_indices('/').filter_map(|(end, _)| path.get(..end)) {
            self.nodes.insert(folder.to_owned(), Node::Folder);
        }
        self.nodes.insert(path, Node::File(bytes));
    }

    pub fn node(&self, path: &str) -> Result<&Node, Errno> {
        self.nodes.get(&tidy(path)).ok_or(Errno::NotFound)
    }

    pub fn list(&self, folder: &str) -> Result<Vec<(&str, &Node)>, Errno> {
        let Node::Folder = self.node(folder)? else { return Err(Errno::NotFolder) };
        let prefix = tidy(folder) + "/";
        let below =
            self.nodes.iter().filter_map(|(path, node)| Some((path.strip_prefix(&prefix)?, node)));
        Ok(below.filter(|(name, _)| !name.contains('/')).collect())
    }

    pub fn read(&self, path: &str) -> Result<&[u8], Errno> {
        if let Some(bytes) = self.rom.get(path) {
            return Ok(bytes);
        }
        match self.node(path)? {
            Node::Folder => Err(Errno::IsFolder),
            Node::File(bytes) => self.works().map(|()| bytes.as_slice()),
        }
    }

    pub fn write(&mut self, path: &str, bytes: Vec<u8>) -> Result<(), Errno> {
        self.works()?;
        let path = tidy(path);
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        match (self.node(folder)?, self.node(&path)) {
            _ if !folder.starts_with(ROOT) => return Err(Errno::NotFound),
            (Node::File(_), _) => return Err(Errno::NotFolder),
            (_, Ok(Node::Folder)) => return Err(Errno::IsFolder),
            _ => self.nodes.insert(path, Node::File(bytes)),
        };
        Ok(())
    }

    /// The contents of a file that is being written.
    pub fn edit(&mut self, path: &str) -> Option<&mut Vec<u8>> {
        match self.nodes.get_mut(path).filter(|_| self.condition == Condition::Good)? {
            Node::File(bytes) => Some(bytes),
            Node::Folder => None,
        }
    }

    pub fn make_folder(&mut self, path: &str) -> Result<(), Errno> {
        if self.node(path).is_ok() {
            return Err(Errno::Exists);
        }
        self.write(path, Vec::new())?;
        self.nodes.insert(tidy(path), Node::Folder);
        Ok(())
    }

    pub fn rename(&mut self, from: &str, to: &str) -> Result<(), Errno> {
        self.write(to, self.read(from)?.to_vec())?;
        self.remove_file(from)
    }

    pub fn remove_file(&mut self, path: &str) -> Result<(), Errno> {
        self.read(path)?;
        self.remove_tree(path)
    }

    pub fn remove_folder(&mut self, path: &str) -> Result<(), Errno> {
        if self.list(path)?.is_empty() { self.remove_tree(path) } else { Err(Errno::NotEmpty) }
    }

    pub fn remove_tree(&mut self, path: &str) -> Result<(), Errno> {
        self.node(path)?;
        self.works()?;
        let path = tidy(path);
        path.strip_prefix(ROOT).filter(|rest| !rest.is_empty()).ok_or(Errno::NotEmpty)?;
        let prefix = format!("{path}/");
        self.nodes.retain(|other, _| *other != path && !other.starts_with(&prefix));
        Ok(())
    }

    pub fn works(&self) -> Result<(), Errno> {
        match self.condition {
            Condition::Good => Ok(()),
            Condition::Dead => Err(Errno::Io),
            Condition::Absent => Err(Errno::NotFound),
        }
    }
}

/// A path from the root, with single slashes and none at its end.
fn tidy(path: &str) -> String {
    path.split('/').filter(|part| !["", "."].contains(part)).flat_map(|part| ["/", part]).collect()
}

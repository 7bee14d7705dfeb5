//! The mark on the card that tells another computer of an open journal, which it cannot see. It is
//! an empty folder: that takes one request, and not MAVFTP's only session.

use super::Board;
use crate::host;
use crate::model::BenchError;
use crate::protocol::ftp::Ftp;
use crate::text;

const PREFIX: &str = "fmubench_open_";
/// PX4's FAT takes names of up to 32 characters (`CONFIG_FAT_MAXFNAME`).
const MAX_HOST_CHARS: usize = 17;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub path: String,
    /// The start of the name of the computer that made it.
    pub computer: String,
}

impl Board {
    /// The marks that are not of our own open journal. A card that cannot be listed has none.
    pub async fn foreign_marks(&self) -> Vec<Mark> {
        let ours = self.journal().ok().flatten().and_then(|journal| journal.mark);
        let Ok(root) = self.card_root().await else { return Vec::new() };
        let entries = self.list(&root).await.unwrap_or_default().into_iter();
        let marks = entries.filter(|entry| entry.size.is_none()).filter_map(|entry| {
            let computer = text::one_line(entry.name.strip_prefix(PREFIX)?);
            Some(Mark { path: format!("{root}/{}", entry.name), computer })
        });
        marks.filter(|mark| ours.as_ref() != Some(&mark.path)).collect()
    }

    pub(super) async fn path_of_our_mark(&self) -> Option<String> {
        let name = host::name().to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        Some(format!("{}/{PREFIX}{name:.MAX_HOST_CHARS$}", self.card_root().await.ok()?))
    }

    /// A board with a broken card can still be tested, and restored from this computer.
    pub(super) async fn put_mark(&self, path: &str) {
        if let Err(error) = Ftp::new(&self.link).make_folder(path).await {
            self.events.note(format_args!(
                "no other computer can tell that this board is being changed: {error}"
            ));
        }
    }

    pub async fn remove_mark(&self, path: &str) -> Result<(), BenchError> {
        Ftp::new(&self.link).remove(path, true).await
    }
}

//! What a firmware says of its own parameters and events (`src/lib/component_information`). Each
//! file is downloaded once, and kept in the state folder under its CRC.

mod events;
mod params;

use std::fs;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use lzma_rust2::XzReader;
use mavlink::MessageData;
use mavlink::dialects::common::COMPONENT_METADATA_DATA;
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use self::events::{EventTable, RawEvent};
pub use self::params::{ParamInfo, ParamTable};
use super::Board;
use crate::host::{file, task};
use crate::model::{BenchError, Identity};
use crate::protocol::command;
use crate::protocol::ftp::Ftp;
use crate::text;

/// The values of `COMP_METADATA_TYPE`.
const PARAMETERS: u8 = 1;
const EVENTS: u8 = 4;
const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";
/// PX4's largest file is a tenth of each.
const MAX_PACKED_BYTES: u32 = 2 << 20;
const MAX_JSON_BYTES: u64 = 16 << 20;
/// PX4 packs with xz's largest dictionary, of which only the part in use takes memory.
const MAX_DICTIONARY_KB: u32 = 80 << 10;

/// Why there is no metadata, as the end of a sentence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct NoMetadata(String);

pub type Served<T> = Result<Arc<T>, NoMetadata>;

/// What has been asked of one firmware.
#[derive(Debug, Default)]
pub(super) struct Cache {
    firmware: Option<Identity>,
    parameters: Option<Served<ParamTable>>,
    events: Option<Served<EventTable>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct General {
    metadata_types: Vec<Source>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    #[serde(rename = "type")]
    kind: u8,
    uri: String,
    #[serde(default)]
    file_crc: u32,
}

impl Board {
    pub async fn param_table(&self) -> Served<ParamTable> {
        self.table(PARAMETERS, |cache| &mut cache.parameters).await
    }

    /// Events are held back until this has been called.
    pub async fn event_table(&self) -> Served<EventTable> {
        let table = self.table(EVENTS, |cache| &mut cache.events).await;
        self.px4_events.decode_with(table.clone());
        table
    }

    async fn table<T: DeserializeOwned>(
        &self,
        kind: u8,
        slot: fn(&mut Cache) -> &mut Option<Served<T>>,
    ) -> Served<T> {
        // This also keeps two downloads from sharing the link's one MAVFTP session.
        let mut cache = self.metadata.lock().await;
        let firmware = self.identity().ok();
        if cache.firmware != firmware {
            *cache = Cache { firmware, ..Cache::default() };
        }
        if let Some(known) = slot(&mut cache) {
            return known.clone();
        }
        let fetched = self.fetch_table(kind).await;
        let is_lasting = !matches!(fetched, Err(BenchError::Stall(_))) || self.is_present();
        let served = fetched.map(Arc::new).map_err(|cause| NoMetadata(cause.to_string()));
        *slot(&mut cache) = is_lasting.then(|| served.clone());
        served
    }

    async fn fetch_table<T: DeserializeOwned>(&self, kind: u8) -> Result<T, BenchError> {
        let asked =
            command::request(&self.link, COMPONENT_METADATA_DATA::ID, self.link.patience() * 6);
        let frame = asked.await.map_err(|stall| match stall {
            _ if self.is_present() => BenchError::board("this firmware serves no metadata"),
            stall => stall.into(),
        })?;
        let [_, _, _, _, a, b, c, d, uri @ ..] = frame.payload::<108>();
        let file_crc = u32::from_le_bytes([a, b, c, d]);
        let general: General =
            self.fetch_json(&Source { kind, uri: text::until_nul(&uri), file_crc }).await?;
        let source = general.metadata_types.iter().find(|source| source.kind == kind);
        self.fetch_json(
            source.ok_or_else(|| BenchError::board("this firmware's metadata leaves it out"))?,
        )
        .await
    }

    async fn fetch_json<T: DeserializeOwned>(&self, source: &Source) -> Result<T, BenchError> {
        let uri = text::excerpt(&source.uri);
        let Some(path) = source.uri.strip_prefix("mftp://") else {
            // A build for a small flash names a web address instead.
            return Err(BenchError::board(format_args!(
                "this firmware keeps its metadata at {uri}, and not on the board"
            )));
        };
        let folder = self.state_dir.path().join("metadata");
        let kept = folder.join(format!("{:08x}", source.file_crc));
        let read = |path: &Path| task::blocking(|| unpack(&fs::read(path)?));
        if let Ok(table) = read(&kept) {
            return Ok(table);
        }
        let unwritable = |error| BenchError::cannot("keep the board's metadata", error);
        let copy = tempfile::NamedTempFile::new().map_err(unwritable)?;
        let path = format!("/{}", path.trim_start_matches('/'));
        let mut ftp = Ftp::new(&self.link);
        if ftp.size(&path).await? > MAX_PACKED_BYTES {
            return Err(BenchError::board(format_args!(
                "{uri} is larger than {MAX_PACKED_BYTES} bytes"
            )));
        }
        let download = ftp.download(&path, copy.path(), Duration::ZERO, &|_, _| {}).await?;
        let table = read(copy.path())
            .map_err(|error| BenchError::board(format_args!("{uri} cannot be read: {error}")))?;
        // Without the copy, the next run only takes longer.
        if download.crc == source.file_crc {
            fs::create_dir_all(&folder)
                .and_then(|()| file::replace(&kept, fs::read(copy.path())?))
                .ok();
        }
        Ok(table)
    }
}

/// Reads JSON that may be packed with xz.
pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    if !bytes.starts_with(XZ_MAGIC) {
        return Ok(serde_json::from_slice(bytes)?);
    }
    let json = XzReader::new_mem_limit(bytes, false, MAX_DICTIONARY_KB).take(MAX_JSON_BYTES);
    Ok(serde_json::from_reader(BufReader::new(json))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_read_packed_or_not_and_damage_is_an_error() {
        let mut packed = hex::decode(
            "fd377a585a000004e6d6b446020021011c00000010cf58cc0100065b312c322c\
             335d000037ef916526558c5b00011f07162eb8731fb6f37d010000000004595a",
        )
        .unwrap();
        assert_eq!(unpack::<Vec<u8>>(&packed).unwrap(), [1, 2, 3]);
        assert_eq!(unpack::<Vec<u8>>(b"[4]").unwrap(), [4]);
        packed[30] ^= 1;
        assert!(unpack::<Vec<u8>>(&packed).is_err());
    }
}

//! `.px4` files (`Tools/px_mkfw.py`): JSON around a compressed flash image.

use std::io::{self, Read};
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::ZlibDecoder;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::GitHash;
use crate::text;

/// The largest flash on a PX4 board is 4 MiB.
const MAX_IMAGE_BYTES: usize = 16 << 20;
pub const MAX_FILE_BYTES: u64 = 32 << 20;
/// A bootloader's file has the keys and the board id of the firmware's, so only size tells them
/// apart: a bootloader fits the first flash sector, and no flight stack comes near it.
const BOOTLOADER_SECTOR_BYTES: usize = 128 << 10;
/// Each vendor chooses the magic of a `.px4` file (`boards/*/*/firmware.prototype`), and PX4's
/// uploader ignores it. This one marks ArduPilot's `.apj` files, which have the same keys.
const ARDUPILOT_MAGIC: &str = "APJFWv1";

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Envelope {
    #[serde(default)]
    magic: serde_json::Value,
    board_id: u32,
    image: String,
    image_size: usize,
    #[serde(default)]
    image_signed: bool,
    git_identity: Option<String>,
    git_hash: Option<String>,
}

/// Firmware that has been checked from end to end.
#[derive(Clone, Debug)]
pub struct Image {
    pub board_id: u32,
    /// What `git describe` said; for a release, its tag.
    pub git_identity: Option<String>,
    pub git_hash: Option<GitHash>,
    /// Of the file.
    pub sha256: String,
    pub(super) is_signed: bool,
    /// Padded to whole words with what erased flash holds.
    pub(super) flash: Vec<u8>,
}

/// Reads after the name of the file.
#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("is cut short; copy or download it again")]
    Cut,
    #[error("is not a .px4 file: {0:.200}")]
    NotPx4(String),
    #[error("has a damaged image: {0}")]
    Damaged(String),
    #[error("has an image of {0} bytes, above the limit of {MAX_IMAGE_BYTES}")]
    TooLarge(usize),
    #[error("looks like a bootloader: its image has only {0} bytes; the board would not start")]
    Bootloader(usize),
}

impl Image {
    pub fn load(path: &Path) -> Result<Self, ImageError> {
        Self::parse(&text::read(path, MAX_FILE_BYTES).map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => ImageError::NotPx4("not JSON, or even text".to_owned()),
            _ => ImageError::Unreadable(error),
        })?)
    }

    pub fn parse(file: &str) -> Result<Self, ImageError> {
        let envelope: Envelope = serde_json::from_str(file).map_err(|error| match &error {
            _ if error.is_eof() => ImageError::Cut,
            _ if error.is_syntax() => ImageError::NotPx4(format!("not JSON ({error})")),
            _ => ImageError::NotPx4(error.to_string()),
        })?;
        if envelope.magic == ARDUPILOT_MAGIC {
            let cause = format!("its magic is {ARDUPILOT_MAGIC:?}, so it holds ArduPilot");
            return Err(ImageError::NotPx4(cause));
        }
        let mut flash = unpack(&envelope)?;
        if flash.len() <= BOOTLOADER_SECTOR_BYTES {
            return Err(ImageError::Bootloader(flash.len()));
        }
        flash.resize(flash.len().next_multiple_of(4), 0xff);
        let git_identity = envelope.git_identity.filter(|identity| !identity.is_empty());
        let described =
            || git_identity.as_ref()?.rsplit_once("-g")?.1.split('-').next()?.parse().ok();
        Ok(Self {
            board_id: envelope.board_id,
            git_hash: envelope.git_hash.and_then(|hash| hash.parse().ok()).or_else(described),
            git_identity,
            sha256: hex::encode(Sha256::digest(file)),
            is_signed: envelope.image_signed,
            flash,
        })
    }

    /// Whether a board that reports this hash is running this image.
    pub fn is_built_from(&self, reported: &str) -> bool {
        match &self.git_hash {
            Some(hash) => hash.matches(reported),
            // An old file names only its tag, but the text that `ver` prints is in the image.
            None => {
                reported.parse::<GitHash>().is_ok()
                    && self.flash.windows(reported.len()).any(|text| text == reported.as_bytes())
            }
        }
    }
}

fn unpack(envelope: &Envelope) -> Result<Vec<u8>, ImageError> {
    let size = envelope.image_size;
    if size > MAX_IMAGE_BYTES {
        return Err(ImageError::TooLarge(size));
    }
    let damaged = |cause: &dyn std::error::Error| ImageError::Damaged(cause.to_string());
    let packed = BASE64_STANDARD.decode(&envelope.image).map_err(|error| damaged(&error))?;
    let mut flash = Vec::new();
    // One byte more, so that the stream's checksum is reached, or the excess is seen.
    let mut unpacked = ZlibDecoder::new(&*packed).take(size as u64 + 1);
    unpacked.read_to_end(&mut flash).map_err(|error| damaged(&error))?;
    if flash.len() != size {
        let amount = if flash.len() > size { "more" } else { "less" };
        let cause = format!("it unpacks to {amount} than its image_size of {size} bytes");
        return Err(ImageError::Damaged(cause));
    }
    Ok(flash)
}

/// Files for tests, in this layer and above it.
#[cfg(test)]
pub mod sample {
    use flate2::Compression;
    use flate2::read::ZlibEncoder;
    use serde_json::{Value, json};

    use super::*;

    pub const HASH: &str = "012345678abcdef9876543210abcdef987654321";

    pub fn packed(flash: &[u8]) -> String {
        let mut packed = Vec::new();
        ZlibEncoder::new(flash, Compression::fast()).read_to_end(&mut packed).unwrap();
        BASE64_STANDARD.encode(packed)
    }

    /// The smallest firmware that passes, built from [`HASH`] for an fmu-v6x.
    pub fn file() -> Value {
        let mut flash = format!("git-hash:{HASH}").into_bytes();
        flash.resize(BOOTLOADER_SECTOR_BYTES + 1, 0x5a);
        json!({
            "magic": "PX4FWv1", "board_id": 53, "version": "0.1", "git_identity": "v1.18.0",
            "git_hash": HASH, "image_size": flash.len(), "image": packed(&flash),
        })
    }

    /// [`file`] with the keys of `changes` replaced.
    pub fn file_with(changes: &Value) -> String {
        let mut file = file();
        file.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        file.to_string()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::sample::{HASH, file, file_with, packed};
    use super::*;

    #[test]
    fn an_image_is_padded_to_whole_words() {
        let image = Image::parse(&file_with(&json!({"unknown_key": 1}))).unwrap();
        assert!(image.flash.ends_with(&[0x5a, 0xff, 0xff, 0xff]));
        assert_eq!(image.flash.len() % 4, 0);
    }

    #[test]
    fn any_vendors_magic_is_taken() {
        for magic in [json!("ARKFWv1"), json!("PX4FWv2"), json!("mRo-ctrl-zero-h7"), json!(null)] {
            assert!(Image::parse(&file_with(&json!({"magic": magic}))).is_ok(), "{magic}");
        }
    }

    #[test]
    fn the_hash_comes_from_its_key_then_the_description_then_the_image() {
        for (changes, expected) in [
            (json!({"git_identity": "v1-2-gfffffff"}), Some(HASH)),
            (json!({"git_hash": "", "git_identity": "v1-2-g012345678-dirty"}), Some("012345678")),
            (json!({"git_hash": null, "git_identity": "v1.8.0-gimbal"}), None),
        ] {
            let image = Image::parse(&file_with(&changes)).unwrap();
            assert_eq!(image.git_hash.as_ref().map(GitHash::to_string).as_deref(), expected);
            assert!(image.is_built_from(HASH));
            assert!(!image.is_built_from("fffffff") && !image.is_built_from(""));
        }
    }

    #[test]
    fn each_kind_of_bad_file_has_its_own_message() {
        let whole = file().to_string();
        let stream = BASE64_STANDARD.decode(file()["image"].as_str().unwrap()).unwrap();
        let without_checksum = BASE64_STANDARD.encode(&stream[..stream.len() - 4]);
        for (file, message) in [
            (whole.split_at(whole.len() / 2).0.to_owned(), "is cut short"),
            ("<html>".to_owned(), "not JSON"),
            ("7".to_owned(), "expected a JSON object"),
            ("{}".to_owned(), "missing field `board_id`"),
            (file_with(&json!({"magic": "APJFWv1"})), "its magic is \"APJFWv1\""),
            (file_with(&json!({"image": "!"})), "damaged image"),
            (file_with(&json!({"image": without_checksum})), "damaged image"),
            (file_with(&json!({"image_size": 200_000})), "unpacks to less"),
            (file_with(&json!({"image": packed(&vec![0; 1 << 20])})), "unpacks to more"),
            (file_with(&json!({"image_size": 1_u64 << 31})), "above the limit"),
            (file_with(&json!({"image": packed(&[1; 999]), "image_size": 999})), "bootloader"),
        ] {
            let error = Image::parse(&file).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn damage_to_a_file_never_changes_what_is_flashed(at: prop::sample::Index, byte in 0..128_u8) {
            let whole = file().to_string();
            let mut damaged = whole.clone().into_bytes();
            damaged[at.index(whole.len())] = byte;
            if let Ok(image) = Image::parse(&String::from_utf8(damaged).unwrap()) {
                prop_assert!(image.flash == Image::parse(&whole).unwrap().flash);
            }
        }
    }
}

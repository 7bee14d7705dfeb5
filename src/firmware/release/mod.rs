//! Firmware from GitHub releases, kept in a cache.

mod server;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{env, fs, thread};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_with::{DeserializeFromStr, SerializeDisplay};
pub use server::Api;
use server::{Asset, Release, Server, Token};
use sha2::{Digest, Sha256};
use tokio::sync::{mpsc, oneshot};

use super::image::{ImageError, MAX_FILE_BYTES};
use super::{BuildTarget, Image};
use crate::host::file::replace;
use crate::text::nearest;

pub const LATEST: &str = "latest";
/// Its last part is the version of the cache's layout.
const CACHE_FOLDER: &str = "releases/v1";
/// In the order in which GitHub's own `gh` reads them.
const TOKEN_VARIABLES: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const CHUNK_BYTES: u64 = 64 << 10;
const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// `OWNER/NAME` on GitHub.
#[derive(Clone, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct Repository(String);

impl Default for Repository {
    fn default() -> Self {
        Self("PX4/PX4-Autopilot".to_owned())
    }
}

impl FromStr for Repository {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_plain = |part: &str| !part.is_empty() && segment(part) == part;
        match text.trim().split_once('/') {
            Some((owner, name)) if is_plain(owner) && is_plain(name) => {
                Ok(Self(format!("{owner}/{name}")))
            }
            _ => Err(format!("a repository is OWNER/NAME, such as {}", Self::default())),
        }
    }
}

impl Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ReleaseError {
    #[error("cannot reach {0} ({1}); check the network, or flash a file with --firmware")]
    Unreachable(String, io::Error),
    #[error("the rate limit is used up; try again in {minutes} min{hint}")]
    RateLimited { minutes: u64, hint: &'static str },
    #[error("GitHub rejected {0}; renew it or unset it")]
    BadToken(&'static str),
    #[error("the certificate of {0} is not trusted ({1}); add its authority to the system's store")]
    Untrusted(String, String),
    #[error("{0} answered with HTTP status {1}")]
    Status(String, u16),
    #[error("the server's redirects lead nowhere")]
    Redirects,
    #[error("the server pointed to an address without HTTPS, which was not followed")]
    Insecure,
    #[error("{0} does not answer like GitHub's API ({1})")]
    NotGitHub(String, serde_json::Error),
    #[error("{0} has no release {1:?}; check both names (a private repository needs GH_TOKEN)")]
    NoRelease(Repository, String),
    #[error("release {tag} has no {name}{hint}")]
    NoAsset { tag: String, name: String, hint: String },
    #[error("the release lists {0}, but the server does not have it")]
    Withdrawn(String),
    #[error("the download broke off ({0}); try again")]
    Interrupted(io::Error),
    #[error("the download is larger than the limit of {MAX_FILE_BYTES} bytes")]
    TooLarge,
    #[error("the download's {what} is {found}, but the release says {published}")]
    Mismatch { what: &'static str, found: String, published: String },
    #[error("the download {0}")]
    NotFirmware(#[from] ImageError),
    #[error("cannot write to the cache {path} ({1}); FMUBENCH_CACHE_DIR moves it", path = .0.display())]
    Cache(PathBuf, io::Error),
}

#[derive(Debug)]
pub struct Fetched {
    /// The release's own tag, never `latest`.
    pub tag: String,
    pub path: PathBuf,
    pub image: Image,
    pub was_cached: bool,
}

/// The releases of one repository.
pub struct Releases {
    server: Server,
    repository: Repository,
    cache: PathBuf,
}

impl Releases {
    /// Takes the token and the cache folder from the environment.
    pub fn new(api: Api, repository: Repository) -> Self {
        let usual = || dirs::cache_dir().unwrap_or_else(env::temp_dir).join("fmubench");
        let cache = env::var_os("FMUBENCH_CACHE_DIR").map_or_else(usual, PathBuf::from);
        let token = token_for(&api, |variable| env::var(variable).ok());
        Self::with(api, repository, token, &cache)
    }

    fn with(api: Api, repository: Repository, token: Option<Token>, cache: &Path) -> Self {
        let cache = cache.join(CACHE_FOLDER).join(segment(&api.to_string())).join(&repository.0);
        Self { server: Server::new(api, token), repository, cache }
    }

    /// Reports the bytes received and the bytes expected. Dropping the future ends the download.
    pub async fn fetch(
        self,
        tag: &str,
        target: &BuildTarget,
        mut report: impl FnMut(u64, Option<u64>),
    ) -> Result<Fetched, ReleaseError> {
        let tag = tag.trim().to_owned();
        let name = target.file_name();
        let (progress, mut progressed) = mpsc::unbounded_channel();
        let (result, ended) = oneshot::channel();
        // Not one of the runtime's threads, for which it would wait when the program ends.
        thread::spawn(move || {
            let is_wanted = |done, total| progress.send((done, total)).is_ok();
            result.send(self.fetch_blocking(&tag, &name, is_wanted)).ok();
        });
        while let Some((done, total)) = progressed.recv().await {
            report(done, total);
        }
        ended.await.map_err(|error| ReleaseError::Interrupted(io::Error::other(error)))?
    }

    fn fetch_blocking(
        &self,
        tag: &str,
        name: &str,
        is_wanted: impl FnMut(u64, Option<u64>) -> bool,
    ) -> Result<Fetched, ReleaseError> {
        let which = if tag.eq_ignore_ascii_case(LATEST) {
            LATEST.to_owned()
        } else if let Some(cached) = self.cached(tag, name) {
            return Ok(cached);
        } else {
            format!("tags/{}", segment(tag))
        };
        let release =
            self.server.release(&format!("repos/{}/releases/{which}", self.repository))?;
        let release =
            release.ok_or_else(|| ReleaseError::NoRelease(self.repository.clone(), tag.into()))?;
        if let Some(cached) = self.cached(&release.tag_name, name) {
            return Ok(cached);
        }
        let asset = find_asset(&release, name)?;
        let file = download(self.server.open(asset)?, asset, is_wanted)?;
        let image = Image::parse(&String::from_utf8_lossy(&file))?;
        let path = self.path(&release.tag_name, name);
        store(&path, &file).map_err(|error| ReleaseError::Cache(self.cache.clone(), error))?;
        Ok(Fetched { tag: release.tag_name, path, image, was_cached: false })
    }

    fn path(&self, tag: &str, name: &str) -> PathBuf {
        self.cache.join(segment(tag)).join(name)
    }

    /// A copy that no longer passes is as good as none.
    fn cached(&self, tag: &str, name: &str) -> Option<Fetched> {
        let path = self.path(tag, name);
        let image = Image::load(&path).ok()?;
        Some(Fetched { tag: tag.to_owned(), path, image, was_cached: true })
    }
}

/// A token is for GitHub, not for a mirror.
fn token_for(api: &Api, read: impl Fn(&str) -> Option<String>) -> Option<Token> {
    let token = |variable| {
        let secret = read(variable)?.trim().to_owned();
        (!secret.is_empty()).then_some(Token { variable, secret })
    };
    TOKEN_VARIABLES.into_iter().find_map(token).filter(|_| *api == Api::default())
}

/// `name` as exactly one step of a path or of a URL.
fn segment(name: &str) -> String {
    let encoded = utf8_percent_encode(name, UNSAFE).to_string();
    if name.trim_matches('.').is_empty() { encoded.replace('.', "%2E") } else { encoded }
}

fn find_asset<'a>(release: &'a Release, name: &str) -> Result<&'a Asset, ReleaseError> {
    release.assets.iter().find(|asset| asset.name == name).ok_or_else(|| {
        let targets = release.assets.iter().filter_map(|asset| asset.name.strip_suffix(".px4"));
        let hint = nearest(name, targets).map(|near| format!("; the nearest is --target {near}"));
        let tag = release.tag_name.clone();
        let name = name.to_owned();
        ReleaseError::NoAsset { tag, name, hint: hint.unwrap_or_default() }
    })
}

fn download(
    mut body: impl Read,
    asset: &Asset,
    mut is_wanted: impl FnMut(u64, Option<u64>) -> bool,
) -> Result<Vec<u8>, ReleaseError> {
    let mut file = Vec::new();
    loop {
        let size = file.len() as u64;
        if size.max(asset.size.unwrap_or_default()) > MAX_FILE_BYTES {
            return Err(ReleaseError::TooLarge);
        }
        if !is_wanted(size, asset.size) {
            return Err(ReleaseError::Interrupted(io::ErrorKind::Interrupted.into()));
        }
        let chunk = body.by_ref().take(CHUNK_BYTES).read_to_end(&mut file);
        if chunk.map_err(ReleaseError::Interrupted)? == 0 {
            break;
        }
    }
    let digest = asset.digest.as_ref().and_then(|digest| digest.strip_prefix("sha256:"));
    for (what, found, published) in [
        ("size", file.len().to_string(), asset.size.map(|size| size.to_string())),
        ("SHA-256", hex::encode(Sha256::digest(&file)), digest.map(str::to_lowercase)),
    ] {
        if let Some(published) = published.filter(|published| *published != found) {
            return Err(ReleaseError::Mismatch { what, found, published });
        }
    }
    Ok(file)
}

fn store(path: &Path, file: &[u8]) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    replace(path, file)
}

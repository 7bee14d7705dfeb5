//! GitHub's REST API for releases, or a mirror that answers like it.

use std::fmt::{self, Display};
use std::io::{self, Read};
use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::ReleaseError;
use crate::host::clock;

const GITHUB: &str = "https://api.github.com";
const TOKEN_HINT: &str = ", or set GH_TOKEN or GITHUB_TOKEN (no mirror is sent it)";
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
const REQUEST_LIMIT: Duration = Duration::from_mins(10);

/// The root of an API, without a final slash.
#[derive(Clone, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct Api {
    root: String,
    is_loopback: bool,
}

impl Default for Api {
    fn default() -> Self {
        Self { root: GITHUB.to_owned(), is_loopback: false }
    }
}

impl FromStr for Api {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let root = text.trim().trim_end_matches('/');
        let uri = root.parse::<Uri>().unwrap_or_default();
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback =
            host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let is_secure =
            uri.scheme_str().is_some_and(|s| s == "https" || s == "http" && is_loopback);
        // The address ends up in reports, so it may not hold a password.
        if !is_secure || root.contains(['@', '?', '#']) {
            return Err("a mirror is https://HOST[/PATH]; http is for this machine only".to_owned());
        }
        Ok(Self { root: root.to_owned(), is_loopback })
    }
}

impl Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.root)
    }
}

#[derive(Debug, Deserialize)]
pub struct Release {
    pub tag_name: String,
    pub assets: Vec<Asset>,
}

#[derive(Debug, Deserialize)]
pub struct Asset {
    pub name: String,
    pub size: Option<u64>,
    /// `sha256:` and hex digits. Releases from before June 2025 have none.
    pub digest: Option<String>,
    url: Option<String>,
    browser_download_url: Option<String>,
}

pub struct Token {
    /// Where it was found, to be named in its place.
    pub variable: &'static str,
    pub secret: String,
}

pub struct Server {
    api: Api,
    token: Option<Token>,
    agent: Agent,
}

impl Server {
    /// `token` goes to `api` and nowhere else.
    pub fn new(api: Api, token: Option<Token>) -> Self {
        #[expect(
            deprecated,
            reason = "only its lack of post-quantum key exchange; aws-lc needs more to build"
        )]
        let ring = Arc::new(rustls::crypto::ring::default_provider());
        // A company's proxy or mirror is signed by an authority that only the system knows.
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        let mut config = Agent::config_builder()
            .tls_config(tls.unversioned_rustls_crypto_provider(ring).build())
            .user_agent(concat!("fmubench/", env!("CARGO_PKG_VERSION")))
            .https_only(!api.is_loopback)
            // A renamed repository redirects within the API; an asset redirects to a storage host.
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .http_status_as_error(false)
            .timeout_resolve(Some(SILENCE_LIMIT))
            .timeout_connect(Some(SILENCE_LIMIT))
            .timeout_per_read(Some(SILENCE_LIMIT))
            .timeout_global(Some(REQUEST_LIMIT));
        if api.is_loopback {
            config = config.proxy(None);
        }
        Self { api, token, agent: config.build().into() }
    }

    /// `None` if there is nothing at `path`, which for GitHub includes what we may not see.
    pub fn release(&self, path: &str) -> Result<Option<Release>, ReleaseError> {
        let url = format!("{}/{path}", self.api);
        let Some(mut body) = self.get(&url, "application/vnd.github+json")? else {
            return Ok(None);
        };
        let json =
            body.read_to_vec().map_err(|error| ReleaseError::Interrupted(error.into_io()))?;
        serde_json::from_slice(&json).map_err(|error| ReleaseError::NotGitHub(url, error))
    }

    pub fn open(&self, asset: &Asset) -> Result<impl Read + use<>, ReleaseError> {
        // Only the API serves a private repository, but each use counts against the rate limit.
        let api = asset.url.as_ref();
        let public = asset.browser_download_url.as_ref();
        let url = if self.token.is_some() { api.or(public) } else { public.or(api) };
        let body = url.map(|url| self.get(url, "application/octet-stream")).transpose()?.flatten();
        body.map(Body::into_reader).ok_or_else(|| ReleaseError::Withdrawn(asset.name.clone()))
    }

    fn get(&self, url: &str, accept: &str) -> Result<Option<Body>, ReleaseError> {
        let mut request = self.agent.get(url).header("Accept", accept);
        let token = self.token.as_ref().filter(|_| url.starts_with(&format!("{}/", self.api)));
        if let Some(Token { secret, .. }) = token {
            request = request.header("Authorization", format!("Bearer {secret}"));
        }
        let host = url.split('/').nth(2).unwrap_or(url).to_owned();
        let mut response = request.call().map_err(|error| match error {
            ureq::Error::TooManyRedirects | ureq::Error::RedirectFailed => ReleaseError::Redirects,
            ureq::Error::RequireHttpsOnly(_) => ReleaseError::Insecure,
            _ => no_contact(host.clone(), error.into_io()),
        })?;
        match (response.status().as_u16(), token) {
            (200, _) => Ok(Some(response.into_body())),
            (404, _) => Ok(None),
            (401, Some(token)) => Err(ReleaseError::BadToken(token.variable)),
            (status, _) => Err(match rate_limit(&mut response) {
                Some(seconds) => ReleaseError::RateLimited {
                    minutes: seconds.div_ceil(60).max(1),
                    hint: if self.token.is_none() { TOKEN_HINT } else { "" },
                },
                None => ReleaseError::Status(host, status),
            }),
        }
    }
}

fn no_contact(host: String, error: io::Error) -> ReleaseError {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(cause)) => {
            ReleaseError::Untrusted(host, cause.to_string())
        }
        _ => ReleaseError::Unreachable(host, error),
    }
}

/// The seconds to wait, by the rules of GitHub's "Rate limits for the REST API".
fn rate_limit(response: &mut Response<Body>) -> Option<u64> {
    let status = Some(response.status().as_u16()).filter(|status| matches!(status, 403 | 429))?;
    let header = |name| response.headers().get(name)?.to_str().ok()?.parse::<u64>().ok();
    if let Some(seconds) = header("retry-after") {
        return Some(seconds);
    }
    if header("x-ratelimit-remaining") == Some(0) {
        let now = clock::unix_micros().unsigned_abs() / 1_000_000;
        return Some(header("x-ratelimit-reset").unwrap_or(now).saturating_sub(now));
    }
    let message = io::read_to_string(response.body_mut().as_reader().take(4096));
    (status == 429 || message.is_ok_and(|text| text.contains("rate limit"))).then_some(60)
}

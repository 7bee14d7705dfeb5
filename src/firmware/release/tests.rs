//! Releases against a server on loopback.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::firmware::sample;

const TAGGED: &str = "/repos/PX4/PX4-Autopilot/releases/tags/v1.18.0";
const NAME: &str = "px4_fmu-v6x_default.px4";

#[derive(Default)]
struct Site {
    /// Whole responses, by path.
    pages: HashMap<String, String>,
    /// Each request's path, and whether it had the token.
    requests: Vec<(String, bool)>,
}

struct Mirror {
    port: u16,
    site: Arc<Mutex<Site>>,
    cache: TempDir,
}

fn response(status: u16, headers: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n{body}"
    )
}

fn redirect(to: &str) -> String {
    response(302, &format!("Location: {to}\r\n"), "")
}

impl Mirror {
    /// Serves v1.18.0, with the keys of `changes` replaced in its one asset.
    fn start(changes: &Value) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let mirror = Self { port, site: Arc::default(), cache: TempDir::new().unwrap() };
        let site = mirror.site.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let path = head[0].split(' ').nth(1).unwrap().to_owned();
                let mut site = site.lock().unwrap();
                let page = site.pages.get(&path).cloned().unwrap_or(response(404, "", "{}"));
                site.requests.push((path, head.iter().any(|line| line.ends_with("Bearer secret"))));
                stream.write_all(page.as_bytes()).ok();
            }
        });
        let file = sample::file().to_string();
        let mut asset = json!({
            "name": NAME,
            "size": file.len(),
            "digest": format!("sha256:{}", hex::encode(Sha256::digest(&file))),
            "url": format!("http://127.0.0.1:{port}/assets/1"),
            "browser_download_url": format!("http://127.0.0.1:{port}/file"),
        });
        asset.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let release = json!({"tag_name": "v1.18.0", "assets": [asset]}).to_string();
        mirror.serve(TAGGED, response(200, "", &release));
        mirror.serve("/repos/PX4/PX4-Autopilot/releases/latest", redirect(TAGGED));
        // The same server under another name stands for GitHub's storage host.
        mirror.serve("/assets/1", redirect(&format!("http://localhost:{port}/file")));
        mirror.serve("/file", response(200, "", &file));
        mirror
    }

    fn serve(&self, path: &str, page: String) {
        self.site.lock().unwrap().pages.insert(path.to_owned(), page);
    }

    async fn fetch(&self, tag: &str, token: Option<&str>) -> Result<Fetched, ReleaseError> {
        let api = format!("http://127.0.0.1:{}/", self.port).parse().unwrap();
        let token = token.map(|secret| Token { variable: "GITHUB_TOKEN", secret: secret.into() });
        let releases = Releases::with(api, Repository::default(), token, self.cache.path());
        releases.fetch(tag, &"px4_fmu-v6x".parse().unwrap(), |_, _| {}).await
    }

    /// Why v1.18.0 cannot be had. Nothing may be left in the cache.
    async fn refusal(&self, token: Option<&str>) -> String {
        let error = self.fetch("v1.18.0", token).await.unwrap_err();
        assert_eq!(fs::read_dir(&self.cache).unwrap().count(), 0);
        error.to_string()
    }

    fn take_requests(&self) -> Vec<(String, bool)> {
        std::mem::take(&mut self.site.lock().unwrap().requests)
    }
}

#[tokio::test]
async fn latest_is_cached_under_its_tag_which_then_needs_no_server() {
    let mirror = Mirror::start(&json!({}));
    let first = mirror.fetch("latest", None).await.unwrap();
    assert_eq!((&*first.tag, first.was_cached), ("v1.18.0", false));
    assert!(mirror.fetch("latest", None).await.unwrap().was_cached);
    mirror.take_requests();
    let again = mirror.fetch("v1.18.0", None).await.unwrap();
    assert_eq!((again.path, again.image.sha256), (first.path, first.image.sha256));
    assert_eq!(mirror.take_requests(), []);
}

#[tokio::test]
async fn a_damaged_copy_is_downloaded_again() {
    let mirror = Mirror::start(&json!({"digest": null}));
    let path = mirror.fetch("v1.18.0", None).await.unwrap().path;
    fs::write(&path, "{").unwrap();
    assert!(!mirror.fetch("v1.18.0", None).await.unwrap().was_cached);
    assert!(Image::load(&path).is_ok());
}

#[tokio::test]
async fn the_token_follows_redirects_within_the_api_and_no_further() {
    let mirror = Mirror::start(&json!({}));
    mirror.fetch("latest", Some("secret")).await.unwrap();
    let had_token: Vec<_> = mirror.take_requests().into_iter().map(|(_, token)| token).collect();
    assert_eq!(had_token, [true, true, true, false]);
}

#[tokio::test]
async fn the_token_does_not_go_where_a_release_points() {
    let elsewhere = Mirror::start(&json!({}));
    let mirror =
        Mirror::start(&json!({"url": format!("http://127.0.0.1:{}/file", elsewhere.port)}));
    mirror.fetch("v1.18.0", Some("secret")).await.unwrap();
    assert_eq!(elsewhere.take_requests(), [("/file".to_owned(), false)]);
}

#[test]
fn only_github_is_given_the_token() {
    let token = |api: &str, token: &str| {
        token_for(&api.parse().unwrap(), |_| Some(String::from(token))).map(|token| token.secret)
    };
    assert_eq!(token("https://api.github.com/", "secret\n").as_deref(), Some("secret"));
    assert_eq!(token("https://api.github.com", ""), None);
    assert_eq!(token("https://api.github.com.example", "secret"), None);
}

#[test]
fn gh_token_comes_before_github_token_unless_it_is_empty() {
    let chosen = |gh: &str| {
        let read = |name: &str| Some(if name == "GH_TOKEN" { gh } else { "other" }.to_owned());
        token_for(&Api::default(), read).unwrap().variable
    };
    assert_eq!([chosen("secret"), chosen(" ")], ["GH_TOKEN", "GITHUB_TOKEN"]);
}

#[tokio::test]
async fn each_refusal_of_the_server_has_its_own_message() {
    let reset = chrono::Utc::now().timestamp() + 590;
    let used_up = format!("x-ratelimit-remaining: 0\r\nx-ratelimit-reset: {reset}\r\n");
    let cut = "HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n{".to_owned();
    for (path, page, message) in [
        (TAGGED, response(404, "", ""), "PX4/PX4-Autopilot has no release \"v1.18.0\""),
        (TAGGED, response(403, &used_up, ""), "try again in 10 min, or set GH_TOKEN"),
        (TAGGED, response(429, "retry-after: 120\r\n", ""), "try again in 2 min"),
        (TAGGED, response(403, "", "a secondary rate limit"), "try again in 1 min"),
        (TAGGED, response(403, "", ""), "HTTP status 403"),
        (TAGGED, response(200, "", "<html>"), "does not answer like GitHub's API"),
        (TAGGED, redirect(TAGGED), "redirects lead nowhere"),
        (TAGGED, String::new(), "cannot reach 127.0.0.1"),
        ("/file", response(404, "", ""), "the server does not have it"),
        ("/file", cut, "the download broke off"),
    ] {
        let mirror = Mirror::start(&json!({}));
        mirror.serve(path, page);
        let refusal = mirror.refusal(None).await;
        assert!(refusal.contains(message), "{refusal}");
    }
}

#[tokio::test]
async fn a_rejected_token_is_named_but_not_shown() {
    let mirror = Mirror::start(&json!({}));
    mirror.serve(TAGGED, response(401, "", "Bad credentials"));
    let refusal = mirror.refusal(Some("secret")).await;
    assert_eq!(refusal, "GitHub rejected GITHUB_TOKEN; renew it or unset it");
}

#[tokio::test]
async fn a_file_unlike_the_published_one_is_not_kept() {
    for (changes, message) in [
        (json!({"size": 7}), "but the release says 7"),
        (json!({"size": 1_u64 << 40}), "larger than the limit"),
        (json!({"digest": "sha256:00"}), "the download's SHA-256 is"),
        (json!({"name": "px4_fmu-v6x_rover.px4"}), "the nearest is --target px4_fmu-v6x_rover"),
    ] {
        let refusal = Mirror::start(&changes).refusal(None).await;
        assert!(refusal.contains(message), "{refusal}");
    }
}

#[test]
fn names_stay_one_step_of_a_path() {
    assert_eq!(["v1.0-rc_1", "../a b", ".."].map(segment), ["v1.0-rc_1", "..%2Fa%20b", "%2E%2E"]);
    for repository in ["PX4", "a/b/c", "../b", "a/"] {
        assert!(repository.parse::<Repository>().is_err(), "{repository}");
    }
}

#[test]
fn a_mirror_on_another_machine_needs_https() {
    for api in ["http://mirror.example", "mirror.example", "https://me:pw@mirror.example", ""] {
        assert!(api.parse::<Api>().is_err(), "{api}");
    }
    assert!("http://[::1]:8080/api".parse::<Api>().is_ok());
}

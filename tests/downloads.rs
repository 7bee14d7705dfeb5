//! The built program against a mirror whose certificate comes from a company's own authority.
//! Only Linux lets one process be given another store of authorities.
#![cfg(test)]
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{fs, thread};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority(name: &str) -> Authority {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// The address of a mirror that has no releases.
fn empty_mirror(authority: &Authority) -> String {
    let key = KeyPair::generate().unwrap();
    let params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    let chain = vec![params.signed_by(&key, authority).unwrap().der().clone()];
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    #[expect(deprecated, reason = "it is the provider that the program uses")]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(ring).with_safe_default_protocol_versions();
    let config = config.unwrap().with_no_client_auth().with_single_cert(chain, key);
    let config = Arc::new(config.unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("https://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for socket in listener.incoming().map(Result::unwrap) {
            let mut tls = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            if BufReader::new(&mut tls).lines().map_while(Result::ok).any(|line| line.is_empty()) {
                tls.write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n").unwrap();
            }
        }
    });
    address
}

/// What a download from `mirror` prints on a system that trusts this one authority.
fn download(mirror: &str, trusted: &Authority) -> String {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("store.pem"), trusted.pem()).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_fmubench"))
        .args(["run", "sim:", "--target", "px4_fmu-v6x", "--release", "v1"])
        .args(["--release-mirror", mirror])
        .current_dir(&home)
        .env("SSL_CERT_FILE", "store.pem")
        .env("FMUBENCH_CACHE_DIR", "cache")
        .stdin(Stdio::null())
        .output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

#[test]
fn a_mirror_is_trusted_if_the_system_trusts_its_authority_and_only_then() {
    let ours = authority("Our company");
    let mirror = empty_mirror(&ours);
    for (trusted, words) in [(&ours, "has no release"), (&authority("Another"), "is not trusted")] {
        let printed = download(&mirror, trusted);
        assert!(printed.contains(words), "{printed}");
    }
}

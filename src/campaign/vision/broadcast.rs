//! Serves each camera as Motion JPEG over HTTP, on loopback, while its vehicle flies.
//!
//! A frame is drawn only for a viewer, and a slow viewer misses frames. So no viewer can slow a
//! flight down.

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use jpeg_encoder::{ColorType, Encoder};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, OwnedMutexGuard, watch};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::{Mounted, Shot};
use crate::campaign::Flight;
use crate::campaign::flight::Recording;
use crate::plant::Picture;

const MAX_VIEWERS: usize = 16;
const MAX_REQUEST_BYTES: u64 = 8192;
/// For a viewer to ask, and to take a frame.
const PATIENCE: Duration = Duration::from_secs(10);
const QUALITY: u8 = 90;
const FOUND: &str =
    "HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n";
const NOT_FOUND: &str = "HTTP/1.0 404 Not Found\r\n\r\n";

type Latest = Option<(Mounted, Shot)>;

#[derive(Debug)]
pub struct Broadcast {
    address: SocketAddr,
    /// By path. Of flights that are in the air at once, the first has the camera.
    cameras: BTreeMap<String, Arc<Mutex<watch::Sender<Latest>>>>,
    _server: AbortOnDropHandle<()>,
}

/// One camera of one flight.
pub struct OnAir {
    camera: Mounted,
    seed: u64,
    latest: OwnedMutexGuard<watch::Sender<Latest>>,
    next_sample: usize,
}

impl Broadcast {
    /// With port 0 the system chooses a free one. `None` without any camera.
    pub async fn start(
        cameras: impl Iterator<Item = &Mounted>,
        port: u16,
    ) -> io::Result<Option<Self>> {
        let senders: BTreeMap<_, _> =
            cameras.map(|it| (path(it), watch::Sender::new(None))).collect();
        if senders.is_empty() {
            return Ok(None);
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let receivers = senders.iter().map(|(path, it)| (path.clone(), it.subscribe())).collect();
        Ok(Some(Self {
            address: listener.local_addr()?,
            cameras: senders
                .into_iter()
                .map(|(path, it)| (path, Arc::new(Mutex::new(it))))
                .collect(),
            _server: AbortOnDropHandle::new(tokio::spawn(serve(listener, Arc::new(receivers)))),
        }))
    }

    pub fn addresses(&self) -> impl Iterator<Item = String> {
        self.cameras.keys().map(|path| format!("http://{}{path}", self.address))
    }

    pub fn on_air(&self, flight: &Flight) -> Vec<OnAir> {
        flight.cameras.iter().filter_map(|&camera| self.claim(camera, flight.seed)).collect()
    }

    fn claim(&self, camera: Mounted, seed: u64) -> Option<OnAir> {
        let latest = self.cameras.get(&path(&camera))?.clone().try_lock_owned().ok()?;
        Some(OnAir { camera, seed, latest, next_sample: 0 })
    }
}

impl OnAir {
    pub fn follow(&mut self, recording: &Recording) {
        while let Some(shot) = Shot::of(recording, self.next_sample, self.seed) {
            self.next_sample += self.camera.stride();
            self.latest.send_replace(Some((self.camera, shot)));
        }
    }
}

fn path(camera: &Mounted) -> String {
    match camera.vehicle {
        1 => format!("/camera{}", camera.id),
        vehicle => format!("/mav{vehicle}/camera{}", camera.id),
    }
}

type Receivers = Arc<BTreeMap<String, watch::Receiver<Latest>>>;

async fn serve(listener: TcpListener, cameras: Receivers) {
    let mut viewers = JoinSet::new();
    while let Ok((viewer, _)) = listener.accept().await {
        while viewers.try_join_next().is_some() {}
        if viewers.len() < MAX_VIEWERS {
            viewers.spawn(show(viewer, cameras.clone()));
        }
    }
}

async fn show(mut viewer: TcpStream, cameras: Receivers) -> io::Result<()> {
    let path = timeout(PATIENCE, requested_path(&mut viewer)).await??;
    let Some(mut latest) = cameras.get(&path).cloned() else {
        return timeout(PATIENCE, viewer.write_all(NOT_FOUND.as_bytes())).await?;
    };
    timeout(PATIENCE, viewer.write_all(FOUND.as_bytes())).await??;
    while latest.changed().await.is_ok() {
        let Some((camera, shot)) = *latest.borrow_and_update() else { continue };
        if let Some(jpeg) = spawn_blocking(move || jpeg(&camera, shot)).await? {
            let length = jpeg.len();
            let head =
                format!("--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {length}\r\n\r\n");
            timeout(PATIENCE, viewer.write_all(&[head.as_bytes(), &jpeg, b"\r\n"].concat()))
                .await??;
        }
    }
    Ok(())
}

async fn requested_path(viewer: &mut TcpStream) -> io::Result<String> {
    let mut lines = BufReader::new(viewer.take(MAX_REQUEST_BYTES)).lines();
    let request = lines.next_line().await?.unwrap_or_default();
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
    Ok(request.split([' ', '?']).nth(1).unwrap_or_default().to_owned())
}

fn jpeg(mounted: &Mounted, shot: Shot) -> Option<Vec<u8>> {
    let pixels = mounted.draw(shot)?;
    let (pixels, colours) = match mounted.camera.picture {
        Picture::Colour => (pixels, ColorType::Rgb),
        Picture::Grey => (pixels, ColorType::Luma),
        // JPEG has eight bits, so this is the high byte.
        Picture::Depth => (pixels.into_iter().step_by(2).collect(), ColorType::Luma),
    };
    let mut jpeg = Vec::new();
    let encoder = Encoder::new(&mut jpeg, QUALITY);
    encoder.encode(&pixels, mounted.camera.width, mounted.camera.height, colours).ok()?;
    Some(jpeg)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::campaign::vision::parse;
    use crate::campaign::vision::tests::config;
    use crate::plant::Truth;

    async fn answer(broadcast: &Broadcast, path: &str, length: usize) -> Vec<u8> {
        let mut viewer = TcpStream::connect(broadcast.address).await.unwrap();
        viewer
            .write_all(format!("GET {path} HTTP/1.1\r\nHost: x\r\n\r\n").as_bytes())
            .await
            .unwrap();
        let mut answer = vec![0; length];
        timeout(PATIENCE, viewer.read_exact(&mut answer)).await.unwrap().unwrap();
        answer
    }

    #[tokio::test]
    async fn a_viewer_on_loopback_gets_the_frames_of_the_flight_that_has_the_camera() {
        let camera = parse(&config(1)).unwrap().mounted[0];
        let broadcast = Broadcast::start([camera].iter(), 0).await.unwrap().unwrap();
        assert!(broadcast.addresses().all(|address| address.starts_with("http://127.0.0.1:")));
        let mut on_air = broadcast.claim(camera, 0).unwrap();
        assert!(broadcast.claim(camera, 0).is_none());
        on_air.follow(&Recording { samples: vec![Truth::default()], ..Recording::default() });

        let stream = answer(&broadcast, "/camera4", 300).await;
        assert!(stream.starts_with(format!("{FOUND}--frame\r\n").as_bytes()));
        assert!(stream.windows(6).any(|bytes| bytes == b"\r\n\r\n\xff\xd8"));
        assert_eq!(answer(&broadcast, "/camera5", NOT_FOUND.len()).await, NOT_FOUND.as_bytes());
    }
}

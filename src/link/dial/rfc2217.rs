//! A serial port that another computer serves, as ser2net does.

use std::io;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout, timeout_at};

use super::network::CONNECT_LIMIT;
use super::telnet::{self, Decoder};
use super::{Dial, DialError, Purpose, Wire};
use crate::host::task;
use crate::link::Stage;

const BUFFER_BYTES: usize = 1 << 16;
/// What a server takes to find that its device is not there.
const REFUSAL_TIME: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rfc2217Dialer {
    pub host: String,
    pub port: u16,
    /// Without one, the port keeps the server's.
    pub baud: Option<u32>,
}

impl Rfc2217Dialer {
    /// ser2net accepts a connection while its device is away, and then closes it.
    async fn open(&self) -> Result<Box<dyn Wire>, DialError> {
        let started = Instant::now();
        let connect = async {
            let connecting = TcpStream::connect((self.host.as_str(), self.port));
            let stream = timeout(CONNECT_LIMIT, connecting).await??;
            stream.set_nodelay(true).map(|()| stream)
        };
        let mut stream = connect.await.map_err(|error| DialError::network(&error))?;
        let settled = Instant::now() + started.elapsed() * 2 + REFUSAL_TIME;
        let mut early = Vec::new();
        let closing = async {
            stream.write_all(&telnet::greeting(self.baud)).await?;
            (&mut stream).take(BUFFER_BYTES as u64).read_to_end(&mut early).await
        };
        if timeout_at(settled, closing).await.is_ok() && early.len() < BUFFER_BYTES {
            let is_taken = String::from_utf8_lossy(&early).contains("already in use");
            return Err(if is_taken { DialError::Busy } else { DialError::Missing });
        }
        let (ours, theirs) = tokio::io::duplex(BUFFER_BYTES);
        task::spawn(carry(stream, theirs, early));
        Ok(Box::new(ours))
    }
}

/// Ends, and so closes the other side, when either side does.
async fn carry(
    mut server: TcpStream,
    client: DuplexStream,
    mut incoming: Vec<u8>,
) -> io::Result<()> {
    let (mut from_server, to_server) = server.split();
    let (mut from_client, mut to_client) = tokio::io::split(client);
    let to_server = Mutex::new(to_server);
    let inward = async {
        let mut decoder = Decoder::default();
        incoming.reserve(BUFFER_BYTES);
        while !incoming.is_empty() || from_server.read_buf(&mut incoming).await? > 0 {
            // ser2net holds each reply until its last is acknowledged, which Linux puts off for 40 ms.
            #[cfg(target_os = "linux")]
            from_server.as_ref().set_quickack(true)?;
            let (data, refusals) = decoder.decode(&incoming);
            incoming.clear();
            if !refusals.is_empty() {
                to_server.lock().await.write_all(&refusals).await?;
            }
            to_client.write_all(&data).await?;
        }
        Ok(())
    };
    let outward = async {
        let mut outgoing = Vec::with_capacity(BUFFER_BYTES);
        while from_client.read_buf(&mut outgoing).await? > 0 {
            to_server.lock().await.write_all(&telnet::encode(&outgoing)).await?;
            outgoing.clear();
        }
        Ok(())
    };
    tokio::select! {
        biased;
        ended = outward => ended,
        ended = inward => ended,
    }
}

impl Dial for Rfc2217Dialer {
    fn address(&self) -> Option<String> {
        Some(format!("{}:{}", self.host, self.port))
    }

    fn hint(&self, stage: &Stage) -> Option<String> {
        let hint = "the server answers, but cannot open its port";
        (*stage == Stage::Closed(DialError::Missing)).then(|| hint.to_owned())
    }

    fn dial(&self, _: Purpose) -> BoxFuture<'_, Result<Box<dyn Wire>, DialError>> {
        self.open().boxed()
    }
}

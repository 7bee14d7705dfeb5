//! A port as a pseudo-terminal, behind a symbolic link that exists only while the port does.

use std::convert::Infallible;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serialport::{SerialPort, TTYPort};
use tokio::io::DuplexStream;
use tokio::time::timeout;
use tokio_serial::SerialStream;

use super::{Gone, POLL, bridge, open};
use crate::virtual_board::{Port, VirtualBoard};

/// Dropping it removes the link.
pub struct Pty {
    link: PathBuf,
    terminal: PathBuf,
    master: TTYPort,
}

impl Pty {
    /// Makes the link. It may replace only a link to nothing, as a killed run leaves behind.
    pub fn create(link: &Path) -> io::Result<Self> {
        if link.is_symlink() && !link.exists() {
            std::fs::remove_file(link)?;
        }
        let (mut master, slave) = TTYPort::pair()?;
        master.set_timeout(Duration::ZERO)?;
        let terminal = PathBuf::from(slave.name().ok_or(io::ErrorKind::NotFound)?);
        std::os::unix::fs::symlink(&terminal, link)?;
        Ok(Self { link: link.to_owned(), terminal, master })
    }

    /// A new terminal behind the same link, which is never missing meanwhile.
    fn successor(&self) -> io::Result<Self> {
        let mut next = Self::create(&self.link.with_added_extension("next"))?;
        std::fs::rename(&next.link, &self.link)?;
        next.link.clone_from(&self.link);
        Ok(next)
    }

    pub async fn serve(mut self, board: &VirtualBoard, port: Port) -> io::Result<Infallible> {
        let mut stream = open(board, port).await;
        loop {
            self = match self.serve_hosts(&mut stream).await? {
                Gone::Host => self.successor()?,
                Gone::Board => {
                    let link = self.link.clone();
                    drop(self);
                    stream = open(board, port).await;
                    Self::create(&link)?
                }
            };
        }
    }

    /// Ends when the port vanishes, or when a host has left and no other has taken its place.
    ///
    /// A real port forgets unread input and exclusive mode at its last close. A pseudo-terminal
    /// keeps both, so one that has been used is replaced.
    async fn serve_hosts(&mut self, stream: &mut DuplexStream) -> io::Result<Gone> {
        const POLLS_BEFORE_REPLACING: u32 = 5;
        let mut polls_left = None;
        while polls_left != Some(0) {
            if self.has_host() {
                let host = SerialStream::try_from(self.master.try_clone_native()?)?;
                if bridge(stream, host).await == Gone::Board {
                    return Ok(Gone::Board);
                }
                polls_left = Some(POLLS_BEFORE_REPLACING);
            }
            // What the board says while nobody has the port open is lost.
            if timeout(POLL, tokio::io::copy(stream, &mut tokio::io::sink())).await.is_ok() {
                return Ok(Gone::Board);
            }
            polls_left = polls_left.map(|left| left - u32::from(!self.has_host()));
        }
        Ok(Gone::Host)
    }

    fn has_host(&mut self) -> bool {
        !self.master.read(&mut []).is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if self.link.read_link().is_ok_and(|target| target == self.terminal) {
            // Nothing more can be done about a link that cannot be removed.
            let _ = std::fs::remove_file(&self.link);
        }
    }
}

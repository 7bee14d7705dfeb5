//! A file's upload, one acknowledged piece at a time.

use std::time::Duration;

use super::packet::{DATA_BYTES, Nak, Opcode};
use super::{Ftp, refused};
use crate::model::{BenchError, Deadline};
use crate::protocol::OnProgress;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upload {
    /// So many bytes, from the start.
    Written(usize),
    /// The firmware lets nobody write there. Releases allow only `/fs/microsd`.
    Protected,
}

impl Ftp<'_> {
    /// Makes `path` hold `bytes`, or as many of them as the link carries within `time`.
    pub async fn upload(
        &mut self,
        path: &str,
        bytes: &[u8],
        time: Duration,
        on_progress: OnProgress<'_>,
    ) -> Result<Upload, BenchError> {
        match self.start_session(Opcode::Create, path).await? {
            Err(Nak { code: Nak::PROTECTED, .. }) => return Ok(Upload::Protected),
            created => created.map_err(|nak| refused(Opcode::Create, path, nak))?,
        };
        let end = Deadline::after(time);
        let mut written = 0;
        for piece in bytes.chunks(DATA_BYTES).take_while(|_| !end.has_passed()) {
            let reply = self.exchange(Opcode::Write, path, piece, written as u32, Duration::ZERO);
            match reply.await? {
                Err(Nak { code: Nak::PROTECTED, .. }) => {
                    return self.close().await.map(|()| Upload::Protected);
                }
                reply => reply.map_err(|nak| refused(Opcode::Write, path, nak))?,
            };
            written += piece.len();
            on_progress(written, bytes.len());
        }
        self.close().await.map(|()| Upload::Written(written))
    }
}

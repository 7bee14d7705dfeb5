//! Joins the pieces of the board's status texts.
//!
//! PX4 cuts a text into pieces of 50 bytes, and sends no end for one that fills its last piece
//! (`src/modules/mavlink/streams/STATUSTEXT.hpp`).

use super::Frame;
use crate::text;

const PIECE_BYTES: usize = 50;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct StatusText {
    pub severity: u8,
    pub text: String,
}

#[derive(Debug, Default)]
pub(super) struct Joiner(Option<Unfinished>);

#[derive(Debug)]
struct Unfinished {
    id: [u8; 2],
    last_piece: u8,
    severity: u8,
    bytes: Vec<u8>,
}

impl Joiner {
    /// The texts that this STATUSTEXT ends: its own, and one before it that was waiting for more.
    pub fn take(&mut self, frame: &Frame) -> Vec<StatusText> {
        let [severity, bytes @ .., id_low, id_high, piece] = frame.payload::<{ PIECE_BYTES + 4 }>();
        let id = [id_low, id_high];
        let start = self.0.take_if(|it| it.id == id && piece.checked_sub(1) == Some(it.last_piece));
        let mut ended = Vec::from_iter(self.flush());
        let start = start.map(|start| start.bytes).unwrap_or_default();
        let joined = [&start[..], &bytes].concat();
        self.0 = Some(Unfinished { id, last_piece: piece, severity, bytes: joined });
        if bytes.contains(&0) {
            ended.extend(self.flush());
        }
        ended
    }

    /// Gives up waiting for another piece.
    pub fn flush(&mut self) -> Option<StatusText> {
        let Unfinished { severity, bytes, .. } = self.0.take()?;
        Some(StatusText { severity, text: text::one_line(&text::until_nul(&bytes)) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::Address;

    fn take(joiner: &mut Joiner, id: u8, piece: u8, text: &str) -> Vec<String> {
        let mut payload = [&[4], text.as_bytes()].concat();
        payload.resize(1 + PIECE_BYTES, 0);
        payload.extend([id, 0, piece]);
        let frame = Frame::encode(Address { system: 1, component: 1 }, 0, 253, &payload);
        joiner.take(&frame).into_iter().map(|it| it.text).collect()
    }

    #[test]
    fn pieces_are_joined_only_within_one_text_and_none_is_lost() {
        let mut joiner = Joiner::default();
        let full = "x".repeat(PIECE_BYTES);
        assert!(take(&mut joiner, 1, 0, &full).is_empty());
        assert_eq!(take(&mut joiner, 1, 1, "end"), [format!("{full}end")]);
        take(&mut joiner, 2, 0, &full);
        assert_eq!(take(&mut joiner, 3, 1, "other"), [&full, "other"]);
        take(&mut joiner, 4, 0, &full);
        assert_eq!(joiner.flush(), Some(StatusText { severity: 4, text: full }));
    }
}

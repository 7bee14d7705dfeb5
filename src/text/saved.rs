//! Turns what people save or pipe in into text: UTF-8, or whatever a byte order mark says.

use std::fs::File;
use std::io::{self, BufRead, IsTerminal, Read};
use std::path::Path;

use encoding_rs::{Decoder, UTF_8};

/// What is wrong with a value that [`is_garbled`].
pub const NOT_TEXT: &str = "is not UTF-8 text; save it as UTF-8";
const MAX_LINE_BYTES: usize = 64 << 10;

/// Adds `bytes` to `text`, with U+FFFD for each bad one. Returns whether there were any.
fn decode(decoder: &mut Decoder, bytes: &[u8], is_last: bool, text: &mut String) -> bool {
    text.reserve(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
    let (_, _, has_replaced) = decoder.decode_to_string(bytes, text, is_last);
    has_replaced
}

/// Whether a bad byte was replaced in `value`, or it was saved as UTF-16 without a mark.
pub fn is_garbled(value: &str) -> bool {
    value.contains([char::REPLACEMENT_CHARACTER, '\0'])
}

/// Reads a file that has no comments, so that any bad byte is in a value.
pub fn read(path: &Path, max_bytes: u64) -> io::Result<String> {
    let (text, has_replaced) = decode_file(path, max_bytes)?;
    if has_replaced || text.contains('\0') {
        let line = text.lines().take_while(|line| !is_garbled(line)).count() + 1;
        return Err(io::Error::new(io::ErrorKind::InvalidData, format!("line {line} {NOT_TEXT}")));
    }
    Ok(text)
}

/// Reads a file in which bad bytes may be harmless. The caller refuses a value that [`is_garbled`].
pub fn read_lossy(path: &Path, max_bytes: u64) -> io::Result<String> {
    decode_file(path, max_bytes).map(|(text, _)| text)
}

/// Opens a file that the user named. A board's port, named by a slip, would be read for ever.
pub fn open(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    if file.is_terminal() {
        return Err(io::Error::other("it is a serial port or a terminal, not a file"));
    }
    Ok(file)
}

fn decode_file(path: &Path, max_bytes: u64) -> io::Result<(String, bool)> {
    let mut bytes = Vec::new();
    open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes {
        return Err(io::Error::other(format!("it is larger than the limit of {max_bytes} bytes")));
    }
    let mut decoder = UTF_8.new_decoder();
    let mut text = String::new();
    let mut has_replaced = false;
    // Each piece reserves room for its worst case, which is three times its size.
    for piece in bytes.chunks(MAX_LINE_BYTES) {
        has_replaced |= decode(&mut decoder, piece, false, &mut text);
    }
    has_replaced |= decode(&mut decoder, &[], true, &mut text);
    Ok((text, has_replaced))
}

/// The lines of a stream, read like [`read_lossy`], whether they end in LF, CRLF or CR.
///
/// It never waits for a byte past a line's end, since a person or a scanner may send no more.
pub struct Lines {
    decoder: Decoder,
    pending: String,
    follows_cr: bool,
}

impl Default for Lines {
    fn default() -> Self {
        Self { decoder: UTF_8.new_decoder(), pending: String::new(), follows_cr: false }
    }
}

impl Lines {
    /// `None` at the end of `source`.
    pub fn next(&mut self, source: &mut impl BufRead) -> io::Result<Option<String>> {
        loop {
            if let Some(line) = self.take_line() {
                return Ok(Some(line));
            }
            if self.pending.len() > MAX_LINE_BYTES {
                let cause = format!("a line is longer than the limit of {MAX_LINE_BYTES} bytes");
                return Err(io::Error::other(cause));
            }
            let bytes = match source.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read?,
            };
            let count = bytes.len();
            decode(&mut self.decoder, bytes, count == 0, &mut self.pending);
            source.consume(count);
            if count == 0 {
                // A terminal goes on after Ctrl-D, and a decoder that has ended cannot.
                let rest = std::mem::take(self).pending;
                return Ok(Some(rest).filter(|rest| !rest.is_empty()));
            }
        }
    }

    fn take_line(&mut self) -> Option<String> {
        loop {
            let end = self.pending.find(['\n', '\r'])?;
            let mut line: String = self.pending.drain(..=end).collect();
            let ends_crlf = self.follows_cr && line == "\n";
            self.follows_cr = line.pop() == Some('\r');
            if !ends_crlf {
                return Some(line);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marked_files_read_like_clean_ones_and_large_ones_are_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for saved in [&b"ab"[..], b"\xef\xbb\xbfab", b"\xfe\xff\0a\0b", b"\xff\xfea\0b\0"] {
            std::fs::write(&file, saved).unwrap();
            assert_eq!(read(file.path(), 10).unwrap(), "ab");
        }
        assert!(read(file.path(), 3).unwrap_err().to_string().contains("limit of 3 bytes"));
    }

    #[test]
    #[cfg(unix)]
    fn a_port_in_place_of_a_file_is_refused_at_once() {
        use serialport::SerialPort;
        let (_board, port) = serialport::TTYPort::pair().unwrap();
        let error = read(port.name().unwrap().as_ref(), 10).unwrap_err();
        assert!(error.to_string().contains("serial port"), "{error}");
    }

    #[test]
    fn a_bad_byte_is_replaced_or_refused_by_its_line() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, b"g\nm/s\xb2").unwrap();
        assert_eq!(read_lossy(file.path(), 10).unwrap(), "g\nm/s\u{fffd}");
        assert_eq!(read(file.path(), 10).unwrap_err().to_string(), format!("line 2 {NOT_TEXT}"));
        // Our own reports hold this character where a board sent a bad byte.
        std::fs::write(&file, "\u{fffd}").unwrap();
        assert_eq!(read(file.path(), 10).unwrap(), "\u{fffd}");
    }

    #[test]
    fn a_stream_has_the_same_lines_however_it_is_saved_and_cut() {
        for saved in [&b"a\n\nb"[..], b"a\r\n\r\nb\r\n", b"a\r\rb\r", b"\xff\xfea\0\r\0\n\0\n\0b\0"]
        {
            for size in [1, 64] {
                let mut source = io::BufReader::with_capacity(size, saved);
                let mut lines = Lines::default();
                let read = std::iter::from_fn(|| lines.next(&mut source).unwrap());
                assert_eq!(read.collect::<Vec<_>>(), ["a", "", "b"]);
            }
        }
    }

    #[test]
    fn an_endless_line_is_refused() {
        let error = Lines::default().next(&mut io::BufReader::new(io::repeat(0))).unwrap_err();
        assert!(error.to_string().contains("limit of 65536 bytes"));
    }
}

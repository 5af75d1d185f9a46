//! A window that slides over the text of a trace, whatever it was packed or encoded in.

use std::io::{self, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::{
    MAX_BYTES, ReadError,
    scan::{MAX_NESTING, Scanner, Stop},
};

/// The longest event, or other value at the top of the file.
const MAX_VALUE: usize = 64 << 20;
const STEP: usize = 256 << 10;

pub(super) struct Input<'r> {
    reader: Box<dyn Read + 'r>,
    window: Vec<u8>,
    /// How much of the window has been scanned.
    at: usize,
    exhausted: bool,
    /// The source itself was cut short, as a gzip stream can tell.
    pub cut_short: bool,
    bytes_read: u64,
    /// The line and column of the window's first byte.
    origin: (u64, u64),
}

impl<'r> Input<'r> {
    pub fn new(reader: impl Read + 'r) -> Result<Self, ReadError> {
        let (magic, reader) = match sniff(Box::new(reader))? {
            (magic, packed) if magic.starts_with(b"\x1f\x8b") => {
                sniff(Box::new(MultiGzDecoder::new(packed)))?
            }
            plain => plain,
        };
        let unread = |what| {
            let cause = format!("this is {what}, not a Chrome trace in JSON (plain or gzipped)");
            Err(ReadError::new(cause))
        };
        match magic[..] {
            [b'P', b'K', 3, 4] => return unread("a zip archive"),
            [0x28, 0xb5, 0x2f, 0xfd] => return unread("a zstd archive"),
            [0xfd, b'7', b'z', b'X'] => return unread("an xz archive"),
            [b'B', b'Z', b'h', _] => return unread("a bzip2 archive"),
            [b'R', b'D', b'O', b'C'] => return unread("a RenderDoc capture"),
            _ => {}
        }
        // Windows PowerShell writes UTF-16, with a byte-order mark, when output is redirected.
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(reader);
        let mut input = Self {
            reader: Box::new(text),
            window: Vec::new(),
            at: 0,
            exhausted: false,
            cut_short: false,
            bytes_read: 0,
            origin: (1, 1),
        };
        input.refill()?;
        Ok(input)
    }

    /// Runs `step` until it has had enough bytes; `None` if the input ends first. So `step` must
    /// have no effect before its last use of the scanner.
    #[inline]
    pub fn scan<T>(
        &mut self,
        mut step: impl FnMut(&mut Scanner<'_>) -> Result<T, Stop>,
    ) -> Result<Option<T>, ReadError> {
        loop {
            let mut scanner = Scanner {
                bytes: &self.window,
                at: self.at,
            };
            match step(&mut scanner) {
                Ok(value) => {
                    self.at = scanner.at;
                    return Ok(Some(value));
                }
                Err(stop) => self.explain(stop)?,
            }
            if self.exhausted {
                return Ok(None);
            }
            self.refill()?;
        }
    }

    /// Succeeds if more input might help.
    #[cold]
    fn explain(&self, stop: Stop) -> Result<(), ReadError> {
        let (at, cause) = match stop {
            Stop::End => return Ok(()),
            // After a power cut, a file can end in blocks that were never written.
            Stop::Expected(at, _) if self.ends_in_zeros(at) => return Ok(()),
            Stop::Expected(at, what) => {
                let near =
                    String::from_utf8_lossy(&self.window[at..self.window.len().min(at + 80)]);
                let near: String = near.chars().take(20).collect();
                (at, format!("expected {what}, found {near:?}"))
            }
            Stop::TooDeep(at) => (at, format!("JSON is nested over {MAX_NESTING} deep")),
        };
        Err(self.error_at(at, cause))
    }

    fn ends_in_zeros(&self, at: usize) -> bool {
        self.window[at..].iter().all(|&byte| byte == 0)
    }

    /// Whether the input ended in the middle of a value.
    pub fn has_leftovers(&self) -> bool {
        let filler = |byte: &u8| byte.is_ascii_whitespace() || matches!(byte, b',' | 0);
        !self.window[self.at..].iter().all(filler)
    }

    pub fn error_here(&self, cause: impl Into<String>) -> ReadError {
        self.error_at(self.at, cause)
    }

    /// `at` is a position that the last step saw.
    pub fn error_at(&self, at: usize, cause: impl Into<String>) -> ReadError {
        ReadError {
            place: Some(self.place(at)),
            ..ReadError::new(cause)
        }
    }

    fn place(&self, at: usize) -> (u64, u64) {
        let before = &self.window[..at];
        // Sums of bytes vectorise better than a count does.
        let count = |wanted: fn(u8) -> bool, bytes: &[u8]| {
            let in_chunk = |chunk: &[u8]| chunk.iter().map(|&b| u8::from(wanted(b))).sum::<u8>();
            bytes.chunks(128).map(in_chunk).map(u64::from).sum::<u64>()
        };
        let chars = |bytes| count(|byte| byte & 0xc0 != 0x80, bytes);
        match count(|byte| byte == b'\n', before) {
            0 => (self.origin.0, self.origin.1 + chars(before)),
            lines => {
                let last = before.rsplit(|&byte| byte == b'\n').next();
                (self.origin.0 + lines, 1 + last.map_or(0, chars))
            }
        }
    }

    fn refill(&mut self) -> Result<(), ReadError> {
        self.origin = self.place(self.at);
        self.window.drain(..std::mem::take(&mut self.at));
        let before = self.window.len();
        if before >= MAX_VALUE {
            let cause = format!("one value is over the limit of {} MiB", MAX_VALUE >> 20);
            return Err(self.error_here(cause));
        }
        let wanted = before.max(STEP).min(MAX_VALUE - before);
        let mut piece = self.reader.by_ref().take(wanted as u64);
        match piece.read_to_end(&mut self.window) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => self.cut_short = true,
            Err(error) => return Err(error.into()),
            Ok(_) => {}
        }
        self.exhausted = self.cut_short || self.window.len() - before < wanted;
        self.bytes_read += (self.window.len() - before) as u64;
        if self.bytes_read > MAX_BYTES {
            return Err(ReadError::too_large());
        }
        Ok(())
    }
}

/// The first bytes, and a reader that still starts with them.
fn sniff<'r>(mut reader: Box<dyn Read + 'r>) -> io::Result<(Vec<u8>, Box<dyn Read + 'r>)> {
    let mut magic = Vec::new();
    reader.by_ref().take(4).read_to_end(&mut magic)?;
    Ok((magic.clone(), Box::new(Cursor::new(magic).chain(reader))))
}

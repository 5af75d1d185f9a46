//! The layout of a streamed file, which loads wherever its writer stops.

use std::{
    fs::File,
    io::{self, Seek, SeekFrom, Write},
};

use super::events::SEPARATOR;

/// A fatal signal can end a write at any multiple of this offset.
pub(super) const PAGE: u64 = 4096;
pub(crate) const OPEN: &[u8] = b"[\n";
pub(crate) const CLOSE: &[u8] = b"\n]\n";

/// A file, or a test's disk that fills up.
pub(crate) trait Storage: Write + Seek {
    fn truncate(&mut self, len: u64) -> io::Result<()>;
}

impl Storage for File {
    fn truncate(&mut self, len: u64) -> io::Result<()> {
        self.set_len(len)
    }
}

/// Lays events out so that none crosses a page boundary, with a closing bracket after the last.
pub(crate) struct Pages<S> {
    pub(super) storage: S,
    /// Where the last event ends.
    end: u64,
    padded: Vec<u8>,
    /// Where the events in `padded` end.
    event_ends: Vec<u64>,
}

impl<S: Storage> Pages<S> {
    pub fn new(storage: S) -> Self {
        Self {
            storage,
            end: 0,
            padded: Vec::new(),
            event_ends: Vec::new(),
        }
    }

    pub fn append(&mut self, mut events: &[u8]) -> io::Result<()> {
        self.padded.clear();
        self.event_ends.clear();
        if self.end == 0 {
            self.padded.extend(OPEN);
        }
        let starts_event = |bytes: &[u8]| bytes == SEPARATOR.as_bytes();
        while !events.is_empty() {
            // Room is left for the bracket, so that it too lies within one page.
            let room = self.left_in_page().saturating_sub(CLOSE.len());
            let fits = match events.get(..room + SEPARATOR.len()) {
                _ if events.len() <= room => events.len(),
                Some(head) => head.windows(2).rposition(starts_event).unwrap_or(0),
                None => events.windows(2).rposition(starts_event).unwrap_or(0),
            };
            let len = match fits {
                0 if self.left_in_page() < PAGE as usize => {
                    let padded = self.padded.len() + self.left_in_page();
                    self.padded.resize(padded, b' ');
                    continue;
                }
                // An event longer than a page has to cross.
                0 => events
                    .windows(2)
                    .skip(1)
                    .position(starts_event)
                    .map_or(events.len(), |at| at + 1),
                len => len,
            };
            self.padded.extend(&events[..len]);
            self.event_ends.push(self.end + self.padded.len() as u64);
            events = &events[len..];
        }
        self.padded.extend(CLOSE);

        self.storage.seek(SeekFrom::Start(self.end))?;
        let result = self.storage.write_all(&self.padded);
        match result {
            Ok(()) => self.end += (self.padded.len() - CLOSE.len()) as u64,
            // The first error is the one to report.
            Err(_) => drop(self.cut_back()),
        }
        result
    }

    fn left_in_page(&self) -> usize {
        (PAGE - (self.end + self.padded.len() as u64) % PAGE) as usize
    }

    /// Ends the file after events that were written whole.
    fn cut_back(&mut self) -> io::Result<()> {
        let written = self.storage.stream_position()?;
        let mut whole = self.event_ends.iter().copied();
        let end = whole.rfind(|end| end + CLOSE.len() as u64 <= written);
        let end = end.unwrap_or(self.end);
        self.storage.truncate(end)?;
        self.storage.seek(SeekFrom::Start(end))?;
        self.storage.write_all(if end > 0 { CLOSE } else { b"[]" })
    }
}

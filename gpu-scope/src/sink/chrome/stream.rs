//! A trace file that loads whenever its writer stops.

use std::{
    fmt,
    fs::File,
    io::{self, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use super::events::{Encoder, SEPARATOR};
use crate::{Sink, Trace, sink::destination};

/// A fatal signal can end a write at any multiple of this offset.
pub(super) const PAGE: u64 = 4096;
const OPEN: &[u8] = b"[\n";
const CLOSE: &[u8] = b"\n]\n";

/// A [`Sink`] that streams a Chrome trace to a file, in bounded memory.
///
/// A regular file is valid JSON after every batch. If the process is killed in the middle of one,
/// or the disk fills up, the file ends with a whole event and still loads.
///
/// ```no_run
/// use gpu_scope::{Sink, sink::TraceFile};
/// # let batch = gpu_scope::Trace::default();
///
/// let mut file = TraceFile::create("trace.json")?;
/// file.write(&batch)?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct TraceFile {
    path: PathBuf,
    encoder: Encoder,
    output: Output,
}

enum Output {
    Regular(Pages<File>),
    /// Opening a pipe waits for a reader, so that is left to the thread that writes.
    UnopenedPipe,
    Pipe(File),
    Failed,
}

impl TraceFile {
    /// Creates the file, or empties the one that is there. Pipes and devices work too.
    ///
    /// # Errors
    ///
    /// The error names the path, as do those of later writes.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let output = destination::regular_file(path).and_then(|target| match target {
            Some(target) => Ok(Output::Regular(Pages::new(File::create(target)?))),
            None => Ok(Output::UnopenedPipe),
        });
        let mut file = Self {
            path: path.to_owned(),
            encoder: Encoder::default(),
            output: output.map_err(|error| destination::naming(path, &error))?,
        };
        if matches!(file.output, Output::Regular(_)) {
            file.write(&Trace::default())?;
        }
        Ok(file)
    }

    fn encode(&mut self, batch: &Trace) -> io::Result<()> {
        match &mut self.output {
            Output::Regular(pages) => self.encoder.encode(batch, |events| pages.append(events)),
            Output::Pipe(pipe) => self.encoder.encode(batch, |events| pipe.write_all(events)),
            Output::UnopenedPipe => {
                let mut pipe = destination::append_to(&self.path)?;
                pipe.write_all(OPEN)?;
                self.output = Output::Pipe(pipe);
                self.encode(batch)
            }
            Output::Failed => Err(io::Error::other("an earlier write failed")),
        }
    }
}

impl Sink for TraceFile {
    fn write(&mut self, batch: &Trace) -> io::Result<()> {
        self.encode(batch).map_err(|error| {
            self.output = Output::Failed;
            destination::naming(&self.path, &error)
        })
    }
}

impl Drop for TraceFile {
    fn drop(&mut self) {
        if let Output::Pipe(pipe) = &mut self.output {
            // The trace loads without it.
            let _ = pipe.write_all(CLOSE);
        }
    }
}

impl fmt::Debug for TraceFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TraceFile").field(&self.path).finish()
    }
}

/// A file, or a test's disk that fills up.
pub(super) trait Storage: Write + Seek {
    fn truncate(&mut self, len: u64) -> io::Result<()>;
}

impl Storage for File {
    fn truncate(&mut self, len: u64) -> io::Result<()> {
        self.set_len(len)
    }
}

/// Lays events out so that none crosses a page boundary, with a closing bracket after the last.
pub(super) struct Pages<S> {
    pub storage: S,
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
                0 => (events.windows(2).skip(1).position(starts_event))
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

//! The sink that streams a Chrome trace to a file.

use std::{
    fmt,
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::Sink;
use crate::{
    Trace,
    format::{
        destination,
        write::{CLOSE, EventWriter, OPEN, Pages},
    },
};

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
    events: EventWriter,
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
            events: EventWriter::default(),
            output: output.map_err(|error| destination::naming(path, &error))?,
        };
        if matches!(file.output, Output::Regular(_)) {
            file.write(&Trace::default())?;
        }
        Ok(file)
    }

    fn encode(&mut self, batch: &Trace) -> io::Result<()> {
        match &mut self.output {
            Output::Regular(pages) => self.events.encode(batch, |events| pages.append(events)),
            Output::Pipe(pipe) => self.events.encode(batch, |events| pipe.write_all(events)),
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

//! Writes Chrome traces: whole, or batch by batch.

mod events;
mod pages;
#[cfg(test)]
mod tests;

use std::{
    io::{self, Write},
    path::Path,
};

pub(crate) use events::EventWriter;
pub(crate) use pages::{CLOSE, OPEN, Pages};

use super::destination;
use crate::Trace;

impl Trace {
    /// Saves a Chrome trace, for Perfetto, `chrome://tracing` and the `gpu-scope` command.
    ///
    /// A file that is already there is replaced only once the new one is complete. Symbolic links
    /// are followed; pipes and devices such as `/dev/stdout` are written to directly.
    ///
    /// ```no_run
    /// # let trace = gpu_scope::Trace::default();
    /// trace.save("trace.json")?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The error names the path.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        destination::replace(path.as_ref(), |file| self.write_json(file))
    }

    /// Writes what [`save`](Self::save) does. The writer needs no buffer of its own.
    ///
    /// # Errors
    ///
    /// Those of the writer.
    pub fn write_json(&self, mut writer: impl Write) -> io::Result<()> {
        writer.write_all(b"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n")?;
        EventWriter::default().encode(self, |events| writer.write_all(events))?;
        writer.write_all(b"\n]}\n")?;
        writer.flush()
    }

    /// The bytes that [`save`](Self::save) writes, for where there are no files.
    ///
    /// ```
    /// let json = gpu_scope::Trace::default().to_json();
    /// assert!(json.starts_with(b"{"));
    /// ```
    pub fn to_json(&self) -> Vec<u8> {
        let mut json = Vec::new();
        // Writing to a `Vec` cannot fail.
        let _ = self.write_json(&mut json);
        json
    }
}

//! The user's say in how other tools' traces are read.

use std::{fs::File, io::Read, path::Path};

use super::{MAX_BYTES, ReadError, input::Input, read_document};
use crate::Trace;

/// Which of another tool's events are GPU time. gpu-scope's own events say what they are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum GpuEvents {
    /// Those that known tools mark as such. Summaries and diffs say what was assumed.
    #[default]
    Guess,
    /// Every event.
    All,
    /// No event.
    None,
    /// Those whose category, process name or thread name contains one of the texts, in any case.
    Matching(Vec<String>),
}

/// Reads traces as [`Trace::load`] and [`Trace::read`] do, with options.
///
/// ```
/// use gpu_scope::report::{GpuEvents, ReadOptions};
///
/// let json = r#"[{"ph": "X", "name": "blur", "ts": 0, "dur": 250}]"#;
/// let trace = ReadOptions::default().gpu_events(GpuEvents::All).read(json.as_bytes())?;
/// assert!(trace.summary().gpu_busy().is_some());
/// # Ok::<(), gpu_scope::report::ReadError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct ReadOptions {
    gpu_events: GpuEvents,
}

impl ReadOptions {
    /// Sets which events are GPU time.
    pub fn gpu_events(mut self, events: GpuEvents) -> Self {
        self.gpu_events = events;
        self
    }

    /// Loads a file.
    ///
    /// # Errors
    ///
    /// As for [`Trace::load`]; or a text of [`GpuEvents::Matching`] matches no event.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Trace, ReadError> {
        let load = |path| {
            let file = File::open(path)?;
            if file.metadata()?.len() > MAX_BYTES {
                return Err(ReadError::too_large());
            }
            self.read(file)
        };
        load(path.as_ref()).map_err(|error| ReadError {
            file: Some(path.as_ref().to_owned()),
            ..error
        })
    }

    /// Reads from a reader, which needs no buffer of its own.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load).
    pub fn read(&self, reader: impl Read) -> Result<Trace, ReadError> {
        read_document(Input::new(reader)?, &self.gpu_events)
    }
}

//! The user's say in how other tools' traces are read.

use std::{fs::File, io::Read, path::Path};

use super::{MAX_BYTES, ReadError, input::Input, read_document};
use crate::Trace;

/// Which of another tool's events are GPU time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum GpuEvents {
    /// Those that known tools mark as such.
    #[default]
    Guess,
    /// Every event.
    All,
    /// Those whose category, process name or thread name contains one of the texts, in any case.
    Matching(Vec<String>),
}

impl GpuEvents {
    pub fn is_none(&self) -> bool {
        matches!(self, Self::Matching(texts) if texts.is_empty())
    }
}

/// Reads traces as [`Trace::load`] and [`Trace::read`] do, with options.
///
/// By default, which of another tool's events are GPU time is guessed from the habits of known tools,
/// and summaries and diffs say what was assumed. gpu-scope's own events say what they are.
///
/// ```
/// use gpu_scope::report::ReadOptions;
///
/// let json = r#"[{"ph": "X", "name": "blur", "ts": 0, "dur": 250}]"#;
/// let trace = ReadOptions::default().all_gpu_events().read(json.as_bytes())?;
/// assert!(trace.summary().gpu_busy().is_some());
/// # Ok::<(), gpu_scope::report::ReadError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct ReadOptions {
    gpu_events: GpuEvents,
}

impl ReadOptions {
    /// Takes as GPU time just those of another tool's events whose category, process name or thread
    /// name contains one of the texts, in any case. With no texts, none is.
    pub fn gpu_events(mut self, texts: &[&str]) -> Self {
        self.gpu_events = GpuEvents::Matching(texts.iter().map(|&text| text.into()).collect());
        self
    }

    /// Takes all of another tool's events as GPU work, annotations too.
    pub fn all_gpu_events(mut self) -> Self {
        self.gpu_events = GpuEvents::All;
        self
    }

    /// Loads a file.
    ///
    /// # Errors
    ///
    /// As for [`Trace::load`]; or a text of [`gpu_events`](Self::gpu_events) matches no event.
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

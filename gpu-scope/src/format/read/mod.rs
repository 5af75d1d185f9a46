//! Reads Chrome traces: ours, wgpu-profiler's and other tools'.

mod build;
mod event;
mod halves;
mod input;
mod options;
mod others;
mod roles;
mod scan;
#[cfg(test)]
mod tests;
mod tracks;

use std::{
    fmt,
    io::{self, Read},
    path::{Path, PathBuf},
};

use build::Builder;
use event::Event;
use input::Input;
use options::GpuEvents;
pub use options::ReadOptions;
use scan::Stop;

use crate::{Trace, printable::printable, trace::Forest};

const MAX_BYTES: u64 = 8 << 30;
const MAX_SCOPES: usize = 25_000_000;
const MAX_DEPTH: u32 = 16_384;
/// Where a file's time zero lies while it is read, since times may be negative.
const ZERO: u64 = 1 << 63;

/// Why a trace could not be read. It prints as `file:line:column: cause`, as far as those are known.
///
/// ```
/// let error = gpu_scope::Trace::read("[{oops}]".as_bytes()).unwrap_err();
/// assert!(error.to_string().starts_with("line 1, column 3: expected a key"));
/// ```
#[derive(Debug)]
pub struct ReadError {
    file: Option<PathBuf>,
    place: Option<(u64, u64)>,
    cause: String,
    io: Option<io::ErrorKind>,
}

impl ReadError {
    fn new(cause: impl Into<String>) -> Self {
        Self {
            file: None,
            place: None,
            cause: cause.into(),
            io: None,
        }
    }

    fn too_large() -> Self {
        Self::new(format!(
            "the trace is over {} GiB, the limit",
            MAX_BYTES >> 30
        ))
    }

    /// The kind of I/O error, if it was one.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.io
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        Self {
            io: Some(error.kind()),
            ..Self::new(format!("cannot read: {error}"))
        }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.as_ref().map(|file| file.to_string_lossy());
        match (file.as_deref().map(printable), self.place) {
            (Some(file), Some((line, column))) => write!(f, "{file}:{line}:{column}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some((line, column))) => write!(f, "line {line}, column {column}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.cause)
    }
}

impl std::error::Error for ReadError {}

impl Trace {
    /// Loads a Chrome trace that this crate, wgpu-profiler or another tool wrote. It may be
    /// gzipped, or cut off by a crash.
    ///
    /// ```no_run
    /// let trace = gpu_scope::Trace::load("trace.json")?;
    /// println!("{}", trace.summary());
    /// # Ok::<(), gpu_scope::report::ReadError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The file cannot be read, is no trace, or has a newer format version; or it is over 8 GiB,
    /// 25 million scopes, or 16,384 scopes deep.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        ReadOptions::default().load(path)
    }

    /// Like [`load`](Self::load), from a reader, which needs no buffer of its own.
    ///
    /// ```
    /// let json = r#"[{"ph": "X", "name": "blur", "ts": 0, "dur": 250}]"#;
    /// assert_eq!(gpu_scope::Trace::read(json.as_bytes())?.len(), 1);
    /// # Ok::<(), gpu_scope::report::ReadError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load).
    pub fn read(reader: impl Read) -> Result<Self, ReadError> {
        ReadOptions::default().read(reader)
    }
}

fn check_depth(forest: &Forest) -> Result<(), String> {
    if forest.depths.contains(&MAX_DEPTH) {
        return Err(format!(
            "scopes are nested over {MAX_DEPTH} deep, the limit"
        ));
    }
    Ok(())
}

fn read_document(mut input: Input<'_>, gpu_events: &GpuEvents) -> Result<Trace, ReadError> {
    let in_object = input.scan(|scanner| {
        if scanner.eat(b'[')? {
            return Ok(false);
        }
        scanner.expect(b'{', "a Chrome trace, which starts with '[' or '{'")?;
        Ok(true)
    })?;
    let in_object = in_object.ok_or_else(|| ReadError::new("the trace is empty"))?;
    let mut builder = Builder::default();
    let closed = if in_object {
        read_object(&mut input, &mut builder)?
    } else {
        read_events(&mut input, &mut builder, false)?
    };
    if closed {
        input.scan(|scanner| -> Result<(), _> {
            scanner.peek()?;
            Err(Stop::Expected(scanner.at, "nothing after the trace"))
        })?;
    } else if builder.events == 0 {
        return Err(input.error_here("the trace is cut off before the end of its first event"));
    }
    // The format lets an array go without its closing bracket.
    let cut_off = !closed && (in_object || input.cut_short || input.has_leftovers());
    builder.finish(cut_off, gpu_events).map_err(ReadError::new)
}

/// Says whether the closing brace came.
fn read_object(input: &mut Input<'_>, builder: &mut Builder) -> Result<bool, ReadError> {
    enum Member {
        Events,
        Other,
        NoMore,
    }
    let mut first = true;
    let mut has_events = false;
    loop {
        let member = input.scan(|scanner| {
            if !scanner.has_element(first, b'}')? {
                return Ok(Member::NoMore);
            }
            match scanner.key()? {
                b"traceEvents" => {
                    scanner.expect(b'[', "an array of events")?;
                    Ok(Member::Events)
                }
                _ => scanner.value().map(|_| Member::Other),
            }
        })?;
        first = false;
        match member {
            Some(Member::Events) if read_events(input, builder, true)? => has_events = true,
            Some(Member::Events) | None => return Ok(false),
            Some(Member::Other) => {}
            Some(Member::NoMore) if has_events => return Ok(true),
            Some(Member::NoMore) => {
                let cause = "this is not a Chrome trace: the object has no \"traceEvents\" array";
                return Err(input.error_here(cause));
            }
        }
    }
}

/// Says whether the closing bracket came.
fn read_events(
    input: &mut Input<'_>,
    builder: &mut Builder,
    in_object: bool,
) -> Result<bool, ReadError> {
    let mut first = true;
    loop {
        let more = input.scan(|scanner| {
            if !scanner.has_element(first, b']')? {
                return Ok(Ok(false));
            }
            let start = scanner.at;
            let mut event = Event::default();
            event.scan(scanner)?;
            event.like_wgpu_profiler &= in_object;
            Ok(builder
                .add(&event)
                .map(|()| true)
                .map_err(|cause| (start, cause)))
        })?;
        match more {
            Some(Ok(true)) => first = false,
            Some(Ok(false)) => return Ok(true),
            Some(Err((at, cause))) => return Err(input.error_at(at, cause)),
            None => return Ok(false),
        }
    }
}

//! The profiler: owns the query sets of one device, and hands out finished scopes.

pub(crate) mod awaiting;
mod batch;
mod busy;
mod capabilities;
mod clock;
mod collector;
mod config;
pub(crate) mod driver;
mod exit;
#[cfg(feature = "wgpu-profiler")]
pub(crate) mod foreign;
pub(crate) mod inbox;
mod node;
mod outlet;
mod output;
mod pending;
mod results;
pub(crate) mod rolling;
pub(crate) mod run;
mod shared;
pub(crate) mod site;
pub(crate) mod slots;
pub(crate) mod tape;
#[cfg(test)]
mod tests;
mod waiting;

use std::{
    fmt,
    marker::PhantomData,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

pub use capabilities::{Capabilities, Support};
pub use config::Config;
pub(crate) use config::{DEFAULT_MAX_DEPTH, DEFAULT_MAX_NAME_LEN};
use driver::Driver;
pub use rolling::PathStats;
pub(crate) use shared::{Reach, Shared};

use crate::{Level, Sink, Trace, current, level, sink::TraceFile, warn};

/// Times the scopes of one device.
///
/// Scopes find it through [`enter`](Self::enter) or [`install`](Self::install). Record and submit
/// as without it, then take the results with [`collect`](Self::collect) or [`flush`](Self::flush).
/// Clones share everything.
///
/// ```no_run
/// # #[cfg(feature = "wgpu-30")]
/// # fn run(device: wgpu_30::Device, queue: wgpu_30::Queue) -> Result<(), Box<dyn std::error::Error>> {
/// let profiler = gpu_scope::Profiler::new(&device, &queue);
/// let _active = profiler.enter();
/// // Record and submit.
/// let trace = profiler.flush()?;
/// trace.save("trace.json")?;
/// println!("{}", trace.summary());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Profiler(Arc<Handle>);

/// Apart from `Shared`, which an installed profiler outlives its handles in.
struct Handle(Arc<Shared>);

/// Why [`Profiler::flush`] could not wait. Nothing is lost: a later call returns the scopes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FlushError {
    /// The GPU is still at work. See [`Config::flush_timeout`].
    #[error("the GPU did not finish the submitted work within {0:?}")]
    TimedOut(Duration),
    /// A browser does not let programs block. See [`Profiler::flush_async`].
    #[error("a browser cannot block; use Profiler::flush_async, or collect on each frame")]
    CannotWait,
}

impl Profiler {
    pub(crate) fn start(
        driver: Box<dyn Driver>,
        queues: crate::trace::Names,
        config: Config,
    ) -> Self {
        let shared = Arc::new(Shared::new(driver, queues, config));
        current::register(&shared);
        shared.calibrate();
        shared.bracket();
        let profiler = Self(Arc::new(Handle(shared)));
        if let Some(fix) = profiler
            .capabilities()
            .labels
            .why_not()
            .filter(|_| level() != Level::Off)
        {
            warn::warn_once!("debuggers will show no labels: {fix}");
        }
        if let Some(path) = trace_path().filter(|_| !cfg!(feature = "off")) {
            match TraceFile::create(&path) {
                Ok(file) => profiler.add_sink(file),
                Err(error) => warn::emit(format_args!("GPU_SCOPE_TRACE is ignored: {error}")),
            }
        }
        profiler
    }

    /// Makes this the profiler of the current thread, until the guard is dropped.
    pub fn enter(&self) -> Entered {
        Entered {
            token: current::enter(self.shared()),
            _profiler: self.clone(),
            _this_thread: PhantomData,
        }
    }

    /// Makes this the profiler of all threads that have not entered one, in place of any other.
    pub fn install(&self) {
        current::install(Some(self.shared().clone()));
    }

    /// Undoes [`install`](Self::install), which otherwise keeps the profiler and its device alive.
    pub fn uninstall() {
        current::install(None);
    }

    /// The scopes that have finished since the last `collect` or `flush`. It never waits.
    ///
    /// On wgpu this may poll the device, so the program's own callbacks may run.
    pub fn collect(&self) -> Trace {
        self.advance();
        self.shared().take_collected()
    }

    /// Waits for the work that has been submitted, then collects. Sinks are flushed too.
    ///
    /// Scopes that are still open, or whose commands can still be submitted, come in a later trace.
    /// A lost device is no error here: its scopes come with [that reason](crate::Timing::DeviceLost).
    pub fn flush(&self) -> Result<Trace, FlushError> {
        let shared = self.shared();
        current::hand_over();
        shared.finish_submitted(shared.config.flush_timeout)?;
        shared.outlet.flush(shared.config.flush_timeout);
        Ok(shared.take_collected())
    }

    /// Rolling statistics of each scope path, depth first: cheap enough for an overlay on every
    /// frame. It never waits, and takes nothing away from `collect`.
    ///
    /// ```
    /// # fn overlay(profiler: &gpu_scope::Profiler) {
    /// for path in profiler.stats() {
    ///     println!("{:indent$}{} {:?}", "", path.name, path.median, indent = 2 * path.depth);
    /// }
    /// # }
    /// ```
    pub fn stats(&self) -> Vec<PathStats> {
        self.advance();
        self.shared()
            .collector
            .lock()
            .pending
            .results
            .rolling
            .snapshot()
    }

    /// Marks the end of a frame in the trace. Nothing else depends on frames.
    pub fn mark_frame(&self) {
        if level() != Level::Off {
            current::mark_frame(self.shared());
        }
    }

    /// Gives the sink all that finishes from now on, besides `collect`.
    pub fn add_sink(&self, sink: impl Sink) {
        self.shared().outlet.add(self.shared(), Box::new(sink));
    }

    /// What this device gives, and why not.
    pub fn capabilities(&self) -> Capabilities {
        let shared = self.shared();
        let mut capabilities = shared.driver.facts().capabilities;
        capabilities.calibrated_clock = capabilities.calibrated_clock.needs(
            !shared.collector.lock().clock.distrusts_calibration(),
            "the driver's calibration proved wrong",
        );
        capabilities
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.0.0
    }

    fn advance(&self) {
        current::hand_over();
        // Each run holds the ledger. With none, as when recording is off, the device has no news.
        if Arc::strong_count(&self.shared().ledger) > 1 {
            self.shared().poll(None);
        }
        self.shared().pump(Reach::Submit);
    }
}

impl Drop for Handle {
    /// A stream gets its tail even if the profiler is installed, and so never dropped itself.
    fn drop(&mut self) {
        if self.0.streaming.load(Relaxed) {
            let patience = self.0.config.flush_timeout.min(exit::PATIENCE);
            current::hand_over();
            let _ = self.0.finish_submitted(patience);
            self.0.outlet.flush(patience);
        }
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let device = &self.shared().driver.facts().info;
        f.debug_struct("Profiler")
            .field("device", device)
            .finish_non_exhaustive()
    }
}

/// Keeps a profiler current on this thread. See [`Profiler::enter`].
#[derive(Debug)]
#[must_use = "the profiler is current only until this is dropped"]
pub struct Entered {
    token: u64,
    /// So that a stream's tail is waited for only when no more can be recorded.
    _profiler: Profiler,
    _this_thread: PhantomData<*const ()>,
}

impl Drop for Entered {
    fn drop(&mut self) {
        current::leave(self.token);
    }
}

/// A number for a queue's track that no other queue in the process has.
pub(crate) fn new_queue_id() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Relaxed)
}

/// Further profilers get `trace.2.json` and so on, rather than overwrite the first one's file.
fn trace_path() -> Option<PathBuf> {
    static STREAMS: AtomicU32 = AtomicU32::new(1);
    let path = PathBuf::from(std::env::var_os("GPU_SCOPE_TRACE").filter(|path| !path.is_empty())?);
    Some(match (STREAMS.fetch_add(1, Relaxed), path.extension()) {
        (1, _) => path,
        (number, None) => path.with_extension(number.to_string()),
        (number, Some(extension)) => {
            path.with_extension(format!("{number}.{}", extension.display()))
        }
    })
}

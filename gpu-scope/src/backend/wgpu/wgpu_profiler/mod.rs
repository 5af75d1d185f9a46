//! wgpu-profiler as the timing engine.
//!
//! The core records scopes as ever. Each of its timestamps becomes one of wgpu-profiler's, and the
//! times go back to it when the program processes a frame.

mod engine;
mod frame;
mod slots;
mod tree;

use std::{fmt, ops::Deref, sync::Arc};

use wgpu_30 as wgpu;
use wgpu_profiler::{
    EndFrameError, GpuProfiler, GpuProfilerSettings, GpuTimerQueryResult, SettingsError,
};

use super::v30::each::{driver::WgpuDriver, gpu::AnyThread};
use crate::{
    Config, Entered, Level, Profiler, Timing, Trace,
    collect::import::{self, Import, ImportedScope, Span},
    gpu::{Execution, new_queue_id},
    hub::Reach,
    level,
    lock::Lock,
    time,
    trace::Interval,
};
use engine::State;
use frame::{Frame, Tag};
use tree::Tree;

const SOURCE: &str = "wgpu-profiler";

/// A [`GpuProfiler`] that also times the attribute and [`scope!`](crate::scope).
///
/// It dereferences to the `GpuProfiler` and has its other methods too, so the program's scopes and
/// its frame loop stay as they are. Both kinds of scope come out of
/// [`process_finished_frame`](Self::process_finished_frame), and then out of
/// [`collect`](Self::collect).
///
/// ```no_run
/// # use wgpu_30 as wgpu;
/// #[gpu_scope::gpu_scope]
/// fn shadows(encoder: &mut wgpu::CommandEncoder) {}
///
/// # fn run(device: wgpu::Device, queue: wgpu::Queue) -> Result<(), Box<dyn std::error::Error>> {
/// let existing = wgpu_profiler::GpuProfiler::new(&device, Default::default())?;
/// let mut profiler = gpu_scope::WgpuProfiler::new(existing, &device, &queue);
/// let _active = profiler.enter();
///
/// let mut encoder = device.create_command_encoder(&Default::default());
/// shadows(&mut profiler.scope("frame", &mut encoder));
/// profiler.resolve_queries(&mut encoder);
/// queue.submit([encoder.finish()]);
/// profiler.end_frame()?;
///
/// device.poll(wgpu::PollType::wait_indefinitely())?;
/// let results = profiler.process_finished_frame(queue.get_timestamp_period());
/// println!("{}", profiler.collect().summary());
/// # Ok(()) }
/// ```
pub struct WgpuProfiler {
    inner: Arc<GpuProfiler>,
    state: Arc<Lock<AnyThread<State>>>,
    profiler: Profiler,
    device: wgpu::Device,
    queue: wgpu::Queue,
    execution: Execution,
}

impl WgpuProfiler {
    /// Takes over a profiler that was made for this device.
    pub fn new(existing: GpuProfiler, device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self::with_config(existing, device, queue, Config::default())
    }

    /// As [`new`](Self::new), with limits and options. Pipeline statistics are not among them.
    #[cfg_attr(target_family = "wasm", expect(clippy::arc_with_non_send_sync))]
    pub fn with_config(
        existing: GpuProfiler,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        config: Config,
    ) -> Self {
        let config = config.pipeline_statistics(false);
        let (inner, queue_id) = (Arc::new(existing), new_queue_id());
        let execution = WgpuDriver::execution_on(device, queue_id);
        let state = State::shared(inner.clone(), device, execution);
        let engine = Some((state.clone() as _, SOURCE));
        let driver = WgpuDriver::new(device, queue, queue_id, &config, engine);
        let queues = [(execution.queue, "GPU".into())].into();
        Self {
            inner,
            state,
            profiler: Profiler::start(Box::new(driver), queues, config),
            device: device.clone(),
            queue: queue.clone(),
            execution,
        }
    }

    /// Has it time this thread's scopes, until the guard is dropped. See [`Profiler::enter`].
    pub fn enter(&self) -> Entered {
        self.profiler.enter()
    }

    /// Has it time the scopes of all threads. See [`Profiler::install`].
    pub fn install(&self) {
        self.profiler.install();
    }

    /// The scopes of the frames that have been processed since the last call. It never waits.
    pub fn collect(&self) -> Trace {
        self.profiler.collect()
    }

    /// For sinks, rolling statistics and capabilities.
    pub fn as_profiler(&self) -> &Profiler {
        &self.profiler
    }

    /// See [`GpuProfiler::change_settings`].
    pub fn change_settings(&mut self, settings: GpuProfilerSettings) -> Result<(), SettingsError> {
        let state = &mut self.state.lock();
        alone(&mut self.inner, state, |inner| {
            inner.change_settings(settings)
        })
    }

    /// See [`GpuProfiler::resolve_queries`]. Within an annotated function's scope on an encoder,
    /// this leaves the work to [`end_frame`](Self::end_frame), so that the scope is timed too.
    pub fn resolve_queries(&mut self, encoder: &mut wgpu::CommandEncoder) {
        let state = &mut self.state.lock();
        if state.open_queries == 0 {
            state.has_unresolved = false;
            alone(&mut self.inner, state, |inner| {
                inner.resolve_queries(encoder)
            });
        } else {
            state.has_unresolved = true;
        }
    }

    /// See [`GpuProfiler::end_frame`]. gpu-scope's scopes never make it fail: those that were
    /// recorded after the last resolve are resolved here, in a submission of their own.
    pub fn end_frame(&mut self) -> Result<(), EndFrameError> {
        let mut state = self.state.lock();
        state.cut_open_queries(&self.inner);
        let is_unresolved = std::mem::take(&mut state.has_unresolved);
        let mut ending = state.next_frame();
        // wgpu may run callbacks below, so the lock cannot be held. Scopes that open meanwhile find
        // no profiler.
        state.profiler = None;
        drop(state);

        let inner = sole(&mut self.inner);
        if is_unresolved {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            inner.resolve_queries(&mut encoder);
            self.queue.submit([encoder.finish()]);
        }
        engine::number_frame(inner, ending.number);
        let outcome = inner.end_frame();
        if outcome.is_ok() && !ending.scopes.is_empty() {
            let (state, completions) = (Arc::downgrade(&self.state), ending.completions.clone());
            self.queue.on_submitted_work_done(move || {
                let count = state.upgrade().map(|state| state.lock().slots.completions);
                completions.get_or_init(|| count.unwrap_or(0));
            });
        }

        let mut state = self.state.lock();
        state.profiler = Some(self.inner.clone());
        match outcome {
            Ok(()) => {
                // wgpu-profiler makes room in the same way.
                if state.pending.len() >= self.inner.settings().max_num_pending_frames
                    && let Some(dropped) = state.pending.pop_back()
                {
                    state.give_up(dropped);
                }
                state.pending.push_back(ending);
            }
            // The frame goes on.
            Err(EndFrameError::UnclosedQueries(_)) => {
                std::mem::swap(&mut state.current, &mut ending)
            }
            Err(EndFrameError::UnresolvedQueries(_)) => state.give_up(ending),
        }
        outcome
    }

    /// See [`GpuProfiler::process_finished_frame`]. The results hold gpu-scope's scopes too.
    ///
    /// A scope of gpu-scope's whose commands were not submitted during its frame has no time here.
    /// One with no timestamps of its own reaches from the first work inside it to the last.
    pub fn process_finished_frame(
        &mut self,
        timestamp_period: f32,
    ) -> Option<Vec<GpuTimerQueryResult>> {
        let mut state = self.state.lock();
        // Another thread may be in the middle of wgpu's callbacks.
        let is_unsettled =
            |frame: &Frame| !frame.scopes.is_empty() && frame.completions.get().is_none();
        if state.pending.front().is_some_and(is_unsettled) {
            return None;
        }
        let results = alone(&mut self.inner, &mut state, |inner| {
            inner.process_finished_frame(timestamp_period)
        })?;
        let frame = take_frame(&mut state, &results);
        let mut tree = Tree::new(results, &frame);
        let hub = self.profiler.hub();
        let period = hub.facts().period;
        let ticks = take_times(&state, &frame, &mut tree, period);
        drop(state);

        for (id, parent) in tree.interleave() {
            hub.move_beneath(id, parent);
        }
        let mut state = self.state.lock();
        let timers = frame.scopes.iter().filter_map(|scope| scope.timer.as_ref());
        timers
            .zip(ticks)
            .for_each(|(timer, ticks)| state.slots.fill(timer, ticks));
        state.slots.release();
        drop(state);
        hub.pump(Reach::Quiet);
        if level() != Level::Off {
            let cpu = Interval {
                start: frame.began,
                end: time::now(),
            };
            hub.import(&Import {
                source: SOURCE,
                scopes: &tree.own_scopes(period),
                cpu,
                execution: self.execution,
            });
        }
        Some(tree.into_results(&frame))
    }
}

/// Scopes reach the profiler only through the state, and only while they have that locked.
fn alone<T>(
    inner: &mut Arc<GpuProfiler>,
    state: &mut AnyThread<State>,
    action: impl FnOnce(&mut GpuProfiler) -> T,
) -> T {
    state.profiler = None;
    let result = action(sole(inner));
    state.profiler = Some(inner.clone());
    result
}

fn sole(inner: &mut Arc<GpuProfiler>) -> &mut GpuProfiler {
    Arc::get_mut(inner).expect("the state has given up the only other handle")
}

/// The frame that these results are of. One from before the hand-over has no scopes of ours.
fn take_frame(state: &mut State, results: &[GpuTimerQueryResult]) -> Frame {
    let number = results
        .iter()
        .rev()
        .find_map(|result| match Tag::parse(&result.label)? {
            Tag::Frame(number) => Some(number),
            Tag::Scope(_) => None,
        });
    while let Some(next) = state.pending.front().map(|frame| frame.number)
        && Some(next) <= number
        && let Some(frame) = state.pending.pop_front()
    {
        if Some(next) == number {
            return frame;
        }
        state.give_up(frame);
    }
    let mut unknown = Frame::new(0);
    unknown.began = 0;
    unknown
}

/// The ticks for each of the frame's timers. Times that are not a scope's own leave the tree.
fn take_times(
    state: &State,
    frame: &Frame,
    tree: &mut Tree,
    period: f64,
) -> Vec<Result<(u64, u64), Timing>> {
    let completions = frame.completions.get().copied().unwrap_or(u64::MAX);
    let submitted = state.slots.first_completed(completions);
    let ticks = frame
        .scopes
        .iter()
        .enumerate()
        .filter_map(|(index, scope)| {
            let timer = scope.timer.as_ref()?;
            let Some(time) = tree.time_of(index) else {
                return Some(Err(Timing::Unreadable));
            };
            Some(match time.take() {
                None => Err(Timing::LabelsOnly),
                Some(_) if !submitted.contains(&timer.run) => Err(Timing::Stale),
                // The core refuses zeros, and keeps the run's other scopes.
                Some(_) if !timer.is_whole => Ok((0, 0)),
                Some(seconds) => {
                    let ticks = tree::ticks(&seconds, period);
                    *time = Some(seconds).filter(tree::is_sound);
                    Ok(ticks)
                }
            })
        });
    ticks.collect()
}

impl Deref for WgpuProfiler {
    type Target = GpuProfiler;

    fn deref(&self) -> &GpuProfiler {
        &self.inner
    }
}

impl Drop for WgpuProfiler {
    /// The core may outlive this, and must not wait for frames.
    fn drop(&mut self) {
        let mut state = self.state.lock();
        state.profiler = None;
        state.open_queries = 0;
        let current = state.next_frame();
        for frame in std::mem::take(&mut state.pending)
            .into_iter()
            .chain([current])
        {
            state.give_up(frame);
        }
    }
}

impl fmt::Debug for WgpuProfiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("WgpuProfiler").field(&self.profiler).finish()
    }
}

impl Trace {
    /// Converts the results of a plain [`GpuProfiler`]. Give it those of many frames at once, since
    /// the trace's timeline starts at the first time among them.
    ///
    /// A zero or reversed time becomes [`Timing::Invalid`]. A scope with no time derives one from
    /// those inside it, or else is [`Timing::Unknown`].
    ///
    /// ```
    /// # fn report(frames: Vec<Vec<wgpu_profiler::GpuTimerQueryResult>>) {
    /// let trace = gpu_scope::Trace::from_wgpu_profiler(frames.iter().flatten());
    /// println!("{}", trace.summary());
    /// # }
    /// ```
    pub fn from_wgpu_profiler<'a>(
        results: impl IntoIterator<Item = &'a GpuTimerQueryResult>,
    ) -> Self {
        let tree = Tree::new(results.into_iter().cloned().collect(), &Frame::new(0));
        let scopes = tree.own_scopes(1.0);
        import::trace_of(SOURCE, &scopes, &spans_from_first(&scopes))
    }
}

/// For scopes whose ticks are nanoseconds.
fn spans_from_first(scopes: &[ImportedScope<'_>]) -> Vec<Span> {
    // A counter that is this far along is a driver's way to say "no value".
    const IMPOSSIBLE: u64 = u64::MAX - u32::MAX as u64;
    let is_sound = |&(start, end): &(u64, u64)| 0 < start && start <= end && end < IMPOSSIBLE;
    let sound = scopes.iter().filter_map(|it| it.ticks.filter(is_sound));
    let origin = sound.map(|(start, _)| start).min().unwrap_or(0);
    let place = |ticks| {
        if !is_sound(&ticks) {
            return Err(Timing::Invalid);
        }
        Ok(Interval {
            start: ticks.0 - origin,
            end: ticks.1 - origin,
        })
    };
    scopes.iter().map(|scope| scope.ticks.map(place)).collect()
}

//! The program's own code, where it runs within a call to the profiler: loggers and wgpu's callbacks.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use gpu_scope::{Config, FlushError, Profiler, Timing, scope, trace::Loss};
use support::{
    gpu::{Gpu, Tier},
    tree,
};
use wgpu::Features;

use crate::{count, lost, recorded, recorded_many, without_hanging};

static PROFILER: OnceLock<Profiler> = OnceLock::new();
static LOGGED: AtomicUsize = AtomicUsize::new(0);

/// Calls the function for each record whose target or message begins so.
struct Logger(&'static str, fn());

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        let texts = [record.target().to_owned(), record.args().to_string()];
        if texts.iter().any(|text| text.starts_with(self.0)) && PROFILER.get().is_some() {
            LOGGED.fetch_add(1, Relaxed);
            self.1();
        }
    }

    fn flush(&self) {}
}

#[test]
fn a_logger_may_use_the_profiler_on_any_warning() {
    without_hanging(|| {
        let use_profiler = || {
            let profiler = PROFILER.get().unwrap();
            scope!("in the logger");
            profiler.note("paths", profiler.stats().len());
            assert!(profiler.capabilities().pass_timers.is_available());
        };
        log::set_logger(Box::leak(Box::new(Logger("gpu_scope", use_profiler)))).unwrap();
        log::set_max_level(log::LevelFilter::Warn);
        let config = Config::default()
            .max_query_sets(1)
            .max_name_len(16)
            .max_pending_scopes(5000);
        let gpu = Gpu::with(Tier::Hooked, Features::empty(), config);
        PROFILER.get_or_init(|| gpu.profiler.clone());
        // Each limit warns from another place: under the ledger's lock, the thread's and the collector's.
        let trace = gpu.trace(|| {
            gpu.submit(|encoder| {
                scope!(encoder, "a name that is longer than the limit");
                for index in 0..6000 {
                    scope!(encoder, "{index}");
                }
            });
        });
        assert!(LOGGED.load(Relaxed) >= 4, "{LOGGED:?}");
        assert_eq!(lost(&trace, Loss::LeftOut), 0);
    });
}

#[test]
fn scopes_from_within_the_profilers_own_calls_are_counted() {
    without_hanging(|| {
        let open_scope = || {
            scope!("in the logger");
        };
        log::set_logger(Box::leak(Box::new(Logger(
            "wgpu_core::command",
            open_scope,
        ))))
        .unwrap();
        let gpu = Gpu::new(Tier::InPasses);
        PROFILER.get_or_init(|| gpu.profiler.clone());
        let trace = gpu.trace(|| {
            gpu.submit(|encoder| {
                log::set_max_level(log::LevelFilter::Trace);
                {
                    scope!(encoder, "logged");
                }
                log::set_max_level(log::LevelFilter::Off);
            });
        });
        let left_out = lost(&trace, Loss::LeftOut);
        assert!(left_out > 0);
        assert_eq!(trace.len() - 1 + left_out, LOGGED.load(Relaxed));
    });
}

#[test]
fn a_logger_may_use_the_profiler_while_timestamps_are_read_back() {
    without_hanging(|| {
        let use_profiler = || {
            log::set_max_level(log::LevelFilter::Off);
            let profiler = PROFILER.get().unwrap();
            scope!("in the logger");
            profiler.note("logged", "yes");
            profiler.mark_frame();
            assert!(profiler.capabilities().pass_timers.is_available());
            assert_eq!(profiler.flush().err(), Some(FlushError::Nested));
            profiler.stats();
            log::set_max_level(log::LevelFilter::Trace);
        };
        log::set_logger(Box::leak(Box::new(Logger(
            "Buffer::get_mapped_range",
            use_profiler,
        ))))
        .unwrap();
        let gpu = Gpu::new(Tier::InPasses);
        PROFILER.get_or_init(|| gpu.profiler.clone());
        log::set_max_level(log::LevelFilter::Trace);
        let trace = gpu.trace(|| {
            gpu.queue.submit([recorded(&gpu, "work")]);
        });
        assert_eq!(tree::scope(&trace, "work").timing(), Timing::Measured);
        assert_eq!(LOGGED.load(Relaxed), 1);
    });
}

/// Leaves `callback` due, so that it runs within the submission that reads the timestamps back.
fn during_readback(gpu: &Gpu, callback: impl FnOnce() + Send + 'static) {
    let commands = recorded(gpu, "read back");
    gpu.queue.submit([commands]);
    gpu.device
        .poll(wgpu::PollType::wait_indefinitely())
        .unwrap();
    // `collect` polls twice on lavapipe, and once elsewhere, before it submits.
    let polls = if gpu.device.adapter_info().name.starts_with("llvmpipe") {
        2
    } else {
        1
    };
    after_polls(gpu.queue.clone(), polls, Box::new(callback));
}

fn after_polls(queue: wgpu::Queue, polls: u32, callback: Box<dyn FnOnce() + Send>) {
    if polls == 0 {
        return queue.on_submitted_work_done(callback);
    }
    queue
        .clone()
        .on_submitted_work_done(move || after_polls(queue, polls - 1, callback));
}

#[test]
fn a_callbacks_error_reaches_the_programs_handler() {
    without_hanging(|| {
        let gpu = Gpu::new(Tier::InPasses);
        let errors = Arc::new(AtomicUsize::new(0));
        let (counter, device) = (errors.clone(), gpu.device.clone());
        gpu.device
            .on_uncaptured_error(Arc::new(move |_| _ = counter.fetch_add(1, Relaxed)));
        let _active = gpu.profiler.enter();
        during_readback(&gpu, move || {
            let _invalid = device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: 4,
                usage: wgpu::BufferUsages::empty(),
                mapped_at_creation: false,
            });
        });
        let mut trace = gpu.profiler.collect();
        assert_eq!(errors.load(Relaxed), 1);
        trace.append(gpu.profiler.flush().unwrap());
        assert_eq!(tree::timings(&trace), "read back: measured\n");
    });
}

#[test]
fn a_callback_may_flush_during_the_readback() {
    without_hanging(|| {
        let gpu = Gpu::new(Tier::InPasses);
        let flushed = Arc::new(OnceLock::new());
        let (result, profiler) = (flushed.clone(), gpu.profiler.clone());
        let _active = gpu.profiler.enter();
        during_readback(&gpu, move || result.set(profiler.flush()).unwrap());
        assert!(gpu.profiler.collect().is_empty());
        let trace = flushed.get().unwrap().as_ref().unwrap();
        assert_eq!(tree::timings(trace), "read back: measured\n");
    });
}

#[test]
fn a_callbacks_panic_is_the_programs_and_costs_no_scope() {
    without_hanging(|| {
        let gpu = Gpu::new(Tier::InPasses);
        let _active = gpu.profiler.enter();
        during_readback(&gpu, || panic!("the program's own"));
        assert!(catch_unwind(AssertUnwindSafe(|| gpu.profiler.collect())).is_err());
        let trace = gpu.profiler.flush().unwrap();
        assert_eq!(tree::timings(&trace), "read back: measured\n");
    });
}

#[test]
fn an_overlay_may_hold_a_lock_that_a_callback_takes() {
    without_hanging(|| {
        let gpu = Gpu::new(Tier::Hooked);
        let _active = gpu.profiler.enter();
        let frames_done = Arc::new(Mutex::new(0));
        for frame in 0..3 {
            gpu.queue.submit([recorded(&gpu, "frame")]);
            let state = frames_done.clone();
            gpu.queue
                .on_submitted_work_done(move || *state.lock().unwrap() += 1);
            std::thread::sleep(Duration::from_millis(100));
            let state = frames_done.lock().unwrap();
            gpu.profiler.stats();
            assert_eq!(*state, frame);
            drop(state);
            gpu.device
                .poll(wgpu::PollType::wait_indefinitely())
                .unwrap();
            assert_eq!(gpu.profiler.stats()[0].count, frame + 1);
        }
    });
}

#[test]
fn recording_runs_no_callback() {
    for tier in Tier::READERS {
        let gpu = Gpu::new(tier);
        let calls = Arc::new(AtomicUsize::new(0));
        let trace = gpu.trace(|| {
            let counter = calls.clone();
            gpu.queue
                .on_submitted_work_done(move || _ = counter.fetch_add(1, Relaxed));
            let commands = recorded_many(&gpu, 5000);
            assert_eq!(calls.load(Relaxed), 0);
            gpu.queue.submit([commands]);
        });
        assert_eq!(count(&trace, Timing::Measured), 5000);
    }
}

#[test]
fn a_program_that_only_waits_for_stats_gets_them() {
    without_hanging(|| {
        let gpu = Gpu::new(Tier::Hooked);
        let _active = gpu.profiler.enter();
        let commands = recorded(&gpu, "work");
        let mut slow = gpu.encoder();
        gpu.dispatch(&mut slow.begin_compute_pass(&Default::default()), 2000);
        gpu.queue.submit([commands, slow.finish()]);
        let name = loop {
            if let Some(path) = gpu.profiler.stats().pop() {
                break path.name;
            }
        };
        assert_eq!(&*name, "work");
    });
}

#[test]
fn work_behind_a_callback_that_panics_is_not_said_to_be_unsubmitted() {
    let run = |gpu: Gpu| {
        gpu.trace(|| {
            scope!("frame");
            let first = gpu.encoder();
            first.on_submitted_work_done(|| std::panic::resume_unwind(Box::new(())));
            let commands = [first.finish(), recorded(&gpu, "behind")];
            let run = || {
                gpu.queue.submit(commands);
                gpu.device.poll(wgpu::PollType::wait_indefinitely())
            };
            assert!(catch_unwind(AssertUnwindSafe(run)).is_err());
        })
    };
    let [hooked, plain] = Tier::READERS.map(|tier| tree::timings(&run(Gpu::new(tier))));
    // A tracker needs no callback.
    assert_eq!(hooked, "frame: derived\n  behind: measured\n");
    assert_eq!(plain, "frame: unreadable\n  behind: unreadable\n");
}

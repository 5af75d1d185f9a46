//! Memory stays capped, and steady recording allocates nothing.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use gpu_scope::{Config, Level, Scope, scope, trace::Loss};
use support::{
    gpu::{Gpu, Tier},
    process::child,
    programs::succeed,
};

use crate::{lost, recorded_many};

static BYTES_IN_USE: AtomicUsize = AtomicUsize::new(0);
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes on to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES_IN_USE.fetch_add(layout.size(), Relaxed);
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: the argument is the caller's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        BYTES_IN_USE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the arguments are the caller's.
        unsafe { System.dealloc(block, layout) }
    }
}

/// How much more memory is in use after a million calls than after a fifth of them.
fn growth(mut call: impl FnMut(usize)) -> usize {
    (0..200_000).for_each(&mut call);
    let before = BYTES_IN_USE.load(Relaxed);
    (200_000..1_000_000).for_each(&mut call);
    BYTES_IN_USE.load(Relaxed).saturating_sub(before)
}

fn small_profiler() -> Gpu {
    let config = Config::default().max_pending_scopes(10_000);
    Gpu::with(Tier::Hooked, wgpu::Features::empty(), config)
}

#[test]
fn a_million_names_that_nobody_collects_are_counted_in_capped_memory() {
    succeed(&mut child(|| {
        let gpu = small_profiler();
        let trace = gpu.trace(|| {
            let grown = growth(|index| {
                scope!("name {index}");
            });
            assert!(grown < 1 << 20, "{grown}");
        });
        assert_eq!(
            (trace.len(), lost(&trace, Loss::NotCollected)),
            (10_000, 990_000)
        );
    }));
}

#[test]
fn a_million_untimed_scopes_on_a_plain_device_take_capped_memory() {
    succeed(&mut child(|| {
        gpu_scope::set_level(Level::Labels);
        let config = Config::default().max_pending_scopes(20_000);
        let gpu = Gpu::with(Tier::InPasses, wgpu::Features::empty(), config);
        let trace = gpu.trace(|| {
            let grown = growth(|index| {
                if index % 5000 == 0 {
                    gpu.queue.submit([recorded_many(&gpu, 5000)]);
                    let done = wgpu::PollType::wait_indefinitely();
                    gpu.device.poll(done).unwrap();
                }
            });
            assert!(grown < 4 << 20, "{grown}");
        });
        assert_eq!(trace.len() + lost(&trace, Loss::NotCollected), 1_000_000);
    }));
}

#[test]
fn a_million_leaked_guards_take_capped_memory() {
    succeed(&mut child(|| {
        let gpu = small_profiler();
        let trace = gpu.trace(|| {
            let grown = growth(|_| std::mem::forget(Scope::new("leaked").begin_group()));
            assert!(grown < 1 << 20, "{grown}");
        });
        assert!(lost(&trace, Loss::TooDeep) > 990_000);
    }));
}

#[test]
fn memory_is_flat_over_20_000_frames_at_all() {
    assert_flat_at_all(20_000);
}

#[test]
#[ignore = "takes about a minute"]
fn memory_is_flat_over_100_000_frames_at_all() {
    assert_flat_at_all(100_000);
}

/// Half of the frames have annotations.
fn assert_flat_at_all(frames: usize) {
    succeed(&mut child(|| {
        gpu_scope::set_level(Level::All);
        let gpu = Gpu::new(Tier::Hooked);
        let _active = gpu.profiler.enter();
        let frame = |index: usize| {
            let is_annotated = index % 200 < 100;
            let _group = is_annotated.then(|| Scope::new("frame").begin_group());
            gpu.submit(|encoder| {
                encoder.push_debug_group("label");
                if is_annotated {
                    scope!(encoder, "scope");
                }
                encoder.pop_debug_group();
            });
        };
        let in_use_after = |count: usize| {
            for index in 0..count {
                frame(index);
                if index % 20 == 19 {
                    let trace = gpu.profiler.flush().unwrap();
                    assert!(trace.len() >= 20 && trace.losses().count() == 0);
                }
            }
            BYTES_IN_USE.load(Relaxed)
        };
        let before = in_use_after(frames / 5);
        let grown = in_use_after(frames - frames / 5).saturating_sub(before);
        // The clock's history grows to 192 KiB.
        assert!(grown < 224 << 10, "{grown}");
    }));
}

#[test]
fn nothing_is_allocated_while_recording_is_off() {
    succeed(&mut child(|| {
        let gpu = small_profiler();
        gpu_scope::set_level(Level::Off);
        let mut encoder = gpu.encoder();
        let trace = gpu.trace(|| {
            let before = ALLOCATIONS.load(Relaxed);
            for index in 0..1_000_000 {
                scope!(encoder, "name {index}");
            }
            assert_eq!(ALLOCATIONS.load(Relaxed), before);
        });
        assert_eq!((trace.len(), trace.losses().count()), (0, 0));
    }));
}

#[test]
fn steady_recording_allocates_for_each_frame_and_not_for_each_scope() {
    succeed(&mut child(|| {
        let gpu = small_profiler();
        let _active = gpu.profiler.enter();
        let frame = || {
            let before = ALLOCATIONS.load(Relaxed);
            for index in 0..1000 {
                scope!("name {index}");
            }
            assert_eq!(gpu.profiler.collect().len(), 1000);
            ALLOCATIONS.load(Relaxed) - before
        };
        let allocations: Vec<usize> = (0..5).map(|_| frame()).collect();
        assert!(allocations[4] < 30, "{allocations:?}");
    }));
}

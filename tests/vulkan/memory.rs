//! Memory stays flat, however often a buffer runs.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use gpu_scope::{Config, Level, Timing, scope};
use support::programs::succeed;

use crate::{
    commands::count,
    gpu::{Gpu, Setup},
};

static BYTES_IN_USE: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES_IN_USE.fetch_add(layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        BYTES_IN_USE.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(block, layout) }
    }
}

#[test]
fn it_is_flat_over_100_000_frames() {
    let mut program = crate::child(|| {
        gpu_scope::set_level(Level::All);
        // A query that is not given back would soon cost a time.
        let config = Config::default().max_query_sets(1);
        let gpu = Gpu::new(Setup {
            config,
            ..Setup::default()
        });
        let _active = gpu.profiler().enter();
        let scene = gpu.record(|commands| {
            gpu.push(commands, "theirs");
            gpu.work(commands, "ours");
            gpu.pop(commands);
        });
        let in_use_after = |frames: usize| {
            for _ in 0..frames / 500 {
                for _ in 0..500 {
                    scope!("frame");
                    gpu.submit(&[scene]);
                    gpu.wait_idle();
                }
                let trace = gpu.flush();
                assert_eq!(
                    [Timing::Derived, Timing::Measured].map(|it| count(&trace, it)),
                    [500, 1000]
                );
            }
            BYTES_IN_USE.load(Relaxed)
        };
        let (early, late) = (in_use_after(20_000), in_use_after(80_000));
        // The clock keeps up to 192 KiB of calibrations. In all, that is under four bytes a frame.
        assert!(late < early + (256 << 10), "from {early} to {late}");
    });
    // With threads of its own, lavapipe takes sixty times as long over a timestamp.
    succeed(program.env("LP_NUM_THREADS", "0"));
}

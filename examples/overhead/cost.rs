//! What a frame costs, and how that is counted.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    time::Instant,
};

/// Times are in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// All threads' time to record, finish, submit and read back. Waiting for the GPU is left out.
    pub cpu: f64,
    /// The part of `cpu` spent recording.
    pub record: f64,
    pub allocations: f64,
    pub gpu: f64,
    /// The sum of the GPU times that the scopes reported.
    pub reported: f64,
}

impl Cost {
    /// Adds the time and the allocations that `work` takes on this thread.
    pub fn count<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let (allocations, start) = (ALLOCATIONS.get(), Instant::now());
        let result = work();
        self.cpu += start.elapsed().as_nanos() as f64;
        self.allocations += (ALLOCATIONS.get() - allocations) as f64;
        result
    }

    pub fn combine(self, other: Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            cpu: operation(self.cpu, other.cpu),
            record: operation(self.record, other.record),
            allocations: operation(self.allocations, other.allocations),
            gpu: operation(self.gpu, other.gpu),
            reported: operation(self.reported, other.reported),
        }
    }
}

thread_local! {
    /// One for each thread, so that counting makes no threads wait for each other.
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes on to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the arguments are the caller's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the arguments are the caller's.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the arguments are the caller's.
        unsafe { System.dealloc(block, layout) }
    }
}

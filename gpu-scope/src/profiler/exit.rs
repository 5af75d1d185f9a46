//! Gives streams their tails when the process exits with their profilers alive.
//!
//! The main thread's locals are dropped when `main` returns and in `process::exit`, before drivers
//! shut down. wgpu's own locals may be gone by then, so the work is left to the sinks' threads.

use std::{
    cell::RefCell,
    process,
    sync::mpsc::{self, Sender},
    thread,
    time::Duration,
};

use super::outlet::Request;
use crate::current;

/// How long a program that is ending waits for the GPU, and then for the sinks.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

thread_local! {
    static STREAMS: RefCell<Vec<Stream>> = const { RefCell::new(Vec::new()) };
}

struct Stream {
    requests: Sender<Request>,
    /// A forked process has no thread to answer.
    process: u32,
}

/// Does nothing off the main thread, or on other systems, where threads may be stopped first.
pub(super) fn finish_at_exit(requests: &Sender<Request>) {
    if cfg!(target_os = "linux") && thread::current().name() == Some("main") {
        let _ = STREAMS.try_with(|streams| {
            streams.borrow_mut().push(Stream {
                requests: requests.clone(),
                process: process::id(),
            });
        });
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.process == process::id() {
            current::hand_over();
            let (done, answer) = mpsc::channel();
            if self.requests.send(Request::Exit(done)).is_ok() {
                let _ = answer.recv_timeout(2 * PATIENCE);
            }
        }
    }
}

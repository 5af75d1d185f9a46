//! Ends the streams that are still running when the process exits.
//!
//! Ending them gives the streams their tails. It also stops the sinks' threads from calling a driver that is shutting
//! down, which crashes NVIDIA's. The exiting thread's locals are gone by then, wgpu's among them, so
//! the work is left to the sinks' threads.

use std::{
    cell::Cell,
    sync::mpsc::{self, Sender},
    time::Duration,
};

use super::sink_thread::Request;
use crate::{id::ProcessId, lock::Lock};

/// How long a program that is ending waits for the GPU, and then for the sinks.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

/// Each with its process, since a forked one has no thread to answer.
static STREAMS: Lock<Vec<(ProcessId, Sender<Request>)>> = Lock::new(Vec::new());

thread_local! {
    /// A sink that exits cannot wait for its own thread.
    pub(super) static SERVES_SINKS: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn end_at_exit(requests: &Sender<Request>) {
    let mut streams = STREAMS.lock();
    streams.retain(|(_, requests)| requests.send(Request::Wake).is_ok());
    streams.push((ProcessId::current(), requests.clone()));
    // Registered for each stream: handlers run in reverse, and this one has to run before any that
    // this profiler's driver has added.
    at_exit(end_streams);
}

extern "C" fn end_streams() {
    let streams = std::mem::take(&mut *STREAMS.lock());
    if streams.is_empty() || SERVES_SINKS.get() {
        return;
    }
    for (_, requests) in streams
        .iter()
        .filter(|(owner, _)| *owner == ProcessId::current())
    {
        let (done, answer) = mpsc::channel();
        if requests.send(Request::Exit(done)).is_ok() {
            let _ = answer.recv_timeout(2 * PATIENCE);
        }
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn at_exit(handler: extern "C" fn()) {
    // SAFETY: this is the C library's signature, and the call only notes the function.
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(handler);
}

/// Windows stops all other threads before it shuts drivers down.
#[cfg(not(unix))]
fn at_exit(_: extern "C" fn()) {}

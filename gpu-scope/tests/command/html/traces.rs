//! Traces for the report to show. Times are microseconds.

use std::ops::Range;

use serde_json::{Value, json};

const MAIN: u64 = 1;
const QUEUE: u64 = 99;

pub struct Events {
    list: Vec<Value>,
    /// The thread that the next scopes are recorded on.
    pub thread: u64,
    /// Why the next scopes without a GPU time have none.
    pub reason: &'static str,
    last_id: u64,
}

impl Events {
    pub fn new() -> Self {
        let mut events = Self {
            list: Vec::new(),
            thread: MAIN,
            reason: "not-submitted",
            last_id: 0,
        };
        events.name_track(2, QUEUE, "graphics");
        events.start_thread(MAIN, "main");
        events
    }

    pub fn start_thread(&mut self, thread: u64, name: &str) {
        self.thread = thread;
        self.name_track(1, thread, name);
    }

    fn name_track(&mut self, pid: u64, tid: u64, name: &str) {
        let args = json!({"name": name});
        self.list
            .push(json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": args}));
    }

    /// Returns the scope's id. Its source is line 7 of `src/NAME.rs`.
    pub fn scope(
        &mut self,
        parent: Option<u64>,
        name: &str,
        cpu: Range<u64>,
        gpu: Option<Range<u64>>,
    ) -> u64 {
        self.last_id += 1;
        let timing = gpu.as_ref().map_or(self.reason, |_| "measured");
        let file = format!("src/{name}.rs");
        let mut args = json!({"id": self.last_id, "timing": timing, "file": file, "line": 7});
        if let Some(parent) = parent {
            args["parent"] = json!(parent);
        }
        let event = |cat: &str, pid: u64, tid: u64, span: Range<u64>| {
            json!({
                "ph": "X", "cat": cat, "pid": pid, "tid": tid, "name": name,
                "ts": span.start, "dur": span.end - span.start, "args": args,
            })
        };
        self.list.push(event("cpu", 1, self.thread, cpu));
        self.list.extend(gpu.map(|gpu| event("gpu", 2, QUEUE, gpu)));
        self.last_id
    }

    /// `kind` is `frame` or `marker`.
    pub fn mark(&mut self, kind: &str, name: &str, at: u64) {
        let tid = self.thread;
        self.list
            .push(json!({"ph": "i", "cat": kind, "name": name, "pid": 1, "tid": tid, "ts": at}));
    }

    pub fn host_event(&mut self, kind: &str, name: &str, span: Range<u64>) {
        self.list.push(json!({
            "ph": "R", "cat": "host", "name": name, "pid": 1, "tid": self.thread, "ts": span.start,
            "args": {"host_event": kind, "duration_ns": (span.end - span.start) * 1000},
        }));
    }

    pub fn tracked_with_note(&mut self, key: &str, value: &str) {
        let metadata = json!({"version": 1, "tracked": true, "notes": {key: value}});
        let args = json!({"name": "CPU", "gpu_scope": metadata});
        self.list
            .push(json!({"ph": "M", "name": "process_name", "pid": 1, "args": args}));
    }

    /// Gives the latest scope a `bytes` option.
    pub fn bytes(&mut self, bytes: u64) {
        for event in &mut self.list {
            if event["args"]["id"] == self.last_id {
                event["args"]["bytes"] = json!(bytes);
            }
        }
    }

    pub fn finish(self) -> String {
        Value::from(self.list).to_string()
    }
}

/// Ten frames of 10 ms. `blur` takes 2 ms of each and 10 µs more every time, but in the seventh it
/// takes 20 ms, and the frame 28 ms. A worker records it, in 300 µs.
pub fn game(mark_frames: bool) -> String {
    let mut events = Events::new();
    events.start_thread(2, "recorder");
    let mut at = 0;
    for nth in 0..10 {
        let stall = if nth == 6 { 18_000 } else { 0 };
        let blur = if nth == 6 { 20_000 } else { 2000 + nth * 10 };
        let span = |start: u64, length: u64| at + start..at + start + length;
        events.thread = MAIN;
        let frame = events.scope(None, "frame", span(0, 1000), Some(span(2000, 6000 + stall)));
        events.scope(
            Some(frame),
            "shadows",
            span(100, 200),
            Some(span(2000, 1500)),
        );
        let post = span(4000, 3000 + stall);
        let post = events.scope(Some(frame), "post", span(400, 500), Some(post));
        events.thread = 2;
        events.scope(Some(post), "blur", span(500, 300), Some(span(4500, blur)));
        at += 10_000 + stall;
        if mark_frames {
            events.mark("frame", "frame", at);
        }
    }
    events.finish()
}

/// `root`, and inside it `kernel 0`, `kernel 1` and so on, each slower than the one before.
pub fn kernels(count: u64) -> String {
    let mut events = Events::new();
    let slot = count + 10;
    let root = events.scope(None, "root", 0..count, Some(count..count + count * slot));
    for nth in 0..count {
        let start = count + nth * slot;
        let name = format!("kernel {nth}");
        events.scope(
            Some(root),
            &name,
            nth..nth + 1,
            Some(start..start + 10 + nth),
        );
    }
    events.finish()
}

/// Two names that differ only in one word, far from both ends.
pub fn long_names() -> [String; 2] {
    ["Add", "Mul"].map(|functor| {
        let arguments = "lib::detail::FixedArray<char*, 3>, ".repeat(3);
        format!("void lib::detail::launcher<{arguments}functors::{functor}<float>>({arguments}int)")
    })
}

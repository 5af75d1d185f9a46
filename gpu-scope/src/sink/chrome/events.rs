//! Turns scopes into Chrome trace events. docs/trace-format.md describes the result.

use std::io;

use super::FORMAT_VERSION;
use crate::{
    Timing, Trace,
    sink::{
        json::Json,
        lanes::{Lanes, Side},
    },
    trace::{Forest, Interval, MarkKind, Record},
};

/// Viewers give a thread whose id equals its process's a special place, so lanes start above both.
const FIRST_TID: u64 = 3;
/// Events are handed on in pieces of about this size.
const CHUNK: usize = 64 << 10;

/// Starts every event but the first, and occurs nowhere else.
pub(super) const SEPARATOR: &str = ",\n";

/// Encodes the batches of one file.
#[derive(Default)]
pub(super) struct Encoder {
    lanes: Lanes,
    /// The device, the clock and the losses of all batches so far.
    context: Trace,
    started: bool,
    latest: u64,
    json: Json,
}

impl Encoder {
    /// Passes whole events to `output`.
    pub fn encode(
        &mut self,
        batch: &Trace,
        mut output: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut drain = |json: &mut Json, least: usize| {
            if json.0.len() < least {
                return Ok(());
            }
            let result = output(&json.0);
            json.0.clear();
            result
        };
        self.metadata(batch);

        let forest = Forest::new(&batch.records);
        let lanes = [Side::Cpu, Side::Gpu].map(|s| self.lanes.assign(s, &batch.records, &forest));
        self.name_lanes(batch);
        for at in forest.parents_first() {
            let record = &batch.records[at];
            for (side, lanes) in [Side::Cpu, Side::Gpu].into_iter().zip(&lanes) {
                if let (Some(span), Some(lane)) = (side.span(record), lanes[at]) {
                    self.latest = self.latest.max(span.end);
                    self.scope(batch, record, side, span, lane);
                }
            }
            if let (true, Some(from), Some(to)) = (record.outermost, lanes[0][at], lanes[1][at]) {
                self.arrow(record, from, to);
            }
            if record.cpu.is_none() && record.gpu.is_none() {
                self.timeless_scope(batch, record);
            }
            drain(&mut self.json, CHUNK)?;
        }

        for mark in &batch.marks {
            self.latest = self.latest.max(mark.at);
            let kind = match mark.kind {
                MarkKind::Marker => r#""s":"t","cat":"marker""#,
                MarkKind::Frame => r#""s":"g","cat":"frame""#,
            };
            let name = match (mark.kind, batch.text(mark.name)) {
                (MarkKind::Frame, "") => "frame",
                (_, name) => name,
            };
            let lane = self.lanes.first_of_thread(mark.thread);
            self.name_lanes(batch);
            self.instant(kind, name, FIRST_TID + u64::from(lane), mark.at);
            self.json.raw("}");
            drain(&mut self.json, CHUNK)?;
        }
        for (loss, count) in batch.losses() {
            let name = format!("gpu-scope lost {count}: {}", loss.explanation());
            self.instant(r#""s":"g","cat":"loss""#, &name, 1, self.latest);
            self.json.raw("}");
        }
        drain(&mut self.json, 1)
    }

    /// chrome://tracing warns about metadata events that it does not know, so ours ride on one
    /// that it does. They are repeated when they change.
    fn metadata(&mut self, batch: &Trace) {
        let context = &mut self.context;
        let before = (context.device.is_some(), context.clock);
        context.append_context(batch);
        context.threads.clear();
        context.queues.clear();
        let changed = before != (context.device.is_some(), context.clock);
        if self.started && !changed && batch.losses().next().is_none() {
            return;
        }

        let json = self.json.raw(if self.started { SEPARATOR } else { "" });
        json.raw(r#"{"ph":"M","name":"process_name","pid":1,"args":{"name":"CPU""#)
            .int(r#","gpu_scope":{"version":"#, FORMAT_VERSION)
            .context(context)
            .raw("}}}");
        if !std::mem::replace(&mut self.started, true) {
            json.raw(SEPARATOR)
                .raw(r#"{"ph":"M","name":"process_name","pid":2,"args":{"name":"GPU"}}"#);
        }
    }

    fn name_lanes(&mut self, batch: &Trace) {
        for lane in self.lanes.opened.drain(..) {
            let pid = if lane.side == Side::Cpu { 1 } else { 2 };
            let first = (lane.rank > 0).then_some(FIRST_TID + u64::from(lane.first));
            self.json
                .raw(SEPARATOR)
                .int(r#"{"ph":"M","name":"thread_name","pid":"#, pid)
                .int(r#","tid":"#, FIRST_TID + u64::from(lane.id))
                .text(r#","args":{"name":"#, &lane.name(batch))
                .some_int(r#","lane_of":"#, first)
                .raw("}}");
        }
    }

    fn scope(&mut self, batch: &Trace, record: &Record, side: Side, span: Interval, lane: u32) {
        let head = match side {
            Side::Cpu => r#"{"ph":"X","cat":"cpu","pid":1,"tid":"#,
            Side::Gpu => r#"{"ph":"X","cat":"gpu","pid":2,"tid":"#,
        };
        self.json
            .raw(SEPARATOR)
            .int(head, FIRST_TID + u64::from(lane))
            .micros(r#","ts":"#, span.start)
            .micros(r#","dur":"#, span.len())
            .text(r#","name":"#, batch.text(record.name));
        shared_args(&mut self.json, batch, record);
        if side == Side::Cpu || record.cpu.is_none() {
            recording_args(&mut self.json, batch, record);
        }
        if side == Side::Gpu {
            execution_args(&mut self.json, record);
        }
        self.json.raw("}}");
    }

    /// Viewers report an error for an arrow that points back in time, or has no slice to hold on to.
    fn arrow(&mut self, record: &Record, from: u32, to: u32) {
        let (cpu, gpu) = (
            record.cpu.unwrap_or_default(),
            record.gpu.unwrap_or_default(),
        );
        if cpu.start >= gpu.start || cpu.len() == 0 || gpu.len() == 0 {
            return;
        }
        for (head, lane, at) in [
            (r#"{"ph":"s","pid":1,"tid":"#, from, cpu.start),
            (r#"{"ph":"f","bp":"e","pid":2,"tid":"#, to, gpu.start),
        ] {
            self.json
                .raw(SEPARATOR)
                .int(head, FIRST_TID + u64::from(lane))
                .micros(r#","ts":"#, at)
                .int(r#","cat":"flow","name":"run","id":"#, record.id)
                .raw("}");
        }
    }

    /// Other tools' results can have neither a CPU nor a GPU time, and still be parents.
    fn timeless_scope(&mut self, batch: &Trace, record: &Record) {
        let tid = FIRST_TID + u64::from(self.lanes.first_of_thread(record.thread));
        self.name_lanes(batch);
        let name = batch.text(record.name);
        self.instant(r#""s":"t","cat":"untimed""#, name, tid, self.latest);
        shared_args(&mut self.json, batch, record);
        recording_args(&mut self.json, batch, record);
        self.json.raw("}}");
    }

    /// Leaves the event open.
    fn instant(&mut self, kind: &str, name: &str, tid: u64, at: u64) {
        self.json
            .raw(SEPARATOR)
            .raw(r#"{"ph":"i","#)
            .raw(kind)
            .int(r#","pid":1,"tid":"#, tid)
            .micros(r#","ts":"#, at)
            .text(r#","name":"#, name);
    }
}

fn shared_args(json: &mut Json, batch: &Trace, record: &Record) {
    json.int(r#","args":{"id":"#, record.id)
        .some_int(r#","parent":"#, record.parent.map(Into::into))
        .text(r#","timing":"#, record.timing.as_str());
    if let Some(color) = record.color {
        json.color(r#","color":"#, color);
    }
    if record.category.len > 0 {
        json.text(r#","category":"#, batch.text(record.category));
    }
    json.some_int(r#","bytes":"#, record.bytes)
        .some_int(r#","items":"#, record.items);
}

fn recording_args(json: &mut Json, batch: &Trace, record: &Record) {
    if record.file.len > 0 {
        json.text(r#","file":"#, batch.text(record.file))
            .int(r#","line":"#, record.line);
    }
    json.some_int(r#","wall_ns":"#, record.wall.map(Into::into));
}

fn execution_args(json: &mut Json, record: &Record) {
    let per_second = |amount: Option<u64>| {
        let amount = amount.filter(|_| record.busy > 0)?;
        Some((amount as f64 * 1e9 / record.busy as f64).round() as u64)
    };
    let derived = record.timing == Timing::Derived;
    json.some_int(r#","busy_ns":"#, derived.then_some(record.busy))
        .some_int(r#","bytes_per_second":"#, per_second(record.bytes))
        .some_int(r#","items_per_second":"#, per_second(record.items));
    if record.outermost {
        json.raw(r#","outermost":true"#);
    }
    if let Some(invocations) = record.invocations {
        json.int(r#","invocations":{"vertex":"#, invocations.vertex)
            .int(r#","fragment":"#, invocations.fragment)
            .int(r#","compute":"#, invocations.compute)
            .raw("}");
    }
}

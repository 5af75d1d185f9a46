//! Passes GPU scopes on to puffin.

use std::{cmp::Reverse, fmt, io};

use ::puffin::{GlobalProfiler, ScopeDetails, ScopeId, StreamInfo, ThreadInfo};
use rustc_hash::FxHashMap;

use crate::{
    Sink, Timing, Trace,
    format::lanes::Lanes,
    time,
    trace::{Forest, Record, Side},
};

/// Puffin never forgets a scope. Later names share one, and travel as its data.
const MAX_NAMES: usize = 2048;
const SHARED_NAME: &str = "GPU scope";
/// Puffin's viewers recurse, and draw every thread.
const MAX_DEPTH: usize = 128;
const MAX_LANES: usize = 64;

/// A [`Sink`] that shows GPU scopes in puffin's viewers, with a thread for each queue.
///
/// Scopes join whichever frame of puffin's global profiler is open when their results arrive, at
/// their true place on its clock. Work that overlaps, and a parent that finishes after its children
/// were sent, go to further threads. Scopes with no GPU time are left out. As with puffin's own
/// scopes, the program has to switch them on, and to call `new_frame`.
///
/// ```
/// fn show_in_puffin(profiler: &gpu_scope::Profiler) {
///     puffin::set_scopes_on(true);
///     profiler.add_sink(gpu_scope::sink::Puffin::new());
/// }
/// ```
#[derive(Default)]
pub struct Puffin {
    /// For each queue: where the last scope on each of its lanes ended.
    lane_ends: FxHashMap<u32, Vec<i64>>,
    ids: FxHashMap<Box<str>, ScopeId>,
    has_new_names: bool,
    /// What to add to our times to get puffin's. Both clocks are monotonic, so it stays true.
    offset: Option<i64>,
}

impl Puffin {
    /// A sink for puffin's global profiler.
    pub fn new() -> Self {
        Self::default()
    }

    /// The scope's id, and the data that goes with it.
    fn identify<'a>(&mut self, batch: &'a Trace, record: &Record) -> (ScopeId, &'a str) {
        let name = batch.text(record.name);
        let (key, data) = if self.ids.len() >= MAX_NAMES && !self.ids.contains_key(name) {
            (SHARED_NAME, name)
        } else if record.timing == Timing::Derived {
            (name, "derived")
        } else {
            (name, "")
        };
        if let Some(&id) = self.ids.get(key) {
            return (id, data);
        }
        let details = ScopeDetails::from_scope_name(key.to_owned())
            .with_file(batch.text(record.file).to_owned())
            .with_line_nr(record.line);
        let id = GlobalProfiler::lock().register_user_scopes(&[details])[0];
        self.ids.insert(key.into(), id);
        self.has_new_names = true;
        (id, data)
    }

    /// Puffin joins the streams of a thread end to end, so each has to start after the last.
    fn thread_for(&mut self, batch: &Trace, queue: u32, (start, end): (i64, i64)) -> ThreadInfo {
        let ends = self.lane_ends.entry(queue).or_default();
        let free = ends.iter().position(|&end| end <= start);
        let rank = free.unwrap_or(ends.len().min(MAX_LANES - 1));
        ends.resize(ends.len().max(rank + 1), end);
        ends[rank] = end.max(ends[rank]);
        ThreadInfo {
            // Viewers sort by this: after the CPU's threads, and by lane.
            start_time_ns: Some(i64::MAX - (MAX_LANES - rank) as i64),
            name: format!("GPU {}", Side::Gpu.lane_name(batch, queue, rank)),
        }
    }

    /// The records lie on one lane, so they nest, and they are sorted.
    fn stream<'a>(
        &mut self,
        batch: &Trace,
        records: impl Iterator<Item = &'a Record>,
    ) -> StreamInfo {
        let offset = *self.offset.get_or_insert_with(clock_offset);
        let mut info = StreamInfo::default();
        let mut open: Vec<(usize, i64)> = Vec::new();
        for record in records {
            let span = record.gpu.unwrap_or_default();
            let [start, end] = [span.start, span.end].map(|at| offset.saturating_add_unsigned(at));
            while let Some((position, end)) = open.pop_if(|(_, end)| *end <= start) {
                info.stream.end_scope(position, end);
            }
            if open.len() < MAX_DEPTH {
                let (id, data) = self.identify(batch, record);
                open.push((info.stream.begin_scope(|| start, id, data).0, end));
                info.num_scopes += 1;
                info.depth = info.depth.max(open.len());
                info.range_ns = (info.range_ns.0.min(start), info.range_ns.1.max(end));
            }
        }
        for (position, end) in open.into_iter().rev() {
            info.stream.end_scope(position, end);
        }
        info
    }
}

impl Sink for Puffin {
    fn write(&mut self, batch: &Trace) -> io::Result<()> {
        if !::puffin::are_scopes_on() {
            return Ok(());
        }
        let (records, forest) = (&batch.records, Forest::new(&batch.records));
        let lanes = Lanes::default().assign(Side::Gpu, records, &forest);
        let mut sorted: Vec<_> = forest
            .parents_first()
            .filter_map(|at| Some((lanes[at]?, &records[at])))
            .collect();
        sorted.sort_by_key(|(lane, r)| (*lane, r.gpu.map(|span| (span.start, Reverse(span.end)))));
        for on_lane in sorted.chunk_by(|a, b| a.0 == b.0) {
            let stream = self.stream(batch, on_lane.iter().map(|(_, record)| *record));
            let thread = self.thread_for(batch, on_lane[0].1.queue, stream.range_ns);
            let mut puffin = GlobalProfiler::lock();
            puffin.report_user_scopes(thread, &stream.as_stream_into_ref());
            // If an empty frame has ended since they were registered, puffin dropped them with it.
            if std::mem::take(&mut self.has_new_names) {
                puffin.emit_scope_snapshot();
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Puffin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Puffin").finish_non_exhaustive()
    }
}

/// The best of a few readings, since the thread may be interrupted during one.
fn clock_offset() -> i64 {
    let readings = (0..8).map(|_| {
        let (before, theirs, after) = (time::now(), ::puffin::now_ns(), time::now());
        (
            after - before,
            theirs.saturating_sub_unsigned(before.midpoint(after)),
        )
    });
    readings.min().map_or(0, |(_, offset)| offset)
}

#[cfg(test)]
mod tests {
    use ::puffin::{GlobalFrameView, Reader, Stream};

    use super::*;

    fn outline(stream: &Stream, from: u64, name: &dyn Fn(ScopeId) -> String) -> String {
        let scopes = Reader::with_offset(stream, from).unwrap().map(|scope| {
            let scope = scope.unwrap();
            let inside = outline(stream, scope.child_begin_position, name);
            let (data, nanos) = (scope.record.data, scope.record.duration_ns);
            format!("{}:{data}:{nanos}({inside})", name(scope.id))
        });
        scopes.collect()
    }

    // One test, because puffin's profiler is global.
    #[test]
    fn puffin_gets_nested_scopes_on_its_own_clock_and_a_bounded_number_of_names() {
        let (view, mut sink) = (GlobalFrameView::default(), Puffin::new());
        let (before, now, after) = (::puffin::now_ns(), time::now(), ::puffin::now_ns());
        let mut batch = Trace::default();
        batch.queues.insert(0, "graphics".into());
        batch.sketch(2, 1, "sky").ran(now, now + 40);
        batch.sketch(1, 9, "draw").ran(now, now + 100);
        batch.sketch(3, 9, "copy").ran(now + 50, now + 150);
        batch.sketch(4, 9, "untimed");
        sink.write(&batch).unwrap();
        // This name has to outlive the empty frame.
        sink.identify(&batch, &batch.records[0]);
        GlobalProfiler::lock().new_frame();
        assert!(view.lock().latest_frame().is_none());

        ::puffin::set_scopes_on(true);
        sink.write(&batch).unwrap();
        batch.records.clear();
        batch.sketch(9, 0, "frame").derived(now, now + 150, 150);
        sink.write(&batch).unwrap();
        GlobalProfiler::lock().new_frame();
        let frame = view.lock().latest_frame().unwrap().unpacked().ok().unwrap();
        let names = view.lock().scope_collection().clone();
        let name = |id| names.fetch_by_id(&id).unwrap().name().to_string();
        let threads = frame
            .thread_streams
            .iter()
            .map(|(thread, info)| format!("{} {}", thread.name, outline(&info.stream, 0, &name)));
        let expected = [
            "GPU graphics draw::100(sky::40())",
            "GPU graphics (lane 2) copy::100()",
            "GPU graphics (lane 3) frame:derived:150()",
        ];
        assert_eq!(threads.collect::<Vec<_>>(), expected);
        assert!((before - 1_000_000..after + 1_000_000).contains(&frame.range_ns().0));

        batch.records.clear();
        for id in 10..5000 {
            let start = now + 1000 + id;
            batch
                .sketch(id, 0, &format!("tile {id}"))
                .ran(start, start + 1);
        }
        sink.write(&batch).unwrap();
        GlobalProfiler::lock().new_frame();
        let view = view.lock();
        assert_eq!(view.scope_collection().scopes_by_id().len(), MAX_NAMES + 1);
        let frame = view.latest_frame().unwrap().unpacked().ok().unwrap();
        let stream = &frame.thread_streams.values().next().unwrap().stream;
        assert_eq!(frame.meta.num_scopes, 4990);
        assert!(outline(stream, 0, &|_| String::new()).ends_with(":tile 4999:1()"));
    }
}

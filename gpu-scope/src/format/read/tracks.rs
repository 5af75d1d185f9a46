//! Numbers and names the threads and queues of a file.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};

use rustc_hash::FxHashMap;

use super::{event::Event, others::Stack, scan::Raw};
use crate::{Trace, trace::Side};

#[derive(Default)]
pub(super) struct Tracks {
    numbers: FxHashMap<[u64; 2], u32>,
    tracks: Vec<Track>,
    processes: FxHashMap<u64, String>,
    process_labels: FxHashMap<u64, String>,
    /// Numbers for the hashes of asynchronous operations, from 1. Processes share the global ones.
    operations: FxHashMap<u64, u32>,
    hasher: RandomState,
}

pub(super) struct TrackNames<'a> {
    pub process: &'a str,
    /// The process's labels, which may be empty.
    pub labels: &'a str,
    pub thread: &'a str,
}

struct Track {
    process: u64,
    /// The ids as the file spells them, until a name turns up.
    process_name: String,
    name: String,
    first_lane: u32,
    /// Whether it holds CPU events, and GPU events.
    used: [bool; 2],
    of_other_tool: bool,
}

impl Tracks {
    /// Ids may be numbers or strings.
    fn key(&self, id: Raw<'_>) -> u64 {
        id.whole()
            .unwrap_or_else(|| self.hasher.hash_one(id.unquoted()))
    }

    fn number(&mut self, pid: Raw<'_>, tid: Raw<'_>) -> u32 {
        let key = [self.key(pid), self.key(tid)];
        *self.numbers.entry(key).or_insert_with(|| {
            let spell = |kind, id: Raw<'_>| match id.whole() {
                Some(id) => format!("{kind} {id}"),
                None if id.text().is_empty() => String::from(kind),
                None => id.text().into_owned(),
            };
            self.tracks.push(Track {
                process: key[0],
                process_name: spell("process", pid),
                name: spell("thread", tid),
                first_lane: self.tracks.len() as u32,
                used: [false; 2],
                of_other_tool: false,
            });
            self.tracks.len() as u32 - 1
        })
    }

    /// The track of one of our own events, or of a mark.
    pub fn of(&mut self, event: &Event<'_>, side: Side) -> u32 {
        let track = self.number(event.pid, event.tid);
        self.mark_used(track, side);
        track
    }

    /// Where another tool's event nests. Which side that is on is not known yet.
    pub fn stack_of(&mut self, event: &Event<'_>) -> Stack {
        let mut operation = 0;
        let mut tid = event.tid;
        if event.is_async() {
            // Any other id is global, so its span may end in another process.
            let is_local = event.async_id.0.windows(7).any(|key| key == br#""local""#);
            let process = if is_local { event.pid } else { Raw(b"") };
            let id = self.hash(&[event.async_id, event.async_scope, event.category, process]);
            let next = self.operations.len() as u32 + 1;
            operation = *self.operations.entry(id).or_insert(next);
            tid = event.category;
        }
        let track = self.number(event.pid, tid);
        self.tracks[track as usize].of_other_tool = true;
        Stack { track, operation }
    }

    /// wgpu-profiler's thread ids say where a query was recorded; all of them ran on one queue.
    pub fn only_queue_of(&mut self, event: &Event<'_>) -> u32 {
        self.number(event.pid, Raw(b"GPU"))
    }

    pub fn hash(&self, values: &[Raw<'_>]) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        for value in values {
            value.unquoted().hash(&mut hasher);
        }
        hasher.finish()
    }

    pub fn mark_used(&mut self, track: u32, side: Side) {
        self.tracks[track as usize].used[side as usize] = true;
    }

    pub fn process(&self, track: u32) -> u64 {
        self.tracks[track as usize].process
    }

    pub fn names(&self, track: u32) -> TrackNames<'_> {
        let track = &self.tracks[track as usize];
        let labels = self.process_labels.get(&track.process);
        TrackNames {
            process: self
                .processes
                .get(&track.process)
                .unwrap_or(&track.process_name),
            labels: labels.map_or("", String::as_str),
            thread: &track.name,
        }
    }

    pub fn name_thread(&mut self, event: &Event<'_>) {
        let number = self.number(event.pid, event.tid) as usize;
        self.tracks[number].name = event.args.name.text().into_owned();
        if !event.args.lane_of.is_absent() {
            self.tracks[number].first_lane = self.number(event.pid, event.args.lane_of);
        }
    }

    pub fn name_process(&mut self, event: &Event<'_>) {
        let name = event.args.name.text().into_owned();
        self.processes.insert(self.key(event.pid), name);
    }

    pub fn label_process(&mut self, event: &Event<'_>) {
        let labels = event.args.labels.text().into_owned();
        self.process_labels.insert(self.key(event.pid), labels);
    }

    /// Joins each track's lanes again, and gives the trace the names.
    pub fn finish(self, trace: &mut Trace) {
        let first_lane = |number: u32| self.tracks.get(number as usize).map_or(0, |t| t.first_lane);
        for record in &mut trace.records {
            record.thread = first_lane(record.thread);
            record.queue = first_lane(record.queue);
        }
        for event in &mut trace.host_events {
            event.thread = first_lane(event.thread);
        }
        for work in &mut trace.loose_work {
            work.queue = first_lane(work.queue);
        }
        let mut processes = self
            .tracks
            .iter()
            .filter(|t| t.of_other_tool)
            .map(|t| t.process);
        let first = processes.next();
        let several = processes.any(|process| Some(process) != first);
        for lane in &self.tracks {
            let TrackNames {
                process, thread, ..
            } = self.names(lane.first_lane);
            let name = if several {
                format!("{process}: {thread}")
            } else {
                thread.to_owned()
            };
            for (names, used) in [&mut trace.threads, &mut trace.queues]
                .into_iter()
                .zip(lane.used)
            {
                if used {
                    names.insert(lane.first_lane, name.as_str().into());
                }
            }
        }
    }
}

//! Numbers and names the threads and queues of a file.

use std::hash::{BuildHasher, RandomState};

use rustc_hash::FxHashMap;

use super::{event::Event, scan::Raw};
use crate::Trace;

#[derive(Default)]
pub(super) struct Tracks {
    numbers: FxHashMap<[u64; 2], u32>,
    tracks: Vec<Track>,
    processes: FxHashMap<u64, String>,
    hasher: RandomState,
}

struct Track {
    process: u64,
    /// The ids as the file spells them, until a name turns up.
    process_name: String,
    name: String,
    first_lane: u32,
    /// Whether it holds CPU events, and GPU events.
    used: [bool; 2],
    foreign: bool,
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
                foreign: false,
            });
            self.tracks.len() as u32 - 1
        })
    }

    pub fn of(&mut self, event: &Event<'_>, on_gpu: bool, foreign: bool) -> u32 {
        let number = match event.phase.unquoted() {
            b"b" | b"e" => self.number(event.pid, event.category),
            // Its thread ids say where a query was recorded; all of them ran on one queue.
            _ if on_gpu && event.like_wgpu_profiler => self.number(event.pid, Raw(b"GPU")),
            _ => self.number(event.pid, event.tid),
        };
        let track = &mut self.tracks[number as usize];
        track.used[usize::from(on_gpu)] = true;
        track.foreign |= foreign;
        number
    }

    /// Tells apart the asynchronous operations that share a track; 0 for any other event.
    pub fn operation(&self, event: &Event<'_>) -> u64 {
        match event.phase.unquoted() {
            b"b" | b"e" => self.hasher.hash_one(event.async_id.0),
            _ => 0,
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

    /// Joins each track's lanes again, and gives the trace the names.
    pub fn finish(self, trace: &mut Trace) {
        let first_lane =
            |number: u32| (self.tracks.get(number as usize)).map_or(0, |t| t.first_lane);
        for record in &mut trace.records {
            record.thread = first_lane(record.thread);
            record.queue = first_lane(record.queue);
        }
        for event in &mut trace.host_events {
            event.thread = first_lane(event.thread);
        }
        let mut processes = self.tracks.iter().filter(|t| t.foreign).map(|t| t.process);
        let first = processes.next();
        let several = processes.any(|process| Some(process) != first);
        for lane in &self.tracks {
            let track = &self.tracks[lane.first_lane as usize];
            let process = (self.processes.get(&track.process)).unwrap_or(&track.process_name);
            let name = match several {
                true => format!("{process}: {}", track.name),
                false => track.name.clone(),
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

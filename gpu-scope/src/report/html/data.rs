//! The JSON that the page carries, and that model.js reads.
//!
//! Scopes are one flat array of numbers, row after row, which a browser parses several times as
//! fast as objects. Loose work, host events and markers follow them in the same form.

use std::io::{self, Write};

use rustc_hash::FxHashMap;

use super::HtmlReport;
use crate::{
    Color, Timing, Trace,
    format::{json::Json, lanes::Lanes},
    report::{
        Summary,
        paths::{Paths, without_numbers},
        table::shown_color,
        text,
    },
    trace::{HostKind, Interval, MarkKind, Origin, Record, Side, Text},
};

/// What stands for the row of an entry that is no scope.
const MARKER: i64 = -1;
const HOST_EVENT: i64 = -2;
const LOOSE_WORK: i64 = -3;

const MARKER_COLOR: Color = Color::rgb(0x8a, 0x93, 0xa3);
const HELD_WORK_COLOR: Color = Color::rgb(0xb9, 0xc0, 0xcc);
const OUTSIDE_WORK_COLOR: Color = Color::rgb(0x6b, 0x74, 0x85);

pub(super) fn write(report: &HtmlReport<'_>, mut writer: impl Write) -> io::Result<()> {
    let trace = report.trace;
    let paths = Paths::new(trace, report.grouping);
    let summary = Summary::of_paths(trace, &paths);
    let reasons = Timing::ALL.iter().map(|timing| timing.explanation());
    let notes = trace.notes().map(|(key, value)| text::note(key, value));
    let notes: Vec<String> = notes.collect();
    let mut json = Json::default();
    json.text(r#"{"title":"#, &report.title)
        .texts(r#","caveats":"#, summary.caveats().iter().map(|c| &**c))
        .texts(r#","timings":"#, Timing::ALL.iter().map(|t| t.as_str()))
        .texts(r#","reasons":"#, reasons)
        .texts(r#","origins":"#, Origin::ALL.iter().map(|o| o.as_str()))
        .texts(
            r#","sources":"#,
            Origin::ALL.iter().map(|o| o.explanation()),
        )
        .texts(r#","notes":"#, notes.iter().map(|note| &**note))
        .int(r#","by_name":"#, u8::from(summary.by_name));
    write_wall_time(&mut json, &summary);
    json.raw(r#","summary":"#).drain_to(&mut writer)?;
    summary.write_json_with(&mut writer, |json, row| {
        let cpu_max = row.cpu().map(|times| text::nanos(times.max()));
        json.color(r#","swatch":"#, shown_color(row.color(), row.depth()))
            .some_int(r#","cpu_max_ns":"#, cpu_max);
        let merged = without_numbers(row.name());
        if merged != row.name() {
            json.text(r#","without_numbers":"#, &merged);
        }
    })?;

    let mut timeline = Timeline::new(trace, writer);
    timeline.json.raw(r#","scopes":["#);
    timeline.write_scopes(&paths, &summary)?;
    timeline.write_loose_work(&summary)?;
    timeline.write_host_events()?;
    timeline.write_markers()?;
    timeline.json.raw("]");
    timeline.finish()
}

/// What the summary prints about the wall time, with the positions of the rows that it names.
fn write_wall_time(json: &mut Json, summary: &Summary) {
    let [busy, idle] = summary.busy_and_idle_words();
    json.text(r#","busy_word":"#, busy)
        .text(r#","idle_word":"#, idle)
        .text(
            r#","naming_advice":"#,
            summary.naming_advice().unwrap_or(""),
        )
        .raw(r#","idle_parts":["#);
    for (nth, part) in summary.idle_parts().iter().enumerate() {
        json.raw(if nth == 0 { "" } else { "," })
            .int(r#"{"ns":"#, part.nanos)
            .text(r#","words":"#, &part.words);
        if let Some(call) = part.cause.call {
            json.color(r#","color":"#, host_color(call));
        }
        let is_its_row = |&path: &u32| Some(path) == part.cause.row;
        if let Some(row) = summary.shown.iter().position(is_its_row) {
            json.int(r#","row":"#, row);
        }
        json.raw("}");
    }
    json.raw("]");
}

/// A scope, a marker, a host event or loose work.
struct Entry<'a> {
    row: i64,
    /// The parent's position among the entries.
    parent: Option<u32>,
    name: &'a str,
    is_lower_bound: bool,
    color: Color,
    category: &'a str,
    cpu_lane: Option<u32>,
    gpu_lane: Option<u32>,
    record: Record,
}

struct Timeline<'a, W> {
    trace: &'a Trace,
    writer: W,
    json: Json,
    /// Times count from here, since JavaScript's numbers cannot hold nanoseconds since 1970.
    origin: u64,
    lanes: Lanes,
    texts: Vec<&'a str>,
    text_numbers: FxHashMap<&'a str, usize>,
    /// Each different set of command counts, with its position. Most scopes repeat one.
    count_numbers: FxHashMap<[u64; 6], usize>,
    separator: &'static str,
}

impl<'a, W: Write> Timeline<'a, W> {
    fn new(trace: &'a Trace, writer: W) -> Self {
        let scopes = trace.records.iter().flat_map(|r| [r.cpu, r.gpu]).flatten();
        let spans = scopes.chain(trace.host_events.iter().map(|event| event.span));
        let spans = spans.chain(trace.loose_work.iter().map(|work| work.span));
        let marks = trace.marks.iter().map(|mark| mark.at);
        Self {
            trace,
            writer,
            json: Json::default(),
            origin: spans.map(|span| span.start).chain(marks).min().unwrap_or(0),
            lanes: Lanes::default(),
            texts: Vec::new(),
            text_numbers: FxHashMap::default(),
            count_numbers: FxHashMap::default(),
            separator: "",
        }
    }

    fn write_scopes(&mut self, paths: &Paths<'_>, summary: &Summary) -> io::Result<()> {
        let trace = self.trace;
        let cpu_lanes = self.lanes.assign(Side::Cpu, &trace.records, &paths.forest);
        let gpu_lanes = self.lanes.assign(Side::Gpu, &trace.records, &paths.forest);
        let members = |&path: &u32| paths.members(path as usize);
        let mut positions = vec![None; trace.len()];
        for (position, at) in (0..).zip(summary.shown.iter().flat_map(members)) {
            positions[at] = Some(position);
        }
        for (row, path) in (0..).zip(&summary.shown) {
            for at in members(path) {
                let record = trace.records[at];
                self.write_entry(&Entry {
                    row,
                    parent: paths.forest.parent(at).and_then(|up| positions[up]),
                    name: trace.text(record.name),
                    is_lower_bound: paths.is_lower_bound(at),
                    color: shown_color(record.color, paths.forest.depths[at] as usize),
                    category: trace.text(record.category),
                    cpu_lane: cpu_lanes[at],
                    gpu_lane: gpu_lanes[at],
                    record,
                })?;
            }
        }
        Ok(())
    }

    fn write_loose_work(&mut self, summary: &Summary) -> io::Result<()> {
        let all = self.trace.loose_work.iter();
        for work in all.filter(|work| summary.wall.counted.overlaps(work.span)) {
            let (color, category) = if work.is_outside {
                (OUTSIDE_WORK_COLOR, "in GPU busy, but in no row")
            } else {
                (HELD_WORK_COLOR, "in the self time of a derived scope")
            };
            let entry = Entry {
                row: LOOSE_WORK,
                parent: None,
                name: work.name(),
                is_lower_bound: false,
                color,
                category,
                cpu_lane: None,
                gpu_lane: Some(self.lanes.first_of_queue(work.queue)),
                record: Record {
                    gpu: Some(work.span),
                    busy: work.span.len(),
                    ..Record::new(0, Text::default(), Timing::Measured)
                },
            };
            self.write_entry(&entry)?;
        }
        Ok(())
    }

    fn write_host_events(&mut self) -> io::Result<()> {
        for event in &self.trace.host_events {
            let entry = Entry {
                row: HOST_EVENT,
                color: host_color(event.kind),
                category: event.kind.description(),
                ..self.marker(event.name, event.thread, event.span)
            };
            self.write_entry(&entry)?;
        }
        Ok(())
    }

    fn write_markers(&mut self) -> io::Result<()> {
        let marks = self.trace.marks.iter();
        for mark in marks.filter(|mark| mark.kind == MarkKind::Marker) {
            let span = Interval {
                start: mark.at,
                end: mark.at,
            };
            let entry = self.marker(mark.name, mark.thread, span);
            self.write_entry(&entry)?;
        }
        Ok(())
    }

    fn marker(&mut self, name: Text, thread: u32, span: Interval) -> Entry<'a> {
        Entry {
            row: MARKER,
            parent: None,
            name: self.trace.text(name),
            is_lower_bound: false,
            color: MARKER_COLOR,
            category: "",
            cpu_lane: Some(self.lanes.first_of_thread(thread)),
            gpu_lane: None,
            record: Record {
                cpu: Some(span),
                ..Record::new(0, name, Timing::Unknown)
            },
        }
    }

    /// The fields come in the order of their names in model.js.
    fn write_entry(&mut self, entry: &Entry<'a>) -> io::Result<()> {
        let record = &entry.record;
        let [red, green, blue] = entry.color.to_rgb();
        let name = self.text_number(entry.name);
        let category = self.text_number(entry.category);
        let file = self.text_number(self.trace.text(record.file));
        self.json
            .int(self.separator, entry.row)
            .int(",", entry.parent.map_or(-1, i64::from))
            .int(",", u32::from_be_bytes([0, red, green, blue]))
            .int(",", record.timing as usize)
            .int(",", name)
            .int(",", category)
            .int(",", file)
            .int(",", record.line);
        self.write_span(entry.cpu_lane, record.cpu);
        self.write_span(entry.gpu_lane, record.gpu);
        let wall = record.wall.map(u64::from);
        let commands = record.commands.map(|counts| {
            let next = self.count_numbers.len();
            *self.count_numbers.entry(counts.values()).or_insert(next) as u64
        });
        let bytes = record.moved_bytes();
        for value in [Some(record.busy), wall, bytes, record.items, commands] {
            self.json.int(",", value.map_or(-1, i128::from));
        }
        self.json
            .int(",", record.origin as usize)
            .int(",", u8::from(entry.is_lower_bound));
        self.separator = ",\n";
        self.json.drain_to(&mut self.writer)
    }

    fn write_span(&mut self, lane: Option<u32>, span: Option<Interval>) {
        self.json
            .int(",", lane.map_or(-1, i64::from))
            .int(",", span.map_or(0, |span| span.start - self.origin))
            .int(",", span.map_or(0, Interval::len));
    }

    fn text_number(&mut self, text: &'a str) -> usize {
        *self.text_numbers.entry(text).or_insert_with(|| {
            self.texts.push(text);
            self.texts.len() - 1
        })
    }

    /// Writes the frame marks, and the lanes, counts and texts that the entries refer to.
    fn finish(mut self) -> io::Result<()> {
        let mut frames: Vec<u64> = self.trace.frames().map(text::nanos).collect();
        frames.sort_unstable();
        let json = self.json.raw(r#","frames":["#);
        for (nth, at) in frames.into_iter().enumerate() {
            json.int(if nth == 0 { "" } else { "," }, at - self.origin);
        }
        json.raw(r#"],"lanes":["#);
        for (nth, lane) in self.lanes.opened.iter().enumerate() {
            json.text(if nth == 0 { "[" } else { ",[" }, &lane.name(self.trace))
                .int(",", u8::from(lane.side == Side::Gpu))
                .int(",", lane.first)
                .raw("]");
        }
        let mut counts = Vec::from_iter(self.count_numbers);
        counts.sort_unstable_by_key(|&(_, number)| number);
        json.raw(r#"],"commands":["#);
        for (nth, count) in counts.iter().flat_map(|(values, _)| values).enumerate() {
            json.int(if nth == 0 { "" } else { "," }, *count);
        }
        json.texts(r#"],"texts":"#, self.texts)
            .raw("}")
            .drain_to(&mut self.writer)
    }
}

/// Duller than the colours of labels, so that a host event does not pass for a scope.
fn host_color(kind: HostKind) -> Color {
    match kind {
        HostKind::Wait => Color::rgb(0xaa, 0xb2, 0xc0),
        HostKind::Pipeline => Color::rgb(0xc2, 0x8e, 0x6a),
        HostKind::Submit => Color::rgb(0x6f, 0xa8, 0xa4),
    }
}

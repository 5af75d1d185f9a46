//! A timeline and a table in one HTML file.

use std::{
    io::{self, BufWriter, Write},
    path::Path,
};

use rustc_hash::FxHashMap;

use super::{Grouping, Summary, paths::Paths, table::shown_color};
use crate::{
    Timing, Trace,
    format::{destination, json::Json, lanes::Lanes},
    trace::{MarkKind, Side},
};

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("style.css");
const SCRIPTS: [&str; 4] = [
    include_str!("model.js"),
    include_str!("timeline.js"),
    include_str!("table.js"),
    include_str!("controls.js"),
];

/// One HTML file that fetches nothing: a CPU and GPU timeline in the colours of the labels, above
/// a sortable table.
///
/// ```no_run
/// # let trace = gpu_scope::Trace::default();
/// gpu_scope::report::HtmlReport::new(&trace).title("Main menu").save("report.html")?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct HtmlReport<'a> {
    trace: &'a Trace,
    title: String,
    grouping: Grouping,
}

impl<'a> HtmlReport<'a> {
    /// A report on this trace.
    pub fn new(trace: &'a Trace) -> Self {
        Self {
            trace,
            title: "Trace".into(),
            grouping: Grouping::default(),
        }
    }

    /// Sets the page's heading.
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.title = title.into();
        self
    }

    /// Sets which scopes are shown, and how they are gathered into the table's rows.
    pub fn grouping(mut self, grouping: Grouping) -> Self {
        self.grouping = grouping;
        self
    }

    /// Saves it with the same care as [`Trace::save`].
    ///
    /// # Errors
    ///
    /// The error names the path.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        destination::replace(path.as_ref(), |file| self.write(file))
    }

    /// Writes it. The writer needs no buffer of its own.
    ///
    /// # Errors
    ///
    /// Those of the writer.
    pub fn write(&self, writer: impl Write) -> io::Result<()> {
        let mut writer = BufWriter::with_capacity(64 << 10, writer);
        write!(writer, "{PAGE}<style>\n{STYLE}</style>\n")?;
        writer.write_all(br#"<script type="application/json" id="data">"#)?;
        self.write_data(InScript(&mut writer))?;
        let scripts = SCRIPTS.join("\n");
        write!(
            writer,
            "</script>\n<script>\n'use strict';\n{scripts}</script>\n"
        )?;
        writer.flush()
    }

    /// model.js reads this.
    fn write_data(&self, mut writer: impl Write) -> io::Result<()> {
        let trace = self.trace;
        let paths = Paths::new(trace, self.grouping);
        let summary = Summary::of_paths(trace, &paths);
        let mut json = Json::default();
        json.text(r#"{"title":"#, &self.title)
            .texts(r#","notes":"#, summary.caveats().iter().map(String::as_str))
            .texts(r#","timings":"#, Timing::ALL.iter().map(|t| t.as_str()))
            .texts(
                r#","reasons":"#,
                Timing::ALL.iter().map(|t| t.explanation()),
            )
            .raw(r#","summary":"#)
            .drain_to(&mut writer)?;
        summary.write_json_with(&mut writer, |json, row| {
            json.color(r#","swatch":"#, shown_color(row.color(), row.depth()));
        })?;

        let mut lanes = Lanes::default();
        let sides = [Side::Cpu, Side::Gpu];
        let assigned = sides.map(|side| lanes.assign(side, &trace.records, &paths.forest));
        let (mut texts, mut numbers) = (Vec::new(), FxHashMap::default());
        let mut number = |text| {
            *numbers.entry(text).or_insert_with(|| {
                texts.push(text);
                texts.len() - 1
            })
        };
        let mut comma = "";
        json.raw(r#","scopes":["#);
        for (row, &path) in summary.shown.iter().enumerate() {
            for at in paths.members(path as usize) {
                let record = &trace.records[at];
                let color = shown_color(record.color, paths.forest.depths[at] as usize);
                let [red, green, blue] = color.to_rgb();
                json.int(std::mem::replace(&mut comma, ",\n"), row)
                    .int(",", u32::from_be_bytes([0, red, green, blue]))
                    .int(",", record.timing as usize)
                    .int(",", number(trace.text(record.name)))
                    .int(",", number(trace.text(record.category)))
                    .int(",", number(trace.text(record.file)))
                    .int(",", record.line);
                for (side, lanes) in sides.into_iter().zip(&assigned) {
                    let span = side.span(record).unwrap_or_default();
                    json.int(",", lanes[at].map_or(-1, i64::from))
                        .int(",", span.start)
                        .int(",", span.len());
                }
                let wall = record.wall.map(u64::from);
                for value in [Some(record.busy), wall, record.bytes, record.items] {
                    json.int(",", value.map_or(-1, i128::from));
                }
                json.drain_to(&mut writer)?;
            }
        }

        json.raw(r#"],"marks":["#);
        for (nth, mark) in trace.marks.iter().enumerate() {
            let lane = match mark.kind {
                MarkKind::Marker => i64::from(lanes.first_of_thread(mark.thread)),
                MarkKind::Frame => -1,
            };
            json.int(if nth == 0 { "[" } else { ",[" }, lane)
                .int(",", mark.at)
                .int(",", number(trace.text(mark.name)))
                .raw("]");
        }
        json.raw(r#"],"lanes":["#);
        for (nth, lane) in lanes.opened.iter().enumerate() {
            json.text(if nth == 0 { "[" } else { ",[" }, &lane.name(trace))
                .int(",", u8::from(lane.side == Side::Gpu))
                .int(",", lane.first)
                .raw("]");
        }
        json.texts(r#"],"texts":"#, texts)
            .raw("}")
            .drain_to(&mut writer)
    }
}

/// Keeps JSON from ending the script element that it stands in. In JSON, `<` occurs only in strings.
struct InScript<W>(W);

impl<W: Write> Write for InScript<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for (nth, piece) in bytes.split(|&byte| byte == b'<').enumerate() {
            self.0.write_all(if nth == 0 { b"" } else { br"\u003c" })?;
            self.0.write_all(piece)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

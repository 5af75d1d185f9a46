//! A timeline and a table in one HTML file.

mod data;

use std::{
    io::{self, BufWriter, Write},
    path::Path,
};

use super::Grouping;
use crate::{Trace, format::destination};

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("style.css");
/// These become one script. A file's functions may use any other file, but the statements at its
/// top level only those before it.
const SCRIPTS: &[&str] = &[
    include_str!("text.js"),
    include_str!("dom.js"),
    include_str!("model.js"),
    include_str!("names.js"),
    include_str!("view.js"),
    include_str!("timeline.js"),
    include_str!("runs.js"),
    include_str!("columns.js"),
    include_str!("table.js"),
    include_str!("facts.js"),
    include_str!("histogram.js"),
    include_str!("panel.js"),
    include_str!("pick.js"),
    include_str!("search.js"),
    include_str!("header.js"),
    include_str!("pointer.js"),
    include_str!("keys.js"),
    include_str!("main.js"),
];

/// One HTML file that fetches nothing: a chart of frame times, a GPU and CPU timeline in the
/// colours of the labels, a sortable table, and the details of the picked scope.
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
        data::write(self, InScript(&mut writer))?;
        let scripts = SCRIPTS.join("\n");
        write!(
            writer,
            "</script>\n<script>\n'use strict';\n{scripts}</script>\n"
        )?;
        writer.flush()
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

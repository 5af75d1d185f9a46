//! A summary as a table for the terminal.

use std::{fmt, time::Duration};

use super::{
    Row, Summary, Times,
    grid::{self, Line},
    text,
};
use crate::{Color, color::scheme};

/// A heading, and what stands under it.
type TableColumn = (&'static str, fn(&Row<'_>) -> Option<String>);

impl Summary {
    /// The table with a swatch of each scope's colour, for terminals that take 24-bit colour.
    pub fn colored(&self) -> impl fmt::Display {
        grid::display(|f| self.print(f, true))
    }

    fn print(&self, f: &mut fmt::Formatter<'_>, colored: bool) -> fmt::Result {
        let (headings, lines) = self.table();
        grid::write(f, &headings, lines, &self.notes(), colored)
    }

    pub(super) fn table(&self) -> (Vec<&str>, impl Iterator<Item = Line<'_>>) {
        let columns = self.columns();
        let headings = columns.iter().map(|column| column.0).collect();
        let lines = self.rows().map(move |row| {
            let (depth, name) = match self.flat {
                true => {
                    let path: Vec<_> = row.path().into_iter().map(text::label).collect();
                    (0, path.join(" > ").into())
                }
                false => (row.depth(), text::label(row.name())),
            };
            let mut cells = String::with_capacity(128);
            for column in &columns {
                cells.extend(column.1(&row).as_deref());
                cells.push('\t');
            }
            Line {
                depth,
                name,
                color: shown_color(row.color(), row.depth()),
                cells,
            }
        });
        (headings, lines)
    }

    /// The columns after the scope's name, less those that would be empty.
    fn columns(&self) -> Vec<TableColumn> {
        fn time(times: Option<Times>, pick: fn(&Times) -> Duration) -> Option<String> {
            times.map(|times| text::duration(pick(&times)))
        }
        fn invocations(count: Option<u64>) -> Option<String> {
            count.filter(|&n| n > 0).map(|n| text::amount(n as f64))
        }
        let on_gpu = self.gpu_busy().is_some();
        let all: [TableColumn; 14] = [
            ("count", |row| Some(row.count().to_string())),
            (if on_gpu { "GPU total" } else { "CPU total" }, |row| {
                let total = time(row.times(), Times::total)?;
                Some(match row.derived_span() {
                    Some(_) => format!("~{total}"),
                    None => total,
                })
            }),
            ("self", |row| row.self_time().map(text::duration)),
            ("share", |row| row.share().map(text::percent)),
            ("median", |row| time(row.times(), Times::median)),
            ("p95", |row| time(row.times(), Times::p95)),
            ("span", |row| row.derived_span().map(text::duration)),
            ("throughput", |row| {
                let bytes = row.bytes_per_second().map(text::byte_rate);
                let items = (row.items_per_second()).map(|n| text::amount(n) + " items/s");
                bytes.into_iter().chain(items).reduce(|a, b| a + ", " + &b)
            }),
            ("vertex", |r| invocations(r.invocations().map(|n| n.vertex))),
            ("fragment", |r| invocations(Some(r.invocations()?.fragment))),
            ("compute", |r| invocations(Some(r.invocations()?.compute))),
            ("CPU", |row| {
                time(row.summary.gpu_busy().and(row.cpu()), Times::total)
            }),
            ("wall median", |row| time(row.wall(), Times::median)),
            ("no time", |row| {
                // With one reason for every scope, the note under the table says it all.
                let mut overall = row.summary.untimed();
                if overall.any(|(_, count)| count == row.summary.scopes as u64) {
                    return None;
                }
                let reasons = row.untimed().map(|(why, count)| format!("{count} {why}"));
                reasons.reduce(|a, b| a + ", " + &b)
            }),
        ];
        let filled = |column: &TableColumn| self.rows().any(|row| column.1(&row).is_some());
        all.into_iter().filter(filled).collect()
    }

    /// What stands under the table, one statement a line. Users' text in it is not escaped.
    pub(super) fn notes(&self) -> Vec<String> {
        let mut counts = text::counted(self.scopes as u64, "scope");
        if self.frames > 0 {
            counts += &format!(", {}", text::counted(self.frames as u64, "frame"));
        }
        if let Some(device) = self.context.device() {
            let parts = [&*device.adapter, &device.driver, &device.api];
            let known: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
            if !known.is_empty() {
                counts += &format!(" on {}", known.join(", "));
            }
        }
        let mut notes = vec![counts];
        if self.skipped > 0 {
            let skipped = text::counted(self.skipped as u64, "scope");
            notes.push(format!("Skipped {skipped} as warm-up"));
        }
        if let Some((busy, idle)) = self.gpu_busy().zip(self.gpu_idle()) {
            let share = busy.as_secs_f64() / (busy + idle).as_secs_f64().max(1e-9) * 100.0;
            let [busy, idle] = [busy, idle].map(text::duration);
            notes.push(format!("GPU busy {busy} ({share:.1}%), idle {idle}"));
        }
        if let Some(delay) = self.delay() {
            let [median, p95] = [delay.median(), delay.p95()].map(text::duration);
            notes.push(format!(
                "Delay from recording to execution: median {median}, p95 {p95}"
            ));
        }
        if let Some(clock) = self.context.clock() {
            let (method, error) = (clock.method.as_str(), text::duration(clock.error));
            notes.push(format!("GPU clock: {method}, within {error} of the CPU's"));
        }
        notes.extend(self.caveats());
        notes
    }

    /// The notes that say how to read the figures, and what is missing from them.
    pub(super) fn caveats(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.gpu_busy().is_none() && self.scopes > 0 {
            notes.push("No scope has a GPU time: the table shows time on the CPU".into());
        }
        if self.rows().any(|row| row.derived_span().is_some()) {
            notes.push("~ derived from the work inside; its span includes the gaps".into());
        }
        if self.rows().any(|row| row.wall().is_some()) {
            notes.push("wall: from recording until the work was seen done; not a GPU time".into());
        }
        notes.extend(self.untimed().map(|(why, count)| {
            let scopes = text::counted(count, "scope");
            format!("No time for {scopes} ({why}): {}", why.explanation())
        }));
        notes.extend(
            (self.context.losses())
                .map(|(loss, n)| format!("Lost {n} ({loss}): {}", loss.explanation())),
        );
        notes
    }
}

/// Other tools' traces have no colours, so theirs go by depth.
pub(super) fn shown_color(own: Option<Color>, depth: usize) -> Color {
    own.unwrap_or_else(|| scheme::by_depth(depth as u32))
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.print(f, false)
    }
}

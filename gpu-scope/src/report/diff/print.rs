//! A diff as a table, as Markdown and as JSON.

use std::{
    fmt,
    io::{self, Write},
};

use super::{Change, Diff, Verdict, change::percent};
use crate::{
    Color,
    format::json::Json,
    report::{
        formats,
        grid::{self, Line},
        text,
    },
};

const HEADINGS: [&str; 6] = ["samples", "base", "new", "change", "interval", "verdict"];

fn signed(percent: f64) -> String {
    // Adding zero turns a negative zero into a plain one.
    format!("{:+.1}%", (percent * 10.0).round() / 10.0 + 0.0)
}

fn line<'a>(change: Change<'a>) -> Line<'a> {
    let entry = change.entry;
    let interval =
        (change.interval()).map(|i| format!("{} to {}", signed(*i.start()), signed(*i.end())));
    let (mut verdict, [red, green, blue]) = match (change.verdict(), change.is_cause()) {
        (Verdict::Slower, true) => ("SLOWER".into(), [0xe5, 0x48, 0x4d]),
        (Verdict::Slower, false) => ("slower inside".into(), [0xe5, 0x9a, 0x48]),
        (Verdict::Faster, true) => ("faster".into(), [0x30, 0xa4, 0x6c]),
        (Verdict::Faster, false) => ("faster inside".into(), [0x30, 0xa4, 0x6c]),
        (other, _) => (other.to_string(), [0x80; 3]),
    };
    if let [base @ (1..), new @ (1..)] = entry.calls
        && base != new
    {
        verdict += &format!(" ({base} to {new} calls)");
    }
    let cells = [
        Some(format!("{}/{}", entry.samples[0], entry.samples[1])),
        change.before().map(text::duration),
        change.after().map(text::duration),
        change.percent().map(signed),
        interval,
        Some(verdict),
    ];
    Line {
        depth: entry.depth as usize,
        name: text::label(change.name()),
        color: Color::rgb(red, green, blue),
        cells: cells.map(Option::unwrap_or_default).join("\t") + "\t",
    }
}

impl Diff {
    /// The table with a red or green swatch on what changed, for terminals that take 24-bit colour.
    pub fn colored(&self) -> impl fmt::Display {
        grid::display(|f| self.print(f, true))
    }

    /// Writes the table and its notes as GitHub's Markdown.
    ///
    /// # Errors
    ///
    /// Those of the writer.
    pub fn write_markdown(&self, writer: impl Write) -> io::Result<()> {
        formats::write_markdown(writer, &HEADINGS, self.changes().map(line), &self.notes())
    }

    /// Writes one JSON object with `regressed`, `warnings` and a `changes` array.
    ///
    /// # Errors
    ///
    /// Those of the writer.
    pub fn write_json(&self, mut writer: impl Write) -> io::Result<()> {
        let mut json = Json::default();
        json.raw(&format!(
            r#"{{"regressed":{},"threshold_percent":{},"drift_percent":{:.3},"samples_needed":{}"#,
            self.regressions().next().is_some(),
            self.threshold,
            percent(self.drift),
            self.needed,
        ));
        json.texts(r#","warnings":"#, self.warnings())
            .raw(r#","changes":["#);
        for (nth, change) in self.changes().enumerate() {
            json.raw(if nth == 0 { "\n" } else { ",\n" })
                .texts(r#"{"path":"#, change.path())
                .text(r#","verdict":"#, &change.verdict().to_string())
                .raw(&format!(r#","cause":{}"#, change.is_cause()))
                .int(r#","base_samples":"#, change.entry.samples[0])
                .int(r#","new_samples":"#, change.entry.samples[1])
                .some_int(r#","base_ns":"#, change.entry.medians[0])
                .some_int(r#","new_ns":"#, change.entry.medians[1]);
            if let Some(percent) = change.percent() {
                json.raw(&format!(r#","percent":{percent:.3}"#));
            }
            if let Some((low, high)) = change.interval().map(|range| range.into_inner()) {
                json.raw(&format!(r#","interval_percent":[{low:.3},{high:.3}]"#));
            }
            json.raw("}").drain_to(&mut writer)?;
        }
        json.raw("\n]}\n").drain_to(&mut writer)
    }

    fn print(&self, f: &mut fmt::Formatter<'_>, colored: bool) -> fmt::Result {
        grid::write(
            f,
            &HEADINGS,
            self.changes().map(line),
            &self.notes(),
            colored,
        )
    }

    fn notes(&self) -> Vec<String> {
        let count = |verdict| self.changes().filter(|c| c.verdict() == verdict).count() as u64;
        let mut notes = vec![format!(
            "Median {} time per sample; a sample is a path's total in one run of the outermost \
             repeated scope",
            if self.on_gpu { "GPU" } else { "CPU" }
        )];
        notes.extend(self.warnings().map(|text| format!("Warning: {text}")));
        if percent(self.drift).abs() >= 1.0 {
            let drift = signed(percent(self.drift));
            notes.push(format!(
                "Most scopes moved together; {drift} is put down to the clock speed"
            ));
        }
        if let paths @ 1.. = count(Verdict::TooFewSamples) {
            let (paths, needed) = (text::counted(paths, "path"), self.needed);
            notes.push(format!(
                "Too few samples to tell for {paths}: each trace needs {needed}, and 30 is better"
            ));
        }
        if let paths @ 1.. = count(Verdict::TooNoisy) {
            let paths = text::counted(paths, "path");
            notes.push(format!("Too noisy to tell for {paths}: take more samples"));
        }
        notes.extend(self.regressions().map(|change| {
            let (path, by) = (change.path().join(" > "), change.percent().unwrap_or(0.0));
            format!("Regression: {path} is {by:.1}% slower")
        }));
        if self.changes().all(|change| change.interval().is_none()) {
            notes.push("No verdict: no path could be compared".into());
        } else if self.regressions().next().is_none() {
            notes.push(format!("No regression above {}%", self.threshold));
        }
        notes
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.print(f, false)
    }
}

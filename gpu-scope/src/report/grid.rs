//! Lays out a tree of scopes and its figures for a terminal.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use unicode_width::UnicodeWidthStr;

use super::{labels, text};
use crate::{Color, printable::printable};

const SCOPE_WIDTH: usize = 100;

pub(super) struct Line<'a> {
    pub depth: usize,
    /// Already safe to print, so with no tab.
    pub name: Cow<'a, str>,
    pub color: Color,
    /// Each is followed by a tab.
    pub cells: String,
}

/// The lines as they will be printed, less their padding. There may be a million, so they share
/// one string.
struct Grid<'a> {
    headings: &'a [&'a str],
    /// Each line's name and cells, each followed by a tab. A long name is left empty.
    text: String,
    /// The names that did not fit, by their lines.
    long_names: BTreeMap<usize, String>,
    lines: Vec<Start>,
    scope_width: usize,
    widths: Vec<usize>,
}

/// How a line starts.
struct Start {
    depth: u32,
    color: Color,
    /// Of the indented name.
    width: u32,
}

impl<'a> Grid<'a> {
    fn new<'l>(headings: &'a [&'a str], lines: impl Iterator<Item = Line<'l>>) -> Self {
        let mut grid = Self {
            headings,
            text: String::new(),
            long_names: BTreeMap::new(),
            lines: Vec::new(),
            scope_width: "scope".len(),
            widths: headings.iter().map(|heading| heading.len()).collect(),
        };
        let mut long_lines = Vec::new();
        for line in lines {
            let indent = text::indent(line.depth).len();
            let mut width = indent;
            if labels::fits(&line.name, SCOPE_WIDTH - indent) {
                width += line.name.width();
                grid.text += &line.name;
            } else {
                long_lines.push((grid.lines.len(), line.name, SCOPE_WIDTH - indent));
            }
            grid.lines.push(Start {
                depth: line.depth as u32,
                color: line.color,
                width: width as u32,
            });
            grid.text.extend(["\t", &line.cells]);
            for (width, (_, columns)) in grid.widths.iter_mut().zip(fields(&line.cells)) {
                *width = columns.max(*width);
            }
        }
        let names: Vec<_> = long_lines
            .iter()
            .map(|(_, name, room)| (&**name, *room))
            .collect();
        for ((nth, ..), label) in long_lines.iter().zip(labels::cut(&names)) {
            grid.lines[*nth].width += label.width() as u32;
            grid.long_names.insert(*nth, label);
        }
        // A name that had to stay whole pushes only its own line's cells aside.
        let widths = grid.lines.iter().map(|start| start.width as usize);
        grid.scope_width = widths.fold(grid.scope_width, usize::max).min(SCOPE_WIDTH);
        grid
    }

    /// Takes as many cells as there are columns.
    fn add_cells<'c>(&self, line: &mut String, cells: impl Iterator<Item = (&'c str, usize)>) {
        for ((heading, width), (cell, columns)) in self.headings.iter().zip(&self.widths).zip(cells)
        {
            let padding = width - columns;
            if text::is_prose(heading) {
                *line += "  ";
                *line += cell;
                text::pad(line, padding);
            } else {
                text::pad(line, 2 + padding);
                *line += cell;
            }
        }
        line.truncate(line.trim_end().len());
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, colored: bool) -> fmt::Result {
        let swatch_width = if colored { 2 } else { 0 };
        let mut line = format!("{:1$}", "scope", self.scope_width + swatch_width);
        self.add_cells(&mut line, self.headings.iter().map(|&h| (h, h.len())));
        if colored {
            line = format!("\x1b[1m{line}\x1b[0m");
        }
        writeln!(f, "{line}")?;
        let mut fields = fields(&self.text);
        for (nth, start) in self.lines.iter().enumerate() {
            line.clear();
            line += &text::indent(start.depth as usize);
            if colored {
                let [red, green, blue] = start.color.to_rgb();
                line += &format!("\x1b[38;2;{red};{green};{blue}m■\x1b[0m ");
            }
            line.extend(fields.next().map(|(name, _)| name));
            line.extend(self.long_names.get(&nth).map(String::as_str));
            let padding = self.scope_width.saturating_sub(start.width as usize);
            text::pad(&mut line, padding);
            self.add_cells(&mut line, &mut fields);
            writeln!(f, "{line}")?;
        }
        writeln!(f)
    }
}

/// Each field, with its number of characters. They are so short that `str::split` and `chars().count()`,
/// which prepare for long text, are slower.
fn fields(mut text: &str) -> impl Iterator<Item = (&str, usize)> {
    std::iter::from_fn(move || {
        let mut continuation_bytes = 0;
        let end = text.bytes().position(|byte| {
            continuation_bytes += usize::from(byte & 0xc0 == 0x80);
            byte == b'\t'
        })?;
        let field = &text[..end];
        text = &text[end + 1..];
        Some((field, end - continuation_bytes))
    })
}

pub(super) fn write<'a>(
    f: &mut fmt::Formatter<'_>,
    headings: &[&str],
    lines: impl Iterator<Item = Line<'a>>,
    footnotes: &[String],
    colored: bool,
) -> fmt::Result {
    if !headings.is_empty() {
        Grid::new(headings, lines).write(f, colored)?;
    }
    let footnotes: Vec<_> = footnotes.iter().map(|line| printable(line)).collect();
    f.write_str(&footnotes.join("\n"))
}

pub(super) fn display(print: impl Fn(&mut fmt::Formatter<'_>) -> fmt::Result) -> impl fmt::Display {
    struct Printer<F>(F);

    impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> fmt::Display for Printer<F> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            self.0(f)
        }
    }
    Printer(print)
}

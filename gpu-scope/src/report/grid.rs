//! Lays out a tree of scopes and its figures for a terminal.

use std::{borrow::Cow, fmt, iter::repeat_n};

use unicode_width::UnicodeWidthStr;

use super::text;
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
    /// Each line's name and cells, each followed by a tab.
    text: String,
    /// Each line's depth and colour, and the width of its indented name.
    lines: Vec<(usize, Color, usize)>,
    scope_width: usize,
    widths: Vec<usize>,
}

impl<'a> Grid<'a> {
    fn new<'l>(headings: &'a [&'a str], lines: impl Iterator<Item = Line<'l>>) -> Self {
        let mut grid = Self {
            headings,
            text: String::new(),
            lines: Vec::new(),
            scope_width: "scope".len(),
            widths: headings.iter().map(|heading| heading.len()).collect(),
        };
        for line in lines {
            let indent = text::indent(line.depth).len();
            let name = text::shortened(&line.name, SCOPE_WIDTH - indent);
            let width = indent + name.width();
            grid.scope_width = grid.scope_width.max(width);
            grid.lines.push((line.depth, line.color, width));
            grid.text.extend([&name, "\t", &line.cells]);
            for (width, cell) in grid.widths.iter_mut().zip(fields(&line.cells)) {
                *width = cell.chars().count().max(*width);
            }
        }
        grid
    }

    /// Takes as many cells as there are columns.
    fn add_cells<'c>(&self, line: &mut String, cells: impl Iterator<Item = &'c str>) {
        for ((heading, width), cell) in self.headings.iter().zip(&self.widths).zip(cells) {
            let padding = match text::is_prose(heading) {
                true => 0,
                false => width - cell.chars().count(),
            };
            line.extend(repeat_n(' ', 2 + padding));
            *line += cell;
        }
        line.truncate(line.trim_end().len());
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, colored: bool) -> fmt::Result {
        let swatch_width = if colored { 2 } else { 0 };
        let mut line = format!("{:1$}", "scope", self.scope_width + swatch_width);
        self.add_cells(&mut line, self.headings.iter().copied());
        match colored {
            true => writeln!(f, "\x1b[1m{line}\x1b[0m")?,
            false => writeln!(f, "{line}")?,
        }
        let mut fields = fields(&self.text);
        for &(depth, color, width) in &self.lines {
            line.clear();
            line += &text::indent(depth);
            if colored {
                let [red, green, blue] = color.to_rgb();
                line += &format!("\x1b[38;2;{red};{green};{blue}m■\x1b[0m ");
            }
            line.extend(fields.next());
            line.extend(repeat_n(' ', self.scope_width - width));
            self.add_cells(&mut line, &mut fields);
            writeln!(f, "{line}")?;
        }
        writeln!(f)
    }
}

/// The fields are so short that `str::split`, which prepares for a long search, is slower.
fn fields(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (field, rest) = text.split_at(text.bytes().position(|byte| byte == b'\t')?);
        text = &rest[1..];
        Some(field)
    })
}

pub(super) fn write<'a>(
    f: &mut fmt::Formatter<'_>,
    headings: &[&str],
    lines: impl Iterator<Item = Line<'a>>,
    notes: &[String],
    colored: bool,
) -> fmt::Result {
    if !headings.is_empty() {
        Grid::new(headings, lines).write(f, colored)?;
    }
    let notes: Vec<_> = notes.iter().map(|note| printable(note)).collect();
    f.write_str(&notes.join("\n"))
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

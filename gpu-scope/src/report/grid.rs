//! Lays out a tree of scopes and its figures for a terminal.

use std::{borrow::Cow, fmt};

use unicode_width::UnicodeWidthStr;

use super::text;
use crate::Color;

const SCOPE_WIDTH: usize = 100;

pub(super) struct Line<'a> {
    pub depth: usize,
    /// Already safe to print.
    pub name: Cow<'a, str>,
    pub color: Color,
    pub cells: Vec<String>,
}

impl Line<'_> {
    fn scope(&self) -> (String, Cow<'_, str>) {
        let indent = text::indent(self.depth);
        let name = text::shortened(&self.name, SCOPE_WIDTH - indent.len());
        (indent, name)
    }
}

/// The lines are made twice rather than kept: there may be a million.
pub(super) fn write<'a>(
    f: &mut fmt::Formatter<'_>,
    headings: &[&str],
    lines: impl Iterator<Item = Line<'a>> + Clone,
    notes: &[String],
    colored: bool,
) -> fmt::Result {
    let mut scope_width = "scope".len();
    let mut widths: Vec<usize> = headings.iter().map(|heading| heading.len()).collect();
    for line in lines.clone() {
        let (indent, name) = line.scope();
        scope_width = scope_width.max(indent.len() + name.width());
        for (width, cell) in widths.iter_mut().zip(&line.cells) {
            *width = cell.chars().count().max(*width);
        }
    }
    let aligned = |cells: &mut dyn Iterator<Item = &str>| {
        let mut line = String::new();
        for ((cell, heading), width) in cells.zip(headings).zip(&widths) {
            let padding = match text::is_prose(heading) {
                true => 0,
                false => width - cell.chars().count(),
            };
            line.extend(std::iter::repeat_n(' ', 2 + padding));
            line += cell;
        }
        line.truncate(line.trim_end().len());
        line
    };

    if !headings.is_empty() {
        let headings = aligned(&mut headings.iter().copied());
        match colored {
            true => writeln!(f, "\x1b[1m{:scope_width$}  {headings}\x1b[0m", "scope")?,
            false => writeln!(f, "{:scope_width$}{headings}", "scope")?,
        }
        for line in lines {
            let (indent, name) = line.scope();
            f.write_str(&indent)?;
            if colored {
                let [red, green, blue] = line.color.to_rgb();
                write!(f, "\x1b[38;2;{red};{green};{blue}m■\x1b[0m ")?;
            }
            let padding = " ".repeat(scope_width - indent.len() - name.width());
            let cells = aligned(&mut line.cells.iter().map(String::as_str));
            writeln!(f, "{name}{padding}{cells}")?;
        }
        writeln!(f)?;
    }
    let notes: Vec<_> = notes.iter().map(|note| text::printable(note)).collect();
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

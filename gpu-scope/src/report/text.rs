//! Numbers and names as people read them.

use std::{borrow::Cow, time::Duration};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Three significant digits, in the largest of the units, a thousand apart, that leaves at least 1.
fn scaled(mut value: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        value /= 1000.0;
        unit += 1;
    }
    let decimals = match value {
        _ if unit == 0 && value.fract() == 0.0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}{}", units[unit])
}

pub(super) fn duration(time: Duration) -> String {
    scaled(time.as_nanos() as f64, &[" ns", " µs", " ms", " s"])
}

#[cfg(feature = "report")]
pub(super) fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

/// Whether the column under this heading holds words, which line up on the left.
pub(super) fn is_prose(heading: &str) -> bool {
    matches!(heading, "no time" | "verdict")
}

pub(super) fn byte_rate(per_second: f64) -> String {
    let units = [" B/s", " kB/s", " MB/s", " GB/s", " TB/s", " PB/s"];
    scaled(per_second, &units)
}

pub(super) fn amount(value: f64) -> String {
    scaled(value, &["", "k", "M", "G", "T", "P"])
}

pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Spells out characters that would move a terminal's cursor or reorder the text around them.
pub(super) fn printable(text: &str) -> Cow<'_, str> {
    let acts =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::new();
    for c in text.chars() {
        match acts(c) {
            true => safe.extend(c.escape_default()),
            false => safe.push(c),
        }
    }
    Cow::Owned(safe)
}

/// Leaves out the middle of what is too wide for so many terminal columns.
pub(super) fn shortened(text: &str, columns: usize) -> Cow<'_, str> {
    fn fitting(chars: impl Iterator<Item = char>, columns: usize) -> usize {
        let mut used = 0;
        let fits = chars.take_while(|c| {
            used += c.width().unwrap_or(0);
            used <= columns
        });
        fits.map(char::len_utf8).sum()
    }
    if text.len() <= columns || text.width() <= columns {
        return Cow::Borrowed(text);
    }
    let head = fitting(text.chars(), columns / 2);
    let tail = fitting(text[head..].chars().rev(), (columns - 1) / 2);
    format!("{}…{}", &text[..head], &text[text.len() - tail..]).into()
}

/// A name as it stands in a table.
pub(super) fn label(name: &str) -> Cow<'_, str> {
    match name {
        "" => Cow::Borrowed("(unnamed)"),
        name => printable(name),
    }
}

/// Indentation that stays narrow however deep the tree is.
pub(super) fn indent(depth: usize) -> String {
    const DEEPEST: usize = 16;
    match depth {
        ..=DEEPEST => "  ".repeat(depth),
        _ => format!("{:>width$} ", format!("[{depth}]"), width = 2 * DEEPEST + 1),
    }
}

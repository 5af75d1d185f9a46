//! Cuts long names to fit a column, but never so that two of them read the same.

use std::collections::{BTreeMap, BTreeSet};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// How many columns of what two names share are shown before the place where they differ.
const LEAD: usize = 16;

pub(super) fn fits(name: &str, columns: usize) -> bool {
    name.len() <= columns || name.width() <= columns
}

/// Each name comes with the columns that it may take. It loses its middle, or else all but its ends
/// and the place where it differs from its look-alikes. If that does not help either, it stays whole.
pub(super) fn cut(names: &[(&str, usize)]) -> Vec<String> {
    let without_middle = |&(name, columns): &(&str, usize)| without_middle(name, columns);
    let mut labels: Vec<String> = names.iter().map(without_middle).collect();
    for alike in look_alikes(names, &labels) {
        let first = names[alike[0]].0;
        let shared = alike.iter().map(|&nth| shared_start(first, names[nth].0));
        let shared = shared.min().unwrap_or(0);
        for nth in alike {
            labels[nth] = around(names[nth].0, shared, names[nth].1);
        }
    }
    for nth in look_alikes(names, &labels).into_iter().flatten() {
        labels[nth] = names[nth].0.to_owned();
    }
    labels
}

/// The groups of positions that have one label, but not all the same name.
fn look_alikes(names: &[(&str, usize)], labels: &[String]) -> Vec<Vec<usize>> {
    let mut by_label: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (nth, label) in labels.iter().enumerate() {
        by_label.entry(label).or_default().push(nth);
    }
    let differ = |group: &Vec<usize>| {
        let distinct: BTreeSet<&str> = group.iter().map(|&nth| names[nth].0).collect();
        distinct.len() > 1
    };
    by_label.into_values().filter(differ).collect()
}

fn without_middle(name: &str, columns: usize) -> String {
    if fits(name, columns) {
        return name.to_owned();
    }
    let head = fitting(name.chars(), columns / 2);
    let tail = fitting(name[head..].chars().rev(), (columns - 1) / 2);
    format!("{}…{}", &name[..head], &name[name.len() - tail..])
}

/// The name's two ends, and what stands around the offset.
fn around(name: &str, offset: usize, columns: usize) -> String {
    let head = fitting(name.chars(), columns / 4);
    let from = head.max(offset - fitting(name[..offset].chars().rev(), LEAD));
    let to = from + fitting(name[from..].chars(), columns / 2 - 2);
    let tail = name.len() - fitting(name[to..].chars().rev(), columns / 4);
    let cut = |is_cut: bool| if is_cut { "…" } else { "" };
    [
        &name[..head],
        cut(from > head),
        &name[from..to],
        cut(tail > to),
        &name[tail..],
    ]
    .concat()
}

/// In bytes.
fn shared_start(a: &str, b: &str) -> usize {
    let same = a.chars().zip(b.chars()).take_while(|(a, b)| a == b);
    same.map(|(c, _)| c.len_utf8()).sum()
}

/// The bytes of as many characters as fit in the columns.
fn fitting(chars: impl Iterator<Item = char>, columns: usize) -> usize {
    let mut used = 0;
    let fits = chars.take_while(|c| {
        used += c.width().unwrap_or(0);
        used <= columns
    });
    fits.map(char::len_utf8).sum()
}

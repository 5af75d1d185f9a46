//! Picks rows of a tree in which parents come before their children.

use rustc_hash::FxHashMap;

use super::paths::Paths;

/// Which rows ran inside which. Rows by name have no parents to say so.
#[derive(Clone, Debug, Default)]
pub(super) struct CallTree {
    /// Each path's parent and row. Parents come first.
    nodes: Vec<(Option<u32>, u32)>,
}

impl CallTree {
    /// Adds a trace's paths, if its rows are by name. `row_of` gives a record's row.
    pub fn add(&mut self, paths: &Paths<'_>, row_of: impl Fn(usize) -> u32) {
        if !paths.by_name {
            return;
        }
        let mut known = FxHashMap::default();
        let mut node_of = vec![0; paths.records.len()];
        for at in paths.forest.parents_first().filter(|&at| paths.kept[at]) {
            let node = (paths.forest.parent(at).map(|up| node_of[up]), row_of(at));
            node_of[at] = *known.entry(node).or_insert_with(|| {
                self.nodes.push(node);
                self.nodes.len() as u32 - 1
            });
        }
    }

    /// Also picks each row that has a scope inside one of a picked row.
    pub fn add_what_is_inside(&self, picked: &mut [bool]) {
        let mut is_inside: Vec<bool> = Vec::with_capacity(self.nodes.len());
        for &(parent, row) in &self.nodes {
            is_inside.push(picked[row as usize] || parent.is_some_and(|up| is_inside[up as usize]));
        }
        for (&(_, row), is_inside) in self.nodes.iter().zip(is_inside) {
            picked[row as usize] |= is_inside;
        }
    }
}

/// For each name and parent: whether that name or an ancestor's contains the text, in any case.
pub(super) fn matching<'a>(
    rows: impl Iterator<Item = (&'a str, Option<u32>)>,
    text: &str,
) -> Vec<bool> {
    let text = text.to_lowercase();
    let mut picked: Vec<bool> = Vec::new();
    for (name, parent) in rows {
        let inside = parent.is_some_and(|parent| picked[parent as usize]);
        picked.push(inside || name.to_lowercase().contains(&text));
    }
    picked
}

pub(super) fn add_ancestors(picked: &mut [bool], parent: impl Fn(usize) -> Option<u32>) {
    for at in (0..picked.len()).rev() {
        if let Some(parent) = parent(at).filter(|_| picked[at]) {
            picked[parent as usize] = true;
        }
    }
}

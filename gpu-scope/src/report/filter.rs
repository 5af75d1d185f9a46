//! Picks rows of a tree in which parents come before their children.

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

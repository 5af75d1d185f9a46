//! Scopes on a command buffer that is not recording yet, as in a function that begins its own.
//!
//! Such a scope opens as a grouping scope. It gets its label and its timestamps when the buffer begins.

use super::{Commands, Current, Key, LabelStyle, Opened, with};
use crate::id::ScopeId;

/// The open scopes that wait for a buffer, each with that buffer's handle.
#[derive(Default)]
pub(super) struct Waiting(Vec<(ScopeId, u64)>);

pub(crate) fn wait_for(opened: &Opened, handle: u64) {
    let Some(id) = opened.id() else { return };
    with(|Current { waiting, stack, .. }| {
        waiting
            .0
            .retain(|&(id, _)| stack.iter().any(|open| open.is(id)));
        waiting.0.push((id, handle));
    });
}

/// Opens the labels of the scopes that wait for this buffer. `joined` gets each scope, its start,
/// and how many labels it has opened.
pub(crate) fn join(
    commands: &mut impl Commands,
    handle: u64,
    mut joined: impl FnMut(ScopeId, u64, u32),
) {
    with(|current| {
        let Some(key) = commands.place().work_key() else {
            return;
        };
        let style = commands.label_style(None);
        for index in 0..current.stack.len() {
            let waits =
                |&&(id, its): &&(ScopeId, u64)| its == handle && current.stack[index].is(id);
            if let Some(&(id, _)) = current.waiting.0.iter().find(waits) {
                let count = current.label_with_ancestors(commands, index, key, style);
                joined(id, current.stack[index].start, count);
            }
        }
    });
}

impl Current {
    fn label_with_ancestors(
        &mut self,
        commands: &mut impl Commands,
        index: usize,
        key: Key,
        style: LabelStyle,
    ) -> u32 {
        let is_unseen = |&index: &usize| !self.stack[index].is_shown_around(Some(key));
        let unseen: Vec<_> = self
            .stack
            .ancestry(Some(index))
            .take_while(is_unseen)
            .collect();
        for &index in unseen.iter().rev() {
            let open = &self.stack[index];
            commands.push_label(
                self.labels.text(self.stack.name_of(open)),
                open.color,
                style,
            );
        }
        self.stack.note_labelled_on(index, key);
        unseen.len() as u32
    }
}

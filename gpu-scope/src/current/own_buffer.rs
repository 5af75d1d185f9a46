//! Scopes on a command buffer that is not recording yet, as in a function that begins its own.
//!
//! Such a scope opens as a grouping scope. It gets its label and its timestamps when the buffer begins.

use super::{Commands, Current, Key, LabelStyle, Opened, Place, with};
use crate::id::ScopeId;

/// The open scopes that wait for a buffer.
#[derive(Default)]
pub(super) struct Waiting(Vec<Waiter>);

struct Waiter {
    id: ScopeId,
    handle: u64,
    /// The latest recording of that buffer that this thread has begun.
    joined: Option<Key>,
}

pub(crate) fn wait_for(opened: &Opened, handle: u64) {
    let Some(id) = opened.group_id() else { return };
    with(|Current { waiting, stack, .. }| {
        waiting
            .0
            .retain(|waiter| stack.iter().any(|open| open.is(waiter.id)));
        waiting.0.push(Waiter {
            id,
            handle,
            joined: None,
        });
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
            let waits = |it: &&mut Waiter| it.handle == handle && current.stack[index].is(it.id);
            if let Some(waiter) = current.waiting.0.iter_mut().find(waits) {
                waiter.joined = Some(key);
                let id = waiter.id;
                let count = current.label_with_ancestors(commands, index, key, style);
                joined(id, current.stack[index].start, count);
            }
        }
    });
}

/// Whether the scope has its label in this recording. Any other may be another thread's, which has
/// been handed the buffer, or has got the same handle after it was freed.
pub(crate) fn has_joined(id: ScopeId, place: Place) -> bool {
    let Some(key) = place.work_key() else {
        return false;
    };
    let is_it = |waiter: &Waiter| waiter.id == id && waiter.joined == Some(key);
    with(|current| current.waiting.0.iter().any(is_it)) == Some(true)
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

//! The scopes that wait for each run to settle.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{inbox::Closing, node::Handle, tape::Stretch};

/// A stretch of tape, with what all its scopes share.
#[derive(Debug)]
pub(crate) struct Taped {
    pub stretch: Stretch,
    pub heir: Option<Handle>,
    /// The labelled pass that they are in; zero for none.
    pub pass: u64,
    pub thread: u32,
    pub thread_name: Arc<str>,
}

#[derive(Debug, Default)]
pub(crate) struct RunScopes {
    pub nodes: Vec<Handle>,
    /// Its thread may still be writing to the last one.
    pub stretches: Vec<Taped>,
    /// The scopes on the others.
    taped: usize,
}

impl RunScopes {
    /// But for those on the last stretch.
    pub fn len(&self) -> usize {
        self.nodes.len() + self.taped
    }
}

#[derive(Debug, Default)]
pub(crate) struct Waiting {
    runs: FxHashMap<u64, RunScopes>,
    spare: Vec<RunScopes>,
    taped: usize,
    /// Ends of taped scopes, which their threads could not write to the tape.
    closings: FxHashMap<u64, Closing>,
}

impl Waiting {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// The number of scopes on complete stretches.
    pub fn taped(&self) -> usize {
        self.taped
    }

    pub fn of(&mut self, run: u64) -> &mut RunScopes {
        let spare = || self.spare.pop().unwrap_or_default();
        self.runs.entry(run).or_insert_with(spare)
    }

    /// `previous` is the number of scopes on the stretch before it.
    pub fn add_stretch(&mut self, run: u64, taped: Taped, previous: usize) {
        let scopes = self.of(run);
        scopes.stretches.push(taped);
        scopes.taped += previous;
        self.taped += previous;
    }

    pub fn add_closing(&mut self, closing: Closing) {
        // A scope that was given up on while it was open leaves its closing behind.
        if self.runs.is_empty() || self.closings.len() > 1 << 16 {
            self.closings.clear();
        }
        self.closings.insert(closing.id, closing);
    }

    /// Give the lists back to `recycle`.
    pub fn take(&mut self, run: u64) -> RunScopes {
        let scopes = self.runs.remove(&run).unwrap_or_default();
        self.taped -= scopes.taped;
        (scopes.stretches.iter()).for_each(|taped| self.apply_closings(taped));
        scopes
    }

    /// Takes a run's stretches but for the last.
    pub fn take_complete(&mut self, run: u64) -> Vec<Taped> {
        let Some(scopes) = self.runs.get_mut(&run) else {
            return Vec::new();
        };
        self.taped -= std::mem::take(&mut scopes.taped);
        let complete = scopes.stretches.len().saturating_sub(1);
        let complete: Vec<_> = scopes.stretches.drain(..complete).collect();
        complete.iter().for_each(|taped| self.apply_closings(taped));
        complete
    }

    pub fn recycle(&mut self, mut scopes: RunScopes) {
        if self.spare.len() < 256 {
            scopes.nodes.clear();
            scopes.stretches.clear();
            self.spare.push(RunScopes { taped: 0, ..scopes });
        }
    }

    /// Every run, oldest first.
    pub fn runs(&self) -> Vec<u64> {
        let mut runs: Vec<_> = self.runs.keys().copied().collect();
        runs.sort_unstable();
        runs
    }

    /// The runs that have complete stretches, with the time of the first scope on those.
    pub fn taped_since(&self) -> impl Iterator<Item = (u64, u64)> {
        let taped = self.runs.iter().filter(|(_, scopes)| scopes.taped > 0);
        taped.map(|(&run, scopes)| {
            let mut entries = scopes.stretches.iter().flat_map(|it| it.stretch.entries());
            (entries.next().map_or(0, |first| first.entry().start), run)
        })
    }

    pub fn retain_nodes(&mut self, keep: impl Fn(&Handle) -> bool) {
        self.runs.retain(|_, scopes| {
            scopes.nodes.retain(&keep);
            !scopes.nodes.is_empty() || !scopes.stretches.is_empty()
        });
    }

    fn apply_closings(&mut self, taped: &Taped) {
        if self.closings.is_empty() {
            return;
        }
        for written in taped.stretch.entries().filter(|it| it.end().is_none()) {
            if let Some(closing) = self.closings.remove(&written.entry().id) {
                written.set_end(closing.at);
                (closing.failure).inspect(|&reason| written.set_failure(reason));
            }
        }
    }
}

//! Unfinished scopes, filed under the run that they wait for.

use rustc_hash::FxHashMap;

use crate::{
    id::{RunId, ScopeId},
    journal::Reservation,
};

const MAX_SPARES: usize = 256;

#[derive(Default)]
pub(super) struct RunScopes {
    pub logged: Vec<ScopeId>,
    /// The run's thread may still be writing to the last stretch. The others are complete.
    pub taped: Vec<Reservation>,
    on_complete_stretches: usize,
}

impl RunScopes {
    /// Leaves out the scopes on the last stretch.
    pub fn len(&self) -> usize {
        self.logged.len() + self.on_complete_stretches
    }
}

#[derive(Default)]
pub(super) struct ByRun {
    runs: FxHashMap<RunId, RunScopes>,
    spares: Vec<RunScopes>,
    on_complete_stretches: usize,
}

impl ByRun {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn on_complete_stretches(&self) -> usize {
        self.on_complete_stretches
    }

    pub fn add_logged(&mut self, run: RunId, scope: ScopeId) {
        self.of(run).logged.push(scope);
    }

    /// The run's stretch before this one is now complete.
    pub fn add_taped(&mut self, run: RunId, reservation: Reservation) {
        let scopes = self.of(run);
        let previous = scopes.taped.last();
        let completed = previous.map_or(0, |it| it.stretch.entries().count());
        scopes.taped.push(reservation);
        scopes.on_complete_stretches += completed;
        self.on_complete_stretches += completed;
    }

    pub fn take(&mut self, run: RunId) -> RunScopes {
        let scopes = self.runs.remove(&run).unwrap_or_default();
        self.on_complete_stretches -= scopes.on_complete_stretches;
        scopes
    }

    pub fn take_complete_stretches(&mut self, run: RunId) -> Vec<Reservation> {
        let scopes = self.of(run);
        let complete = scopes.taped.len().saturating_sub(1);
        let taken = scopes.taped.drain(..complete).collect();
        self.on_complete_stretches -= std::mem::take(&mut scopes.on_complete_stretches);
        taken
    }

    /// Keeps the capacity of a finished run's lists, for another run.
    pub fn recycle(&mut self, mut scopes: RunScopes) {
        if self.spares.len() < MAX_SPARES {
            scopes.logged.clear();
            scopes.taped.clear();
            scopes.on_complete_stretches = 0;
            self.spares.push(scopes);
        }
    }

    /// Every run, oldest first, with the start of its first scope on tape.
    pub fn runs(&self) -> Vec<(RunId, Option<u64>)> {
        let first_start = |scopes: &RunScopes| {
            let first = scopes.taped.first()?.stretch.entries().next()?;
            Some(first.opening().start)
        };
        let runs = self.runs.iter();
        let mut runs: Vec<_> = runs.map(|(&run, it)| (run, first_start(it))).collect();
        runs.sort_unstable();
        runs
    }

    pub fn retain_logged(&mut self, keep: impl Fn(&ScopeId) -> bool) {
        self.runs.retain(|_, scopes| {
            scopes.logged.retain(&keep);
            !scopes.logged.is_empty() || !scopes.taped.is_empty()
        });
    }

    fn of(&mut self, run: RunId) -> &mut RunScopes {
        let spare = || self.spares.pop().unwrap_or_default();
        self.runs.entry(run).or_insert_with(spare)
    }
}

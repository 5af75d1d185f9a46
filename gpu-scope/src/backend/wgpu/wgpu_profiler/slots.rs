//! Hands wgpu-profiler's times to the core, as the values of its slots.

use rustc_hash::{FxHashMap, FxHashSet};

use super::frame::Timer;
use crate::{
    Timing,
    gpu::{Execution, Queries, Values},
    hub::Token,
    id::RunId,
};

#[derive(Clone, Copy)]
pub struct SlotTick {
    run: RunId,
    pub frame: u64,
    /// An index into that frame's scopes.
    pub scope: usize,
    pub is_end: bool,
    /// `None` until the frame has been processed or dropped.
    tick: Option<Result<u64, Timing>>,
}

pub struct SlotTicks {
    execution: Execution,
    slots: FxHashMap<u32, SlotTick>,
    /// Completed runs that wait for ticks, each with its place in the order of completion.
    held: Vec<(Token, u64)>,
    pub completions: u64,
}

impl SlotTicks {
    pub fn new(execution: Execution) -> Self {
        Self {
            execution,
            slots: FxHashMap::default(),
            held: Vec::new(),
            completions: 0,
        }
    }

    pub fn assign(&mut self, timer: &Timer, frame: u64, scope: usize) {
        for is_end in [false, true] {
            let slot = SlotTick {
                run: timer.run,
                frame,
                scope,
                is_end,
                tick: None,
            };
            self.slots.insert(timer.slot + u32::from(is_end), slot);
        }
    }

    pub fn get(&self, slot: u32) -> Option<SlotTick> {
        self.slots.get(&slot).copied()
    }

    pub fn fill(&mut self, timer: &Timer, ticks: Result<(u64, u64), Timing>) {
        let ticks = [ticks.map(|ticks| ticks.0), ticks.map(|ticks| ticks.1)];
        for (slot, tick) in (timer.slot..).zip(ticks) {
            // The slots of a run that was dropped may be another's by now.
            if let Some(slot) = self
                .slots
                .get_mut(&slot)
                .filter(|slot| slot.run == timer.run)
            {
                slot.tick = Some(tick);
            }
        }
    }

    pub fn take_completed(&mut self, token: Token) {
        let waiting = self.settle_if_filled(token);
        self.held
            .extend(waiting.map(|token| (token, self.completions)));
        self.completions += 1;
    }

    /// The held runs that were among the first `count` to complete.
    pub fn first_completed(&self, count: u64) -> FxHashSet<RunId> {
        self.held
            .iter()
            .filter(|&&(_, place)| place < count)
            .filter_map(|(token, _)| Some(token.run()?.id()))
            .collect()
    }

    /// Passes on the runs that have all their ticks.
    pub fn release(&mut self) {
        self.held = (std::mem::take(&mut self.held).into_iter())
            .filter_map(|(token, place)| Some((self.settle_if_filled(token)?, place)))
            .collect();
    }

    pub fn read(&self, queries: &[Queries]) -> Values {
        let slots = queries.iter().flat_map(|queries| queries.slots.clone());
        let tick = |slot| self.get(slot)?.tick?.ok();
        Ok(slots
            .map(|slot| tick(slot).ok_or(Timing::NotSubmitted))
            .collect())
    }

    /// Gives the token back if it has to wait.
    fn settle_if_filled(&self, token: Token) -> Option<Token> {
        let run = token.run()?;
        let (mut waits, mut failure) = (false, None);
        run.for_each_lease(|lease| {
            let slots = lease.slots.clone().filter_map(|slot| self.get(slot));
            for slot in slots.filter(|slot| slot.run == run.id()) {
                waits |= slot.tick.is_none();
                failure = failure.or(slot.tick.and_then(Result::err));
            }
        });
        match failure {
            _ if waits => return Some(token),
            Some(reason) => token.fail(reason),
            None => token.complete(self.execution),
        }
        None
    }
}

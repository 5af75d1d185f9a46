//! What is around a new scope: its parent, its profiler, its pass and its run.

use std::sync::Arc;

use super::{
    Current, Key, Place,
    pass::KnownPass,
    rules::{self, Kin, Lineage},
    runs::RunIndex,
};
use crate::{
    Timing,
    hub::{Hub, Limits},
    journal::Ties,
    trace::Loss,
    warn::warn_once,
};

/// The same for all scopes that open at one place with the same scopes open.
pub(super) struct Surroundings {
    pub place: Place,
    pub kin: Kin,
    pub above: Lineage,
    /// The length of the stack when these were worked out.
    pub stack_len: usize,
    /// How many levels of scopes may open here.
    pub levels: usize,
    pub hub: Option<Arc<Hub>>,
    /// The profiler was named explicitly, for this scope or for one around it on its encoder.
    pub names_profiler: bool,
    pub pass: Option<KnownPass>,
    /// The scope's run, or why it has none and so no timestamps.
    pub run: Result<RunIndex, Timing>,
    pub ties: Ties,
}

/// All that leasing slots takes.
pub(super) struct Timer<'a, D> {
    pub run: RunIndex,
    pub hub: &'a Hub,
    pub driver: &'a D,
}

impl<'a, D> Timer<'a, D> {
    /// `Err` with the reason that there can be no timestamps.
    #[inline(always)]
    pub fn new(
        run: Result<RunIndex, Timing>,
        hub: Option<&'a Hub>,
        driver: Option<&'a D>,
    ) -> Result<Self, Timing> {
        if let (Ok(run), Some(hub), Some(driver)) = (run, hub, driver) {
            return Ok(Self { run, hub, driver });
        }
        let reason = run.err().unwrap_or(Timing::OtherDevice);
        if reason == Timing::OtherDevice {
            warn_once!(
                "a scope's recorder does not belong to its profiler's device, so it gets no time"
            );
        }
        Err(reason)
    }
}

impl Current {
    /// Has no run yet. `encoder` is given for a pass that is about to begin.
    pub(super) fn survey(
        &mut self,
        place: Place,
        encoder: Option<Key>,
        named: Option<&Arc<Hub>>,
    ) -> Surroundings {
        #[cfg(test)]
        super::probe::SURVEYS.set(super::probe::SURVEYS.get() + 1);
        self.read_notices();
        let pass = self.passes.find(place);
        let kin = rules::kin(
            &self.stack,
            place,
            encoder.or(pass.and_then(|it| it.encoder)),
        );
        let parent = kin.parent.map(|index| &self.stack[index]);
        let on_same_encoder = kin.on_same_encoder.map(|index| &self.stack[index]);

        // A labelled pass is a scope too, and is the parent unless a scope has opened since.
        let innermost_pass = pass.filter(|pass| parent.is_none_or(|it| pass.began_inside(it)));
        let mut above = match innermost_pass.and_then(|pass| pass.lineage) {
            Some(lineage) => lineage,
            None => parent.map(|it| it.lineage).unwrap_or_default(),
        };
        above.is_covered = on_same_encoder.is_some_and(|open| open.lineage.is_covered)
            || pass.is_some_and(|pass| pass.is_measured);

        let naming = on_same_encoder.filter(|open| open.names_profiler);
        let hub = match (named, naming, self.profilers.ambient()) {
            (Some(hub), ..) | (None, None, Some(hub)) => Some(hub.clone()),
            (None, Some(open), _) => self.profilers.find(open.lineage.profiler),
            (None, None, None) => self.profilers.find(above.profiler),
        };
        let limits = Limits::of(hub.as_deref());
        Surroundings {
            place,
            kin,
            above,
            stack_len: self.stack.len(),
            levels: rules::levels_left(&above, self.stack.len(), limits),
            hub,
            names_profiler: named.is_some() || naming.is_some(),
            pass,
            run: Err(Timing::OtherDevice),
            ties: Ties {
                run: None,
                derives_into: above.derives_into,
                pass: pass.and_then(|pass| pass.lineage?.id),
            },
        }
    }

    /// Applies the depth limit. If a scope may open here, readies its labels and its clock.
    pub(super) fn admit(&mut self, around: &mut Surroundings) -> bool {
        if around.levels == 0 {
            let limits = Limits::of(around.hub.as_deref());
            if !rules::is_root_when_too_deep(&self.stack, around.place, limits) {
                let limit = limits.max_depth;
                warn_once!(
                    "scopes nested more than {limit} deep are only counted; see Config::max_depth"
                );
                if let Some(hub) = &around.hub {
                    hub.count(Loss::TooDeep);
                }
                return false;
            }
            around.above = Lineage::default();
            around.kin.parent = None;
            around.ties.derives_into = None;
            around.levels = 1;
        }
        if around.place != Place::Group {
            self.labels.find_unseen_ancestors(&self.stack, around);
        }
        // Another thread may hold a scope around this one, and compare its start.
        self.drafter.exact_time();
        true
    }

    pub(super) fn join_run(&self, around: &mut Surroundings, run: RunIndex) {
        around.run = Ok(run);
        around.ties.run = Some(self.runs.id(run));
    }
}

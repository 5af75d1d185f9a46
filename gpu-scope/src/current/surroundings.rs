//! What is around a new scope: its parent, its profiler, its pass and its run.

use std::sync::Arc;

use super::{
    Current, Key, KeyPin, Place,
    known_passes::{self, KnownPass},
    profilers::LocalHub,
    rules::{self, Kin, Lineage},
    runs::RunIndex,
    stack::Whereabouts,
};
use crate::{
    Timing,
    hub::{Hub, Token},
    journal::{Limits, LogItem, Ties},
    trace::Loss,
    warn::warn_once,
};

/// The same for all scopes that open at one place with the same scopes open.
pub(super) struct Surroundings {
    pub at: Whereabouts,
    pub kin: Kin,
    pub above: Lineage,
    /// The length of the stack when these were worked out.
    pub stack_len: usize,
    /// How many levels of scopes may open here.
    pub levels: usize,
    pub hub: Option<LocalHub>,
    pub pass: Option<KnownPass>,
    /// The scope's run, or why it has none and so no timestamps.
    pub run: Result<RunIndex, Timing>,
    pub ties: Ties,
}

impl Surroundings {
    #[inline]
    pub fn hub(&self) -> Option<&Hub> {
        self.hub.as_deref().map(Arc::as_ref)
    }
}

/// All that leasing slots takes, or the reason that there can be no timestamps.
#[inline(always)]
pub(super) fn timer<'a, D>(
    run: Result<RunIndex, Timing>,
    hub: Option<&'a Hub>,
    driver: Option<&'a D>,
) -> Result<(RunIndex, &'a Hub, &'a D), Timing> {
    match (run, hub, driver) {
        (Ok(run), Some(hub), Some(driver)) => Ok((run, hub, driver)),
        (Err(reason), ..) if reason != Timing::OtherDevice => Err(reason),
        _ => {
            warn_once!(
                "a scope's recorder does not belong to its profiler's device, so it gets no time"
            );
            Err(Timing::OtherDevice)
        }
    }
}

impl Current {
    /// The surroundings, but for the run. `encoder` is given for a pass that is about to begin.
    /// `rightful` is as `Commands::rightful_profiler`.
    pub(super) fn survey(
        &mut self,
        place: Place,
        encoder: Option<Key>,
        named: Option<&Arc<Hub>>,
        rightful: impl FnOnce(&Hub) -> Option<Arc<Hub>>,
    ) -> Surroundings {
        #[cfg(test)]
        crate::tests::count_survey();
        self.read_notices();
        let pass = known_passes::find(place);
        let kin = rules::kin(
            &self.stack,
            place,
            encoder.or(pass.and_then(|it| it.encoder)),
        );
        let above = rules::above(&self.stack, kin, pass.as_ref());
        let on_same_encoder = kin.on_same_encoder.map(|index| &self.stack[index]);
        let naming = on_same_encoder.filter(|open| open.at.names_profiler);
        let hub = if let Some(hub) = named {
            Some(self.profilers.use_other(hub))
        } else if let Some(open) = naming {
            self.profilers.find(open.lineage.profiler)
        } else {
            let ambient = self.profilers.ambient().cloned();
            let offered = ambient.or_else(|| self.profilers.find(above.profiler));
            let own = offered.as_ref().and_then(|hub| rightful(hub));
            own.map(|hub| self.profilers.use_other(&hub)).or(offered)
        };
        let limits = Limits::of(hub.as_deref().map(Arc::as_ref));
        Surroundings {
            at: Whereabouts {
                place,
                encoder: kin.encoder,
                run: None,
                names_profiler: named.is_some() || naming.is_some(),
            },
            kin,
            above,
            stack_len: self.stack.len(),
            levels: rules::levels_left(&above, self.stack.len(), limits),
            hub,
            pass,
            run: Err(Timing::OtherDevice),
            ties: Ties {
                run: None,
                derives_into: above.derives_into,
                pass: pass.and_then(|pass| pass.as_parent()?.id),
            },
        }
    }

    /// Applies the depth limit. If a scope may open here, readies its labels and its clock.
    pub(super) fn admit(&mut self, around: &mut Surroundings) -> bool {
        if around.levels == 0 {
            let limits = Limits::of(around.hub());
            if !rules::is_root_when_too_deep(&self.stack, around.at.place, limits) {
                let limit = limits.max_depth;
                warn_once!(
                    "scopes nested more than {limit} deep are only counted; see Config::max_depth"
                );
                if let Some(hub) = &around.hub {
                    hub.log(LogItem::Lost(Loss::TooDeep), "");
                }
                return false;
            }
            around.above = Lineage::default();
            around.kin.parent = None;
            around.ties.derives_into = None;
            around.levels = 1;
        }
        if around.at.place != Place::Group {
            self.labels.find_unseen_ancestors(&self.stack, around);
        }
        // Another thread may hold a scope around this one, and compare its start.
        self.ticker.exact();
        true
    }

    /// Joins the run of the scope's pass, or else the one with this key. If that has to be started,
    /// its token has to be tied to the recorder.
    pub(super) fn join_run(
        &mut self,
        around: &mut Surroundings,
        key: Key,
        pin: impl FnOnce() -> KeyPin,
    ) -> Option<Token> {
        let hub = around.hub.as_ref()?;
        let of_pass = around.pass.and_then(|it| self.runs.find(hub, it.run_key));
        let (run, token) = match of_pass.or_else(|| self.runs.find(hub, key)) {
            Some(run) => (run, None),
            None => {
                let (run, token) = self.runs.start(hub, key, pin());
                (run, Some(token))
            }
        };
        around.run = Ok(run);
        around.at.run = Some(self.runs.id(run));
        around.ties.run = around.at.run;
        token
    }
}

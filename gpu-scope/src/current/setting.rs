//! Working out where a new scope stands: its parent, its profiler, and whether it is to be timed.

use super::{
    Current,
    frame::{self, Frame, Kin, Lineage},
};
use crate::{
    Level, Scope, Timing, level,
    profiler::{DEFAULT_MAX_DEPTH, Shared, inbox::Shown},
    recorder::Place,
    trace::Loss,
    warn::warn_once,
};

/// A new scope's surroundings.
pub(super) struct Setting {
    pub kin: Kin,
    pub above: Lineage,
    pub session: Option<usize>,
    pub names_profiler: bool,
    /// A measured scope on the same encoder encloses it.
    pub covered: bool,
    /// Labels of scopes that opened before this point in the sequence are shown already.
    pub shown_since: u64,
    pub run_key: u64,
    /// The id of the labelled pass that it is on; zero for none.
    pub pass: u64,
    pub multiview: Option<bool>,
}

/// `Err` if a scope is to have no GPU time, whatever its recorder can do.
#[inline]
pub(super) fn wants_time(
    above: &Lineage,
    covered: bool,
    profiler: &Shared,
    shown: Shown,
) -> Result<Shown, Timing> {
    match shown {
        _ if level() != Level::Timers => Err(Timing::LabelsOnly),
        Shown::Whole if above.below < profiler.config.max_timer_depth => Ok(shown),
        _ if above.heir == 0 || covered => Err(Timing::BelowTimerDepth),
        Shown::Not => Ok(shown),
        _ => Ok(Shown::WithoutTime),
    }
}

impl Current {
    /// `encoder` is given for a pass that is about to begin.
    #[inline]
    pub(super) fn setting(&mut self, place: Place, encoder: Option<u64>, scope: &Scope) -> Setting {
        self.refresh();
        let pass = self.passes.find(place);
        let kin = frame::kin(
            &self.stack,
            place,
            encoder.or(pass.map(|pass| pass.encoder)),
        );
        let parent = kin.parent.map(|index| &self.stack[index]);
        let host = kin.host.map(|index| &self.stack[index]);
        // A labelled pass is a scope too, and lies inside all that was open when it began.
        let in_pass =
            pass.filter(|pass| parent.is_none_or(|parent| parent.sequence < pass.sequence));
        let above = in_pass
            .and_then(|pass| pass.lineage)
            .or(parent.map(|parent| parent.lineage));
        let above = above.unwrap_or_default();

        let named = host
            .filter(|host| host.names_profiler)
            .map(|host| host.lineage.profiler);
        let session = match (&scope.profiler, named) {
            (Some(profiler), _) => Some(self.sessions.index_for(profiler)),
            (None, Some(id)) => self.sessions.index_for_id(id),
            (None, None) => self
                .sessions
                .ambient()
                .or_else(|| self.sessions.index_for_id(above.profiler)),
        };
        Setting {
            kin,
            above,
            session,
            names_profiler: scope.profiler.is_some() || named.is_some(),
            covered: host.is_some_and(|host| host.covers) || pass.is_some_and(|pass| pass.measured),
            shown_since: pass.map_or(0, |pass| pass.sequence),
            run_key: pass.map_or(place.key, |pass| pass.run_key),
            pass: pass.and_then(|pass| pass.lineage).map_or(0, |pass| pass.id),
            multiview: pass.map(|pass| pass.multiview),
        }
    }

    /// Applies the depth limit.
    #[inline]
    pub(super) fn admit(&self, place: Place, setting: &mut Setting) -> bool {
        let profiler = setting
            .session
            .and_then(|index| self.sessions[index].profiler.as_deref());
        let limit = profiler.map_or(DEFAULT_MAX_DEPTH, |profiler| profiler.config.max_depth);
        let room = 4 * limit.max(DEFAULT_MAX_DEPTH) as usize;
        if setting.above.below < limit && self.stack.len() < room {
            return true;
        }
        // So many groups are more likely leaked than nested. Real work starts afresh, as a root.
        let only_groups = !self.stack.iter().any(Frame::has_recorder);
        if limit >= DEFAULT_MAX_DEPTH && only_groups && place.kind.records_work() {
            (setting.above, setting.kin.parent) = (Lineage::default(), None);
            return true;
        }
        warn_once!("scopes nested more than {limit} deep are only counted; see Config::max_depth");
        profiler.inspect(|profiler| profiler.inbox.count(Loss::TooDeep));
        false
    }
}

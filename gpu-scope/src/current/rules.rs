//! The rules for a new scope: its parent, its depth, its plan, its colour and what it passes on.

use super::{Key, Options, Place, known_passes::KnownPass, stack::OpenScope};
use crate::{
    Color, Timing,
    color::scheme,
    hub::Hub,
    id::{ProfilerId, ScopeId},
    journal::{Limits, PathKey, Plan, Shown},
    level,
};

/// Where a new scope stands among the open ones, as indices into the stack.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Kin {
    pub parent: Option<usize>,
    /// The innermost scope on the same encoder.
    pub on_same_encoder: Option<usize>,
    /// The encoder that the scope belongs to; a pass's own key, where that is unknown.
    pub encoder: Option<Key>,
    /// A scope is open on this very recorder.
    pub is_nested: bool,
}

/// The parent is the innermost open scope. But if the new scope's encoder has a scope open, those
/// of other encoders are skipped. `encoder_of_pass` is given where it is known.
pub(super) fn kin(stack: &[OpenScope], place: Place, encoder_of_pass: Option<Key>) -> Kin {
    let innermost = stack.len().checked_sub(1);
    let Some(own_key) = place.work_key() else {
        return Kin {
            parent: innermost,
            ..Kin::default()
        };
    };
    let on_same_recorder = stack.iter().rfind(|open| open.at.place == place);
    // A pass that says nothing of its encoder is taken to be on the innermost one.
    let guess = || {
        let open = stack.iter().rfind(|open| open.at.encoder.is_some())?;
        let may_hold_it = matches!((open.at.place, place), (Place::Encoder(_), Place::Pass(_)));
        open.at.encoder.filter(|_| may_hold_it)
    };
    let known = on_same_recorder.map_or(encoder_of_pass, |open| open.at.encoder);
    let encoder = known.or_else(guess).or(Some(own_key));
    let on_same_encoder = stack.iter().rposition(|open| open.at.encoder == encoder);
    let may_be_parent = |open: &OpenScope| {
        on_same_encoder.is_none() || open.at.encoder.is_none() || open.at.encoder == encoder
    };
    Kin {
        parent: stack.iter().rposition(may_be_parent),
        on_same_encoder,
        encoder,
        is_nested: on_same_recorder.is_some(),
    }
}

/// What a scope passes on to those inside it. The default is what roots get.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Lineage {
    pub id: Option<ScopeId>,
    pub profiler: Option<ProfilerId>,
    pub path: Option<PathKey>,
    pub child_depth: u32,
    pub category: Option<&'static str>,
    /// The scope itself or its nearest ancestor that derives its time.
    pub derives_into: Option<ScopeId>,
    /// The scope, or one around it on the same encoder, is measured.
    pub is_covered: bool,
    /// Such a measured scope lies inside `derives_into`, whose sum thus has the work here already.
    pub is_summed: bool,
    /// The scope is within a debugger capture.
    pub is_captured: bool,
}

impl Lineage {
    /// The lineage of a new scope beneath this one. `own` has the new scope's own part of it.
    #[inline(always)]
    pub fn inherit(&self, own: Self, plan: Plan, is_detached: bool, starts_capture: bool) -> Self {
        let is_measured = matches!(plan, Plan::Measure { .. });
        let may_derive = matches!(plan, Plan::Derive(_)) || is_measured && is_detached;
        Self {
            child_depth: self.child_depth + 1,
            derives_into: if may_derive {
                own.id
            } else {
                self.derives_into
            },
            is_covered: self.is_covered || is_measured,
            is_summed: !may_derive && (self.is_summed || is_measured),
            is_captured: self.is_captured || starts_capture,
            ..own
        }
    }

    #[inline(always)]
    pub fn category_of(&self, child: &Options) -> Option<&'static str> {
        child.category.or(self.category)
    }

    /// A parent in another profiler is in another trace, so it counts as none.
    #[inline]
    pub fn as_parent_in(&self, profiler: Option<ProfilerId>) -> (Option<ScopeId>, Option<PathKey>) {
        if self.profiler == profiler {
            (self.id, self.path)
        } else {
            (None, None)
        }
    }

    /// Whether an ancestor derives its time from work here, which nothing measures yet.
    #[inline]
    fn needs_times(&self) -> bool {
        self.derives_into.is_some() && !self.is_summed
    }
}

/// What a new scope inherits.
pub(super) fn above(stack: &[OpenScope], kin: Kin, pass: Option<&KnownPass>) -> Lineage {
    let parent = kin.parent.map(|index| &stack[index]);
    // A labelled pass is a scope too, and is the parent unless a scope has opened since.
    let innermost_pass = pass.filter(|pass| parent.is_none_or(|it| pass.began_inside(it)));
    let of_pass = innermost_pass.and_then(KnownPass::as_parent);
    let mut above = of_pass.or(parent.map(|it| it.lineage)).unwrap_or_default();

    let on_same_encoder = kin.on_same_encoder.map(|index| &stack[index].lineage);
    let covers = [on_same_encoder, pass.and_then(|pass| pass.lineage.as_ref())];
    let covers = covers.into_iter().flatten();
    above.is_covered = covers.clone().any(|cover| cover.is_covered);
    above.is_summed = covers
        .filter(|cover| cover.derives_into == above.derives_into)
        .any(|cover| cover.is_summed);
    above
}

/// An unlabelled pass is no scope. It matters only for the time or the counts of one around it.
#[inline]
pub(super) fn unlabelled_pass_matters(above: &Lineage, is_counted: bool) -> bool {
    above.needs_times() || is_counted
}

/// How many more scopes may open, one inside the other. Scopes on different recorders need not
/// nest, so the stack has a limit of its own.
pub(super) fn levels_left(above: &Lineage, stack_len: usize, limits: Limits) -> usize {
    let max_stack_len = 4 * limits.max_depth.max(Limits::DEFAULT.max_depth) as usize;
    let by_depth = limits.max_depth.saturating_sub(above.child_depth) as usize;
    by_depth.min(max_stack_len.saturating_sub(stack_len))
}

/// So many groups are more likely leaked than nested, so real work starts afresh as a root.
pub(super) fn is_root_when_too_deep(stack: &[OpenScope], place: Place, limits: Limits) -> bool {
    limits.max_depth >= Limits::DEFAULT.max_depth
        && place.work_key().is_some()
        && stack.iter().all(|open| open.at.encoder.is_none())
}

/// How a scope gets its time, and how much of that the trace shows. `shown` is `Not` for an
/// unlabelled pass. `timestamps` leases a slot and gives its stride, or says why it cannot.
#[inline(always)]
pub(super) fn plan(
    place: Place,
    above: &Lineage,
    hub: Option<&Hub>,
    mut shown: Shown,
    timestamps: impl FnOnce() -> Result<(u32, u32), Timing>,
) -> (Plan, Shown) {
    let Some(hub) = hub.filter(|_| level().has_timers()) else {
        return (Plan::Untimed(Timing::LabelsOnly), shown);
    };
    if shown == Shown::Whole && above.child_depth >= hub.config().limits.max_timer_depth {
        if !above.needs_times() {
            return (Plan::Untimed(Timing::BelowTimerDepth), shown);
        }
        shown = Shown::WithoutTime;
    }
    let plan = match (timestamps(), place) {
        (Ok((slot, stride)), _) => Plan::Measure { slot, stride },
        // The pass's time may hold work from outside the scope.
        (Err(Timing::PassKeptOpen), _) => Plan::Untimed(Timing::PassKeptOpen),
        // What is timed inside it ran on another queue than the scope's.
        (Err(Timing::OtherDevice), _) => Plan::Untimed(Timing::OtherDevice),
        (Err(reason), Place::Group | Place::Queue(_)) => Plan::Derive(reason),
        // The passes on an encoder may have timestamps where the encoder has none.
        (Err(Timing::Unsupported), Place::Encoder(_)) => Plan::Derive(Timing::Unsupported),
        (Err(reason), _) => Plan::Untimed(reason),
    };
    (plan, shown)
}

/// The colour of a scope that was given none.
pub(super) fn color(depth: u32, category: Option<&'static str>, hub: Option<&Hub>) -> Color {
    let palette = hub.map_or(&[][..], |hub| &hub.config().palette);
    match category {
        Some(category) => scheme::by_category(category, depth),
        None if palette.is_empty() => scheme::by_depth(depth),
        None => palette[depth as usize % palette.len()],
    }
}

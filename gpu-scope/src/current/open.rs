//! Opening scopes, and inserting markers.

use std::sync::Arc;

use super::{
    Commands, Current, Name, Nesting, Opened, Place, ScopeSpec,
    close::Ending,
    fast_path::FastPath,
    labels::OpenLabels,
    rules::{self, Child, Lineage},
    stack::OpenScope,
    surroundings::Surroundings,
    with, with_fast_path,
};
use crate::{
    Timing,
    capture::Capture,
    gpu::{Announcement, QueryKind},
    hub::{Hub, Token},
    journal::{Event, Opening, Plan, Shown},
    trace::MarkKind,
};

/// `opened` is closed, and stays so if the scope is left out.
#[inline]
pub(crate) fn open<C: Commands>(commands: &mut C, spec: &mut ScopeSpec, opened: &mut Opened) {
    with_fast_path(|fast_path, current| {
        let cached = fast_path.for_opening(commands.place(), current);
        match cached.filter(|_| spec.hub.is_none()) {
            Some(around) => {
                if !current.open(around, true, commands, spec, opened) {
                    fast_path.end();
                }
            }
            None => open_afresh(fast_path, current, commands, spec, opened),
        }
    });
}

#[inline(never)]
fn open_afresh<C: Commands>(
    fast_path: &mut FastPath,
    current: &mut Current,
    commands: &mut C,
    spec: &mut ScopeSpec,
    opened: &mut Opened,
) {
    fast_path.end();
    let mut around = current.survey(commands.place(), None, spec.hub.as_ref());
    if !current.admit(&mut around) {
        if let Some(name) = spec.name.take() {
            current.spare_names.recycle(name);
        }
        return;
    }
    current.join_recorders_run(&mut around, commands);
    let may_be_ordinary = FastPath::suits(&around, current);
    if may_be_ordinary && let Ok(run) = around.run {
        current.runs.tie(run, around.ties);
    }
    if current.open(&around, may_be_ordinary, commands, spec, opened) {
        fast_path.start(around);
    }
}

pub(crate) fn mark<C: Commands>(commands: &mut C, spec: &mut ScopeSpec) {
    let Some(mut name) = spec.name.take() else {
        return;
    };
    with(|current| {
        let around = current.survey(commands.place(), None, spec.hub.as_ref());
        let hub = around.hub.as_deref();
        name.tidy(around.limits.max_name_len, hub);
        let category = spec.category.or(around.above.category);
        let by_rule = || rules::color(around.above.child_depth, category, hub);
        let color = spec.color.unwrap_or_else(by_rule);
        let style = commands.label_style(hub.and_then(Hub::driver_as));
        commands.insert_label(current.labels.text(name.as_str()), color, style);
        if let Some(hub) = hub {
            current.log_mark(hub, MarkKind::Marker, name.as_str());
        }
        current.spare_names.recycle(name);
    });
}

/// A new scope or pass, with all the rules applied.
pub(super) struct Draft {
    pub opening: Opening,
    pub lineage: Lineage,
    /// The debugger capture that it has started.
    pub capture: Option<Arc<Capture>>,
}

impl Current {
    /// Returns whether the scope is ordinary, so that the surroundings still hold.
    #[inline(always)]
    fn open<C: Commands>(
        &mut self,
        around: &Surroundings,
        may_be_ordinary: bool,
        commands: &mut C,
        spec: &mut ScopeSpec,
        opened: &mut Opened,
    ) -> bool {
        let Some(mut name) = spec.name.take() else {
            return false;
        };
        let hub = around.hub.as_deref();
        let driver = hub.and_then(Hub::driver_as::<C::Driver>);
        let inner = self.stack[around.stack_len..].last();
        let is_outermost = inner.is_none();
        let is_first_on_recorder = is_outermost && !around.kin.is_nested;
        let above = *inner.map_or(&around.above, |open| &open.lineage);

        let (plan, shown) = rules::plan(around.place, &above, hub, Shown::Whole, || {
            let (run, hub, driver) = around.timer(driver)?;
            let multiview = around.pass.as_ref().map(|pass| pass.is_multiview);
            let stride = commands.timestamp_slots(driver, multiview)?;
            let slot = self
                .runs
                .take_slots(run, hub, QueryKind::Timestamp, 2 * stride)?;
            Ok((slot, stride))
        });
        let draft = self.draft(around, &above, spec, &mut name, plan, shown);
        let opening = &draft.opening;
        // Only the first scope on a recorder has to tie it to a capture.
        if draft.lineage.is_captured
            && (is_first_on_recorder || draft.capture.is_some())
            && let Some(capture) = Capture::active()
        {
            commands.watch(Token::keeping(capture));
        }
        let mut statistics_slot = None;
        if hub.is_some_and(|hub| hub.config().pipeline_statistics)
            && is_first_on_recorder
            && !spec.is_detached
        {
            statistics_slot = self.statistics_slot(around, plan);
        }

        let style = commands.label_style(driver);
        let is_labelled = style.nesting != Nesting::InPassesOnly && !spec.is_detached;
        let mut tape_spot = None;
        if let Some(hub) = hub {
            if may_be_ordinary
                && is_labelled
                && let Ok(run) = around.run
            {
                tape_spot =
                    self.runs
                        .write_on_tape(run, hub, &self.thread, opening, name.formatted());
            }
            if tape_spot.is_none() {
                let opened = Event::Opened {
                    opening: *opening,
                    ties: around.ties,
                    thread: self.thread.get(),
                    statistics_slot,
                };
                hub.log(opened, name.formatted());
            }
        }

        let mut labels = OpenLabels::NONE;
        let mut timestamps = match (plan, driver) {
            (Plan::Measure { slot, stride }, Some(driver)) => Some((driver, slot, stride)),
            _ => None,
        };
        if is_labelled {
            labels = self
                .labels
                .prepare(commands, &self.stack, style, is_outermost);
            let text = self.labels.text(name.as_str());
            if let (Some((driver, slot, 1)), Nesting::Plain) = (timestamps, style.nesting)
                && commands.push_timed_label(driver, text, opening.color, slot)
            {
                timestamps = None;
            } else {
                commands.push_label(text, opening.color, style);
                labels.pad(commands, opening.color, style);
            }
        }
        let mut end_slot = None;
        if let Some((driver, slot, stride)) = timestamps {
            commands.write_timestamp(driver, slot);
            end_slot = Some(slot + stride);
        }
        if let (Some(driver), Some(slot)) = (driver, statistics_slot) {
            commands.begin_statistics(driver, slot);
        }

        opened.begin(Ending {
            id: opening.id,
            profiler: draft.lineage.profiler,
            place: around.place,
            end_slot,
            tape_spot,
            labels,
            has_statistics: statistics_slot.is_some(),
        });
        let passes_before = self.stack.passes_begun();
        self.stack.push(|| OpenScope {
            parent: above.id,
            lineage: draft.lineage,
            passes_before,
            place: around.place,
            encoder: around.kin.encoder,
            name,
            color: draft.opening.color,
            is_labelled,
            names_profiler: around.names_profiler,
            is_copy: false,
            run: around.ties.run,
            end_slot,
            tape_spot,
            capture: draft.capture,
        });
        tape_spot.is_some()
    }

    /// The part of opening that scopes and passes share.
    #[inline(always)]
    pub(super) fn draft(
        &mut self,
        around: &Surroundings,
        above: &Lineage,
        spec: &ScopeSpec,
        name: &mut Name,
        plan: Plan,
        shown: Shown,
    ) -> Draft {
        let hub = around.hub.as_deref();
        let profiler = hub.map(Hub::id);
        name.tidy(around.limits.max_name_len, hub);
        let capture = Capture::start_if_named(name.as_str(), hub.map(Hub::driver));
        let category = spec.category.or(above.category);
        let known = self.sites.get(spec.location, name.fixed(), category);
        let id = self.ids.next();
        let lineage = above.inherit(Child {
            id,
            profiler,
            name_hash: known.site.name_of(name.formatted()).1,
            category,
            plan,
            starts_capture: capture.is_some(),
        });
        let (parent, parent_path) = above.as_parent_in(profiler);
        let opening = Opening {
            id,
            parent,
            parent_path,
            site: known.id,
            color: spec
                .color
                .unwrap_or_else(|| known.color_at(above.child_depth, hub)),
            plan,
            shown,
            is_covered: above.is_covered,
            start: self.ticker.now(),
            bytes: spec.bytes,
            items: spec.items,
        };
        if hub.is_some_and(|hub| hub.facts().has_own_tree) {
            self.announce(around, opening, name.as_str());
        }
        Draft {
            opening,
            lineage,
            capture,
        }
    }

    /// A scope in a pass joins the run that the pass did, and otherwise its own recorder's.
    fn join_recorders_run<C: Commands>(&mut self, around: &mut Surroundings, commands: &mut C) {
        let Some(key) = around.place.work_key() else {
            around.run = Err(commands.obstacle().unwrap_or(Timing::NothingTimed));
            return;
        };
        let is_its_device =
            |hub: &&Arc<Hub>| hub.driver_as().is_some_and(|it| commands.belongs_to(it));
        let Some(hub) = around.hub.as_ref().filter(is_its_device) else {
            return;
        };
        let of_pass = around
            .pass
            .and_then(|pass| self.runs.find(hub, pass.run_key));
        let run = of_pass
            .or_else(|| self.runs.find(hub, key))
            .unwrap_or_else(|| {
                let (run, token) = self.runs.start(hub, key, commands.pin_key());
                commands.watch(token);
                run
            });
        self.join_run(around, run);
    }

    /// Statistics queries cannot nest, so this is for the first scope on its recorder.
    #[cold]
    fn statistics_slot(&mut self, around: &Surroundings, plan: Plan) -> Option<u32> {
        let (Place::Pass(_), Ok(run), Some(hub)) = (around.place, around.run, &around.hub) else {
            return None;
        };
        // In a multiview pass the query would take further slots.
        let takes_one_slot = matches!(
            plan,
            Plan::Measure { stride: 1, .. } | Plan::Untimed(Timing::Unsupported)
        );
        if !takes_one_slot || !hub.facts().capabilities.pipeline_statistics.is_available() {
            return None;
        }
        self.runs
            .take_slots(run, hub, QueryKind::Statistics, 1)
            .ok()
    }

    /// Tells the driver which scope a pair of slots is for.
    #[cold]
    fn announce(&self, around: &Surroundings, opening: Opening, name: &str) {
        let (Plan::Measure { slot, .. }, Some(run), Some(hub)) =
            (opening.plan, around.ties.run, &around.hub)
        else {
            return;
        };
        let ancestors = self.stack.ancestry(around.kin.parent);
        let mut ancestors = ancestors
            .map(|index| &self.stack[index])
            .take_while(|open| open.lineage.profiler == Some(hub.id()))
            .filter_map(|open| Some((open.lineage.id?, open.name.as_str())));
        hub.driver().announce(Announcement {
            id: opening.id,
            name: (opening.shown != Shown::Not).then_some(name),
            parent: around.above.id,
            ancestors: &mut ancestors,
            slot,
            run,
        });
    }
}

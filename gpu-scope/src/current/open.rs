//! Opening scopes and inserting markers.

use super::{
    Current, Opened,
    announce::announce,
    close::NoRecorder,
    frame::{self, Frame, Lineage},
    session::Session,
    setting::{Setting, wants_time},
    with, with_lane,
};
use crate::{
    Color, Scope, Timing,
    capture::Capture,
    profiler::{
        Shared,
        driver::QueryKind,
        inbox::{Opening, Plan, Shown},
        rolling::{hash_name, path_key},
        run::Token,
    },
    recorder::{Commands, Kind, LabelStyle, Nesting, Place},
    scope::Name,
    trace::MarkKind,
    warn::warn_once,
};

/// `opened` is closed, and stays so if the scope is left out.
#[inline]
pub(crate) fn open<C: Commands>(commands: &mut C, scope: &mut Scope, opened: &mut Opened) {
    with_lane(|current| {
        current.refresh();
        (current.open_in_lane(commands, scope, opened))
            .or_else(|| current.open_afresh(commands, scope, opened))
    });
}

pub(crate) fn open_group(scope: &mut Scope, opened: &mut Opened) {
    with(|current| current.open_afresh(&mut NoRecorder, scope, opened));
}

pub(crate) fn mark<C: Commands>(commands: &mut C, scope: &mut Scope) {
    with(|current| current.mark(commands, scope));
}

/// What timing a scope takes.
#[derive(Clone, Copy)]
pub(super) struct Timer {
    pub plan: Plan,
    pub shown: Shown,
    pub run: Option<usize>,
}

impl Timer {
    pub fn none(reason: Timing, shown: Shown) -> Self {
        Self {
            plan: Plan::Untimed(reason),
            shown,
            run: None,
        }
    }
}

impl Current {
    #[inline(never)]
    fn open_afresh<C: Commands>(
        &mut self,
        commands: &mut C,
        scope: &mut Scope,
        opened: &mut Opened,
    ) -> Option<()> {
        self.end_lane();
        let place = commands.place();
        let mut setting = self.setting(place, None, scope);
        if !self.admit(place, &mut setting) {
            if let Some(Name::Formatted(name)) = scope.name.take() {
                self.recycle_name(name);
            }
            return None;
        }
        if place.kind != Kind::Group {
            frame::unseen_ancestors(
                &self.stack,
                setting.kin,
                setting.shown_since,
                &mut self.ancestors,
            );
        }
        (self.start_lane(commands, scope, &setting))
            .and_then(|()| self.open_in_lane(commands, scope, opened))
            .or_else(|| self.open_through_log(commands, scope, &setting, opened))
    }

    fn open_through_log<C: Commands>(
        &mut self,
        commands: &mut C,
        scope: &mut Scope,
        setting: &Setting,
        opened: &mut Opened,
    ) -> Option<()> {
        self.end_lane();
        let place = commands.place();
        let mut name = scope.name.take()?.into_buffer(&mut self.spare_names);
        let (id, sequence) = (self.ids.next(), self.next_in_sequence());
        let mut session = setting.session.map(|index| &mut self.sessions[index]);
        let timer = session
            .as_mut()
            .map(|session| plan(commands, session, place, setting));
        let statistics_slot = match (&mut session, timer) {
            (Some(session), Some(timer)) if place.kind == Kind::Pass && !setting.kin.nested => {
                statistics_slot(session, timer).filter(|_| !scope.detached)
            }
            _ => None,
        };

        let profiler = session
            .as_ref()
            .and_then(|session| session.profiler.as_deref());
        let driver = profiler.and_then(Shared::driver_as::<C::Driver>);
        frame::tidy_name(&mut name, profiler);
        let category = scope.category.or(setting.above.category);
        let color = scope
            .color
            .unwrap_or_else(|| setting.above.child_color(category, profiler));
        let capture = Capture::start_if_named(&name, profiler);
        if (capture.is_some() || setting.above.captured && !setting.kin.nested)
            && let Some(capture) = Capture::active()
        {
            commands.watch(Token::keeping(capture));
        }

        (opened.id, opened.place) = (id, place);
        let style = commands.label_style(driver);
        if !scope.detached && style.nesting != Nesting::InPassesOnly {
            let stack = (
                &mut self.stack[..],
                &self.ancestors[..],
                &mut self.spare_names,
            );
            push_labels(commands, stack, (&mut name, color), style, opened);
        }
        if profiler.is_some_and(Shared::announces) {
            announce(session.as_deref(), &self.stack, setting, (id, &name), timer);
        }
        let plan = timer.map(|timer| timer.plan);
        if let Some(driver) = driver {
            if let Some(Plan::Measure { slot, stride }) = plan {
                commands.write_timestamp(driver, slot);
                opened.end_slot = Some(slot + stride);
            }
            if let Some(slot) = statistics_slot {
                commands.begin_statistics(driver, slot);
                opened.has_statistics = true;
            }
        }

        let mut run = None;
        let (parent, parent_path) = setting
            .above
            .parent_in(session.as_ref().map_or(0, |it| it.id));
        if let Some((session, timer)) = session.zip(timer) {
            run = timer.run.and_then(|index| session.runs[index].id);
            opened.profiler = session.id;
            let opening = Opening {
                id,
                parent,
                heir: setting.above.heir,
                parent_path,
                name: session.add_name(&name),
                location: scope.location,
                category,
                color,
                bytes: scope.bytes,
                items: scope.items,
                start: self.ticker.exact(),
                end: None,
                run,
                plan: timer.plan,
                statistics_slot,
                shown: timer.shown,
                covered: setting.covered,
                is_pass: false,
            };
            opened.position = session.open(opening);
        }
        self.stack.push(Frame {
            parent: setting.above.id,
            lineage: Lineage {
                id,
                profiler: opened.profiler,
                below: setting.above.below + 1,
                category,
                heir: match plan {
                    Some(Plan::Derive(_)) => id,
                    _ => setting.above.heir,
                },
                path: path_key(parent_path, hash_name(&name)),
                captured: setting.above.captured || capture.is_some(),
            },
            sequence,
            place,
            encoder: setting.kin.encoder,
            name: Name::Formatted(name),
            color,
            labelled: opened.labels > 0,
            covers: setting.covered || opened.end_slot.is_some(),
            names_profiler: setting.names_profiler,
            is_copy: false,
            run,
            end_slot: opened.end_slot,
            capture,
            taped: None,
        });
        Some(())
    }

    fn mark<C: Commands>(&mut self, commands: &mut C, scope: &mut Scope) -> Option<()> {
        let setting = self.setting(commands.place(), None, scope);
        let mut name = scope.name.take()?.into_buffer(&mut self.spare_names);
        let session = setting.session.map(|index| &mut self.sessions[index]);
        let profiler = session
            .as_ref()
            .and_then(|session| session.profiler.as_deref());
        frame::tidy_name(&mut name, profiler);
        let category = scope.category.or(setting.above.category);
        let color = scope
            .color
            .unwrap_or_else(|| setting.above.child_color(category, profiler));
        let style = commands.label_style(profiler.and_then(Shared::driver_as));
        commands.insert_label(&mut name, color, style);
        if let Some(session) = session {
            session.mark(MarkKind::Marker, &name, self.ticker.exact());
        }
        self.recycle_name(name);
        self.sessions.release_unused();
        Some(())
    }
}

#[inline]
fn plan<C: Commands>(
    commands: &mut C,
    session: &mut Session,
    place: Place,
    setting: &Setting,
) -> Timer {
    let Some(profiler) = session.profiler.as_deref() else {
        return Timer::none(Timing::LabelsOnly, Shown::Whole);
    };
    let shown = match wants_time(&setting.above, setting.covered, profiler, Shown::Whole) {
        Ok(shown) => shown,
        Err(reason) => return Timer::none(reason, Shown::Whole),
    };
    if !place.kind.records_work() {
        return Timer {
            plan: Plan::Derive(commands.obstacle().unwrap_or(Timing::NothingTimed)),
            shown,
            run: None,
        };
    }
    let Some(driver) = profiler
        .driver_as()
        .filter(|driver| commands.belongs_to(driver))
    else {
        warn_once!(
            "a scope's recorder does not belong to its profiler's device, so it gets no time"
        );
        return Timer::none(Timing::OtherDevice, shown);
    };
    let stride = commands.timestamp_slots(driver, setting.multiview);

    let run = session.run_on(commands, setting.run_key);
    let plan = match (stride, run, session.profiler.as_deref()) {
        (Ok(stride), Some(run), Some(profiler)) => session.runs[run]
            .take_slots(profiler, QueryKind::Timestamp, 2 * stride)
            .map_or_else(Plan::Untimed, |slot| Plan::Measure { slot, stride }),
        (Err(Timing::Unsupported), ..) if place.kind == Kind::Encoder => {
            Plan::Derive(Timing::Unsupported)
        }
        (stride, ..) => Plan::Untimed(stride.err().unwrap_or(Timing::LabelsOnly)),
    };
    Timer { plan, shown, run }
}

#[inline]
fn statistics_slot(session: &mut Session, timer: Timer) -> Option<u32> {
    let profiler = session
        .profiler
        .as_deref()
        .filter(|profiler| profiler.config.pipeline_statistics)?;
    let available = profiler
        .driver
        .facts()
        .capabilities
        .pipeline_statistics
        .is_available();
    // In a multiview pass the query would take further slots.
    let single = matches!(
        timer.plan,
        Plan::Measure { stride: 1, .. } | Plan::Untimed(Timing::Unsupported)
    );
    let run = timer.run.filter(|_| available && single)?;
    session.runs[run]
        .take_slots(profiler, QueryKind::Statistics, 1)
        .ok()
}

#[inline]
fn push_labels<C: Commands>(
    commands: &mut C,
    (stack, ancestors, spare_names): (&mut [Frame], &[usize], &mut Vec<String>),
    (name, color): (&mut String, Color),
    style: LabelStyle,
    opened: &mut Opened,
) {
    if style.nesting == Nesting::Padded {
        opened.padded = true;
        opened.padded_inside = stack
            .iter()
            .any(|frame| frame.place == opened.place && frame.labelled);
        if opened.padded_inside {
            commands.pop_label();
        }
    }
    opened.labels = ancestors.len() as u32 + 1;
    for &index in ancestors.iter().rev() {
        stack[index].push_label(commands, style, spare_names);
    }
    commands.push_label(name, color, style);
    if opened.padded {
        commands.push_label(&mut String::new(), color, style);
    }
}

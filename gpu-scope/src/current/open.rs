//! Opening scopes and inserting markers.

use super::{
    Current, Opened,
    announce::announce,
    close::NoRecorder,
    frame::{self, Frame, Kin, Lineage},
    session::Session,
    with, with_lane,
};
use crate::{
    Color, Level, Scope, Timing,
    capture::Capture,
    level,
    profiler::{
        DEFAULT_MAX_DEPTH, Shared,
        driver::QueryKind,
        inbox::{Opening, Plan, Shown},
        rolling::{hash_name, path_key},
        run::Token,
    },
    recorder::{Commands, Kind, LabelStyle, Nesting, Place},
    scope::Name,
    trace::{Loss, MarkKind},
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

/// What timing a scope takes.
#[derive(Clone, Copy)]
pub(super) struct Timer {
    pub plan: Plan,
    pub shown: Shown,
    pub run: Option<usize>,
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

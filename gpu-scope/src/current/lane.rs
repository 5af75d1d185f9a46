//! The quick way to open and close a scope.
//!
//! The first scope on a recorder works out its surroundings in full, and leaves them behind as a
//! lane. Its siblings, and the scopes inside them on the same recorder, take that as given and go
//! on the tape. Whatever is unusual falls back to the full way, which gives the same result.

use super::{
    Current, Opened,
    frame::{Frame, Lineage},
    open::{Setting, wants_time},
    sites,
};
use crate::{
    Scope, Timing,
    profiler::{
        DEFAULT_MAX_DEPTH, Shared,
        driver::QueryKind,
        inbox::{Plan, Reservation, Shown},
        rolling::{hash_name, path_key},
        tape::{self, Entry},
    },
    recorder::{Commands, Kind, Nesting, Place},
    scope::Name,
};

#[derive(Default)]
struct Lane {
    place: Place,
    session: usize,
    run_key: u64,
    encoder: u64,
    /// The id of the labelled pass that it is; zero for none.
    pass: u64,
    multiview: Option<bool>,
    /// The id of the frame that was on top beneath the recorder's outermost scope; zero for none.
    /// What follows holds while that frame is on top.
    base: Option<u64>,
    above: Lineage,
    covered: bool,
    /// The frames whose labels are opened again, innermost first.
    ancestors: Vec<usize>,
}

/// Those of the latest recorders, the last one used first.
#[derive(Default)]
pub(super) struct Lanes([Lane; 3]);

impl Lanes {
    /// For when the thread's profiler changes, or frames go other than from the top.
    #[inline]
    pub fn clear(&mut self) {
        (self.0.iter_mut()).for_each(|lane| lane.place = Place::GROUP);
    }

    /// Puts this recorder's lane first, or else the one that has gone unused for longest.
    fn bring_forward(&mut self, place: Place) -> bool {
        let known = self.0.iter().position(|lane| lane.place == place);
        self.0[..=known.unwrap_or(2)].rotate_right(1);
        known.is_some()
    }
}

impl Current {
    /// Notes the surroundings of a scope that is about to go on the stack.
    pub(super) fn leave_lane(&mut self, place: Place, setting: &Setting) {
        let is_plain =
            |profiler: &Shared| !profiler.announces() && !profiler.config.pipeline_statistics;
        let Some(session) = self.sessions.ambient().filter(|&ambient| {
            place.kind.records_work()
                && !setting.names_profiler
                && self.sessions[ambient]
                    .profiler
                    .as_deref()
                    .is_some_and(is_plain)
        }) else {
            return;
        };
        let is_known = self.lanes.bring_forward(place);
        let lane = &mut self.lanes.0[0];
        (lane.place, lane.session, lane.encoder) = (place, session, setting.kin.encoder);
        (lane.run_key, lane.pass, lane.multiview) =
            (setting.run_key, setting.pass, setting.multiview);
        if !setting.kin.nested {
            lane.base = Some(self.stack.last().map_or(0, |top| top.lineage.id));
            (lane.above, lane.covered) = (setting.above, setting.covered);
            lane.ancestors.clone_from(&self.ancestors);
        } else if !is_known {
            lane.base = None;
        }
    }

    /// `None`, with the scope left as it was, if it has to go the full way.
    #[inline(always)]
    pub(super) fn open_in_lane<C: Commands>(
        &mut self,
        commands: &mut C,
        scope: &mut Scope,
        opened: &mut Opened,
    ) -> Option<()> {
        let place = commands.place();
        if !place.kind.records_work() || scope.profiler.is_some() || scope.detached {
            return None;
        }
        if self.lanes.0[0].place != place {
            self.lanes.0.iter().find(|lane| lane.place == place)?;
            self.lanes.bring_forward(place);
        }
        let lane = &self.lanes.0[0];
        let session = &mut self.sessions[lane.session];
        let profiler = session.profiler.as_deref()?;
        let (above, covered, ancestors) = match self.stack.last() {
            Some(top) if top.place == place => {
                let is_plain =
                    top.labelled && !top.names_profiler && top.lineage.profiler == session.id;
                is_plain.then_some((&top.lineage, top.covers, &[][..]))?
            }
            top => (lane.base == Some(top.map_or(0, |top| top.lineage.id))).then_some((
                &lane.above,
                lane.covered,
                &lane.ancestors[..],
            ))?,
        };
        let driver = profiler
            .driver_as()
            .filter(|driver| commands.belongs_to(driver))?;
        let style = commands.label_style(Some(driver));
        let is_shallow = above.below < profiler.config.max_depth
            && self.stack.len() < DEFAULT_MAX_DEPTH as usize;
        if style.nesting != Nesting::Plain || !is_shallow {
            return None;
        }
        let (stride, shown) = match wants_time(above, covered, profiler, Shown::Whole) {
            Ok(shown) => match commands.timestamp_slots(driver, lane.multiview) {
                Err(Timing::Unsupported) if place.kind == Kind::Encoder => return None,
                stride => (stride, shown),
            },
            Err(reason) => (Err(reason), Shown::Whole),
        };

        let category = scope.category.or(above.category);
        let (fixed, formatted) = match scope.name.as_ref()? {
            Name::Fixed(name) => (Some(*name), ""),
            Name::Formatted(name) => (None, name.as_str()),
        };
        let known = self.sites.get(scope.location, fixed, category);
        let (is_plain, len, hash) = match fixed {
            Some(name) => (known.is_plain, name.len(), known.site.name_hash),
            None => {
                let fits = formatted.len() <= tape::MAX_NAME_LEN;
                (
                    fits && sites::is_plain(formatted),
                    formatted.len(),
                    hash_name(formatted),
                )
            }
        };
        if !is_plain || len > profiler.config.max_name_len {
            return None;
        }

        let words = tape::words_needed(
            scope.bytes.is_some() || scope.items.is_some(),
            formatted.len(),
        );
        let owners = (above.heir, lane.pass);
        let run = session.runs.iter_mut().rfind(|run| run.key == lane.run_key);
        let Some(run) = run.filter(|run| self.reel.has_room(&run.cursor, owners, words)) else {
            self.wanted_room = Some((owners, words));
            return None;
        };
        let plan = match stride {
            Ok(stride) => (run.take_slots(profiler, QueryKind::Timestamp, 2 * stride))
                .map_or_else(Plan::Untimed, |slot| Plan::Measure { slot, stride }),
            Err(reason) => Plan::Untimed(reason),
        };

        let color = (scope.color).unwrap_or_else(|| above.child_color(category, Some(profiler)));
        let (id, spot) = (self.ids.next(), run.cursor.next);
        (run.cursor.next.word, run.cursor.scopes) = (spot.word + words, run.cursor.scopes + 1);
        let (parent, parent_path) = above.parent_in(session.id);
        let entry = Entry {
            site: known.site.number,
            color,
            plan,
            shown,
            covered,
            id,
            parent: parent.map_or(0, u64::from),
            parent_path,
            start: self.ticker.now(),
            bytes: scope.bytes,
            items: scope.items,
        };
        self.reel.tape.as_ref()?.write(spot.word, &entry, formatted);
        let (above, mut name) = (*above, scope.name.take()?);

        for &index in ancestors.iter().rev() {
            self.stack[index].push_label(commands, style, &mut self.spare_names);
        }
        let label = match &mut name {
            Name::Fixed(_) => &mut known.label,
            Name::Formatted(name) => name,
        };
        commands.push_label(label, color, style);
        let mut end_slot = None;
        if let Plan::Measure { slot, stride } = plan {
            commands.write_timestamp(driver, slot);
            end_slot = Some(slot + stride);
        }

        (opened.id, opened.profiler, opened.place) = (id, session.id, place);
        (opened.end_slot, opened.labels, opened.is_taped) =
            (end_slot, ancestors.len() as u32 + 1, true);
        self.sequence += 1;
        // Room first, so that the frame is built in place.
        self.stack.extend(std::iter::once_with(|| Frame {
            parent: above.id,
            lineage: Lineage {
                id,
                profiler: session.id,
                below: above.below + 1,
                category,
                path: path_key(parent_path, hash),
                ..above
            },
            sequence: self.sequence,
            place,
            encoder: lane.encoder,
            name,
            color,
            labelled: true,
            covers: covered || end_slot.is_some(),
            names_profiler: false,
            is_copy: false,
            run: run.id,
            end_slot,
            capture: None,
            taped: Some((lane.session, spot)),
        }));
        Some(())
    }

    /// Gives the first lane's run the room on the tape that `open_in_lane` found it to lack.
    #[cold]
    pub(super) fn widen_lane<C: Commands>(&mut self, commands: &mut C) -> Option<()> {
        let (owners, words) = self.wanted_room.take()?;
        let lane = &mut self.lanes.0[0];
        let session = &mut self.sessions[lane.session];
        let run = session.run_on(commands, lane.run_key)?;
        let run = &mut session.runs[run];
        lane.run_key = run.key;
        let reservation = Reservation {
            run: run.id?.get(),
            heir: owners.0,
            pass: owners.1,
            previous: run.cursor.scopes,
            stretch: self
                .reel
                .reserve(&mut run.cursor, owners, words, self.ids.next()),
        };
        session.reserve(reservation);
        Some(())
    }

    /// `None`, with nothing done, unless the scope is the innermost and its tape is still at hand.
    #[inline(always)]
    pub(super) fn close_in_lane<C: Commands>(&mut self, commands: &mut C, id: u64) -> Option<()> {
        let top = self.stack.last_mut()?;
        let (session, spot) = top.taped?;
        if top.lineage.id != id || spot.tape != self.reel.number || commands.obstacle().is_some() {
            return None;
        }
        let session = &mut self.sessions[session];
        let profiler = session
            .profiler
            .as_deref()
            .filter(|it| it.id == top.lineage.profiler)?;
        if let Some(slot) = top.end_slot {
            commands.write_timestamp(profiler.driver_as()?, slot);
        }
        self.reel.tape.as_ref()?.close(spot.word, self.ticker.now());
        // Scopes inside it may have gone the full way.
        session.hand_over();
        if let Name::Formatted(name) = &mut top.name {
            let name = std::mem::take(name);
            self.recycle_name(name);
        }
        self.stack.truncate(self.stack.len() - 1);
        if self.stack.is_empty() {
            self.sessions.release_unused();
        }
        Some(())
    }
}

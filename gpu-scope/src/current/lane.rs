//! The quick way to open and close a scope.
//!
//! A scope on a recorder works out its surroundings, and starts a lane with them. Its siblings, and
//! the scopes inside them on the same recorder, take those as given. They go on the tape, and stay
//! off the stack. Anything else that the thread does first ends the lane, which puts them there.

use std::num::NonZeroU64;

use super::{
    Current, Opened,
    frame::{Frame, Lineage},
    reel::Spot,
    setting::{Setting, wants_time},
    sites,
};
use crate::{
    Color, Level, Scope, Timing, level,
    profiler::{
        DEFAULT_MAX_DEPTH,
        driver::QueryKind,
        inbox::{Plan, Reservation, Shown},
        rolling::{hash_name, path_key},
        tape::{self, Entry},
    },
    recorder::{Commands, Kind, Nesting, Place},
    scope::Name,
};

/// A deeper scope starts another lane.
const MAX_LEVELS: usize = 16;

pub(super) struct Lane {
    /// That of a group, while there is no lane.
    place: Place,
    level: Level,
    /// Indices of the session, and of the run in it.
    session: usize,
    run: usize,
    encoder: u64,
    multiview: Option<bool>,
    sequence: u64,
    above: Lineage,
    /// Why its scopes have no time, if that does not depend on the recorder.
    untimed: Option<Timing>,
    shown: Shown,
    /// What is said above holds for this many levels.
    levels: usize,
    /// What its outermost scopes are in.
    base: Heritage,
    /// The first `depth` are open. The rest are kept, so that a step is written in place.
    steps: Vec<Step>,
    depth: usize,
}

/// The part of a lineage that differs within a lane.
#[derive(Clone, Copy, Default)]
struct Heritage {
    id: u64,
    path: u64,
    category: Option<&'static str>,
    covers: bool,
}

/// An open scope.
struct Step {
    heritage: Heritage,
    name: Name,
    color: Color,
    /// `None` also if its label writes the timestamps.
    end_slot: Option<u32>,
    word: usize,
}

impl Default for Lane {
    fn default() -> Self {
        Self {
            place: Place::GROUP,
            level: Level::Off,
            session: 0,
            run: 0,
            encoder: 0,
            multiview: None,
            sequence: 0,
            above: Lineage::default(),
            untimed: None,
            shown: Shown::Whole,
            levels: 0,
            base: Heritage::default(),
            steps: Vec::new(),
            depth: 0,
        }
    }
}

impl Step {
    const BLANK: Self = Self {
        heritage: Heritage {
            id: 0,
            path: 0,
            category: None,
            covers: false,
        },
        name: Name::Fixed(""),
        color: Color::rgb(0, 0, 0),
        end_slot: None,
        word: 0,
    };
}

impl Lane {
    #[inline]
    fn innermost(&self) -> Option<&Step> {
        self.steps.get(self.depth.wrapping_sub(1))
    }

    /// Whether a scope is open on this encoder that has no use for the times of its passes.
    #[inline]
    pub fn needs_no_passes_on(&self, encoder: u64) -> bool {
        let place = Place {
            kind: Kind::Encoder,
            key: encoder,
        };
        let is_content = |step: &Step| step.heritage.covers || self.above.heir == 0;
        self.place == place && !self.above.captured && self.innermost().is_some_and(is_content)
    }
}

impl Current {
    /// Starts a lane with room for this scope, unless the scope has to go through the log.
    pub(super) fn start_lane<C: Commands>(
        &mut self,
        commands: &mut C,
        scope: &Scope,
        setting: &Setting,
    ) -> Option<()> {
        let (place, above) = (commands.place(), setting.above);
        let is_usual = place.kind.records_work() && !scope.detached && !setting.names_profiler;
        // Only the first scope on a recorder ties it to a capture.
        let index = setting
            .session
            .filter(|_| is_usual && (setting.kin.nested || !above.captured))?;
        let is_ambient = self.sessions.ambient() == Some(index);
        let session = &mut self.sessions[index];
        let profiler = session.profiler.as_deref().filter(|_| is_ambient)?;
        let driver = (profiler.driver_as()).filter(|driver| commands.belongs_to(driver))?;
        let (level, config) = (level(), &profiler.config);
        let wanted = wants_time(&above, setting.covered, profiler, Shown::Whole);
        let derives = wanted.is_ok()
            && place.kind == Kind::Encoder
            && commands.timestamp_slots(driver, None) == Err(Timing::Unsupported);
        let is_plain = commands.label_style(Some(driver)).nesting == Nesting::Plain;
        if derives || !is_plain || profiler.announces() || config.pipeline_statistics {
            return None;
        }
        let deepest = match wanted {
            Ok(Shown::Whole) => config.max_timer_depth.min(config.max_depth),
            Ok(_) => above.below + 1,
            Err(_) => config.max_depth,
        };
        let room = (DEFAULT_MAX_DEPTH as usize)
            .saturating_sub(self.stack.len())
            .min(MAX_LEVELS);
        let levels = room.min(deepest.saturating_sub(above.below) as usize);
        let name_len = match scope.name.as_ref()? {
            Name::Fixed(_) => 0,
            Name::Formatted(name) => name.len(),
        };
        if levels == 0 || name_len > tape::MAX_NAME_LEN {
            return None;
        }

        let run = session.run_on(commands, setting.run_key)?;
        let words = tape::words_needed(scope.bytes.or(scope.items).is_some(), name_len);
        let (open_run, owners) = (&mut session.runs[run], (above.heir, setting.pass));
        if !self.reel.has_room(&open_run.cursor, owners, words) {
            let reservation = Reservation {
                run: open_run.id?.get(),
                heir: above.heir,
                pass: setting.pass,
                previous: open_run.cursor.scopes,
                stretch: (self.reel).reserve(&mut open_run.cursor, owners, words, self.ids.next()),
            };
            session.reserve(reservation);
        }
        // Another thread may hold a scope around this one, and compare its start.
        self.ticker.exact();
        let mut steps = std::mem::take(&mut self.lane.steps);
        if steps.len() < levels {
            steps.resize_with(levels, || Step::BLANK);
        }
        let (parent, path) = above.parent_in(session.id);
        self.lane = Lane {
            place,
            level,
            session: index,
            run,
            encoder: setting.kin.encoder,
            multiview: setting.multiview,
            sequence: self.next_in_sequence(),
            above,
            untimed: wanted.err(),
            shown: wanted.unwrap_or(Shown::Whole),
            levels,
            base: Heritage {
                id: parent.map_or(0, NonZeroU64::get),
                path,
                category: above.category,
                covers: setting.covered,
            },
            steps,
            depth: 0,
        };
        Some(())
    }

    /// `None`, with the scope left as it was, if the lane does not suit it.
    #[inline(always)]
    pub(super) fn open_in_lane<C: Commands>(
        &mut self,
        commands: &mut C,
        scope: &mut Scope,
        opened: &mut Opened,
    ) -> Option<()> {
        let (lane, place) = (&mut self.lane, commands.place());
        let depth = lane.depth;
        let is_usual = scope.profiler.is_none() && !scope.detached;
        if lane.place != place || depth >= lane.levels || lane.level != level() || !is_usual {
            return None;
        }
        let session = &mut self.sessions[lane.session];
        let (profiler, run) = (
            session.profiler.as_deref()?,
            session.runs.get_mut(lane.run)?,
        );
        let driver = profiler.driver_as()?;
        let style = commands.label_style(Some(driver));
        let above = *lane.innermost().map_or(&lane.base, |step| &step.heritage);
        let category = scope.category.or(above.category);
        let (fixed, formatted) = match scope.name.as_ref()? {
            Name::Fixed(name) => (Some(*name), ""),
            Name::Formatted(name) => (None, name.as_str()),
        };
        let known = self.sites.get(scope.location, fixed, category)?;
        let (len, hash) = match fixed {
            Some(_) => (known.plain_len, known.site.name_hash),
            None => (sites::plain_len(formatted), hash_name(formatted)),
        };
        let (bytes, items, word) = (scope.bytes, scope.items, run.cursor.next.word);
        let words = tape::words_needed(bytes.or(items).is_some(), formatted.len());
        let fits = formatted.len() <= tape::MAX_NAME_LEN && word + words <= run.cursor.end;
        if !fits || len > profiler.config.max_name_len || style.nesting != Nesting::Plain {
            return None;
        }

        (run.cursor.next.word, run.cursor.scopes) = (word + words, run.cursor.scopes + 1);
        let stride = match lane.untimed {
            Some(reason) => Err(reason),
            None => commands.timestamp_slots(driver, lane.multiview),
        };
        let plan = match stride {
            Ok(stride) => (run.take_slots(profiler, QueryKind::Timestamp, 2 * stride))
                .map_or_else(Plan::Untimed, |slot| Plan::Measure { slot, stride }),
            Err(reason) => Plan::Untimed(reason),
        };
        let below = lane.above.below + depth as u32;
        let color = (scope.color).unwrap_or_else(|| known.color_at(below, profiler));
        let id = self.ids.next();
        let entry = Entry {
            site: known.site.number,
            color,
            plan,
            shown: lane.shown,
            covered: above.covers,
            id,
            parent: above.id,
            parent_path: above.path,
            start: self.ticker.now(),
            bytes,
            items,
        };
        self.reel.tape.write(word, &entry, formatted);

        let mut labels = 1;
        if depth == 0 && !self.ancestors.is_empty() {
            for &index in self.ancestors.iter().rev() {
                self.stack[index].push_label(commands, style, &mut self.spare_names);
                labels += 1;
            }
        }
        let label = match scope.name.as_mut()? {
            Name::Fixed(_) => &mut known.label,
            Name::Formatted(name) => name,
        };
        let mut end_slot = None;
        match plan {
            Plan::Measure { slot, stride: 1 }
                if commands.push_timed_label(driver, label, color, slot) => {}
            Plan::Measure { slot, stride } => {
                commands.push_label(label, color, style);
                commands.write_timestamp(driver, slot);
                end_slot = Some(slot + stride);
            }
            _ => commands.push_label(label, color, style),
        }
        (opened.id, opened.profiler, opened.place) = (id, session.id, place);
        (opened.end_slot, opened.labels, opened.is_taped) = (end_slot, labels, true);
        let step = lane.steps.get_mut(depth)?;
        step.heritage = Heritage {
            id,
            path: path_key(above.path, hash),
            category,
            covers: above.covers || matches!(plan, Plan::Measure { .. }),
        };
        (step.color, step.end_slot, step.word, lane.depth) = (color, end_slot, word, depth + 1);
        step.name = scope.name.take()?;
        Some(())
    }

    /// `None`, with nothing done, unless the scope is the lane's innermost.
    #[inline(always)]
    pub(super) fn close_in_lane<C: Commands>(&mut self, commands: &mut C, id: u64) -> Option<()> {
        let lane = &mut self.lane;
        let step = (lane.steps.get_mut(lane.depth.wrapping_sub(1)))
            .filter(|step| step.heritage.id == id)?;
        if commands.place() != lane.place || commands.obstacle().is_some() {
            return None;
        }
        if let Some(slot) = step.end_slot {
            let profiler = self.sessions[lane.session].profiler.as_deref()?;
            commands.write_timestamp(profiler.driver_as()?, slot);
        }
        self.reel.tape.close(step.word, self.ticker.now());
        lane.depth -= 1;
        if let Name::Formatted(name) = &mut step.name {
            let name = std::mem::take(name);
            self.recycle_name(name);
        }
        Some(())
    }

    #[inline]
    pub(super) fn end_lane(&mut self) {
        if self.lane.depth > 0 {
            self.stack_steps();
        }
        (self.lane.place, self.lane.levels) = (Place::GROUP, 0);
    }

    fn stack_steps(&mut self) {
        let (lane, tape) = (&mut self.lane, self.reel.number);
        let session = &self.sessions[lane.session];
        let mut above = lane.above;
        for step in lane.steps.iter_mut().take(std::mem::take(&mut lane.depth)) {
            let lineage = Lineage {
                id: step.heritage.id,
                profiler: session.id,
                below: above.below + 1,
                category: step.heritage.category,
                path: step.heritage.path,
                ..above
            };
            self.stack.push(Frame {
                parent: std::mem::replace(&mut above, lineage).id,
                lineage,
                sequence: lane.sequence,
                place: lane.place,
                encoder: lane.encoder,
                name: std::mem::replace(&mut step.name, Name::Fixed("")),
                color: step.color,
                labelled: true,
                covers: step.heritage.covers,
                names_profiler: false,
                is_copy: false,
                run: session.runs.get(lane.run).and_then(|run| run.id),
                end_slot: step.end_slot,
                capture: None,
                taped: Some(Spot {
                    tape,
                    word: step.word,
                }),
            });
        }
    }
}

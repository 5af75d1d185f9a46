//! Passes whose descriptor goes through our hands.
//!
//! Their beginning takes three steps: the encoder is noted, if it can be seen; the descriptor gets
//! its label and timestamp writes; the new pass takes the token. Nobody sees a pass end.

use std::{collections::VecDeque, num::NonZeroU64, panic::Location};

use super::{
    Current,
    announce::announce,
    frame::{self, Lineage},
    open::Timer,
    session::Session,
    setting::{Setting, wants_time},
    with, with_lane,
};
use crate::{
    Color, Scope, Timing,
    capture::Capture,
    lock::Lock,
    profiler::{
        Shared,
        driver::QueryKind,
        inbox::{Opening, Plan, Shown},
        rolling::{hash_name, path_key},
        run::Token,
    },
    recorder::{Commands, KeyPin, Kind, Place},
};

const MAX_KNOWN: usize = 16;

/// Calls that took a wgpu descriptor but returned no pass that we know, so nothing tells its fate.
static OPAQUE_CALLS: Lock<Vec<&'static Location<'static>>> = Lock::new(Vec::new());

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct KnownPass {
    key: u64,
    pub encoder: u64,
    pub run_key: u64,
    pub sequence: u64,
    /// `None` for an unlabelled pass, which is no scope.
    pub lineage: Option<Lineage>,
    pub measured: bool,
    pub multiview: bool,
}

/// A session's index, and what goes into its log.
type Entry = (usize, Opening, String);

#[derive(Default)]
struct Beginning {
    pass: KnownPass,
    entry: Option<Entry>,
    run_token: Option<Token>,
    capture_token: Option<Token>,
    count_token: Option<Token>,
}

#[derive(Default)]
pub(super) struct Passes {
    /// The latest ones, oldest first.
    known: VecDeque<KnownPass>,
    encoder: Option<(u64, KeyPin)>,
    beginning: Option<Beginning>,
    has_opaque_calls: bool,
}

impl Passes {
    #[inline]
    pub fn find(&self, place: Place) -> Option<&KnownPass> {
        let mut known = self.known.iter().filter(|_| place.kind == Kind::Pass);
        known.rfind(|pass| pass.key == place.key)
    }
}

/// What the core needs to know of a descriptor.
pub(crate) struct Request<'a> {
    pub label: Option<&'a str>,
    pub has_timestamp_writes: bool,
    pub multiview: bool,
    pub location: &'static Location<'static>,
}

/// How a back end fills a descriptor in.
pub(crate) trait Filler {
    type Driver: std::any::Any;

    /// Adds to the label: the ancestors that a debugger would not show, then the pass itself.
    fn add_label(&mut self, driver: Option<&Self::Driver>, name: &str, color: Color);

    fn set_timestamps(&mut self, driver: &Self::Driver, slot: u32);

    /// Whether pipeline statistics can be had for a whole pass.
    fn can_count(_driver: &Self::Driver) -> bool {
        false
    }

    /// Has the pass with this first timestamp counted, while the result lives.
    fn count(_: &Self::Driver, _timestamp: u32, _statistics: u32) -> Option<Box<dyn Send + Sync>> {
        None
    }
}

pub(crate) fn expect_on(encoder: &impl Commands) {
    with_lane(|current| current.passes.encoder = Some((encoder.place().key, encoder.pin_key())));
}

/// False if the descriptor is to stay as it is.
pub(crate) fn prepare(request: &Request<'_>, filler: &mut impl Filler) -> bool {
    with_lane(|current| current.prepare_pass(request, filler))
        .flatten()
        .is_some()
}

pub(crate) fn begin<C: Commands>(pass: &mut C) {
    with_lane(|current| {
        current.passes.encoder = None;
        let Some(beginning) = current.passes.beginning.take() else {
            return;
        };
        for token in [
            beginning.run_token,
            beginning.capture_token,
            beginning.count_token,
        ]
        .into_iter()
        .flatten()
        {
            pass.watch(token);
        }
        if current.passes.known.len() == MAX_KNOWN {
            current.passes.known.pop_front();
        }
        current.passes.known.push_back(KnownPass {
            key: pass.place().key,
            ..beginning.pass
        });
        current.log_pass(beginning.entry);
    });
}

/// Ends the three steps when no pass came of them.
pub(crate) fn abandon() {
    with(|current| {
        current.passes.encoder = None;
        let Some(mut beginning) = current.passes.beginning.take() else {
            return;
        };
        let run = beginning.run_token.as_ref().and_then(Token::run);
        if let (Some(run), Some((index, opening, _))) = (run, &mut beginning.entry) {
            run.forfeit_slots();
            current.sessions[*index]
                .runs
                .retain(|open| open.id != NonZeroU64::new(run.id));
            (opening.run, opening.plan) = (None, Plan::Untimed(Timing::Unreadable));
            if !std::thread::panicking() {
                current.passes.has_opaque_calls = true;
                let mut calls = OPAQUE_CALLS.lock();
                if !calls.contains(&opening.location) {
                    calls.push(opening.location);
                }
            }
        }
        current.log_pass(beginning.entry);
    });
}

impl Current {
    fn prepare_pass<F: Filler>(&mut self, request: &Request<'_>, filler: &mut F) -> Option<()> {
        // An engine's `begin_render_pass` hands a descriptor that is filled already on to wgpu's.
        if self.passes.beginning.is_some() {
            return None;
        }
        let (encoder, pin) = self.passes.encoder.take().unzip();
        let (id, sequence) = (self.ids.next(), self.next_in_sequence());
        let label = request.label.filter(|label| !label.is_empty());
        // The usual case: an unlabelled pass in a scope that has no use for its time.
        if let Some(encoder) =
            encoder.filter(|&it| label.is_none() && self.lane.needs_no_passes_on(it))
        {
            let pass = KnownPass {
                key: id,
                encoder,
                run_key: encoder,
                sequence,
                lineage: None,
                measured: false,
                multiview: request.multiview,
            };
            self.passes.beginning = Some(Beginning {
                pass,
                ..Beginning::default()
            });
            return Some(());
        }
        self.end_lane();
        // Until the pass exists, the scope's id stands in for its key.
        let place = Place {
            kind: Kind::Pass,
            key: id,
        };
        let mut setting = self.setting(place, encoder, &Scope::with_name(None, request.location));
        if !self.admit(place, &mut setting) {
            return None;
        }
        let shown = if label.is_some() {
            Shown::Whole
        } else {
            Shown::Not
        };
        let is_opaque =
            self.passes.has_opaque_calls && OPAQUE_CALLS.lock().contains(&request.location);
        let mut run_token = None;
        let mut session = setting.session.map(|index| &mut self.sessions[index]);
        let run_key = (encoder.unwrap_or(id), pin.flatten());
        let timer = session.as_mut().map(|session| match is_opaque {
            true => Timer::none(Timing::Unreadable, shown),
            false => plan::<F>(session, &setting, request, shown, run_key, &mut run_token),
        });

        let counted =
            (session.as_mut().zip(timer)).and_then(|(session, timer)| count::<F>(session, timer));
        let (statistics_slot, count_token) = counted.unzip();

        let session = session.as_deref();
        let profiler = session.and_then(|session| session.profiler.as_deref());
        let driver = profiler.and_then(Shared::driver_as::<F::Driver>);
        frame::unseen_ancestors(&self.stack, setting.kin, 0, &mut self.ancestors);
        for &index in self.ancestors.iter().rev() {
            filler.add_label(
                driver,
                self.stack[index].name.as_str(),
                self.stack[index].color,
            );
        }
        let color = setting.above.child_color(setting.above.category, profiler);
        let mut name = self.spare_names.pop().unwrap_or_default();
        label.unwrap_or_default().clone_into(&mut name);
        let mut capture = None;
        if label.is_some() {
            frame::tidy_name(&mut name, profiler);
            filler.add_label(driver, &name, color);
            capture = Capture::start_if_named(&name, profiler);
        }
        let captured = setting.above.captured || capture.is_some();
        let capture_token = captured.then(Capture::active).flatten().map(Token::keeping);
        if profiler.is_some_and(Shared::announces) {
            announce(session, &self.stack, &setting, (id, &name), timer);
        }
        let plan = timer.map(|timer| timer.plan);
        if let (Some(Plan::Measure { slot, .. }), Some(driver)) = (plan, driver) {
            filler.set_timestamps(driver, slot);
        }

        let profiler = session.map_or(0, |session| session.id);
        let (parent, parent_path) = setting.above.parent_in(profiler);
        let lineage = Lineage {
            id,
            profiler,
            path: path_key(parent_path, hash_name(&name)),
            below: setting.above.below + 1,
            captured,
            ..setting.above
        };
        // An unlabelled pass matters only to a scope that derives its time.
        let matters =
            |timer: &Timer| label.is_some() || timer.plan != Plan::Untimed(Timing::BelowTimerDepth);
        let opening = session
            .zip(timer.filter(matters))
            .map(|(session, timer)| Opening {
                id,
                parent,
                heir: setting.above.heir,
                parent_path,
                name: 0..0,
                location: request.location,
                category: setting.above.category,
                color,
                bytes: None,
                items: None,
                start: self.ticker.exact(),
                end: None,
                run: timer.run.and_then(|index| session.runs[index].id),
                plan: timer.plan,
                statistics_slot,
                shown: timer.shown,
                covered: setting.covered,
                is_pass: true,
            });
        let entry = match setting.session.zip(opening) {
            Some((index, opening)) => Some((index, opening, name)),
            None => {
                self.recycle_name(name);
                None
            }
        };
        let pass = KnownPass {
            key: id,
            encoder: setting.kin.encoder,
            run_key: encoder.unwrap_or(id),
            sequence,
            lineage: label.map(|_| lineage),
            measured: label.is_some() && matches!(plan, Some(Plan::Measure { .. })),
            multiview: request.multiview,
        };
        self.passes.beginning = Some(Beginning {
            pass,
            entry,
            run_token,
            capture_token,
            count_token,
        });
        Some(())
    }

    fn log_pass(&mut self, entry: Option<Entry>) {
        if let Some((index, opening, name)) = entry {
            let session = &mut self.sessions[index];
            let opening = Opening {
                name: session.add_name(&name),
                end: Some(self.ticker.now()),
                ..opening
            };
            session.open(opening);
            session.hand_over();
            self.recycle_name(name);
        }
    }
}

fn plan<F: Filler>(
    session: &mut Session,
    setting: &Setting,
    request: &Request<'_>,
    shown: Shown,
    (run_key, pin): (u64, KeyPin),
    token: &mut Option<Token>,
) -> Timer {
    let run_of = |session: &mut Session| {
        session.find_run(run_key).or_else(|| {
            let (index, new) = session.start_run(run_key, pin)?;
            *token = Some(new);
            Some(index)
        })
    };
    let Some(profiler) = session.profiler.as_deref() else {
        return Timer::none(Timing::LabelsOnly, shown);
    };
    let shown = match wants_time(&setting.above, setting.covered, profiler, shown) {
        Ok(shown) => shown,
        Err(Timing::BelowTimerDepth)
            if profiler.driver_as().is_some_and(F::can_count) && shown == Shown::Not =>
        {
            shown
        }
        Err(reason) => {
            // Scopes on a tape come in with their run, and the pass has to end after them.
            let waits = shown == Shown::Whole
                && !profiler.announces()
                && profiler.driver_as::<F::Driver>().is_some();
            return Timer {
                run: waits.then(|| run_of(session)).flatten(),
                ..Timer::none(reason, shown)
            };
        }
    };
    if profiler.driver_as::<F::Driver>().is_none() {
        return Timer::none(Timing::OtherDevice, shown);
    }
    let can_time = profiler
        .driver
        .facts()
        .capabilities
        .pass_timers
        .is_available();
    let run = run_of(session);
    let plan = match (run, session.profiler.as_deref()) {
        _ if request.has_timestamp_writes => Plan::Untimed(Timing::OwnTimestamps),
        (Some(run), Some(profiler)) if can_time => session.runs[run]
            .take_slots(profiler, QueryKind::Timestamp, 2)
            .map_or_else(Plan::Untimed, |slot| Plan::Measure { slot, stride: 1 }),
        _ => Plan::Untimed(Timing::Unsupported),
    };
    Timer { plan, shown, run }
}

/// The slot for its statistics, and what the pass has to keep for them.
fn count<F: Filler>(session: &mut Session, timer: Timer) -> Option<(u32, Token)> {
    let profiler = session.profiler.as_deref()?;
    let driver = profiler.driver_as().filter(|driver| F::can_count(driver))?;
    let Plan::Measure { slot, .. } = timer.plan else {
        return None;
    };
    let run = &mut session.runs[timer.run?];
    let statistics = run.take_slots(profiler, QueryKind::Statistics, 1).ok()?;
    // The run last, so that its slots are lent again only when the count has let go of them.
    let kept = (F::count(driver, slot, statistics)?, run.run.upgrade()?);
    Some((statistics, Token::keeping(kept)))
}

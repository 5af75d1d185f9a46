//! Passes whose descriptor goes through our hands.
//!
//! Such a pass begins in three steps. `expect_on` notes the encoder, if that can be seen. `prepare`
//! gives the descriptor its label and timestamp writes. `begin` hands the tokens to the new pass,
//! or `abandon` says that no pass came of it. Nobody sees a pass end.

use std::{any::Any, collections::VecDeque, panic::Location, sync::Arc};

use super::{
    Commands, Current, Key, KeyPin, Name, Options, Place,
    draft::Draft,
    open::announce,
    rules::{self, Lineage},
    stack::OpenScope,
    surroundings::{Surroundings, Timer},
    with, with_fast_path,
};
use crate::{
    Color, Timing,
    capture::Capture,
    gpu::QueryKind,
    hub::{Hub, Token},
    journal::{Closing, Event, Opening, Plan, Shown, Ties},
    lock::Lock,
};

const MAX_KNOWN: usize = 16;

/// Calls that took a wgpu descriptor but returned no pass that we know, so nothing tells its fate.
static OPAQUE_CALLS: Lock<Vec<&'static Location<'static>>> = Lock::new(Vec::new());

/// What the core needs to know of a descriptor.
pub(crate) struct Descriptor<'a> {
    /// Not empty.
    pub label: Option<&'a str>,
    pub has_timestamp_writes: bool,
    pub is_multiview: bool,
    pub location: &'static Location<'static>,
}

/// How a back end fills a descriptor in.
pub(crate) trait Filler {
    type Driver: Any;

    /// Adds to the label: first the ancestors that a debugger would not show, then the pass itself.
    fn add_label(&mut self, driver: Option<&Self::Driver>, name: &str, color: Color);

    fn set_timestamps(&mut self, driver: &Self::Driver, slot: u32);

    /// Whether pipeline statistics can be had for a whole pass.
    fn can_count(driver: &Self::Driver) -> bool;

    /// Has the pass with this first timestamp counted, while the result lives.
    fn count(_: &Self::Driver, timestamp: u32, statistics: u32) -> Option<Box<dyn Send + Sync>>;
}

/// What the scopes in a pass need to know of it.
#[derive(Clone, Copy, Debug)]
pub(super) struct KnownPass {
    number: u64,
    pub encoder: Option<Key>,
    pub run_key: Key,
    /// `None` for an unlabelled pass, which is no parent.
    pub lineage: Option<Lineage>,
    pub is_measured: bool,
    pub is_multiview: bool,
}

impl KnownPass {
    pub fn began_inside(&self, scope: &OpenScope) -> bool {
        scope.passes_before < self.number
    }
}

/// A pass between `prepare` and `begin`.
struct Prepared {
    pass: KnownPass,
    for_log: Option<ForLog>,
    /// If the pass has started its run.
    run_token: Option<Token>,
    other_tokens: [Option<Token>; 2],
}

struct ForLog {
    hub: Arc<Hub>,
    opening: Opening,
    ties: Ties,
    statistics_slot: Option<u32>,
    name: Name,
    location: &'static Location<'static>,
}

#[derive(Default)]
pub(super) struct Passes {
    /// The latest ones, oldest first.
    known: VecDeque<(Place, KnownPass)>,
    expected_on: Option<(Key, KeyPin)>,
    prepared: Option<Prepared>,
    has_opaque_calls: bool,
    begun: u64,
}

impl Passes {
    #[inline]
    pub fn begun(&self) -> u64 {
        self.begun
    }

    pub fn find(&self, place: Place) -> Option<KnownPass> {
        let mut known = self.known.iter();
        known.rfind(|(at, _)| *at == place).map(|&(_, pass)| pass)
    }
}

pub(crate) fn expect_on(encoder: &impl Commands) {
    let expected = encoder
        .place()
        .work_key()
        .map(|key| (key, encoder.pin_key()));
    with_fast_path(|_, current| current.passes.expected_on = expected);
}

/// False if the descriptor is to stay as it is.
pub(crate) fn prepare<F: Filler>(descriptor: &Descriptor<'_>, filler: &mut F) -> bool {
    let is_prepared = with_fast_path(|fast_path, current| {
        // An engine's `begin_render_pass` hands a descriptor that is filled already on to wgpu's.
        if current.passes.prepared.is_some() {
            return false;
        }
        let (encoder, pin) = current.passes.expected_on.take().unzip();
        // The usual pass is unlabelled, and in an ordinary scope whose label and time cover it.
        if let (Some(key), None) = (encoder, descriptor.label)
            && fast_path.serves(Place::Encoder(key), current)
            && let Some((_, open)) = fast_path.innermost(current)
            && !open.lineage.is_captured
            && !open.lineage.needs_times()
        {
            current.passes.prepared = Some(current.blank_pass(descriptor, encoder, key));
            return true;
        }
        fast_path.end();
        current.passes.prepared = current.prepare(descriptor, filler, encoder, pin.flatten());
        current.passes.prepared.is_some()
    });
    is_prepared == Some(true)
}

pub(crate) fn begin(pass: &mut impl Commands) {
    with_fast_path(|_, current| {
        current.passes.expected_on = None;
        let Some(prepared) = current.passes.prepared.take() else {
            return;
        };
        let tokens = prepared.other_tokens.into_iter().flatten();
        for token in prepared.run_token.into_iter().chain(tokens) {
            pass.watch(token);
        }
        if current.passes.known.len() == MAX_KNOWN {
            current.passes.known.pop_front();
        }
        current
            .passes
            .known
            .push_back((pass.place(), prepared.pass));
        if let Some(for_log) = prepared.for_log {
            current.log_pass(for_log);
        }
    });
}

pub(crate) fn abandon() {
    with(|current| {
        current.passes.expected_on = None;
        let Some(prepared) = current.passes.prepared.take() else {
            return;
        };
        let Some(mut for_log) = prepared.for_log else {
            return;
        };
        if let Some(run) = prepared.run_token.as_ref().and_then(Token::run) {
            run.forfeit_slots();
            current.runs.forget(run.id());
            for_log.ties.run = None;
            for_log.opening.plan = Plan::Untimed(Timing::Unreadable);
            if !std::thread::panicking() {
                current.passes.has_opaque_calls = true;
                let mut calls = OPAQUE_CALLS.lock();
                if !calls.contains(&for_log.location) {
                    calls.push(for_log.location);
                }
            }
        }
        current.log_pass(for_log);
    });
}

impl Current {
    fn blank_pass(
        &mut self,
        descriptor: &Descriptor<'_>,
        encoder: Option<Key>,
        run_key: Key,
    ) -> Prepared {
        self.passes.begun += 1;
        Prepared {
            pass: KnownPass {
                number: self.passes.begun,
                encoder,
                run_key,
                lineage: None,
                is_measured: false,
                is_multiview: descriptor.is_multiview,
            },
            for_log: None,
            run_token: None,
            other_tokens: [None, None],
        }
    }

    /// `None` if the pass is too deep.
    fn prepare<F: Filler>(
        &mut self,
        descriptor: &Descriptor<'_>,
        filler: &mut F,
        encoder: Option<Key>,
        pin: KeyPin,
    ) -> Option<Prepared> {
        // The pass does not exist yet, so an unused id stands in for its key.
        let own_key = Key(self.drafter.unused_id().0.get());
        let mut around = self.survey(Place::Pass(own_key), encoder, None);
        if !self.admit(&mut around) {
            return None;
        }
        let run_key = encoder.unwrap_or(own_key);
        let mut prepared = self.blank_pass(descriptor, around.kin.encoder, run_key);
        let driver = around.hub.as_deref().and_then(Hub::driver_as);
        for ancestor in self.labels.unseen_ancestors(&self.stack) {
            filler.add_label(driver, self.stack.name_of(ancestor), ancestor.color);
        }
        if around.above.is_captured {
            prepared.other_tokens[0] = Capture::active().map(Token::keeping);
        }
        // An unlabelled pass is no scope, and matters only for the time or counts of one around it.
        let is_needed = around.above.needs_times() || driver.is_some_and(F::can_count);
        if descriptor.label.is_none() && !is_needed {
            return Some(prepared);
        }

        if self.passes.has_opaque_calls && OPAQUE_CALLS.lock().contains(&descriptor.location) {
            around.run = Err(Timing::Unreadable);
        } else if let (Some(hub), Some(_)) = (&around.hub, driver) {
            let run = self.runs.find(hub, run_key).unwrap_or_else(|| {
                let (run, token) = self.runs.start(hub, run_key, pin);
                prepared.run_token = Some(token);
                run
            });
            self.join_run(&mut around, run);
        }
        self.open_pass(&around, descriptor, filler, &mut prepared);
        Some(prepared)
    }

    fn open_pass<F: Filler>(
        &mut self,
        around: &Surroundings,
        descriptor: &Descriptor<'_>,
        filler: &mut F,
        prepared: &mut Prepared,
    ) {
        let hub = around.hub.as_deref();
        let driver = hub.and_then(Hub::driver_as::<F::Driver>);
        let shown = descriptor.label.map_or(Shown::Not, |_| Shown::Whole);
        let (plan, shown) = rules::plan(around.place, &around.above, hub, shown, || {
            let Timer { run, hub, .. } = Timer::new(around.run, hub, driver)?;
            if descriptor.has_timestamp_writes {
                return Err(Timing::OwnTimestamps);
            }
            if !hub.facts().capabilities.pass_timers.is_available() {
                return Err(Timing::Unsupported);
            }
            Ok((self.runs.take_slots(run, hub, QueryKind::Timestamp, 2)?, 1))
        });
        let mut name = Name::Formatted(self.spare_names.take() + descriptor.label.unwrap_or(""));
        let options = Options::at(descriptor.location);
        let Draft { opening, child, .. } =
            self.drafter
                .draft(&around.above, hub, &options, &mut name, plan, shown);
        announce(&self.stack, around, &opening, name.as_str());
        if child.starts_capture {
            prepared.other_tokens[0] = Capture::active().map(Token::keeping);
            Capture::release();
        }
        if descriptor.label.is_some() {
            filler.add_label(driver, name.as_str(), opening.color);
            prepared.pass.lineage = Some(around.above.inherit(child));
            prepared.pass.is_measured = matches!(plan, Plan::Measure { .. });
        }
        let mut statistics_slot = None;
        if let (Plan::Measure { slot, .. }, Some(driver)) = (plan, driver) {
            filler.set_timestamps(driver, slot);
            if let Some((slot, token)) = self.count_pass::<F>(around, driver, slot) {
                statistics_slot = Some(slot);
                prepared.other_tokens[1] = Some(token);
            }
        }
        match around.hub.clone() {
            Some(hub) => {
                prepared.for_log = Some(ForLog {
                    hub,
                    opening,
                    ties: around.ties,
                    statistics_slot,
                    name,
                    location: descriptor.location,
                });
            }
            None => self.spare_names.recycle_name(&mut name),
        }
    }

    /// The slot for the pass's statistics, and what the pass has to keep for them.
    fn count_pass<F: Filler>(
        &mut self,
        around: &Surroundings,
        driver: &F::Driver,
        timestamp: u32,
    ) -> Option<(u32, Token)> {
        if !F::can_count(driver) {
            return None;
        }
        let (run, hub) = (around.run.ok()?, around.hub.as_deref()?);
        let slot = self
            .runs
            .take_slots(run, hub, QueryKind::Statistics, 1)
            .ok()?;
        // The run drops last, so that its slots are lent again only when the count has let go of them.
        let kept = (F::count(driver, timestamp, slot)?, self.runs.get(run)?);
        Some((slot, Token::keeping(kept)))
    }

    /// The pass closes at once. The scopes in it make its recording longer: see `Ties::pass`.
    fn log_pass(&mut self, mut pass: ForLog) {
        let opened = Event::Opened {
            opening: pass.opening,
            ties: pass.ties,
            thread: self.thread.get(),
            statistics_slot: pass.statistics_slot,
        };
        pass.hub.log(opened, pass.name.formatted());
        let closing = Closing {
            at: self.drafter.time(),
            failure: None,
        };
        pass.hub.log(Event::Closed(pass.opening.id, closing), "");
        self.spare_names.recycle_name(&mut pass.name);
    }
}

//! Passes whose descriptor goes through our hands.
//!
//! Such a pass begins in three steps. `expect_on` notes the encoder, if that can be seen. `prepare`
//! gives the descriptor its label and timestamp writes. `begin` hands the tokens to the new pass,
//! or `abandon` says that no pass came of it. Nobody sees a pass end.

use std::{any::Any, collections::VecDeque, panic::Location};

use super::{
    Commands, Current, Key, KeyPin, Name, Options, Place,
    open::announce,
    rules::{self, Lineage},
    stack::OpenScope,
    surroundings::{Surroundings, timer},
    with, with_fast_path,
};
use crate::{
    Color, Timing,
    capture::Capture,
    gpu::QueryKind,
    hub::{Hub, Token},
    journal::{Closing, LogItem, Logged, Plan, Shown},
};

const MAX_KNOWN: usize = 16;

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
    /// `None` for a pass that is not recorded.
    pub lineage: Option<Lineage>,
    is_labelled: bool,
    pub is_multiview: bool,
}

impl KnownPass {
    /// An unlabelled pass is no parent.
    pub fn as_parent(&self) -> Option<Lineage> {
        self.lineage.filter(|_| self.is_labelled)
    }

    pub fn began_inside(&self, scope: &OpenScope) -> bool {
        scope.passes_before < self.number
    }
}

/// A pass between `prepare` and `begin`.
struct Prepared {
    pass: KnownPass,
    location: &'static Location<'static>,
    /// If the pass has started its run.
    run_token: Option<Token>,
    capture_token: Option<Token>,
    statistics_token: Option<Token>,
}

#[derive(Default)]
pub(super) struct Passes {
    /// The latest ones, oldest first.
    known: VecDeque<(Place, KnownPass)>,
    expected_on: Option<(Key, KeyPin)>,
    prepared: Option<Prepared>,
    /// Calls that took a wgpu descriptor but returned no pass that we know, so nothing tells its fate.
    opaque_calls: Vec<&'static Location<'static>>,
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

    /// An unlabelled pass that needs nothing.
    fn blank(&mut self, descriptor: &Descriptor<'_>, encoder: Option<Key>, run: Key) -> Prepared {
        self.begun += 1;
        Prepared {
            pass: KnownPass {
                number: self.begun,
                encoder,
                run_key: run,
                lineage: None,
                is_labelled: descriptor.label.is_some(),
                is_multiview: descriptor.is_multiview,
            },
            location: descriptor.location,
            run_token: None,
            capture_token: None,
            statistics_token: None,
        }
    }

    fn take_prepared(&mut self) -> Option<Prepared> {
        self.expected_on = None;
        self.prepared.take()
    }
}

pub(crate) fn expect_on(encoder: &impl Commands) {
    let key = encoder.place().work_key();
    let expected = key.map(|key| (key, encoder.pin_key()));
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
        // In an ordinary scope, the surroundings are known and no pass is counted.
        if let (Some(key), None) = (encoder, descriptor.label)
            && fast_path.serves(Place::Encoder(key), current)
            && let Some((_, open)) = fast_path.innermost(current)
            && !rules::unlabelled_pass_matters(&open.lineage, false)
        {
            current.passes.prepared = Some(current.passes.blank(descriptor, encoder, key));
            return true;
        }
        fast_path.end();
        current.passes.prepared = current.prepare(descriptor, filler, encoder, pin.flatten());
        current.passes.prepared.is_some()
    });
    is_prepared == Some(true)
}

pub(crate) fn begin(pass: &mut impl Commands) {
    with_fast_path(|_, Current { passes, .. }| {
        let Some(prepared) = passes.take_prepared() else {
            return;
        };
        let tokens = [
            prepared.run_token,
            prepared.capture_token,
            prepared.statistics_token,
        ];
        for token in tokens.into_iter().flatten() {
            pass.watch(token);
        }
        if passes.known.len() == MAX_KNOWN {
            passes.known.pop_front();
        }
        passes.known.push_back((pass.place(), prepared.pass));
    });
}

pub(crate) fn abandon() {
    with(|current| {
        if let Some(prepared) = current.passes.take_prepared()
            && let Some(token) = prepared.run_token
            && let Some(run) = token.run()
        {
            run.forfeit_slots();
            current.runs.forget(run.id());
            token.fail(Timing::Unreadable);
            if !std::thread::panicking() {
                current.passes.opaque_calls.push(prepared.location);
            }
        }
    });
}

impl Current {
    /// `None` if the pass is too deep.
    fn prepare<F: Filler>(
        &mut self,
        descriptor: &Descriptor<'_>,
        filler: &mut F,
        encoder: Option<Key>,
        pin: KeyPin,
    ) -> Option<Prepared> {
        // The pass does not exist yet, so its number stands in for its key.
        let own_key = Key(self.passes.begun + 1);
        let mut around = self.survey(Place::Pass(own_key), encoder, None);
        let is_counted = around
            .hub()
            .and_then(Hub::driver_as)
            .is_some_and(F::can_count);
        let is_recorded =
            descriptor.label.is_some() || rules::unlabelled_pass_matters(&around.above, is_counted);
        // A pass that is not recorded anyway is no loss when it is too deep.
        if !is_recorded && around.levels == 0 || !self.admit(&mut around) {
            return None;
        }
        let run_key = encoder.unwrap_or(own_key);
        let mut prepared = self.passes.blank(descriptor, around.at.encoder, run_key);
        let driver = around.hub().and_then(Hub::driver_as);
        for ancestor in self.labels.unseen_ancestors(&self.stack) {
            filler.add_label(driver, self.stack.name_of(ancestor), ancestor.color);
        }
        if around.above.is_captured {
            prepared.capture_token = Capture::active().map(Token::keeping);
        }
        if !is_recorded {
            return Some(prepared);
        }

        if self.passes.opaque_calls.contains(&descriptor.location) {
            around.run = Err(Timing::Unreadable);
        } else if driver.is_some() {
            prepared.run_token = self.join_run(&mut around, run_key, || pin);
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
        let hub = around.hub();
        let driver = hub.and_then(Hub::driver_as::<F::Driver>);
        let shown = descriptor.label.map_or(Shown::Not, |_| Shown::Whole);
        let planned = rules::plan(around.at.place, &around.above, hub, shown, || {
            let (run, hub, _) = timer(around.run, hub, driver)?;
            if descriptor.has_timestamp_writes {
                return Err(Timing::OwnTimestamps);
            }
            if !hub.facts().capabilities.pass_timers.is_available() {
                return Err(Timing::Unsupported);
            }
            Ok((self.runs.take_slots(run, hub, QueryKind::Timestamp, 2)?, 1))
        });
        let mut name = Name::Formatted(self.spare_names.take() + descriptor.label.unwrap_or(""));
        name.tidy(hub);
        let starts_capture = Capture::start_if_named(name.as_str(), hub.map(Hub::driver));
        if starts_capture {
            prepared.capture_token = Capture::active().map(Token::keeping);
            Capture::release();
        }
        let options = Options::at(descriptor.location);
        let (above, start) = (&around.above, self.ticker.now());
        let drafter = &mut self.drafter;
        let draft = drafter.draft(above, hub, &options, &mut name, planned, start);
        let (opening, own, plan) = (draft.opening, draft.own, planned.0);
        announce(&self.stack, around, &opening, name.as_str());
        if descriptor.label.is_some() {
            filler.add_label(driver, name.as_str(), opening.color);
        }
        let mut lineage = above.inherit(own, plan, false, starts_capture);
        if descriptor.label.is_none() {
            // The trace does not show the pass, so the scopes in it may still be outermost.
            lineage.is_covered = above.is_covered;
        }
        prepared.pass.lineage = Some(lineage);
        let mut statistics_slot = None;
        if let (Plan::Measure { slot, .. }, Some(driver)) = (plan, driver) {
            filler.set_timestamps(driver, slot);
            if let Some((slot, token)) = self.count_pass::<F>(around, driver, slot) {
                statistics_slot = Some(slot);
                prepared.statistics_token = Some(token);
            }
        }
        if let Some(hub) = hub {
            let logged = Logged {
                opening,
                ties: around.ties,
                thread: self.thread.get(),
                statistics_slot,
                is_detached: false,
            };
            hub.log(LogItem::Opened(logged), name.as_str());
            // The pass closes at once. The scopes in it make its recording longer: see `Ties::pass`.
            let at = self.ticker.now();
            hub.log(
                LogItem::Closed(opening.id, Closing { at, failure: None }),
                "",
            );
        }
        self.spare_names.recycle_name(&mut name);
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
        let (run, hub) = (around.run.ok()?, around.hub()?);
        let slot = self.runs.take_slots(run, hub, QueryKind::Statistics, 1);
        let slot = slot.ok()?;
        // The run drops last, so that its slots are lent again only when the count has let go of them.
        let kept = (F::count(driver, timestamp, slot)?, self.runs.get(run)?);
        Some((slot, Token::keeping(kept)))
    }
}

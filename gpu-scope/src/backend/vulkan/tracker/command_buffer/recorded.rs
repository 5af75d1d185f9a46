//! What a recording hands over to its submissions, and noticing one that we did not see.

use std::sync::{Arc, OnceLock, atomic::Ordering::Relaxed};

use super::CommandBuffer;
use crate::{
    Timing,
    backend::vulkan::tracker::{Caller, TrackedDevice, queries::OwnSlots, script::Script},
    gpu::Run,
    hub::{Claim, Token},
    journal::Template,
    warn::warn_once,
};

/// What submissions need of a recording. They may come from any thread.
#[derive(Default)]
pub(in super::super) struct Recorded {
    /// Empty until the recording has ended.
    pub script: Script,
    /// Taken by the first submission.
    pub tokens: Vec<Token>,
    /// Their slots stay out of use for as long as the commands can be submitted again.
    pub runs: Vec<Arc<Run>>,
    /// `None` for a buffer that is submitted only once.
    pub template: Option<Arc<OnceLock<Template>>>,
    pub has_run: bool,
    pub(super) is_ended: bool,
    /// Its share of the device's `suspensions`.
    pub(super) suspensions: i64,
}

/// What a submission has taken from a recording, and has to put back if it fails.
pub(in super::super) struct Taken {
    buffer: Arc<CommandBuffer>,
    tokens: Vec<Token>,
    claims: Vec<Arc<Claim>>,
    runs: Vec<Arc<Run>>,
    slots: Option<Arc<OwnSlots>>,
    had_run: bool,
}

impl Taken {
    pub fn put_back(self) {
        self.buffer.set_used(true);
        let mut recorded = self.buffer.recorded.lock();
        recorded.tokens.extend(self.tokens);
        recorded.runs.extend(self.runs);
        (recorded.is_ended, recorded.has_run) = (true, self.had_run);
        let mut claims = self.claims.into_iter();
        recorded.script.outline.first_claim = claims.next();
        if let Some(details) = recorded.script.details_mut() {
            details.claims.extend(claims);
            details.slots = self.slots.or(details.slots.take());
        }
    }
}

impl Recorded {
    /// Comes before the driver's call. Once that has been made, another thread may see the work complete
    /// and record the buffer anew. A library never submits again after a failure, and gets `None`.
    pub fn take_for_submission(&mut self, buffer: &Arc<CommandBuffer>) -> Option<Taken> {
        self.withdraw_suspensions(&buffer.device);
        let is_last_run = self.template.is_none();
        let had_run = std::mem::replace(&mut self.has_run, !is_last_run);
        let mut slots = None;
        if is_last_run {
            self.is_ended = false;
            buffer.set_used(false);
            slots = self.script.details_mut().and_then(|it| it.slots.take());
        }
        if buffer.device.caller == Caller::Library {
            self.script.take_claims().for_each(drop);
            return None;
        }
        Some(Taken {
            buffer: buffer.clone(),
            tokens: std::mem::take(&mut self.tokens),
            claims: self.script.take_claims().collect(),
            runs: self.runs.extract_if(.., |_| is_last_run).collect(),
            slots,
            had_run,
        })
    }

    pub(super) fn withdraw_suspensions(&mut self, device: &TrackedDevice) {
        if self.suspensions != 0 {
            device
                .suspensions
                .fetch_sub(std::mem::take(&mut self.suspensions), Relaxed);
        }
    }
}

impl CommandBuffer {
    /// Notices that its timestamps were written, though we saw no submission.
    /// `is_over` if it can no longer be submitted.
    pub fn give_up_if_bypassed(&self, is_over: bool) {
        let device = &*self.device;
        let awaits_submit = |it: &Recorded| it.is_ended && !it.tokens.is_empty();
        // On lavapipe, asking about a query would wait for all work.
        if !awaits_submit(&self.recorded.lock()) || device.reading_waits && !device.is_idle() {
            return;
        }
        let mut recorded = self.recorded.lock();
        let mut first = None;
        for run in recorded.runs.iter().filter(|_| awaits_submit(&recorded)) {
            run.for_each_lease(|lease| first = first.take().or_else(|| Some(lease.clone())));
        }
        let has_run = match first {
            Some(first) => device
                .while_alive()
                .is_some_and(|_| device.queries.is_written(&first)),
            // With no timestamp to tell, it has most likely gone the way of the others.
            None => is_over && awaits_submit(&recorded) && device.is_bypassed.load(Relaxed),
        };
        if has_run {
            device.is_bypassed.store(true, Relaxed);
            for token in recorded.tokens.drain(..) {
                token.fail(Timing::Bypassed);
            }
            recorded.script.take_claims().for_each(drop);
            drop(recorded);
            warn_once!(
                "a command buffer was not submitted through gpu_scope::vulkan::Instrumented::device \
                 or a loader made from Instrumented::instance, so its scopes get no times"
            );
        }
    }
}

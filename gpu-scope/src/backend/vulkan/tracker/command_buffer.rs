//! What is known of a command buffer's recording.
//!
//! Vulkan lets only one thread use a command buffer at a time, so relaxed loads and stores do.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed},
};

use ash::vk;

use super::{
    command_pool::PoolFacts,
    device::{Caller, TrackedDevice},
    draft::{Draft, Drafting, Housekeeping},
    exclusive::Exclusive,
    queries::OwnSlots,
    script::Script,
};
use crate::{
    Timing,
    current::{self, Key, Opened, Place},
    gpu::Run,
    hub::{Claim, Token},
    journal::Template,
    lock::Lock,
    time,
    warn::warn_once,
};

const NOT_RECORDING: u64 = 0;

/// Where recording stands, as far as it limits labels and timestamps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Position {
    Free,
    /// Before the buffer's first work, which may be to resume a render pass of another buffer's.
    Start,
    Multiview,
    /// In a render pass on a tile-based GPU.
    Tiled,
    SecondariesOnly,
    /// Between a suspended render pass and the one that resumes it.
    Suspended,
}

impl Position {
    const ALL: [Self; 6] = [
        Self::Free,
        Self::Start,
        Self::Multiview,
        Self::Tiled,
        Self::SecondariesOnly,
        Self::Suspended,
    ];

    pub fn in_subpass(device: &TrackedDevice, multiview: bool, secondaries_only: bool) -> Self {
        match (secondaries_only, multiview) {
            (true, _) => Self::SecondariesOnly,
            (_, true) => Self::Multiview,
            _ if device.is_tiled => Self::Tiled,
            _ => Self::Free,
        }
    }

    #[inline]
    pub fn obstacle(self) -> Option<Timing> {
        match self {
            Self::Free | Self::Start => None,
            Self::Multiview => Some(Timing::Multiview),
            Self::Tiled => Some(Timing::Tiled),
            Self::SecondariesOnly => Some(Timing::SecondariesOnly),
            Self::Suspended => Some(Timing::Suspended),
        }
    }
}

/// What submissions need of a recording. They may come from any thread.
#[derive(Default)]
pub(super) struct Recorded {
    /// Empty until the recording has ended.
    pub script: Script,
    /// Taken by the first submission.
    pub tokens: Vec<Token>,
    /// Their slots stay out of use for as long as the commands can be submitted again.
    pub runs: Vec<Arc<Run>>,
    /// `None` for a buffer that is submitted only once.
    pub template: Option<Arc<OnceLock<Template>>>,
    pub has_run: bool,
    is_ended: bool,
    /// Its share of the device's `suspensions`.
    suspensions: i64,
}

pub(crate) struct CommandBuffer {
    pub handle: vk::CommandBuffer,
    pub device: Arc<TrackedDevice>,
    pub is_secondary: bool,
    pub(super) pool: Arc<PoolFacts>,
    pub(super) recorded: Lock<Recorded>,
    /// `Some` while it is recording.
    draft: Exclusive<Option<Box<Draft>>>,
    housekeeping: Exclusive<Option<&'static Housekeeping>>,
    /// New for each recording.
    key: AtomicU64,
    /// It has begun, and has been neither reset nor submitted for the last time.
    is_used: AtomicBool,
    flags: AtomicU32,
    position: AtomicU8,
    in_multiview_pass: AtomicBool,
    will_suspend: AtomicBool,
    /// Labels whose scopes ended where no label may.
    owed_ends: AtomicU32,
    is_freed: AtomicBool,
}

impl CommandBuffer {
    pub(super) fn new(
        device: Arc<TrackedDevice>,
        pool: Arc<PoolFacts>,
        handle: vk::CommandBuffer,
        is_secondary: bool,
    ) -> Self {
        Self {
            handle,
            device,
            is_secondary,
            pool,
            recorded: Lock::default(),
            draft: Exclusive::default(),
            housekeeping: Exclusive::default(),
            key: AtomicU64::new(NOT_RECORDING),
            is_used: AtomicBool::new(false),
            flags: AtomicU32::new(0),
            position: AtomicU8::new(0),
            in_multiview_pass: AtomicBool::new(false),
            will_suspend: AtomicBool::new(false),
            owed_ends: AtomicU32::new(0),
            is_freed: AtomicBool::new(false),
        }
    }

    /// `None`, with nothing done, if the buffer is not known to be recording.
    #[inline(always)]
    pub fn draft<T>(&self, action: impl FnOnce(&mut Drafting<'_>) -> T) -> Option<T> {
        self.draft.with(
            #[inline(always)]
            |draft| {
                let draft = draft.as_deref_mut()?;
                Some(action(&mut Drafting {
                    buffer: self,
                    draft,
                }))
            },
        )?
    }

    /// For the buffer's next recordings.
    pub fn set_housekeeping(&self, kind: Option<&'static Housekeeping>) {
        self.housekeeping.with(|housekeeping| *housekeeping = kind);
    }

    #[inline]
    pub fn is(&self, handle: vk::CommandBuffer) -> bool {
        self.handle == handle && !self.is_freed.load(Relaxed)
    }

    #[inline]
    pub fn is_recording(&self) -> bool {
        self.key.load(Relaxed) != NOT_RECORDING
    }

    #[inline]
    pub fn place(&self) -> Place {
        match self.key.load(Relaxed) {
            NOT_RECORDING => Place::Group,
            key if self.is_secondary => Place::Pass(Key(key)),
            key => Place::Encoder(Key(key)),
        }
    }

    #[inline]
    pub fn position(&self) -> Position {
        Position::ALL[usize::from(self.position.load(Relaxed))]
    }

    /// Why a scope that opens here cannot be timed.
    #[inline]
    pub fn bar(&self) -> Option<Timing> {
        let device = &*self.device;
        if self.pool.bar.is_some() {
            return self.pool.bar;
        }
        // Between two runs the results are copied out and the queries reset, which takes one queue for
        // all runs, and a place outside every render pass.
        if self.is_simultaneous() && (self.is_secondary || !self.pool.orders_runs) {
            return Some(Timing::SimultaneousUse);
        }
        // Nothing would reset the scope's queries.
        if device.is_bypassed.load(Relaxed) && !device.queries.host.can_reset() {
            return Some(Timing::Bypassed);
        }
        if device.suspensions.load(Relaxed) > 0 && self.position() == Position::Start {
            return Some(Timing::Suspended);
        }
        self.position().obstacle()
    }

    #[inline]
    pub(super) fn is_simultaneous(&self) -> bool {
        self.has_flag(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)
    }

    pub(super) fn continues_pass(&self) -> bool {
        self.is_secondary && self.has_flag(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE)
    }

    /// Whether only secondaries can come here, and those can have timestamps.
    pub(super) fn takes_timed_secondaries(&self) -> bool {
        let in_them =
            Position::in_subpass(&self.device, self.in_multiview_pass.load(Relaxed), false);
        self.position() == Position::SecondariesOnly && in_them == Position::Free
    }

    #[inline]
    fn has_flag(&self, flag: vk::CommandBufferUsageFlags) -> bool {
        self.flags.load(Relaxed) & flag.as_raw() != 0
    }

    /// `inherited` is given for a secondary that continues a render pass.
    pub(super) fn begin(&self, flags: vk::CommandBufferUsageFlags, inherited: Option<Position>) {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(1);
        self.flags.store(flags.as_raw(), Relaxed);
        self.set_used(true);
        let outside = if self.pool.is_graphics {
            Position::Start
        } else {
            Position::Free
        };
        self.move_to(inherited.unwrap_or(outside));
        // The top bit keeps the key apart from the numbers that stand in for wgpu's passes.
        let key = NEXT_KEY.fetch_add(1, Relaxed) | 1 << 63;
        self.key.store(key, Relaxed);
        self.draft.with(|draft| *draft = Some(Draft::take_spare()));
        self.draft(|drafting| {
            match self.device.caller {
                Caller::Program => drafting.draft.outline.start = time::now(),
                Caller::Library => _ = self.pool.nesting.with(|it| drafting.draft.nesting = *it),
            }
            drafting.begin(self.housekeeping.with(|it| *it).flatten());
        });
        #[cfg(has_ash)]
        if self.device.caller == Caller::Program {
            current::own_buffer::join(
                &mut &*self,
                vk::Handle::as_raw(self.handle),
                |id, start, labels| {
                    self.draft(|drafting| drafting.enter_group(id, start, labels));
                },
            );
        }
    }

    /// Ends the scopes that are still open, as `scope!` leaves them when a block ends the buffer.
    pub(super) fn end(&self) {
        while let Some(mut opened) = self.innermost_scope() {
            current::close(&mut &*self, &mut opened);
        }
        self.draft(|drafting| {
            drafting.end();
            match self.device.caller {
                Caller::Program => {
                    while drafting.draft.outline.open_labels > 0 {
                        drafting.end_own_label();
                    }
                }
                Caller::Library => _ = self.pool.nesting.with(|it| *it = drafting.draft.nesting),
            }
            let mut recorded = self.recorded.lock();
            drafting.draft.seal(&mut recorded.script);
            recorded.is_ended = true;
            if !self.has_flag(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT) {
                recorded.template = Some(Arc::default());
            }
        });
        self.stop_recording();
    }

    pub(super) fn add_token(&self, token: Token) {
        let mut recorded = self.recorded.lock();
        recorded.runs.extend(token.run().cloned());
        recorded.tokens.push(token);
    }

    /// Its scopes that were never submitted end with that reason.
    pub(super) fn reset(&self) {
        if !self.is_used.load(Relaxed) {
            return;
        }
        self.set_used(false);
        // Dropping each scope closes it without its recorder.
        while self.innermost_scope().is_some() {}
        if self.device.caller == Caller::Program {
            self.give_up_if_bypassed(true);
        }
        self.stop_recording();
        self.owed_ends.store(0, Relaxed);
        let mut recorded = self.recorded.lock();
        recorded.withdraw_suspensions(&self.device);
        (recorded.is_ended, recorded.has_run, recorded.template) = (false, false, None);
        recorded.runs.clear();
        recorded.script.clear();
        // A token can end a capture, which is not to happen under a lock.
        let tokens = std::mem::take(&mut recorded.tokens);
        drop(recorded);
        drop(tokens);
    }

    fn set_used(&self, is_used: bool) {
        if self.is_used.swap(is_used, Relaxed) != is_used {
            self.pool
                .used
                .fetch_add(if is_used { 1 } else { -1 }, Relaxed);
        }
    }

    fn stop_recording(&self) {
        if let Some(draft) = self.draft.with(Option::take).flatten() {
            draft.recycle();
        }
        if self.device.caller == Caller::Program {
            current::end_recording(self.place());
        }
        self.key.store(NOT_RECORDING, Relaxed);
    }

    /// For a scope that was open as the buffer began. Does nothing for any other.
    #[inline]
    pub fn leave_group(&self, id: crate::id::ScopeId) {
        self.draft(|drafting| drafting.leave_group(id));
    }

    pub fn free(&self) {
        self.reset();
        self.is_freed.store(true, Relaxed);
    }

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

    fn innermost_scope(&self) -> Option<Opened> {
        if !self.is_recording() || self.device.caller == Caller::Library {
            return None;
        }
        Opened::innermost_on(self.place())
    }
}

/// What a submission has taken from a recording, and has to put back if it fails.
pub(super) struct Taken {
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

    fn withdraw_suspensions(&mut self, device: &TrackedDevice) {
        if self.suspensions != 0 {
            device
                .suspensions
                .fetch_sub(std::mem::take(&mut self.suspensions), Relaxed);
        }
    }
}

/// Render passes. Each method is called after its command has been recorded.
impl CommandBuffer {
    pub fn begin_render_pass(&self, pass: vk::RenderPass, contents: vk::SubpassContents) {
        // Either all of a render pass's subpasses are multiview, or none is.
        let multiview = self.device.objects.may_be_multiview(pass);
        self.in_multiview_pass.store(multiview, Relaxed);
        self.will_suspend.store(false, Relaxed);
        self.next_subpass(contents);
    }

    pub fn next_subpass(&self, contents: vk::SubpassContents) {
        self.move_to(Position::in_subpass(
            &self.device,
            self.in_multiview_pass.load(Relaxed),
            contents == vk::SubpassContents::SECONDARY_COMMAND_BUFFERS,
        ));
    }

    pub fn begin_rendering(&self, flags: vk::RenderingFlags, view_mask: u32) {
        let suspends = flags.contains(vk::RenderingFlags::SUSPENDING);
        let resumes = flags.contains(vk::RenderingFlags::RESUMING);
        if resumes && self.position() == Position::Start {
            self.check_resumption();
        }
        if suspends != resumes {
            let change = i64::from(suspends) - i64::from(resumes);
            self.recorded.lock().suspensions += change;
            self.device.suspensions.fetch_add(change, Relaxed);
        }
        self.will_suspend.store(suspends, Relaxed);
        self.in_multiview_pass.store(view_mask != 0, Relaxed);
        let secondaries_only = flags
            .contains(vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS)
            && !flags.contains(vk::RenderingFlags::CONTENTS_INLINE_EXT);
        self.move_to(Position::in_subpass(
            &self.device,
            view_mask != 0,
            secondaries_only,
        ));
    }

    pub fn end_render_pass(&self) {
        self.move_to(if self.will_suspend.load(Relaxed) {
            Position::Suspended
        } else {
            Position::Free
        });
        self.draft(|drafting| drafting.after_render_pass());
    }

    /// Unlike the others, this comes before its command.
    pub fn before_end_of_render_pass(&self) {
        if self.will_suspend.load(Relaxed) {
            self.draft(|drafting| drafting.end_unlabelled());
        }
    }

    #[inline(always)]
    pub(super) fn has_left_start(&self) -> bool {
        self.position.load(Relaxed) != Position::Start as u8
    }

    #[inline(always)]
    pub(super) fn leave_start(&self) {
        if !self.has_left_start() {
            self.position.store(Position::Free as u8, Relaxed);
        }
    }

    pub(super) fn owe_label_end(&self) {
        self.owed_ends
            .store(self.owed_ends.load(Relaxed) + 1, Relaxed);
    }

    /// Comes before its command too.
    pub fn execute(&self, secondary: Arc<CommandBuffer>) {
        let position = secondary.position();
        self.draft(|drafting| drafting.execute(secondary));
        // One with render passes of its own can suspend and resume.
        if let (Position::Start | Position::Suspended, after @ Position::Free)
        | (_, after @ Position::Suspended) = (self.position(), position)
        {
            self.position.store(after as u8, Relaxed);
        }
    }

    /// A timestamp cannot be taken back. All that can be done is to write no more such.
    #[cold]
    fn check_resumption(&self) {
        let mut has_timestamps = false;
        for run in &self.recorded.lock().runs {
            run.for_each_lease(|_| has_timestamps = true);
        }
        if has_timestamps {
            self.device.suspensions.fetch_add(1 << 32, Relaxed);
            warn_once!(
                "a scope put a timestamp ahead of a render pass that resumes another, which Vulkan \
                 forbids; open that scope after begin_rendering. From now on, scopes that open \
                 before their command buffer's first render pass get labels only"
            );
        }
    }

    fn move_to(&self, position: Position) {
        self.position.store(position as u8, Relaxed);
        if position != Position::SecondariesOnly {
            for _ in 0..self.owed_ends.load(Relaxed) {
                self.draft(|drafting| drafting.end_label_where_allowed());
            }
            self.owed_ends.store(0, Relaxed);
        }
    }
}

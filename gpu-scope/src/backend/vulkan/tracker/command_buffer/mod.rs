//! What is known of a command buffer's recording.
//!
//! Vulkan lets only one thread use a command buffer at a time, so relaxed loads and stores do.

mod position;
mod recorded;

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed},
};

use ash::vk;
pub(crate) use position::Position;
pub(super) use recorded::{Recorded, Taken};

use super::{
    command_pool::PoolFacts,
    device::{Caller, TrackedDevice},
    draft::{Draft, Drafting, Housekeeping},
    exclusive::Exclusive,
};
use crate::{
    Timing,
    current::{self, Key, Opened, Place},
    hub::Token,
    lock::Lock,
};

const NOT_RECORDING: u64 = 0;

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
                Caller::Program => drafting.draft.outline.start = current::now(),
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

    /// For a scope that was open as the buffer began.
    #[cfg(has_ash)]
    pub fn leave_group(&self, id: crate::id::ScopeId) {
        self.draft(|drafting| drafting.leave_group(id));
    }

    pub fn free(&self) {
        self.reset();
        self.is_freed.store(true, Relaxed);
    }

    fn innermost_scope(&self) -> Option<Opened> {
        if !self.is_recording() || self.device.caller == Caller::Library {
            return None;
        }
        Opened::innermost_on(self.place())
    }
}

//! What is known of a command buffer's recording.
//!
//! Vulkan lets only one thread use a command buffer at a time, so relaxed loads and stores do.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed},
};

use ash::vk;

use super::{command_pool::CommandPool, device::TrackedDevice};
use crate::{
    Timing,
    current::{self, Key, Opened, Place},
    gpu::Run,
    hub::Token,
    lock::Lock,
    warn::warn_once,
};

const NOT_RECORDING: u64 = 0;

/// Where recording stands, as far as it limits labels and timestamps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Position {
    Free,
    /// Before the buffer's first render pass, which may resume one of another buffer's.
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
            _ if device.times_all_but_render_passes() => Self::Tiled,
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

#[derive(Default)]
pub(crate) struct Recording {
    /// Taken by the first submission.
    pub tokens: Vec<Token>,
    /// Their slots stay out of use for as long as the commands can be submitted again.
    pub runs: Vec<Arc<Run>>,
    /// Those that it executes, at any depth.
    pub secondaries: Vec<Arc<CommandBuffer>>,
    /// It has been submitted more than once.
    pub is_repeated: bool,
    is_one_time: bool,
    is_ended: bool,
    /// Its share of the device's `suspensions`.
    suspensions: i64,
}

pub(crate) struct CommandBuffer {
    pub handle: vk::CommandBuffer,
    pub device: Arc<TrackedDevice>,
    pub is_secondary: bool,
    pub recording: Lock<Recording>,
    pool_bar: Option<Timing>,
    is_graphics: bool,
    /// New for each recording.
    key: AtomicU64,
    position: AtomicU8,
    is_simultaneous: AtomicBool,
    in_multiview_pass: AtomicBool,
    will_suspend: AtomicBool,
    open_labels: AtomicU32,
    /// Of those, the ones whose scopes ended where no label may.
    owed_ends: AtomicU32,
    is_freed: AtomicBool,
}

impl CommandBuffer {
    pub fn new(
        device: Arc<TrackedDevice>,
        pool: &CommandPool,
        handle: vk::CommandBuffer,
        is_secondary: bool,
    ) -> Self {
        Self {
            handle,
            device,
            is_secondary,
            recording: Lock::default(),
            pool_bar: pool.bar,
            is_graphics: pool.is_graphics,
            key: AtomicU64::new(NOT_RECORDING),
            position: AtomicU8::new(0),
            is_simultaneous: AtomicBool::new(false),
            in_multiview_pass: AtomicBool::new(false),
            will_suspend: AtomicBool::new(false),
            open_labels: AtomicU32::new(0),
            owed_ends: AtomicU32::new(0),
            is_freed: AtomicBool::new(false),
        }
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
        if self.pool_bar.is_some() {
            return self.pool_bar;
        }
        if self.is_simultaneous.load(Relaxed) {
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

    /// `inherited` is given for a secondary that continues a render pass.
    pub fn begin(&self, flags: vk::CommandBufferUsageFlags, inherited: Option<Position>) {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(1);
        self.recording.lock().is_one_time =
            flags.contains(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        let simultaneous = flags.contains(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
        self.is_simultaneous.store(simultaneous, Relaxed);
        let outside = if self.is_graphics {
            Position::Start
        } else {
            Position::Free
        };
        self.move_to(inherited.unwrap_or(outside));
        // The top bit keeps the key apart from the numbers that stand in for wgpu's passes.
        let key = NEXT_KEY.fetch_add(1, Relaxed) | 1 << 63;
        self.key.store(key, Relaxed);
    }

    /// Ends the scopes that are still open, as `scope!` leaves them when a block ends the buffer.
    pub fn end(&self) {
        while let Some(mut opened) = self.innermost_scope() {
            current::close(&mut &*self, &mut opened);
        }
        self.end_labels(self.open_labels.load(Relaxed));
        current::end_recording(self.place());
        self.key.store(NOT_RECORDING, Relaxed);
        self.recording.lock().is_ended = true;
    }

    pub fn add_token(&self, token: Token) {
        let mut recording = self.recording.lock();
        recording.runs.extend(token.run().cloned());
        recording.tokens.push(token);
    }

    pub fn note_submitted(&self) {
        let mut recording = self.recording.lock();
        self.withdraw_suspensions(&mut recording);
        if recording.is_one_time {
            recording.runs.clear();
        }
    }

    /// Its scopes that were never submitted end with that reason.
    pub fn reset(&self) {
        // Dropping each scope closes it without its recorder.
        while self.innermost_scope().is_some() {}
        self.give_up_if_bypassed(true);
        self.key.store(NOT_RECORDING, Relaxed);
        self.open_labels.store(0, Relaxed);
        self.owed_ends.store(0, Relaxed);
        let mut recording = self.recording.lock();
        self.withdraw_suspensions(&mut recording);
        recording.is_ended = false;
        recording.is_repeated = false;
        recording.runs.clear();
        recording.secondaries.clear();
        // A token can end a capture, which is not to happen under a lock.
        let tokens = std::mem::take(&mut recording.tokens);
        drop(recording);
        drop(tokens);
    }

    pub fn free(&self) {
        self.reset();
        self.is_freed.store(true, Relaxed);
    }

    /// Notices that its timestamps were written, though we saw no submission.
    /// `is_over` if it can no longer be submitted.
    pub fn give_up_if_bypassed(&self, is_over: bool) {
        let device = &*self.device;
        let awaits_submit = |it: &Recording| it.is_ended && !it.tokens.is_empty();
        // Where there are mirrors, asking about a query would wait for all work.
        if !awaits_submit(&self.recording.lock())
            || device.queries.mirrors.is_some() && !device.is_idle()
        {
            return;
        }
        let mut recording = self.recording.lock();
        let mut first = None;
        for run in recording.runs.iter().filter(|_| awaits_submit(&recording)) {
            run.for_each_lease(|lease| first = first.take().or_else(|| Some(lease.clone())));
        }
        let has_run = match first {
            Some(first) => device
                .while_alive()
                .is_some_and(|_| device.queries.is_written(&first)),
            // With no timestamp to tell, it has most likely gone the way of the others.
            None => is_over && awaits_submit(&recording) && device.is_bypassed.load(Relaxed),
        };
        if has_run {
            device.is_bypassed.store(true, Relaxed);
            for token in recording.tokens.drain(..) {
                token.fail(Timing::Bypassed);
            }
            drop(recording);
            warn_once!(
                "a command buffer was not submitted through gpu_scope::vulkan::Instrumented::device \
                 or a loader made from Instrumented::instance, so its scopes get no times"
            );
        }
    }

    fn innermost_scope(&self) -> Option<Opened> {
        if !self.is_recording() {
            return None;
        }
        Opened::innermost_on(self.place())
    }

    fn withdraw_suspensions(&self, recording: &mut Recording) {
        if recording.suspensions != 0 {
            let share = std::mem::take(&mut recording.suspensions);
            self.device.suspensions.fetch_sub(share, Relaxed);
        }
    }
}

/// Render passes. Each method is called after its command has been recorded.
impl CommandBuffer {
    pub fn begin_render_pass(&self, pass: vk::RenderPass, contents: vk::SubpassContents) {
        // Either all of a render pass's subpasses are multiview, or none is.
        let multiview = self.device.may_be_multiview(pass);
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
            self.recording.lock().suspensions += change;
            self.device.suspensions.fetch_add(change, Relaxed);
        }
        self.will_suspend.store(suspends, Relaxed);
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
    }

    pub fn execute(&self, secondary: Arc<CommandBuffer>) {
        // One with render passes of its own can suspend and resume.
        if let (Position::Start | Position::Suspended, after @ Position::Free)
        | (_, after @ Position::Suspended) = (self.position(), secondary.position())
        {
            self.move_to(after);
        }
        let mut recording = self.recording.lock();
        recording
            .secondaries
            .extend_from_slice(&secondary.recording.lock().secondaries);
        recording.secondaries.push(secondary);
    }

    /// A timestamp cannot be taken back. All that can be done is to write no more such.
    #[cold]
    fn check_resumption(&self) {
        let mut has_timestamps = false;
        for run in &self.recording.lock().runs {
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
            self.end_labels(self.owed_ends.load(Relaxed));
            self.owed_ends.store(0, Relaxed);
        }
    }
}

/// Labels.
impl CommandBuffer {
    #[inline]
    pub fn begin_label(&self, label: &vk::DebugUtilsLabelEXT<'_>) {
        if let Some(labels) = &self.device.labels {
            // SAFETY: the buffer is recording, on this thread by the constructor's contract.
            unsafe { labels.cmd_begin_debug_utils_label(self.handle, label) }
        }
        self.open_labels
            .store(self.open_labels.load(Relaxed) + 1, Relaxed);
    }

    #[inline]
    pub fn end_label(&self) {
        match self.position() {
            Position::SecondariesOnly => self
                .owed_ends
                .store(self.owed_ends.load(Relaxed) + 1, Relaxed),
            _ => self.end_labels(1),
        }
    }

    #[inline]
    fn end_labels(&self, count: u32) {
        let open = self.open_labels.load(Relaxed);
        if let Some(labels) = &self.device.labels {
            for _ in 0..count.min(open) {
                // SAFETY: as in `begin_label`, which opened this label.
                unsafe { labels.cmd_end_debug_utils_label(self.handle) }
            }
        }
        self.open_labels.store(open.saturating_sub(count), Relaxed);
    }
}

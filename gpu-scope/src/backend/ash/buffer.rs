//! What is known of each command buffer.
//!
//! Vulkan lets only one thread use a command buffer at a time, so relaxed loads and stores do.

use std::{
    cell::RefCell,
    sync::{
        Arc, LazyLock, PoisonError, RwLock,
        atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed},
    },
};

use ash::vk;
use rustc_hash::FxHashMap;

use super::device::Watched;
use crate::{
    Timing, current,
    lock::Lock,
    profiler::run::{Run, Token},
};

static BUFFERS: LazyLock<RwLock<FxHashMap<vk::CommandBuffer, Arc<Buffer>>>> =
    LazyLock::new(RwLock::default);

thread_local! {
    static LAST_USED: RefCell<Option<Arc<Buffer>>> = const { RefCell::new(None) };
}

/// Where recording stands, as far as it limits labels and timestamps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spot {
    Free,
    Multiview,
    SecondariesOnly,
    /// Between a suspended render pass and the one that resumes it.
    Suspended,
}

impl Spot {
    pub fn in_subpass(multiview: bool, secondaries_only: bool) -> Self {
        match (secondaries_only, multiview) {
            (true, _) => Self::SecondariesOnly,
            (_, true) => Self::Multiview,
            _ => Self::Free,
        }
    }

    #[inline]
    pub fn obstacle(self) -> Option<Timing> {
        match self {
            Self::Free => None,
            Self::Multiview => Some(Timing::Multiview),
            Self::SecondariesOnly => Some(Timing::SecondariesOnly),
            Self::Suspended => Some(Timing::Unsupported),
        }
    }
}

#[derive(Default)]
pub(super) struct Recording {
    /// Taken by the first submission.
    pub tokens: Vec<Token>,
    /// Their slots stay out of use for as long as the commands can be submitted again.
    pub runs: Vec<Arc<Run>>,
    pub secondaries: Vec<Arc<Buffer>>,
    pub one_time: bool,
    pub in_multiview_pass: bool,
    pub suspends: bool,
    /// It ended with a scope still open.
    left_open: bool,
}

pub(super) struct Buffer {
    pub handle: vk::CommandBuffer,
    pub device: Arc<Watched>,
    pub pool: vk::CommandPool,
    pub is_secondary: bool,
    pub has_timestamps: bool,
    pub recording: Lock<Recording>,
    /// New for each recording, and zero outside one.
    key: AtomicU64,
    spot: AtomicU8,
    simultaneous: AtomicBool,
    open_labels: AtomicU32,
    /// Of those, the ones whose scopes ended where no label may.
    owed_ends: AtomicU32,
    freed: AtomicBool,
}

pub(super) fn add(
    device: &Arc<Watched>,
    info: &vk::CommandBufferAllocateInfo<'_>,
    handles: &[vk::CommandBuffer],
) {
    let family = device.pool_families.lock().get(&info.command_pool).copied();
    let buffers = handles.iter().map(|&handle| {
        let buffer = Buffer {
            handle,
            device: device.clone(),
            pool: info.command_pool,
            is_secondary: info.level == vk::CommandBufferLevel::SECONDARY,
            has_timestamps: family.is_some_and(|family| device.timestamp_bits(family) > 0),
            recording: Lock::default(),
            key: AtomicU64::new(0),
            spot: AtomicU8::new(0),
            simultaneous: AtomicBool::new(false),
            open_labels: AtomicU32::new(0),
            owed_ends: AtomicU32::new(0),
            freed: AtomicBool::new(false),
        };
        (handle, Arc::new(buffer))
    });
    BUFFERS
        .write()
        .unwrap_or_else(PoisonError::into_inner)
        .extend(buffers);
}

pub(super) fn find(handle: vk::CommandBuffer) -> Option<Arc<Buffer>> {
    BUFFERS
        .read()
        .unwrap_or_else(PoisonError::into_inner)
        .get(&handle)
        .cloned()
}

/// As `find`, with no lock and no reference count while a thread stays with one command buffer.
#[inline]
pub(super) fn with<T>(handle: vk::CommandBuffer, action: impl FnOnce(Option<&Buffer>) -> T) -> T {
    let mut last = LAST_USED.try_with(RefCell::take).ok().flatten();
    if last
        .as_ref()
        .is_none_or(|last| last.handle != handle || last.freed.load(Relaxed))
    {
        last = find(handle);
    }
    let result = action(last.as_deref());
    let _ = LAST_USED.try_with(|slot| slot.replace(last));
    result
}

pub(super) fn select(matches: impl Fn(&Buffer) -> bool) -> Vec<Arc<Buffer>> {
    let buffers = BUFFERS.read().unwrap_or_else(PoisonError::into_inner);
    buffers
        .values()
        .filter(|buffer| matches(buffer))
        .cloned()
        .collect()
}

pub(super) fn forget(matches: impl Fn(&Buffer) -> bool) {
    select(matches).iter().for_each(|buffer| buffer.forget());
}

impl Buffer {
    #[inline]
    pub fn key(&self) -> u64 {
        self.key.load(Relaxed)
    }

    #[inline]
    pub fn spot(&self) -> Spot {
        [
            Spot::Free,
            Spot::Multiview,
            Spot::SecondariesOnly,
            Spot::Suspended,
        ][usize::from(self.spot.load(Relaxed) & 3)]
    }

    #[inline]
    pub fn is_simultaneous(&self) -> bool {
        self.simultaneous.load(Relaxed)
    }

    pub fn begin(&self, flags: vk::CommandBufferUsageFlags, multiview: bool) {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(1);
        self.reset();
        self.recording.lock().one_time =
            flags.contains(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        self.simultaneous.store(
            flags.contains(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE),
            Relaxed,
        );
        self.spot
            .store(Spot::in_subpass(multiview, false) as u8, Relaxed);
        // The top bit keeps it apart from the ids that stand in for wgpu's passes.
        self.key
            .store(NEXT_KEY.fetch_add(1, Relaxed) | 1 << 63, Relaxed);
    }

    /// Closes the labels that are still open, which old drivers and secondaries cannot leave so.
    pub fn end(&self) {
        self.recording.lock().left_open = self.open_labels.load(Relaxed) > 0;
        self.end_labels(self.open_labels.load(Relaxed));
        self.key.store(0, Relaxed);
        // The scopes that are open would otherwise be unknown when the commands complete.
        current::hand_over();
    }

    /// Its scopes that were never submitted end with that reason.
    pub fn reset(&self) {
        self.key.store(0, Relaxed);
        self.open_labels.store(0, Relaxed);
        self.owed_ends.store(0, Relaxed);
        let mut recording = self.recording.lock();
        if std::mem::take(&mut recording.left_open) {
            recording
                .runs
                .iter()
                .for_each(|run| current::note_gone(current::Gone::Run(run.id)));
        }
        recording.tokens.clear();
        recording.runs.clear();
        recording.secondaries.clear();
    }

    pub fn forget(&self) {
        self.freed.store(true, Relaxed);
        BUFFERS
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .remove(&self.handle);
        self.reset();
    }

    /// Called after the command that leads there has been recorded.
    pub fn move_to(&self, spot: Spot) {
        self.spot.store(spot as u8, Relaxed);
        if spot != Spot::SecondariesOnly {
            self.end_labels(self.owed_ends.load(Relaxed));
        }
    }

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
        match self.spot() {
            Spot::SecondariesOnly => self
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
        self.owed_ends.store(0, Relaxed);
    }
}

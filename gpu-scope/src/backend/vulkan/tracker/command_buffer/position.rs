//! Where a recording stands among its render passes.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use ash::vk;

use super::CommandBuffer;
use crate::{Timing, backend::vulkan::tracker::TrackedDevice, warn::warn_once};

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
    pub(super) const ALL: [Self; 6] = [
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

/// A method that is named after a command comes once that has been recorded, unless it says otherwise.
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

    /// Comes before its command.
    pub fn before_end_of_render_pass(&self) {
        if self.will_suspend.load(Relaxed) {
            self.draft(|drafting| drafting.end_unlabelled());
        }
    }

    #[inline(always)]
    pub(in super::super) fn has_left_start(&self) -> bool {
        self.position.load(Relaxed) != Position::Start as u8
    }

    #[inline(always)]
    pub(in super::super) fn leave_start(&self) {
        if !self.has_left_start() {
            self.position.store(Position::Free as u8, Relaxed);
        }
    }

    pub(in super::super) fn owe_label_end(&self) {
        self.owed_ends
            .store(self.owed_ends.load(Relaxed) + 1, Relaxed);
    }

    /// Comes before its command.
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

    pub(super) fn move_to(&self, position: Position) {
        self.position.store(position as u8, Relaxed);
        if position != Position::SecondariesOnly {
            for _ in 0..self.owed_ends.load(Relaxed) {
                self.draft(|drafting| drafting.end_label_where_allowed());
            }
            self.owed_ends.store(0, Relaxed);
        }
    }
}

//! Vulkan's two kinds of batch, and putting command buffers of ours into them.

use ash::vk;

use crate::backend::vulkan::structs::{find_in_chain, slice};

/// One of ours, which goes before the batch's buffer at this position.
#[derive(Clone, Copy)]
pub(super) struct Insertion {
    pub batch: usize,
    pub position: usize,
    pub commands: vk::CommandBuffer,
}

/// The methods read what the batch points to, so they are for the batches of a valid call.
pub(crate) trait Batch: Copy + Default {
    /// What it holds for each command buffer.
    type Item: Copy;

    unsafe fn items(&self) -> &[Self::Item];

    fn with_items(self, items: &[Self::Item]) -> Self;

    fn handle_of(item: &Self::Item) -> vk::CommandBuffer;

    fn item_of(handle: vk::CommandBuffer) -> Self::Item;

    /// Whether it says something of each of its buffers, which would not hold for ours.
    unsafe fn is_rigid(&self) -> bool;

    /// The last semaphore that it signals and its value, if it gives values.
    unsafe fn last_signal(&self) -> Option<(vk::Semaphore, u64)> {
        None
    }
}

#[allow(clippy::undocumented_unsafe_blocks, reason = "see the trait")]
impl Batch for vk::SubmitInfo<'_> {
    type Item = vk::CommandBuffer;

    unsafe fn items(&self) -> &[Self::Item] {
        unsafe { slice(self.p_command_buffers, self.command_buffer_count) }
    }

    fn with_items(mut self, items: &[Self::Item]) -> Self {
        (self.p_command_buffers, self.command_buffer_count) = (items.as_ptr(), items.len() as u32);
        self
    }

    fn handle_of(item: &Self::Item) -> vk::CommandBuffer {
        *item
    }

    fn item_of(handle: vk::CommandBuffer) -> Self::Item {
        handle
    }

    unsafe fn is_rigid(&self) -> bool {
        let group = unsafe { find_in_chain::<vk::DeviceGroupSubmitInfo<'_>>(self.p_next) };
        let protection = unsafe { find_in_chain::<vk::ProtectedSubmitInfo<'_>>(self.p_next) };
        group.is_some() || protection.is_some_and(|it| it.protected_submit != 0)
    }

    unsafe fn last_signal(&self) -> Option<(vk::Semaphore, u64)> {
        unsafe {
            let timeline = find_in_chain::<vk::TimelineSemaphoreSubmitInfo<'_>>(self.p_next)?;
            let semaphores = slice(self.p_signal_semaphores, self.signal_semaphore_count);
            let values = slice(
                timeline.p_signal_semaphore_values,
                timeline.signal_semaphore_value_count,
            );
            Some((*semaphores.last()?, *values.last()?))
        }
    }
}

#[allow(clippy::undocumented_unsafe_blocks, reason = "see the trait")]
impl<'a> Batch for vk::SubmitInfo2<'a> {
    type Item = vk::CommandBufferSubmitInfo<'a>;

    unsafe fn items(&self) -> &[Self::Item] {
        unsafe { slice(self.p_command_buffer_infos, self.command_buffer_info_count) }
    }

    fn with_items(mut self, items: &[Self::Item]) -> Self {
        self.p_command_buffer_infos = items.as_ptr();
        self.command_buffer_info_count = items.len() as u32;
        self
    }

    fn handle_of(item: &Self::Item) -> vk::CommandBuffer {
        item.command_buffer
    }

    fn item_of(handle: vk::CommandBuffer) -> Self::Item {
        Self::Item::default().command_buffer(handle)
    }

    unsafe fn is_rigid(&self) -> bool {
        self.flags.contains(vk::SubmitFlags::PROTECTED)
    }
}

/// Calls `submit` with the batches and the insertions, which are in order. For a rigid batch those are
/// at its ends, and become batches of their own.
///
/// # Safety
///
/// The batches are valid.
pub(super) unsafe fn with_insertions<B: Batch, T>(
    batches: &[B],
    mut insertions: &[Insertion],
    submit: impl FnOnce(&[B]) -> T,
) -> T {
    if insertions.is_empty() {
        return submit(batches);
    }
    let mut lists: Vec<(B, Vec<B::Item>)> = Vec::new();
    for (index, batch) in batches.iter().enumerate() {
        let count = insertions.iter().take_while(|it| it.batch == index).count();
        let own = insertions.split_off(..count).unwrap_or_default();
        // SAFETY: by the caller's promise.
        let (mut items, is_rigid) = unsafe { (batch.items().to_vec(), batch.is_rigid()) };
        if is_rigid {
            let alone = |it: &Insertion| (B::default(), vec![B::item_of(it.commands)]);
            lists.extend(own.iter().filter(|it| it.position == 0).map(alone));
            lists.push((*batch, items));
            lists.extend(own.iter().filter(|it| it.position > 0).map(alone));
        } else {
            for insertion in own.iter().rev() {
                items.insert(insertion.position, B::item_of(insertion.commands));
            }
            lists.push((*batch, items));
        }
    }
    let changed: Vec<_> = lists
        .iter()
        .map(|(batch, items)| batch.with_items(items))
        .collect();
    submit(&changed)
}

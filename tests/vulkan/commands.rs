//! Recording and submitting, in few words.

use std::ffi::CString;

use ash::{
    ext::debug_utils,
    vk::{self, CommandBufferLevel as Level, CommandBufferUsageFlags as Usage},
};
use gpu_scope::{Timing, Trace, scope};

use crate::gpu::Gpu;

pub fn allocate(device: &ash::Device, pool: vk::CommandPool, level: Level) -> vk::CommandBuffer {
    let info = vk::CommandBufferAllocateInfo::default()
        .command_pool(pool)
        .level(level)
        .command_buffer_count(1);
    unsafe { device.allocate_command_buffers(&info) }.unwrap()[0]
}

pub fn submit(device: &ash::Device, queue: vk::Queue, commands: &[vk::CommandBuffer]) {
    let batch = vk::SubmitInfo::default().command_buffers(commands);
    unsafe { device.queue_submit(queue, &[batch], vk::Fence::null()) }.unwrap();
}

impl Gpu {
    pub fn primary(&self) -> vk::CommandBuffer {
        allocate(&self.device, self.queues[0].pool, Level::PRIMARY)
    }

    pub fn begin(&self, commands: vk::CommandBuffer, usage: Usage) {
        let info = vk::CommandBufferBeginInfo::default().flags(usage);
        unsafe { self.device.begin_command_buffer(commands, &info) }.unwrap();
    }

    pub fn end(&self, commands: vk::CommandBuffer) {
        unsafe { self.device.end_command_buffer(commands) }.unwrap();
    }

    pub fn record_into(&self, commands: vk::CommandBuffer, record: impl FnOnce(vk::CommandBuffer)) {
        self.begin(commands, Usage::empty());
        record(commands);
        self.end(commands);
    }

    pub fn record(&self, record: impl FnOnce(vk::CommandBuffer)) -> vk::CommandBuffer {
        let commands = self.primary();
        self.record_into(commands, record);
        commands
    }

    pub fn record_as(
        &self,
        usage: Usage,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        let commands = self.primary();
        self.begin(commands, usage);
        record(commands);
        self.end(commands);
        commands
    }

    pub fn secondary(
        &self,
        usage: Usage,
        inherited: &vk::CommandBufferInheritanceInfo<'_>,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        let commands = allocate(&self.device, self.queues[0].pool, Level::SECONDARY);
        let info = vk::CommandBufferBeginInfo::default()
            .flags(usage)
            .inheritance_info(inherited);
        unsafe { self.device.begin_command_buffer(commands, &info) }.unwrap();
        record(commands);
        self.end(commands);
        commands
    }

    pub fn execute(&self, commands: vk::CommandBuffer, secondaries: &[vk::CommandBuffer]) {
        unsafe { self.device.cmd_execute_commands(commands, secondaries) }
    }

    pub fn submit(&self, commands: &[vk::CommandBuffer]) {
        submit(&self.device, self.queue(), commands);
    }

    pub fn run(&self, record: impl FnOnce(vk::CommandBuffer)) {
        self.submit(&[self.record(record)]);
    }

    pub fn run_once(&self, record: impl FnOnce(vk::CommandBuffer)) {
        self.submit(&[self.record_as(Usage::ONE_TIME_SUBMIT, record)]);
    }

    /// Fills the buffer that belongs to the queue with this index.
    pub fn work_on(&self, queue: usize, commands: vk::CommandBuffer) {
        let (stage, write) = (
            vk::PipelineStageFlags::TRANSFER,
            vk::AccessFlags::TRANSFER_WRITE,
        );
        let barrier = [vk::MemoryBarrier::default()
            .src_access_mask(write)
            .dst_access_mask(write)];
        let (device, flags) = (&self.device, vk::DependencyFlags::empty());
        unsafe {
            device.cmd_pipeline_barrier(commands, stage, stage, flags, &barrier, &[], &[]);
            device.cmd_fill_buffer(commands, self.buffers[queue].0, 0, vk::WHOLE_SIZE, 7);
        }
    }

    /// A scope around a little work.
    pub fn work(&self, commands: vk::CommandBuffer, name: &str) {
        scope!(commands, "{name}");
        self.work_on(0, commands);
    }
}

/// Labels as other code makes them, which knows nothing of scopes.
impl Gpu {
    pub fn labels(&self) -> debug_utils::Device {
        debug_utils::Device::new(self.vulkan().instance(), &self.device)
    }

    pub fn push(&self, commands: vk::CommandBuffer, name: &str) {
        self.push_colored(commands, name, [0.0; 4]);
    }

    pub fn push_colored(&self, commands: vk::CommandBuffer, name: &str, color: [f32; 4]) {
        let name = CString::new(name).unwrap();
        let label = vk::DebugUtilsLabelEXT::default()
            .label_name(&name)
            .color(color);
        unsafe { self.labels().cmd_begin_debug_utils_label(commands, &label) }
    }

    pub fn pop(&self, commands: vk::CommandBuffer) {
        unsafe { self.labels().cmd_end_debug_utils_label(commands) }
    }

    /// A label around a little work.
    pub fn labelled(&self, commands: vk::CommandBuffer, name: &str) {
        self.push(commands, name);
        self.work_on(0, commands);
        self.pop(commands);
    }
}

/// Holds submissions back until the host lets them go.
pub struct Gate<'a>(&'a Gpu, vk::Semaphore);

impl<'a> Gate<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        let mut timeline =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
        Self(
            gpu,
            unsafe { gpu.device.create_semaphore(&info, None) }.unwrap(),
        )
    }

    pub fn submit(&self, commands: vk::CommandBuffer) {
        let Self(gpu, semaphore) = self;
        let mut values = vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&[1]);
        let batch = vk::SubmitInfo::default()
            .wait_semaphores(std::slice::from_ref(semaphore))
            .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
            .command_buffers(std::slice::from_ref(&commands))
            .push_next(&mut values);
        unsafe { (gpu.device).queue_submit(gpu.queue(), &[batch], vk::Fence::null()) }.unwrap();
    }
}

impl Drop for Gate<'_> {
    fn drop(&mut self) {
        let Self(gpu, semaphore) = *self;
        let signal = vk::SemaphoreSignalInfo::default().semaphore(semaphore);
        unsafe { gpu.device.signal_semaphore(&signal.value(1)) }.unwrap();
        gpu.wait_idle();
        unsafe { gpu.device.destroy_semaphore(semaphore, None) };
    }
}

#[track_caller]
pub fn assert_tree(trace: &Trace, lines: &[&str]) {
    assert_eq!(support::tree::timings(trace), support::tree::lines(lines));
}

/// Each of these scopes had ended on the GPU by the time that the next began.
#[track_caller]
pub fn assert_ran_in_order(trace: &Trace, names: &[&str]) {
    let span = |name| support::tree::scope(trace, name).gpu_span().unwrap();
    let spans: Vec<_> = names.iter().copied().map(span).collect();
    let in_order = spans.windows(2).all(|pair| pair[0].end <= pair[1].start);
    assert!(in_order, "{names:?} ran at {spans:?}");
}

pub fn count(trace: &Trace, timing: Timing) -> usize {
    (trace.scopes().filter(|scope| scope.timing() == timing)).count()
}

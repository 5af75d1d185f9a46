//! Runs a program on ash.
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "they are plain Vulkan calls, which the validation layer checks"
)]

use std::{
    collections::BTreeMap,
    ffi::{CStr, CString},
    mem, slice,
    sync::{LazyLock, Mutex},
};

use ash::{
    ext::debug_utils,
    vk::{self, CommandBufferLevel as Level},
};
use gpu_scope::{Config, scope, vulkan};

use crate::{
    host::{Host, on_threads, scoped},
    program::{
        AGAIN, Fate, Id, MAX_STEPS, Op, Outcome, Program, Query, Stamp, Step, is_one_time,
        label_name,
    },
};

/// A word for each step, and one for the latest that ran.
const SIZE: u64 = 4 * (MAX_STEPS as u64 + 1);

/// One for the process, since each instance starts the validation layer's log afresh.
static INSTANCE: LazyLock<(ash::Entry, ash::Instance)> = LazyLock::new(|| unsafe {
    let entry = ash::Entry::load().unwrap();
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let names = [debug_utils::NAME.as_ptr()];
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    let instance = entry.create_instance(&info.enabled_extension_names(&names), None);
    (entry, instance.unwrap())
});

/// It lasts as long as the process.
pub struct Device {
    vulkan: Option<vulkan::Instrumented>,
    raw: ash::Device,
    labels: debug_utils::Device,
    queue: vk::Queue,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    nanos_per_tick: f64,
}

impl Device {
    pub fn new(host_reset: bool, is_profiled: bool) -> Self {
        let (entry, instance) = &*INSTANCE;
        unsafe {
            let physical = instance.enumerate_physical_devices().unwrap()[0];
            let available = instance.enumerate_device_extension_properties(physical);
            let names = vulkan::wanted_device_extensions(&available.unwrap());
            let names: Vec<_> = names.into_iter().map(CStr::as_ptr).collect();
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let features = vk::PhysicalDeviceFeatures::default().pipeline_statistics_query(true);
            let mut reset = vulkan::wanted_features().host_query_reset(host_reset);
            let mut rendering =
                vk::PhysicalDeviceVulkan13Features::default().dynamic_rendering(true);
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&names)
                .enabled_features(&features)
                .push_next(&mut reset)
                .push_next(&mut rendering);
            let raw = instance.create_device(physical, &info, None).unwrap();
            let vulkan = is_profiled.then(|| {
                vulkan::Instrumented::new(entry, instance, physical, &raw, &info, Config::default())
            });
            let (instance, raw) = match &vulkan {
                Some(vulkan) => {
                    vulkan.profiler().install();
                    (vulkan.instance(), vulkan.device().clone())
                }
                None => (instance, raw),
            };

            let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
            let info = vk::BufferCreateInfo::default().size(SIZE).usage(usage);
            let buffer = raw.create_buffer(&info, None).unwrap();
            let types = instance
                .get_physical_device_memory_properties(physical)
                .memory_types;
            let is_coherent = |it: &vk::MemoryType| {
                it.property_flags
                    .contains(vk::MemoryPropertyFlags::HOST_COHERENT)
            };
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(raw.get_buffer_memory_requirements(buffer).size)
                .memory_type_index(types.iter().position(is_coherent).unwrap() as u32);
            let memory = raw.allocate_memory(&info, None).unwrap();
            raw.bind_buffer_memory(buffer, memory, 0).unwrap();
            let limits = instance.get_physical_device_properties(physical).limits;
            Self {
                labels: debug_utils::Device::new(instance, &raw),
                queue: raw.get_device_queue(0, 0),
                nanos_per_tick: limits.timestamp_period.into(),
                vulkan,
                raw,
                buffer,
                memory,
            }
        }
    }

    pub fn run(&self, program: &Program) -> Outcome {
        let raw = &self.raw;
        let queries = |kind| {
            let counted = vk::QueryPipelineStatisticFlags::VERTEX_SHADER_INVOCATIONS;
            let info = vk::QueryPoolCreateInfo::default().pipeline_statistics(counted);
            unsafe { raw.create_query_pool(&info.query_type(kind).query_count(Stamp::COUNT), None) }
                .unwrap()
        };
        let run = Run {
            device: self,
            host: Host::new(self.vulkan.as_ref().map(|vulkan| vulkan.profiler())),
            stamps: queries(vk::QueryType::TIMESTAMP),
            occlusion: queries(vk::QueryType::OCCLUSION),
            statistics: queries(vk::QueryType::PIPELINE_STATISTICS),
            pools: Mutex::default(),
            finished: Mutex::default(),
            reusable: Mutex::default(),
            secondaries: Mutex::default(),
        };
        run.clear();
        run.steps(&program.0);
        run.submit();
        let mut outcome = run.outcome();
        run.clear();
        run.submit_again();
        outcome.again = Some(Box::new(run.outcome()));
        unsafe {
            for pool in run.query_pools() {
                raw.destroy_query_pool(pool, None);
            }
            for pool in run.pools.into_inner().unwrap() {
                raw.destroy_command_pool(pool, None);
            }
        }
        outcome
    }

    /// Each query's value, and whether it has one.
    fn read(&self, pool: vk::QueryPool) -> Vec<[u64; 2]> {
        let mut values = vec![[0; 2]; Stamp::COUNT as usize];
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WITH_AVAILABILITY;
        let result = unsafe { self.raw.get_query_pool_results(pool, 0, &mut values, flags) };
        assert_eq!(result, Err(vk::Result::NOT_READY), "some are never used");
        values
    }
}

struct Run<'a> {
    device: &'a Device,
    host: Host<'a>,
    stamps: vk::QueryPool,
    occlusion: vk::QueryPool,
    statistics: vk::QueryPool,
    pools: Mutex<Vec<vk::CommandPool>>,
    finished: Mutex<BTreeMap<Id, vk::CommandBuffer>>,
    /// By the primary that executes them, while that is recording.
    secondaries: Mutex<BTreeMap<vk::CommandBuffer, Vec<vk::CommandBuffer>>>,
    /// Those that have run, and can again.
    reusable: Mutex<BTreeMap<Id, vk::CommandBuffer>>,
}

/// A command buffer, or a render pass in one, with what has to end before it does.
struct Recording {
    commands: vk::CommandBuffer,
    is_rendering: bool,
    groups: u32,
    query: Option<(vk::QueryPool, Id)>,
}

impl Run<'_> {
    /// Runs steps that need no command buffer.
    fn steps(&self, steps: &[Step]) {
        for step in steps {
            match step.op {
                Op::Record(fate) => self.primary(step, fate, None),
                Op::Submit => self.submit(),
                _ => self.host.step(step, &|steps| self.steps(steps)),
            }
        }
    }

    fn primary(&self, step: &Step, fate: Fate, other: Option<&mut Recording>) {
        let (raw, (pool, commands)) = (
            &self.device.raw,
            self.begin(Level::PRIMARY, is_one_time(step.id)),
        );
        self.balanced(commands, false, other, &step.body);
        let secondaries = self.secondaries.lock().unwrap().remove(&commands);
        let reset = |it| unsafe { raw.reset_command_buffer(it, Default::default()) }.unwrap();
        if fate == Fate::DroppedOpen {
            unsafe { raw.free_command_buffers(pool, &[commands]) };
        } else {
            unsafe { raw.end_command_buffer(commands) }.unwrap();
        }
        match fate {
            Fate::Submitted => {
                self.finished.lock().unwrap().insert(step.id, commands);
                return;
            }
            Fate::DroppedFinished => reset(commands),
            Fate::DroppedOpen => {}
        }
        // Until then, another primary could still execute them.
        secondaries.into_iter().flatten().for_each(reset);
    }

    fn balanced(
        &self,
        commands: vk::CommandBuffer,
        is_rendering: bool,
        other: Option<&mut Recording>,
        steps: &[Step],
    ) {
        let mut own = Recording {
            commands,
            is_rendering,
            groups: 0,
            query: None,
        };
        self.record(&mut own, other, steps);
        if let Some((pool, index)) = own.query {
            unsafe { self.device.raw.cmd_end_query(commands, pool, index) };
        }
        for _ in 0..own.groups {
            unsafe { self.device.labels.cmd_end_debug_utils_label(commands) };
        }
    }

    fn record(&self, own: &mut Recording, mut other: Option<&mut Recording>, steps: &[Step]) {
        let (Device { raw, labels, .. }, mut commands) = (self.device, own.commands);
        for step @ &Step { id, op, ref body } in steps {
            let other = other.as_deref_mut();
            match op {
                Op::Scope(form) => {
                    self.stamp(commands, Stamp::Before.of(id));
                    scoped(form, id, &mut commands, |&mut commands| {
                        self.stamp(commands, Stamp::First.of(id));
                        self.record(own, other, body);
                        self.stamp(commands, Stamp::Last.of(id));
                    });
                    self.stamp(commands, Stamp::After.of(id));
                }
                Op::Thread { has_parent } => {
                    on_threads(has_parent, [|| self.record(own, other, body)])
                }
                Op::Record(fate) => self.primary(step, fate, Some(own)),
                Op::Switch => self.record(other.unwrap(), Some(own), body),
                Op::Secondary => unsafe {
                    let (_, secondary) = self.begin(Level::SECONDARY, false);
                    self.balanced(secondary, false, None, body);
                    raw.end_command_buffer(secondary).unwrap();
                    raw.cmd_execute_commands(commands, &[secondary]);
                    self.secondaries
                        .lock()
                        .unwrap()
                        .entry(commands)
                        .or_default()
                        .push(secondary);
                },
                Op::Pass(_) => unsafe {
                    let area = vk::Extent2D::default().width(1).height(1);
                    let info = vk::RenderingInfo::default().render_area(area.into());
                    raw.cmd_begin_rendering(commands, &info.layer_count(1));
                    self.balanced(commands, true, None, body);
                    raw.cmd_end_rendering(commands);
                },
                Op::Work if own.is_rendering => {}
                Op::Work => self.work(commands, id),
                Op::Push => {
                    let name = CString::new(label_name(id)).unwrap();
                    let label = vk::DebugUtilsLabelEXT::default().label_name(&name);
                    unsafe { labels.cmd_begin_debug_utils_label(commands, &label) };
                    own.groups += 1;
                }
                Op::Pop if own.groups == 0 => {}
                Op::Pop => {
                    unsafe { labels.cmd_end_debug_utils_label(commands) };
                    own.groups -= 1;
                }
                Op::Query(query) => match own.query.take() {
                    Some((pool, index)) => unsafe { raw.cmd_end_query(commands, pool, index) },
                    None => {
                        let pool = match query {
                            Query::Occlusion => self.occlusion,
                            Query::Statistics => self.statistics,
                        };
                        unsafe { raw.cmd_begin_query(commands, pool, id, Default::default()) };
                        own.query = Some((pool, id));
                    }
                },
                _ => self.steps(slice::from_ref(step)),
            }
        }
    }

    /// Notes which step ran before this one.
    fn work(&self, commands: vk::CommandBuffer, id: Id) {
        let (raw, buffer, latest) = (&self.device.raw, self.device.buffer, SIZE - 4);
        let copy = vk::BufferCopy::default().src_offset(latest).size(4);
        unsafe {
            raw.cmd_copy_buffer(
                commands,
                buffer,
                buffer,
                &[copy.dst_offset(4 * u64::from(id))],
            )
        };
        self.barrier(commands);
        unsafe { raw.cmd_fill_buffer(commands, buffer, latest, 4, id) };
        self.barrier(commands);
    }

    fn barrier(&self, commands: vk::CommandBuffer) {
        let stages = vk::PipelineStageFlags::ALL_COMMANDS | vk::PipelineStageFlags::HOST;
        let barrier = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)];
        let (raw, flags) = (&self.device.raw, Default::default());
        unsafe { raw.cmd_pipeline_barrier(commands, stages, stages, flags, &barrier, &[], &[]) };
    }

    fn stamp(&self, commands: vk::CommandBuffer, index: u32) {
        let (raw, stage) = (&self.device.raw, vk::PipelineStageFlags::BOTTOM_OF_PIPE);
        unsafe { raw.cmd_write_timestamp(commands, stage, self.stamps, index) };
    }

    /// Each buffer has a pool of its own, so that any thread may record it.
    fn begin(&self, level: Level, is_one_time: bool) -> (vk::CommandPool, vk::CommandBuffer) {
        let (raw, flags) = (
            &self.device.raw,
            vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER,
        );
        let info = vk::CommandPoolCreateInfo::default().flags(flags);
        let pool = unsafe { raw.create_command_pool(&info, None) }.unwrap();
        self.pools.lock().unwrap().push(pool);
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool);
        let info = info.level(level).command_buffer_count(1);
        let commands = unsafe { raw.allocate_command_buffers(&info) }.unwrap()[0];
        let inherited = Default::default();
        let mut info = vk::CommandBufferBeginInfo::default().inheritance_info(&inherited);
        if is_one_time {
            info.flags = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        }
        unsafe { raw.begin_command_buffer(commands, &info) }.unwrap();
        (pool, commands)
    }

    fn query_pools(&self) -> [vk::QueryPool; 3] {
        [self.stamps, self.occlusion, self.statistics]
    }

    /// Resets the queries and the results.
    fn clear(&self) {
        let (raw, (_, commands)) = (&self.device.raw, self.begin(Level::PRIMARY, true));
        for pool in self.query_pools() {
            unsafe { raw.cmd_reset_query_pool(commands, pool, 0, Stamp::COUNT) };
        }
        unsafe { raw.cmd_fill_buffer(commands, self.device.buffer, 0, SIZE, 0) };
        self.barrier(commands);
        unsafe { raw.end_command_buffer(commands) }.unwrap();
        self.submit_batch(&[commands]);
        unsafe { raw.queue_wait_idle(self.device.queue) }.unwrap();
    }

    fn outcome(&self) -> Outcome {
        let Device {
            raw, queue, memory, ..
        } = self.device;
        unsafe {
            raw.queue_wait_idle(*queue).unwrap();
            let [stamps, occlusion, statistics] = self.query_pools().map(|it| self.device.read(it));
            let mapped = raw
                .map_memory(*memory, 0, SIZE, Default::default())
                .unwrap();
            let mut results = slice::from_raw_parts(mapped.cast::<u8>(), SIZE as usize).to_vec();
            raw.unmap_memory(*memory);
            results.extend(bytemuck::cast_slice(&[occlusion, statistics].concat()));
            Outcome {
                results,
                ticks: stamps
                    .iter()
                    .map(|&[tick, has_it]| tick * has_it.min(1))
                    .collect(),
                nanos_per_tick: self.device.nanos_per_tick,
                trace: self.host.finish(),
                ..Outcome::default()
            }
        }
    }

    fn submit(&self) {
        let finished = mem::take(&mut *self.finished.lock().unwrap());
        let reusable = finished.iter().filter(|it| !is_one_time(*it.0));
        self.reusable.lock().unwrap().extend(reusable);
        self.submit_batch(&Vec::from_iter(finished.into_values().rev()));
    }

    /// In another order, and in other batches.
    fn submit_again(&self) {
        scope!("{AGAIN}");
        let all = Vec::from_iter(self.reusable.lock().unwrap().values().copied());
        all.chunks(3).for_each(|batch| self.submit_batch(batch));
    }

    fn submit_batch(&self, commands: &[vk::CommandBuffer]) {
        let batch = vk::SubmitInfo::default().command_buffers(commands);
        let Device { raw, queue, .. } = self.device;
        unsafe { raw.queue_submit(*queue, &[batch], vk::Fence::null()) }.unwrap();
    }
}

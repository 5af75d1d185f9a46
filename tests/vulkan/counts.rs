//! What a scope did, in commands.

use ash::vk::{self, ImageLayout};
use gpu_scope::{Trace, scope};
use support::tree;

use crate::{
    gpu::{Gpu, Setup, on_each},
    passes::rendering,
    shaders::Shaders,
};

cases!(
    commands_are_counted_in_every_run,
    copies_of_images_are_counted_in_bytes
);

/// Draws, dispatches, copies, copied bytes, barriers and pipeline binds.
fn counts(trace: &Trace, name: &str) -> [u64; 6] {
    let it = tree::scope(trace, name).commands().unwrap();
    [
        it.draws,
        it.dispatches,
        it.copies,
        it.copied_bytes,
        it.barriers,
        it.pipeline_binds,
    ]
}

fn barrier(gpu: &Gpu, commands: vk::CommandBuffer) {
    let stage = vk::PipelineStageFlags2::ALL_COMMANDS;
    let barriers = [vk::MemoryBarrier2::default()
        .src_stage_mask(stage)
        .dst_stage_mask(stage)
        .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
        .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)];
    let info = vk::DependencyInfo::default().memory_barriers(&barriers);
    unsafe { gpu.device.cmd_pipeline_barrier2(commands, &info) }
}

fn commands_are_counted_in_every_run() {
    on_each(Setup::default(), |gpu| unsafe {
        let (device, buffer, shaders) = (&gpu.device, gpu.buffers[0].0, Shaders::new(gpu));
        let (compute, graphics) = (shaders.compute(c"main"), shaders.graphics(0));
        let secondary = gpu.secondary(Default::default(), &Default::default(), |it| {
            gpu.dispatch(it, compute)
        });
        let scene = gpu.record(|commands| {
            {
                scope!(commands, "copies");
                barrier(gpu, commands);
                device.cmd_update_buffer(commands, buffer, 4096, &[0; 12]);
                let region = |from, size| {
                    vk::BufferCopy::default()
                        .src_offset(from)
                        .dst_offset(from + 1024)
                        .size(size)
                };
                device.cmd_copy_buffer(
                    commands,
                    buffer,
                    buffer,
                    &[region(0, 100), region(200, 20)],
                );
            }
            {
                scope!("group");
                gpu.dispatch(commands, compute);
                scope!(commands, "kernels");
                device.cmd_dispatch(commands, 2, 1, 1);
                gpu.execute(commands, &[secondary]);
            }
            device.cmd_begin_rendering(commands, &rendering(Default::default()));
            gpu.draw(commands, graphics);
            {
                scope!(commands, "draws");
                (0..4).for_each(|_| device.cmd_draw(commands, 3, 2, 0, 0));
            }
            device.cmd_end_rendering(commands);
        });
        for _ in 0..2 {
            {
                scope!("frame");
                gpu.submit(&[scene]);
            }
            gpu.wait_idle();
            let trace = gpu.flush();
            assert_eq!(counts(&trace, "copies"), [0, 0, 2, 132, 1, 0]);
            assert_eq!(counts(&trace, "kernels"), [0, 2, 0, 0, 0, 1]);
            assert_eq!(counts(&trace, "group"), [0, 3, 0, 0, 0, 2]);
            assert_eq!(counts(&trace, "draws"), [4, 0, 0, 0, 0, 0]);
            assert_eq!(counts(&trace, "frame"), [5, 3, 2, 132, 1, 3]);
            let summary = trace.summary();
            let rate = |path: &[&str]| summary.get(path).unwrap().bytes_per_second();
            assert!(rate(&["frame", "copies"]).is_some() && rate(&["frame"]).is_none());
        }
    });
}

/// 16 by 16 texels, in four layers.
struct Image<'a>(&'a Gpu, vk::Image, vk::DeviceMemory);

impl<'a> Image<'a> {
    fn new(gpu: &'a Gpu, format: vk::Format, aspects: vk::ImageAspectFlags) -> Self {
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(extent(16, 16))
            .mip_levels(1)
            .array_layers(4)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        let device = &gpu.device;
        unsafe {
            let image = device.create_image(&info, None).unwrap();
            let needs = device.get_image_memory_requirements(image);
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(needs.memory_type_bits.trailing_zeros());
            let memory = device.allocate_memory(&info, None).unwrap();
            device.bind_image_memory(image, memory, 0).unwrap();
            let all = vk::ImageSubresourceRange::default()
                .aspect_mask(aspects)
                .level_count(1)
                .layer_count(4);
            let barriers = [vk::ImageMemoryBarrier2::default()
                .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
                .new_layout(ImageLayout::GENERAL)
                .image(image)
                .subresource_range(all)];
            let info = vk::DependencyInfo::default().image_memory_barriers(&barriers);
            gpu.run_once(|commands| device.cmd_pipeline_barrier2(commands, &info));
            gpu.wait_idle();
            Self(gpu, image, memory)
        }
    }
}

impl Drop for Image<'_> {
    fn drop(&mut self) {
        self.0.wait_idle();
        unsafe {
            self.0.device.destroy_image(self.1, None);
            self.0.device.free_memory(self.2, None);
        }
    }
}

fn extent(width: u32, height: u32) -> vk::Extent3D {
    vk::Extent3D {
        width,
        height,
        depth: 1,
    }
}

fn copies_of_images_are_counted_in_bytes() {
    use vk::{Format, ImageAspectFlags as Aspect};
    let gpu = &Gpu::new(Setup::default());
    let _active = gpu.profiler().enter();
    let (device, buffer, layout) = (&gpu.device, gpu.buffers[0].0, ImageLayout::GENERAL);
    let both = Aspect::DEPTH | Aspect::STENCIL;
    // The bytes are those of 8 by 4 texels.
    for (format, aspects, aspect, bytes) in [
        (Format::R8_UNORM, Aspect::COLOR, Aspect::COLOR, 32),
        (
            Format::R16G16B16A16_SFLOAT,
            Aspect::COLOR,
            Aspect::COLOR,
            256,
        ),
        (
            Format::BC1_RGBA_UNORM_BLOCK,
            Aspect::COLOR,
            Aspect::COLOR,
            16,
        ),
        (Format::BC7_UNORM_BLOCK, Aspect::COLOR, Aspect::COLOR, 32),
        (Format::D32_SFLOAT_S8_UINT, both, Aspect::DEPTH, 128),
        (Format::D32_SFLOAT_S8_UINT, both, Aspect::STENCIL, 32),
    ] {
        let [a, b] = [(); 2].map(|()| Image::new(gpu, format, aspects));
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(aspect)
            .layer_count(3);
        gpu.run_once(|commands| unsafe {
            let copy = |name: &str, record: &dyn Fn()| {
                barrier(gpu, commands);
                scope!(commands, "{name}");
                record();
            };
            let region = vk::BufferImageCopy::default()
                .image_subresource(layers)
                .image_extent(extent(8, 4));
            copy("download", &|| {
                device.cmd_copy_image_to_buffer(commands, a.1, layout, buffer, &[region])
            });
            let regions = [vk::BufferImageCopy2::default()
                .image_subresource(layers)
                .image_extent(extent(8, 4))];
            let info = vk::CopyBufferToImageInfo2::default()
                .src_buffer(buffer)
                .dst_image(a.1)
                .dst_image_layout(layout)
                .regions(&regions);
            copy("upload", &|| {
                device.cmd_copy_buffer_to_image2(commands, &info)
            });
            let region = vk::ImageCopy::default()
                .src_subresource(layers)
                .dst_subresource(layers)
                .extent(extent(8, 4));
            copy("copy", &|| {
                device.cmd_copy_image(commands, a.1, layout, b.1, layout, &[region])
            });
        });
        let trace = gpu.flush();
        for name in ["download", "upload", "copy"] {
            assert_eq!(
                counts(&trace, name),
                [0, 0, 1, 3 * bytes, 0, 0],
                "{name} of {format:?}"
            );
        }
    }
}

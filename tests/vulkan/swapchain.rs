//! The Vulkan tutorial's loop: a buffer recorded once for each image, and two frames in flight.

use ash::{ext::headless_surface, khr, vk};
use gpu_scope::scope;

use crate::{
    gpu::{ENTRY, Gpu, Setup, on_each},
    host::host_events,
    paths::{assert_whole, runs},
};

cases!(
    each_of_200_frames_has_a_time,
    presents_mark_no_frames_if_the_program_does
);

struct Swapchain<'a> {
    gpu: &'a Gpu,
    loader: khr::swapchain::Device,
    surface: vk::SurfaceKHR,
    handle: vk::SwapchainKHR,
    /// For each image: its commands, and the semaphore that they signal.
    images: Vec<(vk::CommandBuffer, vk::Semaphore)>,
    /// For each frame in flight: the semaphore for its image, and its fence.
    frames: [(vk::Semaphore, vk::Fence); 2],
}

impl<'a> Swapchain<'a> {
    fn new(gpu: &'a Gpu) -> Self {
        let device = &gpu.device;
        let loader = khr::swapchain::Device::new(gpu.vulkan().instance(), device);
        unsafe {
            let headless = headless_surface::Instance::new(&ENTRY, &gpu.instance);
            let surface = headless
                .create_headless_surface(&Default::default(), None)
                .unwrap();
            let surfaces = khr::surface::Instance::new(&ENTRY, &gpu.instance);
            let format = surfaces
                .get_physical_device_surface_formats(gpu.physical, surface)
                .unwrap()[0];
            let limits = surfaces
                .get_physical_device_surface_capabilities(gpu.physical, surface)
                .unwrap();
            let info = vk::SwapchainCreateInfoKHR::default()
                .surface(surface)
                .min_image_count(limits.min_image_count.max(3))
                .image_format(format.format)
                .image_color_space(format.color_space)
                .image_extent(vk::Extent2D::default().width(16).height(16))
                .image_array_layers(1)
                .image_usage(vk::ImageUsageFlags::TRANSFER_DST)
                .pre_transform(limits.current_transform)
                .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
                .present_mode(vk::PresentModeKHR::FIFO);
            let handle = loader.create_swapchain(&info, None).unwrap();
            let semaphore = || device.create_semaphore(&Default::default(), None).unwrap();
            let signalled = vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED);
            let images = loader.get_swapchain_images(handle).unwrap().into_iter();
            Self {
                images: images
                    .map(|image| (gpu.record(|it| paint(gpu, it, image)), semaphore()))
                    .collect(),
                frames: [(); 2]
                    .map(|()| (semaphore(), device.create_fence(&signalled, None).unwrap())),
                gpu,
                loader,
                surface,
                handle,
            }
        }
    }

    fn run(&self, frames: usize, after_each: impl Fn()) {
        let (device, queue) = (&self.gpu.device, self.gpu.queue());
        let mut fence_of_image = vec![None; self.images.len()];
        for &(acquired, fence) in self.frames.iter().cycle().take(frames) {
            scope!("frame");
            unsafe {
                device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
                let next = self.loader.acquire_next_image(
                    self.handle,
                    u64::MAX,
                    acquired,
                    vk::Fence::null(),
                );
                let index = next.unwrap().0;
                if let Some(earlier) = fence_of_image[index as usize].replace(fence) {
                    device.wait_for_fences(&[earlier], true, u64::MAX).unwrap();
                }
                device.reset_fences(&[fence]).unwrap();
                let (commands, painted) = self.images[index as usize];
                let (acquired, commands, painted) = ([acquired], [commands], [painted]);
                let batch = vk::SubmitInfo::default()
                    .wait_semaphores(&acquired)
                    .wait_dst_stage_mask(&[vk::PipelineStageFlags::TRANSFER])
                    .command_buffers(&commands)
                    .signal_semaphores(&painted);
                device.queue_submit(queue, &[batch], fence).unwrap();
                let (swapchains, indices) = ([self.handle], [index]);
                let info = vk::PresentInfoKHR::default()
                    .wait_semaphores(&painted)
                    .swapchains(&swapchains)
                    .image_indices(&indices);
                self.loader.queue_present(queue, &info).unwrap();
            }
            after_each();
        }
    }
}

impl Drop for Swapchain<'_> {
    fn drop(&mut self) {
        self.gpu.wait_idle();
        let device = &self.gpu.device;
        unsafe {
            self.loader.destroy_swapchain(self.handle, None);
            khr::surface::Instance::new(&ENTRY, &self.gpu.instance)
                .destroy_surface(self.surface, None);
            for &(_, semaphore) in &self.images {
                device.destroy_semaphore(semaphore, None);
            }
            for (semaphore, fence) in self.frames {
                device.destroy_semaphore(semaphore, None);
                device.destroy_fence(fence, None);
            }
        }
    }
}

fn paint(gpu: &Gpu, commands: vk::CommandBuffer, image: vk::Image) {
    use vk::{AccessFlags as Access, ImageLayout as Layout};
    let all = vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .level_count(1)
        .layer_count(1);
    let change = |barrier: vk::ImageMemoryBarrier<'_>| unsafe {
        let (stage, barriers) = (
            vk::PipelineStageFlags::ALL_COMMANDS,
            [barrier.image(image).subresource_range(all)],
        );
        gpu.device.cmd_pipeline_barrier(
            commands,
            stage,
            stage,
            Default::default(),
            &[],
            &[],
            &barriers,
        );
    };
    let barrier = vk::ImageMemoryBarrier::default();
    change(
        barrier
            .new_layout(Layout::GENERAL)
            .dst_access_mask(Access::TRANSFER_WRITE),
    );
    {
        scope!(commands, "paint");
        unsafe {
            gpu.device.cmd_clear_color_image(
                commands,
                image,
                Layout::GENERAL,
                &Default::default(),
                &[all],
            )
        };
    }
    change(
        barrier
            .old_layout(Layout::GENERAL)
            .new_layout(Layout::PRESENT_SRC_KHR)
            .src_access_mask(Access::TRANSFER_WRITE),
    );
}

fn setup() -> Setup {
    Setup {
        headless_swapchain: true,
        ..Setup::default()
    }
}

fn each_of_200_frames_has_a_time() {
    on_each(setup(), |gpu| {
        let swapchain = Swapchain::new(gpu);
        swapchain.run(200, || ());
        let mut trace = gpu.flush();
        assert_eq!(trace.frames().count(), 200);
        let events = host_events(&trace);
        for call in [
            "wait vkAcquireNextImageKHR",
            "submit vkQueueSubmit",
            "submit vkQueuePresentKHR",
        ] {
            assert_eq!(
                events.iter().filter(|it| *it == call).count(),
                200,
                "{call}"
            );
        }
        drop(swapchain);
        trace.append(gpu.flush());
        assert_whole(
            &trace,
            &["frame: derived 2", "frame/paint: measured 0"].repeat(200),
        );
        for (frame, paint) in runs(&trace, "frame").into_iter().zip(runs(&trace, "paint")) {
            assert!(frame.start <= paint.start && paint.end <= frame.end);
        }
    });
}

fn presents_mark_no_frames_if_the_program_does() {
    let gpu = Gpu::new(setup());
    let _active = gpu.profiler().enter();
    Swapchain::new(&gpu).run(10, || gpu.profiler().mark_frame());
    assert_eq!(gpu.flush().frames().count(), 10);
}

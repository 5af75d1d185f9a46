//! The same tests on each wgpu version, and several versions in one program.
#![allow(clippy::duplicate_mod)]

/// How a version makes an instance.
macro_rules! instance {
    ($options:expr, $($by_reference:tt)?) => {
        fn instance(flags: wgpu::InstanceFlags) -> wgpu::Instance {
            instance_with(|options| options.flags = flags)
        }

        fn instance_with(set_up: impl FnOnce(&mut wgpu::InstanceDescriptor)) -> wgpu::Instance {
            let mut options = wgpu::InstanceDescriptor {
                backends: wgpu::Backends::PRIMARY,
                ..$options
            };
            set_up(&mut options);
            wgpu::Instance::new($($by_reference)? options)
        }
    };
}

/// How a version makes a render target, given the fields that it adds.
macro_rules! pixel {
    ($($field:ident),*) => {
        fn pixel(device: &wgpu::Device) -> wgpu::Texture {
            device.create_texture(&wgpu::TextureDescriptor {
                label: None,
                size: wgpu::Extent3d::default(),
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format: wgpu::TextureFormat::Rgba8Unorm,
                usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
                view_formats: &[],
                $($field: Default::default(),)*
            })
        }
    };
}

/// How a version gets a frame from a surface, and presents it.
macro_rules! frames {
    ($acquired:path, |$queue:ident, $frame:ident| $present:expr) => {
        #[cfg(target_os = "linux")]
        fn next_frame(surface: &wgpu::Surface<'_>) -> wgpu::SurfaceTexture {
            match surface.get_current_texture() {
                $acquired(frame) => frame,
                other => panic!("no frame: {other:?}"),
            }
        }

        #[cfg(target_os = "linux")]
        fn present($queue: &wgpu::Queue, $frame: wgpu::SurfaceTexture) {
            $present
        }
    };
}

#[cfg(feature = "wgpu-27")]
#[path = "."]
mod v27 {
    use wgpu_27 as wgpu;
    const VERSION: u32 = 27;
    instance!(Default::default(), &);
    pixel!();
    frames!(Ok, |_queue, frame| frame.present());
    mod devices;
    pub mod each;
    #[cfg(target_os = "linux")]
    mod swapchain;
}

#[cfg(feature = "wgpu-28")]
#[path = "."]
mod v28 {
    use wgpu_28 as wgpu;
    const VERSION: u32 = 28;
    instance!(Default::default(), &);
    pixel!();
    frames!(Ok, |_queue, frame| frame.present());
    mod devices;
    pub mod each;
    #[cfg(target_os = "linux")]
    mod swapchain;
}

#[cfg(feature = "wgpu-29")]
#[path = "."]
mod v29 {
    use wgpu_29 as wgpu;
    const VERSION: u32 = 29;
    instance!(wgpu::InstanceDescriptor::new_without_display_handle(),);
    pixel!();
    frames!(wgpu::CurrentSurfaceTexture::Success, |_queue, frame| frame
        .present());
    mod devices;
    pub mod each;
    #[cfg(target_os = "linux")]
    mod swapchain;
}

#[path = "."]
mod v30 {
    use ::wgpu;
    const VERSION: u32 = 30;
    instance!(wgpu::InstanceDescriptor::new_without_display_handle(),);
    pixel!();
    frames!(wgpu::CurrentSurfaceTexture::Success, |queue, frame| queue
        .present(frame));
    mod devices;
    pub mod each;
    #[cfg(target_os = "linux")]
    mod swapchain;
}

#[cfg(feature = "wgpu-31")]
#[path = "."]
mod v31 {
    use wgpu_31 as wgpu;
    const VERSION: u32 = 31;
    instance!(wgpu::InstanceDescriptor::new_without_display_handle(),);
    pixel!(texture_binding_view_dimension);
    frames!(wgpu::CurrentSurfaceTexture::Success, |queue, frame| queue
        .present(frame));
    mod devices;
    pub mod each;
    #[cfg(target_os = "linux")]
    mod swapchain;
}

#[cfg(all(feature = "wgpu-27", feature = "wgpu-31"))]
mod together;

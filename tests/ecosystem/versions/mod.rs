//! The same tests on each wgpu version, and several versions in one program.
#![allow(clippy::duplicate_mod)]

/// How a version makes an instance.
macro_rules! instance {
    ($options:expr, $($by_reference:tt)?) => {
        fn instance(flags: wgpu::InstanceFlags) -> wgpu::Instance {
            let mut options: wgpu::InstanceDescriptor = $options;
            (options.backends, options.flags) = (wgpu::Backends::PRIMARY, flags);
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

#[cfg(feature = "wgpu-27")]
#[path = "."]
mod v27 {
    use wgpu_27 as wgpu;
    instance!(Default::default(), &);
    pixel!();
    pub mod each;
}

#[cfg(feature = "wgpu-28")]
#[path = "."]
mod v28 {
    use wgpu_28 as wgpu;
    instance!(Default::default(), &);
    pixel!();
    pub mod each;
}

#[cfg(feature = "wgpu-29")]
#[path = "."]
mod v29 {
    use wgpu_29 as wgpu;
    instance!(wgpu::InstanceDescriptor::new_without_display_handle(),);
    pixel!();
    pub mod each;
}

#[path = "."]
mod v30 {
    use ::wgpu;
    instance!(wgpu::InstanceDescriptor::new_without_display_handle(),);
    pixel!();
    pub mod each;
}

#[cfg(feature = "wgpu-31")]
#[path = "."]
mod v31 {
    use wgpu_31 as wgpu;
    instance!(wgpu::InstanceDescriptor::new_without_display_handle(),);
    pixel!(texture_binding_view_dimension);
    pub mod each;
}

#[cfg(all(feature = "wgpu-27", feature = "wgpu-31"))]
mod together;

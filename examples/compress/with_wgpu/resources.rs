//! The plan's buffers and pipelines, made with wgpu.

use wgpu::BufferUsages;

use crate::plan::{self, Block, Kernel, Storage};

pub struct Resources {
    buffers: [wgpu::Buffer; Storage::ALL.len()],
    pipelines: [wgpu::ComputePipeline; Kernel::ALL.len()],
    bind_group: wgpu::BindGroup,
    pub readback: wgpu::Buffer,
}

impl Resources {
    pub fn new(device: &wgpu::Device) -> Self {
        let create_buffer = |name, size, usage| {
            device.create_buffer(&wgpu::BufferDescriptor {
                label: Some(name),
                size,
                usage: usage | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            })
        };
        let buffers = Storage::ALL.map(|storage| {
            let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
            create_buffer(storage.name(), storage.size(), usage)
        });
        let layout = bind_group_layout(device);
        let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("storage"),
            layout: &layout,
            entries: &Storage::ALL.map(|storage| wgpu::BindGroupEntry {
                binding: storage as u32,
                resource: buffers[storage as usize].as_entire_binding(),
            }),
        });
        Self {
            pipelines: pipelines(device, &layout),
            readback: create_buffer("readback", Storage::Output.size(), BufferUsages::MAP_READ),
            buffers,
            bind_group,
        }
    }

    pub fn buffer(&self, storage: Storage) -> &wgpu::Buffer {
        &self.buffers[storage as usize]
    }

    pub fn dispatch(&self, pass: &mut wgpu::ComputePass, kernel: Kernel, block: &Block) {
        pass.set_pipeline(&self.pipelines[kernel as usize]);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.dispatch_workgroups(kernel.workgroups(block), 1, 1);
    }
}

fn bind_group_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: Some("storage"),
        entries: &Storage::ALL.map(|storage| wgpu::BindGroupLayoutEntry {
            binding: storage as u32,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage {
                    read_only: storage == Storage::Input,
                },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        }),
    })
}

fn pipelines(
    device: &wgpu::Device,
    bindings: &wgpu::BindGroupLayout,
) -> [wgpu::ComputePipeline; Kernel::ALL.len()] {
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: Some("kernels"),
        source: wgpu::ShaderSource::Wgsl(plan::shader_source().into()),
    });
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: Some("kernels"),
        bind_group_layouts: &[Some(bindings)],
        immediate_size: 0,
    });
    Kernel::ALL.map(|kernel| {
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(kernel.name()),
            layout: Some(&layout),
            module: &module,
            entry_point: Some(kernel.name()),
            compilation_options: Default::default(),
            cache: None,
        })
    })
}

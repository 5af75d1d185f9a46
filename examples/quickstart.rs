//! The smallest complete program: `cargo run --release --example quickstart`.

use gpu_scope::{Profiler, gpu_scope, scope};

const SHADER: &str = "
    var<workgroup> sum: atomic<u32>;
    @compute @workgroup_size(64)
    fn main(@builtin(local_invocation_index) index: u32) { atomicAdd(&sum, index); }";

#[gpu_scope("simulate", items = 4 * groups)]
fn simulate(encoder: &mut wgpu::CommandEncoder, pipeline: &wgpu::ComputePipeline, groups: u32) {
    for step in 0..4 {
        scope!(encoder, "step {step}");
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.dispatch_workgroups(groups, 1, 1);
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut options = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    // Without this flag, a release build sends no labels to debuggers.
    options.flags |= wgpu::InstanceFlags::DEBUG;
    let instance = wgpu::Instance::new(options);
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;

    let (device, queue) =
        pollster::block_on(gpu_scope::request_device(&adapter, &Default::default()))?;
    let profiler = Profiler::new(&device, &queue);
    let _active = profiler.enter();

    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(SHADER.into()),
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    simulate(&mut encoder, &pipeline, 1024);
    queue.submit([encoder.finish()]);

    let trace = profiler.flush()?;
    let path = std::env::temp_dir().join("quickstart.json");
    trace.save(&path)?;
    println!("{}\ntrace: {}", trace.summary(), path.display());
    Ok(())
}

//! Hardware that gpu-scope has to treat differently, as far as software drivers can stand in for it.

use gpu_scope::{Config, Profiler, gpu_scope, scope};
use support::{
    gpu::{Gpu, Tier, adapter},
    process::child,
    programs::succeed,
    renderdoc::capture,
    tree::{self, lines},
};
use wgpu::{Backends, Features};

#[gpu_scope]
fn both_passes(encoder: &mut wgpu::CommandEncoder, gpu: &Gpu) {
    let target = gpu.pixel();
    {
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("render"),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &target,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            ..Default::default()
        });
        scope!(pass, "draws");
    }
    let mut pass = encoder.begin_compute_pass(&Default::default());
    scope!(pass, "dispatch");
    gpu.dispatch(pass, 4);
}

#[test]
fn a_tile_based_gpu_times_all_but_the_parts_of_a_render_pass() {
    let mut command = child(|| {
        let gpu = Gpu::new(Tier::Hooked);
        let capabilities = gpu.profiler.capabilities();
        assert!(capabilities.in_pass_timers.is_available());
        let reason = capabilities.in_render_pass_timers.why_not().unwrap();
        assert!(reason.contains("tile"), "{reason}");
        let trace = gpu.trace(|| gpu.submit(|encoder| both_passes(encoder, &gpu)));
        let expected = [
            "both_passes: measured",
            "  render: measured",
            "    draws: tiled",
            "  dispatch: measured",
        ];
        assert_eq!(tree::timings(&trace), lines(&expected));
    });
    // Mesa's OpenGL drivers take any name.
    command.env("force_gl_renderer", "Mali-G52 (Panfrost)");
    succeed(command.env("WGPU_BACKEND", "gl"));
}

/// Debian 12's lavapipe has no mesh shaders, and so shows the other side.
#[test]
fn a_device_with_mesh_shaders_counts_no_invocations_and_says_why() {
    let mesh_shaders = adapter().features() & Features::EXPERIMENTAL_MESH_SHADER;
    let printed = succeed(&mut child(|| {
        let descriptor = wgpu::DeviceDescriptor {
            required_features: mesh_shaders | Features::PIPELINE_STATISTICS_QUERY,
            // SAFETY: no mesh shader runs.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            ..Default::default()
        };
        let (device, queue) =
            pollster::block_on(gpu_scope::request_device(&adapter(), &descriptor)).unwrap();
        let config = Config::default().pipeline_statistics(true);
        let gpu = Gpu {
            profiler: Profiler::with_config(&device, &queue, config),
            pipeline: support::gpu::compute_pipeline(
                &device,
                "@compute @workgroup_size(1) fn main() {}",
            ),
            device,
            queue,
        };
        let trace = gpu.trace(|| gpu.submit(|encoder| both_passes(encoder, &gpu)));
        assert!(trace.scopes().all(|scope| scope.timing().has_time()));
        let is_counted = trace.scopes().any(|scope| scope.invocations().is_some());
        assert_eq!((trace.len(), is_counted), (4, mesh_shaders.is_empty()));
    }));
    let is_told = printed.stderr.contains("EXPERIMENTAL_MESH_SHADER");
    assert_eq!(is_told, !mesh_shaders.is_empty(), "{printed:?}");
}

#[test]
fn a_capture_is_of_the_scopes_own_api() {
    let mut command = child(|| {
        // One instance starts the drivers in wgpu's order, which conda-forge's lavapipe needs.
        let mut options = wgpu::InstanceDescriptor::new_without_display_handle();
        options.flags = wgpu::InstanceFlags::DEBUG;
        let instance = wgpu::Instance::new(options);
        let other_api = (Backends::VULKAN | Backends::GL) - Backends::from_env().unwrap();
        let other = &pollster::block_on(instance.enumerate_adapters(other_api))[0];

        let gpu = Gpu::new(Tier::Hooked);
        let _later_and_idle =
            pollster::block_on(gpu_scope::request_device(other, &Default::default())).unwrap();
        gpu.trace(|| gpu.submit(|encoder| both_passes(encoder, &gpu)));
    });
    for (backend, api) in [("gl", "OpenGL"), ("vulkan", "Vulkan")] {
        let shown = capture(command.env("WGPU_BACKEND", backend), "both_passes");
        assert_eq!(shown.name, api);
        assert!(shown.outline().contains("dispatch"), "{}", shown.outline());
    }
}

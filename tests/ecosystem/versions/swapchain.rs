//! Presenting from a device of `request_device`. Mounted once for each wgpu version.

use gpu_scope::{Profiler, gpu_scope, scope};
use support::{
    process::child,
    tree::{self, lines},
    validation,
};

use super::{instance, next_frame, present, wgpu};
use crate::window::{SIZE, Window};

/// More than a swapchain has images, so that each is used again.
const FRAMES: usize = 6;

#[gpu_scope]
fn draw(encoder: &mut wgpu::CommandEncoder, target: &wgpu::Texture, color: wgpu::Color) {
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label: Some("clear"),
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &target.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations {
                load: wgpu::LoadOp::Clear(color),
                store: wgpu::StoreOp::Store,
            },
        })],
        ..Default::default()
    });
    scope!(pass, "inside");
    pass.set_stencil_reference(1);
}

fn present_frames(window: &Window, color: wgpu::Color) {
    let instance = instance(wgpu::InstanceFlags::DEBUG);
    let surface = instance.create_surface(window).unwrap();
    let options = wgpu::RequestAdapterOptions {
        compatible_surface: Some(&surface),
        ..Default::default()
    };
    let adapter = pollster::block_on(instance.request_adapter(&options))
        .expect("an adapter can present to Xvfb");
    let (device, queue) =
        pollster::block_on(gpu_scope::request_device(&adapter, &Default::default())).unwrap();

    // The second round replaces the swapchain, as a resize does.
    for marks_its_own in [false, true] {
        let profiler = Profiler::new(&device, &queue);
        let _active = profiler.enter();
        assert!(profiler.capabilities().colors.is_available(), "not hooked");
        let config = surface.get_default_config(&adapter, SIZE, SIZE).unwrap();
        surface.configure(&device, &config);
        for _ in 0..FRAMES {
            scope!("frame");
            let frame = next_frame(&surface);
            let mut encoder = device.create_command_encoder(&Default::default());
            draw(&mut encoder, &frame.texture, color);
            queue.submit([encoder.finish()]);
            // A second submission to the same image is no second frame.
            let mut encoder = device.create_command_encoder(&Default::default());
            draw(&mut encoder, &frame.texture, color);
            queue.submit([encoder.finish()]);
            present(&queue, frame);
            if marks_its_own {
                // Twice, so that the count tells them from presents.
                (0..2).for_each(|_| profiler.mark_frame());
            }
        }
        let draw = [
            "  draw: measured",
            "    clear: measured",
            "      inside: measured",
        ];
        let frame = lines(&["frame: derived"]) + &lines(&draw).repeat(2);
        let trace = profiler.flush().unwrap();
        assert_eq!(tree::timings(&trace), frame.repeat(FRAMES));
        let marks_per_frame = if marks_its_own { 2 } else { 1 };
        assert_eq!(trace.frames().count(), marks_per_frame * FRAMES);
    }
}

#[test]
fn frames_with_scopes_reach_a_window() {
    let mut program = child(|| {
        let window = Window::open();
        present_frames(&window, wgpu::Color::GREEN);
        assert_eq!(window.color(), 0x00_ff_00);
    });
    // Drivers would connect to the desktop's servers.
    program.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    validation::succeed_silently(&mut program);
}

//! What a scope did, in commands.

use gpu_scope::{Level, Trace, scope};
use support::{
    gpu::{Gpu, Tier},
    tree,
};

use super::{
    at, buffer,
    pipelines::{material, render_pass, texture},
    time,
};
use crate::recorded;

/// Draws, dispatches, copies, copied bytes and binds. Barriers are wgpu's business.
fn counts(trace: &Trace, name: &str) -> [u64; 5] {
    let it = tree::scope(trace, name).commands().unwrap();
    let binds = it.pipeline_binds;
    [it.draws, it.dispatches, it.copies, it.copied_bytes, binds]
}

#[test]
fn counts_are_exact_and_include_the_children() {
    at(Level::Timers, |gpu| {
        let pipeline = material(gpu, None, None);
        let [from, to] = [1024; 2].map(|size| buffer(gpu, size));
        let trace = gpu.trace(|| {
            scope!("frame");
            gpu.submit(|encoder| {
                gpu.work(encoder);
                scope!(encoder, "scene");
                {
                    let mut pass = render_pass(encoder, None, &gpu.pixel(), None);
                    pass.set_pipeline(&pipeline);
                    pass.draw(0..3, 0..1);
                    scope!(pass, "draws");
                    (0..4).for_each(|_| pass.draw(0..3, 0..2));
                }
                (0..2).for_each(|_| gpu.work(encoder));
                scope!(encoder, "copies");
                encoder.copy_buffer_to_buffer(&from, 0, &to, 0, 1024);
                encoder.copy_buffer_to_buffer(&to, 0, &from, 0, 256);
            });
        });
        assert_eq!(counts(&trace, "draws"), [4, 0, 0, 0, 0]);
        assert_eq!(counts(&trace, "copies"), [0, 0, 2, 1280, 0]);
        assert_eq!(counts(&trace, "scene"), [5, 2, 2, 1280, 3]);
        assert_eq!(counts(&trace, "frame"), [5, 3, 2, 1280, 4]);
        let barriers = |name| tree::scope(&trace, name).commands().unwrap().barriers;
        assert!(barriers("draws") == 0 && barriers("copies") > 0);
    });
}

#[test]
fn a_scope_of_copies_has_a_throughput() {
    const BYTES: u64 = 64 * 64 * 4;
    at(Level::Timers, |gpu| {
        let [from, to] = [BYTES; 2].map(|size| buffer(gpu, size));
        let [first, second] = [64; 2].map(|side| texture(gpu, side, 1));
        let (image, size) = (first.as_image_copy(), first.size());
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(256),
            ..Default::default()
        };
        let rows = wgpu::TexelCopyBufferInfo {
            buffer: &to,
            layout,
        };
        let trace = gpu.trace(|| {
            {
                scope!("write_buffer");
                gpu.queue.write_buffer(&from, 0, &[1; BYTES as usize]);
            }
            {
                scope!("write_texture");
                (gpu.queue).write_texture(image, &[1; BYTES as usize], layout, size);
            }
            let copy = |name: &str, record: &dyn Fn(&mut wgpu::CommandEncoder)| {
                gpu.submit(|encoder| {
                    scope!(encoder, "{name}");
                    record(encoder);
                });
            };
            copy("buffers", &|it| {
                it.copy_buffer_to_buffer(&from, 0, &to, 0, BYTES);
            });
            copy("up", &|it| it.copy_buffer_to_texture(rows, image, size));
            copy("down", &|it| it.copy_texture_to_buffer(image, rows, size));
            copy("textures", &|it| {
                it.copy_texture_to_texture(image, second.as_image_copy(), size);
            });
            copy("mixed", &|it| {
                it.copy_buffer_to_buffer(&from, 0, &to, 0, BYTES);
                gpu.work(it);
            });
        });
        let summary = trace.summary();
        assert_eq!(summary.rows().len(), 7);
        for row in summary.rows() {
            let name = row.name();
            assert_eq!(counts(&trace, name)[2..4], [1, BYTES], "{name}");
            let seconds = time(&trace, name).as_secs_f64();
            let bytes = row.bytes_per_second().map(|it| (it * seconds).round());
            assert_eq!(bytes, (name != "mixed").then_some(BYTES as f64), "{name}");
        }
    });
}

#[test]
fn with_no_tracker_nothing_is_counted() {
    let gpu = Gpu::new(Tier::InPasses);
    let trace = gpu.trace(|| _ = gpu.queue.submit([recorded(&gpu, "work")]));
    assert_eq!(tree::scope(&trace, "work").commands(), None);
}

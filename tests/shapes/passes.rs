//! The passes that an annotated function begins.

use gpu_scope::{TimedPasses, gpu_scope, scope};
use support::gpu::Gpu;
use wgpu::{CommandEncoder, ComputePass, ComputePassDescriptor};

use crate::{check, check_on, labelled};

#[test]
fn however_the_call_is_written() {
    const CONSTANT: ComputePassDescriptor<'_> = ComputePassDescriptor {
        label: Some("constant"),
        timestamp_writes: None,
    };

    #[gpu_scope]
    fn passes(encoder: &mut CommandEncoder, parameter: &ComputePassDescriptor<'_>) {
        encoder.begin_compute_pass(&ComputePassDescriptor {
            label: Some(&format!("temporary {}", 1)),
            ..Default::default()
        });
        let variable = labelled("variable");
        encoder.begin_compute_pass(&variable);
        encoder.begin_compute_pass(parameter);
        encoder.begin_compute_pass(&CONSTANT);
        CommandEncoder::begin_compute_pass(encoder, &labelled("path"));
        let mut closure = |label| drop(encoder.begin_compute_pass(&labelled(label)));
        closure("closure");
        encoder.begin_compute_pass(&Default::default());
    }
    let tree = [
        "passes",
        "  temporary 1",
        "  variable",
        "  parameter",
        "  constant",
        "  path",
        "  closure",
    ];
    check_on(|_, encoder| passes(encoder, &labelled("parameter")), &tree);
}

#[test]
fn a_render_pass_in_a_group_that_makes_its_own_encoder() {
    #[gpu_scope]
    fn draw(pass: &mut wgpu::RenderPass<'_>) {
        scope!(pass, "opaque");
        pass.set_stencil_reference(1);
    }
    #[gpu_scope]
    fn frame(gpu: &Gpu) {
        let target = gpu.pixel();
        let mut encoder = gpu.encoder();
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("main"),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &target,
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations::default(),
            })],
            ..Default::default()
        });
        draw(&mut pass);
        drop(pass);
        gpu.queue.submit([encoder.finish()]);
    }
    check(
        frame,
        &["frame: derived", "  main", "    draw", "      opaque"],
    );
}

#[test]
fn other_types_methods_of_the_same_name_are_left_alone() {
    struct Other;
    impl Other {
        fn begin_render_pass(&self, log: &mut Vec<u8>) -> usize {
            log.push(1);
            log.len()
        }

        fn begin_compute_pass(&self, name: impl Into<String>) -> String {
            name.into()
        }
    }
    struct Coercing;
    impl Coercing {
        fn begin_render_pass(&self, text: &str) -> usize {
            text.len()
        }

        fn begin_compute_pass(&self, count: impl Fn(u8) -> u8) -> u8 {
            count(1)
        }
    }
    #[gpu_scope]
    fn foreign(log: &mut Vec<u8>, name: String) {
        assert_eq!(Other.begin_render_pass(log), 1);
        assert_eq!(Other.begin_render_pass(log), 2);
        assert_eq!(Other.begin_render_pass(&mut Vec::new()), 1);
        assert_eq!(Coercing.begin_render_pass(&name), 4);
        assert_eq!(Coercing.begin_compute_pass(|n| n.pow(2)), 1);
        assert_eq!(Other.begin_compute_pass(name), "name");
    }
    check(
        |_| foreign(&mut Vec::new(), "name".into()),
        &["foreign: nothing-timed"],
    );
}

#[test]
fn an_engines_method_that_hands_the_descriptor_on() {
    struct Context<'a>(&'a mut CommandEncoder);
    impl Context<'_> {
        fn begin_compute_pass(&mut self, options: &ComputePassDescriptor<'_>) -> ComputePass<'_> {
            self.0.begin_compute_pass(options)
        }
    }
    #[gpu_scope]
    fn node(context: &mut Context<'_>, gpu: &Gpu) {
        gpu.dispatch(&mut context.begin_compute_pass(&labelled("pass")), 1);
    }
    check_on(
        |gpu, encoder| node(&mut Context(encoder), gpu),
        &["node: derived", "  pass"],
    );
}

#[test]
fn by_hand_outside_annotated_functions() {
    let record = |gpu: &Gpu, encoder: &mut CommandEncoder| {
        scope!("group");
        encoder.begin_compute_pass(&labelled("unseen"));
        gpu.dispatch(&mut encoder.begin_timed_compute_pass(&labelled("timed")), 1);
    };
    check_on(record, &["group: derived", "  timed"]);
}

//! The attribute on an `impl` block.

use gpu_scope::gpu_scope;
use support::{gpu::Gpu, tree};
use wgpu::CommandEncoder;

use crate::{check, check_on, leaf};

#[test]
fn each_method_gets_the_form_that_suits_it() {
    struct Bloom<T>(T);

    #[gpu_scope(category = "post")]
    impl<T: Copy> Bloom<T> {
        const LEVELS: u32 = 1;

        const fn new(value: T) -> Self {
            Self(value)
        }

        fn run(&self, gpu: &Gpu) -> T {
            gpu.submit(|encoder| self.down(encoder));
            self.value()
        }

        fn down(&self, encoder: &mut CommandEncoder) {
            self.up(encoder, Self::LEVELS);
        }

        #[gpu_scope("up {level}", items = level)]
        fn up(&self, encoder: &mut CommandEncoder, level: u32) {
            assert!(size_of_val(self) > 0);
            leaf(encoder);
        }

        #[gpu_scope(skip)]
        fn value(&self) -> T {
            self.0
        }
    }
    let trace = check(
        |gpu| assert_eq!(Bloom::new(3).run(gpu), 3),
        &["run: derived", "  down", "    up 1", "      leaf"],
    );
    let up = tree::scope(&trace, "up 1");
    assert_eq!((up.category(), up.items()), (Some("post"), Some(1)));
}

#[test]
fn a_trait_implementation() {
    trait Node {
        fn run(&self, encoder: &mut CommandEncoder);
        fn conditional(&self, encoder: &mut CommandEncoder);
    }

    #[gpu_scope]
    impl Node for () {
        fn run(&self, encoder: &mut CommandEncoder) {
            self.conditional(encoder);
        }

        #[cfg_attr(test, gpu_scope("renamed"))]
        fn conditional(&self, _: &mut CommandEncoder) {}
    }
    let node: &dyn Node = &();
    check_on(|_, encoder| node.run(encoder), &["run", "  renamed"]);
}

#[test]
fn on_applies_to_the_methods_that_can_reach_it() {
    struct Frame {
        encoder: CommandEncoder,
        count: u32,
    }

    #[gpu_scope(on = self.encoder)]
    impl Frame {
        fn new(gpu: &Gpu) -> Self {
            let encoder = gpu.encoder();
            Self { encoder, count: 0 }
        }

        fn draw(&mut self) {
            self.count += 1;
            leaf(&mut self.encoder);
        }

        fn on_another(&mut self, other: &mut CommandEncoder) {
            self.count += 1;
            leaf(other);
        }

        fn count(&self) -> u32 {
            self.count
        }

        fn finish(self) -> wgpu::CommandBuffer {
            self.encoder.finish()
        }
    }
    let work = |gpu: &Gpu| {
        let mut frame = Frame::new(gpu);
        frame.draw();
        gpu.submit(|other| frame.on_another(other));
        assert_eq!(frame.count(), 2);
        gpu.queue.submit([frame.finish()]);
    };
    let tree = [
        "new: nothing-timed",
        "draw",
        "  leaf",
        "on_another",
        "  leaf",
        "count: nothing-timed",
        "finish: nothing-timed",
    ];
    check(work, &tree);
}

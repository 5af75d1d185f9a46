//! An encoder that is used through `as_hal_mut` takes no command from wgpu.

use gpu_scope::{gpu_scope, marker, scope};
use support::gpu::Gpu;
use wgpu::{CommandEncoder, hal::api::Vulkan};

use crate::{check_plain_too, leaf};

fn native(encoder: &mut CommandEncoder) {
    // SAFETY: nothing is done with the encoder.
    unsafe { encoder.as_hal_mut::<Vulkan, _, _>(|_| ()) }
}

#[test]
fn in_the_body_in_a_helper_or_around_a_statement() {
    #[gpu_scope]
    fn body(encoder: &mut CommandEncoder) {
        // SAFETY: as above.
        unsafe { CommandEncoder::as_hal_mut::<Vulkan, _, _>(encoder, |_| ()) }
    }
    #[gpu_scope]
    fn caller(encoder: &mut CommandEncoder) {
        body(encoder);
    }
    #[gpu_scope]
    fn callee(_: u32, _encoder: &mut CommandEncoder) {}
    fn statements(encoder: &mut CommandEncoder) {
        callee(1, encoder);
        {
            scope!(encoder, "before");
            marker!(encoder, "marker");
        }
        scope!(encoder, "around");
        native(encoder);
    }
    let work = |gpu: &Gpu| {
        gpu.submit(caller);
        gpu.submit(statements);
    };
    let tree = [
        "caller: raw-encoder",
        "  body: raw-encoder",
        "callee: raw-encoder",
        "before: raw-encoder",
        "around: raw-encoder",
    ];
    check_plain_too(work, &tree);
}

#[test]
fn in_any_method_of_the_owner_but_only_for_that_encoder() {
    struct Upscaler {
        raw: CommandEncoder,
        usual: CommandEncoder,
        runs: u32,
    }
    #[gpu_scope(on = self.raw)]
    impl Upscaler {
        fn prepare(&mut self) {
            self.runs += 1;
        }

        fn upscale(&mut self) {
            native(&mut self.raw);
        }

        #[gpu_scope(on = self.usual)]
        fn both(&mut self) {
            leaf(&mut self.usual);
            self.upscale();
        }
    }
    #[gpu_scope]
    fn makes_its_own(gpu: &Gpu, encoder: &mut CommandEncoder) {
        scope!(encoder, "statement");
        let mut other = gpu.encoder();
        native(&mut other);
        gpu.queue.submit([other.finish()]);
    }
    let work = |gpu: &Gpu| {
        let (raw, usual, runs) = (gpu.encoder(), gpu.encoder(), 0);
        let mut upscaler = Upscaler { raw, usual, runs };
        upscaler.prepare();
        upscaler.both();
        makes_its_own(gpu, &mut upscaler.usual);
        gpu.queue
            .submit([upscaler.raw.finish(), upscaler.usual.finish()]);
    };
    let tree = [
        "prepare: raw-encoder",
        "both",
        "  leaf",
        "  upscale: raw-encoder",
        "makes_its_own",
        "  statement",
    ];
    check_plain_too(work, &tree);
}

#[test]
fn in_any_caller_but_not_for_another_encoder_of_the_same_name() {
    #[gpu_scope]
    fn usual(_: &mut CommandEncoder) {}
    #[gpu_scope]
    fn inner(_encoder: &mut CommandEncoder) {}
    fn middle(encoder: &mut CommandEncoder) {
        inner(encoder);
    }
    #[gpu_scope]
    fn shadows(encoder: &mut CommandEncoder) {
        usual(encoder);
    }
    fn frame(gpu: &Gpu) {
        let mut encoder = gpu.encoder();
        shadows(&mut encoder);
        let first = encoder.finish();
        let mut encoder = gpu.encoder();
        native(&mut encoder);
        middle(&mut encoder);
        gpu.queue.submit([first, encoder.finish()]);
    }
    check_plain_too(frame, &["shadows", "  usual", "inner: raw-encoder"]);
}

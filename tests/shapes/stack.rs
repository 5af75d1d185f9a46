//! Annotating a function leaves its stack frame small, in a debug build too.

use gpu_scope::{gpu_scope, scope, trace::Loss};
use support::gpu::{Gpu, Tier};
use wgpu::CommandEncoder;

const DEPTH: u32 = 10_000;

#[track_caller]
fn recurse_on_two_mebibytes(recurse: fn(&Gpu, &mut CommandEncoder)) {
    let gpu = Gpu::new(Tier::Hooked);
    let work = move || gpu.trace(|| gpu.submit(|encoder| recurse(&gpu, encoder)));
    let thread = std::thread::Builder::new().stack_size(2 << 20).spawn(work);
    let trace = thread.unwrap().join().unwrap();
    let too_deep: u64 = trace.losses().map(|(_, count)| count).sum();
    assert_eq!(trace.len() as u64 + too_deep, u64::from(DEPTH));
    assert_eq!(trace.len(), 256, "the default depth limit");
    assert!(trace.losses().all(|(loss, _)| loss == Loss::TooDeep));
}

#[test]
fn on_a_parameter() {
    #[gpu_scope("level {left}", bytes = left, category = "deep")]
    fn recurse(encoder: &mut CommandEncoder, gpu: &Gpu, left: u32) {
        match left {
            1 => gpu.work(encoder),
            _ => recurse(encoder, gpu, left - 1),
        }
    }
    recurse_on_two_mebibytes(|gpu, encoder| recurse(encoder, gpu, DEPTH));
}

#[test]
fn on_a_field() {
    struct Frame<'a>(&'a mut CommandEncoder);
    impl Frame<'_> {
        #[gpu_scope("level {left}", on = self.0)]
        fn recurse(&mut self, left: u32) {
            if left > 1 {
                self.recurse(left - 1);
            }
        }
    }
    recurse_on_two_mebibytes(|_, encoder| Frame(encoder).recurse(DEPTH));
}

#[test]
fn as_a_group() {
    #[gpu_scope("level {left}")]
    fn recurse(gpu: &Gpu, left: u32) {
        match left {
            1 => gpu.submit(|encoder| gpu.work(encoder)),
            _ => recurse(gpu, left - 1),
        }
    }
    recurse_on_two_mebibytes(|gpu, _| recurse(gpu, DEPTH));
}

#[test]
fn as_a_statement() {
    fn recurse(encoder: &mut CommandEncoder, left: u32) {
        scope!(encoder, "level {left}");
        if left > 1 {
            recurse(encoder, left - 1);
        }
    }
    recurse_on_two_mebibytes(|_, encoder| recurse(encoder, DEPTH));
}

//! Work that is handed to other threads.

use gpu_scope::{Parent, gpu_scope, scope};
use rayon::prelude::*;
use support::{
    gpu::{Gpu, Tier},
    tree,
};

use crate::{check, leaf};

#[test]
fn a_thread_keeps_its_parent_and_its_profiler_through_the_handle() {
    #[gpu_scope]
    fn frame(gpu: &Gpu) {
        let parent = Parent::current();
        std::thread::scope(|threads| {
            let worker = std::thread::Builder::new().name("worker".into());
            let work = || parent.run(|| gpu.submit(leaf));
            worker.spawn_scoped(threads, work).unwrap();
        });
    }
    let trace = check(frame, &["frame: derived", "  leaf"]);
    assert_eq!(tree::scope(&trace, "leaf").thread(), Some("worker"));
}

#[test]
fn stolen_jobs_do_not_take_a_strangers_parent() {
    #[gpu_scope("view {index}")]
    fn view(gpu: &Gpu, index: u32) {
        let parent = Parent::current();
        let draw = |encoder: &mut wgpu::CommandEncoder| {
            scope!(encoder, "in view {index}");
            leaf(encoder);
        };
        (0..8)
            .into_par_iter()
            .for_each(|_| parent.run(|| gpu.submit(draw)));
    }
    let gpu = Gpu::new(Tier::Hooked);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(4)
        .build()
        .unwrap();
    let trace = gpu.trace(|| {
        scope!("frame");
        let parent = Parent::current();
        let job = |index| parent.run(|| view(&gpu, index));
        pool.install(|| (0..8).into_par_iter().for_each(job));
    });

    let summary = trace.summary();
    for index in 0..8 {
        let (view, inner) = (format!("view {index}"), format!("in view {index}"));
        let row = summary.get(&["frame", &view, &inner, "leaf"]).unwrap();
        assert_eq!(row.gpu().unwrap().count(), 8);
    }
    assert_eq!(trace.len(), 1 + 8 + 2 * 64);
}

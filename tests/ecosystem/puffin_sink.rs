//! A real device's scopes, in the frames that puffin's viewers get.

use gpu_scope::{scope, sink::Puffin};
use puffin::{GlobalFrameView, GlobalProfiler, Reader};
use support::gpu::{Gpu, Tier};

#[test]
fn a_viewer_gets_each_frames_scopes_with_their_gpu_times() {
    let (gpu, view) = (Gpu::new(Tier::Hooked), GlobalFrameView::default());
    puffin::set_scopes_on(true);
    gpu.profiler.add_sink(Puffin::new());
    for _ in 0..3 {
        let trace = gpu.trace(|| {
            gpu.submit(|encoder| {
                scope!(encoder, "post");
                scope!(encoder, "blur");
                gpu.work(encoder);
            });
        });
        GlobalProfiler::lock().new_frame();

        let view = view.lock();
        let frame = view.latest_frame().unwrap().unpacked().ok().unwrap();
        let mut threads = frame.thread_streams.iter();
        let (_, on_gpu) = threads.find(|(t, _)| t.name.starts_with("GPU")).unwrap();
        let mut position = 0;
        for name in ["post", "blur"] {
            let mut level = Reader::with_offset(&on_gpu.stream, position).unwrap();
            let shown = level.next().unwrap().unwrap();
            let details = view.scope_collection().fetch_by_id(&shown.id).unwrap();
            assert_eq!(details.name(), name);
            let traced = trace.scopes().find(|scope| scope.name() == name).unwrap();
            let nanos = traced.gpu_time().unwrap().as_nanos();
            assert_eq!(shown.record.duration_ns as u128, nanos);
            position = shown.child_begin_position;
        }
    }
}

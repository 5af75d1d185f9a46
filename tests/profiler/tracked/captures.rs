//! At `all`, the trace has the tree that RenderDoc shows.

use std::{collections::BTreeSet, env, fs::File};

use gpu_scope::{Trace, scope};
use support::{
    gpu::{Gpu, Tier},
    process::child,
    renderdoc::capture,
};

use super::{foreign_pass, labels::mixed_frame};

#[test]
fn every_label_of_a_capture_is_in_the_trace_with_its_path_its_colour_and_a_time() {
    let mut program = child(|| {
        let gpu = Gpu::new(Tier::Hooked);
        let trace = gpu.trace(|| {
            scope!("captured");
            mixed_frame(&gpu);
            gpu.submit(|encoder| {
                encoder.push_debug_group("overlay");
                foreign_pass(&gpu, encoder, "text");
                {
                    scope!("widgets");
                    for name in ["plot", "table"] {
                        scope!(encoder, "{name}");
                        gpu.work(encoder);
                    }
                }
                encoder.pop_debug_group();
            });
        });
        trace.save(env::var_os("SAVE_TO").unwrap()).unwrap();
    });
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("trace.json");
    program.env("GPU_SCOPE", "all").env("SAVE_TO", &file);
    let shown = capture(&program, "captured");
    let summary = Trace::read(File::open(file).unwrap()).unwrap().summary();

    let (mut path, mut paths) = (Vec::new(), BTreeSet::new());
    for (depth, marker) in shown.descendants() {
        path.truncate(depth);
        path.push(&*marker.name);
        let row = summary.get(&path);
        let row = row.unwrap_or_else(|| panic!("{path:?} of\n{}{summary}", shown.outline()));
        assert!(row.gpu().is_some() && marker.color.is_some(), "{path:?}");
        let rgb = |color: Option<gpu_scope::Color>| color.map(|it| it.to_rgb());
        assert_eq!(rgb(row.color()), rgb(marker.color), "{path:?}");
        paths.insert(path.clone());
    }
    assert_eq!(paths.len(), 15, "{}", shown.outline());
}

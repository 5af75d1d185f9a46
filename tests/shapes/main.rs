//! Every shape of function and every option, run on a device.

mod blocks;
mod elsewhere;
mod exits;
mod futures;
mod lints;
mod off;
mod options;
mod parameters;
mod passes;
mod results;
mod stack;
mod threads;

use std::{env, process::Command};

use gpu_scope::{Timing, Trace};
use support::{
    gpu::{Gpu, Tier},
    tree,
    validation::succeed_silently,
};

/// Compares the tree of scopes. A line is a measured scope's name, or else `name: timing`.
///
/// A device that can time only whole passes has to give the same names.
#[track_caller]
fn check(work: impl Fn(&Gpu), expected: &[&str]) -> Trace {
    let run = |tier| {
        let gpu = Gpu::new(tier);
        gpu.trace(|| work(&gpu))
    };
    let trace = run(Tier::Hooked);
    let outline = tree::outline(&trace, |scope| match scope.timing() {
        Timing::Measured => scope.name().into(),
        timing => format!("{}: {timing}", scope.name()),
    });
    assert!(outline == tree::lines(expected), "the tree is:\n{outline}");
    assert_eq!(tree::names(&run(Tier::PassBoundaries)), tree::names(&trace));
    trace
}

/// As `check`, on one encoder.
#[track_caller]
fn check_on(record: impl Fn(&Gpu, &mut wgpu::CommandEncoder), expected: &[&str]) -> Trace {
    check(|gpu| gpu.submit(|encoder| record(gpu, encoder)), expected)
}

#[gpu_scope::gpu_scope]
fn leaf(encoder: &mut wgpu::CommandEncoder) {
    encoder.insert_debug_marker("work");
}

fn labelled(label: &str) -> wgpu::ComputePassDescriptor<'_> {
    wgpu::ComputePassDescriptor {
        label: Some(label),
        timestamp_writes: None,
    }
}

#[test]
fn the_validation_layer_is_silent_on_every_shape() {
    let mut others = Command::new(env::current_exe().unwrap());
    // RenderDoc's replay would load the layer too, and write to the same log.
    for skipped in [
        "the_validation_layer",
        "lints::",
        "off::",
        "stack::",
        "renderdoc_",
    ] {
        others.args(["--skip", skipped]);
    }
    succeed_silently(&mut others);
}

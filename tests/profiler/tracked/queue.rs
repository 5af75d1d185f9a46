//! A scope on the queue derives its time from all that is submitted meanwhile.

use std::{thread, time::Duration};

use gpu_scope::{Level, Trace, scope};
use support::{
    gpu::Gpu,
    tree::{self, lines},
};

use super::{assert_adds_up, at, buffer, dispatches, loose, time};
use crate::recorded;

/// Other threads submit loose work, a root scope, and loose work in a group of their own.
fn with_other_threads(gpu: &Gpu) -> Trace {
    let elsewhere = |work: &(dyn Fn() -> wgpu::CommandBuffer + Sync)| {
        thread::scope(|threads| {
            threads.spawn(|| {
                let _active = gpu.profiler.enter();
                gpu.queue.submit([work()]);
            });
        });
    };
    gpu.trace(|| {
        gpu.queue.submit([loose(gpu, 1)]);
        {
            scope!("around");
            scope!(gpu.queue, "job");
            gpu.queue.submit([recorded(gpu, "child")]);
            elsewhere(&|| loose(gpu, 2));
            elsewhere(&|| recorded(gpu, "root"));
            elsewhere(&|| {
                scope!("group");
                loose(gpu, 4)
            });
        }
        gpu.queue.submit([loose(gpu, 1)]);
    })
}

#[test]
fn it_has_other_threads_work_and_none_counts_twice() {
    at(Level::Timers, |gpu| {
        let trace = with_other_threads(gpu);
        let counts = ["around", "job", "group"].map(|name| dispatches(&trace, name));
        assert_eq!(counts, [8, 8, 4], "{}", trace.summary());
        let [around, job, child, root, group] =
            ["around", "job", "child", "root", "group"].map(|name| time(&trace, name));
        assert_eq!(around, job);
        assert!(job > child + root + group);
        let id = |name| Some(tree::scope(&trace, name).id());
        assert_eq!(tree::scope(&trace, "root").parent(), id("job"));
        let summary = trace.summary();
        let outside = summary.gpu_outside_scopes().unwrap();
        assert_eq!(summary.gpu_busy(), Some(job + outside));
        assert_adds_up(&trace);
    });
}

#[test]
fn at_all_it_is_the_parent_of_other_threads_work() {
    at(Level::All, |gpu| {
        let trace = with_other_threads(gpu);
        assert_eq!(dispatches(&trace, "job"), 8);
        let summary = trace.summary();
        let count = |path: &[&str]| summary.get(path).map(|row| row.count());
        assert_eq!(count(&["main"]), Some(2), "{summary}");
        assert_eq!(count(&["around", "job", "main"]), Some(2), "{summary}");
        assert_eq!(count(&["around", "job", "root"]), Some(1), "{summary}");
        assert_adds_up(&trace);
    });
}

#[test]
fn it_leaves_out_idle_time_and_has_work_that_was_finished_earlier() {
    const GAP: Duration = Duration::from_millis(50);
    at(Level::Timers, |gpu| {
        let trace = gpu.trace(|| {
            let [first, second] = ["first", "second"].map(|name| recorded(gpu, name));
            scope!(gpu.queue, "outer");
            gpu.queue.submit([first]);
            let until_idle = wgpu::PollType::wait_indefinitely();
            gpu.device.poll(until_idle).unwrap();
            thread::sleep(GAP);
            scope!(gpu.queue, "inner");
            gpu.queue.submit([second]);
        });
        assert_eq!(time(&trace, "inner"), time(&trace, "second"));
        let outer = time(&trace, "outer");
        assert_eq!(outer, time(&trace, "first") + time(&trace, "second"));
        let span = tree::scope(&trace, "outer").gpu_span().unwrap();
        assert!(span.end - span.start >= outer + GAP.mul_f64(0.99));
        assert_adds_up(&trace);
    });
}

#[test]
fn it_has_a_write_that_is_made_inside_it_and_submitted_later() {
    at(Level::Timers, |gpu| {
        let target = buffer(gpu, 4096);
        let trace = gpu.trace(|| {
            {
                scope!(gpu.queue, "upload");
                gpu.queue.write_buffer(&target, 0, &[1; 4096]);
            }
            gpu.queue.submit([]);
        });
        assert_eq!(tree::timings(&trace), lines(&["upload: derived"]));
        let counts = tree::scope(&trace, "upload").commands().unwrap();
        assert_eq!(counts.copied_bytes, 4096);
    });
}

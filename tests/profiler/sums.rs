//! Derived times count each piece of work once, or say that they cannot.

use std::time::Duration;

use gpu_scope::{TimedPasses, Timing, Trace, scope};
use support::{
    gpu::{Gpu, Tier},
    tree::{self, lines},
};

fn time_of(trace: &Trace, name: &str) -> Duration {
    let named = trace.scopes().filter(|scope| scope.name() == name);
    named.map(|scope| scope.gpu_time().unwrap()).sum()
}

#[test]
fn a_group_is_the_sum_of_its_submissions_however_many_scopes_they_hold() {
    let gpu = Gpu::new(Tier::Hooked);
    let trace = gpu.trace(|| {
        scope!("job");
        for count in [10_000, 1] {
            gpu.submit(|encoder| {
                scope!(encoder, "submission");
                scope!("items");
                for _ in 0..count {
                    scope!(encoder, "item");
                }
            });
            gpu.device
                .poll(wgpu::PollType::wait_indefinitely())
                .unwrap();
            std::thread::sleep(Duration::from_millis(300));
        }
    });
    // The rest is wgpu's own barriers, and no part of the pauses.
    let summary = trace.summary();
    let own = summary.get(&["job"]).unwrap().self_time().unwrap();
    assert_eq!(time_of(&trace, "job"), time_of(&trace, "submission") + own);
    assert!(own < Duration::from_millis(300), "{summary}");
    assert_eq!(time_of(&trace, "items"), time_of(&trace, "item"));
}

#[test]
fn a_group_inside_a_measured_scope_has_its_unlabelled_passes() {
    let gpu = Gpu::new(Tier::Hooked);
    let trace = gpu.trace(|| {
        gpu.submit(|encoder| {
            scope!(encoder, "frame");
            scope!("group");
            gpu.dispatch(
                &mut encoder.begin_timed_compute_pass(&Default::default()),
                4,
            );
        });
    });
    assert_eq!(
        tree::timings(&trace),
        lines(&["frame: measured", "  group: derived"])
    );
    assert!(time_of(&trace, "group") <= time_of(&trace, "frame"));
}

#[test]
fn a_group_inside_a_measured_scope_knows_what_it_lacks() {
    let gpu = Gpu::new(Tier::Hooked);
    let own = support::timestamps::Timestamps::new(&gpu.device, 2);
    let trace = gpu.trace(|| {
        gpu.submit(|encoder| {
            scope!(encoder, "frame");
            scope!("group");
            gpu.work(&mut gpu_scope::Scope::new("timed").begin(encoder));
            encoder.begin_timed_compute_pass(&wgpu::ComputePassDescriptor {
                label: Some("untimed"),
                timestamp_writes: Some(wgpu::ComputePassTimestampWrites {
                    query_set: own.slot(0).0,
                    beginning_of_pass_write_index: Some(0),
                    end_of_pass_write_index: Some(1),
                }),
            });
        });
    });
    assert_eq!(tree::scope(&trace, "group").timing(), Timing::Incomplete);
}

#[test]
fn a_scope_that_ran_does_not_take_on_a_dropped_childs_reason() {
    let gpu = Gpu::new(Tier::PassBoundaries);
    let trace = gpu.trace(|| {
        gpu.submit(|encoder| {
            scope!(encoder, "ran");
            let mut dropped = gpu.encoder();
            scope!(dropped, "dropped");
        });
    });
    let expected = ["ran: unsupported", "  dropped: not-submitted"];
    assert_eq!(tree::timings(&trace), lines(&expected));
}

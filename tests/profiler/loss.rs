//! A device that is destroyed at each point of a scope's life.

use gpu_scope::{Profiler, Scope, Timing};
use support::{
    gpu::{Gpu, Tier},
    tree,
};

use crate::{recorded, validated};

#[test]
fn a_lost_device_costs_only_the_times_that_were_not_read() {
    validated(|| {
        for tier in [Tier::Hooked, Tier::InPasses, Tier::Untimed] {
            (0..7).for_each(|point| lose_at(tier, point));
        }
    });
}

/// The default handler for wgpu's errors stays, so any error of our making is a panic.
fn lose_at(tier: Tier, point: u32) {
    let gpu = Gpu::new(tier);
    let _active = gpu.profiler.enter();
    gpu.queue.submit([recorded(&gpu, "earlier")]);
    let wait = || drop(gpu.device.poll(wgpu::PollType::wait_indefinitely()));
    // Its time is read, and not yet collected.
    for _ in 0..2 {
        wait();
        gpu.profiler.stats();
    }

    let mut points = 0..;
    let mut step = || {
        if points.next() == Some(point) {
            gpu.device.destroy();
        }
    };
    step();
    let mut encoder = gpu.encoder();
    let mut guard = Scope::new("victim").begin(&mut encoder);
    step();
    gpu.work(&mut guard);
    guard.end();
    step();
    let commands = encoder.finish();
    step();
    gpu.queue.submit([commands]);
    step();
    wait();
    step();
    let mut trace = gpu.profiler.collect();
    step();
    trace.append(gpu.profiler.flush().unwrap());
    gpu.queue.submit([recorded(&gpu, "afterwards")]);
    trace.append(gpu.profiler.flush().unwrap());

    let [earlier, victim, afterwards] =
        ["earlier", "victim", "afterwards"].map(|name| tree::scope(&trace, name).timing());
    let context = format!("{tier:?}, point {point}:\n{}", tree::timings(&trace));
    let normal = if tier == Tier::Untimed {
        Timing::Unsupported
    } else {
        Timing::Measured
    };
    assert_eq!(earlier, normal, "{context}");
    assert!(
        victim == Timing::DeviceLost || point > 3 && victim == normal,
        "{context}"
    );
    assert_eq!(afterwards, Timing::DeviceLost, "{context}");
    assert!(
        trace.summary().to_string().contains("device-lost"),
        "{context}"
    );
}

#[test]
fn a_profiler_can_be_made_for_a_lost_device() {
    validated(|| {
        for tier in Tier::READERS {
            let gpu = Gpu::new(tier);
            gpu.device.destroy();
            let profiler = Profiler::new(&gpu.device, &gpu.queue);
            let _active = profiler.enter();
            gpu.queue.submit([recorded(&gpu, "late")]);
            assert_eq!(
                tree::timings(&profiler.flush().unwrap()),
                "late: device-lost\n"
            );
        }
    });
}
